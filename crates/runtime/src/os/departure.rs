//! Tells the threads that stay in an address space that a process has left it by an exec. Nobody waits for one that
//! was made without `CLONE_VFORK`, but the kernel marks a robust futex of its as it goes.

use super::sys::{self, address_of, address_of_mut, raw};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed};
use linux_raw_sys::general as k;

#[derive(Default)]
pub struct Departure {
    /// A `robust_list_head`: an empty list, with an operation on `word` pending.
    head: [AtomicU64; 3],
    word: AtomicU64,
}

impl Departure {
    /// Runs an exec. A list of the guest's own is left alone.
    pub fn around<T>(&self, exec: impl FnOnce() -> T) -> T {
        let (mut list, mut len) = (0u64, 0u64);
        if raw(k::__NR_get_robust_list, [0, address_of_mut(&mut list), address_of_mut(&mut len)]).is_err() || list != 0
        {
            return exec();
        }
        self.head[0].store(address_of(&self.head), Relaxed);
        self.head[2].store(address_of(&self.word), Relaxed);
        self.word.store(sys::thread_id(), Relaxed);
        let _ = raw(k::__NR_set_robust_list, [address_of(&self.head), len]);
        let result = exec();
        let _ = raw(k::__NR_set_robust_list, [0, len]);
        result
    }

    pub fn has_happened(&self) -> bool {
        self.word.load(Acquire) & u64::from(k::FUTEX_OWNER_DIED) != 0
    }
}
