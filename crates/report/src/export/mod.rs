//! The formats of other tools.

pub mod callgrind;
mod dot;
mod firefox;
mod flamegraph;
pub mod footprint;
mod json;
pub mod mix;
mod pprof;
mod protobuf;
mod stacks;

pub use callgrind::callgrind;
pub use dot::dot;
pub use firefox::firefox;
pub use flamegraph::{FlameGraph, Frame, flamegraph};
pub use json::{json, json_with};
pub use pprof::pprof;
pub use stacks::folded;

/// `writeln!` to a `String`, which cannot fail.
#[macro_export]
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = writeln!($out, $($format)*);
    }};
}
pub use put;

/// Text that stays text in XML and HTML, in an element or an attribute.
pub fn escape_markup(text: &str) -> String {
    let mut escaped = String::new();
    for character in abacist_launch::printable(text).chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => escaped.push_str(&format!("&#{};", u32::from(character))),
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}
