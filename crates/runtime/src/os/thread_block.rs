//! A thread's own memory, from low addresses to high: its signal stack, its engine stack, its [`Thread`], the
//! header of its trace, its counters, its filter, an idle twin of those, and its trace's ring. GS leads to the thread, or
//! while that is out of scope to the twin.

use super::memory::{Reservation, Window};
use super::ring::{self, Ring};
use super::signal::Stack;
use super::switch::{self, Context};
use super::sys::{Errno, address_of, raw};
use crate::thread::Thread;
use abacist_protocol::store::Watches;
use abacist_protocol::trace::TraceHeader;
use abacist_x86::memory::filter;
use abacist_x86::slots::{self, Slots};
use core::arch::asm;
use core::mem::offset_of;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};
use linux_raw_sys::general as k;

/// Room for three nested frames with AMX state, and the handlers on them.
const SIGNAL_STACK: u64 = 64 << 10;
const ENGINE_STACK: u64 = 128 << 10;
const STACKS: u64 = SIGNAL_STACK + ENGINE_STACK;

const _: () = assert!(size_of::<Thread>() <= slots::TRACE_HEADER as usize && offset_of!(Thread, counting_slots) == 0);

pub struct ThreadBlock {
    /// Of the [`Thread`], which is also the top of the engine stack.
    address: u64,
    end: u64,
    pub shape: Shape,
    trace_header: Window,
    /// Shows the same page.
    idle_trace_header: Option<Window>,
    is_idle: AtomicBool,
    pub counters: Window,
    /// For the thread in scope, and for its twin.
    filters: [Window; 2],
    pub ring: Option<Ring>,
}

/// The same for all threads of a process.
#[derive(Clone, Copy)]
pub struct Shape {
    pub counters: u32,
    pub watches: Watches,
}

impl Shape {
    /// The distance from the slots to the filter, which is also the end of the counters.
    pub fn filter(self) -> u64 {
        super::page_up(u64::from(slots::COUNTERS) + 8 * u64::from(self.counters))
    }

    fn filter_bytes(self) -> u64 {
        super::page_up(filter::bytes(self.watches).into())
    }

    /// All that translated code reaches through GS. After a filter comes a page of stack, for the twin.
    fn reach(self) -> u64 {
        self.filter() + if self.watches.has(Watches::MEMORY) { self.filter_bytes() + super::PAGE } else { 0 }
    }

    fn ring_offset(self) -> u64 {
        STACKS + self.reach() * if self.watches.has(Watches::SCOPE) { 2 } else { 1 }
    }

    pub fn bytes(self) -> u64 {
        self.ring_offset() + if self.watches.has(Watches::STREAMS) { ring::LEN } else { 0 }
    }
}

impl ThreadBlock {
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
            let header_after = |at| Window::over(at + u64::from(slots::TRACE_HEADER)..at + u64::from(slots::COUNTERS));
            let ring = shape
                .watches
                .has(Watches::STREAMS)
                .then(|| Ring::over(memory.range().start + shape.ring_offset()))
                .transpose()
                .inspect_err(|_| forget(memory.range()))?;
            let thread = memory.pointer().add(STACKS as usize).cast::<Thread>();
            thread.cast::<Context>().sub(1).write(context.clone());
            thread.write(make(Self {
                address,
                end: memory.range().end,
                shape,
                trace_header: header_after(address),
                idle_trace_header: shape.watches.has(Watches::SCOPE).then(|| header_after(address + shape.reach())),
                is_idle: AtomicBool::new(false),
                counters: Window::over(address + u64::from(slots::COUNTERS)..address + shape.filter()),
                filters: [0, shape.reach()].map(|twin| {
                    let start = address + shape.filter() + if shape.watches.has(Watches::SCOPE) { twin } else { 0 };
                    Window::over(start..start + shape.filter_bytes())
                }),
                ring,
            }));
            Ok(&*thread)
        }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.is_idle.load(Relaxed)
    }

    /// The twin's slots, while they are in use.
    #[inline]
    pub fn idle_slots(&self) -> Option<&Slots> {
        // SAFETY: only a block with a twin becomes idle, and its first page holds nothing else.
        self.is_idle().then(|| unsafe { &*core::ptr::with_exposed_provenance(self.base(true) as usize) })
    }

    /// The twin's counters, if there is one.
    pub fn idle_counters(&self) -> &[AtomicU64] {
        let start = core::ptr::with_exposed_provenance((self.base(true) + u64::from(slots::COUNTERS)) as usize);
        let len = if self.idle_trace_header.is_some() { self.counters.words().len() } else { 0 };
        // SAFETY: the twin has the thread's layout, and is mapped for as long.
        unsafe { core::slice::from_raw_parts(start, len) }
    }

    fn base(&self, is_idle: bool) -> u64 {
        self.address + if is_idle { self.shape.reach() } else { 0 }
    }

    pub fn filter(&self, of_twin: bool) -> &[AtomicU64] {
        self.filters[usize::from(of_twin)].words()
    }

    /// For the child of a fork, whose trace has told of no line yet.
    pub fn renew_filters(&self) {
        self.filters.iter().filter(|filter| filter.len() > 0).for_each(|filter| _ = filter.show(None));
    }

    pub fn trace_headers(&self) -> impl Iterator<Item = &Window> {
        core::iter::once(&self.trace_header).chain(&self.idle_trace_header)
    }

    /// The word at this offset of the [`TraceHeader`] that GS leads to.
    #[inline]
    pub fn trace_field(&self, offset: usize) -> &AtomicU64 {
        let idle = self.idle_trace_header.as_ref().filter(|_| self.is_idle());
        &idle.unwrap_or(&self.trace_header).words()[offset / 8]
    }

    /// Leads the calling thread's GS to the twin, or back. A signal meanwhile may leave [`Slots::resume`] stale.
    pub fn set_idle(&self, is_idle: bool) {
        assert!(self.idle_trace_header.is_some() && is_idle != self.is_idle());
        // Without a supervisor the two headers are private pages.
        let carried = [
            offset_of!(TraceHeader, cursor),
            offset_of!(TraceHeader, ring),
            offset_of!(TraceHeader, total),
            offset_of!(TraceHeader, produced),
        ];
        let values = carried.map(|offset| self.trace_field(offset).load(Relaxed));
        let [from, to] = [!is_idle, is_idle].map(|is_idle| self.base(is_idle) as usize);
        // SAFETY: both are this thread's slots, which are all atomic, and GS then leads to the same layout as before.
        unsafe {
            let to_slots = core::ptr::with_exposed_provenance_mut::<Slots>(to);
            to_slots.copy_from_nonoverlapping(core::ptr::with_exposed_provenance(from), 1);
            (*to_slots).own.store(to as u64, Relaxed);
            asm!("wrgsbase {}", in(reg) (to as u64).wrapping_sub(switch::anchor().0), options(nostack));
        }
        self.is_idle.store(is_idle, Relaxed);
        carried.into_iter().zip(values).for_each(|(offset, value)| self.trace_field(offset).store(value, Relaxed));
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
            out(reg) thread, anchor = sym switch::ANCHOR, ADDRESS = const offset_of!(Slots, engine),
            options(nostack, readonly, pure),
        );
        &*thread
    }
}

/// The calling thread, given the signal stack that the kernel says it has.
pub(super) fn owner_of(signal_stack: &Stack) -> &'static Thread {
    // SAFETY: a thread sets the stack of its own block before it unblocks any signal, and the guest cannot change it.
    unsafe { &*core::ptr::with_exposed_provenance((signal_stack.base + STACKS) as usize) }
}

/// The thread of the block that starts there, if it has left this address space. The block must still be mapped.
pub fn departed(start: u64) -> Option<&'static Thread> {
    let thread = core::ptr::with_exposed_provenance::<Thread>((start + STACKS) as usize);
    // SAFETY: that field is atomic, and once it says so, nothing else uses the thread.
    unsafe { (*thread).departure.has_happened().then(|| &*thread) }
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
