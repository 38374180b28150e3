//! The engine's fidelity tests hold under `trace` and `transitions` too. Tracing is slow, so only some of them run
//! unless `EVERY_PROGRAM` is set.

use crate::harness::count::Mode;
use crate::harness::program::Program;
use crate::harness::trial;
use crate::{differential, exact, interrupted, transparency};
use libtest_mimic::Trial;

const MODES: [Mode; 3] = [Mode::TRACE, Mode::CRAMPED_TRACE, Mode::TRANSITIONS];
const USUAL: &str = "calls failed_exec fault_and_retry faulting_branches fork legacy_system_calls \
                     restarted_call return_and_pop rewrite_own_block traps frame_pointer_below_call gs_segment \
                     vector_state unusual_flags vfork fault_details edit_context store_into_running_block";

pub fn trials() -> Vec<Trial> {
    let wants_all = std::env::var_os("EVERY_PROGRAM").is_some();
    let chosen = |directory| {
        let programs = Program::all_in(directory).into_iter().flat_map(|program| program.variants());
        programs.filter(|program| wants_all || USUAL.split(' ').any(|stem| stem == program.stem())).collect::<Vec<_>>()
    };
    let [exact, transparent, interrupted] = ["exact", "transparent", "interrupted"].map(chosen);
    let mut trials = vec![];
    for mode in MODES {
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
            trial(format!("differential::seed_{seed}::{}::watched", place.name), move || {
                differential::compare(seed, place, &MODES)
            })
        }));
    }
    trials
}
