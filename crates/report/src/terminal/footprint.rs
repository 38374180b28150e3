//! The memory that was touched: in all, by mapping, by thread and over time.

use super::{Sheet, more, widest};
use crate::footprint::Summary;
use crate::{Layout, Profile, Result, fit};
use abacist_launch::{grouped, printable};
use abacist_recording::footprint::{Extent, LINE_BYTES, PAGE_BYTES, ThreadFootprint, Uses};

const DEFAULT_ROWS: usize = 10;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn footprint(profile: &Profile, layout: &Layout) -> Result<String> {
    let Summary { whole, mappings, threads } = Summary::new(profile)?;
    let (mut sheet, most) = (Sheet::new(profile, layout), layout.rows(DEFAULT_ROWS));
    if let Some(whole) = whole {
        totals(&mut sheet, whole);
    }
    table(
        &mut sheet,
        "mapping",
        mappings.iter().map(|&(name, extent)| (fit::file_name(name).into(), extent)).collect(),
        most,
    );
    if threads.len() > 1 || whole.is_none() {
        table(&mut sheet, "thread", threads.iter().map(|thread| (thread_name(thread), thread.extent)).collect(), most);
    }
    if let Some(thread) = threads.first().filter(|thread| thread.windows.len() > 1) {
        let whose = if threads.len() > 1 { format!(" of thread {}", thread.tid) } else { String::new() };
        working_set(&mut sheet, thread, &whose);
    }
    Ok(sheet.finish(whole.is_none().then(|| "Threads share lines, so the chosen ones have no total.".into())))
}

fn thread_name(thread: &ThreadFootprint) -> String {
    format!("{} of process {}", thread.tid, thread.pid)
}

fn size(count: u64, bytes_each: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let bytes = count.saturating_mul(bytes_each);
    match (bytes.checked_ilog2().unwrap_or(0) as usize / 10).min(UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        unit => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * unit)) as f64, UNITS[unit]),
    }
}

fn totals(sheet: &mut Sheet, Extent { lines, pages }: Extent) {
    let (line_columns, page_columns) =
        (widest([lines.touched], "64-byte lines"), widest([pages.touched], "4 KiB pages"));
    sheet.section(&format!(
        "  {:>line_columns$}  {:>10}  {:>page_columns$}  {:>10}",
        "64-byte lines", "", "4 KiB pages", ""
    ));
    for ((name, lines), pages) in Uses::NAMES.into_iter().zip(lines.figures()).zip(pages.figures()) {
        let (line_bytes, page_bytes) = (size(lines, LINE_BYTES), size(pages, PAGE_BYTES));
        let (lines, pages) = (grouped(lines), grouped(pages));
        sheet.line(&format!(
            "  {lines:>line_columns$}  {line_bytes:>10}  {pages:>page_columns$}  {page_bytes:>10}  {name:<8}  exact"
        ));
    }
}

fn table(sheet: &mut Sheet, thing: &str, rows: Vec<(String, Extent)>, most: usize) {
    let (shown, rest) = rows.split_at(most.min(rows.len()));
    let columns = widest(shown.iter().map(|(_, extent)| extent.lines.touched), "executed");
    let cells = |texts: [String; 5]| texts.map(|text| format!("  {text:>columns$}")).concat();
    if !shown.is_empty() {
        sheet.section(&format!(
            "{}  {thing}",
            cells(["lines", "loaded", "stored", "executed", "pages"].map(String::from))
        ));
    }
    for (name, Extent { lines, pages }) in shown {
        let figures = cells([lines.touched, lines.loaded, lines.stored, lines.executed, pages.touched].map(grouped));
        sheet.clipped_line(&format!("{figures}  "), name);
    }
    if !shown.is_empty() && !rest.is_empty() {
        sheet.line(&format!("{}  {}", cells(Default::default()), printable(more(rest.len(), thing))));
    }
}

/// A bar for each stretch of the thread's time, as high as its largest window.
fn working_set(sheet: &mut Sheet, thread: &ThreadFootprint, whose: &str) {
    let index = |start: u64| start / thread.window_len.max(1);
    let count = thread.windows.iter().map(|window| index(window.start)).max().unwrap_or(0).saturating_add(1);
    let windows_per_bar = count.div_ceil(sheet.columns as u64 - 4);
    let mut heights = vec![0; count.div_ceil(windows_per_bar) as usize];
    for window in &thread.windows {
        if let Some(height) = heights.get_mut((index(window.start) / windows_per_bar) as usize) {
            *height = window.extent.lines.touched.max(*height);
        }
    }
    let peak = heights.iter().copied().max().unwrap_or(0);
    let bar = |&height: &u64| {
        BARS[((Profile::share(height, peak) / 100.0 * BARS.len() as f64).ceil() as usize).clamp(1, BARS.len()) - 1]
    };
    sheet.section(&format!(
        "  Working set{whose}: at most {} in {} instructions",
        size(peak, LINE_BYTES),
        grouped(thread.window_len)
    ));
    sheet.line(&format!("  {}", heights.iter().map(bar).collect::<String>()));
}
