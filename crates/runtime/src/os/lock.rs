//! A mutex that spins briefly and then sleeps.

use super::sys::{self, Errno};
use crate::sharing;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub type Mutex<T> = lock_api::Mutex<RawLock, T>;
pub type MappedGuard<T> = lock_api::MappedMutexGuard<'static, RawLock, T>;

const FREE: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;
/// About as long as a translation takes.
const SPINS: u32 = 200;

pub struct RawLock(AtomicU32);

impl RawLock {
    #[cold]
    fn wait(&self) {
        for _ in 0..SPINS {
            if self.0.load(Relaxed) == FREE && lock_api::RawMutex::try_lock(self) {
                return;
            }
            core::hint::spin_loop();
        }
        let mut seconds = 0;
        while self.0.swap(AWAITED, Acquire) != FREE {
            seconds = if sys::futex_wait_a_second(&self.0, AWAITED) == Err(Errno::ETIMEDOUT) { seconds + 1 } else { 0 };
            if seconds == sharing::PATIENCE_SECONDS {
                sharing::lose_patience();
            }
        }
    }
}

// SAFETY: only the thread that moves the word away from `FREE` holds the lock, with acquire and release ordering.
unsafe impl lock_api::RawMutex for RawLock {
    const INIT: Self = Self(AtomicU32::new(FREE));
    type GuardMarker = lock_api::GuardSend;

    #[inline]
    fn lock(&self) {
        if !self.try_lock() {
            self.wait();
        }
    }

    #[inline]
    fn try_lock(&self) -> bool {
        self.0.compare_exchange(FREE, HELD, Acquire, Relaxed).is_ok()
    }

    #[inline]
    unsafe fn unlock(&self) {
        if self.0.swap(FREE, Release) == AWAITED {
            sys::futex_wake_one(&self.0);
        }
    }
}
