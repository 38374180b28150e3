//! All that the supervisor knows about the processor: what code costs, and what a PLT stub looks like.

use abacist_x86::classify::Classifier;

pub const HAS_ENGINE: bool = cfg!(target_arch = "x86_64");

/// The relocation that fills a slot with what a resolver function returns.
pub const RESOLVER_RELOCATION: object::elf::RelocationType = object::elf::R_X86_64_IRELATIVE;

/// What one execution of a block counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub instructions: u16,
    pub branches: u16,
    pub conditional_branches: u16,
    pub loads: u16,
    pub stores: u16,
}

#[derive(Default)]
pub struct Decoder(Classifier);

impl Decoder {
    /// `None` unless `code`, which is under 64 KiB, is whole instructions.
    pub fn cost(&mut self, code: &[u8]) -> Option<Cost> {
        let mut cost = Cost::default();
        for instruction in self.0.instructions(code) {
            let (_, traits) = instruction?;
            cost.instructions += 1;
            cost.branches += u16::from(traits.branch);
            cost.conditional_branches += u16::from(traits.conditional);
            cost.loads += u16::from(traits.load);
            cost.stores += u16::from(traits.store);
        }
        Some(cost)
    }

    /// Where each instruction of `code` starts.
    pub fn starts<'a>(&'a mut self, code: &'a [u8]) -> impl Iterator<Item = u64> + 'a {
        self.0.instructions(code).flatten().scan(0, |next, (len, _)| Some(std::mem::replace(next, *next + len as u64)))
    }
}

/// The length of each stub in a PLT section. Linkers do not reliably record it.
pub fn plt_stub_len(section: &[u8]) -> usize {
    // `jmp [rip + slot]` and a NOP, with or without a BND prefix, make the only 8-byte stubs.
    match section {
        [0xff, 0x25, _, _, _, _, 0x66, 0x90, ..] | [0xf2, 0xff, 0x25, _, _, _, _, 0x90, ..] => 8,
        _ => 16,
    }
}

/// The slots that the stub at `address` may jump through. Bytes can mimic a jump, so the caller checks each.
pub fn plt_slots(stub: &[u8], address: u64) -> impl Iterator<Item = u64> {
    stub.windows(6).zip(6..).filter_map(move |(bytes, end)| match *bytes {
        [0xff, 0x25, a, b, c, d] => {
            Some(address.wrapping_add(end).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()))
        }
        _ => None,
    })
}
