//! Calls that wait, up to a limit. They take their real time. One that runs out moves the clock on by its length, and
//! one that is woken leaves the clock alone, since how long that took differs between runs.

use super::Usual;
use super::clock::{self, MICROSECOND, MILLISECOND};
use crate::os::sys::{self, address_of};
use crate::os::{Errno, guest};
use crate::syscalls::{Call, Outcome};
use linux_raw_sys::general as k;

/// Which argument holds it, and in what form.
#[derive(Clone, Copy)]
enum Limit {
    Milliseconds(usize),
    /// With the unit of its fraction.
    Span(usize, u64),
    /// With its clock.
    Deadline(usize, u32),
    /// The option of the socket that is the first argument.
    Socket(u32),
}

/// A call's limit, and its outcome when that is reached.
fn limit_of(call: &Call) -> Option<(Limit, Result<u64, Errno>)> {
    use Limit::{Deadline, Milliseconds, Socket, Span};
    const RECEIVE_TIMEOUT: u32 = 20;
    const SEND_TIMEOUT: u32 = 21;
    let word = |index: usize| call.arguments[index] as u32;
    let (timed_out, try_again) = (Err(Errno::ETIMEDOUT), Err(Errno::EAGAIN));
    Some(match call.number {
        k::__NR_nanosleep => (Span(0, 1), Ok(0)),
        k::__NR_clock_nanosleep if word(1) & k::TIMER_ABSTIME != 0 => (Deadline(2, word(0)), Ok(0)),
        k::__NR_clock_nanosleep | k::__NR_ppoll => (Span(2, 1), Ok(0)),
        k::__NR_poll => (Milliseconds(2), Ok(0)),
        k::__NR_epoll_wait | k::__NR_epoll_pwait => (Milliseconds(3), Ok(0)),
        k::__NR_epoll_pwait2 => (Span(3, 1), Ok(0)),
        k::__NR_select => (Span(4, MICROSECOND), Ok(0)),
        k::__NR_pselect6 | k::__NR_io_getevents | k::__NR_io_pgetevents => (Span(4, 1), Ok(0)),
        k::__NR_rt_sigtimedwait => (Span(2, 1), try_again),
        k::__NR_semtimedop => (Span(3, 1), try_again),
        k::__NR_recvfrom | k::__NR_recvmsg | k::__NR_accept | k::__NR_accept4 => (Socket(RECEIVE_TIMEOUT), try_again),
        k::__NR_sendto | k::__NR_sendmsg => (Socket(SEND_TIMEOUT), try_again),
        k::__NR_mq_timedsend | k::__NR_mq_timedreceive => (Deadline(4, k::CLOCK_REALTIME), timed_out),
        k::__NR_futex_waitv => (Deadline(3, word(4)), timed_out),
        k::__NR_futex_wait => (Deadline(4, word(5)), timed_out),
        k::__NR_futex => {
            let clock = if word(1) & k::FUTEX_CLOCK_REALTIME != 0 { k::CLOCK_REALTIME } else { k::CLOCK_MONOTONIC };
            match word(1) & k::FUTEX_CMD_MASK as u32 {
                k::FUTEX_WAIT => (Span(3, 1), timed_out),
                k::FUTEX_LOCK_PI => (Deadline(3, k::CLOCK_REALTIME), timed_out),
                k::FUTEX_WAIT_BITSET | k::FUTEX_WAIT_REQUEUE_PI | k::FUTEX_LOCK_PI2 => (Deadline(3, clock), timed_out),
                _ => return None,
            }
        }
        _ => return None,
    })
}

/// In nanoseconds from `start`. `None` if there is no limit, or none that is valid.
fn length(call: &Call, limit: Limit, start: u64) -> Option<u64> {
    let read = |index, unit| clock::join(guest::read(call.pointer(index)).ok()?, unit);
    match limit {
        Limit::Milliseconds(index) => u64::try_from(call.arguments[index] as i32).ok().map(|ms| ms * MILLISECOND),
        Limit::Span(index, _) | Limit::Deadline(index, _) if call.arguments[index] == 0 => None,
        Limit::Span(index, unit) => read(index, unit),
        Limit::Deadline(index, clock) => Some(read(index, 1)?.saturating_sub(clock::origin(clock)? + start)),
        Limit::Socket(_) => None,
    }
}

pub fn wait(call: &Call, usual: Usual) -> Outcome {
    let Some((limit, expiry)) = limit_of(call) else { return usual(call) };
    let (start, expiry) = (clock::elapsed(), expiry.map_err(Into::into));
    let Some(length) = length(call, limit, start) else {
        let outcome = usual(call);
        if let Limit::Socket(option) = limit
            && outcome == expiry
        {
            clock::move_on_to(start.saturating_add(socket_timeout(call, option).unwrap_or(0)));
        }
        return outcome;
    };

    let real_start = sys::real_time(k::CLOCK_MONOTONIC);
    let outcome = match limit {
        Limit::Deadline(index, clock) => {
            let deadline = clock::split(sys::real_time(clock).saturating_add(length), 1);
            usual(&call.with(index, address_of(&deadline)))
        }
        _ => usual(call),
    };
    if outcome == expiry {
        clock::move_on_to(start.saturating_add(length));
    } else if outcome == Err(Errno::EINTR.into()) {
        // Or a sleep that signals keep waking would never end.
        clock::move_on_to(start + length.min(sys::real_time(k::CLOCK_MONOTONIC) - real_start));
    }
    outcome
}

/// How long a call that has failed with EAGAIN waited.
fn socket_timeout(call: &Call, option: u32) -> Option<u64> {
    const DONT_WAIT: u64 = 0x40;
    let flags = match call.number {
        k::__NR_recvfrom | k::__NR_sendto => call.arguments[3],
        k::__NR_recvmsg | k::__NR_sendmsg => call.arguments[2],
        _ => 0,
    };
    let waits = flags & DONT_WAIT == 0 && call.fd(0).blocks();
    clock::join(waits.then(|| call.fd(0).socket_option(option))?, MICROSECOND)
}
