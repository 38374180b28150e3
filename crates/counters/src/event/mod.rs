//! perf's event syntax. A name is tried as generic, cache, raw, a PMU's own, and a vendor's, in that order.

mod generic;
mod pmu;
mod syntax;
mod tracepoint;
mod vendor;

use crate::{Attr, Kernel, Levels};
use pmu::Pmu;
use std::cell::OnceCell;
use syntax::Spelling;
use vendor::VendorEvent;

pub use generic::Meaning;
pub use tracepoint::find_tracepoints;

/// Events that the kernel schedules together. A lone event is a group of one.
#[derive(Clone, Debug)]
pub struct Group {
    pub events: Vec<Event>,
    /// A member that does not fit is counted apart.
    pub weak: bool,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// As the user spelt it.
    pub name: String,
    pub meaning: Meaning,
    /// A count times `scale` is in `unit`.
    pub scale: f64,
    pub unit: String,
    pub levels: Option<Levels>,
    /// The name ends in modifiers.
    pub has_modifiers: bool,
    /// It was named through a core's PMU, whose type may be any number.
    is_of_core_pmu: bool,
    /// What the kernel counts, to be summed.
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub attr: Attr,
    pub reach: Reach,
}

#[derive(Clone, Debug)]
pub(crate) enum Reach {
    Everywhere,
    /// The PMU of type `kind`, one of a hybrid processor's `kinds`.
    OneKindOfCore {
        kind: u32,
        kinds: usize,
        cpus: Vec<u32>,
    },
    /// A PMU outside the cores, which counts for the whole machine through these CPUs.
    Uncore(Vec<u32>),
}

impl Event {
    fn new(meaning: Meaning, parts: Vec<Part>) -> Self {
        let (scale, unit) = meaning.scale_and_unit();
        Self {
            name: String::new(),
            meaning,
            scale,
            unit: unit.into(),
            levels: None,
            has_modifiers: false,
            is_of_core_pmu: false,
            parts,
        }
    }

    fn plain(meaning: Meaning, attr: Attr) -> Self {
        Self::new(meaning, vec![Part { attr, reach: Reach::Everywhere }])
    }

    pub fn set_levels(&mut self, levels: Levels) {
        self.levels = Some(levels);
        self.parts.iter_mut().for_each(|part| part.attr.levels = Some(levels));
    }

    pub fn needs_hardware(&self) -> bool {
        let is_on_core =
            |part: &Part| generic::is_on_core(&part.attr) || matches!(part.reach, Reach::OneKindOfCore { .. });
        self.is_of_core_pmu || self.parts.iter().any(is_on_core)
    }

    /// Without the parts for other kinds of core than `cpu`'s. `None` if that leaves nothing.
    pub fn on_cpu(&self, cpu: u32) -> Option<Self> {
        let mut event = self.clone();
        event.parts.retain(|part| !matches!(&part.reach, Reach::OneKindOfCore { cpus, .. } if !cpus.contains(&cpu)));
        (!event.parts.is_empty()).then_some(event)
    }

    /// What the kernel is asked to count, once for each PMU.
    pub fn attrs(&self) -> impl Iterator<Item = Attr> {
        self.parts.iter().map(|part| part.attr)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("event syntax error: '{event}': {}\nhelp: {}", problem.cause, problem.cure)]
pub struct EventError {
    event: String,
    problem: Problem,
}

type Problem = crate::Obstacle;

/// The events that this machine knows. It reads only as much about the machine as the names asked for need.
pub struct Catalog<'a> {
    kernel: &'a dyn Kernel,
    /// A file or a directory of vendors' JSON event lists.
    vendor_files: Option<String>,
    pmus: OnceCell<Vec<Pmu>>,
    vendor_events: OnceCell<Result<Vec<VendorEvent>, Problem>>,
}

impl<'a> Catalog<'a> {
    pub fn new(kernel: &'a dyn Kernel) -> Self {
        Self { kernel, vendor_files: None, pmus: OnceCell::new(), vendor_events: OnceCell::new() }
    }

    pub fn with_vendor_files(self, vendor_files: Option<String>) -> Self {
        Self { vendor_files, ..self }
    }

    /// Parses the argument of `-e`.
    pub fn parse(&self, list: &str) -> Result<Vec<Group>, EventError> {
        let blame = |event: &str, problem| EventError { event: event.into(), problem };
        let mut groups = Vec::new();
        for item in syntax::split_list(list).map_err(|problem| blame(list, problem))? {
            let mut events = Vec::new();
            for member in &item.members {
                events.extend(self.resolve(member, item.modifiers).map_err(|problem| blame(member, problem))?);
            }
            if item.is_group {
                groups.push(Group { events, weak: item.modifiers.contains('W') });
            } else {
                groups.extend(events.into_iter().map(|event| Group { events: vec![event], weak: false }));
            }
        }
        Ok(groups)
    }

    /// Every name but the tracepoints'.
    pub fn names(&self) -> Vec<String> {
        let aliases = self.pmus().iter().flat_map(|pmu| {
            let qualified = |alias| if pmu.is_core() { alias } else { format!("{}/{alias}/", pmu.name) };
            pmu.aliases(self.kernel).into_iter().map(qualified)
        });
        let vendors = self.vendor_events().unwrap_or_default().iter().map(|event| event.name.clone());
        let mut seen = std::collections::HashSet::new();
        generic::names().chain(aliases).chain(vendors).filter(|name| seen.insert(name.clone())).collect()
    }

    /// The PMU and the CPUs of each kind of core, if there are several.
    pub fn core_kinds(&self) -> Vec<(&str, &[u32])> {
        let kinds = self.pmus().iter().filter_map(|pmu| match &pmu.reach {
            Reach::OneKindOfCore { cpus, .. } => Some((&*pmu.name, &cpus[..])),
            _ => None,
        });
        kinds.collect()
    }

    /// One event, or as many as a tracepoint's pattern matches.
    fn resolve(&self, text: &str, group_modifiers: &str) -> Result<Vec<Event>, Problem> {
        let (mut events, modifiers) = match syntax::spelling(text)? {
            Spelling::Breakpoint { attr, modifiers } => (vec![Event::plain(Meaning::Other, attr)], modifiers),
            Spelling::Pmu { pmu, terms, modifiers } => (vec![self.on_pmu(pmu, terms)?], modifiers),
            Spelling::Name { name, rest } => match self.named(name)? {
                Some(event) => (vec![event], rest),
                None if syntax::are_modifiers(rest) => return Err(unknown("event", name, self.names())),
                None => {
                    let (pattern, modifiers) = rest.split_once(':').unwrap_or((rest, ""));
                    (tracepoint::matching(self.kernel, name, pattern, modifiers)?, modifiers)
                }
            },
        };
        for event in &mut events {
            syntax::apply_modifiers(event, &[modifiers, group_modifiers].concat())?;
            event.has_modifiers = !modifiers.is_empty();
            if event.name.is_empty() {
                event.name = text.into();
            }
        }
        Ok(events)
    }

    fn named(&self, name: &str) -> Result<Option<Event>, Problem> {
        if let Some((meaning, attr)) = generic::find(name) {
            return Ok(Some(Event::new(meaning, attr.map(|attr| self.on_every_core(attr)).unwrap_or_default())));
        }
        let mut found = Vec::new();
        for pmu in self.pmus() {
            found.extend(pmu.event_named(self, name)?);
        }
        Ok(merged(found))
    }

    fn on_every_core(&self, attr: Attr) -> Vec<Part> {
        let kinds = || self.pmus().iter().filter(|pmu| matches!(pmu.reach, Reach::OneKindOfCore { .. }));
        if generic::is_on_core(&attr) && kinds().next().is_some() {
            kinds().map(|pmu| pmu.adopt(attr)).collect()
        } else {
            vec![Part { attr, reach: Reach::Everywhere }]
        }
    }

    fn on_pmu(&self, pattern: &str, terms: &str) -> Result<Event, Problem> {
        let matching = self.pmus().iter().filter(|pmu| pmu.answers_to(pattern));
        let events = matching.map(|pmu| pmu.event(self, terms)).collect::<Result<_, _>>()?;
        merged(events).ok_or_else(|| unknown("PMU", pattern, self.pmus().iter().map(|pmu| pmu.name.clone()).collect()))
    }

    fn pmus(&self) -> &[Pmu] {
        self.pmus.get_or_init(|| pmu::discover(self.kernel))
    }

    fn vendor_events(&self) -> Result<&[VendorEvent], Problem> {
        let loaded = self.vendor_events.get_or_init(|| vendor::load(self.kernel, self.vendor_files.as_deref()));
        loaded.as_deref().map_err(Clone::clone)
    }
}

/// The sum of one event on several PMUs.
fn merged(events: Vec<Event>) -> Option<Event> {
    events.into_iter().reduce(|mut sum, event| {
        sum.parts.extend(event.parts);
        sum
    })
}

fn unknown(what: &str, name: &str, known: Vec<String>) -> Problem {
    let distance = |other: &String| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    let nearest =
        known.iter().min_by_key(|other| distance(other)).filter(|other| distance(other) <= name.len().div_ceil(3));
    let cure = match nearest {
        Some(nearest) => format!("did you mean '{nearest}'?"),
        None if what == "event" => {
            "`abacist stat --list` shows the known events; ABACIST_EVENTS may name a vendor's JSON list of more".into()
        }
        None if known.len() > 20 => format!("there are {}, such as {}", known.len(), known[..5].join(", ")),
        None => format!("there are these: {}", known.join(", ")),
    };
    Problem::new(format!("there is no {what} '{name}' on this machine"), cure)
}

/// Whether `text` matches a pattern in which `*` is any run of characters and `?` any one.
fn glob(pattern: &str, text: &str) -> bool {
    // `reached[n]` says whether the pattern so far matches the first `n` bytes.
    let mut reached: Vec<bool> = (0..=text.len()).map(|len| len == 0).collect();
    for wanted in pattern.bytes() {
        let before = reached.clone();
        reached[0] &= wanted == b'*';
        for (index, byte) in text.bytes().enumerate() {
            reached[index + 1] = match wanted {
                b'*' => before[index + 1] || reached[index],
                _ => before[index] && (wanted == b'?' || wanted == byte),
            };
        }
    }
    reached[text.len()]
}
