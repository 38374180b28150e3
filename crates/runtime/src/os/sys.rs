//! The engine's own system calls. The guest's go through the [gate](super::gate).

use core::arch::asm;
use core::ffi::CStr;
use core::sync::atomic::AtomicU32;
use linux_raw_sys::{errno, general as k, prctl};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u32);

macro_rules! errnos {
    ($($name:ident)*) => { impl Errno { $(pub const $name: Self = Self(errno::$name);)* } };
}
errnos!(EACCES EBADF EFAULT EINTR EINVAL ELOOP EMFILE ENAMETOOLONG ENODEV ENOENT ENOEXEC ENOMEM ENOSYS);
errnos!(E2BIG EAGAIN EEXIST ENOTDIR EOPNOTSUPP EPERM ETIMEDOUT ETXTBSY);

impl Errno {
    /// Splits what the kernel left in rax.
    pub fn check(raw: u64) -> Result<u64, Self> {
        if raw > -4096i64 as u64 { Err(Self(raw.wrapping_neg() as u32)) } else { Ok(raw) }
    }

    pub fn raw(self) -> u64 {
        u64::from(self.0).wrapping_neg()
    }
}

/// Only for the wrappers of [`super`]. Each passes pointers to live values of the size that the call expects, and
/// maps or unmaps only memory that no reference points into.
#[inline]
pub(super) fn raw<const N: usize>(number: u32, arguments: [u64; N]) -> Result<u64, Errno> {
    let argument = |index| arguments.get(index).copied().unwrap_or(0);
    let result;
    // SAFETY: the callers keep the rule above, and the kernel changes only the registers named here.
    unsafe {
        asm!(
            "syscall", inlateout("rax") u64::from(number) => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _, options(nostack),
        );
    }
    Errno::check(result)
}

/// A pointer as an argument.
pub fn address_of<T: ?Sized>(value: &T) -> u64 {
    core::ptr::from_ref(value).cast::<u8>().expose_provenance() as u64
}

/// A pointer that the kernel may write through.
pub fn address_of_mut<T: ?Sized>(value: &mut T) -> u64 {
    core::ptr::from_mut(value).cast::<u8>().expose_provenance() as u64
}

pub fn process_id() -> u64 {
    raw(k::__NR_getpid, []).unwrap_or(0)
}

pub fn parent_id() -> u64 {
    raw(k::__NR_getppid, []).unwrap_or(0)
}

/// In nanoseconds.
pub fn real_time(clock: u32) -> u64 {
    let mut time = [0u64; 2];
    let _ = raw(k::__NR_clock_gettime, [clock.into(), address_of_mut(&mut time)]);
    time[0] * 1_000_000_000 + time[1]
}

pub fn thread_id() -> u64 {
    raw(k::__NR_gettid, []).unwrap_or(0)
}

/// The effective user and group.
pub fn identity() -> (u32, u32) {
    (raw(k::__NR_geteuid, []).unwrap_or(0) as u32, raw(k::__NR_getegid, []).unwrap_or(0) as u32)
}

pub fn cannot_gain_privileges() -> bool {
    raw(k::__NR_prctl, [prctl::PR_GET_NO_NEW_PRIVS.into()]) == Ok(1)
}

pub fn set_name(name: &CStr) {
    let _ = raw(k::__NR_prctl, [prctl::PR_SET_NAME.into(), address_of(name)]);
}

pub fn exit_group(status: u8) -> ! {
    loop {
        let _ = raw(k::__NR_exit_group, [status.into()]);
    }
}

/// By the steady clock, or 0 if that is denied.
pub fn milliseconds() -> u64 {
    let mut time = [0u64; 2];
    let _ = raw(k::__NR_clock_gettime, [k::CLOCK_MONOTONIC.into(), address_of_mut(&mut time)]);
    time[0] * 1000 + time[1] / 1_000_000
}

pub fn sleep_briefly() {
    let _ = raw(k::__NR_nanosleep, [address_of(&[0u64, 50_000])]);
}

pub fn futex_wait_a_second(word: &AtomicU32, expected: u32) -> Result<(), Errno> {
    let operation = (k::FUTEX_WAIT | k::FUTEX_PRIVATE_FLAG).into();
    raw(k::__NR_futex, [address_of(word), operation, expected.into(), address_of(&[1u64, 0])]).map(drop)
}

pub fn futex_wake_one(word: &AtomicU32) {
    let _ = raw(k::__NR_futex, [address_of(word), (k::FUTEX_WAKE | k::FUTEX_PRIVATE_FLAG).into(), 1]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Limit {
    pub soft: u64,
    pub hard: u64,
}

pub const UNLIMITED: u64 = u64::MAX;

pub fn limit(resource: u32) -> Limit {
    let mut limit = Limit { soft: UNLIMITED, hard: UNLIMITED };
    let _ = raw(k::__NR_prlimit64, [0, resource.into(), 0, address_of_mut(&mut limit)]);
    limit
}

pub fn set_limit(resource: u32, limit: Limit) -> Result<(), Errno> {
    raw(k::__NR_prlimit64, [0, resource.into(), address_of(&limit)]).map(drop)
}

/// For the capabilities below 32.
pub fn has_capability(capability: u32) -> bool {
    let (header, mut sets) = ([k::_LINUX_CAPABILITY_VERSION_3, 0], [0u32; 6]);
    raw(k::__NR_capget, [address_of(&header), address_of_mut(&mut sets)]).is_ok() && sets[0] & 1 << capability != 0
}

/// The size of a System V shared memory segment.
pub fn segment_size(id: u64) -> Result<u64, Errno> {
    const IPC_STAT: u64 = 2;
    // A `shmid64_ds`, in which the size follows 48 bytes of permissions.
    let mut status = [0u64; 14];
    raw(k::__NR_shmctl, [id, IPC_STAT, address_of_mut(&mut status)])?;
    Ok(status[6])
}
