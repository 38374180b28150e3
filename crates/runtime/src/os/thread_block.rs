//! A thread's own memory, from low addresses to high: its signal stack, its engine stack, its [`Thread`] and its
//! counters. GS leads to it.

use super::memory::{Reservation, Window};
use super::signal::Stack;
use super::switch::{self, Context};
use super::sys::{Errno, address_of, raw};
use crate::thread::Thread;
use abacist_x86::slots;
use core::arch::asm;
use core::mem::offset_of;
use core::ops::Range;
use linux_raw_sys::general as k;

/// Room for three nested frames with AMX state, and the handlers on them.
const SIGNAL_STACK: u64 = 64 << 10;
const ENGINE_STACK: u64 = 128 << 10;
const STACKS: u64 = SIGNAL_STACK + ENGINE_STACK;

const _: () = assert!(size_of::<Thread>() <= slots::COUNTERS as usize && offset_of!(Thread, slots) == 0);

pub struct ThreadBlock {
    /// Of the [`Thread`], which is also the top of the engine stack.
    pub(super) address: u64,
    pub counters: Window,
}

pub(super) const ADDRESS: usize = offset_of!(Thread, block) + offset_of!(ThreadBlock, address);

impl ThreadBlock {
    pub fn size(counters: u32) -> u64 {
        super::page_up(STACKS + u64::from(slots::COUNTERS) + 8 * u64::from(counters))
    }

    /// Makes a thread that will start with `context`. It lives until [`exit`] or [`destroy`].
    pub fn create(
        counters: u32,
        context: &Context,
        make: impl FnOnce(Self) -> Thread,
    ) -> Result<&'static Thread, Errno> {
        let memory = Reservation::new(Self::size(counters))?;
        let address = memory.range().start + STACKS;
        // SAFETY: the three parts lie apart within the reservation, and the page boundary aligns them.
        unsafe {
            let counters = Window::over(address + u64::from(slots::COUNTERS)..memory.range().end);
            let thread = memory.pointer().add(STACKS as usize).cast::<Thread>();
            thread.cast::<Context>().sub(1).write(context.clone());
            thread.write(make(Self { address, counters }));
            Ok(&*thread)
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.address - STACKS..self.address + u64::from(slots::COUNTERS) + self.counters.len() as u64
    }

    pub fn signal_stack(&self) -> Stack {
        Stack { base: self.address - STACKS, flags: 0, padding: 0, size: SIGNAL_STACK }
    }

    /// The stack pointer with which [`switch::begin`] expects the thread to start.
    pub fn initial_stack_pointer(&self) -> u64 {
        self.address - size_of::<Context>() as u64
    }
}

/// The calling thread, once it has begun.
#[inline]
pub fn current() -> &'static Thread {
    let thread: *const Thread;
    // SAFETY: `switch::begin` pointed GS at a block, which outlives the thread that runs on it.
    unsafe {
        asm!(
            "mov {}, gs:[rip + {anchor} + {ADDRESS}]",
            out(reg) thread, anchor = sym switch::ANCHOR, ADDRESS = const ADDRESS, options(nostack, readonly, pure),
        );
        &*thread
    }
}

/// The calling thread, given the signal stack that the kernel says it has.
pub(super) fn owner_of(signal_stack: &Stack) -> &'static Thread {
    // SAFETY: a thread sets the stack of its own block before it unblocks any signal, and the guest cannot change it.
    unsafe { &*core::ptr::with_exposed_provenance((signal_stack.base + STACKS) as usize) }
}

/// Frees the block of a thread that never began, or that has left this address space.
pub fn destroy(thread: &'static Thread) {
    let range = thread.block.range();
    // SAFETY: nothing runs on the block, and the caller held the only other reference.
    unsafe { core::ptr::with_exposed_provenance_mut::<Thread>(address_of(thread) as usize).drop_in_place() };
    forget(range);
}

/// Unmaps the copy of another thread's block in the child of a fork.
pub fn forget(block: Range<u64>) {
    let _ = raw(k::__NR_munmap, [block.start, block.end - block.start]);
}

/// Frees the caller's block and makes the exit call `number`. All signals must be blocked.
pub fn exit(number: u32, status: u64) -> ! {
    let thread = current();
    let range = thread.block.range();
    // SAFETY: the thread is not used again, and after the unmapping neither is its stack.
    unsafe {
        core::ptr::with_exposed_provenance_mut::<Thread>(address_of(thread) as usize).drop_in_place();
        asm!(
            "syscall", "mov eax, edx", "mov rdi, r8", "syscall", "ud2",
            in("rax") k::__NR_munmap, in("rdi") range.start, in("rsi") range.end - range.start,
            in("edx") number, in("r8") status, options(noreturn, nostack),
        );
    }
}
