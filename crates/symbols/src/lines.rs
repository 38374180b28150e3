//! Turns one object's addresses into a recording's positions.

use crate::dwarf::{self, Arena, Dwarf};
use crate::source::Sources;
use crate::{Module, Name, debug_file, go};
use abacist_recording::{
    CatalogBuilder, DEEPEST_INLINING, FileId, FunctionId, Inlined, ObjectId, Position, PositionId, Role,
};
use foldhash::HashMap;
use std::path::Path;

/// A line, and the function whose source it is in. What is unknown is empty or 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame<'a> {
    pub function: &'a [u8],
    pub file: &'a [u8],
    pub line: u32,
}

pub enum LineTable<'a> {
    Dwarf(Box<Dwarf<'a>>),
    Go(go::Table),
}

/// `None` if the module was built without a table. The error says why it cannot be read.
pub type Loaded<'a> = Result<Option<LineTable<'a>>, &'static str>;

impl<'a> LineTable<'a> {
    pub fn load(arena: &'a Arena, module: &Module) -> Loaded<'a> {
        let Module::File { path, .. } = module else { return Ok(None) };
        let elf = module.open()?;
        let load = |elf, at: &Path| Dwarf::load(arena, elf, at, path).map(|dwarf| Some(Self::Dwarf(dwarf.into())));
        if dwarf::is_in(&elf) {
            return load(&elf, path).ok_or(dwarf::DAMAGED);
        }
        match debug_file::find(&elf, path) {
            Some((debug_path, debug)) if dwarf::is_in(&debug) => load(&debug, &debug_path).ok_or(dwarf::DAMAGED),
            _ => Ok(go::Table::load(&elf).map(Self::Go)),
        }
    }

    pub fn problem(&self) -> Option<&'static str> {
        match self {
            Self::Dwarf(dwarf) => dwarf.problem(),
            Self::Go(_) => None,
        }
    }

    /// Parses what a lookup in the function at `address` needs, and keeps it.
    pub fn prepare(&self, address: u64) {
        self.frames(address, &mut Vec::new());
    }

    /// Sets `frames` to those at `address`, innermost first.
    fn frames<'s>(&'s self, address: u64, frames: &mut Vec<Frame<'s>>) {
        frames.clear();
        match self {
            Self::Dwarf(dwarf) => dwarf.frames(address, frames),
            Self::Go(table) => {
                frames.extend(table.line(address).map(|(file, line)| Frame { function: &[], file, line }))
            }
        }
    }
}

pub struct Locator<'a, 'table> {
    pub catalog: &'a mut CatalogBuilder,
    table: &'a LineTable<'table>,
    module: &'a Module,
    sources: &'a mut Sources,
    object: ObjectId,
    inlined: HashMap<&'a [u8], FunctionId>,
    frames: Vec<Frame<'a>>,
    /// The last answer, outermost first. Neighbouring instructions share most of it.
    recent: Vec<(Frame<'a>, PositionId)>,
}

impl<'a, 'table> Locator<'a, 'table> {
    pub fn new(
        catalog: &'a mut CatalogBuilder,
        sources: &'a mut Sources,
        table: &'a LineTable<'table>,
        module: &'a Module,
        object: ObjectId,
    ) -> Self {
        let (inlined, frames, recent) = Default::default();
        Self { catalog, table, module, sources, object, inlined, frames, recent }
    }

    /// The line at `address` in the function that was not inlined.
    pub fn outermost(&mut self, address: u64) -> Option<(FileId, u32)> {
        self.table.frames(address, &mut self.frames);
        let frame = *self.frames.last().filter(|frame| !frame.file.is_empty())?;
        Some((self.file(frame), frame.line))
    }

    pub fn position(&mut self, address: u64) -> Option<PositionId> {
        self.table.frames(address, &mut self.frames);
        let mut depth = 0;
        while let Some(frame) = self.frames.pop().filter(|frame| !frame.file.is_empty() && depth <= DEEPEST_INLINING) {
            if self.recent.get(depth).is_none_or(|(recent, _)| *recent != frame) {
                self.recent.truncate(depth);
                let into = self.recent.last().map(|&(_, into)| into);
                let inlined = into.map(|into| Inlined { function: self.inlined_function(frame.function), into });
                let position = Position { file: self.file(frame), line: frame.line, inlined };
                self.recent.push((frame, self.catalog.position(position)));
            }
            depth += 1;
        }
        Some(self.recent[depth.checked_sub(1)?].1)
    }

    fn file(&mut self, frame: Frame) -> FileId {
        self.sources.use_line(self.catalog, frame.file, frame.line, self.module)
    }

    fn inlined_function(&mut self, symbol: &'a [u8]) -> FunctionId {
        *self.inlined.entry(symbol).or_insert_with(|| {
            let name = if symbol.is_empty() { Name::Plain("[unknown]") } else { Name::Symbol(symbol) };
            let function = abacist_recording::Function::new(name.to_string(), self.object);
            self.catalog.function(abacist_recording::Function { role: Role::Inlined, ..function })
        })
    }
}
