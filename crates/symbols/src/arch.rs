//! What a PLT stub looks like on x86-64. Another processor's stubs match nothing here, and stay `[plt]`.

/// The relocation that fills a slot with what a resolver function returns.
pub const RESOLVER_RELOCATION: object::elf::RelocationType = object::elf::R_X86_64_IRELATIVE;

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
