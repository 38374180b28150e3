//! The parts of an ELF file that starting it needs.

use crate::os::PAGE;
use crate::os::file::{Fd, PATH_MAX};
use abacist_protocol::record::Obstacle;
use alloc::{ffi::CString, vec, vec::Vec};
use bytemuck::{Pod, Zeroable};
use core::ffi::CStr;
use linux_raw_sys::elf::{EI_CLASS, EI_DATA, ELFCLASS, ELFDATA, ELFMAG, EM_CURRENT, ET_DYN, PT_INTERP, PT_LOAD};

const ET_EXEC: u16 = 2;
const EM_386: u16 = 3;
/// The kernel's limit.
const MOST_SEGMENT_BYTES: usize = 64 << 10;
const END_OF_USER_SPACE: u64 = 1 << 47;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    identity: [u8; 16],
    kind: u16,
    machine: u16,
    version: u32,
    pub entry: u64,
    pub segments_at: u64,
    sections_at: u64,
    flags: u32,
    header_len: u16,
    segment_len: u16,
    segments: u16,
    section_len: u16,
    sections: u16,
    section_names: u16,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    physical_address: u64,
    pub file_len: u64,
    pub memory_len: u64,
    pub alignment: u64,
}

pub struct Elf {
    pub header: Header,
    pub segments: Vec<Segment>,
}

impl Header {
    /// Where the section headers end, which in the vDSO is the end of all.
    pub fn file_len(&self) -> u64 {
        self.sections_at + u64::from(self.sections) * u64::from(self.section_len)
    }
}

impl Segment {
    fn is_loadable(&self, file_len: u64) -> bool {
        self.file_len <= self.memory_len
            && self.address.checked_add(self.memory_len).is_some_and(|end| end < END_OF_USER_SPACE)
            && (self.file_len == 0
                || self.offset % PAGE == self.address % PAGE
                    && self.offset.checked_add(self.file_len).is_some_and(|end| end <= file_len))
    }
}

fn read_exactly(file: Fd, buffer: &mut [u8], offset: u64) -> Result<(), Obstacle> {
    (file.read_at(buffer, offset) == Ok(buffer.len())).then_some(()).ok_or(Obstacle::DAMAGED)
}

impl Elf {
    pub fn read(file: Fd, file_len: u64) -> Result<Self, Obstacle> {
        let mut header = Header::zeroed();
        let is_whole = read_exactly(file, bytemuck::bytes_of_mut(&mut header), 0);
        let is_native = header.identity[EI_DATA] == ELFDATA && matches!(header.machine, EM_CURRENT | EM_386);
        match header {
            _ if !header.identity.starts_with(&ELFMAG) => return Err(Obstacle::UNKNOWN_FORMAT),
            _ if is_whole.is_err() => return Err(Obstacle::DAMAGED),
            _ if !is_native => return Err(Obstacle::FOREIGN),
            _ if header.identity[EI_CLASS] != ELFCLASS || header.machine == EM_386 => {
                return Err(Obstacle::THIRTY_TWO_BIT);
            }
            _ if usize::from(header.segments) * size_of::<Segment>() > MOST_SEGMENT_BYTES => {
                return Err(Obstacle::DAMAGED);
            }
            Header { kind: ET_EXEC | ET_DYN, .. } => {}
            _ => return Err(Obstacle::UNKNOWN_FORMAT),
        }
        let mut elf = Self { header, segments: vec![Segment::zeroed(); header.segments.into()] };
        read_exactly(file, bytemuck::cast_slice_mut(&mut elf.segments), header.segments_at)?;
        let is_sound = usize::from(header.segment_len) == size_of::<Segment>()
            && elf.all(PT_LOAD).next().is_some()
            && elf.all(PT_LOAD).all(|segment| segment.is_loadable(file_len));
        if is_sound { Ok(elf) } else { Err(Obstacle::DAMAGED) }
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.kind == ET_DYN
    }

    pub fn all(&self, kind: u32) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(move |segment| segment.kind == kind)
    }

    pub fn interpreter(&self, file: Fd) -> Result<Option<CString>, Obstacle> {
        let Some(segment) = self.all(PT_INTERP).next() else { return Ok(None) };
        let mut path = vec![0; segment.file_len.min(PATH_MAX as u64) as usize];
        read_exactly(file, &mut path, segment.offset)?;
        CStr::from_bytes_until_nul(&path).map(|path| Some(path.into())).or(Err(Obstacle::DAMAGED))
    }
}
