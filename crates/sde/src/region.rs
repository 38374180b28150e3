//! Turns the knobs about SSC marks into the engine's rules.

use crate::error::{Error, Result};
use crate::knobs::{Knobs, bad_value};
use abacist_protocol::store::ScopeRules;

#[derive(Clone, Copy)]
struct Mark {
    starts: bool,
    id: u32,
    repeats: bool,
    is_broadcast: bool,
}

/// `None` if the whole run counts.
pub fn rules(knobs: &Knobs) -> Result<Option<ScopeRules>> {
    let mut marks = Vec::new();
    for (knob, start, wanted) in [
        ("start_ssc_mark", "start:ssc:", "a hexadecimal id, with or without :repeat"),
        ("stop_ssc_mark", "stop:ssc:", "a hexadecimal id, with or without :repeat"),
        ("control", "", "start:ssc:ID or stop:ssc:ID, with or without :bcast and ,repeat"),
    ] {
        for value in knobs.all(knob) {
            let chain = value.to_str().and_then(|text| chain(&format!("{start}{text}")));
            marks.extend(chain.ok_or_else(|| bad_value(knob, value, wanted))?);
        }
    }
    let Some(first) = marks.first() else { return Ok(None) };
    let [start, stop] = [true, false].map(|starts| marks.iter().find(|mark| mark.starts == starts));
    if marks.len() > start.iter().chain(&stop).count() {
        return Err(Error::Conflict("two marks that both start, or both stop,", "give one of each at most"));
    }
    if marks.iter().any(|mark| (mark.repeats, mark.is_broadcast) != (first.repeats, first.is_broadcast)) {
        return Err(Error::Conflict("marks that differ in `repeat` or `bcast`", "give it to both, or to neither"));
    }
    Ok(Some(ScopeRules {
        start_mark: start.map_or(0, |mark| mark.id),
        stop_mark: stop.map_or(0, |mark| mark.id),
        heeds_start_mark: start.is_some().into(),
        heeds_stop_mark: stop.is_some().into(),
        starts_switched_off: start.is_some().into(),
        marks_act_once: (!first.repeats).into(),
        marks_reach_all_threads: (first.is_broadcast || knobs.is_on("global_region")).into(),
        ..ScopeRules::default()
    }))
}

/// Such as `start:ssc:111:bcast,stop:ssc:222:bcast,repeat`.
fn chain(text: &str) -> Option<Vec<Mark>> {
    let (alarms, repeats) = text.strip_suffix(",repeat").map_or((text, false), |alarms| (alarms, true));
    let mark = |alarm: &str| {
        let [event @ ("start" | "stop"), "ssc", id, ref modifiers @ ..] = alarm.split(':').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let id = u32::from_str_radix(id.trim_start_matches("0x"), 16).ok()?;
        let (repeats, is_broadcast) = (repeats || modifiers.contains(&"repeat"), modifiers.contains(&"bcast"));
        let is_known = modifiers.iter().all(|modifier| ["repeat", "bcast"].contains(modifier));
        is_known.then_some(Mark { starts: event == "start", id, repeats, is_broadcast })
    };
    alarms.split(',').map(mark).collect()
}
