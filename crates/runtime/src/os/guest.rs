//! Reads and writes the guest's memory. A fault becomes an error, as it does in the kernel.

use super::signal::Frame;
use super::sys::{Errno, address_of, address_of_mut};
use super::{PAGE, label, page_down};
use abacist_protocol::GuestAddress;
use abacist_x86::slots::Gpr;
use alloc::{ffi::CString, vec::Vec};
use bytemuck::Pod;
use core::arch::{asm, global_asm};
use core::ffi::CStr;
use core::ops::Range;

global_asm!(
    ".globl abacist_copy, abacist_copy_access, abacist_copy_failed, abacist_call, abacist_call_failed",
    ".hidden abacist_copy, abacist_copy_access, abacist_copy_failed, abacist_call, abacist_call_failed",
    "abacist_copy:",
    "    mov rcx, rdx",
    "    xor eax, eax",
    "abacist_copy_access:",
    "    rep movsb",
    "abacist_copy_failed:",
    "    ret",
    "abacist_call:",
    "    push rbx",
    "    mov rbx, rsp",
    "    call rcx",
    "    mov edx, 1",
    "abacist_call_failed:",
    "    mov rsp, rbx",
    "    pop rbx",
    "    ret",
);

#[repr(C)]
struct Returned {
    value: u64,
    succeeded: u64,
}

unsafe extern "C" {
    fn abacist_copy(to: u64, from: u64, len: usize) -> u64;
    fn abacist_call(first: u64, second: u64, third: u64, function: u64) -> Returned;
}

/// The page of the legacy system calls that the kernel emulates.
pub const VSYSCALL: Range<GuestAddress> = GuestAddress(0xffff_ffff_ff60_0000)..GuestAddress(0xffff_ffff_ff60_1000);

/// How an access failed.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub signal: u32,
    pub code: i32,
}

impl From<Fault> for Errno {
    fn from(_: Fault) -> Self {
        Self::EFAULT
    }
}

/// If the fault in `frame` happened in this module, makes the function fail, and says so.
pub fn recover(frame: &mut Frame, fault: Fault) -> bool {
    if frame.rip == label!(abacist_copy_access) {
        frame.set(Gpr::RAX, u64::from(fault.code as u32) << 32 | u64::from(fault.signal));
        frame.rip = label!(abacist_copy_failed);
    } else if VSYSCALL.contains(&GuestAddress(frame.rip)) {
        frame.set(Gpr::RDX, 0);
        frame.rip = label!(abacist_call_failed);
    } else {
        return false;
    }
    true
}

fn copy(to: u64, from: u64, len: usize) -> Result<(), Fault> {
    // SAFETY: one side is a slice of that length. The other is memory that the guest names, and could as well
    // access itself; if that faults, `recover` makes the routine return.
    match unsafe { abacist_copy(to, from, len) } {
        0 => Ok(()),
        fault => Err(Fault { signal: fault as u32, code: (fault >> 32) as i32 }),
    }
}

pub fn read_bytes(from: GuestAddress, buffer: &mut [u8]) -> Result<(), Fault> {
    copy(address_of_mut(buffer), from.0, buffer.len())
}

/// Fails on a page that the engine has write-protected; see [`crate::space::write_guest`].
pub fn write_bytes(to: GuestAddress, bytes: &[u8]) -> Result<(), Fault> {
    copy(to.0, address_of(bytes), bytes.len())
}

pub fn read<T: Pod>(from: GuestAddress) -> Result<T, Fault> {
    let mut value = T::zeroed();
    read_bytes(from, bytemuck::bytes_of_mut(&mut value)).map(|()| value)
}

pub fn read_path(mut from: GuestAddress) -> Result<CString, Errno> {
    let mut path = Vec::new();
    while path.len() < super::file::PATH_MAX {
        let mut chunk = [0; 128];
        let chunk = &mut chunk[..(page_down(from.0).wrapping_add(PAGE).wrapping_sub(from.0) as usize).min(128)];
        read_bytes(from, chunk)?;
        if let Ok(end) = CStr::from_bytes_until_nul(chunk) {
            path.extend_from_slice(end.to_bytes());
            return CString::new(path).map_err(|_| Errno::EINVAL);
        }
        path.extend_from_slice(chunk);
        from = from + chunk.len() as u64;
    }
    Err(Errno::ENAMETOOLONG)
}

/// Calls an entry of [`VSYSCALL`]. `None` means that the kernel answered with a fault.
pub fn call_vsyscall(entry: GuestAddress, arguments: [u64; 3]) -> Option<u64> {
    assert!(VSYSCALL.contains(&entry));
    // SAFETY: the kernel treats it as a function that writes only where the guest asks, or faults to `recover`.
    let returned = unsafe { abacist_call(arguments[0], arguments[1], arguments[2], entry.0) };
    (returned.succeeded != 0).then_some(returned.value)
}

/// Lifts all protection keys while `action` runs. The processor must have them.
pub fn with_all_keys<T>(action: impl FnOnce() -> T) -> T {
    let set = |rights: u32| {
        // SAFETY: the engine's own memory has key 0, which stays accessible with either value.
        unsafe { asm!("wrpkru", in("eax") rights, in("ecx") 0, in("edx") 0, options(nostack)) }
    };
    let rights: u32;
    // SAFETY: it only reads a register.
    unsafe { asm!("rdpkru", out("eax") rights, in("ecx") 0, out("edx") _, options(nostack, nomem)) }
    set(0);
    let result = action();
    set(rights);
    result
}
