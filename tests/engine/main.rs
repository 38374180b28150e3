//! End-to-end tests of `abacist count`. `tests/README.md` has the map.

mod differential;
mod exact;
mod harness;
mod interrupted;
mod oracle;
mod transparency;

use libtest_mimic::Arguments;
use std::process::ExitCode;

fn main() -> ExitCode {
    let groups = [exact::trials, oracle::trials, transparency::trials, interrupted::trials, differential::trials];
    let has_engine = cfg!(target_arch = "x86_64");
    let trials = groups.iter().filter(|_| has_engine).flat_map(|group| group()).collect();
    // The runner prints each panic's message beside its test's name.
    std::panic::set_hook(Box::new(|_| {}));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
