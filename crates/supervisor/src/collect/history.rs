//! What a front end needs to know of a process, beyond its costs.

use abacist_protocol::record::ClientRequest;

/// Of one process running one program.
#[derive(Debug, Default)]
pub struct History {
    /// `None` for the first process.
    pub parent_pid: Option<u64>,
    /// It began by fork, not by exec.
    pub forked: bool,
    /// An exec ended it.
    pub was_replaced: bool,
    /// One for each of its threads in the run. A thread that goes on into another part is a new thread there.
    pub stretches: Vec<Stretch>,
    /// In order, each with its text.
    pub requests: Vec<(ClientRequest, String)>,
}

/// What one thread ran between two requests that end a part.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// As requests name it. A thread that began later has a higher one.
    pub thread: u64,
    pub part: u64,
}
