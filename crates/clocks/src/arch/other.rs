//! A processor whose own counters are not known.

use crate::clock::Found;

pub fn counters() -> Vec<Found> {
    Vec::new()
}

pub fn cycles_in_user_mode() -> Option<Found> {
    None
}
