//! The verdict of `abacist isa`.

use super::{Sheet, more, widest};
use crate::mix::{self, Finding, Requirement, Verdict};
use crate::{Layout, fit};
use abacist_launch::{grouped, printable};

const DEFAULT_ROWS: usize = 15;
const WIDEST_OBJECT: usize = 24;
/// Of the functions that met a requirement.
const MOST_WITNESSES: usize = 5;

pub fn isa(verdict: &Verdict, layout: &Layout) -> String {
    let mut sheet = Sheet::new(verdict.census.profile, layout);
    sheet.line("");
    super::mix::table(&mix::extensions(&verdict.executed), usize::MAX).iter().for_each(|line| sheet.line(line));
    let mut level = match verdict.level {
        Some(level) => format!("The lowest level that has all of these instructions is {level}."),
        None => format!("No level of x86-64 has {}.", Vec::from_iter(verdict.beyond_levels.iter().cloned()).join(", ")),
    };
    if verdict.cpu.is_none() {
        level += " Libraries choose their code by the processor that they see, so to check a level, show them that \
                  one: --cpu x86-64-v2, for example.";
    }
    sheet.line("");
    fit::wrap(&level, sheet.columns).iter().for_each(|line| sheet.line(line));
    match (verdict.cpu, verdict.violations.len()) {
        (None, _) => {}
        (Some(model), 0) => sheet.section(&format!("PASS: {} has every instruction that ran.", model.name)),
        (Some(model), found) => {
            sheet.section(&format!("FAIL: {} lacks {} of the instructions.", model.name, grouped(found as u64)));
            violations(&mut sheet, verdict, layout.rows(DEFAULT_ROWS));
        }
    }
    verdict.requirements.iter().for_each(|it| requirement(&mut sheet, it));
    sheet.finish([])
}

fn violations(sheet: &mut Sheet, verdict: &Verdict, most: usize) {
    let (census, (shown, rest)) = (verdict.census, verdict.violations.split_at(most.min(verdict.violations.len())));
    let counts = widest(shown.iter().map(|finding| finding.executed.count), "count");
    let names = shown.iter().map(|finding| finding.extension.len()).fold("extension".len(), usize::max);
    sheet.section(&format!("  {:>counts$}  {:names$}  instruction", "count", "extension"));
    for Finding { executed, extension } in shown {
        let start = format!("  {:>counts$}  {extension:names$}  ", grouped(executed.count));
        sheet.clipped_line(&start, &census.disassemble(executed));
        let place = match census.line(executed) {
            Some((path, line)) => format!("{}:{line}", printable(fit::file_name(path))),
            None => format!("{} {:#x}", sheet.object_name(executed.function, WIDEST_OBJECT), executed.address),
        };
        let indent = fit::pad("", start.len()) + "  in ";
        let place = if executed.count == 0 { place + "; it raised SIGILL" } else { place };
        sheet.named_line(&indent, census.profile.name(executed.function), &format!(" at {place}"));
    }
    if !rest.is_empty() {
        sheet.line(&format!("  {}", more(rest.len(), "instruction")));
    }
}

fn requirement(sheet: &mut Sheet, requirement: &Requirement) {
    let (name, count) = (printable(&requirement.name), requirement.count());
    if count == 0 {
        let why = if requirement.is_beyond_host { " This machine lacks that extension." } else { "" };
        return sheet.section(&format!("FAIL: no {name} instruction ran.{why}"));
    }
    sheet.section(&format!("PASS: {name} instructions ran {} times.", grouped(count)));
    let functions = mix::functions(&requirement.executed);
    let (shown, rest) = functions.split_at(MOST_WITNESSES.min(functions.len()));
    let columns = widest([count], "");
    for executed in shown {
        let (function, start) =
            (executed[0].function, format!("  {:>columns$}  ", grouped(mix::instructions(executed))));
        let object = format!("  {}", sheet.object_name(function, WIDEST_OBJECT));
        sheet.named_line(&start, sheet.profile.name(function), &object);
    }
    if !rest.is_empty() {
        sheet.line(&format!("  {}", more(rest.len(), "function")));
    }
}
