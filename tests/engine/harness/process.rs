//! Runs a command in its own process group, which is killed at a deadline or when the test is done with it.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open, pidfd_send_signal};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::PipeWriter;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Deadlines only end hangs, so they are far above any healthy run.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(60);

/// A command line, with where and for how long it may run.
#[derive(Clone)]
pub struct Job {
    argv: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
    deadline: Duration,
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { argv: vec![program.as_ref().into()], environment: vec![], directory: None, deadline: DEFAULT_DEADLINE }
    }

    pub fn shell(script: &str) -> Self {
        Self::new("sh").args(["-c", script])
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.argv.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn directory(self, directory: impl AsRef<Path>) -> Self {
        Self { directory: Some(directory.as_ref().into()), ..self }
    }

    pub fn deadline_seconds(self, seconds: u64) -> Self {
        Self { deadline: Duration::from_secs(seconds), ..self }
    }

    /// This job as the last arguments of `wrapper`.
    pub fn under(mut self, wrapper: &Job) -> Self {
        self.argv.splice(0..0, wrapper.argv.iter().cloned());
        self
    }

    /// For callers that arrange the streams and the process group themselves.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.argv[0]);
        command.args(&self.argv[1..]).envs(self.environment.iter().cloned());
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        command
    }

    pub fn start(&self) -> Running {
        self.start_reading(Stdio::null())
    }

    /// Also returns the pipe to its standard input.
    pub fn start_with_input(&self) -> (Running, PipeWriter) {
        let (reader, writer) = std::io::pipe().unwrap();
        (self.start_reading(reader), writer)
    }

    fn start_reading(&self, stdin: impl Into<Stdio>) -> Running {
        // Files, unlike pipes, neither fill up nor make us wait for a daemon that holds them.
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let mut command = self.command();
        command.stdin(stdin).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap()).process_group(0);
        Running { group: Group::spawn(&mut command), job: self.clone(), stdout, stderr }
    }

    pub fn run(&self) -> Outcome {
        self.start().finish()
    }

    pub fn succeed(&self) -> Outcome {
        self.run().with_status(0)
    }
}

/// A child that leads a process group.
pub struct Group(Option<Child>);

impl Group {
    pub fn spawn(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()))))
    }

    pub fn leader(&self) -> Pid {
        Pid::from_child(self.0.as_ref().expect("the group has ended"))
    }

    /// Leaves the leader unreaped, so that its id cannot pass to a stranger before the group is killed.
    fn leader_ends_within(&self, deadline: Duration) -> bool {
        let descriptor = pidfd_open(self.leader(), PidfdFlags::empty()).expect("cannot open a pidfd");
        let timeout = Timespec::try_from(deadline).unwrap();
        loop {
            match poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Some(&timeout)) {
                Err(Errno::INTR) => {}
                ready => return ready.unwrap() > 0,
            }
        }
    }

    /// Returns the leader's status as a shell shows it.
    fn end(&mut self) -> Option<i32> {
        let mut child = self.0.take()?;
        let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        let status = child.wait().ok()?;
        status.code().or(status.signal().map(|signal| 128 + signal))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// A process that has left its group, and is killed when the test is done with it.
pub struct Stray(OwnedFd);

impl Stray {
    pub fn adopt(process: Pid) -> Self {
        Self(pidfd_open(process, PidfdFlags::empty()).expect("the process has ended"))
    }
}

impl Drop for Stray {
    fn drop(&mut self) {
        let _ = pidfd_send_signal(&self.0, Signal::KILL);
    }
}

pub struct Running {
    pub group: Group,
    job: Job,
    stdout: File,
    stderr: File,
}

impl Running {
    pub fn stdout_so_far(&self) -> String {
        String::from_utf8_lossy(&contents(&self.stdout)).into()
    }

    pub fn await_output(&self, text: &str) {
        let errors = || String::from_utf8_lossy(&contents(&self.stderr)).into_owned();
        let printed = holds_within(self.job.deadline, || self.stdout_so_far().contains(text));
        assert!(printed, "{:?} printed {:?}, and never {text:?}\n{}", self.job.argv, self.stdout_so_far(), errors());
    }

    pub fn await_leader(&self) {
        assert!(self.group.leader_ends_within(self.job.deadline), "{:?} did not end", self.job.argv);
    }

    pub fn finish(mut self) -> Outcome {
        let in_time = self.group.leader_ends_within(self.job.deadline);
        let outcome = Outcome {
            status: self.group.end().expect("cannot wait for the child"),
            stdout: contents(&self.stdout),
            stderr: String::from_utf8_lossy(&contents(&self.stderr)).into(),
            argv: self.job.argv,
        };
        assert!(in_time, "killed after {:?}\n{outcome}", self.job.deadline);
        outcome
    }
}

/// Reads without moving the offset, which the child shares.
fn contents(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    bytes
}

/// Whether the condition comes true before the deadline.
pub fn eventually(condition: impl FnMut() -> bool) -> bool {
    holds_within(DEFAULT_DEADLINE, condition)
}

fn holds_within(deadline: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

pub struct Outcome {
    /// As a shell shows it: 128 + N after signal N.
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
    argv: Vec<OsString>,
}

impl Outcome {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into()
    }

    pub fn with_status(self, expected: i32) -> Self {
        assert!(self.status == expected, "expected status {expected}\n{self}");
        self
    }

    /// The report follows the program's own messages on standard error.
    pub fn assert_same_as(&self, native: &Outcome) {
        assert!(
            self.status == native.status && self.stdout == native.stdout && self.stderr.starts_with(&native.stderr),
            "the run differs from the native one\n{self}\n{native}"
        );
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "$ {}\nstatus {}", self.argv.join(" ".as_ref()).display(), self.status)?;
        for (stream, text) in [("stdout", &self.text()), ("stderr", &self.stderr)] {
            for line in text.lines().take(30) {
                let shown: String = line.chars().take(200).map(|c| if c.is_control() { ' ' } else { c }).collect();
                writeln!(out, "{stream}| {shown}")?;
            }
        }
        Ok(())
    }
}
