//! What the engine knows of the guest's memory: all that is executable, and all that would need special care if it
//! became so. The rest is private, anonymous data, or nothing.

use super::Module;
use abacist_protocol::{FileOffset, GuestAddress};
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use linux_raw_sys::general as k;

#[derive(Clone)]
pub struct Mapping {
    pub len: u64,
    /// As the guest asked for it.
    pub protection: u32,
    /// The file, and where in it the mapping starts.
    pub file: Option<(Arc<Module>, FileOffset)>,
    /// Its contents can change in ways that write protection would not reveal, or it must stay writable.
    pub volatile: bool,
    /// It may notice being read.
    pub is_device: bool,
}

impl Mapping {
    pub fn anonymous(len: u64, protection: u32) -> Self {
        Self { len, protection, file: None, volatile: false, is_device: false }
    }

    pub fn is_executable(&self) -> bool {
        self.protection & k::PROT_EXEC != 0
    }

    pub fn is_writable(&self) -> bool {
        self.protection & k::PROT_WRITE != 0
    }

    /// Whether write protection is both needed and enough to notice changes to its code.
    pub fn is_watchable(&self) -> bool {
        self.is_executable() && self.is_writable() && !self.volatile
    }

    pub fn is_plain_data(&self) -> bool {
        !self.is_executable() && !self.volatile && self.file.is_none()
    }

    fn split_off(&mut self, len: u64) -> Self {
        let file = self.file.clone().map(|(module, offset)| (module, offset + len));
        let rest = Self { len: self.len - len, file, ..*self };
        self.len = len;
        rest
    }
}

/// By start address.
#[derive(Default)]
pub struct Mappings(BTreeMap<GuestAddress, Mapping>);

impl Mappings {
    /// The mapping that holds an address, and its start.
    #[inline]
    pub fn at(&self, address: GuestAddress) -> Option<(GuestAddress, &Mapping)> {
        let (&start, mapping) = self.0.range(..=address).next_back()?;
        (address - start < mapping.len).then_some((start, mapping))
    }

    pub fn all(&self) -> impl Iterator<Item = &Mapping> {
        self.0.values()
    }

    pub fn overlapping(&self, range: &Range<GuestAddress>) -> impl Iterator<Item = &Mapping> {
        let below = self.0.range(..range.end).rev();
        below.take_while(|&(&start, mapping)| start + mapping.len > range.start).map(|(_, mapping)| mapping)
    }

    pub fn holds_code(&self, range: &Range<GuestAddress>) -> bool {
        self.overlapping(range).any(Mapping::is_executable)
    }

    /// The lowest address of the stack that holds `address`, which earlier calls may have split into pieces.
    pub fn start_of_stack(&self, address: GuestAddress) -> GuestAddress {
        let piece = |address| self.at(address).filter(|(_, mapping)| mapping.volatile).map(|(start, _)| start);
        core::iter::successors(piece(address), |&start| piece(start - 1)).last().unwrap_or(address)
    }

    fn split_at(&mut self, address: GuestAddress) {
        if let Some((&start, mapping)) = self.0.range_mut(..address).next_back()
            && address - start < mapping.len
        {
            let rest = mapping.split_off(address - start);
            self.0.insert(address, rest);
        }
    }

    /// Removes a range, and returns pieces that cover it, with plain data where nothing was known.
    pub fn take(&mut self, range: &Range<GuestAddress>) -> Vec<(GuestAddress, Mapping)> {
        self.split_at(range.start);
        self.split_at(range.end);
        let data = |range: Range<GuestAddress>| (range.start, Mapping::anonymous(range.end - range.start, 0));
        let (mut pieces, mut covered) = (Vec::new(), range.start);
        for (start, mapping) in self.0.extract_if(range.clone(), |_, _| true) {
            pieces.extend((covered < start).then(|| data(covered..start)));
            covered = start + mapping.len;
            pieces.push((start, mapping));
        }
        pieces.extend((covered < range.end).then(|| data(covered..range.end)));
        pieces
    }

    pub fn insert(&mut self, start: GuestAddress, mapping: Mapping) {
        self.take(&(start..start + mapping.len));
        if mapping.len > 0 && !mapping.is_plain_data() {
            self.0.insert(start, mapping);
        }
    }
}
