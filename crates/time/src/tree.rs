//! The peak memory of a whole process tree, which the kernel does not record, found by looking at it often.
//!
//! The figure is the sum of proportional set sizes, so a page that processes share counts once. Those are dear to
//! read, so they are read only while the cheap sum of resident sizes, their upper bound, is above the peak so far.

use abacist_launch::{own_cpu_time, proc};
use rustix::process::Pid;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
/// Keeps the looking to a twentieth of one core.
const PAUSE_PER_LOOK: u32 = 19;

/// Looks from a thread, so that a slow look cannot delay noticing the program's end.
pub struct Watcher {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<u64>,
}

impl Watcher {
    pub fn start(root: Pid) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let mut tree = Tree { members: vec![Member { pid: root, parent: None }], peak_kib: 0 };
            let mut pause = SHORTEST_PAUSE;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let started = own_cpu_time();
                tree.look();
                pause = SHORTEST_PAUSE.max((own_cpu_time() - started) * PAUSE_PER_LOOK);
            }
            tree.peak_kib
        };
        let thread = proc::lists_children().then(|| thread::Builder::new().spawn(watch))?.ok()?;
        Some(Self { stop, thread })
    }

    /// The most that two or more processes were seen to hold at once. The kernel knows the peak of a single one.
    pub fn peak_kib(self) -> Option<u64> {
        drop(self.stop);
        self.thread.join().ok()
    }
}

struct Member {
    pid: Pid,
    parent: Option<Pid>,
}

struct Tree {
    /// A process stays a member when its parent ends.
    members: Vec<Member>,
    peak_kib: u64,
}

impl Tree {
    fn look(&mut self) {
        self.find_new_members();
        self.members.retain(|member| proc::state(member.pid).is_ok());
        if self.members.len() < 2 || self.members.iter().map(Member::resident_kib).sum::<u64>() <= self.peak_kib {
            return;
        }
        // Shares shift when a process forks or ends during a pass, so each is believed only as far as it repeats.
        let first: Vec<u64> = self.members.iter().map(Member::proportional_kib).collect();
        if first.iter().sum::<u64>() > self.peak_kib {
            let confirmed = self.members.iter().zip(first).map(|(member, kib)| member.proportional_kib().min(kib));
            self.peak_kib = self.peak_kib.max(confirmed.sum());
        }
    }

    fn find_new_members(&mut self) {
        let known: Vec<Pid> = self.members.iter().map(|member| member.pid).collect();
        let new = proc::descendants(&known, |_| true).into_iter().skip(known.len());
        self.members.extend(new.map(|(pid, parent)| Member { pid, parent }));
    }
}

impl Member {
    fn resident_kib(&self) -> u64 {
        let sizes = proc::read(self.pid, "statm").unwrap_or_default();
        let pages = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
        pages * rustix::param::page_size() as u64 / 1024
    }

    fn proportional_kib(&self) -> u64 {
        if self.borrows_parents_memory() { 0 } else { proc::field(self.pid, "smaps_rollup", "Pss:").unwrap_or(0) }
    }

    /// Between `vfork` and `exec`, parent and child each show all of the one address space.
    fn borrows_parents_memory(&self) -> bool {
        let sizes = |process| proc::read(process, "statm").ok();
        self.parent.is_some_and(|parent| sizes(parent) == sizes(self.pid))
    }
}
