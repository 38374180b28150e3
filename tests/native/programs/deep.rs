//! Works below 500 frames, in a thread.

use std::hint::black_box;

#[unsafe(no_mangle)]
#[inline(never)]
fn leaf() -> u64 {
    (0..300_000_000).fold(0, |sum, turn| black_box(sum ^ turn))
}

#[unsafe(no_mangle)]
#[inline(never)]
fn descend(depth: u64) -> u64 {
    black_box(if depth > 1 { descend(depth - 1) } else { leaf() })
}

fn main() {
    std::thread::spawn(|| descend(black_box(500))).join().unwrap();
}
