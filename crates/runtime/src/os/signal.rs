//! The kernel's signal interface, and the entry of the engine's handler.

use super::label;
use super::switch::ALIGNMENT_FLAG;
use super::sys::{self, Errno, address_of, address_of_mut, raw};
use abacist_x86::slots::Gpr;
use bytemuck::{Pod, Zeroable};
use core::arch::global_asm;
use core::ops::{BitAnd, BitOr, Not};
use linux_raw_sys::general as k;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub const fn of(signals: &[u32]) -> Self {
        match signals {
            [] => Self::EMPTY,
            [first, rest @ ..] => Self(1 << (*first - 1) | Self::of(rest).0),
        }
    }

    pub fn contains(self, signal: u32) -> bool {
        self & Self::of(&[signal]) != Self::EMPTY
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (1..=64).filter(move |&signal| self.contains(signal))
    }
}

impl BitOr for SignalSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for SignalSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for SignalSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0)
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Action {
    pub handler: u64,
    pub flags: u64,
    pub restorer: u64,
    pub mask: SignalSet,
}

impl Action {
    pub const DEFAULT: u64 = 0;
    pub const IGNORE: u64 = 1;

    pub fn has(&self, flag: u32) -> bool {
        self.flags & u64::from(flag) != 0
    }

    pub fn is_handler(&self) -> bool {
        self.handler > Self::IGNORE
    }

    /// The engine's handler. It can be interrupted only by the faults of its own accesses to guest memory.
    pub fn engine(flags: u64) -> Self {
        Self {
            handler: handle as *const () as u64,
            flags: flags | u64::from(k::SA_SIGINFO | k::SA_ONSTACK | k::SA_RESTORER | k::SA_NODEFER),
            restorer: label!(abacist_restorer),
            mask: !SignalSet::of(&[k::SIGSEGV, k::SIGBUS]),
        }
    }
}

/// A `stack_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Stack {
    pub base: u64,
    pub flags: u32,
    pub padding: u32,
    pub size: u64,
}

impl Stack {
    pub fn holds(&self, stack_pointer: u64) -> bool {
        stack_pointer > self.base && stack_pointer - self.base <= self.size
    }
}

/// A `siginfo_t`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Info {
    pub signal: u32,
    pub errno: i32,
    pub code: i32,
    pub padding: u32,
    /// For a fault, and for SIGSYS.
    pub address: u64,
    pub rest: [u64; 13],
}

/// A `ucontext`: the state that a signal interrupted.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    pub format: u64,
    pub link: u64,
    pub stack: Stack,
    registers: [u64; 16],
    pub rip: u64,
    pub flags: u64,
    pub code_segment: u16,
    pub other_segments: [u16; 3],
    pub error: u64,
    pub trap: u64,
    pub old_mask: SignalSet,
    pub fault_address: u64,
    /// The address of the floating-point and vector state. Returning with 0 resets that state.
    pub extended_state: u64,
    reserved: [u64; 8],
    pub mask: SignalSet,
}

impl Frame {
    /// Where the kernel keeps each register.
    const ORDER: [usize; 16] = [13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7];

    pub fn get(&self, register: Gpr) -> u64 {
        self.registers[Self::ORDER[usize::from(register.0)]]
    }

    pub fn set(&mut self, register: Gpr, value: u64) {
        self.registers[Self::ORDER[usize::from(register.0)]] = value;
    }
}

global_asm!(
    ".globl abacist_restorer",
    ".hidden abacist_restorer",
    "abacist_restorer:",
    "    mov eax, {SIGRETURN}",
    "    syscall",
    SIGRETURN = const k::__NR_rt_sigreturn,
);

/// The kernel leaves the guest's alignment check on, which compiled code does not expect.
#[unsafe(naked)]
extern "C" fn handle() {
    core::arch::naked_asm!("pushfq", "and dword ptr [rsp], ~{}", "popfq", "jmp {}", const ALIGNMENT_FLAG, sym handle_in_rust);
}

extern "C" fn handle_in_rust(_: u32, info: &Info, frame: &mut Frame) {
    const LEGACY_LEN: usize = 512;
    /// Where the legacy area says that more follows, and the length of the whole.
    const MAGIC_AT: usize = 464;
    const MAGIC: u32 = 0x4650_5853;
    let state = core::ptr::with_exposed_provenance::<u8>(frame.extended_state as usize);
    // SAFETY: the kernel has just written this state on our signal stack, and says there how long it is.
    let extended_state = unsafe {
        let [magic, len] = state.add(MAGIC_AT).cast::<[u32; 2]>().read();
        core::slice::from_raw_parts(state, if magic == MAGIC { len as usize } else { LEGACY_LEN })
    };
    // GS is the guest's for a moment when it loads a selector.
    crate::signals::arrived(super::thread_block::owner_of(&frame.stack), info, frame, extended_state);
}

/// Returns the action as it was.
pub fn swap_action(signal: u32, new: Option<&Action>) -> Result<Action, Errno> {
    let mut old = Action::default();
    raw(k::__NR_rt_sigaction, [signal.into(), new.map_or(0, address_of), address_of_mut(&mut old), 8])?;
    Ok(old)
}

/// Returns the mask as it was.
pub fn change_mask(how: u32, signals: SignalSet) -> SignalSet {
    let mut old = SignalSet::EMPTY;
    let _ = raw(k::__NR_rt_sigprocmask, [how.into(), address_of(&signals), address_of_mut(&mut old), 8]);
    old
}

pub fn set_stack(stack: &Stack) -> Result<(), Errno> {
    raw(k::__NR_sigaltstack, [address_of(stack)]).map(drop)
}

/// Sends the calling thread a signal with these very details.
pub fn queue(info: &Info) {
    let _ = raw(k::__NR_rt_tgsigqueueinfo, [sys::process_id(), sys::thread_id(), info.signal.into(), address_of(info)]);
}
