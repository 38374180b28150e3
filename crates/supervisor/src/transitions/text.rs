//! The report for people.

use super::{Penalty, Site, Tally};
use crate::places::Description;
use crate::report::{Page, Report};
use abacist_launch::{grouped, printable};
use abacist_report::fit;

const LABEL_COLUMNS: usize = "dirtied by  ".len();
const WIDEST_LOCATION: usize = 32;

impl Penalty {
    fn title(self) -> &'static str {
        match self {
            Self::AvxToSse => "AVX to SSE",
            Self::SseToAvx => "SSE to AVX",
            Self::SseWhileDirty => "SSE while dirty",
        }
    }
}

pub(super) fn text(report: &Report, tally: &Tally, sites: &[Site], top: usize) -> String {
    let mut page = Page::new("transitions", report);
    if let Some(totals) = report.run.totals {
        page.line("");
        page.figure(Some(totals.instructions), &format!("{:<15}  exact", "instructions"));
        for (penalty, model) in [
            (Penalty::AvxToSse, "Sandy Bridge to Broadwell"),
            (Penalty::SseToAvx, "Sandy Bridge to Broadwell"),
            (Penalty::SseWhileDirty, "Skylake and later"),
        ] {
            page.figure(Some(tally.total(penalty)), &format!("{:<15}  modelled: {model}", penalty.title()));
        }
    }
    for Site { count, pair } in sites.iter().take(top) {
        page.line("");
        page.figure(Some(*count), pair.kind.title());
        instruction(&mut page, "dirtied by", pair.dirtied_by.as_ref());
        if pair.kind == Penalty::SseToAvx {
            instruction(&mut page, "saved by", pair.saved_by.as_ref());
        }
        instruction(&mut page, "paid by", Some(&pair.paid_by));
    }
    if let Some(rest) = sites.get(top..).filter(|rest| !rest.is_empty()) {
        page.line("");
        page.figure(Some(rest.iter().map(|site| site.count).sum()), &format!("({} more)", grouped(rest.len() as u64)));
    }
    if !sites.is_empty() {
        page.line("");
        page.line("A VZEROUPPER between the two, or building the SSE code for AVX, removes each.");
    }
    page.conclude(report, top)
}

fn instruction(page: &mut Page, label: &str, description: Option<&Description>) {
    let label = fit::pad(label, LABEL_COLUMNS);
    let Some(Description { object, address, function, instruction, file, line }) = description else {
        return page.figure(None, &format!("{label}(code that abacist no longer holds)"));
    };
    let location = match file.as_ref().zip(*line) {
        Some((file, line)) => format!("{}:{line}", fit::file_name(file)),
        None => format!("{} at {address:#x}", fit::file_name(object)),
    };
    let location = fit::cut_middle(&printable(location), WIDEST_LOCATION);
    let room = page.room_after_figure().saturating_sub(LABEL_COLUMNS + "in , ".len() + location.chars().count());
    page.figure(None, &format!("{label}{instruction}"));
    page.figure(
        None,
        &format!("{:LABEL_COLUMNS$}in {}, {location}", "", fit::function_name(&printable(function), room)),
    );
}
