//! Numbers the functions of a run, for the engine to put in its events.

use super::stack::Nature;
use crate::collect::ModuleId;
use crate::error::{Error, Result};
use crate::record::Recorder;
use crate::store::Store;
use abacist_protocol::FileOffset;
use abacist_protocol::trace::{Boundary, FunctionNumber, Role, TABLES};
use abacist_recording::FunctionId;
use abacist_symbols::{Module, Name, Symbols};
use foldhash::HashMap;
use std::rc::Rc;
use std::time::SystemTime;

const MOST_REMEMBERED_ADDRESSES: usize = 1 << 20;

/// Most functions never run, so each is named only when it does.
#[derive(Clone, Copy)]
enum Identity {
    Unnamed(ModuleId, FileOffset),
    Named(FunctionId),
}

pub struct Functions {
    /// By number.
    identities: Vec<Identity>,
    natures: Vec<Nature>,
    /// With the answer that names the table.
    modules: HashMap<ModuleId, (Rc<Symbols>, u64)>,
    next_table: u64,
    generated: HashMap<(u64, u64), FunctionNumber>,
    generated_by_id: HashMap<FunctionId, FunctionNumber>,
    /// By process id, for those that have been read since [`Self::forget_perf_maps`].
    perf_maps: HashMap<u64, Symbols>,
    started: SystemTime,
}

fn classify(name: Name) -> (Nature, Role) {
    let text = match name {
        Name::Symbol(text) | Name::Signature(text) | Name::Text(text) => text,
        Name::Stub(_) | Name::Plain("[plt]") => return (Nature::Stub, Role::FUNCTION),
        Name::Stripped { .. } | Name::Plain(_) => &[],
    };
    match text {
        b"gogo" | b"runtime.gogo" | b"runtime.gogo.abi0" => (Nature::Ordinary, Role::RESUMES_GOROUTINE),
        _ if text.starts_with(b"runtime.morestack") => (Nature::Ordinary, Role::GROWS_STACK),
        _ if text.starts_with(b"_dl_runtime_resolve") => (Nature::Stub, Role::FUNCTION),
        _ if text.rsplit(|&byte| byte == b'.').take(2).any(|part| part == b"cold") => {
            (Nature::ColdPart, Role::FUNCTION)
        }
        _ => (Nature::Ordinary, Role::FUNCTION),
    }
}

impl Functions {
    pub fn new(recorder: &mut Recorder) -> Self {
        let unnamed = recorder.generated_function(None);
        Self {
            identities: vec![Identity::Named(unnamed)],
            natures: vec![Nature::Ordinary],
            modules: HashMap::default(),
            next_table: TABLES.start,
            generated: HashMap::default(),
            generated_by_id: [(unnamed, FunctionNumber::GENERATED)].into_iter().collect(),
            perf_maps: HashMap::default(),
            started: SystemTime::now(),
        }
    }

    fn add(&mut self, identity: Identity, nature: Nature) -> FunctionNumber {
        self.identities.push(identity);
        self.natures.push(nature);
        FunctionNumber(self.identities.len() as u32 - 1)
    }

    /// Puts a module's table in the store, unless it is there, and returns the answer that names it.
    pub fn publish(&mut self, store: &Store, module: ModuleId, symbols: &Rc<Symbols>) -> Result<u64> {
        if let Some(&(_, answer)) = self.modules.get(&module) {
            return Ok(answer);
        }
        let (mut table, mut numbers, mut next) = (Vec::new(), HashMap::default(), Some(0));
        while let Some(start) = next.map(FileOffset).filter(|start| start.0 < u64::MAX) {
            let (index, len) = symbols.locate(start);
            let (nature, role) = classify(symbols.name(index));
            let function = *numbers.entry(index).or_insert_with(|| self.add(Identity::Unnamed(module, start), nature));
            table.push(Boundary { start, function, role: if index.is_some() { role } else { Role::GAP } });
            next = start.0.checked_add(len.max(1));
        }
        let (offset, bytes) = (self.next_table, bytemuck::cast_slice(&table));
        self.next_table = (offset + bytes.len() as u64).next_multiple_of(TABLES.start);
        if self.next_table > TABLES.end {
            return Err(Error::TooManyFunctions);
        }
        store.write(offset, bytes)?;
        let answer = offset | (table.len() as u64) << 32;
        self.modules.insert(module, (Rc::clone(symbols), answer));
        Ok(answer)
    }

    #[inline]
    pub fn exists(&self, number: FunctionNumber) -> bool {
        (number.0 as usize) < self.natures.len()
    }

    #[inline]
    pub fn nature(&self, number: FunctionNumber) -> Nature {
        self.natures[number.0 as usize]
    }

    pub fn id(&mut self, recorder: &mut Recorder, number: FunctionNumber) -> FunctionId {
        let identity = &mut self.identities[number.0 as usize];
        let id = match *identity {
            Identity::Named(id) => id,
            Identity::Unnamed(module, offset) => recorder.function(module, &self.modules[&module].0, offset),
        };
        *identity = Identity::Named(id);
        id
    }

    /// A JIT lists its code before running it, so a map that is read after the events were written is new enough.
    pub fn forget_perf_maps(&mut self) {
        self.perf_maps.clear();
    }

    pub fn generated(&mut self, recorder: &mut Recorder, pid: u64, address: u64) -> FunctionNumber {
        if let Some(&known) = self.generated.get(&(pid, address)) {
            return known;
        }
        let map = self.perf_maps.entry(pid).or_insert_with(|| Symbols::load(&Module::Jit { pid, since: self.started }));
        let id = recorder.generated_function(map.locate(FileOffset(address)).0.map(|index| (&*map, index)));
        let number =
            self.generated_by_id.get(&id).copied().unwrap_or_else(|| self.add(Identity::Named(id), Nature::Ordinary));
        self.generated_by_id.insert(id, number);
        if self.generated.len() == MOST_REMEMBERED_ADDRESSES {
            self.generated.clear();
        }
        self.generated.insert((pid, address), number);
        number
    }
}
