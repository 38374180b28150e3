//! An exec that leaves our memory out of the program's peak.
//!
//! The kernel starts a program's peak at that of the address space it replaces. So the child gives up the pages of
//! every loaded object and resets the peak. No compiled code can run after that, hence a list of system calls.

use rustix::fs::{Mode, OFlags};
use std::arch::asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};

/// A system call's number and three arguments.
type Call = [usize; 4];

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// Returns only if the peak cannot be reset. If the exec fails, `verdict` gets an error number that says no more.
///
/// # Safety
/// This is a forked child, and `argv` is a null-terminated array of C strings. They and `path` are on the heap.
pub unsafe fn exec(path: &CStr, argv: &[*const c_char], verdict: &OwnedFd) {
    let Ok(control) = rustix::fs::open(c"/proc/self/clear_refs", OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())
    else {
        return;
    };
    let (reset_peak, failed) = (b'5', libc::ENOEXEC);
    let mut calls: Vec<Call> = Vec::new();
    // SAFETY: the callback gets the pointer that it expects, and nothing changes the environment.
    let environment = unsafe {
        libc::dl_iterate_phdr(Some(discard_object), (&raw mut calls).cast());
        environ
    };
    calls.extend([
        [libc::SYS_write as _, control.as_raw_fd() as _, &raw const reset_peak as _, 1],
        [libc::SYS_execve as _, path.as_ptr() as _, argv.as_ptr() as _, environment as _],
        [libc::SYS_write as _, verdict.as_raw_fd() as _, &raw const failed as _, size_of_val(&failed)],
        [libc::SYS_exit_group as _, 0, 0, 0],
    ]);
    // SAFETY: the last call does not return. The loop's own page is read back from its file, and all that the calls
    // point at is on the heap or the stack, which stay.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "2: mov rax, [r8]", "mov rdi, [r8 + 8]", "mov rsi, [r8 + 16]", "mov rdx, [r8 + 24]",
            "syscall", "add r8, 32", "jmp 2b",
            in("r8") calls.as_ptr(), options(noreturn)
        );
        #[cfg(target_arch = "aarch64")]
        asm!("2: ldp x8, x0, [x9], 16", "ldp x1, x2, [x9], 16", "svc 0", "b 2b", in("x9") calls.as_ptr(), options(noreturn));
    }
}

unsafe extern "C" fn discard_object(object: *mut libc::dl_phdr_info, _: usize, calls: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid description, and `exec` its list.
    let (base, segments, calls) = unsafe {
        let segments = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        ((*object).dlpi_addr, segments, &mut *calls.cast::<Vec<Call>>())
    };
    let page = rustix::param::page_size();
    for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD) {
        let start = base.wrapping_add(segment.p_vaddr) as usize;
        let (start, end) = (start / page * page, (start + segment.p_memsz as usize) / page * page);
        calls.push([libc::SYS_madvise as _, start, end - start, libc::MADV_DONTNEED as _]);
    }
    0
}
