//! Finds the function at an address, by the supervisor's tables.

use super::Trace;
use crate::os::memory::{Reservation, Window};
use crate::os::page_up;
use crate::space::{Module, Space};
use crate::{fatal, journal};
use abacist_protocol::record::Question;
use abacist_protocol::trace::{Boundary, FunctionNumber, Kind, Role};
use abacist_protocol::{FileOffset, GuestAddress};
use abacist_x86::events::Function;
use alloc::collections::BTreeMap;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// The tables that are mapped, by the answer that named them.
#[derive(Default)]
pub struct Tables(BTreeMap<u64, Window>);

fn boundary(words: &[AtomicU64; 2]) -> Boundary {
    bytemuck::cast(words.each_ref().map(|word| word.load(Relaxed)))
}

impl Space {
    /// Empty once the supervisor has gone.
    fn table(&mut self, trace: Trace, module: &Module) -> &[[AtomicU64; 2]] {
        if module.answer.load(Relaxed) == 0 {
            let module_id = module.announce(self.generation()).into();
            let answer = trace.ask(|trace| journal::lock().append(Question { trace, module: module_id }, &[]));
            module.answer.store(answer.unwrap_or(0), Relaxed);
        }
        let answer = module.answer.load(Relaxed);
        let (offset, len) = (answer & 0xffff_ffff, answer >> 32);
        if len == 0 {
            return &[];
        }
        let window = self.tables.0.entry(answer).or_insert_with(|| {
            let memory = Reservation::new(page_up(len * size_of::<Boundary>() as u64));
            let memory = memory.unwrap_or_else(|_| fatal::out_of_memory());
            self.reserved.add(memory.range());
            let window = Window::new(memory);
            window.show(Some((trace.thread.store(), offset))).unwrap_or_else(|_| fatal::out_of_memory());
            window
        });
        &window.words().as_chunks().0[..len as usize]
    }

    pub fn function_at(&mut self, trace: Trace, address: GuestAddress) -> Function {
        let found = self.mappings.at(address).filter(|(_, mapping)| mapping.is_executable());
        let (start, len, file) =
            found.map_or((address, 1, None), |(start, mapping)| (start, mapping.len, mapping.file.clone()));
        let generated = Function {
            number: FunctionNumber::GENERATED,
            role: Role::GAP,
            extent: start..start + len,
            has_start: false,
        };
        let Some((module, first_offset)) = file else { return generated };
        let table = self.table(trace, &module);
        let following = table.partition_point(|words| boundary(words).start <= first_offset + (address - start));
        let Some(own) = table[..following].last().map(boundary) else { return generated };
        let place = |offset: FileOffset| start + offset.0.saturating_sub(first_offset.0).min(len);
        Function {
            number: own.function,
            role: own.role,
            extent: place(own.start)..table.get(following).map_or(start + len, |next| place(boundary(next).start)),
            has_start: own.role != Role::GAP && own.start >= first_offset,
        }
    }

    /// Records a transfer that passes through the engine.
    pub fn record_arrival(&mut self, trace: Trace, kind: Kind, address: GuestAddress, stack_pointer: u64) {
        trace.arrive(kind, &self.function_at(trace, address), address, stack_pointer);
    }
}
