//! What the engine keeps for each thread. Only that thread and its signal handler use it.

use crate::descriptors::Descriptors;
use crate::os::departure::Departure;
use crate::os::file::Fd;
use crate::os::thread_block::ThreadBlock;
use crate::repeatable::{Random, Work};
use crate::scope::Scope;
use crate::signals::ThreadSignals;
use crate::space::Account;
use crate::steps::Stepper;
use crate::syscalls::{ExecMemory, MemoryLimits};
use crate::transitions::UpperHalves;
use abacist_protocol::GuestAddress;
use abacist_protocol::record::TraceOpened;
use abacist_x86::slots::Slots;
use alloc::sync::Arc;
use core::cell::{Cell, RefCell};
use core::sync::atomic::{AtomicBool, AtomicU64};

#[repr(C)]
pub struct Thread {
    /// Those in use while it is in scope. See [`Self::slots`].
    pub counting_slots: Slots,
    pub block: ThreadBlock,
    pub scope: RefCell<Scope>,
    pub stepper: RefCell<Stepper>,
    pub upper_halves: RefCell<UpperHalves>,
    /// The guest's next instruction, while the thread is on its way into or out of the engine.
    pub pc: Cell<GuestAddress>,
    pub signals: ThreadSignals,
    pub account: Account,
    pub random: Random,
    pub work: Work,
    /// What its parent announced of its trace.
    pub announced_trace: Option<TraceOpened>,
    pub kind: Cell<Kind>,
    pub process: Arc<Process>,
    pub descriptors: RefCell<Arc<Descriptors>>,
    pub exec: RefCell<ExecMemory>,
    pub departure: Departure,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Its process's end is also the end of the address space, or it is not the first thread of that process.
    Ordinary,
    /// The first thread of a process that lives in another's address space.
    Lodger,
    /// Its parent waits for it to leave the address space, and then cleans up.
    Awaited,
}

/// What the threads of one process share.
#[derive(Default)]
pub struct Process {
    /// Its id in the journal; 0 until its first thread begins.
    pub image: AtomicU64,
    /// The image of its parent, or 0 after an exec.
    pub forked_from: u64,
    /// It does not live in another's address space.
    pub owns_space: AtomicBool,
    pub limits: MemoryLimits,
    pub asked_to_be_traced: AtomicBool,
}

/// What a thread starts with.
pub struct Heritage {
    pub pc: GuestAddress,
    pub guest_gs: u64,
    /// With the word for their slot.
    pub upper_halves: (UpperHalves, u64),
    pub scope: Scope,
    pub random: Random,
    pub trace: Option<TraceOpened>,
    pub signals: ThreadSignals,
    pub kind: Kind,
    pub process: Arc<Process>,
    pub descriptors: Arc<Descriptors>,
}

impl Thread {
    pub fn new(block: ThreadBlock, heritage: Heritage) -> Self {
        Self {
            counting_slots: Slots {
                engine: block.address().into(),
                own: block.address().into(),
                guest_gs: heritage.guest_gs.into(),
                upper_halves: heritage.upper_halves.1.into(),
                budget: crate::space::CHECK_BUDGET.into(),
                ..Slots::default()
            },
            block,
            scope: RefCell::new(heritage.scope),
            stepper: RefCell::default(),
            upper_halves: RefCell::new(heritage.upper_halves.0),
            pc: Cell::new(heritage.pc),
            signals: heritage.signals,
            account: Account::default(),
            random: heritage.random,
            work: Work::default(),
            announced_trace: heritage.trace,
            kind: Cell::new(heritage.kind),
            process: heritage.process,
            descriptors: RefCell::new(heritage.descriptors),
            exec: RefCell::default(),
            departure: Departure::default(),
        }
    }

    /// The slots that GS leads to.
    #[inline]
    pub fn slots(&self) -> &Slots {
        self.block.idle_slots().unwrap_or(&self.counting_slots)
    }

    pub fn store(&self) -> Fd {
        self.descriptors.borrow().store()
    }
}
