//! The clocks, and what each claims.

use crate::{arch, os};
use abacist_counters::{Access, Linux, check_access, check_hardware};
use abacist_launch::{describe_errno, own_cpu_time};
use abacist_meter::Timer;
use abacist_meter::clock::read;
use abacist_meter::perf::{self, Attr, Counter, Levels, Request};
use perf_event_open_sys::bindings as abi;
use std::hint::black_box;
use std::os::fd::OwnedFd;

pub const NANOSECONDS: f64 = 1e9;
const MICROSECONDS: f64 = 1e6;

pub const MONOTONIC: &str = "CLOCK_MONOTONIC";
pub const MONOTONIC_RAW: &str = "CLOCK_MONOTONIC_RAW";
pub const BOOTTIME: &str = "CLOCK_BOOTTIME";
pub const FORCED_SYSCALL: &str = "CLOCK_MONOTONIC, syscall";
pub const PROCESS_CPUTIME: &str = "CLOCK_PROCESS_CPUTIME_ID";
pub const THREAD_CPUTIME: &str = "CLOCK_THREAD_CPUTIME_ID";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Elapsed time that nobody can set.
    Steady,
    /// The time of day, which can be set back.
    Calendar,
    ProcessCpu,
    ThreadCpu,
}

pub trait Reader: Sync {
    fn read(&self) -> u64;

    /// Reads back to back, with no indirect call between.
    fn fill(&self, readings: &mut [u64]);
}

impl<F: Fn() -> u64 + Sync> Reader for F {
    fn read(&self) -> u64 {
        self()
    }

    fn fill(&self, readings: &mut [u64]) {
        readings.fill_with(self);
    }
}

pub struct Clock {
    pub name: &'static str,
    pub kind: Kind,
    /// Ticks in a second. `None` if that has to be measured.
    pub rate: Option<f64>,
    /// The resolution that it claims, in ticks.
    pub resolution: u64,
    pub reader: Box<dyn Reader>,
}

impl Clock {
    pub fn new(name: &'static str, kind: Kind, rate: Option<f64>, reader: impl Reader + 'static) -> Self {
        Self { name, kind, rate, resolution: 1, reader: Box::new(reader) }
    }
}

/// A clock that cannot be read here.
pub struct Missing {
    pub name: &'static str,
    pub cause: String,
}

pub type Found = Result<Clock, Missing>;

pub fn all() -> (Vec<Clock>, Vec<Missing>) {
    let timer = Timer::new();
    let simple = |name, kind, rate, reader: fn() -> u64| Ok(Clock::new(name, kind, Some(rate), reader));
    let mut found = vec![
        posix(MONOTONIC, Kind::Steady, libc::CLOCK_MONOTONIC),
        posix(MONOTONIC_RAW, Kind::Steady, libc::CLOCK_MONOTONIC_RAW),
        posix(BOOTTIME, Kind::Steady, libc::CLOCK_BOOTTIME),
        posix("CLOCK_MONOTONIC_COARSE", Kind::Steady, libc::CLOCK_MONOTONIC_COARSE),
        simple(FORCED_SYSCALL, Kind::Steady, NANOSECONDS, os::monotonic_by_syscall),
    ];
    found.extend(arch::counters());
    found.extend([
        Ok(Clock::new("abacist_meter::Timer", Kind::Steady, Some(timer.frequency() as f64), move || timer.now().0)),
        posix("CLOCK_REALTIME", Kind::Calendar, libc::CLOCK_REALTIME),
        posix("CLOCK_TAI", Kind::Calendar, libc::CLOCK_TAI),
        posix("CLOCK_REALTIME_COARSE", Kind::Calendar, libc::CLOCK_REALTIME_COARSE),
        simple("gettimeofday", Kind::Calendar, MICROSECONDS, os::gettimeofday),
        simple("time", Kind::Calendar, 1.0, os::time),
        posix(PROCESS_CPUTIME, Kind::ProcessCpu, libc::CLOCK_PROCESS_CPUTIME_ID),
        simple("clock", Kind::ProcessCpu, MICROSECONDS, os::clock),
        simple("getrusage", Kind::ProcessCpu, MICROSECONDS, os::getrusage),
        simple("times", Kind::ProcessCpu, rustix::param::clock_ticks_per_second() as f64, os::times),
        posix(THREAD_CPUTIME, Kind::ThreadCpu, libc::CLOCK_THREAD_CPUTIME_ID),
        task_clock(),
        cycles("perf cycles", |counter| Ok(by_syscall(counter))),
    ]);
    found.extend(arch::cycles_in_user_mode());
    found.push(Err(Missing { name: "QueryPerformanceCounter", cause: "only Windows has it".into() }));
    let (mut clocks, mut missing) = (Vec::new(), Vec::new());
    for each in found {
        match each {
            Ok(clock) => clocks.push(clock),
            Err(absent) => missing.push(absent),
        }
    }
    (clocks, missing)
}

fn posix(name: &'static str, kind: Kind, id: libc::clockid_t) -> Found {
    match os::resolution_ns(id) {
        0 => Err(Missing { name, cause: "this kernel does not have it".into() }),
        resolution => Ok(Clock { resolution, ..Clock::new(name, kind, Some(NANOSECONDS), move || read(id)) }),
    }
}

fn task_clock() -> Found {
    let name = "perf task-clock";
    let allowed = check_access(&Linux, Access::UserMode).map_err(|obstacle| obstacle.cause);
    let counter = allowed.and_then(|()| start_counter(abi::PERF_TYPE_SOFTWARE, abi::PERF_COUNT_SW_TASK_CLOCK));
    let counter = counter.map_err(|cause| Missing { name, cause })?;
    Ok(Clock::new(name, Kind::ThreadCpu, Some(NANOSECONDS), by_syscall(counter)))
}

/// The thread's cycles in user mode. They have no fixed rate, so they are given the one of a short busy loop.
pub fn cycles<R: Reader + 'static>(name: &'static str, reader: impl Fn(OwnedFd) -> Result<R, String>) -> Found {
    let allowed = check_hardware(&Linux).map_err(|obstacle| obstacle.cause);
    let counter = allowed.and_then(|()| start_counter(abi::PERF_TYPE_HARDWARE, abi::PERF_COUNT_HW_CPU_CYCLES));
    let reader = counter.and_then(reader).map_err(|cause| Missing { name, cause })?;
    let (time, count) = (own_cpu_time(), reader.read());
    (0..2_000_000).for_each(|turn| _ = black_box(turn));
    let rate = reader.read().saturating_sub(count) as f64 / (own_cpu_time() - time).as_secs_f64();
    let clock = rate.is_normal().then(|| Clock::new(name, Kind::ThreadCpu, Some(rate), reader));
    clock.ok_or_else(|| Missing { name, cause: "it does not move on this CPU".into() })
}

fn start_counter(kind: u32, config: u32) -> Result<OwnedFd, String> {
    let request = Request { attr: Attr::new(kind, config.into()).at(Levels::USER), ..Request::default() };
    let counter = perf::open(&request).map_err(|errno| describe_errno(errno.raw_os_error()))?;
    counter.set_enabled(true);
    Ok(counter)
}

fn by_syscall(counter: OwnedFd) -> impl Reader {
    move || Counter::read(&counter).unwrap_or_default().value
}
