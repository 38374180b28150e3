//! Finds or makes the translation of a guest address.

use super::{Mapping, Space, despite_keys};
use crate::cache::{Entry, ExitId};
use crate::os::{PAGE, guest, page_down};
use crate::signals::Exception;
use crate::thread::Thread;
use crate::{fatal, journal, repeatable};
use abacist_protocol::record::Span;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::chain::Ending;
use abacist_x86::events::Function;
use abacist_x86::region::Arrival;
use abacist_x86::{MAX_SOURCE, Request, Untranslatable, bare};
use core::sync::atomic::Ordering::Relaxed;

const LONGEST_INSTRUCTION: u64 = 15;
/// A change to any of a checked region costs all of it, and checks are bulky.
const MAX_CHECKED_SOURCE: u64 = 256;

/// Where a thread is going, and by what way.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub address: GuestAddress,
    pub arrival: Arrival,
    /// The branch to link, so that it needs no engine next time.
    pub exit: Option<ExitId>,
    /// In a traced run, the function at the address.
    pub function: Option<&'a Function>,
    /// Whether it leads to a [`Step`](crate::steps::Step).
    pub is_step: bool,
}

impl Space {
    /// The block at the end of a route, which is made ready for others to take.
    pub fn reach(&mut self, route: Route) -> Result<Entry, Exception> {
        let (block, way_in) = match self.cache.block(route.address) {
            Some(block) => (block, self.way_into(block, route)),
            None => {
                let way_in = self.translate(route)?;
                (self.cache.block(route.address).expect("a new region starts with a block"), way_in)
            }
        };
        if let Some(exit) = route.exit {
            self.cache.link(exit, way_in);
        }
        Ok(block)
    }

    fn way_into(&mut self, block: Entry, route: Route) -> Entry {
        let Route { address, arrival, function, .. } = route;
        let existing = match arrival {
            Arrival::Plain => Some(block),
            Arrival::Crossing | Arrival::BareCall => route.exit.is_none().then_some(block),
            Arrival::Call => self.cache.callee(address),
            Arrival::Indirect(kind) => self.cache.has_pad(kind, address).then_some(block),
        };
        existing.unwrap_or_else(|| {
            self.translator.adapt(
                arrival,
                address,
                function,
                self.cache.address(block),
                self.cache.next_address(arrival),
            );
            self.cache.place_adapter(address, arrival, self.translator.region(), block)
        })
    }

    /// For a thread that came to the engine only to say that its code is hot.
    pub fn notice_heat(&mut self, thread: &Thread) {
        if !(self.cache.host().watches.allows_chains() && self.cache.is_worth_learning()) {
            return;
        }
        let counters = thread.block.counters.words();
        let ending = |address, len| {
            let code = &mut [0; MAX_SOURCE][..usize::from(len)];
            despite_keys(|| guest::read_bytes(address, code)).ok()?;
            Ending::of(code, address)
        };
        self.cache.learn(|counter| counters[counter as usize].load(Relaxed) as i64, ending);
    }

    /// Before a bare call of `routine`.
    pub fn expect_bare_return(&mut self, routine: GuestAddress) {
        let mut code = [0; MAX_SOURCE];
        // What cannot be read stays zero, which is no return.
        let _ = despite_keys(|| guest::read_bytes(routine, &mut code));
        if let Some(offset) = bare::return_offset(&code) {
            self.cache.make_return_bare(routine + offset);
        }
    }

    /// Code that may change never takes a jump's place, or each change would retire its predecessor too.
    fn place_for(&self, route: Route) -> CacheAddress {
        let is_settled = |(_, mapping): (_, &Mapping)| mapping.file.is_some() && !mapping.is_writable();
        let exit = route.exit.filter(|_| self.visitors == 0 && route.arrival == Arrival::Plain);
        let in_place = exit.and_then(|exit| self.cache.address_in_place_of(exit));
        let in_place = in_place.filter(|_| self.mappings.at(route.address).is_some_and(is_settled));
        in_place.unwrap_or_else(|| self.cache.next_address(route.arrival))
    }

    pub(super) fn translate(&mut self, route: Route) -> Result<Entry, Exception> {
        let (len, checked) = self.window(route.address)?;
        let mut outcome = self.translate_window(route, len, checked)?;
        if matches!(outcome, Err(Untranslatable::Truncated)) && len < LONGEST_INSTRUCTION {
            // The instruction runs on into memory of another kind.
            self.window(route.address + len)?;
            outcome = self.translate_window(route, LONGEST_INSTRUCTION, true)?;
        }
        outcome.map_err(|reason| match reason {
            Untranslatable::Unsupported(what) => fatal::unsupported(what),
            Untranslatable::Truncated | Untranslatable::Undecodable => {
                journal::note("The program got SIGILL for bytes that are no instruction that abacist knows.");
                Exception::invalid_instruction(route.address)
            }
        })
    }

    /// How many bytes from `address` on may go into one region, and whether that must check them.
    fn window(&mut self, address: GuestAddress) -> Result<(u64, bool), Exception> {
        let Some((start, mapping)) = self.mappings.at(address).filter(|(_, mapping)| mapping.is_executable()) else {
            return Err(Exception::not_executable(address));
        };
        let (len, checked) = if mapping.is_watchable() {
            (page_down(address.0) + PAGE - address.0, !self.try_to_protect(address, mapping.protection))
        } else {
            (start + mapping.len - address, mapping.volatile)
        };
        Ok((len.min(if checked { MAX_CHECKED_SOURCE } else { MAX_SOURCE as u64 }), checked))
    }

    fn translate_window(
        &mut self,
        route: Route,
        len: u64,
        checked: bool,
    ) -> Result<Result<Entry, Untranslatable>, Exception> {
        let Route { address, arrival, function, .. } = route;
        let mut buffer = [0; MAX_SOURCE];
        let mut source = &mut buffer[..len as usize];
        let mut unreadable = None;
        if let Err(fault) = despite_keys(|| guest::read_bytes(address, source)) {
            // A mapping may reach past the end of its file.
            let next_page = GuestAddress(page_down(address.0) + PAGE);
            source = &mut source[..(next_page - address).min(len) as usize];
            despite_keys(|| guest::read_bytes(address, source)).map_err(|fault| Exception::fetch(address, fault))?;
            unreadable = Some(Exception::fetch(next_page, fault));
        }

        let first_counter = self.counters.next();
        let request = Request {
            address,
            source,
            checked,
            reads_have_effects: self.has_device,
            pretence: self.processor.pretence,
            arrival,
            is_step: route.is_step,
            function,
            at: self.place_for(route),
            literals_at: self.cache.next_literal(),
            first_counter,
        };
        match (self.translator.translate(&request, &self.cache), unreadable) {
            (Err(Untranslatable::Truncated), Some(exception)) => return Err(exception),
            (Err(reason), _) => return Ok(Err(reason)),
            (Ok(()), _) => {}
        }
        let region = self.translator.region();
        if repeatable::is_on() {
            self.repeatable.weights.add(first_counter, &region.blocks);
        }
        let spans = region.blocks.iter().map(|block| Span {
            len: block.source.len | if block.leads_on { Span::LEADS_ON } else { 0 },
            ..block.source
        });
        let source = &source[..region.source_len.into()];
        self.counters.define_code(&self.mappings, self.generation, address, spans, source);
        if route.is_step {
            self.steps.examine(source, address);
        }
        for tally in &region.tallies {
            self.counters.define_tally(tally.record(first_counter));
        }
        Ok(Ok(self.cache.place(&request, region)))
    }
}
