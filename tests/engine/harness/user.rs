//! Runs as a user without privileges, whoever runs the tests.

use super::count::abacist;
use super::process::Job;
use super::scratch::Scratch;
use std::path::PathBuf;

pub const NOBODY: &str = "65534";

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A wrapper that gives up root.
pub fn unprivileged() -> Job {
    if is_root() {
        Job::new("setpriv").args(["--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", "--"])
    } else {
        Job::new("env")
    }
}

/// Copies abacist and its engine, since the build directory may be closed to others, and returns the first.
pub fn install_abacist(scratch: &Scratch) -> PathBuf {
    scratch.install(&abacist().with_file_name("abacist-engine"), "abacist-engine", 0o755);
    scratch.install(&abacist(), "abacist", 0o755)
}
