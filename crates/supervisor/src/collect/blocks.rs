//! The code of a whole run, and how often it executed.
//!
//! A block of a file is kept and decoded once, however many processes run it. Code that no file holds is kept too, up
//! to a limit. The rest belongs to the journals that define it and goes with them, so that a JIT cannot make a run
//! grow without bound.

use super::{Counts, Sum};
use crate::arch::{Cost, Decoder};
use crate::error::{Error, Result};
use abacist_protocol::record::Span;
use abacist_protocol::{FileOffset, GuestAddress};
use abacist_symbols::Module;
use foldhash::{HashMap, fast::FixedState};
use hashbrown::{HashTable, hash_table::Entry};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::SystemTime;

pub const MOST_JIT_BLOCKS: u64 = 1 << 20;
const NOT_CODE: Error = Error::Damaged("a block does not hold whole instructions");

/// An index into the modules of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(u32);

pub struct Block {
    pub module: ModuleId,
    pub offset: FileOffset,
    /// Negative for a correction to another block.
    pub executions: i64,
    /// `None` until it is needed, or there is time to spare.
    cost: Option<Cost>,
    code_start: u32,
    code_len: u16,
}

impl Block {
    /// Completed by all of its executions.
    pub fn instructions(&self) -> i128 {
        i128::from(self.executions) * i128::from(self.cost.map_or(0, |cost| cost.instructions))
    }

    fn code<'a>(&self, all: &'a [u8]) -> &'a [u8] {
        &all[self.code_start as usize..][..self.code_len.into()]
    }
}

/// What a counter counts.
#[derive(Clone)]
pub enum Counted {
    Block(u32),
    Jit(Rc<JitBlock>),
}

pub struct JitBlock {
    cost: Cost,
    code: Box<[u8]>,
}

#[derive(Default)]
pub struct Blocks {
    modules: Vec<Rc<Module>>,
    module_ids: HashMap<Rc<Module>, ModuleId>,
    blocks: Vec<Block>,
    /// Each block's hash and index. Keeping the hash lets the table grow without visiting the blocks.
    index: HashTable<(u32, u32)>,
    code: Vec<u8>,
    /// The blocks before this one have been decoded.
    decoded: usize,
    decoder: Decoder,
    jit_blocks: u64,
    unkept_jit: Sum,
    /// By block.
    tallies: HashMap<u32, [i64; 2]>,
    /// By the thread's id, if that was asked for.
    pub(super) by_thread: Option<HashMap<u64, ThreadBlocks>>,
    started: Started,
}

#[derive(Default)]
pub(super) struct ThreadBlocks {
    counts: Vec<(u32, Counts)>,
    /// For each module, some offset and where the thread ran it.
    places: HashMap<ModuleId, (FileOffset, GuestAddress)>,
}

struct Started(SystemTime);

impl Default for Started {
    fn default() -> Self {
        Self(SystemTime::now())
    }
}

impl Blocks {
    /// In the order that they appeared.
    pub fn all(&self) -> &[Block] {
        &self.blocks
    }

    pub fn code(&self, block: &Block) -> &[u8] {
        block.code(&self.code)
    }

    /// Its place in [`Self::all`].
    pub fn index_of(&self, block: &Block) -> u32 {
        self.blocks.element_offset(block).expect("it is one of these") as u32
    }

    pub fn module(&self, id: ModuleId) -> &Module {
        &self.modules[id.0 as usize]
    }

    /// The bytes that a counter counts, and their block unless that is not kept.
    pub fn describe<'a>(&'a self, counted: &'a Counted) -> (&'a [u8], Option<&'a Block>) {
        match counted {
            Counted::Jit(block) => (&block.code, None),
            Counted::Block(index) => (self.code(&self.blocks[*index as usize]), Some(&self.blocks[*index as usize])),
        }
    }

    /// The blocks that ran or were tallied. One may be listed several times.
    pub fn executed(&self) -> impl Iterator<Item = (&Block, Counts)> {
        let ran = self.blocks.iter().filter(|block| block.executions != 0);
        let tallied = self.tallies.iter().map(|(&index, &tallies)| (index, Counts { executions: 0, tallies }));
        ran.map(|block| (block, Counts { executions: block.executions, tallies: [0; 2] }))
            .chain(tallied.map(|(index, counts)| (&self.blocks[index as usize], counts)))
    }

    pub fn keeps_threads_apart(&self) -> bool {
        self.by_thread.is_some()
    }

    /// The same for one thread, if threads were kept apart.
    pub fn of_thread(&self, id: u64) -> impl Iterator<Item = (&Block, Counts)> {
        let counts = self.thread(id).into_iter().flat_map(|thread| &thread.counts);
        counts.map(|&(index, counts)| (&self.blocks[index as usize], counts))
    }

    /// For each module that such a thread ran, some offset and its address.
    pub fn places(&self, id: u64) -> impl Iterator<Item = (ModuleId, FileOffset, GuestAddress)> {
        let places = self.thread(id).into_iter().flat_map(|thread| &thread.places);
        places.map(|(&module, &(offset, address))| (module, offset, address))
    }

    fn thread(&self, id: u64) -> Option<&ThreadBlocks> {
        self.by_thread.as_ref()?.get(&id)
    }

    /// The cost of the code beyond [`MOST_JIT_BLOCKS`].
    pub fn unkept_jit(&self) -> Sum {
        self.unkept_jit
    }

    /// The module for so many more blocks that no file holds, if there is room for them.
    pub(super) fn admit_jit_code(&mut self, pid: u64, blocks: u32) -> Option<ModuleId> {
        self.jit_blocks += u64::from(blocks);
        (self.jit_blocks <= MOST_JIT_BLOCKS).then(|| self.intern_module(Module::Jit { pid, since: self.started.0 }))
    }

    pub(super) fn intern_module(&mut self, module: Module) -> ModuleId {
        *self.module_ids.entry(Rc::new(module)).or_insert_with_key(|module| {
            self.modules.push(Rc::clone(module));
            ModuleId(self.modules.len() as u32 - 1)
        })
    }

    /// The block at `span` of `code`, which starts at `origin` if it is to be kept.
    pub(super) fn intern(
        &mut self,
        origin: Option<(ModuleId, FileOffset)>,
        code: &[u8],
        span: Span,
    ) -> Result<Counted> {
        let code = code.get(span.start.into()..).and_then(|rest| rest.get(..span.len.into()));
        let code = code.ok_or(Error::Damaged("a block lies outside its code"))?;
        let Some((module, offset)) = origin else {
            let cost = self.decoder.cost(code).ok_or(NOT_CODE)?;
            return Ok(Counted::Jit(Rc::new(JitBlock { cost, code: code.into() })));
        };
        let offset = offset + span.start.into();
        let hash = FixedState::default().hash_one((module, offset, code)) as u32;
        // The table takes its tags from the top of a hash and its buckets from the bottom.
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same = |&(other_hash, index): &(u32, u32)| {
            let other = &self.blocks[index as usize];
            other_hash == hash && (other.module, other.offset) == (module, offset) && other.code(&self.code) == code
        };
        Ok(Counted::Block(match self.index.entry(widen(hash), is_same, |&(hash, _)| widen(hash)) {
            Entry::Occupied(known) => known.get().1,
            Entry::Vacant(vacancy) => {
                let code_start = self.code.len().try_into().map_err(|_| Error::Damaged("over 4 GiB of code ran"))?;
                let index = self.blocks.len() as u32;
                self.code.extend_from_slice(code);
                self.blocks.push(Block { module, offset, executions: 0, cost: None, code_start, code_len: span.len });
                vacancy.insert((hash, index));
                index
            }
        }))
    }

    pub(super) fn intern_part(&mut self, whole: &Counted, span: Span) -> Result<Counted> {
        match whole {
            Counted::Jit(block) => self.intern(None, &block.code, span),
            Counted::Block(index) => {
                let block = &self.blocks[*index as usize];
                let code = self.code(block).to_vec();
                self.intern(Some((block.module, block.offset)), &code, span)
            }
        }
    }

    pub(super) fn cost(&mut self, counted: &Counted) -> Result<Cost> {
        match counted {
            Counted::Jit(block) => Ok(block.cost),
            Counted::Block(index) => self.decode(*index as usize).ok_or(NOT_CODE),
        }
    }

    pub(super) fn credit(&mut self, counted: &Counted, address: GuestAddress, thread: u64, counts: Counts) {
        let index = match counted {
            Counted::Jit(block) => return self.unkept_jit.add(block.cost, counts),
            Counted::Block(index) => *index,
        };
        let block = &mut self.blocks[index as usize];
        block.executions += counts.executions;
        if counts.executions == 0 {
            self.tallies.entry(index).or_default().iter_mut().zip(counts.tallies).for_each(|(sum, more)| *sum += more);
        }
        if let Some(thread) = self.by_thread.as_mut().map(|threads| threads.entry(thread).or_default()) {
            thread.counts.push((index, counts));
            thread.places.entry(block.module).or_insert((block.offset, address));
        }
    }

    /// Does now what would otherwise delay the report.
    pub(super) fn decode_new_blocks(&mut self) {
        for index in std::mem::replace(&mut self.decoded, self.blocks.len())..self.blocks.len() {
            self.decode(index);
        }
    }

    fn decode(&mut self, index: usize) -> Option<Cost> {
        let block = &mut self.blocks[index];
        if block.cost.is_none() {
            block.cost = self.decoder.cost(block.code(&self.code));
        }
        block.cost
    }
}
