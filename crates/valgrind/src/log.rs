//! A process's log, in the layout that scripts and benchmark runners read.

use crate::options::{Options, Tool};
use abacist_launch::{grouped, printable};
use abacist_report::fit::file_name;

pub struct Log<'a> {
    pub options: &'a Options,
    pub pid: u64,
    pub text: &'a mut String,
}

impl Log<'_> {
    pub fn line(&mut self, line: &str) {
        self.text.push_str(&format!("=={}== {}\n", self.pid, printable(line)));
    }

    pub fn preamble(&mut self, command: &[String], parent_pid: Option<u64>) {
        let tool = if self.options.tool == Tool::Callgrind { "Callgrind" } else { "Cachegrind" };
        self.line(&format!("{tool}'s output, from abacist {}", env!("CARGO_PKG_VERSION")));
        let words: Vec<String> = command.iter().map(|word| word.replace('\\', "\\\\").replace(' ', "\\ ")).collect();
        self.line(&format!("Command: {}", words.join(" ")));
        parent_pid.into_iter().for_each(|pid| self.line(&format!("Parent PID: {pid}")));
        self.line("");
    }

    /// What the program sent with `VALGRIND_PRINTF`.
    pub fn printed(&mut self, text: &str) {
        text.lines().for_each(|line| self.text.push_str(&format!("**{}** {}\n", self.pid, printable(line))));
    }

    pub fn summary(&mut self, events: &[&str], totals: &[u64]) {
        if self.options.tool == Tool::Callgrind {
            let figures: Vec<String> = totals.iter().map(u64::to_string).collect();
            for line in
                ["", &format!("Events    : {}", events.join(" ")), &format!("Collected : {}", figures.join(" "))]
            {
                self.line(line);
            }
        }
        let of = |name: &str| events.iter().position(|event| *event == name).map_or(0, |index| totals[index]);
        let [ir, i1mr, ilmr] = ["Ir", "I1mr", "ILmr"].map(of);
        let [data, d1, dl, branches, mispredicts] =
            [["Dr", "Dw"], ["D1mr", "D1mw"], ["DLmr", "DLmw"], ["Bc", "Bi"], ["Bcm", "Bim"]].map(|pair| pair.map(of));
        let with_fetches = |fetches: u64, [reads, writes]: [u64; 2]| [fetches + reads, writes];
        let (kinds, ll) = (["rd", "wr"], with_fetches(ilmr, dl));

        let mut rows = vec![Row::default(), Row::single("I   refs:", grouped(ir))];
        if self.options.models.cache {
            rows.extend([
                Row::single("I1  misses:", grouped(i1mr)),
                Row::single("LLi misses:", grouped(ilmr)),
                Row::single("I1  miss rate:", rate(i1mr, ir, 2)),
                Row::single("LLi miss rate:", rate(ilmr, ir, 2)),
                Row::default(),
                Row::counts("D   refs:", data, kinds),
                Row::counts("D1  misses:", d1, kinds),
                Row::counts("LLd misses:", dl, kinds),
                Row::rates("D1  miss rate:", d1, data),
                Row::rates("LLd miss rate:", dl, data),
                Row::default(),
                Row::counts("LL refs:", with_fetches(i1mr, d1), kinds),
                Row::counts("LL misses:", ll, kinds),
                Row::rates("LL miss rate:", ll, with_fetches(ir, data)),
            ]);
        }
        if self.options.models.branches {
            rows.extend([
                Row::default(),
                Row::counts("Branches:", branches, ["cond", "ind"]),
                Row::counts("Mispredicts:", mispredicts, ["cond", "ind"]),
                Row::rates("Mispred rate:", mispredicts, branches),
            ]);
        }
        let width = |of: &dyn Fn(&Row) -> usize| rows.iter().map(of).max().unwrap_or(0);
        let whole = width(&|row| row.whole.len());
        let [first, second] = [0, 1].map(|index| width(&|row| row.parts[index].len()));
        for Row { label, whole: figure, parts: [one, other] } in &rows {
            let parts = if one.is_empty() { String::new() } else { format!("  ({one:>first$} + {other:>second$})") };
            self.line(format!("{label:<15}{figure:>whole$}{parts}").trim_end());
        }
    }

    pub fn replaced_natively(&mut self, command: &[String]) {
        let program = command.first().map_or("the program", |path| file_name(path));
        self.line(&format!(
            "Warning: {program} replaced itself by an exec that was not followed; see --trace-children=yes."
        ));
    }
}

#[derive(Default)]
struct Row {
    label: &'static str,
    whole: String,
    parts: [String; 2],
}

impl Row {
    fn single(label: &'static str, whole: String) -> Self {
        Self { label, whole, ..Self::default() }
    }

    fn counts(label: &'static str, counts: [u64; 2], kinds: [&str; 2]) -> Self {
        let parts = [0, 1].map(|index| format!("{} {}", grouped(counts[index]), kinds[index]));
        Self { label, whole: grouped(counts[0] + counts[1]), parts }
    }

    fn rates(label: &'static str, misses: [u64; 2], of: [u64; 2]) -> Self {
        let parts = [0, 1].map(|index| rate(misses[index], of[index], 1));
        Self { label, whole: rate(misses[0] + misses[1], of[0] + of[1], 1), parts }
    }
}

fn rate(misses: u64, of: u64, decimals: usize) -> String {
    format!("{:.decimals$}%", abacist_report::Profile::share(misses, of))
}
