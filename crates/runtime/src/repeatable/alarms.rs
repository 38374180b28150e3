//! The kernel's timers. They ring in real time, and a program that then reads the clock must find their time come.

use super::clock::{self, FIRST_DATE, FIRST_UPTIME, MICROSECOND, SECOND};
use super::{Usual, with_state};
use crate::os::guest;
use crate::os::sys::{self, address_of};
use crate::syscalls::{Call, Outcome};
use alloc::collections::BTreeMap;
use linux_raw_sys::general as k;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Interval,
    Posix(u32),
    Descriptor(u32),
}

struct Alarm {
    really_due: u64,
    /// The same moment on the virtual clock.
    due: u64,
    /// 0 if it rings once.
    period: u64,
}

#[derive(Default)]
pub struct Alarms(BTreeMap<Timer, Alarm>);

impl Alarms {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The virtual time of the last to have rung since this was asked before, or 0.
    pub fn latest_rung(&mut self) -> u64 {
        let now = if self.0.is_empty() { return 0 } else { sys::real_time(k::CLOCK_MONOTONIC) };
        let mut latest = 0;
        self.0.retain(|_, alarm| {
            let Some(late) = now.checked_sub(alarm.really_due) else { return true };
            let missed = late.checked_div(alarm.period).unwrap_or(0) * alarm.period;
            latest = latest.max(alarm.due + missed);
            let step = missed.saturating_add(alarm.period);
            (alarm.really_due, alarm.due) = (alarm.really_due.saturating_add(step), alarm.due.saturating_add(step));
            alarm.period != 0
        });
        latest
    }
}

fn timer_of(call: &Call) -> Timer {
    match call.number {
        k::__NR_timer_settime | k::__NR_timer_delete => Timer::Posix(call.arguments[0] as u32),
        k::__NR_timerfd_settime | k::__NR_close => Timer::Descriptor(call.arguments[0] as u32),
        _ => Timer::Interval,
    }
}

/// The period and the first expiry.
fn setting(call: &Call) -> Option<[u64; 2]> {
    let (index, unit) = match call.number {
        k::__NR_alarm => return Some([0, u64::from(call.arguments[0] as u32) * SECOND]),
        k::__NR_setitimer if call.arguments[0] as u32 != k::ITIMER_REAL => return None,
        k::__NR_setitimer => (1, MICROSECOND),
        _ => (2, 1),
    };
    let [period, first]: [[u64; 2]; 2] = guest::read(call.pointer(index)).ok()?;
    Some([clock::join(period, unit)?, clock::join(first, unit)?])
}

pub fn set(call: &Call, usual: Usual) -> Outcome {
    let Some([period, mut first]) = setting(call) else { return usual(call) };
    let (timer, start, real_start) = (timer_of(call), clock::elapsed(), sys::real_time(k::CLOCK_MONOTONIC));
    let absolute = u64::from(k::TIMER_ABSTIME);
    let result = if timer != Timer::Interval && call.arguments[1] & absolute != 0 && first != 0 {
        // The timer's clock is not known here, but a date is far larger than an uptime.
        let origin = if first > FIRST_DATE / 2 { FIRST_DATE } else { FIRST_UPTIME };
        first = first.saturating_sub(origin + start).max(1);
        let relative = [period, first].map(|time| clock::split(time, 1));
        usual(&call.with(1, call.arguments[1] & !absolute).with(2, address_of(&relative)))?
    } else {
        usual(call)?
    };
    cancel(call);
    if first != 0 {
        let alarm = Alarm { really_due: real_start.saturating_add(first), due: start.saturating_add(first), period };
        with_state(|state| state.alarms.0.insert(timer, alarm));
    }
    Ok(result)
}

pub fn cancel(call: &Call) {
    let timer = timer_of(call);
    with_state(|state| {
        // It may have rung already.
        if state.alarms.0.contains_key(&timer) {
            clock::move_on_to(state.alarms.latest_rung());
            state.alarms.0.remove(&timer);
        }
    });
}
