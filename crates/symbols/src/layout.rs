//! Reconciles symbols, labels, stubs and unwind ranges into one list of functions that do not overlap.

use crate::elf::{self, SymbolTable};
use object::LittleEndian as LE;
use object::elf::{STB_LOCAL, STT_FUNC, STT_GNU_IFUNC, STT_NOTYPE};

/// A claim that a range of addresses is one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: u64,
    pub end: u64,
    pub origin: Origin,
}

/// Who makes the claim. A `name` is an offset into a string table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Stub {
        name: u32,
    },
    Symbol {
        name: u32,
        local: bool,
    },
    /// A line of a perf map, or an entry in Go's table.
    Listed {
        name: u32,
    },
    /// A symbol without a size, as assembly has. It lasts until something else starts, or its section ends.
    Label {
        name: u32,
        local: bool,
    },
    /// A part of the PLT that is no one function's.
    Plt,
    UnwindRange,
}

impl Origin {
    /// Of the claims that start together, the lowest wins.
    fn precedence(self) -> u8 {
        match self {
            Self::Stub { .. } => 0,
            Self::Symbol { .. } | Self::Listed { .. } => 1,
            Self::Label { .. } => 2,
            Self::Plt => 3,
            Self::UnwindRange => 4,
        }
    }
}

pub fn symbol_extents(table: &SymbolTable) -> Vec<Extent> {
    let extents = table.symbols().iter().filter_map(|symbol| {
        let section = symbol.st_shndx.get(LE);
        let &(section_end, is_code) = table.sections.get(usize::from(section.0)).filter(|_| section.0 != 0)?;
        let (start, name, local) = (symbol.st_value.get(LE), symbol.st_name.get(LE), symbol.st_bind() == STB_LOCAL);
        let kind = symbol.st_type();
        if name == 0 || !(kind == STT_FUNC || kind == STT_GNU_IFUNC || (kind == STT_NOTYPE && is_code)) {
            return None;
        }
        Some(match symbol.st_size.get(LE) {
            0 => Extent { start, end: section_end, origin: Origin::Label { name, local } },
            size => Extent { start, end: start.saturating_add(size), origin: Origin::Symbol { name, local } },
        })
    });
    extents.collect()
}

/// Sorts the claims and settles their conflicts. `names` holds the names of symbols and labels.
pub fn arrange(mut extents: Vec<Extent>, names: &[u8]) -> Vec<Extent> {
    extents.sort_unstable_by_key(|extent| extent.start);
    extents.retain(|extent| extent.start < extent.end);
    extents.dedup_by(|next, kept| {
        let is_alias = next.start == kept.start;
        if is_alias && is_preferred(next.origin, kept.origin, names) {
            *kept = *next;
        }
        is_alias
    });
    extents.dedup_by(|next, kept| {
        if next.start >= kept.end {
            return false;
        }
        match (kept.origin, next.origin) {
            (Origin::Label { .. } | Origin::UnwindRange, _) => kept.end = next.start,
            (_, Origin::Symbol { .. }) if next.end > kept.end => next.start = kept.end,
            // What lies inside a function is a part of it.
            _ => return true,
        }
        false
    });
    extents.dedup_by(|next, kept| {
        let continues = kept.origin == Origin::Plt && next.origin == Origin::Plt && next.start == kept.end;
        if continues {
            kept.end = next.end;
        }
        continues
    });
    extents.shrink_to_fit();
    extents
}

fn is_preferred(challenger: Origin, holder: Origin, names: &[u8]) -> bool {
    let obscurity = |origin| match origin {
        Origin::Symbol { name, local } | Origin::Label { name, local } => {
            Some(obscurity(elf::string_at(names, name), local))
        }
        _ => None,
    };
    let by_precedence = challenger.precedence().cmp(&holder.precedence());
    by_precedence.then_with(|| obscurity(challenger).cmp(&obscurity(holder))).is_lt()
}

/// Orders aliases so that the one a programmer would write comes first: `free` before `cfree` and `__libc_free`.
pub fn obscurity(name: &[u8], local: bool) -> impl Ord {
    let (name, version) = crate::name::split_version(name);
    let is_obsolete = !version.is_empty() && !version.starts_with(b"@@");
    (is_obsolete, name.iter().take_while(|&&byte| byte == b'_').count(), local, name.len(), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[u8] = b"\0__libc_free\0free\0cf@OLD\0";
    const SYMBOL: Origin = Origin::Symbol { name: 1, local: false };
    const LABEL: Origin = Origin::Label { name: 1, local: false };

    fn arranged(claims: &[(u64, u64, Origin)]) -> Vec<(u64, u64, Origin)> {
        let extents = claims.iter().rev().map(|&(start, end, origin)| Extent { start, end, origin }).collect();
        arrange(extents, NAMES).iter().map(|extent| (extent.start, extent.end, extent.origin)).collect()
    }

    #[test]
    fn the_plainest_alias_wins() {
        let alias = |name| (0, 9, Origin::Symbol { name, local: false });
        assert_eq!(arranged(&[alias(1), alias(13), alias(18), (0, 9, Origin::UnwindRange)]), [alias(13)]);
    }

    #[test]
    fn a_label_lasts_until_the_next_claim_and_does_not_split_a_function() {
        assert_eq!(
            arranged(&[(0, 99, LABEL), (10, 20, SYMBOL), (15, 99, LABEL), (30, 40, Origin::UnwindRange)]),
            [(0, 10, LABEL), (10, 20, SYMBOL), (30, 40, Origin::UnwindRange)]
        );
    }

    #[test]
    fn overlapping_symbols_share_no_byte() {
        assert_eq!(
            arranged(&[(0, 20, SYMBOL), (5, 10, SYMBOL), (15, 30, SYMBOL), (16, 40, SYMBOL)]),
            [(0, 20, SYMBOL), (20, 30, SYMBOL), (30, 40, SYMBOL)]
        );
    }
}
