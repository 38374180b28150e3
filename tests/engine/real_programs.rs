//! Runtimes, build tools and a database server give native output, also while their code caches overflow.

use crate::harness::count::Mode;
use crate::harness::program::Program;
use crate::transparency::runs_like_native;
use libtest_mimic::Trial;

/// In a cache this small the larger programs would do little but translate.
const FLUSHED: [&str; 3] = ["bash", "musl", "perl"];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![];
    for program in Program::all_in("real") {
        let modes = if FLUSHED.contains(&program.stem()) { &Mode::ALL[..] } else { &[Mode::DEFAULT] };
        trials.extend(modes.iter().map(|&mode| program.trial(mode.name, move |p| runs_like_native(p, mode))));
    }
    trials
}
