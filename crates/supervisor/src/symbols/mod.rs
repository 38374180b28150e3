//! Divides an object file's code into named functions. A missing, changed or damaged file costs names, never a count.

mod debug_file;
mod elf;
mod frames;
mod layout;
mod name;
mod plt;
#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

pub use name::Name;

use abacist_protocol::FileOffset;
use elf::{Elf, SymbolTable};
use layout::{Extent, Origin};
use object::elf::{SHT_DYNSYM, SHT_SYMTAB};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Something that holds code.
#[derive(PartialEq, Eq, Hash)]
pub enum Module {
    File { path: PathBuf, identity: FileIdentity },
    Vdso(Box<[u8]>),
}

impl Module {
    pub fn name(&self) -> &OsStr {
        match self {
            Self::File { path, .. } => path.as_os_str(),
            Self::Vdso(_) => "[vdso]".as_ref(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified_ns: u64,
}

impl From<&Metadata> for FileIdentity {
    fn from(file: &Metadata) -> Self {
        let modified_ns = file.mtime().wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec()) as u64;
        Self { device: file.dev(), inode: file.ino(), size: file.size(), modified_ns }
    }
}

/// An index into one module's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);

#[derive(Default)]
pub struct Symbols {
    file_name: OsString,
    segments: Vec<elf::Segment>,
    /// In order, and without overlaps.
    functions: Vec<Extent>,
    /// The symbol table's strings, which [`Origin::Symbol`] and [`Origin::Label`] index.
    symbol_names: Vec<u8>,
    /// The strings that [`Origin::Stub`] indexes.
    stub_names: Vec<u8>,
    problem: Option<&'static str>,
}

impl Symbols {
    pub fn load(module: &Module) -> Self {
        let elf = match module {
            Module::Vdso(bytes) => Elf::from_bytes(bytes),
            Module::File { path, identity } => match elf::open_regular_file(path) {
                Some((file, metadata)) if FileIdentity::from(&metadata) == *identity => {
                    Elf::from_file(file, metadata.len())
                }
                _ => return Self::nameless("the file that ran was changed or removed, or cannot be read"),
            },
        };
        match elf {
            Some(elf) => Self::read(&elf, module.name().as_ref()),
            None => Self::nameless("it is not an ELF file"),
        }
    }

    fn nameless(problem: &'static str) -> Self {
        Self { problem: Some(problem), ..Self::default() }
    }

    fn read(elf: &Elf, path: &Path) -> Self {
        let dynamic = elf.symbol_table(SHT_DYNSYM).unwrap_or_default();
        let full = elf.symbol_table(SHT_SYMTAB).or_else(|| debug_file::find(elf, path)?.symbol_table(SHT_SYMTAB));
        let table: &SymbolTable = full.as_ref().unwrap_or(&dynamic);

        let mut extents = layout::symbol_extents(table);
        let stub_names = plt::add_stubs(elf, &dynamic, table, &mut extents);
        frames::add_unwind_ranges(elf, &mut extents);
        Self {
            file_name: path.file_name().unwrap_or_default().into(),
            segments: elf.segments(),
            functions: layout::arrange(extents, &table.names),
            symbol_names: full.unwrap_or(dynamic).names,
            stub_names,
            problem: None,
        }
    }

    /// Why there are no names at all.
    pub fn problem(&self) -> Option<&'static str> {
        self.problem
    }

    /// The function at `offset`, if any, and for how many bytes the answer holds.
    pub fn locate(&self, offset: FileOffset) -> (Option<FunctionId>, u64) {
        let Some(segment) = self.segments.iter().find(|segment| offset - segment.offset < segment.len) else {
            return (None, self.segments.iter().map(|segment| segment.offset - offset).min().unwrap_or(u64::MAX));
        };
        let address = segment.address.wrapping_add(offset - segment.offset);
        let index = self.functions.partition_point(|function| function.end <= address);
        let (function, end) = match self.functions.get(index) {
            Some(function) if function.start <= address => (Some(FunctionId(index as u32)), function.end),
            Some(next) => (None, next.start),
            None => (None, u64::MAX),
        };
        (function, (end - address).min(segment.len - (offset - segment.offset)))
    }

    pub fn name(&self, function: Option<FunctionId>) -> Name<'_> {
        let Some(function) = function.map(|id| &self.functions[id.0 as usize]) else {
            return Name::Plain("[unknown]");
        };
        match function.origin {
            Origin::Symbol { name, .. } | Origin::Label { name, .. } => {
                Name::Symbol(elf::string_at(&self.symbol_names, name))
            }
            Origin::Stub { name } => Name::Stub(elf::string_at(&self.stub_names, name)),
            Origin::Plt => Name::Plain("[plt]"),
            Origin::UnwindRange => Name::Stripped { file: &self.file_name, address: function.start },
        }
    }
}
