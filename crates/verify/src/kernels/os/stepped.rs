//! Checks each kernel's answers by single-stepping it and decoding what ran.

use super::Arena;
use crate::judge::Bounds;
use crate::kernels::{self, Kernel, Truth};
use crate::quantity::Quantity::{self, *};
use crate::quantity::{Basis, doubles, singles};
use iced_x86::{Decoder, FlowControl, Instruction, InstructionInfoFactory, OpAccess};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

static TRAIL: [AtomicU64; 1 << 14] = [const { AtomicU64::new(0) }; 1 << 14];
static STEPS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn note_step(_: i32, _: *mut libc::siginfo_t, context: &libc::ucontext_t) {
    TRAIL[STEPS.fetch_add(1, Relaxed)].store(context.uc_mcontext.gregs[libc::REG_RIP as usize] as u64, Relaxed);
}

/// The instructions of one run, in order.
fn step_through(arena: &mut Arena, kernel: &Kernel, turns: u64) -> Vec<Instruction> {
    arena.prepare(kernel, turns);
    STEPS.store(0, Relaxed);
    // SAFETY: the handler touches only atomics, and the trap flag is this thread's own.
    unsafe {
        let (sa_sigaction, sa_flags) = (note_step as *const () as usize, libc::SA_SIGINFO);
        let action = libc::sigaction { sa_sigaction, sa_flags, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
        std::arch::asm!("pushfq; or qword ptr [rsp], 0x100; popfq");
        arena.run(kernel, turns);
        std::arch::asm!("pushfq; and qword ptr [rsp], ~0x100; popfq");
    }
    let mut addresses: Vec<u64> = TRAIL[..STEPS.load(Relaxed)].iter().map(|address| address.load(Relaxed)).collect();
    // A repeated instruction stops again and again.
    addresses.dedup();
    // SAFETY: each address is that of an instruction in this executable, which has more after its code.
    let bytes = |address: u64| unsafe { &*(address as *const [u8; 15]) };
    addresses.into_iter().map(|address| Decoder::with_ip(64, bytes(address), address, 0).decode()).collect()
}

/// What an instruction counts as, given the one that ran next.
fn classify(instruction: &Instruction, next: &Instruction) -> Vec<Quantity> {
    let is_taken = next.ip() != instruction.next_ip();
    let mut counted = match instruction.flow_control() {
        FlowControl::Next => vec![],
        FlowControl::ConditionalBranch if is_taken => vec![Branches, ConditionalBranches, TakenConditionals],
        FlowControl::ConditionalBranch => vec![Branches, ConditionalBranches, UntakenConditionals],
        FlowControl::UnconditionalBranch => vec![Branches, DirectJumps],
        FlowControl::IndirectBranch => vec![Branches, IndirectJumps],
        FlowControl::Return => vec![Branches, Returns],
        _ => vec![Branches, Calls],
    };
    counted.push(Instructions);
    counted.extend(is_taken.then_some(TakenBranches));
    for memory in InstructionInfoFactory::new().info(instruction).used_memory() {
        let access = memory.access();
        if !matches!(access, OpAccess::Write | OpAccess::CondWrite) {
            counted.extend([Loads, MemoryAccesses]);
        }
        if !matches!(access, OpAccess::Read | OpAccess::CondRead) {
            counted.extend([Stores, MemoryAccesses]);
        }
    }
    let name = format!("{:?}", instruction.mnemonic()).to_lowercase();
    let operations = match name.trim_start_matches('v').get(..3) {
        Some("add" | "mul") if name.len() > 4 => 1,
        Some("fma") => 2,
        _ => return counted,
    };
    let bytes = instruction.op0_register().size() as u16;
    let (format, lanes) = match &name[name.len() - 2..] {
        "ss" => (singles(1), 1),
        "sd" => (doubles(1), 1),
        "ps" => (singles(bytes / 4), bytes / 4),
        _ => (doubles(bytes / 8), bytes / 8),
    };
    counted.extend([vec![format; operations], vec![Flops; operations * usize::from(lanes)]].concat());
    counted
}

#[test]
fn each_answer_is_what_a_turn_executes() {
    let mut arena = Arena::new().unwrap();
    for kernel in kernels::all(None, false).iter().filter(|kernel| !kernel.is_for_software()) {
        let [few, more] = [3, 8].map(|turns| {
            let ran = step_through(&mut arena, kernel, turns);
            ran.windows(2).flat_map(|pair| classify(&pair[0], &pair[1])).collect::<Vec<_>>()
        });
        for quantity in
            Quantity::TRACKABLE.into_iter().filter(|it| it.basis() == Basis::Arithmetic && !it.is_software())
        {
            let count = |counted: &[Quantity]| counted.iter().filter(|&&it| it == quantity).count() as f64;
            let stepped = Truth::PerTurn(Bounds::exactly((count(&more) - count(&few)) / 5.0));
            let answer = kernel.truth(quantity);
            assert!(
                answer == stepped || answer == Truth::Unknown,
                "{}: {quantity}: {answer:?}, {stepped:?}",
                kernel.name
            );
        }
    }
}
