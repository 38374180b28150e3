//! For a pull request or a job's summary. Text from a recording stays inside code, where it can neither link nor
//! mention anyone.

use super::{CAVEATS, Line, functions, totals};
use crate::change::Change;
use crate::comparison::Comparison;
use crate::gate::Verdict;
use abacist_launch::{grouped, printable};
use abacist_report::{Layout, fit};

const LONGEST_NAME: usize = 90;

pub fn markdown(comparison: &Comparison, verdict: &Verdict, layout: &Layout) -> String {
    let mut blocks = vec![format!("### abacist diff: {}", code(&comparison.title()))];
    blocks.extend(verdict.0.iter().map(|finding| format!("**{}:** {}", finding.label(), finding.text)));
    if !comparison.caveats.is_empty() {
        let caveats = comparison.caveats.iter().map(|caveat| &caveat.text);
        blocks.extend([format!("**{CAVEATS}:**"), list(caveats, layout)]);
    }
    blocks.extend(table(&totals(comparison), str::to_owned));
    let cell = |figure: Change| match figure.amount() {
        0 => grouped(figure.0[1]),
        _ => format!("{} ({})", figure.ends_text(), figure.amount_text()),
    };
    let (functions, remainder) = functions(comparison, layout, cell);
    let room = if layout.full_names { usize::MAX } else { LONGEST_NAME };
    blocks.extend(table(&functions, |name| code(&fit::function_name(&printable(name), room))));
    blocks.extend(remainder);
    if let notes @ [_, ..] = &comparison.notes()[..] {
        blocks.extend(["<details><summary>Notes</summary>".into(), list(notes, layout), "</details>".into()]);
    }
    blocks.join("\n\n") + "\n"
}

fn table(lines: &[Line], mark_up: impl Fn(&str) -> String) -> Option<String> {
    let (headings, lines) = lines.split_first()?;
    let row = |line: &Line, name: &str, detail: &str| format!("| {name} | {detail} | {} |", line.figures.join(" | "));
    let rule = format!("|---|---|{}", "--:|".repeat(headings.figures.len()));
    let rows = lines.iter().map(|line| row(line, &mark_up(&line.name), &mark_up(&line.detail)));
    Some(Vec::from_iter([row(headings, &headings.name, &headings.detail), rule].into_iter().chain(rows)).join("\n"))
}

/// No line of a bullet can end the fence: each begins with a dash, or with four spaces.
fn list<'a>(items: impl IntoIterator<Item = &'a String>, layout: &Layout) -> String {
    let lines: Vec<String> = items.into_iter().flat_map(|item| fit::bullet(item, layout.columns())).collect();
    format!("```text\n{}\n```", lines.join("\n"))
}

/// In a table, backticks cannot hold every text. An element can, with entities for all that Markdown might read.
fn code(text: &str) -> String {
    if !text.is_empty() && !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    let escape = |it: char| if it.is_ascii_punctuation() { format!("&#{};", u32::from(it)) } else { it.into() };
    format!("<code>{}</code>", text.chars().map(escape).collect::<String>())
}
