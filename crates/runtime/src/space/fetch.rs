//! Finds or makes the translation of a guest address.

use super::{Space, despite_keys};
use crate::cache::{Entry, ExitId};
use crate::os::{PAGE, guest, page_down};
use crate::signals::Exception;
use crate::{fatal, journal};
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::region::Arrival;
use abacist_x86::{MAX_SOURCE, Request, Untranslatable};

const LONGEST_INSTRUCTION: u64 = 15;
/// A change to any of a checked region costs all of it, and checks are bulky.
const MAX_CHECKED_SOURCE: u64 = 256;

impl Space {
    /// The block at `address`, with whatever `arrival` needs in front of it. `exit` is the way that the thread came.
    pub fn reach(&mut self, address: GuestAddress, arrival: Arrival, exit: Option<ExitId>) -> Result<Entry, Exception> {
        let Some(block) = self.cache.block(address) else { return self.translate(address, arrival, exit) };
        let is_ready = match arrival {
            Arrival::Plain => true,
            Arrival::Call => self.cache.callee(address).is_some(),
            Arrival::Indirect(kind) => self.cache.has_pad(kind, address),
        };
        if !is_ready {
            self.translator.adapt(arrival, address, self.cache.address(block), self.cache.next_address(arrival));
            self.cache.place_adapter(address, arrival, self.translator.region(), block);
        }
        Ok(block)
    }

    fn translate(&mut self, address: GuestAddress, arrival: Arrival, exit: Option<ExitId>) -> Result<Entry, Exception> {
        let (len, checked) = self.window(address)?;
        // Code that may change stays apart, or it would take its predecessor along each time.
        let is_settled =
            self.mappings.at(address).is_some_and(|(_, mapping)| mapping.file.is_some() && !mapping.is_writable());
        let in_place =
            exit.filter(|_| self.visitors == 0 && is_settled).and_then(|exit| self.cache.address_in_place_of(exit));
        let at = in_place.unwrap_or_else(|| self.cache.next_address(arrival));
        let mut outcome = self.translate_window(address, arrival, at, len, checked)?;
        if outcome == Err(Untranslatable::Truncated) && len < LONGEST_INSTRUCTION {
            // The instruction runs on into memory of another kind.
            self.window(address + len)?;
            outcome = self.translate_window(address, arrival, at, LONGEST_INSTRUCTION, true)?;
        }
        match outcome {
            Ok(()) => Ok(self.cache.block(address).expect("a new region starts with a block")),
            Err(Untranslatable::Unsupported(what)) => fatal::unsupported(what),
            Err(Untranslatable::Truncated | Untranslatable::Undecodable) => {
                journal::note("The program got SIGILL for bytes that are no instruction that abacist knows.");
                Err(Exception::invalid_instruction(address))
            }
        }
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
        address: GuestAddress,
        arrival: Arrival,
        at: CacheAddress,
        len: u64,
        checked: bool,
    ) -> Result<Result<(), Untranslatable>, Exception> {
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
            arrival,
            at,
            literals_at: self.cache.next_literal(),
            first_counter,
        };
        match (self.translator.translate(&request, &self.cache), unreadable) {
            (Err(Untranslatable::Truncated), Some(exception)) => return Err(exception),
            (Err(reason), _) => return Ok(Err(reason)),
            (Ok(()), _) => {}
        }
        let region = self.translator.region();
        let spans = region.blocks.iter().map(|block| block.source);
        let source = &source[..region.source_len.into()];
        self.counters.define_code(&self.mappings, self.generation, address, spans, source);
        self.cache.place(&request, region);
        Ok(Ok(()))
    }
}
