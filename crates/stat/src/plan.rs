//! What to count, and where.

use crate::cli::Options;
use crate::error::Result;
use crate::target::Target;
use abacist_counters::{Catalog, Event, Group, Kernel, Levels, Meaning};
use abacist_verify::Failed;

const SOFTWARE: &str = "context-switches,cpu-migrations,page-faults";
const HARDWARE: &str = "cycles,stalled-cycles-frontend,stalled-cycles-backend,instructions,branches,branch-misses";
const EXACT: &str = "instructions,branches,conditional-branches,loads,stores";
/// What each `-d` adds.
const DETAILS: [&str; 3] = [
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses",
];

pub struct Plan<'a> {
    pub options: &'a Options,
    pub groups: Vec<Group>,
    /// The members of all groups, in order.
    pub events: Vec<Event>,
    pub target: Target,
    /// What `abacist verify` has found wrong with this processor's events.
    pub failed: Vec<Failed>,
}

impl<'a> Plan<'a> {
    pub fn new(kernel: &dyn Kernel, catalog: &Catalog, options: &'a Options) -> Result<Self> {
        let clock = if options.counts_cpus() { "cpu-clock" } else { "task-clock" };
        let mut lists: Vec<&str> = match &options.event[..] {
            _ if options.null => Vec::new(),
            [] if options.exact => vec![EXACT],
            [] => vec![clock, SOFTWARE, HARDWARE],
            chosen => chosen.iter().map(String::as_str).collect(),
        };
        lists.extend(DETAILS.iter().take(if options.null { 0 } else { options.detailed.into() }));
        let mut groups = Vec::new();
        for list in lists {
            groups.extend(catalog.parse(list)?);
        }
        if options.group {
            groups = vec![Group { events: groups.into_iter().flat_map(|group| group.events).collect(), weak: false }];
        }
        if options.all_user || options.all_kernel {
            let levels = if options.all_user { Levels::USER } else { Levels::KERNEL };
            groups.iter_mut().flat_map(|group| &mut group.events).for_each(|event| event.set_levels(levels));
        }
        let events = groups.iter().flat_map(|group| group.events.clone()).collect();
        Ok(Self { options, groups, events, target: Target::new(kernel, options)?, failed: Vec::new() })
    }

    pub fn failures_of(&self, event: &Event) -> impl Iterator<Item = &Failed> {
        self.failed.iter().filter(|failed| failed.concerns(event))
    }

    /// These are among the defaults only where they exist.
    pub fn is_optional(&self, event: &Event) -> bool {
        self.options.event.is_empty() && matches!(event.meaning, Meaning::FrontEndStalls | Meaning::BackEndStalls)
    }
}
