//! Functions by own cost.

use super::{CallsColumn, Sheet, more, widest};
use crate::{Layout, Profile, Result, fit};
use unicode_width::UnicodeWidthStr;

const DEFAULT_ROWS: usize = 25;
/// Objects get at most one column in so many.
const COLUMNS_PER_OBJECT_COLUMN: usize = 7;

pub fn flat(profile: &Profile, layout: &Layout) -> Result<String> {
    let rows = profile.function_rows(&profile.graph())?;
    let (shown, rest) = rows.split_at(layout.rows(DEFAULT_ROWS).min(rows.len()));
    let (metric, mut sheet) = (profile.metric, Sheet::new(profile, layout));
    let left_out: u64 = rest.iter().map(|row| row.own[metric]).sum();

    let heading = &profile.shown_metric().name;
    let own_columns = widest(shown.iter().map(|row| row.own[metric]).chain([left_out]), heading);
    let calls = CallsColumn::new(profile, shown.iter().filter_map(|row| row.calls));
    let has_inclusive = metric < profile.recording.schema.tree_metrics;
    let inclusive_heading = if has_inclusive { "   incl." } else { "" };
    let headings = format!("{}{inclusive_heading}{}", Sheet::cost_heading(heading, own_columns), calls.text("calls"));

    let objects: Vec<String> =
        shown.iter().map(|row| sheet.object_name(row.function, sheet.columns / COLUMNS_PER_OBJECT_COLUMN)).collect();
    let object_columns = objects.iter().map(|object| object.width()).fold("object".len(), usize::max);
    let room = sheet.columns.saturating_sub(headings.len() + object_columns + 2 * "  ".len());
    let names: Vec<String> = shown.iter().map(|row| sheet.fit_name(profile.name(row.function), room)).collect();
    let name_columns = names.iter().map(|name| name.width().min(room)).fold("function".len(), usize::max);

    sheet.section(&format!("{headings}  {}  object", fit::pad("function", name_columns)));
    for ((row, name), object) in shown.iter().zip(names).zip(objects) {
        let inclusive = row.inclusive.get(metric).map(|&cost| format!("  {:5.1}%", Profile::share(cost, sheet.total)));
        let figures = sheet.cost(row.own[metric], own_columns) + &inclusive.unwrap_or_default();
        let calls = calls.figure(row.calls.unwrap_or(0));
        sheet.line(&format!("{figures}{calls}  {}  {object}", fit::pad(&name, name_columns)));
    }
    if !rest.is_empty() {
        let figures = fit::pad(&sheet.cost(left_out, own_columns), headings.len());
        sheet.line(&format!("{figures}  {}", more(rest.len(), "function")));
    }
    super::misses::add_table(&mut sheet, &rows, shown.len());
    Ok(sheet.finish([]))
}
