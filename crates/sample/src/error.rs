//! Everything that can stop `sample`, each with its cause and its cure.

use abacist_counters::Obstacle;
use abacist_launch::Fatal;
use abacist_protocol::EXIT_OWN_ERROR;
use rustix::process::Pid;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no process {0}\nhelp: `ps -e` lists the ids")]
    NoProcess(Pid),

    #[error("cannot sample by perf events: {0}")]
    NoEvents(Obstacle),

    #[error("cannot sample by ptrace: {0}")]
    NoTracing(Obstacle),

    #[error(
        "cannot sample by perf events ({}) or by ptrace ({})\nhelp: for perf events, {}\nhelp: for ptrace, {}",
        events.cause, tracing.cause, events.cure, tracing.cure
    )]
    NoMethod { events: Obstacle, tracing: Obstacle },

    #[error("the samples do not make a sound recording ({0})\nhelp: please report a bug in abacist")]
    Inconsistent(&'static str),

    #[error(transparent)]
    Launch(#[from] abacist_launch::Error),
}

impl Fatal for Error {
    fn exit_status(&self) -> u8 {
        if let Self::Launch(error) = self { error.exit_status() } else { EXIT_OWN_ERROR }
    }
}
