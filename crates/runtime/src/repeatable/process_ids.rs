//! The first process and its parent get fixed ids, above any that the kernel gives out, so that one can never be
//! taken for a real process. All other ids stay real: programs name files and locks after them, to keep them apart.

use super::Usual;
use super::sources::path_index;
use crate::os::file::Fd;
use crate::os::guest;
use crate::os::signal::Info;
use crate::os::sys::{self, address_of};
use crate::syscalls::{Call, Outcome};
use abacist_protocol::store::Shared;
use alloc::ffi::CString;
use alloc::string::{String, ToString};
use core::ffi::CStr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::{general as k, prctl};

const FIXED: [u32; 2] = [5_000_002, 5_000_001];
const FIXED_PREFIX: &str = "500000";
/// Only in a repeatable run are they not 0.
static REAL: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

// Requests of `ioctl`.
const GET_FOREGROUND: u32 = 0x540f;
const SET_FOREGROUND: u32 = 0x5410;
const GET_SESSION: u32 = 0x5429;

pub fn learn(shared: &Shared) {
    for ((real, shared), own) in REAL.iter().zip(&shared.first_ids).zip([sys::process_id(), sys::parent_id()]) {
        real.store(shared.compare_exchange(0, own, Relaxed, Relaxed).err().unwrap_or(own) as u32, Relaxed);
    }
}

fn real() -> [u32; 2] {
    REAL.each_ref().map(|id| id.load(Relaxed))
}

/// A negative id names a group.
fn exchange(id: u64, from: [u32; 2], to: [u32; 2]) -> u64 {
    let index = from.iter().position(|&known| known != 0 && known == (id as i32).unsigned_abs());
    index.map_or(id, |index| (i64::from(to[index]) * i64::from((id as i32).signum())) as u64)
}

fn reveal(id: u64) -> u64 {
    exchange(id, FIXED, real())
}

fn disguise(id: u64) -> u64 {
    exchange(id, real(), FIXED)
}

/// The C library ignores its own signals unless they come from its own process.
pub fn disguise_sender(mut info: Info) -> Info {
    if matches!(info.code, k::SI_QUEUE | k::SI_TKILL | 0) {
        info.address = info.address & !0xffff_ffff | disguise(info.address & 0xffff_ffff) & 0xffff_ffff;
    }
    info
}

/// For an entry of a `task` directory, where LeakSanitizer looks for the threads that it knows.
pub fn fixed_name_of_thread(directory: Fd, name: &CStr) -> Option<String> {
    let id: u64 = name.to_str().ok().filter(|_| super::is_on())?.parse().ok()?;
    let is_thread = || directory.is_in_proc() && directory.path().is_ok_and(|path| path.ends_with(b"/task"));
    (disguise(id) != id && is_thread()).then(|| disguise(id).to_string())
}

/// Which arguments are ids.
fn id_arguments(call: &Call) -> &'static [usize] {
    match call.number {
        k::__NR_tgkill | k::__NR_rt_tgsigqueueinfo | k::__NR_setpgid | k::__NR_kcmp => &[0, 1],
        k::__NR_kill | k::__NR_tkill | k::__NR_rt_sigqueueinfo | k::__NR_pidfd_open | k::__NR_wait4 => &[0],
        k::__NR_getpgid | k::__NR_getsid | k::__NR_prlimit64 | k::__NR_get_robust_list => &[0],
        k::__NR_process_vm_readv | k::__NR_process_vm_writev | k::__NR_migrate_pages | k::__NR_move_pages => &[0],
        k::__NR_sched_setparam..=k::__NR_sched_getscheduler | k::__NR_sched_rr_get_interval => &[0],
        k::__NR_sched_setattr | k::__NR_sched_getattr => &[0],
        k::__NR_ptrace | k::__NR_waitid | k::__NR_perf_event_open => &[1],
        k::__NR_getpriority | k::__NR_setpriority | k::__NR_ioprio_get | k::__NR_ioprio_set => &[1],
        k::__NR_prctl if call.arguments[0] as u32 == prctl::PR_SET_PTRACER => &[1],
        k::__NR_fcntl if call.arguments[1] as u32 == k::F_SETOWN => &[2],
        _ => &[],
    }
}

/// The argument that points to a structure with an id in it, the number of its 32-bit words, and which is the id.
fn id_field(call: &Call) -> Option<(usize, usize, usize)> {
    match (call.number, call.arguments[1] as u32) {
        (k::__NR_timer_create, _) => Some((1, 16, 4)),
        (k::__NR_capget | k::__NR_capset, _) => Some((0, 2, 1)),
        (k::__NR_fcntl, k::F_SETOWN_EX) => Some((2, 2, 1)),
        (k::__NR_ioctl, SET_FOREGROUND) => Some((2, 1, 0)),
        _ => None,
    }
}

/// The real name of a file that the kernel or the supervisor knows by the id.
fn real_path(call: &Call, path: &CStr) -> Option<CString> {
    let text = path.to_str().ok().filter(|text| text.contains(FIXED_PREFIX))?;
    let is_relative_to_proc = || path_index(call) == Some(1) && !text.starts_with('/') && call.fd(0).is_in_proc();
    let is_known = text.starts_with("/proc/") || text.starts_with("/tmp/perf-") || is_relative_to_proc();
    let mut path = is_known.then(|| text.to_string())?;
    for (fixed, real) in FIXED.into_iter().zip(real()) {
        path = path.replace(&fixed.to_string(), &real.to_string());
    }
    CString::new(path).ok()
}

/// Makes a call with real ids in it, and puts the fixed ones into its result.
pub fn translate(call: &Call, path: Option<&CStr>, usual: Usual) -> Outcome {
    let mut real =
        id_arguments(call).iter().fold(*call, |real, &index| real.with(index, reveal(call.arguments[index])));
    let mut structure = [0u32; 16];
    if let Some((index, words, field)) = id_field(call).filter(|&(index, ..)| call.arguments[index] != 0)
        && guest::read_bytes(call.pointer(index), bytemuck::cast_slice_mut(&mut structure[..words])).is_ok()
        && FIXED.contains(&structure[field])
    {
        structure[field] = reveal(structure[field].into()) as u32;
        real = real.with(index, address_of(&structure));
    }
    let real_path = path.and_then(|path| real_path(call, path));
    if let (Some(path), Some(index)) = (&real_path, path_index(call)) {
        real = real.with(index, address_of(path.as_c_str()));
    }
    // The id of a process's clock holds its complement, above three bits.
    if matches!(call.number, k::__NR_clock_gettime | k::__NR_clock_getres) && (call.arguments[0] as i32) < 0 {
        real = real.with(0, !reveal(!(call.arguments[0] as i32 >> 3) as u64) << 3 | call.arguments[0] & 7);
    }

    let result = usual(&real)?;
    match (call.number, call.arguments[1] as u32) {
        (k::__NR_getpid | k::__NR_getppid | k::__NR_gettid | k::__NR_getpgrp, _)
        | (k::__NR_getpgid | k::__NR_getsid | k::__NR_setsid | k::__NR_wait4, _)
        | (k::__NR_fcntl, k::F_GETOWN) => return Ok(disguise(result)),
        (k::__NR_ioctl, GET_FOREGROUND | GET_SESSION) => {
            call.write_optional(2, &(disguise(guest::read::<u32>(call.pointer(2))?.into()) as u32))?;
        }
        (k::__NR_fcntl, k::F_GETOWN_EX) => {
            let [kind, id]: [u32; 2] = guest::read(call.pointer(2))?;
            call.write_optional(2, &[kind, disguise(id.into()) as u32])?;
        }
        (k::__NR_rt_sigtimedwait, _) if call.arguments[1] != 0 => {
            call.write_optional(1, &disguise_sender(guest::read(call.pointer(1))?))?;
        }
        _ => {}
    }
    Ok(result)
}
