//! What differs between two runs apart from the program's own code, and so may explain a change.

use crate::align::is_library;
use crate::change::Change;
use crate::comparison::Comparison;
use abacist_recording::{Recording, Run};
use abacist_report::{Profile, fit};
use serde::Serialize;
use std::collections::BTreeSet;

/// The programs here come with the system, so they are seldom the code under test.
const SYSTEM_DIRECTORIES: [&str; 5] = ["/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib"];
/// A build id is told by its first digits.
const SHOWN_DIGITS: usize = 12;

#[derive(Serialize)]
pub struct Caveat<'a> {
    /// A condition's name, or an object's path.
    subject: &'a str,
    old: Option<String>,
    new: Option<String>,
    /// What an object cost, in the shown metric.
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Change>,
    pub text: String,
}

pub fn find<'a>(comparison: &Comparison<'a>) -> Vec<Caveat<'a>> {
    let recordings = comparison.recordings;
    let compare = |subject, fact: &dyn Fn(&Recording) -> Option<String>| {
        let [old, new] = recordings.each_ref().map(fact);
        let [was, is] = [&old, &new].map(|value| value.as_deref().unwrap_or("not set"));
        let text = format!("{}: {was} → {is}", str::replace(subject, '_', " "));
        (old != new).then_some(Caveat { subject, old, new, cost: None, text })
    };
    let runs = recordings.iter().flat_map(|recording| &recording.runs);
    let conditions: BTreeSet<&String> = runs.flat_map(|run| run.conditions.keys()).collect();
    let conditions = conditions
        .into_iter()
        .map(|name| compare(name, &|recording| of_runs(recording, |run| run.conditions.get(name).cloned())));
    let others = [
        compare("architecture", &|recording| Some(recording.schema.architecture.clone())),
        compare("number_of_runs", &|recording| Some(recording.runs.len().to_string())),
        compare("arguments", &|recording| of_runs(recording, arguments)),
        compare("exit_status", &|recording| of_runs(recording, |run| Some(run.exit_status?.to_string()))),
    ];
    conditions.chain(others).flatten().chain(rebuilt_dependencies(comparison)).collect()
}

/// The distinct values, if there are any.
fn listed(values: impl Iterator<Item = String>) -> Option<String> {
    values.collect::<BTreeSet<_>>().into_iter().reduce(|list, value| format!("{list} and {value}"))
}

fn of_runs(recording: &Recording, fact: impl Fn(&Run) -> Option<String>) -> Option<String> {
    listed(recording.runs.iter().filter_map(fact))
}

/// Without directories, which move with the build.
fn arguments(run: &Run) -> Option<String> {
    let words: Vec<&str> =
        run.command.iter().skip(1).map(|word| if word.contains(' ') { word } else { fit::file_name(word) }).collect();
    (!words.is_empty()).then(|| fit::command_line(&words))
}

/// Largest change first.
fn rebuilt_dependencies<'a>(comparison: &Comparison<'a>) -> Vec<Caveat<'a>> {
    let paths: BTreeSet<&str> = comparison.rows.iter().map(|row| row.object).collect();
    let is_dependency = |path: &&str| is_library(path) || SYSTEM_DIRECTORIES.iter().any(|it| path.starts_with(it));
    let caveats = paths.into_iter().filter(is_dependency).filter_map(|path| {
        let [old, new] = comparison.recordings.each_ref().map(|recording| {
            let objects = recording.catalog.objects.values().filter(|object| object.path == path);
            listed(objects.map(|object| object.build_id.iter().map(|byte| format!("{byte:02x}")).collect()))
        });
        let ids = Some([old?, new?]).filter(|[old, new]| old != new)?;
        let rows = || comparison.rows.iter().filter(|row| row.object == path);
        let cost = Change([0, 1].map(|side| rows().map(|row| row.own[comparison.shown].0[side]).sum()));
        let [was, is] =
            ids.each_ref().map(|id| if id.is_empty() { "no id" } else { &id[..id.len().min(SHOWN_DIGITS)] });
        let total = comparison.totals[comparison.shown];
        let text = format!(
            "{} is another build ({was} → {is}). It has {:.1}% of the {}, and its change is {} of the total's {}.",
            fit::file_name(path),
            Profile::share(cost.0[1], total.0[1]),
            comparison.shown_metric().name,
            cost.amount_text(),
            total.amount_text(),
        );
        let [old, new] = ids.map(Some);
        Some(Caveat { subject: path, old, new, cost: Some(cost), text })
    });
    let mut caveats: Vec<Caveat> = caveats.collect();
    caveats.sort_by_key(|caveat| caveat.cost.map(|cost| -cost.amount().abs()));
    caveats
}
