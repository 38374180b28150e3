//! The code that keeps a thread's [`State`], and tells when AVX and legacy SSE code meet.
//!
//! It comes right after the instruction that it is about, with no point between them. So it runs if and only if that
//! instruction completes.

use crate::assembler::Assembler;
use crate::events::CURSOR;
use crate::scan::Decoded;
use crate::slots::{self, Gpr};
use crate::translate::MAX_SOURCE;
use abacist_protocol::store::CounterId;
use abacist_protocol::trace::Event;
use abacist_protocol::transitions::{Cause, Meeting, Site, State};
use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic, Register};

const _: () = assert!(MAX_SOURCE <= 1 << Site::OFFSET_BITS);
const DIRTIER: u32 = slots::UPPER_HALVES + State::DIRTIER_AT;
const SAVER: u32 = slots::UPPER_HALVES + State::SAVER_AT;

/// How an instruction bears on the upper halves of the first 16 vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    /// It uses one of those registers, and keeps its upper half.
    Legacy,
    /// It is AVX, and leaves no upper half in use that was not.
    Narrow,
    Wide,
    Cleaning,
}

fn class(instruction: &Instruction) -> Option<Class> {
    use Mnemonic::{Vptest, Vtestpd, Vtestps, Vzeroall, Vzeroupper};
    let is_low_vector = |register: &Register| register.is_vector_register() && register.number() < 16;
    let registers = [instruction.op0_register(), instruction.op1_register(), instruction.op2_register()];
    match instruction.mnemonic() {
        Vzeroupper | Vzeroall => Some(Class::Cleaning),
        _ if !registers.iter().any(is_low_vector) => None,
        _ if instruction.encoding() == EncodingKind::Legacy => Some(Class::Legacy),
        Vptest | Vtestps | Vtestpd => Some(Class::Narrow),
        _ => Some(if is_low_vector(&registers[0]) && !registers[0].is_xmm() { Class::Wide } else { Class::Narrow }),
    }
}

/// The engine looks at the registers after each of these, so it ends its region.
pub(crate) fn restores_state(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Xrstor | Mnemonic::Xrstor64)
}

/// The offsets of the legacy instructions of a block that were taken to run when a [`Meeting`] at `offset` was written,
/// or for a [`Cause::Cut`], those that were taken to run and did not.
pub fn legacy_run(block: &[u8], offset: u16, cause: Cause) -> impl Iterator<Item = u16> {
    let instructions = Decoder::new(64, block, DecoderOptions::NONE).into_iter();
    let mut vector = instructions.filter_map(|one| Some((one.ip() as u16, class(&one)? == Class::Legacy))).peekable();
    let has_begun = core::iter::from_fn(|| vector.next_if(|&(start, _)| start < offset)).last();
    let was_taken = cause == Cause::LegacyRun || cause == Cause::Cut && has_begun.is_some_and(|(_, legacy)| legacy);
    vector.take_while(move |&(_, is_legacy)| was_taken && is_legacy).map(|(start, _)| start)
}

impl Assembler {
    /// After the instruction at `index` of the block that `counter` counts.
    pub(crate) fn follow_upper_halves(&mut self, block: &[Decoded], index: usize, counter: CounterId) {
        let site = Site::new(counter, block[index].source - block[0].source);
        if restores_state(&block[index].instruction) {
            return self.store_constant(slots::TARGET, site.0);
        }
        let Some(own) = class(&block[index].instruction) else { return };
        let classify = |decoded: &Decoded| class(&decoded.instruction);
        // Only the copy before it leads to a further copy of a loop, and AVX code leaves the state as it then wants it.
        if matches!(self.region.blocks[..], [.., last, this] if last.source == this.source)
            && block.iter().filter_map(classify).all(|class| matches!(class, Class::Narrow | Class::Wide))
        {
            return;
        }
        let (earlier, later) =
            (block[..index].iter().rev().filter_map(classify), block[index + 1..].iter().filter_map(classify));
        match (earlier.clone().next(), own) {
            (_, Class::Cleaning) => {
                self.store_constant(DIRTIER, 0);
                self.store_constant(SAVER, 0);
            }
            (Some(Class::Cleaning), _) | (Some(Class::Legacy), Class::Legacy) => {}
            (_, Class::Legacy) => self.unless_zero(DIRTIER, |code| {
                code.write_meeting(site, Cause::LegacyRun);
                code.keep_first_saver(site);
            }),
            (Some(Class::Narrow | Class::Wide), _) => {}
            _ => self.unless_zero(SAVER, |code| {
                code.write_meeting(site, Cause::AvxRun);
                code.store_constant(SAVER, 0);
            }),
        }
        // A run's first writer keeps the state right for a signal, and its last for all that follows.
        if own == Class::Wide && !(holds_wide(earlier) && holds_wide(later)) {
            self.store_constant(DIRTIER, site.0);
        }
    }

    /// `work` may change rcx.
    fn unless_zero(&mut self, slot: u32, work: impl FnOnce(&mut Self)) {
        self.spill(Gpr::RCX);
        self.slot_operation(false, 0x8b, Gpr::RCX, slot);
        self.skip_if_rcx_is_zero(work);
        self.restore(Gpr::RCX);
    }

    fn keep_first_saver(&mut self, site: Site) {
        self.slot_operation(false, 0x8b, Gpr::RCX, SAVER);
        // jrcxz over the jump over the store
        self.bytes(&[0xe3, 2, 0xeb, 11]);
        self.store_constant(SAVER, site.0);
    }

    fn write_meeting(&mut self, site: Site, cause: Cause) {
        self.spill(Gpr::RAX);
        self.load(CURSOR, slots::CURSOR);
        self.load(Gpr::RAX, slots::UPPER_HALVES);
        // movnti [rcx], rax
        self.bytes(&[0x48, 0x0f, 0xc3, 0x01]);
        self.set(Gpr::RAX, Meeting { before: State::default(), site, cause }.event().0[1]);
        self.bytes(&[0x48, 0x0f, 0xc3, 0x41, Meeting::SITE_AT]);
        self.add(CURSOR, size_of::<Event>() as i32);
        self.store(slots::CURSOR, CURSOR);
        self.restore(Gpr::RAX);
    }
}

/// Before the run ends.
fn holds_wide(mut neighbours: impl Iterator<Item = Class>) -> bool {
    neighbours.find(|&class| class != Class::Narrow) == Some(Class::Wide)
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;

    /// The bytes are those of GNU as.
    #[test]
    fn instructions_have_their_class() {
        use Class::{Cleaning, Legacy, Narrow, Wide};
        let cases: [(&str, &[u8], _); 14] = [
            ("addps xmm0, xmm1", b"\x0f\x58\xc1", Some(Legacy)),
            ("movq rax, xmm9", b"\x66\x4c\x0f\x7e\xc8", Some(Legacy)),
            ("sha1msg1 xmm0, xmm1", b"\x0f\x38\xc9\xc1", Some(Legacy)),
            ("paddb mm0, mm1", b"\x0f\xfc\xc1", None),
            ("andn eax, ebx, ecx", b"\xc4\xe2\x60\xf2\xc1", None),
            ("vaddps xmm0, xmm1, xmm2", b"\xc5\xf0\x58\xc2", Some(Narrow)),
            ("vaddps ymm0, ymm1, ymm2", b"\xc5\xf4\x58\xc2", Some(Wide)),
            ("vmovups [rax], ymm1", b"\xc5\xfc\x11\x08", Some(Narrow)),
            ("vptest ymm0, ymm1", b"\xc4\xe2\x7d\x17\xc1", Some(Narrow)),
            ("vzeroupper", b"\xc5\xf8\x77", Some(Cleaning)),
            ("vaddps zmm0, zmm17, zmm18", b"\x62\xb1\x74\x40\x58\xc2", Some(Wide)),
            ("vaddps zmm16, zmm17, zmm18", b"\x62\xa1\x74\x40\x58\xc2", None),
            ("vaddps zmm16, zmm1, zmm2", b"\x62\xe1\x74\x48\x58\xc2", Some(Narrow)),
            ("kmovw k1, eax", b"\xc5\xf8\x92\xc8", None),
        ];
        for (text, bytes, expected) in cases {
            let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
            assert_eq!((instruction.len(), class(&instruction)), (bytes.len(), expected), "{text}");
        }
    }

    #[test]
    fn a_cut_takes_back_only_the_rest_of_a_run_that_has_begun() {
        // addps; nop; addps; addps; vzeroupper; addps
        let block = b"\x0f\x58\xc1\x90\x0f\x58\xc1\x0f\x58\xc1\xc5\xf8\x77\x0f\x58\xc1";
        let run = |offset, cause| legacy_run(block, offset, cause).collect::<Vec<_>>();
        assert_eq!(run(0, Cause::LegacyRun), [0, 4, 7]);
        assert_eq!(run(3, Cause::Cut), [4, 7]);
        assert_eq!(run(7, Cause::Cut), [7]);
        assert_eq!([run(0, Cause::Cut), run(10, Cause::Cut), run(13, Cause::Cut)], [[]; 3]);
    }
}
