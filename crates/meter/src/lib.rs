//! Measures a region from inside a program: its time, the processor's counters where there are any, and its exact
//! instruction count when the program runs under abacist. `include/abacist.h` offers the same to C and C++.
//!
//! ```
//! use abacist_meter::{Event, Meter};
//!
//! let mut meter = Meter::new();
//! let (sum, measured) = meter.measure(|| (0..std::hint::black_box(1000)).sum::<u64>());
//! println!("{sum} took {:?} and {:?} instructions", measured.time, measured.get(Event::Instructions));
//! ```
//!
//! [`start_region!`] and [`stop_region!`] mark what `abacist count --markers` counts. Unsafe code is in `arch`, `ffi`
//! and the modules named `os`.

pub mod arch;
pub mod clock;
mod ffi;
mod marks;
mod meter;
mod os;
#[cfg(target_os = "linux")]
pub mod perf;
mod timer;

pub use marks::{Instructions, START_TAG, STOP_TAG};
pub use meter::{Event, Figure, Measurement, Meter, Origin};
pub use timer::{Ticks, Timer};
