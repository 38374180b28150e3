//! Hexadecimal text. Most of a trace is that, and `write!` takes several times as long.

use super::values::number;

/// The last `digits` of 16.
#[inline(always)]
fn push_digits(out: &mut Vec<u8>, value: u64, digits: usize) {
    const ONES: u64 = u64::MAX / 0xff;
    let spread = |half: u32| {
        let pairs = (u64::from(half) << 16 | u64::from(half)) & 0x0000_ffff_0000_ffff;
        let bytes = (pairs << 8 | pairs) & 0x00ff_00ff_00ff_00ff;
        let nibbles = (bytes << 4 | bytes) & (0xf * ONES);
        let letters = (nibbles + 6 * ONES) >> 4 & ONES;
        u128::from(nibbles + u64::from(b'0') * ONES + letters * u64::from(b'a' - b'9' - 1))
    };
    let value = value << (64 - 4 * digits);
    let end = out.len() + digits;
    // A copy of a fixed length needs no call.
    out.extend_from_slice(&(spread((value >> 32) as u32) << 64 | spread(value as u32)).to_be_bytes());
    out.truncate(end);
}

/// As `{:#x}` does.
#[inline(always)]
pub fn push_number(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(b"0x");
    push_digits(out, value, (value | 1).ilog2() as usize / 4 + 1);
}

/// All of them as one number without a prefix, with `_` between groups of up to 8 bytes.
#[inline(always)]
pub fn push_bytes(out: &mut Vec<u8>, bytes: &[u8], group: usize) {
    let mut end = bytes.len();
    while end > 0 {
        let start = (end - 1) / group * group;
        push_digits(out, number(&bytes[start..end]), 2 * (end - start));
        if start > 0 {
            out.push(b'_');
        }
        end = start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_the_standard_library_writes_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for value in (0..2000).map(|round| random.u64(..) >> (round % 64)).chain([0, u64::MAX]) {
            let mut out = b"x".to_vec();
            push_number(&mut out, value);
            assert_eq!(String::from_utf8(out).unwrap(), format!("x{value:#x}"));
        }
    }

    #[test]
    fn bytes_are_grouped_from_the_lowest() {
        let mut out = Vec::new();
        push_bytes(&mut out, &[1, 2, 3, 4, 5, 6, 7, 0, 0xa9, 0xfb], 8);
        assert_eq!(out, b"fba9_0007060504030201");
    }
}
