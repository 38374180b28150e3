//! Text for people.

use std::ffi::OsStr;
use std::fmt::Write as _;
use std::io::Write as _;
use std::os::unix::ffi::OsStrExt;

/// Writes to standard error, in one piece. If that fails there is nowhere left to say so.
pub fn show(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Text that is safe on a terminal: control characters, and bytes that are not UTF-8, become escapes.
pub fn printable(text: impl AsRef<OsStr>) -> String {
    let mut safe = String::new();
    for chunk in text.as_ref().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            let reorders_text = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            let _ = match character {
                '\n' | '\r' | '\t' => write!(safe, "{}", character.escape_default()),
                _ if character.is_ascii_control() => write!(safe, "\\x{:02x}", u32::from(character)),
                _ if character.is_control() || reorders_text => write!(safe, "{}", character.escape_unicode()),
                _ => safe.write_char(character),
            };
        }
        safe.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    safe
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// The C library's words for an error number.
pub fn describe_errno(errno: i32) -> String {
    let text = std::io::Error::from_raw_os_error(errno).to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}
