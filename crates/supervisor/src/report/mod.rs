//! Presents a result: as text for people, as JSON for machines, and as progress while it is in the making.

mod json;
mod progress;
#[cfg(test)]
mod tests;
mod text;

pub use json::{extended_json, json};
pub use progress::Progress;
pub use text::{Page, notes, repetition, text, unfollowed};

use crate::attribute::Function;
use crate::collect::Run;
use abacist_launch::{Ending, grouped, printable, show};
use std::ffi::OsString;

pub struct Report<'a> {
    pub command: &'a [OsString],
    pub ending: Ending,
    pub run: Run,
    /// Largest first.
    pub functions: Vec<Function<'a>>,
    pub per_thread: bool,
}
