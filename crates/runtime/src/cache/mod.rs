//! The code cache: where translations live, how they are found and joined, and how they are retired.
//!
//! Threads run it while one of them, holding the lock of the space, changes it. So code is complete before anything
//! leads to it, each change to live code is one store, and nothing is reused until [`Cache::clear`].

mod entries;
mod links;
mod pads;
mod retire;

pub use links::{Exit, ExitId};

use crate::os::code::CodeMemory;
use crate::os::memory::Reservation;
use crate::os::{miss, page_down, switch};
use abacist_protocol::record::Span;
use abacist_protocol::store::CounterId;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::region::{Arrival, Block, CallSite, ExitKind, Indirect};
use abacist_x86::state_map::Point;
use abacist_x86::{Existing, Host, MAX_CODE, Region};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;
use entries::Entries;
use links::Links;
use pads::Pads;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RegionId(u32);

/// A way into a region, as a distance from the start of the cache.
#[derive(Clone, Copy)]
pub struct Entry {
    code: u32,
    region: RegionId,
}

/// A region in the cache. Its blocks and points run up to those of the next.
struct Placed {
    guest: GuestAddress,
    code: u32,
    source_len: u16,
    live: bool,
    first_counter: CounterId,
    first_block: u32,
    first_point: u32,
    first_exit: ExitId,
    /// The heads of three lists: the exits linked to it, its pads, and the regions that borrow its calls.
    incoming: Option<ExitId>,
    pads: u32,
    borrowers: Option<u32>,
    /// Another region that starts on the same page.
    neighbour: Option<RegionId>,
}

/// Where the guest stands when a thread is at some address of the cache.
pub struct Position {
    pub pc: GuestAddress,
    pub point: Point,
    pub region: RegionId,
    pub block: Span,
    pub counter: CounterId,
}

pub struct Cache {
    memory: CodeMemory,
    /// Exit stubs lie below this address, and regions above.
    base: CacheAddress,
    used: u32,
    host: Host,
    regions: Vec<Placed>,
    blocks: Vec<Block>,
    points: Vec<Point>,
    entries: Entries,
    links: Links,
    pads: Pads,
    /// For each page, the latest region that starts on it.
    pages: BTreeMap<GuestAddress, RegionId>,
    /// A borrower, and the next in its list.
    borrowings: Vec<(RegionId, Option<u32>)>,
}

impl Cache {
    pub fn new(memory: CodeMemory, stub_bytes: u64, tables: Reservation, nodes: Reservation, fast_loop: bool) -> Self {
        let pads = Pads::new(tables, nodes);
        let base = memory.range().start + stub_bytes;
        Self {
            host: Host {
                anchor: switch::anchor(),
                tables: pads.table_addresses(),
                misses: Indirect::ALL.map(miss::from_pad),
                fast_loop,
            },
            links: Links::new(memory.range().start..base),
            memory,
            base,
            used: 0,
            regions: Vec::new(),
            blocks: Vec::new(),
            points: Vec::new(),
            entries: Entries::default(),
            pads,
            pages: BTreeMap::new(),
            borrowings: Vec::new(),
        }
    }

    pub fn host(&self) -> Host {
        self.host
    }

    /// Where regions may lie.
    pub fn extent(&self) -> Range<CacheAddress> {
        self.base..self.memory.range().end
    }

    pub fn is_full(&self) -> bool {
        self.extent().end - self.base < u64::from(self.used) + 2 * MAX_CODE as u64
            || self.links.is_full()
            || self.pads.is_full()
    }

    /// Where the next code that is entered this way will be placed.
    pub fn next_address(&mut self, arrival: Arrival) -> CacheAddress {
        if arrival != Arrival::Plain {
            self.used = self.used.next_multiple_of(16);
        }
        self.base + self.used.into()
    }

    pub fn address(&self, entry: Entry) -> CacheAddress {
        self.base + entry.code.into()
    }

    #[inline]
    pub fn block(&self, address: GuestAddress) -> Option<Entry> {
        self.entries.block(address).filter(|entry| self.is_live(entry.region))
    }

    #[inline]
    pub fn callee(&self, address: GuestAddress) -> Option<Entry> {
        self.entries.callee(address).filter(|entry| self.is_live(entry.region))
    }

    pub fn has_pad(&self, kind: Indirect, address: GuestAddress) -> bool {
        self.pads.has(kind, address)
    }

    #[inline]
    pub fn is_live(&self, region: RegionId) -> bool {
        self.regions[region.0 as usize].live
    }

    pub fn exit(&self, id: ExitId) -> Exit {
        self.links.get(id)
    }

    pub fn link(&mut self, exit: ExitId, entry: Entry) {
        let target = self.address(entry);
        self.links.link(&mut self.memory, exit, target, &mut self.regions[entry.region.0 as usize].incoming);
    }

    /// Adds a translation that was made for [`Self::next_address`], and returns its first block.
    pub fn place(&mut self, guest: GuestAddress, arrival: Arrival, region: &Region, first_counter: CounterId) -> Entry {
        let id = RegionId(self.regions.len() as u32);
        let code = self.append(region);
        self.regions.push(Placed {
            guest,
            code,
            source_len: region.source_len,
            live: true,
            first_counter,
            first_block: self.blocks.len() as u32,
            first_point: self.points.len() as u32,
            first_exit: self.links.next_id(),
            incoming: None,
            pads: 0,
            borrowers: None,
            neighbour: self.pages.insert(GuestAddress(page_down(guest.0)), id),
        });
        self.blocks.extend_from_slice(&region.blocks);
        self.points.extend_from_slice(&region.points);
        let entry_at = |offset: u16| Entry { code: code + u32::from(offset), region: id };
        for block in &region.blocks {
            let is_live = |entry: Entry| self.regions[entry.region.0 as usize].live;
            self.entries.offer_block(guest + block.source.start.into(), entry_at(block.code), is_live);
        }
        for &sequence in &region.borrowed_calls {
            let lender = self.region_at(sequence).expect("a borrowed call lies in a region");
            let next = self.regions[lender.0 as usize].borrowers.replace(self.borrowings.len() as u32);
            self.borrowings.push((id, next));
        }

        for exit in &region.exits {
            let site = self.address(entry_at(exit.site));
            let exit_id = self.links.add(Exit { target: exit.target, kind: exit.kind, region: id }, site);
            let known = match exit.kind {
                ExitKind::Jump => self.block(exit.target),
                ExitKind::Call => self.callee(exit.target),
                ExitKind::Service { .. } | ExitKind::Check => None,
            };
            match known {
                Some(entry) => self.link(exit_id, entry),
                None => self.links.lead_to_engine(&mut self.memory, &self.host, exit_id),
            }
        }
        self.publish(guest, arrival, region, entry_at(0));
        entry_at(region.blocks[0].code)
    }

    /// Adds another way to arrive at `block`, which lasts as long as that block does.
    pub fn place_adapter(&mut self, guest: GuestAddress, arrival: Arrival, adapter: &Region, block: Entry) {
        let code = self.append(adapter);
        self.publish(guest, arrival, adapter, Entry { code, ..block });
    }

    fn append(&mut self, region: &Region) -> u32 {
        self.memory.write(self.base + self.used.into(), &region.code);
        self.used += region.code.len() as u32;
        self.used - region.code.len() as u32
    }

    fn publish(&mut self, guest: GuestAddress, arrival: Arrival, region: &Region, start: Entry) {
        if arrival == Arrival::Call {
            self.entries.set_callee(guest, Entry { code: start.code + u32::from(region.entry), ..start });
        }
        let address = self.address(start);
        for pad in &region.pads {
            self.pads.add(pad, address, &mut self.regions[start.region.0 as usize].pads);
        }
    }

    fn region_at(&self, address: CacheAddress) -> Option<RegionId> {
        let following = self.regions.partition_point(|region| u64::from(region.code) <= address - self.base);
        following.checked_sub(1).map(|index| RegionId(index as u32))
    }

    /// The part of `all` that belongs to a region.
    fn share<'a, T>(&self, all: &'a [T], region: RegionId, first: impl Fn(&Placed) -> u32) -> &'a [T] {
        let end = self.regions.get(region.0 as usize + 1).map_or(all.len(), |next| first(next) as usize);
        &all[first(&self.regions[region.0 as usize]) as usize..end]
    }

    /// `None` where the state map has no point.
    pub fn locate(&self, address: CacheAddress) -> Option<Position> {
        let region = self.region_at(address)?;
        let placed = &self.regions[region.0 as usize];
        let offset = u16::try_from(address - self.base - u64::from(placed.code)).ok()?;
        let point = Point::find(self.share(&self.points, region, |placed| placed.first_point), offset)?;
        Some(Position {
            pc: placed.guest + point.source.into(),
            point,
            region,
            block: self.blocks[placed.first_block as usize + usize::from(point.block)].source,
            counter: CounterId(placed.first_counter.0 + u32::from(point.block)),
        })
    }

    /// The target of the direct call that is about to be made at `address`.
    pub fn callee_at(&self, address: CacheAddress, region: RegionId) -> GuestAddress {
        self.links.first_after(self.regions[region.0 as usize].first_exit, address).target
    }
}

impl Existing for Cache {
    #[inline]
    fn has_block(&self, address: GuestAddress) -> bool {
        self.block(address).is_some()
    }

    #[inline]
    fn call_sequence(&self, site: CallSite, return_address: GuestAddress) -> Option<CacheAddress> {
        self.pads.call_sequence(site, return_address)
    }
}
