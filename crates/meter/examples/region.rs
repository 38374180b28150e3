//! Measures a loop of 1,000 turns and one of 2,000. Try it natively, under `abacist count`, and with `--markers`.

use abacist_meter::{Event, Meter, start_region, stop_region};
use std::hint::black_box;

#[inline(never)]
fn work(turns: u64) {
    (0..turns).for_each(|turn| _ = black_box(turn));
}

fn main() {
    let mut meter = Meter::new();
    for turns in [1000, 2000] {
        let ((), measured) = meter.measure(|| work(black_box(turns)));
        println!("{turns} turns: {} ns", measured.time.as_nanos());
        for event in Event::ALL {
            if let Some(figure) = measured.get(event) {
                println!("  {event:?} {} {:?}", figure.value, figure.origin);
            }
        }
    }

    start_region!();
    work(black_box(3000));
    stop_region!();
}
