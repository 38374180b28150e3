//! The functions of `include/abacist.h`, which documents them.
// Only for `no_mangle`. Every name starts with `abacist_`, so none can replace another library's.
#![allow(unsafe_code)]

use crate::{Event, Instructions, Meter, Ticks, Timer};

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Figure {
    value: u64,
    origin: u32,
}

#[derive(Default)]
#[repr(C)]
struct Measurement {
    nanoseconds: u64,
    figures: [Figure; Event::ALL.len()],
}

#[unsafe(no_mangle)]
extern "C" fn abacist_ticks() -> Ticks {
    Timer::new().now()
}

#[unsafe(no_mangle)]
extern "C" fn abacist_nanoseconds(start: Ticks, end: Ticks) -> u64 {
    Timer::new().between(start, end).as_nanos() as u64
}

#[unsafe(no_mangle)]
extern "C" fn abacist_meter_new(events: u32) -> Box<Meter> {
    let chosen: Vec<Event> = Event::ALL.into_iter().filter(|&event| events >> event as u32 & 1 != 0).collect();
    Box::new(if events == 0 { Meter::new() } else { Meter::counting(&chosen) })
}

#[unsafe(no_mangle)]
extern "C" fn abacist_meter_free(_: Option<Box<Meter>>) {}

#[unsafe(no_mangle)]
extern "C" fn abacist_meter_start_counters(meter: &mut Meter) {
    meter.start();
}

#[unsafe(no_mangle)]
extern "C" fn abacist_meter_stop_counters(meter: &mut Meter, before: Instructions, after: Instructions) -> Measurement {
    let measured = meter.stop(after.since(before));
    let figure = |event| {
        let figure = measured.get(event);
        figure.map_or(Figure::default(), |figure| Figure { value: figure.value, origin: figure.origin as u32 })
    };
    Measurement { nanoseconds: measured.time.as_nanos() as u64, figures: Event::ALL.map(figure) }
}
