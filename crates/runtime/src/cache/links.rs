//! The direct branches between regions. Each leads to its target, or through a stub to the engine.

use super::RegionId;
use crate::os::code::CodeMemory;
use crate::os::switch;
use abacist_protocol::{CacheAddress, GuestAddress};
use abacist_x86::region::ExitKind;
use abacist_x86::{Host, STUB_LEN, exit_stub};
use alloc::vec::Vec;
use core::num::NonZeroU32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ExitId(pub NonZeroU32);

#[derive(Clone, Copy)]
pub struct Exit {
    pub target: GuestAddress,
    pub kind: ExitKind,
    pub region: RegionId,
}

struct Link {
    exit: Exit,
    /// The distance from the base to the branch's displacement.
    site: u32,
    is_linked: bool,
    /// Another exit that is linked to the same region.
    next: Option<ExitId>,
}

pub struct Links {
    /// Stubs grow down from here, and code up.
    base: CacheAddress,
    all: Vec<Link>,
}

impl ExitId {
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl Links {
    pub fn new(base: CacheAddress) -> Self {
        Self { base, all: Vec::new() }
    }

    pub fn lowest_stub(&self) -> CacheAddress {
        self.base - (self.all.len() * STUB_LEN) as u64
    }

    pub fn last(&self) -> Option<ExitId> {
        NonZeroU32::new(self.all.len() as u32).map(ExitId)
    }

    /// For an exit whose branch is gone.
    pub fn cancel(&mut self, id: ExitId) {
        self.all[id.index()].is_linked = true;
    }

    pub fn next_id(&self) -> ExitId {
        ExitId(NonZeroU32::MIN.saturating_add(self.all.len() as u32))
    }

    pub fn get(&self, id: ExitId) -> Exit {
        self.all[id.index()].exit
    }

    /// Of the exits from `first` on, the first whose branch ends after `address`.
    pub fn first_after(&self, first: ExitId, address: CacheAddress) -> Exit {
        let found = self.all[first.index()..].iter().find(|link| u64::from(link.site) > address - self.base);
        found.expect("a call has an exit").exit
    }

    pub fn add(&mut self, exit: Exit, site: CacheAddress) -> ExitId {
        let id = self.next_id();
        self.all.push(Link { exit, site: (site - self.base) as u32, is_linked: false, next: None });
        id
    }

    /// `incoming` is the list of the region that holds `target`.
    pub fn link(&mut self, memory: &mut CodeMemory, id: ExitId, target: CacheAddress, incoming: &mut Option<ExitId>) {
        let link = &mut self.all[id.index()];
        // Two threads may have taken the exit together.
        if !link.is_linked {
            (link.is_linked, link.next) = (true, incoming.replace(id));
            memory.redirect(self.base + link.site.into(), target);
        }
    }

    pub fn lead_to_engine(&mut self, memory: &mut CodeMemory, host: &Host, id: ExitId) {
        let stub = self.base - u64::from(id.0.get()) * STUB_LEN as u64;
        memory.write(stub, &exit_stub(host, stub, id.0.get(), switch::enter()));
        let link = &mut self.all[id.index()];
        link.is_linked = false;
        memory.redirect(self.base + link.site.into(), stub);
    }

    pub fn unlink_all(&mut self, memory: &mut CodeMemory, host: &Host, mut incoming: Option<ExitId>) {
        while let Some(id) = incoming {
            self.lead_to_engine(memory, host, id);
            incoming = self.all[id.index()].next.take();
        }
    }

    pub fn clear(&mut self) {
        self.all.clear();
    }
}
