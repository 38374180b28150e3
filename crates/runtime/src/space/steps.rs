//! Finds or makes the [`Step`] at a guest address.

use super::{Route, Space};
use crate::cache::AddressMap;
use crate::signals::Exception;
use crate::steps::{Exit, Step};
use abacist_protocol::GuestAddress;
use abacist_x86::effects::{Effects, Examiner};
use abacist_x86::region::{Arrival, ExitKind};
use alloc::sync::Arc;
use core::ops::Range;

#[derive(Default)]
pub(super) struct Steps {
    known: AddressMap<Arc<Step>>,
    examiner: Option<Examiner>,
    /// Of the latest translation.
    effects: Effects,
}

impl Steps {
    pub fn clear(&mut self) {
        self.known.clear();
    }

    pub fn examine(&mut self, source: &[u8], address: GuestAddress) {
        self.effects = self.examiner.get_or_insert_default().effects(source, address.0);
    }
}

impl Space {
    pub fn reach_step(&mut self, route: Route) -> Result<Arc<Step>, Exception> {
        if let Some(step) = self.steps.known.get(&route.address).filter(|step| self.cache.is_live(step.entry.region)) {
            return Ok(Arc::clone(step));
        }
        let (counter, first_exit) = (self.counters.next(), self.cache.next_exit().0.get());
        let entry = self.translate(Route { arrival: Arrival::Plain, exit: None, is_step: true, ..route })?;
        let exits = (first_exit..).zip(&self.translator.region().exits);
        let mut exits = exits
            .filter(|(_, exit)| !matches!(exit.kind, ExitKind::Check | ExitKind::Named | ExitKind::WindowEnd))
            .map(|(number, exit)| Exit { number, kind: exit.kind, target: exit.target });
        let step = Arc::new(Step {
            address: route.address,
            entry,
            code: self.cache.address(entry),
            counter,
            exits: [exits.next(), exits.next()],
            effects: core::mem::take(&mut self.steps.effects),
            reads_have_effects: self.has_device,
        });
        if let Some(Exit { kind: ExitKind::BareCall, target: routine, .. }) = step.exits[0] {
            self.expect_bare_return(routine);
        }
        self.steps.known.insert(route.address, Arc::clone(&step));
        Ok(step)
    }

    pub fn has_device_in(&self, range: &Range<GuestAddress>) -> bool {
        self.mappings.overlapping(range).any(|mapping| mapping.is_device)
    }
}
