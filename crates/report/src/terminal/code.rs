//! The costliest functions, line by line and instruction by instruction.

use super::{Sheet, more, widest};
use crate::analysis::{Section, SiteTotals, sections};
use crate::arch::Disassembler;
use crate::{Layout, Profile, Result, fit};
use abacist_recording::FunctionId;
use std::cmp::Reverse;

const DEFAULT_FUNCTIONS: usize = 3;
/// Of its function's cost, for inlined code to be listed.
const DEFAULT_MIN_SHARE: f64 = 5.0;
const WIDEST_OBJECT: usize = 20;

pub fn lines(profile: &Profile, layout: &Layout) -> Result<String> {
    let mut has_inlined = false;
    let sheet = each_function(profile, layout, |sheet, totals, function, columns| {
        let sections = sections(profile, totals, function);
        let cost = totals.of_function(function)[profile.metric];
        let floor = layout.floor(cost).unwrap_or(Layout::part(cost, DEFAULT_MIN_SHARE));
        let (shown, rest): (Vec<_>, Vec<_>) =
            sections.iter().partition(|section| section.inlined.is_none() || section.costs[profile.metric] >= floor);
        let placed: u64 = shown.iter().filter(|at| at.inlined.is_none()).map(|at| at.costs[profile.metric]).sum();
        if placed < cost {
            sheet.line(&format!("{}  (no line is known; build with -g)", sheet.cost(cost - placed, columns)));
        }
        shown.into_iter().for_each(|section| list_section(sheet, section, columns));
        if !rest.is_empty() {
            sheet.section(&format!("  {}", more(rest.len(), "inlined function")));
        }
        has_inlined |= sections.iter().any(|section| section.inlined.is_some());
    })?;
    Ok(sheet.finish(has_inlined.then(|| "A line marked + includes the code that was inlined there.".into())))
}

fn list_section(sheet: &mut Sheet, section: &Section, columns: usize) {
    let profile = sheet.profile;
    sheet.line("");
    if let Some(inlined) = section.inlined {
        let cost = sheet.cost(section.costs[profile.metric], columns);
        sheet.named_line(&format!("{cost}  inlined "), profile.name(inlined), "");
    }
    let blank = " ".repeat(sheet.cost(0, columns).len());
    sheet.named_line(&format!("{blank}  "), &profile.catalog.files[section.file].path, "");
    let listing = section.listing(profile.catalog);
    let number_columns = listing.last().map_or(0, |(number, ..)| number.to_string().len());
    let texts: Vec<String> = listing.iter().map(|(.., text)| fit::expand_tabs(text.unwrap_or_default())).collect();
    let indents =
        texts.iter().filter(|text| !text.is_empty()).map(|text| text.len() - text.trim_start_matches(' ').len());
    let margin = indents.min().unwrap_or(0);
    let mut previous = None;
    for ((number, line, _), text) in listing.into_iter().zip(&texts) {
        if previous.replace(number).is_some_and(|previous| previous + 1 < number) && !text.is_empty() {
            sheet.line(&format!("{blank}  {:>number_columns$}", "⋮"));
        }
        let cost = line.map_or(blank.clone(), |line| sheet.cost(line.costs[profile.metric], columns));
        let mark = if line.is_some_and(|line| line.has_inlined) { '+' } else { ' ' };
        let text = if number == 0 { "(made by the compiler)" } else { text.get(margin..).unwrap_or_default() };
        sheet.clipped_line(&format!("{cost}{mark} {number:>number_columns$}  "), text);
    }
}

pub fn asm(profile: &Profile, layout: &Layout) -> Result<String> {
    let mut disassembler = Disassembler::new(profile.recording);
    let sheet = each_function(profile, layout, |sheet, totals, function, columns| {
        let blank = " ".repeat(sheet.cost(0, columns).len());
        sheet.line("");
        for instruction in disassembler.listing(&totals.by_function[function]) {
            if instruction.follows_gap {
                sheet.line(&format!("{blank}  ⋮"));
            }
            if let Some(line) = &instruction.new_line {
                sheet.clipped_line(&format!("{blank}  ; "), line);
            }
            let cost = sheet.cost(totals.of(instruction.site)[profile.metric], columns);
            let start = format!("{cost}  {:x}  ", instruction.address);
            match instruction.target {
                Some(target) => sheet.named_line(&format!("{start}{} <", instruction.text), profile.name(target), ">"),
                None => sheet.clipped_line(&start, &instruction.text),
            }
        }
    })?;
    Ok(sheet.finish([]))
}

/// Heads each of the costliest functions, and has `list` fill it in with costs of so many columns.
fn each_function<'a>(
    profile: &'a Profile<'a>,
    layout: &Layout,
    mut list: impl FnMut(&mut Sheet, &SiteTotals, FunctionId, usize),
) -> Result<Sheet<'a>> {
    let totals = profile.site_totals()?;
    let costs = totals.by_function.iter().map(|(function, _)| (totals.of_function(function)[profile.metric], function));
    let mut functions: Vec<(u64, FunctionId)> = costs.filter(|&(cost, _)| cost > 0).collect();
    functions.sort_by_key(|&(cost, _)| Reverse(cost));
    let (shown, rest) = functions.split_at(layout.rows(DEFAULT_FUNCTIONS).min(functions.len()));
    let left_out = rest.iter().map(|(cost, _)| cost).sum();
    let columns = widest(shown.iter().map(|&(cost, _)| cost).chain([left_out]), &profile.shown_metric().name);

    let mut sheet = Sheet::new(profile, layout);
    sheet.section(&Sheet::cost_heading(&profile.shown_metric().name, columns));
    for &(cost, function) in shown {
        let object = format!("  {}", sheet.object_name(function, WIDEST_OBJECT));
        sheet.line(&"─".repeat(sheet.columns));
        sheet.named_line(&format!("{}  ", sheet.cost(cost, columns)), profile.name(function), &object);
        list(&mut sheet, &totals, function, columns);
    }
    if !rest.is_empty() {
        sheet.line(&"─".repeat(sheet.columns));
        sheet.line(&format!("{}  {}", sheet.cost(left_out, columns), more(rest.len(), "function")));
    }
    Ok(sheet)
}
