//! Whole findings about counters that this machine need not have.

use crate::examine::examine;
use crate::finding::Finding;
use crate::judge::Verdict;
use crate::kernels::{self, Kernel, Truth, Usage};
use crate::measure::Sample;
use crate::quantity::Quantity::{self, *};
use crate::quantity::{Basis, usual_events};
use crate::render::{self, Report};
use crate::saved::Saved;
use crate::{errata, program, survey};
use abacist_counters::fake::Machine;
use abacist_counters::{Catalog, Processor, Reading};
use rustix::io::Errno;

fn nanoseconds_per_turn(kernel: &Kernel) -> u64 {
    if kernel.name == "uncached" { 90 } else { 6 }
}

/// What a sound counter of `quantity` gives for each turn. Where the kernel does not say, any figure will do.
fn rate(kernel: &Kernel, quantity: Quantity) -> f64 {
    match kernel.truth(quantity) {
        Truth::PerTurn(bounds) => (bounds.low + bounds.high) / 2.0,
        Truth::PerNanosecond(bounds) => (bounds.low + bounds.high) / 2.0 * nanoseconds_per_turn(kernel) as f64,
        Truth::Unknown => 1.5,
    }
}

fn examined(claims: Option<Quantity>, per_turn: impl Fn(&Kernel) -> f64) -> Finding {
    examine("<event>", claims, &kernels::all(Some([0, 1]), true), |kernel| {
        let sample = |turns: u64| {
            let faults = turns * u64::from(kernel.name == "fresh-pages");
            let usage = Usage { faults, cpu_ns: turns * nanoseconds_per_turn(kernel), ..Usage::default() };
            Sample { turns, count: (per_turn(kernel) * turns as f64) as u64, interrupts: None, usage }
        };
        kernel.sizes.repeat(3).into_iter().map(sample).collect()
    })
}

fn machine(cpuinfo: &str, answer: fn(u32) -> Result<Reading, Errno>) -> Machine {
    Machine::new(move |request| answer(request.attr.kind)).with_file("/proc/cpuinfo", cpuinfo)
}

const HASWELL: &str = "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 60\nmodel name : <b>\nstepping : 3";
const ZEN: &str = "vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 1\nflags : fpu hypervisor";

#[test]
fn the_kernels_tell_every_quantity_from_every_other() {
    let kernels = kernels::all(Some([0, 1]), true);
    let is_caused = |&quantity: &Quantity| {
        kernels.iter().any(|kernel| kernel.truth(quantity) != Truth::Unknown && rate(kernel, quantity) > 0.0)
    };
    for quantity in Quantity::TRACKABLE.into_iter().filter(is_caused) {
        let finding = examined(None, |kernel| rate(kernel, quantity));
        assert_eq!(
            (finding.tracks.map(|it| it.to_string()), finding.verdict),
            (Some(quantity.to_string()), Verdict::Exact)
        );
    }
}

#[test]
fn an_event_with_the_wrong_name_fails_and_its_real_quantity_is_named() {
    for (claim, real, factor, name) in [
        (ConditionalBranches, TakenBranches, 1.0, "taken branches"),
        (Loads, MemoryAccesses, 1.0, "loads and stores"),
        (LastLevelMisses, FirstLevelMisses, 1.0, "first-level data cache misses"),
        (Flops, Flops, 0.5, "0.5 times floating-point operations"),
    ] {
        let finding = examined(Some(claim), |kernel| factor * rate(kernel, real));
        assert_eq!(finding.verdict, Verdict::Broken);
        assert!(finding.evidence.ends_with(&format!("it really tracks {name}")), "{}", finding.evidence);
    }
}

#[test]
fn the_evidence_names_the_kernel_and_the_size_of_the_fault() {
    let off_on = |name, extra| {
        let finding =
            examined(Some(Instructions), |it| rate(it, Instructions) + if it.name == name { extra } else { 0.0 });
        (finding.verdict, finding.evidence)
    };
    let (verdict, evidence) = off_on("loads", 0.75);
    assert_eq!(
        (verdict, &*evidence),
        (Verdict::Biased, "+12.50% on `loads` (6.75, not 6); right on every other kernel")
    );
    let (verdict, evidence) = off_on("fresh-pages", 1.0);
    assert!(verdict == Verdict::ExactAfterCorrection && evidence.ends_with("less 1 for each page fault"), "{evidence}");
}

#[test]
fn a_count_that_strays_from_its_range_only_once_passes() {
    let samples = std::cell::Cell::new(0);
    let finding = examined(Some(Cycles), |kernel| {
        samples.set(samples.get() + 1);
        rate(kernel, Cycles) * if samples.get() <= 9 { 1.5 } else { 1.0 }
    });
    assert_eq!((finding.verdict, samples.get()), (Verdict::Exact, 3 * 9));
}

#[test]
fn a_counter_that_is_stuck_never_passes() {
    let kernels = kernels::all(Some([0, 1]), true);
    for (name, claim) in usual_events() {
        let finding = examined(Some(claim), |_| 0.0);
        let is_caused = kernels.iter().any(|it| it.truth(claim) != Truth::Unknown && rate(it, claim) > 0.0);
        assert_eq!(finding.verdict, if is_caused { Verdict::Broken } else { Verdict::Inconclusive }, "{name}");
    }
    assert_eq!(examined(None, |_| 0.0).verdict, Verdict::Inconclusive);
}

#[test]
fn a_wide_range_confirms_nothing_and_nor_does_an_unknown_pattern() {
    for (_, claim) in usual_events().filter(|(_, claim)| claim.basis() == Basis::WideRange) {
        assert_eq!(examined(Some(claim), |kernel| rate(kernel, claim)).verdict, Verdict::Inconclusive);
    }
    let finding = examined(None, |kernel| if kernel.name == "jumps" { 700.0 } else { 300.0 });
    assert_eq!(finding.evidence, "it tracks no known quantity; `jumps` moves it most, by 700 a turn");
}

fn surveyed(machine: &Machine, list: &str) -> Vec<Finding> {
    let catalog = Catalog::new(machine);
    survey::survey(machine, &catalog, &survey::chosen_events(&catalog, &[list.into()]).unwrap(), 2).unwrap()
}

#[test]
fn a_counter_that_does_not_open_or_run_is_never_called_broken() {
    let absent = machine(ZEN, |kind| if kind == 1 { Ok(Reading::default()) } else { Err(Errno::NOENT) });
    let finding = &surveyed(&absent, "cycles")[0];
    assert_eq!(
        (finding.verdict, &*finding.evidence),
        (Verdict::Unavailable, "this virtual machine has no hardware counters")
    );
    assert_eq!(surveyed(&machine(ZEN, |_| Err(Errno::ACCESS)), "cycles")[0].verdict, Verdict::Unavailable);
    assert_eq!(surveyed(&machine(ZEN, |_| Ok(Reading::default())), "cycles")[0].verdict, Verdict::Inconclusive);
}

#[test]
fn each_kind_of_core_is_tested_with_its_own_counter() {
    let here = rustix::thread::sched_getcpu() as u32;
    assert!(crate::measure::pin(here));
    let hybrid = machine(HASWELL, |_| Ok(Reading::default()))
        .with_pmu("cpu_core", &[("type", "4"), ("cpus", &(here + 1).to_string())])
        .with_pmu("cpu_atom", &[("type", "10"), ("cpus", &here.to_string())]);
    let titles: Vec<_> = surveyed(&hybrid, "cycles,task-clock").iter().map(Finding::title).collect();
    assert_eq!(titles, ["cycles (cpu_atom)", "task-clock"]);
    let opened = hybrid.opened.borrow();
    assert!(opened.iter().filter(|request| request.attr.kind == 0).all(|request| request.attr.config[0] >> 32 == 10));
}

#[test]
fn errata_are_those_of_the_processor_and_the_quantity() {
    let known = |cpuinfo, quantity| {
        errata::concerning(&Processor::of(&machine(cpuinfo, |_| Err(Errno::NOENT)), 0), quantity).concat()
    };
    assert!(known(HASWELL, Loads).contains("`rep`") && !known(ZEN, Loads).contains("`rep`"));
    assert!(known(ZEN, Instructions).contains("SpecLockMap") && known(ZEN, Branches).contains("virtual machine"));
    assert!(known("CPU implementer : 0x41\nCPU part : 0xd05", Branches).contains("Cortex-A55"));
    assert_eq!([known(HASWELL, ConditionalBranches), known("", Instructions)], ["", ""]);
}

#[test]
fn a_program_is_held_against_the_engine_with_room_for_its_own_variation() {
    let verdict = |engine: &[u64], count: u64| {
        let usage = Usage { faults: 20_000, cpu_ns: 1_000_000, ..Usage::default() };
        program::weigh("x", Instructions, engine, &[Sample { turns: 1, count, interrupts: None, usage }; 3]).verdict
    };
    let steady = [10_000_000; 2];
    assert_eq!(verdict(&steady, 10_000_000), Verdict::Exact);
    assert_eq!(verdict(&steady, 10_020_003), Verdict::ExactAfterCorrection);
    assert_eq!(verdict(&steady, 9_999_000), Verdict::Inconclusive);
    assert_eq!(verdict(&steady, 10_500_000), Verdict::Biased);
    assert_eq!(verdict(&[10_000_000, 10_400_000], 10_500_000), Verdict::Inconclusive);
    assert_eq!(verdict(&[1000, 1000], 0), Verdict::Broken);
}

#[test]
fn a_failure_is_remembered_for_its_processor_until_the_event_passes() {
    let cache = tempfile::tempdir().unwrap();
    let [haswell, zen] = [HASWELL, ZEN].map(|cpuinfo| machine(cpuinfo, |_| Err(Errno::NOENT)));
    let (catalog, saved) = (Catalog::new(&haswell), Saved::within(cache.path(), &haswell));
    let learn = |name, verdict| saved.update(&catalog, &[Finding::new(name, Some(Branches), verdict, "why")]).unwrap();
    let is_marked = |saved: &Saved, name| {
        let event = &catalog.parse(name).unwrap()[0].events[0];
        saved.failures(&catalog).iter().any(|failed| failed.concerns(event))
    };
    learn("branches", Verdict::Biased);
    learn("branches", Verdict::Unavailable);
    assert!(is_marked(&saved, "branch-instructions:u") && !is_marked(&saved, "cycles"));
    assert!(!is_marked(&Saved::within(cache.path(), &zen), "branches"));

    let mut random = fastrand::Rng::with_seed(8);
    let sound = std::fs::read(saved.path()).unwrap();
    for _ in 0..300 {
        let mut damaged = sound.clone();
        damaged[random.usize(..sound.len())] = random.u8(32..127);
        std::fs::write(saved.path(), damaged).unwrap();
        assert!(!is_marked(&saved, "cycles"));
    }
    std::fs::write(saved.path(), sound).unwrap();
    learn("branch-instructions", Verdict::Exact);
    assert!(!is_marked(&saved, "branches"));
}

#[test]
fn the_page_plots_runs_and_keeps_names_as_text() {
    let findings = vec![examined(Some(Loads), |kernel| rate(kernel, MemoryAccesses))];
    let processor = Processor::of(&machine(HASWELL, |_| Err(Errno::NOENT)), 0);
    let page = render::page(&Report { processor, command: Some("<i>".into()), engine: None, findings, notes: vec![] });
    assert!(["<b>", "<i>", "<event>", "<script"].iter().all(|markup| !page.contains(markup)));
    assert!(page.contains("<title>stores: 262,144, expected 0</title>") && page.contains("run broken"));
}
