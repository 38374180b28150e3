//! Runs `abacist count` and reads its JSON.

use super::process::{Job, Outcome};
use super::scratch::Scratch;
use serde::Deserialize;
use serde::de::DeserializeOwned;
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
    command: &'static str,
}

impl Mode {
    pub const DEFAULT: Self = Self { name: "default", flags: &[], command: "count" };
    pub const GENERIC: Self =
        Self { name: "generic", flags: &["--generic-templates", "--guess-biases"], command: "count" };
    pub const SMALL_CACHE: Self = Self { name: "small_cache", flags: &["--cache-bytes", "262144"], command: "count" };
    pub const PROFILE: Self = Self { name: "profile", flags: &["--guess-biases"], command: "profile" };
    pub const CRAMPED_PROFILE: Self = Self {
        name: "cramped_profile",
        flags: &["--generic-templates", "--cache-bytes", "262144", "--max-contexts", "8", "--guess-biases"],
        command: "profile",
    };
    pub const TRANSITIONS: Self = Self { name: "transitions", flags: &[], command: "transitions" };
    pub const TRACE: Self = Self { name: "trace", flags: &["-o", "/dev/null", "--limit", "500000"], command: "trace" };
    pub const CRAMPED_TRACE: Self = Self {
        name: "cramped_trace",
        flags: &["-o", "/dev/null", "--generic-templates", "--cache-bytes", "262144", "--skip=2000", "--limit=9000"],
        command: "trace",
    };
    pub const FOOTPRINT: Self = Self { name: "footprint", flags: &[], command: "footprint" };
    pub const CRAMPED_FOOTPRINT: Self = Self {
        name: "cramped_footprint",
        flags: &["--generic-templates", "--cache-bytes", "262144"],
        command: "footprint",
    };
    pub const MODELS: Self = Self { name: "models", flags: &["--cache", "--branches"], command: "profile" };
    pub const CRAMPED_MODELS: Self = Self {
        name: "cramped_models",
        flags: &[
            "--cache",
            "--branches",
            "--counts-hits",
            "--generic-templates",
            "--cache-bytes",
            "262144",
            "--max-contexts",
            "8",
        ],
        command: "profile",
    };
    pub const MIX: Self = Self { name: "mix", flags: &[], command: "mix" };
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
        let command = match self.mode.command {
            "profile" => Job::new(&self.executable).args(["profile", "--no-source", "-o"]).arg(self.recording_path()),
            command @ ("count" | "mix") => Job::new(&self.executable).args([command, "--per-thread"]),
            other => Job::new(&self.executable).arg(other),
        };
        job.under(&command.arg("--json").arg(self.report_path()).args(self.mode.flags).args(&self.options).arg("--"))
    }

    pub fn json<T: DeserializeOwned>(&self, outcome: &Outcome) -> T {
        let json = std::fs::read(self.report_path()).unwrap_or_else(|error| panic!("no report: {error}\n{outcome}"));
        serde_json::from_slice(&json).unwrap_or_else(|error| panic!("bad report: {error}"))
    }

    /// Reads the report, and checks what holds for every report.
    pub fn report(&self, outcome: &Outcome) -> Report {
        let report: Report = self.json(outcome);
        let total = report.instructions();
        assert_eq!(report.schema, 1);
        let status = report.exit_status.or_else(|| Some(report.runs.first()?.exit_status));
        assert_eq!(status, Some(outcome.status), "the status in the report");
        assert_eq!(report.functions.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the functions");
        assert_eq!(report.processes.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the processes");
        assert_eq!(report.threads.iter().map(|row| row.instructions).sum::<u64>(), total, "sum of the threads");
        assert!(report.functions.is_sorted_by(|a, b| a.instructions >= b.instructions), "functions are not in order");
        if self.mode.name == Mode::TRACE.name && report.is_whole() {
            assert_eq!(report.totals["traced"], total, "the lines of the trace");
        }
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
    #[serde(default)]
    threads_cut_short: u64,
    #[serde(default)]
    is_cut_off: bool,
}

#[derive(Debug, Deserialize)]
struct Run {
    exit_status: i32,
}

impl Report {
    pub fn instructions(&self) -> u64 {
        self.totals["instructions"]
    }

    /// A thread that another ends may be between running an instruction and telling of it.
    fn is_whole(&self) -> bool {
        let is_running = self.processes.iter().any(|process| process.still_running);
        !self.is_cut_off && self.threads_cut_short == 0 && !is_running && self.threads.len() == self.processes.len()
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
