//! The results as a Markdown table, a line at a time.

use crate::compare::{Comparison, Cost};
use crate::workload::Kind;
use std::iter::zip;
use std::time::Duration;

const FAILED: &str = "failed";

pub struct Table {
    /// For each tool, the ratio of each steady workload so far. One failure leaves the tool without a mean.
    ratios: Vec<Option<Vec<f64>>>,
}

impl Table {
    pub fn new(tools: usize) -> Self {
        Self { ratios: vec![Some(vec![]); tools] }
    }

    pub fn heading<'a>(&self, tools: impl Iterator<Item = &'a str>) -> String {
        let titles = tools.flat_map(|name| [name.into(), "extra memory".into()]);
        let rule = "-------------:|".repeat(2 + 2 * self.ratios.len());
        format!("{}\n|:---------------|{rule}", line("workload", ["native".into(), "memory".into()], titles))
    }

    pub fn row(&mut self, name: &str, kind: Kind, Comparison { native, tools }: &Comparison) -> String {
        let ratio = |cost: &Cost| cost.time.div_duration_f64(native.time);
        for (ratios, cost) in zip(&mut self.ratios, tools).filter(|_| kind == Kind::Steady) {
            match (&mut *ratios, cost) {
                (Some(ratios), Ok(cost)) => ratios.push(ratio(cost)),
                _ => *ratios = None,
            }
        }
        let cells = tools.iter().flat_map(|cost| match cost {
            Ok(cost) => [
                if kind == Kind::Steady { format!("{:.2}x", ratio(cost)) } else { milliseconds(cost.time) },
                format!("{:+.0} MB", megabytes(cost) - megabytes(native)),
            ],
            Err(_) => [FAILED.into(), String::new()],
        });
        line(name, [milliseconds(native.time), format!("{:.0} MB", megabytes(native))], cells)
    }

    pub fn means(&self) -> String {
        let mean = |ratios: &Option<Vec<f64>>| match ratios.as_deref() {
            None => FAILED.into(),
            Some([]) => String::new(),
            Some(ratios) => format!("{:.2}x", ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64)),
        };
        line("geometric mean", Default::default(), self.ratios.iter().flat_map(|tool| [mean(tool), String::new()]))
    }
}

fn line(name: &str, native: [String; 2], tools: impl Iterator<Item = String>) -> String {
    let cells: String = native.into_iter().chain(tools).map(|cell| format!(" {cell:>12} |")).collect();
    format!("| {name:<14} |{cells}")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

fn megabytes(cost: &Cost) -> f64 {
    cost.peak_bytes as f64 / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::anyhow;

    fn cost(milliseconds: u64, megabytes: u64) -> Cost {
        Cost { time: Duration::from_millis(milliseconds), peak_bytes: megabytes * 1_000_000 }
    }

    fn cells(line: &str) -> Vec<&str> {
        line.split('|').map(str::trim).filter(|cell| !cell.is_empty()).collect()
    }

    #[test]
    fn the_mean_leaves_out_start_up_and_hides_no_failure() {
        let mut table = Table::new(2);
        let mut row = |kind, tools| table.row("work", kind, &Comparison { native: cost(100, 10), tools });

        let steady = row(Kind::Steady, vec![Ok(cost(200, 15)), Err(anyhow!("crashed"))]);
        assert_eq!(cells(&steady), ["work", "100.0 ms", "10 MB", "2.00x", "+5 MB", "failed"]);
        row(Kind::Steady, vec![Ok(cost(800, 10)), Ok(cost(100, 10))]);
        let start_up = row(Kind::StartUp, vec![Ok(cost(5000, 10)), Ok(cost(100, 10))]);
        assert_eq!(cells(&start_up)[3], "5000.0 ms");
        assert_eq!(cells(&table.means()), ["geometric mean", "4.00x", "failed"]);
    }
}
