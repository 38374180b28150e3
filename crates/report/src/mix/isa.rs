//! Holds the instructions that ran against a processor, and against extensions that had to run.

use super::{Census, Executed, by_kind, instructions};
use crate::arch::decode;
use crate::{Layout, Result, export, terminal};
use abacist_x86::cpu::{Features, Model};
use abacist_x86::describe::extension;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The kernel fits its code to the processor that it runs on.
const KERNELS_CODE: &str = "[vdso]";
const LEVELS: [&str; 4] = ["x86-64-v1", "x86-64-v2", "x86-64-v3", "x86-64-v4"];

#[derive(Default)]
pub struct Demands {
    pub cpu: Option<&'static Model>,
    /// As the user spelt each, and the extensions of which any will do.
    pub required: Vec<(String, Features)>,
    /// What the machine that ran the program has.
    pub host: Features,
}

pub struct Verdict<'a> {
    pub census: &'a Census<'a>,
    pub cpu: Option<&'static Model>,
    /// Without the kernel's code. One with a count of 0 raised SIGILL, as this processor lacks it.
    pub executed: Vec<Executed>,
    /// Most frequent first.
    pub violations: Vec<Finding>,
    pub requirements: Vec<Requirement>,
    /// The lowest level of x86-64 that has every instruction, if any does.
    pub level: Option<&'static str>,
    /// The extensions that even the highest level lacks.
    pub beyond_levels: BTreeSet<String>,
}

/// An instruction, and the extension that the processor lacks for it.
pub struct Finding {
    pub executed: Executed,
    pub extension: String,
}

pub struct Requirement {
    pub name: String,
    pub is_beyond_host: bool,
    pub executed: Vec<Executed>,
}

impl Requirement {
    pub fn count(&self) -> u64 {
        instructions(&self.executed)
    }
}

impl<'a> Verdict<'a> {
    /// Judges `executed`, which comes from `census`.
    pub fn new(census: &'a Census<'a>, mut executed: Vec<Executed>, demands: &Demands) -> Self {
        executed.retain(|it| census.profile.object_path(it.function) != KERNELS_CODE);
        let kinds = by_kind(&executed);
        let kinds: Vec<_> =
            kinds.iter().map(|kind| (Rc::as_ptr(&kind.description), decode(census.site(kind)))).collect();
        let lacking = |model| -> HashMap<_, _> {
            kinds.iter().filter_map(|(kind, sample)| Some((*kind, extension::lacking(sample, model)?))).collect()
        };

        let lacked = demands.cpu.map(lacking).unwrap_or_default();
        let violations = executed.iter().filter_map(|it| {
            Some(Finding { extension: lacked.get(&Rc::as_ptr(&it.description))?.clone(), executed: it.clone() })
        });
        let mut violations: Vec<Finding> = violations.collect();
        violations.sort_by_key(|finding| Reverse(finding.executed.count));

        let requirements = demands.required.iter().map(|(name, features)| {
            let meeting = kinds.iter().filter(|(_, sample)| extension::needs_any(sample, *features));
            let meeting: HashSet<_> = meeting.map(|(kind, _)| *kind).collect();
            let executed = executed.iter().filter(|it| meeting.contains(&Rc::as_ptr(&it.description)));
            let detectable = features.announced();
            let is_beyond_host = !detectable.is_empty() && detectable.minus(demands.host) == detectable;
            Requirement { name: name.clone(), is_beyond_host, executed: executed.cloned().collect() }
        });
        let requirements = requirements.collect();
        let level = LEVELS.into_iter().find(|level| Model::named(level).is_some_and(|it| lacking(it).is_empty()));
        let beyond_levels = Model::named(LEVELS[3]).map(lacking).unwrap_or_default().into_values().collect();
        Self { census, cpu: demands.cpu, executed, violations, requirements, level, beyond_levels }
    }

    pub fn passes(&self) -> bool {
        self.violations.is_empty() && self.requirements.iter().all(|requirement| requirement.count() > 0)
    }

    pub fn text(&self, layout: &Layout) -> String {
        terminal::isa(self, layout)
    }

    pub fn json(&self) -> Result<String> {
        export::json_with(self.census.profile, export::mix::Judged::new(self))
    }
}
