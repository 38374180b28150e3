//! Reads debug sections, which may be compressed in the standard way (zlib, Zstandard) or GNU's older one.

use crate::elf::Elf;
use object::LittleEndian as LE;
use object::elf::{CompressionHeader64, ELFCOMPRESS_ZLIB, ELFCOMPRESS_ZSTD, SHF_COMPRESSED};
use std::io::Read;

/// No real section shrinks more, so a damaged header cannot claim much memory.
const HIGHEST_RATIO: u64 = 1024;

/// Empty if there is no such section; `None` if it is damaged.
pub fn debug_section(elf: &Elf, name: &str) -> Option<Vec<u8>> {
    if let Some(section) = elf.section(name) {
        let bytes = elf.contents(section)?;
        if !section.sh_flags.get(LE).contains(SHF_COMPRESSED) {
            return Some(bytes);
        }
        let (header, packed) = object::from_bytes::<CompressionHeader64<LE>>(&bytes).ok()?;
        return match header.ch_type.get(LE) {
            ELFCOMPRESS_ZLIB => unpack(packed, header.ch_size.get(LE), zlib),
            ELFCOMPRESS_ZSTD => unpack(packed, header.ch_size.get(LE), zstandard),
            _ => None,
        };
    }
    let Some(section) = elf.section(&name.replacen(".debug", ".zdebug", 1)) else { return Some(Vec::new()) };
    let bytes = elf.contents(section)?;
    let (len, packed) = bytes.strip_prefix(b"ZLIB")?.split_first_chunk()?;
    unpack(packed, u64::from_be_bytes(*len), zlib)
}

fn unpack(packed: &[u8], len: u64, decode: fn(&[u8], &mut Vec<u8>, usize) -> Option<()>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    (len <= packed.len() as u64 * HIGHEST_RATIO).then(|| bytes.try_reserve_exact(len as usize))?.ok()?;
    decode(packed, &mut bytes, len as usize)?;
    (bytes.len() as u64 == len).then_some(bytes)
}

fn zlib(packed: &[u8], bytes: &mut Vec<u8>, len: usize) -> Option<()> {
    bytes.resize(len, 0);
    let unpacked = miniz_oxide::inflate::decompress_slice_iter_to_slice(bytes, [packed].into_iter(), true, false);
    unpacked.ok().map(|len| bytes.truncate(len))
}

/// Linkers that compress in parallel write several frames.
fn zstandard(mut packed: &[u8], bytes: &mut Vec<u8>, len: usize) -> Option<()> {
    while bytes.len() < len {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed).ok()?;
        frame.take((len - bytes.len() + 1) as u64).read_to_end(bytes).ok()?;
    }
    Some(())
}
