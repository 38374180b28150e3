//! The tables and chains through which indirect branches find their pads without a lock.

use crate::os::memory::Reservation;
use crate::os::miss::{self, Node};
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::region::{CallSite, Indirect, Pad};
use alloc::{vec, vec::Vec};
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

const BUCKETS: usize = 1 << 16;
/// No region has more.
const MOST_PADS: usize = 257;

/// What only the engine needs to know of a [`Node`].
#[derive(Clone, Copy, Default)]
struct Detail {
    /// The call that returns to the pad, and how far before the pad its sequence starts.
    call: Option<(CallSite, u16)>,
    /// The next node of the same region, or 0.
    sibling: u32,
}

pub struct Pads {
    tables: &'static [[AtomicU64; BUCKETS]],
    heads: &'static [AtomicU32; BUCKETS],
    nodes: &'static [Node],
    details: Vec<Detail>,
}

fn bucket(address: GuestAddress) -> usize {
    address.0 as usize % BUCKETS
}

impl Pads {
    pub fn new(mut tables: Reservation, nodes: Reservation) -> Self {
        tables.prefer_huge_pages(0..tables.len());
        let pads = Self {
            tables: tables.take(size_of::<[[AtomicU64; BUCKETS]; Indirect::ALL.len()]>() as u64).into_slice(),
            heads: &tables.into_slice()[0],
            nodes: nodes.into_slice(),
            details: vec![Detail::default()],
        };
        pads.empty_tables();
        miss::publish(pads.heads, pads.nodes);
        pads
    }

    fn empty_tables(&self) {
        for (kind, table) in Indirect::ALL.into_iter().zip(self.tables) {
            let empty = miss::without_pad(kind).0;
            table.iter().for_each(|entry| entry.store(empty, Relaxed));
        }
    }

    pub fn table_addresses(&self) -> [u32; 3] {
        Indirect::ALL.map(|kind| self.tables[kind as usize].as_ptr() as u32)
    }

    pub fn is_full(&self) -> bool {
        self.details.len() + MOST_PADS > self.nodes.len()
    }

    /// The indices of the nodes in the chain of `address`.
    #[inline]
    fn chain(&self, address: GuestAddress) -> impl Iterator<Item = usize> {
        let head = self.heads[bucket(address)].load(Relaxed) as usize;
        let next = |&index: &usize| Some(self.nodes[index].next.load(Relaxed) as usize);
        core::iter::successors(Some(head), next).take_while(|&index| index != 0)
    }

    #[inline]
    fn matching(&self, kind: Indirect, address: GuestAddress) -> impl Iterator<Item = usize> {
        self.chain(address).filter(move |&index| {
            let node = &self.nodes[index];
            node.guest.load(Relaxed) == address.0 && node.kind.load(Relaxed) == kind as u32
        })
    }

    pub fn has(&self, kind: Indirect, address: GuestAddress) -> bool {
        self.matching(kind, address).next().is_some()
    }

    #[inline]
    pub fn call_sequence(&self, site: CallSite, return_address: GuestAddress) -> Option<CacheAddress> {
        self.matching(Indirect::Return, return_address).find_map(|index| {
            let (_, distance) = self.details[index].call.filter(|&(other, _)| other == site)?;
            Some(CacheAddress(self.nodes[index].pad.load(Relaxed) - u64::from(distance)))
        })
    }

    /// `code` is where the pad's region starts, and `list` is the list of the region that it leads into.
    pub fn add(&mut self, pad: &Pad, code: CacheAddress, list: &mut u32) {
        let index = self.details.len() as u32;
        let call = pad.call.map(|(site, sequence)| (site, pad.start - sequence));
        self.details.push(Detail { call, sibling: core::mem::replace(list, index) });

        let address = code + pad.start.into();
        let (head, entry) = (&self.heads[bucket(pad.guest)], &self.tables[pad.kind as usize][bucket(pad.guest)]);
        let node = &self.nodes[index as usize];
        node.guest.store(pad.guest.0, Relaxed);
        node.pad.store(address.0, Relaxed);
        node.next.store(head.load(Relaxed), Relaxed);
        node.kind.store(pad.kind as u32, Relaxed);
        node.entry.store(entry.as_ptr() as u32, Relaxed);
        node.matched.store((pad.matched - pad.start).into(), Relaxed);
        head.store(index, Release);
        entry.store(address.0, Release);
    }

    /// A removed node keeps its contents, for a thread that is walking its chain.
    pub fn remove_all(&mut self, mut list: u32) {
        while list != 0 {
            let node = &self.nodes[list as usize];
            let guest = GuestAddress(node.guest.load(Relaxed));
            let pointers = self.chain(guest).map(|index| &self.nodes[index].next);
            let mut pointers = core::iter::once(&self.heads[bucket(guest)]).chain(pointers);
            if let Some(pointer) = pointers.find(|pointer| pointer.load(Relaxed) == list) {
                pointer.store(node.next.load(Relaxed), Release);
            }
            self.reset_entry(Indirect::ALL[node.kind.load(Relaxed) as usize], guest);
            list = self.details[list as usize].sibling;
        }
    }

    pub fn reset_entry(&self, kind: Indirect, address: GuestAddress) {
        self.tables[kind as usize][bucket(address)].store(miss::without_pad(kind).0, Relaxed);
    }

    /// All nodes must have been removed.
    pub fn clear(&mut self) {
        self.details.truncate(1);
        self.empty_tables();
    }
}
