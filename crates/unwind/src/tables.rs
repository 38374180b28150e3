//! How to get from each instruction of one module to its caller.

use crate::dwarf::{FrameSection, Row};
use abacist_protocol::FileOffset;
use abacist_symbols::elf::{Elf, Segment};
use abacist_symbols::go;
use foldhash::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// The loader's entry point has no table, and makes its calls within this many bytes.
const ENTRY_LEN: u64 = 96;
/// From these, Go's scheduler runs on behalf of no goroutine.
const GO_SCHEDULER_ENTRIES: [&[u8]; 2] = [b"runtime.mcall", b"runtime.morestack"];

pub enum Rule {
    Outermost,
    Dwarf(Row),
    /// The function has moved the stack pointer by this much.
    FixedSize(u64),
    SwitchesStacks,
    Unknown,
}

/// The default suits generated code, which has none.
#[derive(Default)]
pub struct Tables {
    segments: Vec<Segment>,
    entry: Range<u64>,
    frames: FrameSection,
    go: Option<go::Table>,
    rules: HashMap<FileOffset, Rc<Rule>>,
}

impl Tables {
    pub fn load(elf: &Elf) -> Self {
        let frames = elf.load(".eh_frame").map(|frames| FrameSection::new(frames, elf.load(".eh_frame_hdr")));
        // A library's entry point, if it has one, is just its first code.
        let is_loader = elf.section(".interp").is_none() && elf.section(".init").is_none();
        let entry =
            if is_loader && elf.entry() != 0 { elf.entry()..elf.entry().saturating_add(ENTRY_LEN) } else { 0..0 };
        Self {
            segments: elf.segments(),
            entry,
            frames: frames.unwrap_or_default(),
            go: go::Table::load(elf),
            ..Self::default()
        }
    }

    pub(crate) fn frame_section(&self) -> &FrameSection {
        &self.frames
    }

    pub(crate) fn rule(&mut self, offset: FileOffset) -> Rc<Rule> {
        if let Some(known) = self.rules.get(&offset) {
            return known.clone();
        }
        let Some(segment) = self.segments.iter().find(|segment| offset - segment.offset < segment.len) else {
            return Rule::Unknown.into();
        };
        let rule = self.find_rule(segment.address.wrapping_add(offset - segment.offset));
        self.rules.entry(offset).or_insert(rule.into()).clone()
    }

    fn find_rule(&mut self, address: u64) -> Rule {
        match self.go.as_ref().and_then(|table| table.frame(address)) {
            Some(frame) if frame.is_outermost || GO_SCHEDULER_ENTRIES.contains(&frame.name) => Rule::Outermost,
            Some(frame) if frame.switches_stacks => Rule::SwitchesStacks,
            Some(frame) => Rule::FixedSize(frame.size.into()),
            None => match self.frames.row(address) {
                Some(row) if row.is_outermost() => Rule::Outermost,
                Some(row) => Rule::Dwarf(row),
                None if self.entry.contains(&address) => Rule::Outermost,
                None => Rule::Unknown,
            },
        }
    }
}
