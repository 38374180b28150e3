//! A thread's own memory, from low addresses to high: its signal stack, its engine stack, its [`Thread`], the
//! header of its trace, its counters and its trace's ring. GS leads to it.

use super::memory::{Reservation, Window};
use super::ring::{self, Ring};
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

const _: () = assert!(size_of::<Thread>() <= slots::TRACE_HEADER as usize && offset_of!(Thread, slots) == 0);

pub struct ThreadBlock {
    /// Of the [`Thread`], which is also the top of the engine stack.
    pub(super) address: u64,
    end: u64,
    pub trace_header: Window,
    pub counters: Window,
    pub ring: Option<Ring>,
}

/// The same for all threads of a process.
#[derive(Clone, Copy)]
pub struct Shape {
    pub counters: u32,
    pub has_ring: bool,
}

impl Shape {
    fn end_of_counters(self) -> u64 {
        super::page_up(STACKS + u64::from(slots::COUNTERS) + 8 * u64::from(self.counters))
    }

    pub fn bytes(self) -> u64 {
        self.end_of_counters() + if self.has_ring { ring::LEN } else { 0 }
    }
}

pub(super) const ADDRESS: usize = offset_of!(Thread, block) + offset_of!(ThreadBlock, address);

impl ThreadBlock {
    pub fn shape(&self) -> Shape {
        Shape { counters: self.counters.words().len() as u32, has_ring: self.ring.is_some() }
    }

    /// Makes a thread that will start with `context`. It lives until [`exit`] or [`destroy`].
    pub fn create(
        shape: Shape,
        context: &Context,
        make: impl FnOnce(Self) -> Thread,
    ) -> Result<&'static Thread, Errno> {
        let memory = Reservation::new(shape.bytes())?;
        let address = memory.range().start + STACKS;
        // SAFETY: the parts lie apart within the reservation, and the page boundary aligns them.
        unsafe {
            let (first_counter, end_of_counters) =
                (address + u64::from(slots::COUNTERS), memory.range().start + shape.end_of_counters());
            let trace_header = Window::over(address + u64::from(slots::TRACE_HEADER)..first_counter);
            let counters = Window::over(first_counter..end_of_counters);
            let ring = shape
                .has_ring
                .then(|| Ring::over(end_of_counters))
                .transpose()
                .inspect_err(|_| forget(memory.range()))?;
            let thread = memory.pointer().add(STACKS as usize).cast::<Thread>();
            thread.cast::<Context>().sub(1).write(context.clone());
            thread.write(make(Self { address, end: memory.range().end, trace_header, counters, ring }));
            Ok(&*thread)
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.address - STACKS..self.end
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
