//! Every form of every instruction, found by trying opcodes. The tests and `tools/xed-names` share this file.

use iced_x86::{Decoder, DecoderOptions, Instruction};

/// A SIB byte, and enough for any displacement and immediate.
const TAIL: [u8; 9] = [0x18, 0, 0, 0, 0, 0, 0, 0, 0];

/// Visits each form at least once, with its bytes. The forms with fewer prefixes come first.
pub fn for_each(mut visit: impl FnMut(&Instruction, &[u8])) {
    let mut attempt = |parts: &[&[u8]]| {
        let (mut bytes, mut len) = ([0; 32], 0);
        for part in parts.iter().chain([&&TAIL[..]]) {
            bytes[len..][..part.len()].copy_from_slice(part);
            len += part.len();
        }
        let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        if !instruction.is_invalid() {
            visit(&instruction, &bytes[..instruction.len()]);
        }
    };
    let mut opcodes = |head: &[&[u8]; 3], is_modrm_tried: fn(u8) -> bool| {
        for modrm in (0..0x40).chain(0xc0..=0xff).filter(|&modrm| is_modrm_tried(modrm)) {
            (0..=0xff).for_each(|opcode| attempt(&[head[0], head[1], head[2], &[opcode, modrm]]));
        }
    };

    let prefixes: [&[u8]; 9] =
        [&[], &[0x66], &[0xf3], &[0xf2], &[0x67], &[0xf0], &[0x66, 0xf3], &[0x66, 0xf2], &[0x66, 0xf0]];
    for (prefix, rex) in
        prefixes.iter().flat_map(|prefix| [&[][..], &[0x48], &[0x41], &[0x49]].map(|rex| (prefix, rex)))
    {
        for map in [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]] {
            opcodes(&[prefix, rex, map], |modrm| modrm >= 0xc0 || matches!(modrm & 7, 4 | 5));
        }
    }
    // 3DNow! has its opcode last.
    [&[0xc1][..], &[0x00]].iter().for_each(|modrm| opcodes(&[&[0x0f, 0x0f], modrm, &[]], |modrm| modrm == 0));

    let few = |modrm: u8| matches!(modrm & 0xc7, 0x04 | 0xc0 | 0xc6);
    // W, a second source or none, and the implied prefix.
    for fields in (0..=0xff).filter(|fields: &u8| matches!(fields & 0x7c, 0x78 | 0x50)) {
        for map in 1..=10 {
            let escape = if map < 8 { 0xc4 } else { 0x8f };
            [0, 4].iter().for_each(|length| opcodes(&[&[escape, 0xe0 | map, fields | length], &[], &[]], few));
        }
        for (map, length) in [1, 2, 3, 5, 6].into_iter().flat_map(|map| [0x08, 0x28, 0x48].map(|length| (map, length)))
        {
            [1, 0].iter().for_each(|mask| opcodes(&[&[0x62, 0xf0 | map, fields | 4, length | mask], &[], &[]], few));
        }
    }
}
