//! Runs `abacist count` and reads its JSON.

use super::process::{Job, Outcome};
use super::scratch::Scratch;
use serde::Deserialize;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The executable under test: `$ABACIST`, or the one that Cargo built.
pub fn abacist() -> PathBuf {
    match std::env::var_os("ABACIST") {
        Some(path) => std::path::absolute(path).unwrap(),
        None => env!("CARGO_BIN_EXE_abacist").into(),
    }
}

/// Settings of the engine that must not change any result.
#[derive(Clone, Copy)]
pub struct Mode {
    pub name: &'static str,
    flags: &'static [&'static str],
    /// The command is `profile`.
    traces: bool,
}

impl Mode {
    pub const DEFAULT: Self = Self { name: "default", flags: &[], traces: false };
    pub const GENERIC: Self = Self { name: "generic", flags: &["--generic-templates"], traces: false };
    pub const SMALL_CACHE: Self = Self { name: "small_cache", flags: &["--cache-bytes", "262144"], traces: false };
    pub const PROFILE: Self = Self { name: "profile", flags: &[], traces: true };
    pub const CRAMPED_PROFILE: Self = Self {
        name: "cramped_profile",
        flags: &["--generic-templates", "--cache-bytes", "262144", "--max-contexts", "8"],
        traces: true,
    };
    pub const TEMPLATES: [Self; 3] = [Self::DEFAULT, Self::GENERIC, Self::PROFILE];
    pub const ALL: [Self; 4] = [Self::DEFAULT, Self::GENERIC, Self::SMALL_CACHE, Self::CRAMPED_PROFILE];
}

/// One run of `abacist count`, and the place where its report goes.
pub struct Count {
    executable: PathBuf,
    mode: Mode,
    options: Vec<String>,
    output: Scratch,
}

impl Count {
    pub fn new(mode: Mode) -> Self {
        Self::with_executable(&abacist(), mode)
    }

    pub fn with_executable(executable: &Path, mode: Mode) -> Self {
        Self { executable: executable.into(), mode, options: Vec::new(), output: Scratch::for_any_user() }
    }

    pub fn with_options<'a>(self, options: impl IntoIterator<Item = &'a str>) -> Self {
        Self { options: options.into_iter().map(Into::into).collect(), ..self }
    }

    pub fn report_directory(&self) -> &Path {
        self.output.path()
    }

    fn report_path(&self) -> PathBuf {
        self.output.join("report.json")
    }

    pub fn recording_path(&self) -> PathBuf {
        self.output.join("abacist.out")
    }

    pub fn wrap(&self, job: Job) -> Job {
        let command = match self.mode.traces {
            true => Job::new(&self.executable).args(["profile", "--no-source", "-o"]).arg(self.recording_path()),
            false => Job::new(&self.executable).args(["count", "--per-thread"]),
        };
        job.under(&command.arg("--json").arg(self.report_path()).args(self.mode.flags).args(&self.options).arg("--"))
    }

    /// Reads the report, and checks what holds for every report.
    pub fn report(&self, outcome: &Outcome) -> Report {
        let json = std::fs::read(self.report_path()).unwrap_or_else(|error| panic!("no report: {error}\n{outcome}"));
        let report: Report = serde_json::from_slice(&json).unwrap_or_else(|error| panic!("bad report: {error}"));
        let total = report.instructions();
        assert_eq!(report.schema, 1);
        let status = report.exit_status.or_else(|| Some(report.runs.first()?.exit_status));
        assert_eq!(status, Some(outcome.status), "the status in the report");
        assert_eq!(report.functions.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the functions");
        assert_eq!(report.processes.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the processes");
        assert_eq!(report.threads.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the threads");
        assert!(report.functions.is_sorted_by(|a, b| a.instructions >= b.instructions), "functions are not in order");
        report
    }
}

/// Counts a job that should end with `status`.
pub fn count(job: Job, mode: Mode, status: i32) -> (Outcome, Report) {
    let count = Count::new(mode);
    let outcome = count.wrap(job).run().with_status(status);
    let report = count.report(&outcome);
    (outcome, report)
}

/// Runs a job natively and counted, each in an empty directory, and requires the same output and status.
pub fn count_like_native(job: &Job, mode: Mode, status: i32) -> Report {
    let [native_directory, counted_directory] = [Scratch::for_any_user(), Scratch::for_any_user()];
    let native = job.clone().directory(native_directory.path()).run().with_status(status);
    let count = Count::new(mode);
    let counted = count.wrap(job.clone().directory(counted_directory.path())).run();
    counted.assert_same_as(&native);
    let report = count.report(&counted);
    assert!(report.instructions() > 0, "nothing was counted\n{counted}");
    report
}

#[derive(Debug, Deserialize)]
pub struct Report {
    schema: u32,
    pub totals: HashMap<String, u64>,
    pub functions: Vec<Function>,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    exit_status: Option<i32>,
    pub signal: Option<i32>,
    #[serde(default)]
    pub unfollowed: Vec<Unfollowed>,
    #[serde(default)]
    runs: Vec<Run>,
}

#[derive(Debug, Deserialize)]
struct Run {
    exit_status: i32,
}

impl Report {
    pub fn instructions(&self) -> u64 {
        self.totals["instructions"]
    }

    pub fn function(&self, name: &str) -> u64 {
        self.functions.iter().filter(|row| row.name == name).map(|row| row.instructions).sum()
    }

    /// The counts of the images whose first argument ends in `name`.
    pub fn processes_named(&self, name: &str) -> Vec<u64> {
        let named = |row: &&Process| row.command.first().is_some_and(|first| Path::new(first).ends_with(name));
        self.processes.iter().filter(named).map(|row| row.instructions).collect()
    }
}

#[derive(Debug, Deserialize)]
pub struct Function {
    pub name: String,
    pub object: PathBuf,
    pub calls: Option<u64>,
    pub instructions: u64,
}

#[derive(Debug, Deserialize)]
pub struct Process {
    pub command: Vec<String>,
    #[serde(default)]
    pub still_running: bool,
    pub instructions: u64,
}

#[derive(Debug, Deserialize)]
pub struct Thread {
    pub instructions: u64,
}

#[derive(Debug, Deserialize)]
pub struct Unfollowed {
    pub path: PathBuf,
    pub reason: String,
}
