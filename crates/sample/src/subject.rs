//! Whom to sample, and for how long.

use crate::cli::Options;
use crate::error::Error;
use abacist_launch::{Held, Launch, Span, find_program, proc};
use rustix::process::Pid;

pub struct Subject {
    /// The program's, or those that were named and their descendants.
    pub processes: Vec<Pid>,
    /// The program is sampled, from its exec on.
    pub is_launched: bool,
    command: Vec<String>,
    start: Start,
}

enum Start {
    Held(Held),
    Running(Box<Span>),
}

impl Subject {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let named = options.pid.iter().map(|&task| proc::process_of(task).ok_or(Error::NoProcess(task)));
        let named: Vec<Pid> = named.collect::<Result<_, _>>()?;
        // Our own shell may be among them.
        let processes = proc::descendants(&named, |process| process != rustix::process::getpid());
        let processes = processes.into_iter().map(|(process, _)| process).collect();
        let start = match options.command.first() {
            Some(name) => Start::Held(Launch::new(&find_program(name)?, &options.command).hold()?),
            None => Start::Running(Span::of_processes(named.clone())?.into()),
        };
        Ok(match &start {
            Start::Held(held) if named.is_empty() => {
                let command = options.command.iter().map(|word| word.to_string_lossy().into()).collect();
                Self { processes: vec![held.pid()], is_launched: true, command, start }
            }
            _ => Self { processes, is_launched: false, command: proc::command(named[0]), start },
        })
    }

    pub fn command(&self) -> Vec<String> {
        self.command.clone()
    }

    /// Lets the program go, and has `follow` sample for as long as the span lasts.
    pub fn run<T>(self, follow: impl FnOnce(&mut Span) -> Result<T, Error>) -> Result<T, Error> {
        match self.start {
            Start::Held(held) => {
                let (job, mut verdict) = held.release_without_waiting()?;
                let outcome = follow(&mut Span::of_job(job)?)?;
                verdict.check()?;
                Ok(outcome)
            }
            Start::Running(mut span) => follow(&mut span),
        }
    }
}
