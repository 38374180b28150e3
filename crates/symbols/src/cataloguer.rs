//! Enters modules, functions and instructions into a recording's catalog.

use crate::dwarf::Arena;
use crate::lines::{LineTable, Loaded, Locator};
use crate::source::Sources;
use crate::{FunctionIndex, Name, Symbols};
use abacist_protocol::FileOffset;
use abacist_recording::{CatalogBuilder, Code, Function, FunctionId, Object, ObjectId, Site, SiteId};
use foldhash::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// Beyond this much debug information, the rest waits for the end, when the program needs no more memory.
const MOST_BYTES_AHEAD: usize = 256 << 20;

/// Whether a recording holds the text of the lines that ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceText {
    Kept,
    LeftOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectKey(usize);

/// Every call must be given the same catalog.
#[derive(Default)]
pub struct Cataloguer {
    objects: Vec<Entry>,
    bytes_ahead: usize,
}

struct Entry {
    symbols: Rc<Symbols>,
    id: ObjectId,
    functions: HashMap<Option<FunctionIndex>, FunctionId>,
    /// The last function that was found, and the offsets that it holds for.
    recent: Option<(Range<FileOffset>, FunctionId)>,
    /// By address. They get their lines at the end.
    starts: Vec<(u64, FunctionId)>,
    sites: Vec<(u64, SiteId)>,
    /// Ids rise, so one that is no higher than this is not new.
    newest_site: Option<SiteId>,
    /// If it was read ahead, and for how many of the starts.
    lines: Option<&'static Loaded<'static>>,
    starts_ahead: usize,
}

impl Cataloguer {
    pub fn object(&mut self, catalog: &mut CatalogBuilder, symbols: impl Into<Rc<Symbols>>) -> ObjectKey {
        let symbols = symbols.into();
        let path = symbols.module().name().to_string_lossy().into();
        let id = catalog.object(Object { path, build_id: symbols.build_id().into() });
        let (functions, recent, starts, sites, newest_site, lines, starts_ahead) = Default::default();
        self.objects.push(Entry { symbols, id, functions, recent, starts, sites, newest_site, lines, starts_ahead });
        ObjectKey(self.objects.len() - 1)
    }

    /// The function at `offset`.
    pub fn function(&mut self, catalog: &mut CatalogBuilder, object: ObjectKey, offset: FileOffset) -> FunctionId {
        let Entry { symbols, id, functions, starts, recent, .. } = &mut self.objects[object.0];
        if let Some((_, function)) = recent.as_ref().filter(|(offsets, _)| offsets.contains(&offset)) {
            return *function;
        }
        let (index, room) = symbols.locate(offset);
        let function = *functions.entry(index).or_insert_with(|| {
            let name = symbols.name(index);
            let mut function = Function::new(name.to_string(), *id);
            function.address = index.map(|index| symbols.start(index));
            if let Name::Symbol(symbol) = name {
                function.symbol = Some(String::from_utf8_lossy(symbol).into()).filter(|raw| *raw != function.name);
            }
            let start = function.address;
            let id = catalog.function(function);
            starts.extend(start.map(|start| (start, id)));
            id
        });
        *recent = Some((offset..FileOffset(offset.0.saturating_add(room)), function));
        function
    }

    /// The instruction at `offset`.
    pub fn site(&mut self, catalog: &mut CatalogBuilder, object: ObjectKey, offset: FileOffset, code: Code) -> SiteId {
        let function = self.function(catalog, object, offset);
        let entry = &mut self.objects[object.0];
        let address = entry.symbols.address(offset);
        let site = catalog.site(Site { function, address: address.unwrap_or(offset.0), code, position: None });
        if Some(site) > entry.newest_site {
            entry.newest_site = Some(site);
            entry.sites.extend(address.map(|address| (address, site)));
        }
        site
    }

    /// No function and no other instruction will get its line, so fewer objects' debug information is read.
    pub fn keep_only_lines_of(&mut self, is_kept: impl Fn(SiteId) -> bool) {
        for entry in &mut self.objects {
            (entry.starts, entry.starts_ahead) = (Vec::new(), 0);
            entry.sites.retain(|&(_, site)| is_kept(site));
        }
    }

    /// Reads the debug information of the functions so far, so that [`Self::finish`] has little left to do. It is
    /// never freed, since that too would keep the user waiting.
    pub fn read_ahead(&mut self) {
        for entry in self.objects.iter_mut().filter(|entry| entry.starts_ahead < entry.starts.len()) {
            if entry.lines.is_none() && self.bytes_ahead < MOST_BYTES_AHEAD {
                let arena: &Arena = Box::leak(Box::default());
                entry.lines = Some(Box::leak(LineTable::load(arena, entry.symbols.module()).into()));
                self.bytes_ahead += arena.bytes.get();
            }
            if let Some(Ok(Some(table))) = entry.lines {
                entry.starts[entry.starts_ahead..].iter().for_each(|&(address, _)| table.prepare(address));
            }
            entry.starts_ahead = entry.starts.len();
        }
    }

    /// Adds lines and inlined frames, and returns a note on each thing that is missing. Of the debug information that
    /// was not read ahead, one object's is in memory at a time.
    pub fn finish(self, catalog: &mut CatalogBuilder, text: SourceText) -> Vec<String> {
        let mut sources = Sources::new(text);
        let mut notes: Vec<String> = self.objects.iter().filter_map(|entry| entry.symbols.note()).collect();
        for entry in self.objects.iter().filter(|entry| !entry.starts.is_empty() || !entry.sites.is_empty()) {
            let outcome = match entry.lines {
                Some(lines) => entry.add_lines(lines, catalog, &mut sources),
                None => {
                    entry.add_lines(&LineTable::load(&Arena::default(), entry.symbols.module()), catalog, &mut sources)
                }
            };
            if let Err(problem) = outcome {
                notes.push(format!(
                    "Source lines for {} are incomplete: {problem}.",
                    entry.symbols.module().name().display()
                ));
            }
        }
        notes.extend(sources.finish(catalog));
        notes
    }
}

impl Entry {
    fn add_lines(
        &self,
        lines: &Loaded,
        catalog: &mut CatalogBuilder,
        sources: &mut Sources,
    ) -> Result<(), &'static str> {
        let Some(table) = lines.as_ref().map_err(|problem| *problem)? else { return Ok(()) };
        let mut locator = Locator::new(catalog, sources, table, self.symbols.module(), self.id);
        for &(address, function) in &self.starts {
            if let Some(source) = locator.outermost(address) {
                locator.catalog.locate_function(function, source);
            }
        }
        for &(address, site) in &self.sites {
            if let Some(position) = locator.position(address) {
                locator.catalog.locate_site(site, position);
            }
        }
        table.problem().map_or(Ok(()), Err)
    }
}
