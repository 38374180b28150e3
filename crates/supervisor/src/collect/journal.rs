//! What is known of one journal: its modules, what its counters count, and its open slabs.

use super::blocks::{Blocks, ModuleId};
use super::code_table::CodeTable;
use super::ledger::ThreadKey;
use crate::error::{Error, Result};
use crate::store::Store;
use abacist_protocol::FileOffset;
use abacist_protocol::record::{self, Code, Part, Span};
use abacist_protocol::store::{JournalId, SlabId};
use abacist_symbols::{FileIdentity, Module};
use foldhash::{HashMap, HashSet};
use std::cell::RefCell;
use std::rc::Rc;

const PATIENT_POLLS: u32 = 1000;

pub struct Journal {
    pub id: JournalId,
    /// The first journal of this address space, which names its lock.
    first: JournalId,
    /// The process that made the address space, whose perf map names its code.
    pub pid: Option<u64>,
    /// How many bytes of records have been applied.
    pub consumed: u64,
    pub flushed: bool,
    /// How often it was found not to have begun.
    pub idle_polls: u32,
    pub slabs: HashMap<SlabId, ThreadKey>,
    pub traces: HashSet<SlabId>,
    modules: Rc<HashMap<u32, ModuleId>>,
    /// The readers of traces keep it for as long as they need it.
    pub code: Rc<RefCell<CodeTable>>,
}

/// Whether an address space still exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Alive,
    Ended,
    /// It has not started or is between locks, unless it died at such a moment.
    Unlocked,
}

impl Journal {
    /// The first journal of a new program.
    pub fn new(id: JournalId) -> Self {
        Self {
            id,
            first: id,
            pid: None,
            consumed: 0,
            flushed: false,
            idle_polls: 0,
            slabs: HashMap::default(),
            traces: HashSet::default(),
            modules: Rc::default(),
            code: Rc::default(),
        }
    }

    pub fn after_fork(&self, id: JournalId) -> Self {
        Self { modules: Rc::clone(&self.modules), code: Rc::new(RefCell::clone(&self.code)), ..Self::new(id) }
    }

    pub fn after_flush(&mut self, id: JournalId) -> Self {
        let next = Self { first: self.first, traces: std::mem::take(&mut self.traces), pid: self.pid, ..Self::new(id) };
        next.code.borrow_mut().mappings = Rc::clone(&self.code.borrow().mappings);
        next
    }

    /// Its address space's state, and the length of its records, which is final if that has ended.
    pub fn inspect(&self, store: &Store) -> Result<(Life, u64)> {
        let before = store.journal_header(self.id)?;
        if store.is_locked(self.first)? {
            return Ok((Life::Alive, before.committed));
        }
        let after = store.journal_header(self.id)?;
        let life = match after.lock_epoch {
            epoch if epoch != before.lock_epoch => Life::Alive,
            epoch if epoch % 2 == 1 => Life::Ended,
            _ => Life::Unlocked,
        };
        Ok((life, after.committed))
    }

    /// Whether the fork or exec that announced it has yet to complete.
    pub fn is_awaiting_its_process(&self) -> bool {
        self.consumed == 0 && self.first == self.id
    }

    /// Its process has probably been killed before it could begin, which nothing tells us.
    pub fn is_overdue(&self) -> bool {
        self.is_awaiting_its_process() && self.idle_polls >= PATIENT_POLLS
    }

    pub fn module(&self, id: u32) -> Result<ModuleId> {
        self.modules.get(&id).copied().ok_or(Error::Damaged("code has no module"))
    }

    pub fn define_module(&mut self, record: record::Module, tail: &[u8], blocks: &mut Blocks) -> Result<()> {
        let record::Module { id, kind, device, inode, size, modified_ns } = record;
        let module = match kind {
            record::Module::FILE => Module::File {
                path: super::path_from(tail),
                identity: FileIdentity { device, inode, size, modified_ns },
            },
            record::Module::VDSO => Module::Vdso(tail.into()),
            _ => return Err(Error::Damaged("a module is of no known kind")),
        };
        if id == 0 || Rc::make_mut(&mut self.modules).insert(id, blocks.intern_module(module)).is_some() {
            return Err(Error::Damaged("two modules have one id"));
        }
        Ok(())
    }

    pub fn define_code(&mut self, record: Code, tail: &[u8], blocks: &mut Blocks) -> Result<()> {
        let origin = match record.module {
            0 => self
                .pid
                .and_then(|pid| blocks.admit_jit_code(pid, record.blocks))
                .map(|module| (module, FileOffset(record.address.0))),
            id => Some((self.module(id)?, record.offset)),
        };
        let split = tail.split_at_checked(record.blocks as usize * size_of::<Span>());
        let (spans, code) = split.ok_or(Error::Damaged("a record is too short for its blocks"))?;
        for span in spans.chunks_exact(size_of::<Span>()) {
            let span: Span = bytemuck::pod_read_unaligned(span);
            let counted = blocks.intern(origin, code, Span { len: span.len & !Span::LEADS_ON, ..span })?;
            self.code.borrow_mut().define(
                counted,
                record.address + span.start.into(),
                span.len & Span::LEADS_ON != 0,
            )?;
        }
        Ok(())
    }

    pub fn define_part(&mut self, record: Part, blocks: &mut Blocks) -> Result<()> {
        let (whole, address) = self.code.borrow().get(record.block)?.clone();
        self.code.borrow_mut().define(
            blocks.intern_part(&whole, record.span)?,
            address + record.span.start.into(),
            false,
        )
    }
}
