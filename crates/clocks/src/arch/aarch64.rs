//! The generic timer's virtual count.
#![allow(unsafe_code)]

use crate::clock::{Clock, Found, Kind};
use abacist_meter::arch::{fenced_ticks, ticks};

pub fn counters() -> Vec<Found> {
    let frequency: u64;
    // SAFETY: the register is open to user mode, or the kernel emulates the read.
    unsafe { std::arch::asm!("mrs {}, cntfrq_el0", out(reg) frequency, options(nomem, nostack, preserves_flags)) };
    // Some firmware leaves it unset.
    let rate = (frequency != 0).then_some(frequency as f64);
    vec![
        Ok(Clock::new("cntvct_el0", Kind::Steady, rate, ticks)),
        Ok(Clock::new("isb+cntvct_el0", Kind::Steady, rate, fenced_ticks)),
    ]
}

pub fn cycles_in_user_mode() -> Option<Found> {
    None
}
