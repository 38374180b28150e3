//! The file: a header, and a compressed body. `docs/recording-format.md` is the specification.

mod body;
mod wire;

use crate::{Inconsistency, Recording};
use std::io::{self, Read, Write};

pub const MAGIC: [u8; 8] = *b"abacist\0";
const VERSION: u32 = 1;
const HEADER_LEN: usize = 32;
const LONGEST_BODY: u64 = 1 << 30;
/// So that a small file cannot claim much memory. The writer pads a body that compresses better.
const HIGHEST_RATIO: u64 = 32;
/// The fastest: saving is a part of the run's time.
const COMPRESSION_LEVEL: u8 = 1;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}\nhelp: name a file that `abacist profile`, `abacist sample` or `abacist count -o` saved")]
    Unreadable(#[from] io::Error),
    #[error("it is not a recording\nhelp: `abacist profile`, `abacist sample` and `abacist count -o` save them")]
    Foreign,
    #[error("its format is version {0}, and this abacist reads version {VERSION}\nhelp: upgrade abacist")]
    Newer(u32),
    #[error("it is cut short\nhelp: copy it again, or record again")]
    Truncated,
    #[error("it is damaged: {0}\nhelp: copy it again, or record again")]
    Damaged(#[from] Inconsistency),
}

impl Recording {
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let body = body::encode(self);
        if body.len() as u64 > LONGEST_BODY {
            return Err(io::Error::other("the recording holds more than 1 GiB"));
        }
        let mut packed = miniz_oxide::deflate::compress_to_vec(&body, COMPRESSION_LEVEL);
        packed.resize(packed.len().max(body.len().div_ceil(HIGHEST_RATIO as usize)), 0);
        out.write_all(&MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        out.write_all(&crc32fast::hash(&packed).to_le_bytes())?;
        out.write_all(&(packed.len() as u64).to_le_bytes())?;
        out.write_all(&(body.len() as u64).to_le_bytes())?;
        out.write_all(&packed)
    }

    pub fn read(mut input: impl Read) -> Result<Self, ReadError> {
        let mut take = |len: u64| {
            let mut bytes = Vec::new();
            input.by_ref().take(len).read_to_end(&mut bytes).map(|_| bytes)
        };
        let header = take(HEADER_LEN as u64)?;
        if !header.starts_with(&MAGIC) {
            return Err(if MAGIC.starts_with(&header) { ReadError::Truncated } else { ReadError::Foreign });
        }
        let field = |start: usize, len: usize| {
            let bytes = header.get(start..start + len).ok_or(ReadError::Truncated);
            bytes.map(|bytes| bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
        };
        match field(8, 4)? as u32 {
            VERSION => {}
            0 => return Err(Inconsistency("its version is 0").into()),
            newer => return Err(ReadError::Newer(newer)),
        }
        let (checksum, packed_len, body_len) = (field(12, 4)?, field(16, 8)?, field(24, 8)?);
        if packed_len > 2 * LONGEST_BODY || body_len > LONGEST_BODY.min(packed_len * HIGHEST_RATIO) {
            return Err(Inconsistency("its header claims an impossible size").into());
        }
        let packed = take(packed_len + 1)?;
        if (packed.len() as u64) < packed_len {
            return Err(ReadError::Truncated);
        }
        crate::check::require(packed.len() as u64 == packed_len, "there is more after its end")?;
        crate::check::require(u64::from(crc32fast::hash(&packed)) == checksum, "its checksum is wrong")?;
        let body = miniz_oxide::inflate::decompress_to_vec_with_limit(&packed, body_len as usize).ok();
        let body = body.filter(|body| body.len() as u64 == body_len).ok_or(Inconsistency("it does not decompress"))?;
        Ok(body::decode(&body)?)
    }
}
