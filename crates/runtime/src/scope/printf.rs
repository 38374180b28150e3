//! Formats the text of `VALGRIND_PRINTF`: integers, pointers, characters and strings, with a width.

use crate::os::guest;
use abacist_protocol::GuestAddress;
use alloc::format;
use alloc::vec::Vec;

/// More is cut off, so that a record fits the journal's slack.
const LONGEST: usize = 16 << 10;
/// The part of a `va_list`'s save area that holds the integer registers.
const INTEGER_REGISTER_BYTES: u64 = 48;

pub fn string(address: u64) -> Vec<u8> {
    let byte = |index| guest::read::<u8>(GuestAddress(address.wrapping_add(index))).ok().filter(|&byte| byte != 0);
    (0..).map_while(byte).take(LONGEST).collect()
}

/// From a conversion of another kind on, the format is copied as it is.
pub fn format(format: u64, list: GuestAddress) -> Vec<u8> {
    let [offsets, mut on_stack, saved] = guest::read::<[u64; 3]>(list).unwrap_or_default();
    let mut offset = u64::from(offsets as u32);
    let mut next_argument = || {
        let (base, cursor) = if offset < INTEGER_REGISTER_BYTES { (saved, &mut offset) } else { (0, &mut on_stack) };
        let address = base.wrapping_add(core::mem::replace(cursor, cursor.wrapping_add(8)));
        guest::read::<u64>(GuestAddress(address)).unwrap_or_default()
    };
    let (format, mut text) = (string(format), Vec::new());
    let mut rest = &format[..];
    while let Some(start) = rest.iter().position(|&byte| byte == b'%').filter(|_| text.len() < LONGEST) {
        let modifiers = rest[start + 1..].iter().take_while(|byte| b"-0123456789lz".contains(byte)).count();
        let Some((specification, after)) = rest[start + 1..].split_at_checked(modifiers + 1) else { break };
        let Some(converted) = convert(specification, &mut next_argument) else { break };
        text.extend(rest[..start].iter().chain(&converted));
        rest = after;
    }
    text.extend(rest);
    text.truncate(LONGEST);
    text
}

fn convert(specification: &[u8], mut next_argument: impl FnMut() -> u64) -> Option<Vec<u8>> {
    let (&kind, modifiers) = specification.split_last()?;
    let value = if kind == b'%' { kind.into() } else { next_argument() };
    let is_long = modifiers.iter().any(|byte| b"lz".contains(byte));
    let (signed, unsigned) =
        if is_long { (value as i64, value) } else { ((value as i32).into(), (value as u32).into()) };
    let mut text: Vec<u8> = match kind {
        b'd' | b'i' => format!("{signed}").into(),
        b'u' => format!("{unsigned}").into(),
        b'x' => format!("{unsigned:x}").into(),
        b'X' => format!("{unsigned:X}").into(),
        b'p' => format!("{value:#X}").into(),
        b'c' | b'%' => [value as u8].into(),
        b's' => string(value),
        _ => return None,
    };
    let digits = modifiers.iter().filter(|byte| byte.is_ascii_digit());
    let width = digits.fold(0, |width, digit| LONGEST.min(10 * width + usize::from(digit - b'0')));
    let (at, filler) = match modifiers.first() {
        Some(b'-') => (text.len(), b' '),
        Some(b'0') => (usize::from(text.starts_with(b"-")), b'0'),
        _ => (0, b' '),
    };
    text.splice(at..at, core::iter::repeat_n(filler, width.saturating_sub(text.len())));
    Some(text)
}
