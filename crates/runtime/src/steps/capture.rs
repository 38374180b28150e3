//! Collects the values of one step, and writes them to the trace once it has happened.
//!
//! It reads only memory that the instruction itself accesses, with a copy that cannot fault, and never a device.

use super::Step;
use crate::os::guest::{self, Fault};
use crate::os::registers::{self, X87, YMM_STATE, ZMM_STATE};
use crate::os::switch::{Context, DIRECTION_FLAG};
use crate::space;
use crate::trace::Trace;
use abacist_protocol::GuestAddress;
use abacist_protocol::steps::Item;
use abacist_protocol::trace::Event;
use abacist_x86::addresses::{Access, Mask, Segment, Shape};
use abacist_x86::effects::Register;
use abacist_x86::slots::{Gpr, GprSet};
use alloc::vec::Vec;

/// A REP instruction's values are written this many bytes at a time.
const ELEMENT_BYTES: u64 = 32;
const X87_BYTES: usize = 10;

#[derive(Default)]
pub struct Capture {
    events: Vec<Event>,
    /// The accesses whose bytes are taken afterwards: where they start, their length, and whether they write.
    later: Vec<(GuestAddress, u32, bool)>,
    /// For a REP instruction: rcx before it, the bits of that which count, and how far each iteration moves.
    repeat: Option<(u64, u64, i8)>,
    /// What the registers that it sweeps held before.
    swept: Vec<(Register, Option<[u64; 8]>)>,
}

impl Capture {
    #[inline(always)]
    fn push(&mut self, item: Item) {
        self.events.push(item.event());
    }

    /// Ends the values so far with what they are.
    #[inline(always)]
    pub fn commit(&mut self, trace: Trace, item: Item) {
        self.push(item);
        trace.write_all(&self.events);
        self.events.clear();
    }

    #[inline]
    pub fn general(&mut self, registers: GprSet, value: impl Fn(Gpr) -> u64) {
        for register in registers.iter() {
            self.push(Item::Register { number: register.whole() as u8, len: 8, word: value(register) });
        }
    }

    pub fn forget(&mut self) {
        self.events.clear();
    }

    /// Before the instruction.
    #[inline]
    pub fn begin(&mut self, step: &Step, context: &Context, gs_base: u64) {
        self.later.clear();
        self.repeat = None;
        for access in &step.effects.accesses {
            let base = |segment| if segment == Segment::Fs { registers::fs_base() } else { gs_base };
            let locate = |lane| GuestAddress(access.locate(|register| context[register], base, lane));
            match access.shape {
                Shape::Single => self.piece(step, access, locate(0), access.bytes.into()),
                _ => self.pieces(step, access, context, &locate),
            }
        }
        if step.effects.sweeps_vectors || step.effects.sweeps_stack {
            self.swept.clear();
            sweep(step, context, |register, value| self.swept.push((register, value)));
        }
    }

    #[inline]
    fn piece(&mut self, step: &Step, access: &Access, address: GuestAddress, len: u32) {
        if step.effects.mirror.is_some() {
            return self.later.push((address, len, access.writes));
        }
        if access.reads {
            self.memory(step, address, len, false, address);
        }
        if access.writes {
            self.later.push((address, len, true));
        }
    }

    #[cold]
    fn pieces(&mut self, step: &Step, access: &Access, context: &Context, locate: &dyn Fn(u64) -> GuestAddress) {
        let bytes = u32::from(access.bytes);
        let chosen = |mask, lanes: u8| chosen_lanes(context, mask, bytes as usize) & u64::MAX >> (64 - lanes.max(1));
        match access.shape {
            Shape::Single => {}
            Shape::Masked { mask, lanes } => {
                let mut rest = chosen(mask, lanes);
                while rest != 0 {
                    let first = rest.trailing_zeros();
                    let count = (rest >> first).trailing_ones();
                    self.piece(step, access, locate(0) + u64::from(first * bytes), count * bytes);
                    rest &= u64::MAX.unbounded_shl(first + count);
                }
            }
            Shape::Packed { mask, lanes } => match chosen(mask, lanes).count_ones() {
                0 => {}
                count => self.piece(step, access, locate(0), count * bytes),
            },
            Shape::Scattered { mask, lanes, indices, index_bytes, scale } => {
                let (chosen, indices) = (chosen(mask, lanes), registers::vector(context, indices));
                for lane in (0..usize::from(lanes)).filter(|lane| chosen >> lane & 1 != 0) {
                    let index = match index_bytes {
                        4 => bytemuck::cast_slice::<u64, i32>(&indices)[lane] as u64,
                        _ => indices[lane],
                    };
                    self.piece(step, access, locate(index.wrapping_mul(scale.into())), bytes);
                }
            }
            Shape::Repeated => {
                let stride = if context.flags & DIRECTION_FLAG == 0 { bytes as i8 } else { -(bytes as i8) };
                let width = if access.address.is_narrow { u32::MAX.into() } else { u64::MAX };
                self.repeat = Some((context[Gpr::RCX], width, stride));
                self.later.push((locate(0), bytes, access.writes));
            }
            // Which of its bytes are accessed is the processor's choice.
            Shape::State { .. } => {
                self.push(Item::Memory { address: locate(0), len: 0, is_write: access.writes, is_known: false })
            }
        }
    }

    /// After the instruction. `also` are registers that the engine changed for it.
    #[inline]
    pub fn finish(&mut self, trace: Trace, step: &Step, context: &Context, also: GprSet) {
        let effects = &step.effects;
        self.general(effects.general.and(also), |register| context[register]);
        for &register in &effects.vectors {
            self.register(register, &registers::vector(context, register), register.size());
        }
        if effects.sweeps_vectors || effects.sweeps_stack {
            self.changes(step, context);
        }
        if self.repeat.is_some() {
            return self.finish_repeated(trace, step, context[Gpr::RCX], context.flags, true);
        }
        for index in 0..self.later.len() {
            let (address, len, is_write) = self.later[index];
            if let Some(register) = effects.mirror {
                self.push(Item::Memory { address, len, is_write, is_known: true });
                self.push(Item::Word(context[register]));
            } else {
                self.memory(step, address, len, is_write, address);
            }
        }
        let flags = effects.flags.then_some(context.flags as u32);
        self.commit(trace, Item::Instruction { block: step.counter, flags, iterations: 0, is_whole: true });
    }

    /// Of a REP instruction, so far.
    pub fn iterations(&self, rcx: u64) -> u64 {
        self.repeat.map_or(0, |(before, width, _)| before.wrapping_sub(rcx) & width)
    }

    /// Its values are all read afterwards, since only then is their number known. What a move read is what it wrote,
    /// even where the two overlap, and no other string instruction changes what it reads.
    #[cold]
    pub fn finish_repeated(&mut self, trace: Trace, step: &Step, rcx: u64, flags: u64, is_whole: bool) {
        let (iterations, stride) = (self.iterations(rcx), self.repeat.map_or(1, |(.., stride)| stride));
        let flags = (step.effects.flags && iterations > 0).then_some(flags as u32);
        self.commit(trace, Item::Instruction { block: step.counter, flags, iterations, is_whole });
        let (sides, bytes) = (core::mem::take(&mut self.later), u64::from(stride.unsigned_abs()));
        let written = sides.iter().find(|&&(.., is_write)| is_write).map(|&(start, ..)| start);
        let mut done = 0;
        while done < iterations && trace.wants_steps() {
            let count = (iterations - done).min(ELEMENT_BYTES / bytes);
            let lowest = |start| if stride > 0 { start + done * bytes } else { start - (done + count - 1) * bytes };
            for &(start, _, is_write) in &sides {
                self.memory(step, lowest(start), (count * bytes) as u32, is_write, lowest(written.unwrap_or(start)));
            }
            self.commit(trace, Item::Elements { stride });
            done += count;
        }
        self.later = sides;
    }

    fn register(&mut self, register: Register, words: &[u64; 8], len: usize) {
        self.push(Item::Register { number: register as u8, len: len as u8, word: words[0] });
        words[1..len.div_ceil(8)].iter().for_each(|&word| self.push(Item::Word(word)));
    }

    #[cold]
    fn changes(&mut self, step: &Step, context: &Context) {
        let swept = core::mem::take(&mut self.swept);
        let mut earlier = swept.iter();
        sweep(step, context, |register, value| {
            let before = earlier.next().and_then(|&(_, before)| before);
            let Some(value) = value.filter(|&value| Some(value) != before) else { return };
            let is_same_from = |word: usize| before.is_some_and(|before| before[word..] == value[word..]);
            let register = match register.number() as u32 {
                _ if !register.is_vector_register() => register,
                number if is_same_from(2) => Register::XMM0 + number,
                number if is_same_from(4) => Register::YMM0 + number,
                _ => register,
            };
            self.register(register, &value, if register.is_st() { X87_BYTES } else { register.size() });
        });
        self.swept = swept;
    }

    /// The bytes are those at `source`.
    fn memory(&mut self, step: &Step, address: GuestAddress, len: u32, is_write: bool, source: GuestAddress) {
        let start = self.events.len();
        self.push(Item::Memory { address, len, is_write, is_known: true });
        let is_device = step.reads_have_effects && space::lock().has_device_in(&(source..source + len.into()));
        if is_device || self.bytes(source, len as usize).is_err() {
            self.events.truncate(start);
            self.push(Item::Memory { address, len, is_write, is_known: false });
        }
    }

    fn bytes(&mut self, source: GuestAddress, len: usize) -> Result<(), Fault> {
        let mut words = [0u64; 8];
        for offset in (0..len).step_by(size_of_val(&words)) {
            let part = (len - offset).min(size_of_val(&words));
            guest::read_bytes(source + offset as u64, &mut bytemuck::bytes_of_mut(&mut words)[..part])?;
            self.events.extend(words[..part.div_ceil(8)].iter().map(|&word| Item::Word(word).event()));
        }
        Ok(())
    }
}

/// A bit for each lane, and perhaps more.
fn chosen_lanes(context: &Context, mask: Mask, lane_bytes: usize) -> u64 {
    match mask {
        Mask::Opmask(register) => registers::vector(context, register)[0],
        Mask::Signs(register) => {
            let value = registers::vector(context, register);
            let lanes = bytemuck::bytes_of(&value).chunks_exact(lane_bytes).rev();
            lanes.fold(0, |chosen, lane| chosen << 1 | u64::from(lane[lane_bytes - 1] >> 7))
        }
    }
}

/// Visits the same registers each time. An empty place of the x87 stack has no value.
fn sweep(step: &Step, context: &Context, mut visit: impl FnMut(Register, Option<[u64; 8]>)) {
    if step.effects.sweeps_stack {
        let x87 = X87::read();
        for depth in 0..8 {
            visit(Register::ST0 + depth as u32, x87.stack(depth).map(|[low, high]| [low, high, 0, 0, 0, 0, 0, 0]));
        }
    }
    if step.effects.sweeps_vectors {
        let files: &[(Register, u32)] = match registers::enabled_state() {
            state if state & ZMM_STATE != 0 => &[(Register::ZMM0, 32), (Register::K0, 8)],
            state if state & YMM_STATE != 0 => &[(Register::YMM0, 16)],
            _ => &[(Register::XMM0, 16)],
        };
        for register in files.iter().flat_map(|&(first, count)| (0..count).map(move |number| first + number)) {
            visit(register, Some(registers::vector(context, register)));
        }
    }
}
