//! Calls by which the kernel writes to memory that may hold code.

use super::{Call, Outcome};
use crate::os::{Errno, PAGE, guest};
use crate::space;
use abacist_protocol::GuestAddress;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

static HAS_MEMORY_FILE: AtomicBool = AtomicBool::new(false);

fn span(start: u64, len: u64) -> Range<GuestAddress> {
    GuestAddress(start)..GuestAddress(start.saturating_add(len))
}

/// The buffers that a vector of `count` at `start` lists.
pub fn listed(start: u64, count: u64) -> impl Iterator<Item = Range<GuestAddress>> {
    let entries =
        (0..count.min(k::UIO_MAXIOV.into())).map_while(move |index| guest::read(GuestAddress(start) + 16 * index).ok());
    entries.map(|[start, len]: [u64; 2]| span(start, len))
}

/// The buffers that a call fills, and that its arguments only lead to.
fn indirect_buffers(call: &Call) -> Vec<Range<GuestAddress>> {
    const MESSAGE_BYTES: u64 = 64;
    let [_, start, count, ..] = call.arguments;
    let messages = match call.number {
        k::__NR_readv | k::__NR_preadv | k::__NR_preadv2 | k::__NR_process_vm_readv | k::__NR_vmsplice => {
            return listed(start, count).collect();
        }
        k::__NR_recvmsg => 1,
        k::__NR_recvmmsg => count.min(k::UIO_MAXIOV.into()),
        _ => return Vec::new(),
    };
    let headers = (0..messages).map_while(|index| guest::read(GuestAddress(start) + MESSAGE_BYTES * index).ok());
    let buffers = headers.flat_map(|[name, name_len, vector, count, control, control_len]: [u64; 6]| {
        listed(vector, count).chain([span(name, name_len & 0xffff_ffff), span(control, control_len)])
    });
    buffers.chain([span(start, MESSAGE_BYTES * messages)]).collect()
}

/// Any argument may be a buffer, and the next its length.
pub fn with_buffers_writable(call: &Call, pass: impl Fn() -> Outcome) -> Outcome {
    let lengths = call.arguments[1..].iter().map(|&len| if len < 1 << 31 { len } else { 0 }).chain([0]);
    let direct = call.arguments.into_iter().zip(lengths).map(|(start, len)| span(start, len.max(PAGE)));
    let indirect = indirect_buffers(call);

    let mut space = space::lock();
    let buffers = direct.chain(indirect).filter(|buffer| buffer.start.0 >= PAGE);
    let pins = buffers.filter(|buffer| space.pin(call.thread, buffer.clone())).count();
    drop(space);
    let mut outcome = pass();
    if outcome == Err(Errno::EFAULT.into()) && space::lock().expect_writes_anywhere() {
        outcome = pass();
    }
    if pins > 0 {
        space::lock().unpin(call.thread);
    }
    outcome
}

pub fn start_asynchronous_io(call: &Call) -> Outcome {
    call.pass().inspect(|_| space::lock().never_protect_pages())
}

/// The guest has opened a process's `mem` file, through which it can write to memory that is not writable.
pub fn expect_memory_file() {
    HAS_MEMORY_FILE.store(true, Relaxed);
}

pub fn write(call: &Call) -> Outcome {
    let fd = call.fd(0);
    let written = call.thread.signals.with_held_pending(|| call.pass_bare())?;
    if HAS_MEMORY_FILE.load(Relaxed) && fd.is_in_proc() && fd.path().is_ok_and(|path| path.ends_with(b"/mem")) {
        let is_positioned = !matches!(call.number, k::__NR_write | k::__NR_writev) && call.arguments[3] != u64::MAX;
        let start = if is_positioned { call.arguments[3] } else { fd.position()?.wrapping_sub(written) };
        space::lock().cache.invalidate(&span(start, written));
    }
    Ok(written)
}
