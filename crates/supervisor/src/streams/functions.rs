//! Numbers the functions of a run, for the engine to put in its events.

use crate::collect::ModuleId;
use crate::error::{Error, Result};
use crate::record::Recorder;
use crate::scope::ScopeOptions;
use crate::store::Store;
use abacist_protocol::FileOffset;
use abacist_protocol::trace::{Boundary, FunctionNumber, Role, TABLES};
use abacist_recording::FunctionId;
use abacist_report::matches_function;
use abacist_symbols::{Module, Name, Symbols};
use foldhash::HashMap;
use std::rc::Rc;
use std::time::SystemTime;

const MOST_REMEMBERED_ADDRESSES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Ordinary,
    /// It only leads to another function, which takes its place.
    Stub,
    /// The rarely used part of another function, whose frame it shares.
    ColdPart,
}

/// A start and a name from a perf map.
type Listed = Rc<(u64, String)>;

/// Most functions never run, so each is entered into the recording only when it is needed.
enum Identity {
    InModule(ModuleId, FileOffset),
    Generated(Option<Listed>),
    Entered(FunctionId),
}

pub struct Functions {
    /// By number.
    identities: Vec<Identity>,
    natures: Vec<Nature>,
    /// With the answer that names the table.
    modules: HashMap<ModuleId, (Rc<Symbols>, u64)>,
    next_table: u64,
    generated: HashMap<(u64, u64), FunctionNumber>,
    listed: HashMap<Listed, FunctionNumber>,
    /// By process id, for those that have been read since [`Self::forget_perf_maps`].
    perf_maps: HashMap<u64, Symbols>,
    started: SystemTime,
    /// Those of `--function`, and whether each has matched.
    patterns: Vec<(String, bool)>,
    named_role: Role,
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
    pub fn new(scope: &ScopeOptions) -> Self {
        Self {
            patterns: scope.function.iter().map(|pattern| (pattern.clone(), false)).collect(),
            named_role: if scope.rules().as_valgrind != 0 { Role::TOGGLE } else { Role::NAMED },
            identities: vec![Identity::Generated(None)],
            natures: vec![Nature::Ordinary],
            modules: HashMap::default(),
            next_table: TABLES.start,
            generated: HashMap::default(),
            listed: HashMap::default(),
            perf_maps: HashMap::default(),
            started: SystemTime::now(),
        }
    }

    pub fn unmatched_pattern(&self) -> Option<&str> {
        self.patterns.iter().find(|(_, has_matched)| !has_matched).map(|(pattern, _)| pattern.as_str())
    }

    /// A copy that the compiler made of a function, such as `f.constprop.0`, goes by that function's name too.
    fn is_named(&mut self, name: Name) -> bool {
        let symbol = if let Name::Symbol(symbol) = name { Some(String::from_utf8_lossy(symbol)) } else { None };
        let original = symbol.as_deref().and_then(|symbol| symbol.split_once('.').filter(|_| !symbol.contains("..")));
        let original = original.map(|(stem, _)| Name::Symbol(stem.as_bytes()).to_string());
        let (shown, mut is_named) = (name.to_string(), false);
        for (pattern, has_matched) in &mut self.patterns {
            if std::iter::once(&shown).chain(&original).any(|name| matches_function(pattern, name, symbol.as_deref())) {
                (*has_matched, is_named) = (true, true);
            }
        }
        is_named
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
        let (mut is_go, mut has_named) = (false, false);
        while let Some(start) = next.map(FileOffset).filter(|start| start.0 < u64::MAX) {
            let (index, len) = symbols.locate(start);
            let (nature, mut role) = classify(symbols.name(index));
            is_go |= role == Role::RESUMES_GOROUTINE;
            if !self.patterns.is_empty()
                && index.is_some()
                && nature == Nature::Ordinary
                && self.is_named(symbols.name(index))
            {
                (role, has_named) = (self.named_role, true);
            }
            let function = *numbers.entry(index).or_insert_with(|| self.add(Identity::InModule(module, start), nature));
            table.push(Boundary { start, function, role: if index.is_some() { role } else { Role::GAP } });
            next = start.0.checked_add(len.max(1));
        }
        if is_go && has_named {
            return Err(Error::NamedGoFunction);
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
    pub fn nature(&self, number: FunctionNumber) -> Nature {
        self.natures.get(number.0 as usize).copied().unwrap_or(Nature::Ordinary)
    }

    pub fn id(&mut self, recorder: &mut Recorder, number: FunctionNumber) -> Result<FunctionId> {
        let identity =
            self.identities.get_mut(number.0 as usize).ok_or(Error::Damaged("an event names no function"))?;
        let id = match identity {
            Identity::Entered(id) => *id,
            Identity::InModule(module, offset) => recorder.function(*module, &self.modules[module].0, *offset),
            Identity::Generated(listed) => recorder.generated_function(listed.as_deref()),
        };
        *identity = Identity::Entered(id);
        Ok(id)
    }

    /// A JIT lists its code before running it, so a map that is read after the events were written is new enough.
    pub fn forget_perf_maps(&mut self) {
        self.perf_maps.clear();
    }

    pub fn generated(&mut self, pid: u64, address: u64) -> FunctionNumber {
        if let Some(&known) = self.generated.get(&(pid, address)) {
            return known;
        }
        let map = self.perf_maps.entry(pid).or_insert_with(|| Symbols::load(&Module::Jit { pid, since: self.started }));
        let listed = map
            .locate(FileOffset(address))
            .0
            .map(|index| Rc::new((map.start(index), map.name(Some(index)).to_string())));
        let number = listed.map_or(FunctionNumber::GENERATED, |listed| {
            let known = self.listed.get(&listed).copied();
            let number =
                known.unwrap_or_else(|| self.add(Identity::Generated(Some(Rc::clone(&listed))), Nature::Ordinary));
            *self.listed.entry(listed).or_insert(number)
        });
        if self.generated.len() == MOST_REMEMBERED_ADDRESSES {
            self.generated.clear();
        }
        self.generated.insert((pid, address), number);
        number
    }
}
