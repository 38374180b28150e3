//! The engine's fidelity tests hold in the modes that watch more than counts. Those are slow, so only some of them run
//! unless `EVERY_PROGRAM` is set.

use crate::harness::count::Mode;
use crate::harness::program::Program;
use crate::harness::trial;
use crate::{differential, exact, interrupted, transparency};
use libtest_mimic::Trial;

const TRACING: [Mode; 3] = [Mode::TRACE, Mode::CRAMPED_TRACE, Mode::TRANSITIONS];
const USUAL: &str = "calls failed_exec fault_and_retry faulting_branches fork legacy_system_calls \
                     restarted_call return_and_pop rewrite_own_block traps frame_pointer_below_call gs_segment \
                     vector_state unusual_flags vfork fault_details edit_context store_into_running_block";

const WATCHING_MEMORY: [Mode; 4] = [Mode::FOOTPRINT, Mode::CRAMPED_MODELS, Mode::CRAMPED_FOOTPRINT, Mode::MODELS];
const USUAL_FOR_MEMORY: &str = "fault_and_retry fault_in_block faulting_branches fork live_flags loads_and_stores \
                                loop_instructions rep_strings call_above_guard_page fault_details gs_segment red_zone \
                                unusual_flags values_dead_after_fault";

pub fn trials() -> Vec<Trial> {
    let wants_all = std::env::var_os("EVERY_PROGRAM").is_some();
    let mut trials = in_modes("watched", &TRACING, USUAL, wants_all);
    trials.extend(in_modes("memory", &WATCHING_MEMORY[..if wants_all { 4 } else { 2 }], USUAL_FOR_MEMORY, wants_all));
    trials
}

fn in_modes(label: &str, modes: &'static [Mode], usual: &str, wants_all: bool) -> Vec<Trial> {
    let chosen = |directory| {
        let programs = Program::all_in(directory).into_iter().flat_map(|program| program.variants());
        programs.filter(|program| wants_all || usual.split(' ').any(|stem| stem == program.stem())).collect::<Vec<_>>()
    };
    let [exact, transparent, interrupted] = ["exact", "transparent", "interrupted"].map(chosen);
    let mut trials = vec![];
    for &mode in modes {
        trials.extend(exact.iter().map(|one| one.trial(mode.name, move |p| exact::counts_match(p, mode))));
        trials.extend(
            transparent.iter().map(|one| one.trial(mode.name, move |p| transparency::runs_like_native(p, mode))),
        );
        trials.extend(
            interrupted.iter().map(|one| one.trial(mode.name, move |p| drop(interrupted::states_are_native(p, mode)))),
        );
    }
    for seed in 0..if wants_all { differential::seeds() } else { 1 } {
        trials.extend(differential::PLACEMENTS.map(|place| {
            trial(format!("differential::seed_{seed}::{}::{label}", place.name), move || {
                differential::compare(seed, place, modes)
            })
        }));
    }
    trials
}
