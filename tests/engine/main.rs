//! End-to-end tests of `abacist count`. `docs/testing.md` has the map.

mod bad_input;
mod caches;
mod command_line;
mod differential;
mod exact;
mod footprint;
mod harness;
mod interrupted;
mod isa;
mod job_control;
mod lifetime;
mod load;
mod mix;
mod models;
mod oracle;
mod profile;
mod real_programs;
mod regions;
mod repeatable;
mod sandbox;
mod sde;
mod sde_streams;
mod suites;
mod trace;
mod transitions;
mod transparency;
mod unfollowed;
mod valgrind;
mod watched;

use libtest_mimic::Arguments;
use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [
        exact::trials,
        oracle::trials,
        transparency::trials,
        interrupted::trials,
        differential::trials,
        profile::trials,
        footprint::trials,
        models::trials,
        trace::trials,
        transitions::trials,
        watched::trials,
        repeatable::trials,
        regions::trials,
        caches::trials,
        mix::trials,
        isa::trials,
        sde::trials,
        sde_streams::trials,
        command_line::trials,
        bad_input::trials,
        unfollowed::trials,
        valgrind::trials,
        lifetime::trials,
        job_control::trials,
        sandbox::trials,
        load::trials,
        real_programs::trials,
        suites::trials,
    ];
    let has_engine = cfg!(target_arch = "x86_64");
    let trials = groups.iter().filter(|_| has_engine).flat_map(|group| group()).collect();
    // The runner prints each panic's message beside its test's name.
    std::panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
