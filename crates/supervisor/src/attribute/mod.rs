//! Charges each block's instructions to functions.

#[cfg(all(test, target_arch = "x86_64"))]
mod tests;

use crate::arch::Decoder;
use crate::collect::{Block, Blocks, ModuleId, non_negative};
use crate::error::Result;
use abacist_protocol::FileOffset;
use abacist_symbols::{FunctionIndex, JIT, Module, Name, Symbols};
use foldhash::HashMap;
use std::ffi::OsStr;
use std::rc::Rc;

/// A function that ran.
pub struct Function<'a> {
    pub name: Name<'a>,
    pub object: &'a OsStr,
    pub instructions: u64,
}

/// An index into [`Attribution::rows`].
type RowId = u32;

#[derive(Default)]
pub struct Attribution {
    symbols: HashMap<ModuleId, Rc<Symbols>>,
    /// The module and function of each row.
    rows: Vec<(ModuleId, Option<FunctionIndex>)>,
    row_ids: HashMap<(ModuleId, Option<FunctionIndex>), RowId>,
    /// The row of each block that has been placed; `None` for one that spans functions, or that a JIT made.
    places: Vec<Option<RowId>>,
    /// The last answer of [`Self::locate`] and the offsets that it holds for. Blocks come in runs.
    recent: Option<(ModuleId, std::ops::Range<FileOffset>, RowId)>,
}

impl Attribution {
    /// Does now what would otherwise delay the report. It also reads files before the program can remove them.
    pub fn place_new_blocks(&mut self, blocks: &Blocks) {
        for block in &blocks.all()[self.places.len()..] {
            // A perf map is not whole until the end.
            let is_jit = matches!(blocks.module(block.module), Module::Jit { .. });
            let place = if is_jit { None } else { self.place(blocks, block) };
            self.places.push(place);
        }
    }

    /// Every function that ran, largest first, and a note on each file whose names are missing.
    pub fn functions<'a>(&'a mut self, blocks: &'a Blocks) -> Result<(Vec<Function<'a>>, Vec<String>)> {
        let sums = self.sum_rows(blocks);
        let (mut functions, mut unnamed_jit) = (Vec::new(), blocks.unkept_jit().instructions());
        for (&(module, function), sum) in self.rows.iter().zip(sums).filter(|(_, sum)| *sum != 0) {
            let (name, object) = (self.symbols[&module].name(function), blocks.module(module).name());
            if name == Name::Plain(JIT) {
                unnamed_jit += sum;
            } else {
                functions.push(Function { name, object, instructions: non_negative(sum)? });
            }
        }
        if unnamed_jit != 0 {
            let instructions = non_negative(unnamed_jit)?;
            functions.push(Function { name: Name::Plain(JIT), object: JIT.as_ref(), instructions });
        }
        functions.sort_unstable_by(|a, b| {
            b.instructions.cmp(&a.instructions).then_with(|| (&a.name, a.object).cmp(&(&b.name, b.object)))
        });
        Ok((functions, self.symbols.values().filter_map(|symbols| symbols.note()).collect()))
    }

    pub fn symbols(&mut self, blocks: &Blocks, module: ModuleId) -> &Rc<Symbols> {
        self.symbols.entry(module).or_insert_with(|| Symbols::load(blocks.module(module)).into())
    }

    fn sum_rows(&mut self, blocks: &Blocks) -> Vec<i128> {
        let mut sums = vec![0; self.rows.len()];
        let mut charge = |row: RowId, instructions: i128| {
            sums.resize(sums.len().max(row as usize + 1), 0);
            sums[row as usize] += instructions;
        };
        let mut decoder = None;
        for (index, block) in blocks.all().iter().enumerate().filter(|(_, block)| block.executions != 0) {
            match self.places.get(index).copied().flatten().or_else(|| self.place(blocks, block)) {
                Some(row) => charge(row, block.instructions()),
                None => {
                    for (span, _) in decoder.get_or_insert_with(Decoder::default).instructions(blocks.code(block)) {
                        charge(
                            self.locate(blocks, block.module, block.offset + span.start as u64).0,
                            block.executions.into(),
                        );
                    }
                }
            }
        }
        sums
    }

    fn place(&mut self, blocks: &Blocks, block: &Block) -> Option<RowId> {
        let (row, room) = self.locate(blocks, block.module, block.offset);
        (blocks.code(block).len() as u64 <= room).then_some(row)
    }

    /// The row for an offset, and how many bytes from there on belong to it.
    fn locate(&mut self, blocks: &Blocks, module: ModuleId, offset: FileOffset) -> (RowId, u64) {
        if let Some((recent_module, offsets, row)) = &self.recent
            && *recent_module == module
            && offsets.contains(&offset)
        {
            return (*row, offsets.end - offset);
        }
        let (function, room) = self.symbols(blocks, module).locate(offset);
        let row = *self.row_ids.entry((module, function)).or_insert_with(|| {
            self.rows.push((module, function));
            self.rows.len() as RowId - 1
        });
        self.recent = Some((module, offset..FileOffset(offset.0.saturating_add(room)), row));
        (row, room)
    }
}
