//! Names PLT stubs after the functions that they lead to.

use crate::arch;
use crate::elf::{self, Elf, SymbolTable};
use crate::layout::{self, Extent, Origin};
use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{Rela64, STT_GNU_IFUNC};

const STUB_SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const RELOCATION_SECTIONS: [&str; 2] = [".rela.plt", ".rela.dyn"];

/// Adds an extent for each stub, and returns the strings that their names index.
pub fn add_stubs(elf: &Elf, dynamic: &SymbolTable, full: &SymbolTable, extents: &mut Vec<Extent>) -> Vec<u8> {
    let mut stubs_by_slot = HashMap::default();
    for (address, bytes) in STUB_SECTIONS.iter().filter_map(|name| elf.load(name)) {
        let len = arch::plt_stub_len(&bytes);
        for (index, stub) in bytes.chunks(len).enumerate() {
            let start = address.saturating_add((index * len) as u64);
            stubs_by_slot.extend(arch::plt_slots(stub, start).map(|slot| (slot, extents.len())));
            extents.push(Extent { start, end: start.saturating_add(stub.len() as u64), origin: Origin::Plt });
        }
    }
    let mut names = Vec::new();
    if stubs_by_slot.is_empty() {
        return names;
    }
    let resolvers = resolver_names(full);
    for (_, bytes) in RELOCATION_SECTIONS.iter().filter_map(|name| elf.load(name)) {
        for relocation in elf::entries::<Rela64<LE>>(&bytes) {
            let Some(&stub) = stubs_by_slot.get(&relocation.r_offset.get(LE)) else { continue };
            let name = if relocation.r_type(LE, false) == arch::RESOLVER_RELOCATION {
                resolvers.get(&(relocation.r_addend.get(LE) as u64)).copied()
            } else {
                let symbol = dynamic.symbols().get(relocation.r_sym(LE, false) as usize);
                symbol.map(|symbol| elf::string_at(&dynamic.names, symbol.st_name.get(LE)))
            };
            if let Some(name) = name.filter(|name| !name.is_empty()) {
                extents[stub].origin = Origin::Stub { name: elf::add_string(&mut names, name) };
            }
        }
    }
    names
}

/// The function that each resolver chooses an implementation of, by the resolver's address.
fn resolver_names(table: &SymbolTable) -> HashMap<u64, &[u8]> {
    let mut names = HashMap::default();
    for symbol in table.symbols().iter().filter(|symbol| symbol.st_type() == STT_GNU_IFUNC) {
        let name = elf::string_at(&table.names, symbol.st_name.get(LE));
        let best = names.entry(symbol.st_value.get(LE)).or_insert(name);
        *best = std::cmp::min_by_key(*best, name, |name| layout::obscurity(name, false));
    }
    names
}
