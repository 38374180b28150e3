//! Shares a process's costs out among its dumps, as its requests say.

use abacist_protocol::record::ClientRequest;
use abacist_supervisor::History;

#[derive(Debug, PartialEq, Eq)]
pub struct Dump {
    /// From 1.
    pub part: usize,
    /// From 1, if threads are kept apart.
    pub thread: Option<usize>,
    /// `None` for the one at the end.
    pub label: Option<String>,
    /// Indexes into the history's stretches.
    pub stretches: Vec<usize>,
}

pub fn plan(history: &History, separate_threads: bool) -> Vec<Dump> {
    let mut threads: Vec<u64> = history.stretches.iter().map(|stretch| stretch.thread).collect();
    threads.sort_unstable();
    threads.dedup();
    let number = |thread: u64| separate_threads.then(|| 1 + threads.partition_point(|&earlier| earlier < thread));
    let owner = |index: usize| number(history.stretches[index].thread);

    let mut later: Vec<usize> = (0..history.stretches.len()).collect();
    later.sort_by_key(|&index| history.stretches[index].part);
    let (mut later, mut pending, mut dumps) = (later.into_iter().peekable(), Vec::new(), Vec::new());
    for (request, text) in history.requests.iter().filter(|(request, _)| request.kind != ClientRequest::PRINT) {
        pending.extend(std::iter::from_fn(|| later.next_if(|&index| history.stretches[index].part <= request.part)));
        let thread = number(request.thread);
        let stretches = pending.extract_if(.., |&mut index| owner(index) == thread).collect();
        if request.kind == ClientRequest::DUMP {
            dumps.push(Dump { part: dumps.len() + 1, thread, label: Some(text.clone()), stretches });
        }
    }
    // Valgrind drops what a program had not dumped when an exec replaced it.
    if !history.was_replaced {
        let part = dumps.len() + 1;
        let owners = threads.iter().take(if separate_threads { usize::MAX } else { 1 }).map(|&thread| number(thread));
        let mut last: Vec<Dump> =
            owners.map(|thread| Dump { part, thread, label: None, stretches: Vec::new() }).collect();
        pending.into_iter().chain(later).for_each(|index| last[owner(index).unwrap_or(1) - 1].stretches.push(index));
        dumps.extend(last);
    }
    dumps
}

impl Dump {
    /// What follows the name of the output file, unless dumps are combined.
    pub fn suffix(&self) -> String {
        let part = self.label.as_ref().map(|_| format!(".{}", self.part));
        part.into_iter().chain(self.thread.map(|thread| format!("-{thread:02}"))).collect()
    }

    pub fn trigger(&self) -> String {
        match self.label.as_deref() {
            None => "Program termination".into(),
            Some("") => "Client Request".into(),
            Some(label) => format!("Client Request: {label}"),
        }
    }
}
