//! Divides a module's code into named functions.

use crate::elf::{self, Elf, Segment, SymbolTable};
use crate::layout::{self, Extent, Origin};
use crate::{Module, Name, debug_file, frames, go, perf_map, plt};
use abacist_protocol::FileOffset;
use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use std::path::Path;

/// The object of code that no file holds, and the name of what no perf map lists.
pub const JIT: &str = "[jit]";

/// An index into one module's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionIndex(u32);

pub struct Symbols {
    module: Module,
    build_id: Vec<u8>,
    segments: Vec<Segment>,
    /// In order, and without overlaps.
    functions: Vec<Extent>,
    /// The symbol table's strings, which [`Origin::Symbol`] and [`Origin::Label`] index.
    symbol_names: Vec<u8>,
    /// The strings that [`Origin::Stub`] and [`Origin::Listed`] index.
    other_names: Vec<u8>,
    problem: Option<&'static str>,
}

impl Symbols {
    /// A JIT adds to its perf map as it runs, so load a [`Module::Jit`] last.
    pub fn load(module: &Module) -> Self {
        let mut symbols = Self {
            module: module.clone(),
            build_id: Vec::new(),
            segments: Vec::new(),
            functions: Vec::new(),
            symbol_names: Vec::new(),
            other_names: Vec::new(),
            problem: None,
        };
        match (module, module.open()) {
            (&Module::Jit { pid, since }, _) => {
                symbols.segments.push(Segment { offset: FileOffset(0), len: u64::MAX, address: 0 });
                symbols.functions = perf_map::read(pid, since, &mut symbols.other_names);
            }
            (_, Ok(elf)) => symbols.read(&elf, module.name().as_ref()),
            (_, Err(problem)) => symbols.problem = Some(problem),
        }
        symbols
    }

    fn read(&mut self, elf: &Elf, path: &Path) {
        let dynamic = elf.symbol_table(SHT_DYNSYM).unwrap_or_default();
        let full = elf.symbol_table(SHT_SYMTAB).or_else(|| debug_file::find(elf, path)?.1.symbol_table(SHT_SYMTAB));
        let table: &SymbolTable = full.as_ref().unwrap_or(&dynamic);

        let mut extents = layout::symbol_extents(table);
        self.other_names = plt::add_stubs(elf, &dynamic, table, &mut extents);
        if full.is_none()
            && let Some(table) = go::Table::load(elf)
        {
            table.add_functions(&mut extents, &mut self.other_names);
        }
        frames::add_unwind_ranges(elf, &mut extents);
        self.build_id = elf.build_id().unwrap_or_default();
        self.segments = elf.segments();
        self.functions = layout::arrange(extents, &table.names);
        self.symbol_names = full.unwrap_or(dynamic).names;
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Empty if there is none.
    pub fn build_id(&self) -> &[u8] {
        &self.build_id
    }

    /// A sentence on why there are no names at all.
    pub fn note(&self) -> Option<String> {
        Some(format!("No function names for {}: {}.", self.module.name().display(), self.problem?))
    }

    fn segment(&self, offset: FileOffset) -> Option<&Segment> {
        self.segments.iter().find(|segment| offset - segment.offset < segment.len)
    }

    /// The address that `objdump` shows for `offset`, if a segment holds it.
    pub fn address(&self, offset: FileOffset) -> Option<u64> {
        self.segment(offset).map(|segment| segment.address.wrapping_add(offset - segment.offset))
    }

    /// The function at `offset`, if any, and for how many bytes the answer holds.
    pub fn locate(&self, offset: FileOffset) -> (Option<FunctionIndex>, u64) {
        let Some(segment) = self.segment(offset) else {
            return (None, self.segments.iter().map(|segment| segment.offset - offset).min().unwrap_or(u64::MAX));
        };
        let address = segment.address.wrapping_add(offset - segment.offset);
        let index = self.functions.partition_point(|function| function.end <= address);
        let (function, end) = match self.functions.get(index) {
            Some(function) if function.start <= address => (Some(FunctionIndex(index as u32)), function.end),
            Some(next) => (None, next.start),
            None => (None, u64::MAX),
        };
        (function, (end - address).clamp(1, segment.len - (offset - segment.offset)))
    }

    /// The address where a function starts.
    pub fn start(&self, function: FunctionIndex) -> u64 {
        self.functions[function.0 as usize].start
    }

    pub fn name(&self, function: Option<FunctionIndex>) -> Name<'_> {
        let Some(function) = function.map(|index| &self.functions[index.0 as usize]) else {
            return Name::Plain(if matches!(self.module, Module::Jit { .. }) { JIT } else { "[unknown]" });
        };
        match function.origin {
            Origin::Symbol { name, .. } | Origin::Label { name, .. } => {
                Name::Symbol(elf::string_at(&self.symbol_names, name))
            }
            Origin::Stub { name } => Name::Stub(elf::string_at(&self.other_names, name)),
            Origin::Listed { name } => Name::Text(elf::string_at(&self.other_names, name)),
            Origin::Plt => Name::Plain("[plt]"),
            Origin::UnwindRange => {
                let file = Path::new(self.module.name()).file_name().unwrap_or_default();
                Name::Stripped { file, address: function.start }
            }
        }
    }
}
