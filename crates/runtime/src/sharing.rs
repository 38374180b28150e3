//! Processes that share one address space, as after a vfork, share the engine's locks too, yet die apart.
//!
//! They take care not to die with a lock held. SIGKILL leaves them no choice, and then the others must not wait for good.

use crate::fatal;
use crate::os::sys;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};

/// A lock or a flush that makes no progress for this long is waiting for the dead.
pub const PATIENCE_SECONDS: u32 = 10;
/// A short sleep takes about a tenth of a millisecond.
pub const SLEEPS_PER_SECOND: u32 = 10_000;

static HAS_BEEN_SHARED: AtomicBool = AtomicBool::new(false);
static CHILDREN_AWAITED: AtomicU32 = AtomicU32::new(0);
/// How many threads are about to end their siblings.
static LEAVING: AtomicU32 = AtomicU32::new(0);

pub fn lose_patience() {
    if HAS_BEEN_SHARED.load(Relaxed) {
        let cause =
            format_args!("a process that shared this one's memory was killed in the middle of the engine's work");
        fatal::give_up(cause, "run it again; to end such a process safely, use any signal but SIGKILL");
    }
}

/// Runs a call that makes a process in this address space, and that may wait for it to leave.
pub fn with_child<T>(spawn: impl FnOnce() -> T) -> T {
    HAS_BEEN_SHARED.store(true, Relaxed);
    CHILDREN_AWAITED.fetch_add(1, SeqCst);
    while LEAVING.load(SeqCst) > 0 {
        CHILDREN_AWAITED.fetch_sub(1, SeqCst);
        sys::sleep_briefly();
        CHILDREN_AWAITED.fetch_add(1, SeqCst);
    }
    let result = spawn();
    CHILDREN_AWAITED.fetch_sub(1, SeqCst);
    result
}

/// Runs a call that ends the caller's siblings wherever they are, once their children have had time to leave.
pub fn without_children<T>(leave: impl FnOnce() -> T) -> T {
    LEAVING.fetch_add(1, SeqCst);
    (0..SLEEPS_PER_SECOND).take_while(|_| CHILDREN_AWAITED.load(SeqCst) > 0).for_each(|_| sys::sleep_briefly());
    let result = leave();
    LEAVING.fetch_sub(1, SeqCst);
    result
}

/// For the child of a fork.
pub fn forget_others() {
    HAS_BEEN_SHARED.store(false, Relaxed);
    CHILDREN_AWAITED.store(0, Relaxed);
    LEAVING.store(0, Relaxed);
}
