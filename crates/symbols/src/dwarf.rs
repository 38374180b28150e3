//! Finds lines and inlined frames in DWARF, following split units into `.dwo` and `.dwp` files.

use crate::compressed::debug_section;
use crate::debug_file;
use crate::elf::Elf;
use crate::lines::Frame;
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{DwarfPackage, EndianSlice, LittleEndian, SectionId};
use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// Holds the sections that a [`Dwarf`] borrows.
#[derive(Default)]
pub struct Arena {
    sections: typed_arena::Arena<Vec<u8>>,
    pub bytes: Cell<usize>,
}

/// These describe variables and macros, and are among the largest.
const UNNEEDED: [SectionId; 5] = [
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugTypes,
];
pub const DAMAGED: &str = "its debug information is damaged, or of an unknown kind";
const NO_SPLIT_UNIT: &str = "a .dwo or .dwp file is missing or from another build, so inlined functions are unknown";

pub struct Dwarf<'a> {
    arena: &'a Arena,
    context: Context<Reader<'a>>,
    package: Option<DwarfPackage<Reader<'a>>>,
    path: PathBuf,
    problem: Cell<Option<&'static str>>,
}

pub fn is_in(elf: &Elf) -> bool {
    [".debug_info", ".zdebug_info"].iter().any(|name| elf.section(name).is_some())
}

impl<'a> Dwarf<'a> {
    /// `elf` is at `debug_path`, and describes the object at `path`. `None` if it is damaged.
    pub fn load(arena: &'a Arena, elf: &Elf, debug_path: &Path, path: &Path) -> Option<Self> {
        let mut sections = gimli::Dwarf::load(|id| section(arena, elf, id, Some(id.name()))).ok()?;
        if let Some(shared) = debug_file::find_supplement(elf, debug_path) {
            sections.load_sup(|id| section(arena, &shared, id, Some(id.name()))).ok()?;
        }
        let package = Elf::open(&path.with_added_extension("dwp")).and_then(|package| {
            DwarfPackage::load(|id| section(arena, &package, id, id.dwo_name()), Reader::default()).ok()
        });
        let context = Context::from_dwarf(sections).ok()?;
        Some(Self { arena, context, package, path: path.into(), problem: Cell::new(None) })
    }

    /// What the lookups so far have had to do without.
    pub fn problem(&self) -> Option<&'static str> {
        self.problem.get()
    }

    /// Adds the frames at `address`, innermost first.
    pub fn frames<'s>(&'s self, address: u64, frames: &mut Vec<Frame<'s>>) {
        if self.try_frames(address, frames).is_err() {
            frames.clear();
            self.problem.set(Some(DAMAGED));
        }
    }

    fn try_frames<'s>(&'s self, address: u64, frames: &mut Vec<Frame<'s>>) -> gimli::Result<()> {
        let mut lookup = self.context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found?,
                LookupResult::Load { load, continuation } => {
                    let unit = self.split_unit(&load);
                    if unit.is_none() {
                        self.problem.set(Some(NO_SPLIT_UNIT));
                    }
                    lookup = continuation.resume(unit.map(Arc::new));
                }
            }
        };
        while let Some(frame) = found.next()? {
            let (file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
            frames.push(Frame {
                function: frame.function.map_or(&[], |function| function.name.slice()),
                file: file.unwrap_or_default().as_bytes(),
                line: line.unwrap_or(0),
            });
        }
        Ok(())
    }

    fn split_unit(&self, load: &SplitDwarfLoad<Reader<'a>>) -> Option<gimli::Dwarf<Reader<'a>>> {
        if let Some(Ok(Some(unit))) = self.package.as_ref().map(|package| package.find_cu(load.dwo_id, &load.parent)) {
            return Some(unit);
        }
        let as_path = |text: Reader<'a>| Path::new(OsStr::from_bytes(text.slice()));
        let name = as_path(load.path?);
        let where_built = as_path(load.comp_dir.unwrap_or_default()).join(name);
        [where_built, self.path.with_file_name(name.file_name()?)].iter().find_map(|candidate| {
            let elf = Elf::open(candidate)?;
            let mut unit = gimli::Dwarf::load(|id| section(self.arena, &elf, id, id.dwo_name())).ok()?;
            unit.make_dwo(&load.parent);
            let id = unit.unit(unit.units().next().ok()??).ok()?.dwo_id;
            (id == Some(load.dwo_id)).then_some(unit)
        })
    }
}

fn section<'a>(arena: &'a Arena, elf: &Elf, id: SectionId, name: Option<&str>) -> gimli::Result<Reader<'a>> {
    let Some(name) = name.filter(|_| !UNNEEDED.contains(&id)) else { return Ok(Reader::default()) };
    let bytes = debug_section(elf, name).ok_or(gimli::Error::Io)?;
    arena.bytes.update(|held| held + bytes.len());
    Ok(Reader::new(arena.sections.alloc(bytes), LittleEndian))
}
