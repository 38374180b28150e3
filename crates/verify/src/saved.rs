//! The verdicts of earlier runs, in one file for each model of processor.

use crate::finding::{Finding, title};
use crate::judge::Verdict;
use abacist_counters::{Catalog, Event, Kernel as System, Processor};
use abacist_launch::Output;
use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};

/// An event that did not pass.
#[derive(Clone, Debug)]
pub struct Failed {
    event: Event,
    /// The name under which it was tested, with the kind of core.
    pub title: String,
    pub verdict: &'static str,
    pub evidence: String,
}

impl Failed {
    /// Whether `event` programs a counter in the same way, however it is spelt and whatever modes it counts.
    pub fn concerns(&self, event: &Event) -> bool {
        codes(&self.event).iter().any(|code| codes(event).contains(code))
    }
}

fn codes(event: &Event) -> Vec<(u32, [u64; 4])> {
    event.attrs().map(|attr| (attr.kind, attr.config)).collect()
}

/// `None` if the user has no home.
pub fn directory() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))?.join("abacist/verify"))
}

/// What earlier runs on this model of processor have found wrong.
pub fn saved_failures(system: &dyn System, catalog: &Catalog) -> Vec<Failed> {
    // Asking which processor this is takes time on a large machine.
    let directory = directory().filter(|directory| directory.exists());
    directory.map(|directory| Saved::within(&directory, system).failures(catalog)).unwrap_or_default()
}

/// Events are saved by name, since the numbers of PMUs change from boot to boot.
pub struct Saved(PathBuf);

fn resolve(catalog: &Catalog, name: &Value) -> Option<Event> {
    catalog.parse(name.as_str()?).ok()?.pop()?.events.pop()
}

impl Saved {
    pub fn within(directory: &Path, system: &dyn System) -> Self {
        Self(directory.join(format!("{}.json", Processor::of(system, 0).key())))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn failures(&self, catalog: &Catalog) -> Vec<Failed> {
        let failed = |entry: Value| {
            let failures = [Verdict::Biased, Verdict::Noisy, Verdict::Broken].map(Verdict::name);
            let verdict = failures.into_iter().find(|&name| entry["verdict"] == name)?;
            let (mut event, core) = (resolve(catalog, &entry["name"])?, entry["core"].as_str());
            if let Some(core) = core {
                event = event.on_cpu(*catalog.core_kinds().iter().find(|kind| kind.0 == core)?.1.first()?)?;
            }
            Some(Failed {
                title: title(&event.name, core),
                event,
                verdict,
                evidence: entry["evidence"].as_str()?.into(),
            })
        };
        self.entries().into_iter().filter_map(failed).collect()
    }

    /// A pass or a failure replaces what was known of that event. Any other verdict says nothing new.
    pub fn update(&self, catalog: &Catalog, findings: &[Finding]) -> abacist_launch::Result<()> {
        // That a raw code is a sound measure of something does not excuse a name that promises something else.
        let identity = |entry: &Value| {
            (resolve(catalog, &entry["name"]).as_ref().map(codes), entry["core"].clone(), entry["claims"].clone())
        };
        let mut entries: Vec<_> = self.entries().into_iter().map(|entry| (identity(&entry), entry)).collect();
        for finding in findings.iter().filter(|finding| finding.verdict.is_pass() || finding.verdict.is_failure()) {
            let entry = json!({
                "name": finding.name,
                "core": finding.core,
                "claims": finding.claims.map(|claim| claim.to_string()),
                "verdict": finding.verdict.name(),
                "evidence": finding.evidence,
            });
            let identity = identity(&entry);
            entries.retain(|(other, _)| *other != identity);
            entries.push((identity, entry));
        }
        // If this fails, so does the writing, which says why.
        let _ = self.0.parent().map(std::fs::create_dir_all);
        let document = json!({ "schema": 1, "events": Value::from_iter(entries.into_iter().map(|(_, entry)| entry)) });
        Output::at(&self.0)?.write(|out| writeln!(out, "{document:#}"))
    }

    /// A file that is missing or damaged holds none.
    fn entries(&self) -> Vec<Value> {
        let document = std::fs::read(&self.0).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        document.and_then(|document| document.get("events")?.as_array().cloned()).unwrap_or_default()
    }
}
