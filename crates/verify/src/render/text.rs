//! The report for a terminal.

use super::{COLUMNS, Report, cells, telling};
use crate::finding::{Finding, Trial};
use crate::judge::Verdict;
use abacist_launch::printable;
use abacist_report::fit;

const WIDTH: usize = 100;
const LEAST_EVIDENCE_WIDTH: usize = 44;

pub fn text(report: &Report, shows_kernels: bool) -> String {
    let mut lines = vec![printable(report.title()), String::new()];
    if let Some(counts) = report.engine_counts() {
        lines.extend(fit::wrap(&counts, WIDTH).into_iter().chain([String::new()]));
    }
    let title = |finding: &Finding| printable(finding.title());
    let widest = |of: &dyn Fn(&Finding) -> usize| report.measured().map(of).max().unwrap_or(0);
    let (names, verdicts) = (widest(&|it| title(it).chars().count()), widest(&|it| it.verdict.name().len()));
    for finding in report.measured() {
        lines.extend(hanging(
            &format!("{:names$}  {:verdicts$}  ", title(finding), finding.verdict.name()),
            &finding.evidence,
        ));
        if shows_kernels {
            lines.extend(table(&finding.trials));
        }
    }
    for group in report.unavailable() {
        start_paragraph(&mut lines);
        let lead = format!("{}: ", Verdict::Unavailable.name());
        lines.extend(hanging(&lead, &group.iter().map(|it| it.title()).collect::<Vec<_>>().join(", ")));
        lines.push(format!("  cause: {}", printable(&group[0].evidence)));
        // A cure holds a command to copy, so it is never broken.
        lines.extend(group[0].cure.iter().map(|cure| format!("  help: {}", printable(cure))));
    }

    let mut errata: Vec<&str> = Vec::new();
    for erratum in report.findings.iter().flat_map(|finding| &finding.errata) {
        errata.extend((!errata.contains(erratum)).then_some(erratum));
    }
    if !errata.is_empty() {
        start_paragraph(&mut lines);
        lines.push("Known faults of this processor:".into());
    }
    for erratum in errata {
        let events: Vec<_> =
            report.findings.iter().filter(|it| it.errata.contains(&erratum)).map(Finding::title).collect();
        lines.extend(fit::bullet(&format!("{}: {erratum}", events.join(", ")), WIDTH));
    }
    for note in &report.notes {
        start_paragraph(&mut lines);
        lines.extend(note.lines().flat_map(|line| fit::wrap(&printable(line), WIDTH)));
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn start_paragraph(lines: &mut Vec<String>) {
    lines.extend(lines.last().is_some_and(|line| !line.is_empty()).then(String::new));
}

/// `text` beside `lead`, and under itself where it is too long.
fn hanging(lead: &str, text: &str) -> Vec<String> {
    let indent = lead.chars().count();
    let lines = fit::wrap(&printable(text), WIDTH.saturating_sub(indent).max(LEAST_EVIDENCE_WIDTH)).into_iter();
    lines.enumerate().map(|(index, line)| format!("{:indent$}{line}", if index == 0 { lead } else { "" })).collect()
}

fn table(trials: &[Trial]) -> Vec<String> {
    let (trials, rest) = telling(trials);
    if trials.is_empty() {
        return Vec::new();
    }
    let rows: Vec<[String; 6]> = [COLUMNS.map(String::from)].into_iter().chain(trials.into_iter().map(cells)).collect();
    let [a, b, c, d, e] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |[kernel, expected, measured, off, spread, verdict]: &[String; 6]| {
        format!("    {kernel:a$}  {expected:>b$}  {measured:>c$}  {off:>d$}  {spread:>e$}  {verdict}").trim_end().into()
    };
    [String::new()]
        .into_iter()
        .chain(rows.iter().map(line))
        .chain(rest.map(|rest| format!("    {rest}")))
        .chain([String::new()])
        .collect()
}
