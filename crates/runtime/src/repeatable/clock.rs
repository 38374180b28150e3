//! One virtual clock for the whole run, in nanoseconds. It moves on with each reading, with [work](super::work), with
//! each [wait](super::waits) that runs out, and with each [alarm](super::alarms) that rings.

use super::Usual;
use crate::syscalls::{Call, Outcome};
use crate::thread::Thread;
use crate::{journal, space};
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

pub const SECOND: u64 = 1_000_000_000;
pub const MILLISECOND: u64 = 1_000_000;
pub const MICROSECOND: u64 = 1000;
const PER_READING: u64 = MICROSECOND;
/// 1 January 2035: later than any file's time, and within 31 bits.
pub const FIRST_DATE: u64 = 2_051_222_400 * SECOND;
pub const FIRST_UPTIME: u64 = 86_400 * SECOND;
const CYCLES_PER_NANOSECOND: u64 = abacist_x86::cpu::MEGAHERTZ / 1000;

struct Now {
    elapsed: u64,
    /// Without the waits.
    busy: u64,
}

/// What a clock shows as the run begins. `None` is for those of processor time.
pub fn origin(clock: u32) -> Option<u64> {
    match clock {
        k::CLOCK_REALTIME | k::CLOCK_REALTIME_COARSE | k::CLOCK_REALTIME_ALARM | k::CLOCK_TAI => Some(FIRST_DATE),
        k::CLOCK_PROCESS_CPUTIME_ID | k::CLOCK_THREAD_CPUTIME_ID | 0x8000_0000.. => None,
        _ => Some(FIRST_UPTIME),
    }
}

/// As of the last reading.
pub fn elapsed() -> u64 {
    journal::lock().shared().elapsed.load(Relaxed)
}

pub fn move_on_to(elapsed: u64) {
    journal::lock().shared().elapsed.fetch_max(elapsed, Relaxed);
}

fn read(thread: &Thread) -> Now {
    let mut space = space::lock();
    let step = PER_READING + thread.work.take_time(thread, &space);
    let rung = space.repeatable.alarms.latest_rung();
    let journal = journal::lock();
    let shared = journal.shared();
    shared.elapsed.fetch_max(rung, Relaxed);
    let add = |word: &core::sync::atomic::AtomicU64| word.fetch_add(step, Relaxed).wrapping_add(step);
    Now { elapsed: add(&shared.elapsed), busy: add(&shared.busy) }
}

/// As a `timespec`, or with `MICROSECOND` a `timeval`.
pub fn split(nanoseconds: u64, unit: u64) -> [u64; 2] {
    [nanoseconds / SECOND, nanoseconds % SECOND / unit]
}

/// `None` if the kernel will refuse it.
pub fn join([seconds, fraction]: [u64; 2], unit: u64) -> Option<u64> {
    (seconds as i64 >= 0 && fraction < SECOND / unit)
        .then(|| seconds.saturating_mul(SECOND).saturating_add(fraction * unit))
}

pub fn cycles(thread: &Thread) -> u64 {
    (FIRST_UPTIME + read(thread).elapsed) * CYCLES_PER_NANOSECOND
}

pub fn get(call: &Call, usual: Usual) -> Outcome {
    let clock = call.arguments[0] as u32;
    // The kernel says which of the rarer clocks exist.
    if clock > k::CLOCK_BOOTTIME {
        usual(call)?;
    }
    if call.number == k::__NR_clock_getres {
        return call.write_optional(1, &split(1, 1));
    }
    let now = read(call.thread);
    let time = split(origin(clock).map_or(now.busy, |origin| origin + now.elapsed), 1);
    space::write_guest(call.pointer(1), bytemuck::bytes_of(&time))?;
    Ok(0)
}

pub fn get_time_of_day(call: &Call) -> Outcome {
    call.write_optional(0, &split(FIRST_DATE + read(call.thread).elapsed, MICROSECOND))?;
    call.write_optional(1, &[0u32; 2])
}

pub fn get_seconds(call: &Call) -> Outcome {
    let seconds = (FIRST_DATE + read(call.thread).elapsed) / SECOND;
    call.write_optional(0, &seconds).and(Ok(seconds))
}

pub fn get_ticks(call: &Call) -> Outcome {
    const TICK: u64 = 10 * MILLISECOND;
    let now = read(call.thread);
    call.write_optional(0, &[now.busy / TICK, 0, 0, 0]).and(Ok((FIRST_UPTIME + now.elapsed) / TICK))
}

/// All but the user time is 0.
pub fn get_usage(call: &Call, usual: Usual) -> Outcome {
    usual(call)?;
    let mut usage = [0u64; size_of::<k::rusage>() / 8];
    if call.arguments[0] as i32 != k::RUSAGE_CHILDREN {
        usage[..2].copy_from_slice(&split(read(call.thread).busy, MICROSECOND));
    }
    call.write_optional(1, &usage)
}
