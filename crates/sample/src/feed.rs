//! What the sampling thread tells the recorder.

use abacist_protocol::FileOffset;
use abacist_symbols::Module;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

/// Waking the recorder seldom keeps it out of the program's way.
const BATCH_TIME: Duration = Duration::from_millis(20);

pub type ModuleId = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    pub module: ModuleId,
    pub offset: FileOffset,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct CallStack {
    /// Innermost first. Whole and empty while the kernel builds or tears down the process.
    pub frames: Arc<[Frame]>,
    pub is_whole: bool,
}

/// One process running one program: a fork and an exec each begin another.
pub struct Program {
    pub serial: u32,
    pub pid: u64,
    pub command: Vec<String>,
}

pub struct Sample {
    pub program: Arc<Program>,
    pub tid: u64,
    pub thread_name: Arc<str>,
    pub stack: CallStack,
    /// How many periods it stands for.
    pub weight: u64,
    pub is_waiting: bool,
}

pub enum Message {
    Module(ModuleId, Module),
    Sample(Sample),
}

pub struct Feed {
    sender: Sender<Vec<Message>>,
    batch: Vec<Message>,
    last_sent: Instant,
}

impl Feed {
    pub fn new() -> (Self, Receiver<Vec<Message>>) {
        let (sender, receiver) = channel();
        (Self { sender, batch: Vec::new(), last_sent: Instant::now() }, receiver)
    }

    pub fn push(&mut self, message: Message) {
        self.batch.push(message);
    }

    pub fn send_if_due(&mut self) {
        if !self.batch.is_empty() && self.last_sent.elapsed() >= BATCH_TIME {
            self.send();
        }
    }

    fn send(&mut self) {
        let _ = self.sender.send(std::mem::take(&mut self.batch));
        self.last_sent = Instant::now();
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.send();
    }
}
