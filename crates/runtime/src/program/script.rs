//! The `#!` line, read by the kernel's rules.

/// The kernel looks at this many bytes.
pub const HEAD_LEN: usize = 256;

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

fn skip_blanks(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|byte| is_blank(byte)).count()..]
}

/// The interpreter and its one argument. `head` is the start of the file, padded with zeros.
pub fn interpreter(head: &[u8; HEAD_LEN]) -> Option<(&[u8], Option<&[u8]>)> {
    let rest = head.strip_prefix(b"#!")?;
    let line = match until_nul(rest).iter().position(|&byte| byte == b'\n') {
        Some(end) => &rest[..end],
        // An argument may be cut short, but not the interpreter's name.
        None if skip_blanks(rest).iter().any(|byte| is_blank(byte) || *byte == 0) => &rest[..rest.len() - 1],
        None => return None,
    };
    // So blanks at the end of a file without a newline stay, and make an argument even if nothing else does.
    let line =
        until_nul(skip_blanks(&line[..line.len() - line.iter().rev().take_while(|byte| is_blank(byte)).count()]));
    let (name, rest) = line.split_at(line.iter().position(is_blank).unwrap_or(line.len()));
    (!name.is_empty()).then_some((name, (!rest.is_empty()).then(|| skip_blanks(rest))))
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
