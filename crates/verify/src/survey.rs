//! Tests events against the kernels, once on each kind of core.

use crate::examine::examine;
use crate::finding::Finding;
use crate::kernels::{self, Arena};
use crate::measure::{Meter, is_only_in_kernel, pin};
use crate::quantity::{Quantity, usual_events};
use crate::{Error, errata};
use abacist_counters::{Catalog, Event, Kernel as System, Levels, Processor, parse_cpu_list};
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu};

/// The events in the lists. The answers are for user mode, so that is all that a hardware event counts.
pub fn chosen_events(catalog: &Catalog, lists: &[String]) -> Result<Vec<Event>, Error> {
    let mut events = Vec::new();
    for list in lists {
        events.extend(catalog.parse(list)?.into_iter().flat_map(|group| group.events));
    }
    for event in &mut events {
        if event.attrs().next().is_none() {
            return Err(Error::NoCounter(event.name.clone()));
        }
        match (event.levels, event.needs_hardware()) {
            (None | Some(Levels::USER), true) => event.set_levels(Levels::USER),
            (None, false) => {}
            (Some(Levels::USER), false) if !is_only_in_kernel(event) => {}
            _ => return Err(Error::Levels(event.name.clone())),
        }
    }
    Ok(events)
}

/// Those of the usual events whose names this machine knows.
pub fn usual(catalog: &Catalog, is_wanted: impl Fn(Quantity) -> bool) -> Vec<Event> {
    let names = usual_events().filter(|&(_, quantity)| is_wanted(quantity));
    names.flat_map(|(name, _)| chosen_events(catalog, &[name.into()]).unwrap_or_default()).collect()
}

/// This pins the calling thread, and leaves it so.
pub fn survey(system: &dyn System, catalog: &Catalog, events: &[Event], runs: usize) -> Result<Vec<Finding>, Error> {
    let mut arena = Arena::new().map_err(abacist_launch::Error::system("map memory for the kernels"))?;
    let affinity = sched_getaffinity(None).unwrap_or_default();
    let mut allowed: Vec<u32> =
        (0..CpuSet::MAX_CPU).filter(|&cpu| affinity.is_set(cpu)).map(|cpu| cpu as u32).collect();
    // The scheduler has already found a CPU with room.
    let current = sched_getcpu() as u32;
    allowed.retain(|&cpu| cpu != current);
    allowed.insert(0, current);

    let kinds = catalog.core_kinds();
    let mut cores: Vec<(Option<&str>, u32)> = (kinds.iter())
        .filter_map(|(name, cpus)| Some((Some(*name), *allowed.iter().find(|cpu| cpus.contains(cpu))?)))
        .collect();
    if cores.is_empty() {
        cores.push((None, current));
    }
    let tickless = system.read("/sys/devices/system/cpu/nohz_full").ok().and_then(|list| parse_cpu_list(&list));
    let mut findings = Vec::new();
    for (index, &(core, cpu)) in cores.iter().enumerate() {
        let is_pinned = pin(cpu);
        let neighbour = allowed.iter().find(|&&other| is_pinned && other != cpu);
        let has_ticks = !tickless.as_ref().is_some_and(|cpus| cpus.contains(&cpu));
        let kernels = kernels::all(neighbour.map(|&other| [cpu, other]), has_ticks);
        let processor = Processor::of(system, cpu);
        let mut test = |event: &Event, interrupts: Option<&Event>| {
            let claims = Quantity::claimed_by(event);
            let mut finding = match Meter::open(system, event, interrupts) {
                Ok(meter) => examine(&event.name, claims, &kernels, |kernel| meter.series(&mut arena, kernel, runs)),
                Err(obstacle) => return Finding::unavailable(&event.name, claims, obstacle),
            };
            let quantity = claims.or(finding.tracks.map(|tracks| tracks.quantity));
            finding.errata = quantity.map(|quantity| errata::concerning(&processor, quantity)).unwrap_or_default();
            finding
        };
        // A count of interrupts corrects other events only once it has been seen to move as it should.
        let mut witnesses = usual(catalog, |quantity| quantity == Quantity::Interrupts).into_iter();
        let interrupts = witnesses.find_map(|event| {
            let event = event.on_cpu(cpu)?;
            let trials = test(&event, None).trials;
            trials.first().is_some_and(|trial| trial.judgement.verdict.is_pass()).then_some(event)
        });
        for event in events.iter().filter(|event| index == 0 || event.needs_hardware()) {
            let Some(event) = event.on_cpu(cpu) else { continue };
            let core = core.filter(|_| event.needs_hardware()).map(String::from);
            findings.push(Finding { core, ..test(&event, interrupts.as_ref()) });
        }
    }
    Ok(findings)
}
