//! Calls that control the process or its processor state.

use super::{Call, Outcome, own_files};
use crate::journal;
use crate::os::{Errno, memory};
use crate::space;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::prctl;

pub fn control_processor(call: &Call) -> Outcome {
    const SET_GS: u32 = 0x1001;
    const GET_GS: u32 = 0x1004;
    const SET_CPUID: u32 = 0x1012;
    const ENABLE_SHADOW_STACK: u32 = 0x5001;
    const END_OF_USER_SPACE: u64 = (1 << 47) - 4096;
    let (guest_gs, value) = (&call.thread.slots().guest_gs, call.arguments[1]);
    match call.arguments[0] as u32 {
        SET_GS if value >= END_OF_USER_SPACE => return Err(Errno::EPERM.into()),
        SET_GS => guest_gs.store(value, Relaxed),
        GET_GS => space::write_guest(call.pointer(1), &guest_gs.load(Relaxed).to_le_bytes())?,
        SET_CPUID => return Err(Errno::ENODEV.into()),
        ENABLE_SHADOW_STACK => return Err(Errno::EOPNOTSUPP.into()),
        _ => return call.pass(),
    }
    Ok(0)
}

pub fn control(call: &Call) -> Outcome {
    match call.arguments[0] as u32 {
        prctl::PR_SET_SYSCALL_USER_DISPATCH => Err(Errno::EINVAL.into()),
        prctl::PR_SET_SECCOMP => install_filter(call),
        prctl::PR_GET_AUXV => own_files::get_auxiliary_vector(call),
        _ => call.pass(),
    }
}

pub fn filter_calls(call: &Call) -> Outcome {
    const SET_MODE_FILTER: u64 = 1;
    if call.arguments[0] <= SET_MODE_FILTER { install_filter(call) } else { call.pass() }
}

fn install_filter(call: &Call) -> Outcome {
    // The note needs the process id, which the filter may deny.
    let pid = crate::os::sys::process_id();
    call.pass().inspect(|_| {
        memory::stop_advising();
        let text = "The program installed a seccomp filter, which also binds the engine's own system calls.";
        journal::lock().append(abacist_protocol::record::Note { pid }, &[text.as_bytes()]);
    })
}

pub fn trace(call: &Call) -> Outcome {
    const TRACE_ME: u64 = 0;
    let result = call.pass()?;
    call.thread.process.asked_to_be_traced.fetch_or(call.arguments[0] == TRACE_ME, Relaxed);
    Ok(result)
}
