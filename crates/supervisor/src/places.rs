//! Single instructions that events name, and what people know them by.

use crate::arch;
use crate::attribute::Attribution;
use crate::collect::{Blocks, Counted, ModuleId};
use crate::error::{Error, Result};
use crate::streams::Stream;
use abacist_protocol::store::CounterId;
use abacist_protocol::{FileOffset, GuestAddress};
use abacist_recording::{Builder, Code, Kind, Metric, Run, Schema};
use abacist_report::Syntax;
use abacist_symbols::{Cataloguer, JIT, SourceText};
use foldhash::HashMap;
use serde::Serialize;
use std::rc::Rc;

/// An instruction, in one of the blocks that hold it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    /// As the program saw it.
    pub address: GuestAddress,
    pub code: Code,
    pub block_address: GuestAddress,
    /// Its block's index, and where it lies in its module, unless its code was not kept.
    pub(crate) origin: Option<(u32, ModuleId, FileOffset)>,
}

impl Place {
    pub(crate) fn find(thread: &Stream, blocks: &Blocks, block: CounterId, offset: u16) -> Result<Self> {
        let table = thread.code.borrow();
        let (counted, block_address) = table.get(block)?;
        let (code, kept) = blocks.describe(counted);
        let code = code.get(offset.into()..).and_then(arch::first_instruction);
        let origin = match (counted, kept) {
            (&Counted::Block(index), Some(block)) => Some((index, block.module, block.offset + offset.into())),
            _ => None,
        };
        let code = Code::new(code.ok_or(Error::Damaged("an event names no instruction"))?);
        Ok(Self { address: *block_address + offset.into(), code, block_address: *block_address, origin })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Description {
    pub object: String,
    /// As `objdump` shows it, or as the program saw it if no file holds it.
    pub address: u64,
    pub function: String,
    pub instruction: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Reads debug information, so it is for the end of a run.
pub fn describe(
    places: impl Iterator<Item = Place>,
    blocks: &Blocks,
    attribution: &mut Attribution,
    notes: &mut impl Extend<String>,
) -> Result<HashMap<Place, Description>> {
    let mut builder = Builder::new(Schema::flat(vec![Metric::new("places", Kind::Exact)]), Run::default());
    let (mut cataloguer, mut objects, mut sites) = (Cataloguer::default(), HashMap::default(), HashMap::default());
    for place in places {
        let site = place.origin.map(|(_, module, offset)| {
            let enter = || cataloguer.object(&mut builder.catalog, Rc::clone(attribution.symbols(blocks, module)));
            let object = *objects.entry(module).or_insert_with(enter);
            cataloguer.site(&mut builder.catalog, object, offset, place.code)
        });
        sites.insert(place, site);
    }
    notes.extend(cataloguer.finish(&mut builder.catalog, SourceText::LeftOut));
    let catalog = builder.finish().map_err(|inconsistency| Error::Damaged(inconsistency.0))?.catalog;

    let mut syntax = Syntax::default();
    let descriptions = sites.into_iter().map(|(place, site)| {
        let site = site.map(|site| &catalog.sites[site]);
        let function = site.map(|site| &catalog.functions[site.function]);
        let frames = site.and_then(|site| site.position).into_iter().flat_map(|position| catalog.frames(position));
        let mut lines = frames.map(|frame| (&catalog.files[frame.file].path, frame.line));
        let source = lines.find(|(path, _)| !arch::defines_intrinsics(path));
        let address = site.map_or(place.address.0, |site| site.address);
        let description = Description {
            object: function.map_or(JIT, |function| &catalog.objects[function.object].path).into(),
            address,
            function: function.map_or(JIT, |function| &function.name).into(),
            instruction: syntax.text(place.code.bytes(), address),
            file: source.map(|(path, _)| path.clone()),
            line: source.map(|(_, line)| line).filter(|&line| line != 0),
        };
        (place, description)
    });
    Ok(descriptions.collect())
}
