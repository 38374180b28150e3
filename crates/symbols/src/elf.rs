//! Reads the parts of a 64-bit ELF file that naming needs.
//!
//! Files are read, not mapped: the program may truncate one at any time, and a mapping would then raise SIGBUS.

use abacist_protocol::FileOffset;
use object::elf::{
    ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID, PF_X, PT_LOAD, ProgramHeader64, SHF_EXECINSTR, SHT_NOBITS,
    SectionHeader64, SectionType, Sym64,
};
use object::read::elf::{FileHeader, NoteIterator};
use object::{LittleEndian as LE, Pod};
use std::fs::{File, Metadata};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub type Section = SectionHeader64<LE>;

pub struct Elf<'a> {
    source: Source<'a>,
    header: FileHeader64<LE>,
    sections: Vec<Section>,
    section_names: Vec<u8>,
}

enum Source<'a> {
    File { file: File, len: u64 },
    Memory(&'a [u8]),
}

/// A part of the file that is loaded at `address`, before relocation.
pub struct Segment {
    pub offset: FileOffset,
    pub len: u64,
    pub address: u64,
}

#[derive(Default)]
pub struct SymbolTable {
    entries: Vec<u8>,
    pub names: Vec<u8>,
    /// For each section of the table's file, where it ends and whether it holds code.
    pub sections: Vec<(u64, bool)>,
}

impl SymbolTable {
    pub fn symbols(&self) -> &[Sym64<LE>] {
        entries(&self.entries)
    }
}

impl<'a> Elf<'a> {
    pub fn open(path: &Path) -> Option<Self> {
        let (file, metadata) = open_regular_file(path)?;
        Self::from_file(file, metadata.len())
    }

    pub fn from_file(file: File, len: u64) -> Option<Self> {
        Self::parse(Source::File { file, len })
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        Self::parse(Source::Memory(bytes))
    }

    fn parse(source: Source<'a>) -> Option<Self> {
        let header = *FileHeader64::<LE>::parse(&*source.read(0, size_of::<FileHeader64<LE>>() as u64)?).ok()?;
        let sections = source.table(header.e_shoff.get(LE), header.e_shnum.get(LE));
        let mut elf = Self { source, header, sections, section_names: Vec::new() };
        let names = elf.sections.get(usize::from(header.e_shstrndx.get(LE).0));
        elf.section_names = names.and_then(|names| elf.contents(names)).unwrap_or_default();
        Some(elf)
    }

    /// Those that hold code come first, since neighbours in memory may share a page of the file.
    pub fn segments(&self) -> Vec<Segment> {
        let mut headers: Vec<ProgramHeader64<LE>> =
            self.source.table(self.header.e_phoff.get(LE), self.header.e_phnum.get(LE));
        headers.retain(|header| header.p_type.get(LE) == PT_LOAD && header.p_filesz.get(LE) != 0);
        headers.sort_by_key(|header| !header.p_flags.get(LE).contains(PF_X));
        let segment = |header: &ProgramHeader64<LE>| Segment {
            offset: FileOffset(header.p_offset.get(LE)),
            len: header.p_filesz.get(LE),
            address: header.p_vaddr.get(LE),
        };
        headers.iter().map(segment).collect()
    }

    pub fn entry(&self) -> u64 {
        self.header.e_entry.get(LE)
    }

    pub fn bytes(&self, offset: FileOffset, len: u64) -> Option<Vec<u8>> {
        self.source.read(offset.0, len)
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| string_at(&self.section_names, section.sh_name.get(LE)) == name.as_bytes())
    }

    pub fn addresses(&self, section: &str) -> Option<std::ops::Range<u64>> {
        let section = self.section(section)?;
        Some(section.sh_addr.get(LE)..section.sh_addr.get(LE).checked_add(section.sh_size.get(LE))?)
    }

    pub fn contents(&self, section: &Section) -> Option<Vec<u8>> {
        let is_in_file = section.sh_type.get(LE) != SHT_NOBITS;
        is_in_file.then(|| self.source.read(section.sh_offset.get(LE), section.sh_size.get(LE)))?
    }

    /// The address and contents of the section of that name.
    pub fn load(&self, name: &str) -> Option<(u64, Vec<u8>)> {
        let section = self.section(name)?;
        Some((section.sh_addr.get(LE), self.contents(section)?))
    }

    pub fn symbol_table(&self, kind: SectionType) -> Option<SymbolTable> {
        let table = self.sections.iter().find(|section| section.sh_type.get(LE) == kind)?;
        let describe = |section: &Section| {
            let end = section.sh_addr.get(LE).saturating_add(section.sh_size.get(LE));
            (end, section.sh_flags.get(LE).contains(SHF_EXECINSTR))
        };
        Some(SymbolTable {
            entries: self.contents(table)?,
            names: self.contents(self.sections.get(table.sh_link.get(LE) as usize)?)?,
            sections: self.sections.iter().map(describe).collect(),
        })
    }

    pub fn build_id(&self) -> Option<Vec<u8>> {
        let (_, notes) = self.load(".note.gnu.build-id")?;
        let note = NoteIterator::<FileHeader64<LE>>::new(LE, 4, &notes).ok()?.next().ok()??;
        (note.name() == ELF_NOTE_GNU && note.n_type(LE) == NT_GNU_BUILD_ID).then(|| note.desc().to_vec())
    }

    /// The CRC-32 of the whole file.
    pub fn checksum(&self) -> Option<u32> {
        const STEP: u64 = 1 << 16;
        let (len, mut hasher) = (self.source.len(), crc32fast::Hasher::new());
        for offset in (0..len).step_by(STEP as usize) {
            hasher.update(&self.source.read(offset, STEP.min(len - offset))?);
        }
        Some(hasher.finalize())
    }
}

impl Source<'_> {
    fn len(&self) -> u64 {
        match self {
            Self::File { len, .. } => *len,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    fn read(&self, offset: u64, len: u64) -> Option<Vec<u8>> {
        if offset.checked_add(len)? > self.len() {
            return None;
        }
        // Under a low memory limit, a large table is done without.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len as usize).ok()?;
        match self {
            Self::File { file, .. } => {
                let mut file: &File = file;
                file.seek(SeekFrom::Start(offset)).ok()?;
                file.take(len).read_to_end(&mut bytes).ok().filter(|&read| read as u64 == len)?;
            }
            Self::Memory(all) => bytes.extend_from_slice(&all[offset as usize..][..len as usize]),
        }
        Some(bytes)
    }

    fn table<T: Pod>(&self, offset: u64, count: u16) -> Vec<T> {
        entries(&self.read(offset, u64::from(count) * size_of::<T>() as u64).unwrap_or_default()).to_vec()
    }
}

/// The whole entries of a table.
pub fn entries<T: Pod>(bytes: &[u8]) -> &[T] {
    object::pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}

/// The string that starts at `offset` of a string table; empty if there is none.
pub fn string_at(strings: &[u8], offset: u32) -> &[u8] {
    let rest = strings.get(offset as usize..).unwrap_or_default();
    std::ffi::CStr::from_bytes_until_nul(rest).map_or(&[], |string| string.to_bytes())
}

/// Returns its offset.
pub(crate) fn add_string(strings: &mut Vec<u8>, string: &[u8]) -> u32 {
    let offset = strings.len() as u32;
    strings.extend_from_slice(string);
    strings.push(0);
    offset
}

/// Opening anything else could block, or have effects.
pub fn open_regular_file(path: &Path) -> Option<(File, Metadata)> {
    let file = path.is_file().then(|| File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path))?.ok()?;
    let metadata = file.metadata().ok()?;
    Some((file, metadata))
}
