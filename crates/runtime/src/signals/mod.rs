//! Signals. The kernel sends those that the guest handles, and all faults, to the engine, which passes each on at an
//! instruction boundary, with the guest's own state.
//!
//! One signal at a time *waits* for such a boundary. Meanwhile all others are blocked, so the kernel keeps the
//! queue. The [`OWNED`] signals can never be blocked; one that is sent while it has to wait is *held*.

mod actions;
mod arrival;
mod calls;
mod delivery;
mod exception;
mod state;

pub use actions::Actions;
pub use arrival::arrived;
pub use calls::{sigaction, sigaltstack, sigprocmask, sigreturn};
pub use delivery::RESUME_FLAG;
pub use exception::Exception;
pub use state::ThreadSignals;

use crate::os::signal::SignalSet;
use linux_raw_sys::general as k;

const FAULTS: [u32; 5] = [k::SIGILL, k::SIGTRAP, k::SIGBUS, k::SIGFPE, k::SIGSEGV];
/// The engine always handles these, whatever the guest has asked for.
const OWNED: SignalSet = SignalSet::of(&FAULTS);
const UNBLOCKABLE: SignalSet = SignalSet::of(&[k::SIGKILL, k::SIGSTOP]);
