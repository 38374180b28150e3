//! Finds translated code by its guest address.

use super::Entry;
use abacist_protocol::GuestAddress;
use core::hash::{BuildHasherDefault, Hasher};
use hashbrown::HashMap;

/// Keeps neighbouring addresses in neighbouring buckets: a region's blocks and targets are looked up together.
#[derive(Default)]
pub struct NearbyHasher(u64);

impl Hasher for NearbyHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys are addresses");
    }

    #[inline]
    fn write_u64(&mut self, address: u64) {
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let bucket = ((address >> 8).wrapping_mul(GOLDEN) >> 32) + (address >> 4 & 15);
        // The table takes its tags from the top bits.
        self.0 = address.wrapping_mul(GOLDEN) & 0x7f << 57 | bucket;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub type AddressMap<T> = HashMap<GuestAddress, T, BuildHasherDefault<NearbyHasher>>;

/// An entry outlasts its region, until another replaces it.
#[derive(Default)]
pub struct Entries {
    blocks: AddressMap<Entry>,
    /// Those that expect a real call.
    callees: AddressMap<Entry>,
}

impl Entries {
    #[inline]
    pub fn block(&self, address: GuestAddress) -> Option<Entry> {
        self.blocks.get(&address).copied()
    }

    #[inline]
    pub fn callee(&self, address: GuestAddress) -> Option<Entry> {
        self.callees.get(&address).copied()
    }

    /// An earlier block at that address stays while it is live, since other code already leads to it.
    #[inline]
    pub fn offer_block(&mut self, address: GuestAddress, entry: Entry, is_live: impl Fn(Entry) -> bool) {
        let known = self.blocks.entry(address).or_insert(entry);
        if !is_live(*known) {
            *known = entry;
        }
    }

    pub fn set_callee(&mut self, address: GuestAddress, entry: Entry) {
        self.callees.insert(address, entry);
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.callees.clear();
    }
}
