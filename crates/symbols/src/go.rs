//! Reads the table of functions and lines that Go 1.18 and later keep for tracebacks, and that stripping leaves.

use crate::elf::{Elf, add_string, string_at};
use crate::layout::{Extent, Origin};

const SECTIONS: [&str; 2] = [".gopclntab", ".data.rel.ro.gopclntab"];
const MAGICS: [u32; 2] = [0xffff_fff0, 0xffff_fff1];

/// Offsets in a function's record.
const NAME: usize = 4;
const STACK_PROGRAM: usize = 16;
const FILE_PROGRAM: usize = 20;
const LINE_PROGRAM: usize = 24;
const UNIT: usize = 32;
/// For each of the magics. The flags are in the word's second byte.
const KIND_AND_FLAGS: [usize; 2] = [36, 40];

/// What unwinding needs to know about an instruction.
pub struct Frame<'a> {
    pub name: &'a [u8],
    /// How far its function has moved the stack pointer.
    pub size: u32,
    pub is_outermost: bool,
    pub switches_stacks: bool,
}

pub struct Table {
    bytes: Vec<u8>,
    /// What addresses are relative to.
    text: u64,
    /// The size that every instruction is a multiple of.
    quantum: u64,
    functions: usize,
    /// Where each part starts in `bytes`.
    names: usize,
    unit_files: usize,
    file_names: usize,
    programs: usize,
    /// For each function, its start and the offset of its record; then the end of the last.
    index: usize,
}

impl Table {
    pub fn load(elf: &Elf) -> Option<Self> {
        let (_, bytes) = SECTIONS.iter().find_map(|name| elf.load(name))?;
        let mut table = Self::parse(bytes)?;
        if table.text == 0 {
            // It was left for the loader to fill in. Only without C code does Go's start where the section does.
            let section = elf.addresses(".text")?;
            let slack = (section.end - section.start).checked_sub(table.start(table.functions)?)?;
            table.text = (slack < 64).then_some(section.start)?;
        }
        Some(table)
    }

    fn parse(bytes: Vec<u8>) -> Option<Self> {
        let &[a, b, c, d, 0, 0, quantum @ (1..), 8] = bytes.first_chunk()? else { return None };
        let word = |index: usize| Some(u64::from_le_bytes(*bytes.get(8 * index..)?.first_chunk()?));
        let size = |index| word(index).map(|size| size as usize).filter(|&size| size <= bytes.len());
        MAGICS.contains(&u32::from_le_bytes([a, b, c, d])).then_some(Self {
            quantum: quantum.into(),
            functions: size(1)?,
            text: word(3)?,
            names: size(4)?,
            unit_files: size(5)?,
            file_names: size(6)?,
            programs: size(7)?,
            index: size(8)?,
            bytes,
        })
    }

    fn number(&self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes.get(at..)?.first_chunk()?))
    }

    fn start(&self, function: usize) -> Option<u64> {
        self.text.checked_add(self.number(self.index + 8 * function)?.into())
    }

    fn field(&self, function: usize, offset: usize) -> Option<u32> {
        self.number(self.index + self.number(self.index + 8 * function + 4)? as usize + offset)
    }

    pub(crate) fn add_functions(&self, extents: &mut Vec<Extent>, names: &mut Vec<u8>) {
        let base = add_string(names, self.bytes.get(self.names..self.unit_files).unwrap_or_default());
        extents.extend((0..self.functions).map_while(|function| {
            let origin = Origin::Listed { name: base.checked_add(self.field(function, NAME)?)? };
            Some(Extent { start: self.start(function)?, end: self.start(function + 1)?, origin })
        }));
    }

    /// The last function that starts at or before `address`, and how far into it that is.
    fn find(&self, address: u64) -> Option<(usize, u64)> {
        let (mut function, mut beyond) = (0, self.functions);
        while beyond - function > 1 {
            let middle = function.midpoint(beyond);
            *if self.start(middle)? <= address { &mut function } else { &mut beyond } = middle;
        }
        Some((function, address.checked_sub(self.start(function)?)?))
    }

    pub fn frame(&self, address: u64) -> Option<Frame<'_>> {
        let (function, offset) = self.find(address)?;
        let flags = self.field(function, KIND_AND_FLAGS[usize::from(self.number(0)? == MAGICS[1])])? >> 8;
        Some(Frame {
            name: string_at(&self.bytes[self.names..], self.field(function, NAME)?),
            size: self.run(self.field(function, STACK_PROGRAM)?, offset)?,
            is_outermost: flags & 1 != 0,
            switches_stacks: flags & 2 != 0,
        })
    }

    /// The innermost file and line at `address`.
    pub fn line(&self, address: u64) -> Option<(&[u8], u32)> {
        let (function, offset) = self.find(address)?;
        let file =
            self.field(function, UNIT)? as usize + self.run(self.field(function, FILE_PROGRAM)?, offset)? as usize;
        let path = string_at(&self.bytes[self.file_names..], self.number(self.unit_files + 4 * file)?);
        Some((path, self.run(self.field(function, LINE_PROGRAM)?, offset)?))
    }

    /// A program is pairs of a change in the value, which starts at -1, and a length of code that has that value.
    fn run(&self, program: u32, offset: u64) -> Option<u32> {
        let mut bytes = self.bytes.get(self.programs + program as usize..).filter(|_| program != 0)?.iter();
        let (mut value, mut end) = (-1i32, 0u64);
        while end <= offset {
            let zigzag = varint(&mut bytes).filter(|&change| change != 0 || end == 0)?;
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            end = end.checked_add(u64::from(varint(&mut bytes)?) * self.quantum)?;
        }
        value.try_into().ok()
    }
}

fn varint(bytes: &mut std::slice::Iter<u8>) -> Option<u32> {
    let mut value = 0;
    for (shift, &byte) in (0..32).step_by(7).zip(bytes) {
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
