//! From the engine's first instruction to the guest's.

use crate::cache::Cache;
use crate::descriptors::{Descriptors, stash};
use crate::layout::{self, Layout};
use crate::os::code::CodeMemory;
use crate::os::file::File;
use crate::os::memory::Reservation;
use crate::os::signal::{self, SignalSet};
use crate::os::start::{self, InitialStack};
use crate::os::switch::{self, Context};
use crate::os::thread_block::{Shape, ThreadBlock};
use crate::os::{filter, heap, sys};
use crate::processor::{FSGSBASE, Processor};
use crate::program::{self, Received};
use crate::repeatable::{self, Random, START_OF_ENGINE};
use crate::scope::Scope;
use crate::signals::{Actions, ThreadSignals};
use crate::space::{self, Mappings, Reserved};
use crate::thread::{Heritage, Kind, Process, Thread};
use crate::{fatal, journal, launcher, steps};
use abacist_protocol::record::Image;
use abacist_protocol::store::Settings;
use abacist_x86::slots::Gpr;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::auxvec::AT_HWCAP2;
use linux_raw_sys::general as k;

/// The journal keeps this much of a command line.
const MOST_ARGUMENT_BYTES: usize = 128 << 10;
const HEAP_FOR_MOVING: u64 = 64 << 10;

/// `taken` is the handoff, if another copy of the engine has read it and started this one.
pub fn boot(stack: InitialStack, taken: Option<Received>) -> ! {
    let (executed_as, has_moved) = (stack.executed_as(), taken.is_some());
    let Some(handoff) = taken.or_else(|| Received::take(executed_as)) else { launcher::launch(&stack, executed_as) };
    let settings = journal::settings(handoff.store);
    if settings.repeatable != 0 && !has_moved {
        move_to_fixed_place(stack, handoff)
    }
    switch::begin(prepare(stack, handoff, &settings))
}

/// The engine must lie near the guest's libraries, and the kernel has put it anywhere.
fn move_to_fixed_place(stack: InitialStack, handoff: Received) -> ! {
    let entry = Reservation::new(HEAP_FOR_MOVING).map(heap::extend).and_then(|()| program::load_engine(handoff.engine));
    let entry = entry.unwrap_or_else(|_| fatal::out_of_memory_at_start(handoff.store, handoff.journal));
    start::restart(entry, stack, handoff)
}

fn prepare(mut stack: InitialStack, handoff: Received, settings: &Settings) -> &'static Thread {
    let mask = signal::change_mask(k::SIG_SETMASK, SignalSet::ALL);
    steps::SKIP.store(settings.skip, Relaxed);
    let memory = Layout::reserve(settings.cache_bytes, (settings.repeatable != 0).then_some(START_OF_ENGINE))
        .unwrap_or_else(|| fatal::out_of_memory_at_start(handoff.store, handoff.journal));
    heap::extend(memory.heap);
    journal::open(handoff.store, handoff.journal, memory.journal);
    require_segment_base_instructions(&stack);
    sys::set_name(handoff.title());
    let image = announce(&stack);
    let processor = Processor::new(settings);
    processor.describe_in(&mut stack);
    repeatable::begin(settings);
    let (random, mut room) = (Random::new(handoff.seed), repeatable::is_on().then(repeatable::guest_room));
    crate::trace::memory::prepare(settings);

    let (mut reserved, mut mappings) = (Reserved::default(), Mappings::default());
    reserved.add(start::image());
    reserved.add(memory.whole);
    let pc =
        program::load(&handoff, &mut stack, &reserved, &mut mappings, room.as_mut(), &random).unwrap_or_else(|errno| {
            fatal::give_up(
                format_args!("the program cannot be mapped (error {})", errno.0),
                "raise `ulimit -v` or `ulimit -d`",
            )
        });
    let program = stash(handoff.program.fd()).map_or(handoff.program, |hidden: File| hidden).keep();
    program.set_close_on_exec(true);

    let code = CodeMemory::new(memory.code).unwrap_or_else(|_| {
        let cause =
            format_args!("this system forbids memory that is both writable and executable, which the engine needs");
        fatal::give_up(cause, "lift the restriction (SELinux's execmem, systemd's MemoryDenyWriteExecute) for this run")
    });
    let tables = layout::reserve_tables();
    reserved.add(tables.range());
    let fast_loop = settings.generic_templates == 0 && has_fast_loop();
    let shape = Shape { counters: memory.counters, watches: settings.watches };
    let routines = filter::prepare(settings.watches, shape.filter() as u32, settings.generic_templates != 0);
    let mut cache = Cache::new(code, memory.stub_bytes, tables, memory.nodes, fast_loop, settings.watches, routines);
    cache.biases.guesses = settings.guesses_biases != 0;

    let signals = ThreadSignals::new(mask, Arc::new(Actions::new()));
    signals.handlers_were_reset.set(true);
    let heritage = Heritage {
        pc,
        guest_gs: 0,
        upper_halves: Default::default(),
        scope: Scope::new(settings.scope, handoff.scope),
        random,
        trace: None,
        signals,
        kind: Kind::Ordinary,
        process: Arc::new(Process { image: image.into(), owns_space: true.into(), ..Process::default() }),
        descriptors: Arc::new(Descriptors::new(handoff.store, handoff.engine, program)),
    };
    let mut context = Context::initial();
    context[Gpr::RSP] = stack.pointer.0;
    let thread = ThreadBlock::create(shape, &context, |block| Thread::new(block, heritage));
    let thread = thread.unwrap_or_else(|_| fatal::out_of_memory());
    reserved.add_thread(thread);
    space::create(cache, mappings, reserved, memory.counters, processor, repeatable::State::new(room));
    thread
}

fn announce(stack: &InitialStack) -> u64 {
    let arguments = stack.arguments().flat_map(|argument| argument.to_bytes_with_nul());
    let arguments: Vec<u8> = arguments.copied().take(MOST_ARGUMENT_BYTES).collect();
    let mut journal = journal::lock();
    let id = journal.new_id();
    journal.append(Image { id, forked_from: 0, pid: sys::process_id() }, &[&arguments]);
    id
}

fn require_segment_base_instructions(stack: &InitialStack) {
    if stack.auxiliary(AT_HWCAP2).unwrap_or(0) & FSGSBASE == 0 {
        let cause = format_args!("this system does not offer the FSGSBASE instructions, which the engine needs");
        fatal::give_up(cause, "use Linux 5.9 or later, on a processor from 2012 or later");
    }
}

fn has_fast_loop() -> bool {
    core::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Auth"
}
