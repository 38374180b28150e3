//! Kernels: loops whose answers are known for each turn. `os` has each processor's, and runs them.

mod os;

pub use os::{Arena, Usage};

use crate::judge::Bounds;
use crate::quantity::Quantity::{self, *};

const TURNS: [u64; 3] = [1 << 10, 1 << 13, 1 << 16];
/// For turns that wait for memory.
const SLOW_TURNS: [u64; 3] = [1 << 7, 1 << 10, 1 << 13];
const MOST_PAGES: u64 = 512;

const RARELY: Truth = Truth::per_turn(0.0, 0.02);
/// Prefetchers hide some misses and cause others.
const ONE_MISS: Truth = Truth::per_turn(0.5, 2.5);
const ANY_CLOCK_RATE: Truth = Truth::per_nanosecond(0.2, 8.0);
const ALL_THE_TIME: Truth = Truth::per_nanosecond(0.85, 1.15);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    PerTurn(Bounds),
    /// Of the thread's CPU time.
    PerNanosecond(Bounds),
    Unknown,
}

impl Truth {
    const fn per_turn(low: f64, high: f64) -> Self {
        Self::PerTurn(Bounds { low, high })
    }

    const fn per_nanosecond(low: f64, high: f64) -> Self {
        Self::PerNanosecond(Bounds { low, high })
    }
}

pub struct Kernel {
    pub name: &'static str,
    /// What one turn does.
    pub description: &'static str,
    pub sizes: [u64; 3],
    pub role: Role,
    work: Work,
    facts: Vec<(Quantity, Truth)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Usual,
    /// Sound events often stumble on it, so it tests a claim but has no say in what an event tracks.
    Pitfall,
    OnlyFor(Quantity),
}

#[derive(Clone, Copy)]
enum Work {
    Code(os::Routine, Data),
    SystemCalls,
    Sleeps,
    /// Between these two CPUs, of which the thread is on the first.
    Migrations([u32; 2]),
}

/// The memory that a routine works on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Data {
    /// Too much for a first-level cache, if all of it is used, but not for a last-level one.
    Cached,
    /// In no cache.
    Flushed,
    /// More pages than a TLB holds.
    ManyPages,
    /// Pages that fault when touched.
    FreshPages,
}

impl Kernel {
    /// `instructions` includes the two that close the loop.
    fn code(name: &'static str, description: &'static str, routine: os::Routine, instructions: u32) -> Self {
        Self::new(name, description, TURNS, Work::Code(routine, Data::Cached)).each_turn(Instructions, instructions)
    }

    fn new(name: &'static str, description: &'static str, sizes: [u64; 3], work: Work) -> Self {
        Self { name, description, sizes, role: Role::Usual, work, facts: Vec::new() }
    }

    /// An addition and a multiplication, which are two instructions unless they are fused.
    fn float(name: &'static str, routine: os::Routine, format: Quantity, is_fused: bool) -> Self {
        let description = if is_fused { "a fused multiply-add" } else { "an addition and a multiplication" };
        Self::code(name, description, routine, if is_fused { 3 } else { 4 }).each_turn(format, 2)
    }

    fn on(mut self, wanted: Data, sizes: [u64; 3]) -> Self {
        if let Work::Code(_, data) = &mut self.work {
            *data = wanted;
        }
        Self { sizes, ..self }
    }

    fn each_turn(self, quantity: Quantity, count: u32) -> Self {
        self.with(quantity, Truth::PerTurn(Bounds::exactly(count.into())))
    }

    fn with(mut self, quantity: Quantity, truth: Truth) -> Self {
        self.facts.push((quantity, truth));
        self
    }

    fn not_knowing(self, quantities: &[Quantity]) -> Self {
        quantities.iter().fold(self, |kernel, &quantity| kernel.with(quantity, Truth::Unknown))
    }

    /// It is not in assembly, so only what Linux counts is known.
    pub fn is_for_software(&self) -> bool {
        !matches!(self.work, Work::Code(..))
    }

    pub fn truth(&self, quantity: Quantity) -> Truth {
        if let Some(&(_, truth)) = self.facts.iter().find(|fact| fact.0 == quantity) {
            return truth;
        }
        let exactly = |count: f64| Truth::PerTurn(Bounds::exactly(count));
        let count = |part| if let Truth::PerTurn(bounds) = self.truth(part) { Some(bounds.low) } else { None };
        let sum = |parts: &[Quantity]| {
            parts.iter().map(|&part| count(part)).sum::<Option<f64>>().map_or(Truth::Unknown, exactly)
        };
        match quantity {
            _ if matches!(self.role, Role::OnlyFor(_)) => Truth::Unknown,
            PageFaults | ContextSwitches | Migrations | SystemCalls => exactly(0.0),
            _ if self.is_for_software() => Truth::Unknown,
            Branches => sum(&[ConditionalBranches, DirectJumps, IndirectJumps, Calls, Returns]),
            TakenBranches => sum(&[TakenConditionals, DirectJumps, IndirectJumps, Calls, Returns]),
            ConditionalBranches => sum(&[TakenConditionals, UntakenConditionals]),
            TakenConditionals => exactly(1.0),
            MemoryAccesses => sum(&[Loads, Stores]),
            Flops => exactly(self.facts.iter().fold(0.0, |flops, &(part, _)| match part {
                Float(format) => flops + count(part).unwrap_or(0.0) * f64::from(format.lanes),
                _ => flops,
            })),
            BranchMisses | FirstLevelMisses | LastLevelMisses | TlbMisses => RARELY,
            Cycles | CpuTime | ReferenceCycles | FrontEndStalls | BackEndStalls | Interrupts => Truth::Unknown,
            _ => exactly(0.0),
        }
    }
}

/// Every kernel that can run. `cpus` has the thread's CPU and another that it may move to.
pub fn all(cpus: Option<[u32; 2]>, has_ticks: bool) -> Vec<Kernel> {
    use os::arch::{self, CALL_ACCESSES, INDIRECT_LENGTH};
    let arithmetic = |name| Kernel::code(name, "16 additions, each waiting for the last", arch::arithmetic, 18);
    let chase =
        |name, description| Kernel::code(name, description, arch::chase, arch::CHASE_LENGTH).each_turn(Loads, 1);
    let mut kernels = vec![
        // Another hardware thread on the core can slow even this.
        arithmetic("arithmetic")
            .with(Cycles, Truth::per_turn(15.0, 24.0))
            .with(ReferenceCycles, Truth::per_nanosecond(0.01, 8.0))
            .with(CpuTime, ALL_THE_TIME),
        Kernel::code("taken", "two more conditional branches, both taken", arch::taken, 4)
            .each_turn(TakenConditionals, 3),
        Kernel::code("not-taken", "three conditional branches, none taken", arch::not_taken, 5)
            .each_turn(UntakenConditionals, 3),
        Kernel::code("jumps", "two direct jumps", arch::jumps, 4).each_turn(DirectJumps, 2),
        Kernel::code("indirect", "an indirect jump", arch::indirect, INDIRECT_LENGTH).each_turn(IndirectJumps, 1),
        Kernel::code("calls", "a call and a return", arch::calls, 4)
            .each_turn(Calls, 1)
            .each_turn(Returns, 1)
            .each_turn(Loads, CALL_ACCESSES)
            .each_turn(Stores, CALL_ACCESSES),
        Kernel::code("lone-calls", "two calls and one return", arch::unreturned, arch::UNRETURNED_LENGTH)
            .each_turn(Calls, 2)
            .each_turn(Returns, 1)
            .each_turn(Loads, CALL_ACCESSES)
            .each_turn(Stores, 2 * CALL_ACCESSES)
            .not_knowing(&[BranchMisses]),
        Kernel::code("random", "a branch that is taken at random", arch::random, 6)
            .each_turn(ConditionalBranches, 2)
            .each_turn(DirectJumps, 1)
            .not_knowing(&[TakenConditionals, UntakenConditionals])
            .with(BranchMisses, Truth::per_turn(0.3, 0.7))
            .with(FrontEndStalls, Truth::per_turn(0.1, 100.0)),
        Kernel::code("loads", "four loads", arch::loads, 6).each_turn(Loads, 4),
        Kernel::code("stores", "four stores", arch::stores, 6).each_turn(Stores, 4),
        // Its 64 pages fit in any TLB but the smallest first-level ones.
        chase("cached", "a load from 256 KiB, in no order")
            .with(FirstLevelMisses, ONE_MISS)
            .with(TlbMisses, Truth::per_turn(0.0, 0.6)),
        chase("uncached", "a load of a line that was flushed from the caches")
            .on(Data::Flushed, SLOW_TURNS)
            .with(FirstLevelMisses, ONE_MISS)
            .with(LastLevelMisses, ONE_MISS)
            .with(Cycles, ANY_CLOCK_RATE)
            .with(BackEndStalls, Truth::per_nanosecond(0.02, 8.0))
            .with(CpuTime, ALL_THE_TIME)
            .not_knowing(&[TlbMisses]),
        chase("many-pages", "a load from one of 32,768 pages, in no order")
            .on(Data::ManyPages, SLOW_TURNS)
            .with(TlbMisses, ONE_MISS)
            .not_knowing(&[FirstLevelMisses, LastLevelMisses]),
        Kernel::code("fresh-pages", "a store to a page that is not yet mapped", arch::touch, 4)
            .on(Data::FreshPages, [8, 64, MOST_PAGES])
            .each_turn(Stores, 1)
            .each_turn(PageFaults, 1)
            .not_knowing(&[BranchMisses, FirstLevelMisses, LastLevelMisses, TlbMisses]),
    ];
    kernels.extend(arch::own_kernels());
    kernels.extend([
        Kernel::new("system-calls", "a system call", [16, 128, 1024], Work::SystemCalls).each_turn(SystemCalls, 1),
        Kernel::new("sleeps", "a short sleep", [1, 4, 16], Work::Sleeps)
            .each_turn(SystemCalls, 1)
            .each_turn(ContextSwitches, 1),
    ]);
    kernels.extend(cpus.map(|cpus| {
        let moves = Kernel::new("migrations", "a move to another CPU", [2, 4, 8], Work::Migrations(cpus));
        Kernel { role: Role::OnlyFor(Migrations), ..moves.each_turn(Migrations, 1) }
    }));
    kernels.extend(has_ticks.then(|| {
        // The largest size outlasts two ticks of the slowest timer.
        let spin = arithmetic("spin").on(Data::Cached, [1 << 10, 1 << 16, 1 << 23]);
        Kernel { role: Role::OnlyFor(Interrupts), facts: vec![(Interrupts, Truth::per_nanosecond(4e-8, 1e-4))], ..spin }
    }));
    kernels
}
