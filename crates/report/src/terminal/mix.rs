//! The instruction mix.

use super::{Sheet, more, widest};
use crate::mix::{self, Census, Executed, Histogram, Work};
use crate::{Layout, Profile, Result, fit};
use abacist_launch::grouped;
use unicode_width::UnicodeWidthStr;

const DEFAULT_ROWS: usize = 10;
/// One hot block is shown for so many rows of a table.
const ROWS_PER_BLOCK: usize = 4;
/// Of a hot block, for each row of a table.
const INSTRUCTIONS_PER_ROW: usize = 2;
const SECOND_COLUMN: usize = 41;
const UNKNOWN: &str = "unknown";

pub fn mix(profile: &Profile, layout: &Layout) -> Result<String> {
    let census = Census::new(profile)?;
    let (executed, rows) = (census.all()?, layout.rows(DEFAULT_ROWS));
    let kinds = mix::by_kind(&executed);
    let (work, mut sheet) = (Work::of(&kinds), Sheet::new(profile, layout));
    sheet.total = work.instructions;
    totals(&mut sheet, &work);
    for pair in mix::histograms(&kinds).chunks(2) {
        side_by_side(&mut sheet, pair.iter().map(|histogram| table(histogram, rows)).collect());
    }
    let functions =
        mix::functions(&executed).into_iter().map(|function| (profile.name(function[0].function), function));
    parts(&mut sheet, "function", &functions.collect::<Vec<_>>(), rows);
    let threads = census.threads();
    if !threads.is_empty() {
        let threads: Vec<_> = threads.iter().map(|(name, executed)| (name.as_str(), &executed[..])).collect();
        parts(&mut sheet, "thread", &threads, rows);
    }
    for block in mix::hot_blocks(&executed, rows.div_ceil(ROWS_PER_BLOCK)) {
        hot_block(&mut sheet, &census, block, rows.saturating_mul(INSTRUCTIONS_PER_ROW));
    }
    let lacks_tallies = !census.has_tallies() && work.bytes_read.and(work.flops()).is_none();
    let note = "Some figures depend on REP counts or masks, which only `abacist mix` records.";
    Ok(sheet.finish(lacks_tallies.then(|| note.into())))
}

fn known(figure: Option<u64>) -> String {
    figure.map_or(UNKNOWN.into(), grouped)
}

fn totals(sheet: &mut Sheet, work: &Work) {
    let mut lines = vec![(known(work.flops()), "FLOPs".to_owned())];
    lines.extend(work.flops_by_precision().map(|(name, flops)| (grouped(flops), format!("  in {name} precision"))));
    lines.push((known(work.bytes_read), "bytes read".into()));
    lines.push((known(work.bytes_written), "bytes written".into()));
    lines.extend(work.arithmetic_intensity().map(|intensity| (format!("{intensity:.4}"), "FLOPs per byte".into())));
    let columns = lines.iter().map(|(figure, _)| figure.len()).fold(widest([sheet.total], ""), usize::max);
    sheet.line("");
    lines.iter().for_each(|(figure, label)| sheet.line(&format!("  {figure:>columns$}  {label}")));
}

/// With its heading. Only a ranked one is cut short.
pub(super) fn table(histogram: &Histogram, most: usize) -> Vec<String> {
    let Histogram { unit, title, rows, is_ranked, .. } = histogram;
    let (shown, rest) = rows.split_at(if *is_ranked { most.min(rows.len()) } else { rows.len() });
    let remainder = (format!("({} more)", rest.len()), rest.iter().map(|(_, count)| count).sum());
    let rows = shown.iter().chain((!rest.is_empty()).then_some(&remainder));
    let (total, columns) = (histogram.total(), widest(rows.clone().map(|(_, count)| *count), unit));
    let lines = rows.map(|(label, count)| {
        format!("  {:>columns$} {:5.1}%  {}", grouped(*count), Profile::share(*count, total), label)
    });
    [format!("{}  {title}", Sheet::cost_heading(unit, columns))].into_iter().chain(lines).collect()
}

fn side_by_side(sheet: &mut Sheet, tables: Vec<Vec<String>>) {
    let columns = |table: &[String]| table.iter().map(|line| line.width()).max().unwrap_or(0);
    if let [left, right] = &tables[..]
        && let Some(room) = sheet.columns.checked_sub(columns(right)).filter(|&room| room >= columns(left))
    {
        let indent = room.min(columns(left).max(SECOND_COLUMN));
        let cell = |table: &[String], row| table.get(row).cloned().unwrap_or_default();
        sheet.line("");
        (0..left.len().max(right.len()))
            .for_each(|row| sheet.line(&(fit::pad(&cell(left, row), indent) + &cell(right, row))));
        return;
    }
    for table in tables {
        sheet.line("");
        table.iter().for_each(|line| sheet.line(line));
    }
}

/// A row for each function or thread.
fn parts(sheet: &mut Sheet, kind: &str, parts: &[(&str, &[Executed])], most: usize) {
    let (shown, rest) = parts.split_at(most.min(parts.len()));
    let shown: Vec<_> = shown.iter().map(|(name, executed)| (name, Work::of(executed))).collect();
    let left_out = rest.iter().map(|(_, executed)| mix::instructions(executed)).sum();
    let columns = widest(shown.iter().map(|(_, work)| work.instructions).chain([left_out]), "instructions");
    let flops = shown.iter().map(|(_, work)| known(work.flops()).len()).fold("FLOPs".len(), usize::max);
    let heading = format!("{}  vector  {:>flops$}  ", Sheet::cost_heading("instructions", columns), "FLOPs");
    sheet.section(&format!("{heading}{kind}"));
    for (name, work) in shown {
        let vector = Profile::share(work.vector_instructions, work.instructions);
        let start =
            format!("{}  {vector:5.1}%  {:>flops$}  ", sheet.cost(work.instructions, columns), known(work.flops()));
        sheet.named_line(&start, name, "");
    }
    if !rest.is_empty() {
        sheet.line(&(fit::pad(&sheet.cost(left_out, columns), heading.len()) + &more(rest.len(), kind)));
    }
}

fn hot_block(sheet: &mut Sheet, census: &Census, block: &[Executed], most: usize) {
    let share = Profile::share(mix::instructions(block), sheet.total);
    sheet.line("");
    let start = format!("  {share:.1}%: {} runs of a block in ", grouped(block[0].count));
    sheet.named_line(&start, census.profile.name(block[0].function), "");
    let (shown, rest) = block.split_at(most.min(block.len()));
    let columns = shown.iter().map(|executed| executed.description.extension.len()).max().unwrap_or(0);
    for executed in shown {
        let text = census.disassemble(executed);
        sheet
            .clipped_line(&format!("    {:x}  {:columns$}  ", executed.address, executed.description.extension), &text);
    }
    if !rest.is_empty() {
        sheet.line(&format!("    {}", more(rest.len(), "instruction")));
    }
}
