//! One run of one command.

use crate::tree;
use anyhow::{Context, Result, bail, ensure};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use wait_timeout::ChildExt;

const SAMPLING_PAUSE: Duration = Duration::from_micros(200);

/// Every later run inherits the confinement.
pub fn confine_to_one_core() -> Result<()> {
    let mut cores = CpuSet::new();
    cores.set(sched_getcpu());
    sched_setaffinity(None, &cores).context("cannot confine the runs to one core")
}

pub struct Runner<'a> {
    pub directory: &'a Path,
    pub timeout: Duration,
}

impl Runner<'_> {
    /// The wall time, and the standard output.
    pub fn time(&self, arguments: &[&str]) -> Result<(Duration, Vec<u8>)> {
        let elapsed = self.run(arguments, self.timeout, |_| {})?;
        Ok((elapsed, fs::read(self.directory.join("stdout"))?))
    }

    /// Sampling takes processor time, so it has a run of its own.
    pub fn peak_bytes(&self, arguments: &[&str]) -> Result<u64> {
        let mut peak = 0;
        self.run(arguments, SAMPLING_PAUSE, |child| peak = tree::memory_bytes(child.id()).max(peak))?;
        Ok(peak)
    }

    /// Fails unless the command succeeds in time. Calls `observe` before each `pause`.
    fn run(&self, arguments: &[&str], pause: Duration, mut observe: impl FnMut(&Child)) -> Result<Duration> {
        let stderr = self.directory.join("stderr");
        let mut command = Command::new(arguments[0]);
        command.args(&arguments[1..]).current_dir(self.directory).stdin(Stdio::null());
        command.stdout(File::create(self.directory.join("stdout"))?).stderr(File::create(&stderr)?);

        let start = Instant::now();
        let mut child = command.spawn().with_context(|| format!("cannot start {}", arguments[0]))?;
        let status = loop {
            observe(&child);
            if let Some(status) = child.wait_timeout(pause)? {
                break status;
            }
            if start.elapsed() >= self.timeout {
                tree::kill(child.id());
                child.wait()?;
                bail!("killed after {:?}", self.timeout);
            }
        };
        let elapsed = start.elapsed();
        ensure!(status.success(), "{status}\n{}", String::from_utf8_lossy(&fs::read(stderr)?).trim_end());
        Ok(elapsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confined_run_has_one_core() {
        let directory = tempfile::tempdir().unwrap();
        let runner = Runner { directory: directory.path(), timeout: Duration::from_secs(60) };
        confine_to_one_core().unwrap();
        let (_, output) = runner.time(&["env", "-i", "nproc"]).unwrap();
        assert_eq!(output, b"1\n");
    }
}
