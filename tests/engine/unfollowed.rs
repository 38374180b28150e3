//! A program that the engine cannot follow runs natively when the counted one executes it, and the report names it.

use crate::harness::count::{Count, Mode};
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use crate::harness::user::{NOBODY, install_abacist, is_root, unprivileged};
use libtest_mimic::Trial;
use std::path::Path;

pub fn trials() -> Vec<Trial> {
    trials![thirty_two_bit, setuid, unreadable]
}

fn thirty_two_bit() {
    runs_natively(&Program::at("driven/thirty_two_bit.S").build(), &[], &Job::new("env"), "32-bit");
}

fn setuid() {
    if !is_root() {
        // Only root can make a file that changes the user.
        return runs_natively("/usr/bin/su".as_ref(), &["--version"], &Job::new("env"), "setuid");
    }
    // The temporary directory is often mounted nosuid.
    let scratch = Scratch::within(env!("CARGO_TARGET_TMPDIR").as_ref());
    let program = scratch.join("id");
    Job::new("install").args(["-o", NOBODY, "-m", "4700", "/usr/bin/id"]).arg(&program).succeed();
    assert_eq!(Job::new(&program).arg("-u").succeed().text().trim(), NOBODY);
    runs_natively(&program, &["-u"], &Job::new("env"), "setuid");
}

fn unreadable() {
    let scratch = Scratch::new();
    runs_natively(&scratch.install("/bin/echo".as_ref(), "echo", 0o111), &["ran"], &unprivileged(), "unreadable");
}

fn runs_natively(program: &Path, arguments: &[&str], user: &Job, reason: &str) {
    let scratch = Scratch::new();
    let counted_loop = scratch.install(&Program::at("exact/loop.S").build(), "loop", 0o755);
    let job = Job::shell(r#""$@"; echo "status $?"; "$0""#).args([&counted_loop, program]).args(arguments);
    let native = job.clone().under(user).succeed();

    let count = Count::with_executable(&install_abacist(&scratch), Mode::DEFAULT);
    let counted = count.wrap(job).under(user).run();
    counted.assert_same_as(&native);
    let report = count.report(&counted);
    let is_named = matches!(&report.unfollowed[..], [only] if only.path == program && only.reason.contains(reason));
    assert!(is_named, "{:?}", report.unfollowed);
    assert!(counted.stderr.contains("ran natively"), "{counted}");
    assert_eq!(report.processes_named("loop"), [2_000_004]);
}
