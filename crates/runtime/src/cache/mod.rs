//! The code cache: where translations live, how they are found and joined, and how they are retired.
//!
//! Threads run it while one of them, holding the lock of the space, changes it. So code is complete before anything
//! leads to it, each change to live code is one store, and nothing is reused until [`Cache::clear`].

mod biases;
mod entries;
mod links;
mod pads;
mod retire;

pub use entries::AddressMap;
pub use links::{Exit, ExitId};

use crate::os::code::CodeMemory;
use crate::os::memory::Reservation;
use crate::os::{miss, page_down, switch};
use abacist_protocol::record::Span;
use abacist_protocol::store::{CounterId, Watches};
use abacist_protocol::trace::FunctionNumber;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::chain::Bias;
use abacist_x86::memory::Routines;
use abacist_x86::region::{Arrival, Block, CallSite, ExitKind, Indirect};
use abacist_x86::state_map::Point;
use abacist_x86::{Existing, Host, MAX_CODE, Region, Request};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use biases::Biases;
use core::ops::Range;
use entries::Entries;
use links::Links;
use pads::Pads;

/// No region needs more for its stubs and literals.
const STUB_AND_LITERAL_ROOM: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RegionId(u32);

/// A way into a region, as a distance from the start of the cache.
#[derive(Clone, Copy)]
pub struct Entry {
    code: u32,
    pub region: RegionId,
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
    first_source_byte: u32,
    function: FunctionNumber,
    /// The heads of three lists: the exits linked to it, its pads, and the regions that lead into it
    /// in ways that cannot be undone.
    incoming: Option<ExitId>,
    pads: u32,
    dependants: Option<u32>,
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
    /// The blocks of its chain that have run and are not counted, or that are counted and have yet to.
    pub unsettled: Option<Unsettled>,
}

/// Whole blocks of a chain: all from one counter on, less all from another on.
pub struct Unsettled {
    pub added: Option<CounterId>,
    pub taken_back: CounterId,
    pub instructions: i64,
}

pub struct Cache {
    memory: CodeMemory,
    /// Exit stubs lie below this address, and regions above.
    base: CacheAddress,
    used: u32,
    /// They grow towards the stubs.
    literals: Range<CacheAddress>,
    /// The jump that ends the newest region, and where it starts.
    final_jump: Option<(ExitId, u32)>,
    host: Host,
    regions: Vec<Placed>,
    blocks: Vec<Block>,
    points: Vec<Point>,
    /// Kept only with a running total, whose corrections must count instructions.
    sources: Vec<u8>,
    entries: Entries,
    pub biases: Biases,
    links: Links,
    pads: Pads,
    /// For each page, the latest region that starts on it.
    pages: BTreeMap<GuestAddress, RegionId>,
    bare_returns: BTreeSet<GuestAddress>,
    /// A dependant, and the next in its list.
    dependencies: Vec<(RegionId, Option<u32>)>,
}

impl Cache {
    pub fn new(
        memory: CodeMemory,
        stub_bytes: u64,
        tables: Reservation,
        nodes: Reservation,
        fast_loop: bool,
        watches: Watches,
        routines: Routines,
    ) -> Self {
        let pads = Pads::new(tables, nodes);
        let base = memory.range().start + stub_bytes;
        Self {
            host: Host {
                anchor: switch::anchor(),
                tables: pads.table_addresses(),
                misses: Indirect::ALL.map(miss::from_pad),
                rises: miss::rises(),
                watches,
                fast_loop,
                memory: routines,
            },
            literals: memory.range().start..memory.range().start,
            final_jump: None,
            links: Links::new(base),
            memory,
            base,
            used: 0,
            regions: Vec::new(),
            blocks: Vec::new(),
            points: Vec::new(),
            sources: Vec::new(),
            entries: Entries::default(),
            biases: Biases::default(),
            pads,
            pages: BTreeMap::new(),
            bare_returns: BTreeSet::new(),
            dependencies: Vec::new(),
        }
    }

    pub fn host(&self) -> Host {
        self.host
    }

    /// Retires all code, since it does not watch for these too.
    pub fn watch_for(&mut self, watches: Watches) {
        self.host.watches = self.host.watches.with(watches);
        self.retire_all();
    }

    /// Where regions may lie.
    pub fn extent(&self) -> Range<CacheAddress> {
        self.base..self.memory.range().end
    }

    pub fn is_full(&self) -> bool {
        self.extent().end - self.base < u64::from(self.used) + 2 * MAX_CODE as u64
            || self.links.lowest_stub() < self.literals.end + STUB_AND_LITERAL_ROOM
            || self.pads.is_full()
    }

    /// Where the next code that is entered this way will be placed.
    pub fn next_address(&self, arrival: Arrival) -> CacheAddress {
        self.base + u64::from(self.used).next_multiple_of(if arrival == Arrival::Plain { 1 } else { 16 })
    }

    /// Where the target of an exit can be placed so that control simply runs on into it. No thread may be in the cache.
    pub fn address_in_place_of(&self, exit: ExitId) -> Option<CacheAddress> {
        self.final_jump.filter(|&(last, _)| last == exit).map(|(_, start)| self.base + start.into())
    }

    pub fn next_exit(&self) -> ExitId {
        self.links.next_id()
    }

    pub fn next_literal(&self) -> CacheAddress {
        self.literals.end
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

    /// Returns the way in for the request's arrival.
    pub fn place(&mut self, request: &Request, region: &Region) -> Entry {
        let Request { address: guest, arrival, at, first_counter, .. } = *request;
        let id = RegionId(self.regions.len() as u32);
        let replaced = self.final_jump.filter(|&(_, start)| self.base + start.into() == at);
        let code = self.append(at, region);
        self.regions.push(Placed {
            guest,
            code,
            source_len: region.source_len,
            live: true,
            first_counter,
            first_block: self.blocks.len() as u32,
            first_point: self.points.len() as u32,
            first_exit: self.links.next_id(),
            first_source_byte: self.sources.len() as u32,
            function: request.function.map(|function| function.number).unwrap_or_default(),
            incoming: None,
            pads: 0,
            dependants: None,
            neighbour: self.pages.insert(GuestAddress(page_down(guest.0)), id),
        });
        self.blocks.extend_from_slice(&region.blocks);
        self.points.extend_from_slice(&region.points);
        if self.host.watches.keeps_total() {
            self.sources.extend_from_slice(&request.source[..region.source_len.into()]);
        }
        let entry_at = |offset: u16| Entry { code: code + u32::from(offset), region: id };
        for block in region.blocks.iter().filter(|block| block.depth == 0 && !request.is_step) {
            let is_live = |entry: Entry| self.regions[entry.region.0 as usize].live;
            self.entries.offer_block(guest + block.source.start.into(), entry_at(block.code), is_live);
        }
        for &sequence in &region.borrowed_calls {
            let lender = self.region_at(sequence).expect("a borrowed call lies in a region");
            self.add_dependant(lender, id);
        }
        if let Some((exit, _)) = replaced {
            self.links.cancel(exit);
            self.add_dependant(id, self.links.get(exit).region);
        }

        for exit in &region.exits {
            let site = self.address(entry_at(exit.site));
            let exit_id = self.links.add(Exit { target: exit.target, kind: exit.kind, region: id }, site);
            let known = match exit.kind {
                _ if request.is_step => None,
                ExitKind::Jump if request.function.is_some_and(|function| !function.extent.contains(&exit.target)) => {
                    None
                }
                ExitKind::Jump => self.block(exit.target),
                ExitKind::Call => self.callee(exit.target),
                _ => None,
            };
            match known {
                Some(entry) => self.link(exit_id, entry),
                None => self.links.lead_to_engine(&mut self.memory, &self.host, exit_id),
            }
        }
        self.final_jump = region.final_jump.and_then(|start| Some((self.links.last()?, entry_at(start).code)));
        self.publish(guest, arrival, region, entry_at(0))
    }

    /// Adds another way to arrive at `block`, which lasts as long as that block does.
    pub fn place_adapter(&mut self, guest: GuestAddress, arrival: Arrival, adapter: &Region, block: Entry) -> Entry {
        let code = self.append(self.next_address(arrival), adapter);
        self.publish(guest, arrival, adapter, Entry { code, ..block })
    }

    fn add_dependant(&mut self, region: RegionId, dependant: RegionId) {
        let next = self.regions[region.0 as usize].dependants.replace(self.dependencies.len() as u32);
        self.dependencies.push((dependant, next));
    }

    fn append(&mut self, at: CacheAddress, region: &Region) -> u32 {
        self.memory.write(at, &region.code);
        self.memory.write(self.literals.end, bytemuck::cast_slice(&region.literals));
        self.literals.end = self.literals.end + size_of_val(&region.literals[..]) as u64;
        self.final_jump = None;
        self.used = (at - self.base) as u32 + region.code.len() as u32;
        (at - self.base) as u32
    }

    fn publish(&mut self, guest: GuestAddress, arrival: Arrival, region: &Region, start: Entry) -> Entry {
        let entry = Entry { code: start.code + u32::from(region.entry), ..start };
        if arrival == Arrival::Call {
            self.entries.set_callee(guest, entry);
        }
        let address = self.address(start);
        for pad in &region.pads {
            self.pads.add(pad, address, &mut self.regions[start.region.0 as usize].pads);
        }
        entry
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

    pub fn source(&self, region: RegionId) -> &[u8] {
        self.share(&self.sources, region, |placed| placed.first_source_byte)
    }

    pub fn function(&self, region: RegionId) -> FunctionNumber {
        self.regions[region.0 as usize].function
    }

    /// `None` where the state map has no point.
    pub fn locate(&self, address: CacheAddress) -> Option<Position> {
        let region = self.region_at(address)?;
        let placed = &self.regions[region.0 as usize];
        let offset = u16::try_from(address - self.base - u64::from(placed.code)).ok()?;
        let point = Point::find(self.share(&self.points, region, |placed| placed.first_point), offset)?;
        let (blocks, index) = (self.share(&self.blocks, region, |placed| placed.first_block), usize::from(point.block));
        let counter = |index: usize| CounterId(placed.first_counter.0 + index as u32);
        let unsettled = |added: Option<usize>, taken_back: usize| Unsettled {
            added: added.map(counter),
            taken_back: counter(taken_back),
            instructions: added.map_or(0, |head| i64::from(blocks[head].instructions))
                - i64::from(blocks[taken_back].instructions),
        };
        let Block { source: block, depth, leads_on, .. } = blocks[index];
        let unsettled = match point.counted {
            true => leads_on.then(|| unsettled(None, index + 1)),
            false => (depth > 0).then(|| unsettled(Some(index - usize::from(depth)), index)),
        };
        Some(Position {
            pc: placed.guest + point.source.into(),
            point,
            region,
            block,
            counter: counter(index),
            unsettled,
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
    fn is_bare_return(&self, address: GuestAddress) -> bool {
        self.bare_returns.contains(&address)
    }

    #[inline]
    fn bias(&self, end: GuestAddress) -> Option<Bias> {
        self.biases.of(end)
    }

    #[inline]
    fn call_sequence(&self, site: CallSite, return_address: GuestAddress) -> Option<CacheAddress> {
        self.pads.call_sequence(site, return_address)
    }
}
