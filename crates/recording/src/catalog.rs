//! The code that costs are charged to: objects, functions, instructions and source.

use crate::table::{Id, Table, id};
use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// The most inlined frames at one position.
pub const DEEPEST_INLINING: usize = 255;

id!(ObjectId);
id!(FileId);
id!(FunctionId);
id!(PositionId);
id!(SiteId);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    pub objects: Table<ObjectId, Object>,
    pub files: Table<FileId, SourceFile>,
    pub functions: Table<FunctionId, Function>,
    pub positions: Table<PositionId, Position>,
    pub sites: Table<SiteId, Site>,
}

impl Catalog {
    /// A position and those that it was inlined into, innermost first.
    pub fn frames(&self, position: PositionId) -> impl Iterator<Item = &Position> {
        let outer = |inner: &&Position| Some(&self.positions[inner.inlined?.into]);
        std::iter::successors(Some(&self.positions[position]), outer)
    }
}

/// An executable, a library, or code that no file holds, such as `[vdso]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    pub path: String,
    /// Empty if it has none.
    pub build_id: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    /// The CRC-32 of the whole text, if it was read. It keeps two versions of a file apart in a sum.
    pub checksum: Option<u32>,
    /// The lines that were kept, by number.
    pub lines: BTreeMap<u32, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// Demangled.
    pub name: String,
    /// As the symbol table has it, if that differs from `name`.
    pub symbol: Option<String>,
    pub object: ObjectId,
    /// Where it starts, as `objdump` shows it. It keeps functions of one name apart.
    pub address: Option<u64>,
    /// The file and line where it starts.
    pub source: Option<(FileId, u32)>,
    pub role: Role,
}

impl Function {
    pub fn new(name: impl Into<String>, object: ObjectId) -> Self {
        Self { name: name.into(), symbol: None, object, address: None, source: None, role: Role::Code }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Code,
    /// It is known only as a part of other functions.
    Inlined,
    /// A frame that stands for no code, such as `[incomplete stack]`.
    Label,
    /// The mark where a tree reached its size bound. Its children ran somewhere below its parent, at any depth.
    Elided,
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: FileId,
    /// From 1; 0 for code that the compiler made up.
    pub line: u32,
    pub inlined: Option<Inlined>,
}

/// Says that a line belongs to `function`, which was inlined at another position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Inlined {
    pub function: FunctionId,
    pub into: PositionId,
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: FunctionId,
    /// As `objdump` shows it, or as the program saw it if no file holds it.
    pub address: u64,
    pub code: Code,
    pub position: Option<PositionId>,
}

/// An instruction's bytes; none if they are unknown. A producer that cannot decode may let more follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    bytes: [u8; Self::LONGEST],
    len: u8,
}

impl Code {
    pub const LONGEST: usize = 15;

    /// Keeps the first [`Self::LONGEST`] bytes.
    pub fn new(bytes: &[u8]) -> Self {
        let len = bytes.len().min(Self::LONGEST);
        let mut code = Self { len: len as u8, ..Self::default() };
        code.bytes[..len].copy_from_slice(&bytes[..len]);
        code
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

/// Gives equal entries one id.
#[derive(Default)]
pub struct CatalogBuilder {
    objects: IndexSet<Object, RandomState>,
    files: IndexMap<(String, Option<u32>), BTreeMap<u32, String>, RandomState>,
    functions: IndexSet<Function, RandomState>,
    positions: IndexSet<Position, RandomState>,
    sites: Table<SiteId, Site>,
    /// By function. Sites come a function at a time, so these stay in the cache where one large table would not.
    site_ids: Vec<HashTable<SiteId>>,
    hasher: RandomState,
    /// Kept apart until the end, since they would change what entries are found by.
    late_sources: Vec<(FunctionId, (FileId, u32))>,
    late_positions: Vec<(SiteId, PositionId)>,
}

impl CatalogBuilder {
    pub fn object(&mut self, object: Object) -> ObjectId {
        Id::from_index(self.objects.insert_full(object).0)
    }

    /// The lines join those that the same version of the file already has.
    pub fn file(&mut self, file: SourceFile) -> FileId {
        let entry = self.files.entry((file.path, file.checksum));
        let id = Id::from_index(entry.index());
        entry.or_default().extend(file.lines);
        id
    }

    pub fn function(&mut self, function: Function) -> FunctionId {
        Id::from_index(self.functions.insert_full(function).0)
    }

    /// A frame that stands for no code.
    pub fn label(&mut self, name: &str) -> FunctionId {
        self.pseudo_function(name, Role::Label)
    }

    pub(crate) fn pseudo_function(&mut self, name: &str, role: Role) -> FunctionId {
        let nowhere = self.object(Object::default());
        self.function(Function { role, ..Function::new(name, nowhere) })
    }

    pub fn position(&mut self, position: Position) -> PositionId {
        Id::from_index(self.positions.insert_full(position).0)
    }

    /// Sites that are added in order of address make a smaller file.
    pub fn site(&mut self, site: Site) -> SiteId {
        let Self { sites, site_ids, hasher, .. } = self;
        site_ids.resize_with(site_ids.len().max(site.function.index() + 1), HashTable::new);
        let ids = &mut site_ids[site.function.index()];
        *match ids.entry(hasher.hash_one(site), |&id| sites[id] == site, |&id| hasher.hash_one(sites[id])) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacancy) => vacancy.insert(sites.push(site)).into_mut(),
        }
    }

    /// Sets the source of a function that was entered without one.
    pub fn locate_function(&mut self, function: FunctionId, source: (FileId, u32)) {
        self.late_sources.push((function, source));
    }

    /// Sets the position of a site that was entered without one.
    pub fn locate_site(&mut self, site: SiteId, position: PositionId) {
        self.late_positions.push((site, position));
    }

    pub(crate) fn finish(self) -> Catalog {
        let files = self.files.into_iter().map(|((path, checksum), lines)| SourceFile { path, checksum, lines });
        let mut catalog = Catalog {
            objects: self.objects.into_iter().collect(),
            files: files.collect(),
            functions: self.functions.into_iter().collect(),
            positions: self.positions.into_iter().collect(),
            sites: self.sites,
        };
        for (function, source) in self.late_sources {
            catalog.functions[function].source = Some(source);
        }
        for (site, position) in self.late_positions {
            catalog.sites[site].position = Some(position);
        }
        catalog
    }
}
