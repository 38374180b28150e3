//! The engine's heap: one fixed reservation, so that allocating makes no system call.

use super::lock::RawLock;
use super::memory::Reservation;
use talc::TalcLock;
use talc::source::Manual;

#[global_allocator]
static HEAP: TalcLock<RawLock, Manual> = TalcLock::new(Manual);

pub fn extend(memory: Reservation) {
    // SAFETY: the reservation is consumed here, and is never unmapped.
    let claimed = unsafe { HEAP.lock().claim(memory.pointer(), memory.len() as usize) };
    assert!(claimed.is_some(), "the heap is too small");
}

/// Keeps all threads out of the heap while `action` runs, which must not allocate.
pub fn frozen<T>(action: impl FnOnce() -> T) -> T {
    let _guard = HEAP.lock();
    action()
}
