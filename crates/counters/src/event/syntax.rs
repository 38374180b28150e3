//! The punctuation of event lists: commas, braces, slashes and modifiers.

use super::{Event, Problem};
use crate::{Attr, Levels};
use perf_event_open_sys::bindings as abi;

const MODIFIERS: &str = "ukhIGHpPDeWSb";

pub struct Item<'a> {
    pub members: Vec<&'a str>,
    pub is_group: bool,
    pub modifiers: &'a str,
}

pub enum Spelling<'a> {
    /// `rest` follows the first colon: modifiers, or the second half of a tracepoint.
    Name {
        name: &'a str,
        rest: &'a str,
    },
    Pmu {
        pmu: &'a str,
        terms: &'a str,
        modifiers: &'a str,
    },
    Breakpoint {
        attr: Attr,
        modifiers: &'a str,
    },
}

pub fn split_list(list: &str) -> Result<Vec<Item<'_>>, Problem> {
    split_commas(list).into_iter().map(item).collect()
}

fn item(text: &str) -> Result<Item<'_>, Problem> {
    let malformed = || Problem::new("the braces do not make a group", "write one as '{cycles,instructions}:u'");
    let Some((_group_name, inside)) = text.split_once('{') else {
        return Ok(Item { members: vec![text], is_group: false, modifiers: "" });
    };
    let (members, after) = inside.split_once('}').filter(|_| !inside.contains('{')).ok_or_else(malformed)?;
    let modifiers = if after.is_empty() { after } else { after.strip_prefix(':').ok_or_else(malformed)? };
    Ok(Item { members: split_commas(members), is_group: true, modifiers })
}

/// Splits at the commas that are outside braces, quotes and a PMU's slashes.
pub fn split_commas(list: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    let (mut in_braces, mut in_slashes, mut in_quotes) = (false, false, false);
    for (index, byte) in list.bytes().enumerate() {
        match byte {
            b'\'' => in_quotes = !in_quotes,
            _ if in_quotes => {}
            b'{' | b'}' => in_braces = byte == b'{',
            b'/' if !in_braces && !list[start..].trim_start().starts_with("mem:") => in_slashes = !in_slashes,
            b',' if !in_braces && !in_slashes => {
                pieces.push(list[start..index].trim());
                start = index + 1;
            }
            _ => {}
        }
    }
    pieces.push(list[start..].trim());
    pieces
}

pub fn spelling(text: &str) -> Result<Spelling<'_>, Problem> {
    if let Some(rest) = text.strip_prefix("mem:") {
        let malformed = || Problem::new("the breakpoint is malformed", "write one as 'mem:0x1000/8:rw'");
        return breakpoint(rest).ok_or_else(malformed);
    }
    let Some((pmu, rest)) = text.split_once('/') else {
        let (name, rest) = text.split_once(':').unwrap_or((text, ""));
        return Ok(Spelling::Name { name, rest });
    };
    let unclosed =
        || Problem::new("the closing slash is missing", "write 'PMU/TERM=VALUE,.../', and any modifiers after it");
    let (terms, modifiers) = rest.rsplit_once('/').ok_or_else(unclosed)?;
    Ok(Spelling::Pmu { pmu, terms, modifiers: modifiers.strip_prefix(':').unwrap_or(modifiers) })
}

/// `ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]`
fn breakpoint(text: &str) -> Option<Spelling<'_>> {
    let (span, rest) = text.split_once(':').unwrap_or((text, ""));
    let (access, modifiers) = rest.split_once(':').unwrap_or(if are_modifiers(rest) { ("", rest) } else { (rest, "") });
    let bit = |letter| Some(1 << "rwx".find(letter)?);
    let breakpoint_type = match access {
        "" => abi::HW_BREAKPOINT_RW,
        _ => access.chars().try_fold(0, |bits, letter| Some(bits | bit(letter)?))?,
    };
    let usual_len = if breakpoint_type == abi::HW_BREAKPOINT_X && cfg!(target_arch = "x86_64") { "8" } else { "4" };
    let (address, len) = span.split_once('/').unwrap_or((span, usual_len));
    let config = [0, number(address)?, number(len)?, 0];
    let attr = Attr { kind: abi::PERF_TYPE_BREAKPOINT, config, breakpoint_type, ..Attr::default() };
    Some(Spelling::Breakpoint { attr, modifiers })
}

pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

pub fn are_modifiers(text: &str) -> bool {
    text.chars().all(|letter| MODIFIERS.contains(letter))
}

pub fn apply_modifiers(event: &mut Event, modifiers: &str) -> Result<(), Problem> {
    let has = |letter| modifiers.contains(letter);
    let precision = modifiers.matches('p').count();
    if !are_modifiers(modifiers) || precision > 3 {
        let cure = format!("modifiers are letters of '{MODIFIERS}', with p at most three times");
        return Err(Problem::new(format!("'{modifiers}' is not a list of modifiers"), cure));
    }
    if has('u') || has('k') || has('h') {
        event.set_levels(Levels { user: has('u'), kernel: has('k'), hypervisor: has('h') });
    }
    for attr in event.parts.iter_mut().map(|part| &mut part.attr) {
        attr.precision = precision as u8;
        attr.exclude_idle = has('I');
        attr.exclude_host = has('G') && !has('H');
        // The kernel refuses precise events that count in a guest.
        attr.exclude_guest = (has('H') || precision > 0) && !has('G');
        (attr.pinned, attr.exclusive) = (has('D'), has('e'));
    }
    Ok(())
}
