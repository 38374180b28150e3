//! The results as a Markdown table, a line at a time.

use crate::compare::{Comparison, Cost};
use crate::workload::Group;
use std::iter::zip;
use std::time::Duration;

const FAILED: &str = "failed";
const NARROWEST_COLUMN: usize = 12;

pub struct Table {
    /// Of every column but the first.
    titles: Vec<String>,
    /// For each tool, the ratio of each workload of the present group. One failure leaves the tool without a mean.
    ratios: Vec<Option<Vec<f64>>>,
}

impl Table {
    pub fn new<'a>(tools: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let ratios = vec![Some(vec![]); tools.len()];
        let titles = ["native", "memory"].into_iter().chain(tools.flat_map(|name| [name, "extra memory"]));
        Self { titles: titles.map(|title| format!("{title:>NARROWEST_COLUMN$}")).collect(), ratios }
    }

    pub fn heading(&self) -> String {
        let rule: String = self.titles.iter().map(|title| format!("-{}:|", "-".repeat(title.len()))).collect();
        format!("{}\n|:---------------|{rule}", self.line("workload", self.titles.iter().cloned()))
    }

    pub fn row(&mut self, name: &str, group: Group, Comparison { native, tools }: &Comparison) -> String {
        let ratio = |cost: &Cost| cost.time.div_duration_f64(native.time);
        for (ratios, cost) in zip(&mut self.ratios, tools) {
            match (&mut *ratios, cost) {
                (Some(ratios), Ok(cost)) => ratios.push(ratio(cost)),
                _ => *ratios = None,
            }
        }
        let cells = tools.iter().flat_map(|cost| match cost {
            Ok(cost) => [
                if group == Group::StartUp { milliseconds(cost.time) } else { format!("{:.2}x", ratio(cost)) },
                megabytes(cost)
                    .zip(megabytes(native))
                    .map(|(own, native)| format!("{:+.0} MB", own - native))
                    .unwrap_or_default(),
            ],
            Err(_) => [FAILED.into(), String::new()],
        });
        let memory = megabytes(native).map(|native| format!("{native:.0} MB")).unwrap_or_default();
        self.line(name, [milliseconds(native.time), memory].into_iter().chain(cells))
    }

    /// The geometric means of the rows since the last group, if this one has any use for them.
    pub fn finish_group(&mut self, group: Group) -> Option<String> {
        let mean = |ratios: Vec<f64>| format!("{:.2}x", ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64));
        let mut cells = vec![String::new(); 2];
        for ratios in &mut self.ratios {
            cells.extend([ratios.replace(vec![]).map_or(FAILED.into(), mean), String::new()]);
        }
        (group != Group::StartUp).then(|| self.line("geometric mean", cells.into_iter()))
    }

    fn line(&self, name: &str, cells: impl Iterator<Item = String>) -> String {
        let cells: String =
            zip(cells, &self.titles).map(|(cell, title)| format!(" {cell:>0$} |", title.len())).collect();
        format!("| {name:<14} |{cells}")
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

fn megabytes(cost: &Cost) -> Option<f64> {
    cost.peak_bytes.map(|bytes| bytes as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::anyhow;

    fn cost(milliseconds: u64, megabytes: u64) -> Cost {
        Cost { time: Duration::from_millis(milliseconds), peak_bytes: Some(megabytes * 1_000_000) }
    }

    fn cells(line: &str) -> Vec<&str> {
        line.split('|').map(str::trim).filter(|cell| !cell.is_empty()).collect()
    }

    #[test]
    fn each_group_has_its_own_mean_which_hides_no_failure() {
        let mut table = Table::new(["one", "other"].into_iter());
        let row =
            |table: &mut Table, group, tools| table.row("work", group, &Comparison { native: cost(100, 10), tools });

        let steady = row(&mut table, Group::First, vec![Ok(cost(200, 15)), Err(anyhow!("crashed"))]);
        assert_eq!(cells(&steady), ["work", "100.0 ms", "10 MB", "2.00x", "+5 MB", "failed"]);
        row(&mut table, Group::First, vec![Ok(cost(800, 10)), Ok(cost(100, 10))]);
        assert_eq!(cells(&table.finish_group(Group::First).unwrap()), ["geometric mean", "4.00x", "failed"]);

        row(&mut table, Group::Second, vec![Ok(cost(300, 10)), Ok(cost(150, 10))]);
        assert_eq!(cells(&table.finish_group(Group::Second).unwrap()), ["geometric mean", "3.00x", "1.50x"]);

        let start_up = row(&mut table, Group::StartUp, vec![Ok(cost(5000, 10)), Ok(cost(100, 10))]);
        assert_eq!(cells(&start_up)[3], "5000.0 ms");
        assert_eq!(table.finish_group(Group::StartUp), None);
    }
}
