//! `spin TURNS` runs a loop of two instructions, and then a tenth as many turns in another function.

use std::arch::asm;

#[inline(always)]
fn turn(times: u64) {
    // SAFETY: it changes only its operand and the flags.
    unsafe { asm!("2: subs {0}, {0}, #1", "b.ne 2b", inout(reg) times => _) }
}

#[inline(never)]
#[unsafe(no_mangle)]
fn hot(turns: u64) {
    turn(turns);
}

#[inline(never)]
#[unsafe(no_mangle)]
fn cool(turns: u64) {
    turn(turns / 10);
}

fn main() {
    let turns = std::env::args().nth(1).unwrap().parse().unwrap();
    hot(turns);
    cool(turns);
}
