//! `--repeatable`: the engine answers all that would differ from run to run. It also notes which such things a
//! program asks for. Any change to an answer needs a new version of the conditions, in the supervisor.

mod addresses;
mod alarms;
mod clock;
mod machine;
mod process_ids;
mod random;
mod sources;
mod stack;
mod vacancies;
mod waits;
mod work;

pub use addresses::{END_OF_ENGINE, START_OF_ENGINE, guest_room};
pub use process_ids::{disguise_sender, fixed_name_of_thread};
pub use random::Random;
pub use stack::rebuild_stack;
pub use vacancies::Vacancies;
pub use work::{Weights, Work};

use crate::os::Errno;
use crate::os::file::Fd;
use crate::os::switch::Context;
use crate::space::Space;
use crate::syscalls::{Call, Failure, Outcome};
use crate::thread::Thread;
use crate::{journal, space};
use abacist_protocol::store::Settings;
use abacist_x86::pretence::Reading;
use abacist_x86::slots::Gpr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::{general as k, prctl};

static IS_ON: AtomicBool = AtomicBool::new(false);
static SEES_CALLS: AtomicBool = AtomicBool::new(false);

/// Makes a call as the engine otherwise would.
type Usual<'a> = &'a mut dyn FnMut(&Call) -> Outcome;

/// What an address space keeps.
#[derive(Default)]
pub struct State {
    vacancies: Vacancies,
    pub weights: Weights,
    alarms: alarms::Alarms,
}

impl State {
    pub fn new(vacancies: Option<Vacancies>) -> Self {
        Self { vacancies: vacancies.unwrap_or_default(), ..Self::default() }
    }
}

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether system calls must go through [`perform`].
#[inline]
pub fn sees_calls() -> bool {
    SEES_CALLS.load(Relaxed)
}

/// Once the journal is open.
pub fn begin(settings: &Settings) {
    IS_ON.store(settings.repeatable != 0, Relaxed);
    SEES_CALLS.store(settings.repeatable != 0 || settings.notes_sources != 0, Relaxed);
    if sees_calls() {
        random::look_for_device(Fd(0));
    }
    if is_on() {
        process_ids::learn(journal::lock().shared());
    }
}

/// In the child of a fork.
pub fn begin_child(thread: &Thread, space: &mut Space, random: Random) {
    thread.random.continue_as(random);
    thread.work.start_afresh(thread, space);
    space.repeatable.alarms.clear();
}

pub fn perform(call: &Call, usual: Usual) -> Outcome {
    if call.thread.signals.is_waiting() {
        return Err(Failure::NotStarted);
    }
    let path = sources::note(call);
    let outcome = match is_on() {
        true => process_ids::translate(call, path.as_deref(), &mut |call| answer(call, path.as_deref(), usual)),
        false => usual(call),
    };
    if let (Ok(opened), Some(path), k::__NR_open | k::__NR_openat | k::__NR_openat2) = (outcome, path, call.number)
        && path.to_bytes().ends_with(b"random")
    {
        random::look_for_device(Fd::from_argument(opened));
    }
    outcome
}

fn answer(call: &Call, path: Option<&core::ffi::CStr>, usual: Usual) -> Outcome {
    match call.number {
        k::__NR_mmap => addresses::map(call, usual),
        k::__NR_munmap => addresses::unmap(call, usual),
        k::__NR_mremap => addresses::remap(call, usual),
        k::__NR_brk => addresses::set_break(call, usual),
        k::__NR_shmat => addresses::attach_segment(call, usual),

        k::__NR_getrandom => random::get(call, usual),
        k::__NR_read | k::__NR_pread64 | k::__NR_readv | k::__NR_preadv | k::__NR_preadv2 => random::read(call, usual),

        k::__NR_clock_gettime | k::__NR_clock_getres => clock::get(call, usual),
        k::__NR_gettimeofday => clock::get_time_of_day(call),
        k::__NR_time => clock::get_seconds(call),
        k::__NR_times => clock::get_ticks(call),
        // A privileged program would set the machine's clock to the virtual time.
        k::__NR_clock_settime | k::__NR_settimeofday | k::__NR_adjtimex | k::__NR_clock_adjtime => {
            Err(Errno::EPERM.into())
        }
        k::__NR_getrusage => clock::get_usage(call, usual),
        k::__NR_alarm | k::__NR_setitimer | k::__NR_timer_settime | k::__NR_timerfd_settime => alarms::set(call, usual),
        k::__NR_timer_delete | k::__NR_close => usual(call).inspect(|_| alarms::cancel(call)),

        k::__NR_sched_getaffinity => machine::get_affinity(call),
        k::__NR_sched_setaffinity => machine::set_affinity(call),
        k::__NR_getcpu => call.write_optional(0, &0u32).and(call.write_optional(1, &0u32)),
        k::__NR_open | k::__NR_openat => machine::open(call, path).map_or_else(|| usual(call), Ok),
        // As in a container, so that the C library takes the same way to a thread everywhere.
        k::__NR_clone3 => Err(Errno::ENOSYS.into()),
        // The engine reads the real counter.
        k::__NR_prctl if call.arguments[0] as u32 == prctl::PR_SET_TSC => Err(Errno::EINVAL.into()),
        _ => waits::wait(call, usual),
    }
}

/// Carries out an instruction that reads what varies.
pub fn read(thread: &Thread, context: &mut Context, reading: Reading) {
    const ARITHMETIC_FLAGS: u64 = 0x8d5;
    const CARRY: u64 = 1;
    match reading {
        Reading::Counter | Reading::CounterAndProcessor => {
            let cycles = clock::cycles(thread);
            (context[Gpr::RAX], context[Gpr::RDX]) = (cycles & 0xffff_ffff, cycles >> 32);
            if reading == Reading::CounterAndProcessor {
                context[Gpr::RCX] = 0;
            }
        }
        Reading::Processor(register) => context[register] = 0,
        Reading::Random16(register) | Reading::Random32(register) | Reading::Random64(register) => {
            let value = thread.random.next();
            context[register] = match reading {
                Reading::Random16(_) => context[register] & !0xffff | value & 0xffff,
                Reading::Random32(_) => value & 0xffff_ffff,
                _ => value,
            };
            context.flags = context.flags & !ARITHMETIC_FLAGS | CARRY;
        }
    }
}

/// In a repeatable run, replaces the answer of the entry of the vsyscall page that has just been called.
pub fn redo_vsyscall(thread: &Thread, context: &Context, [first, second, third]: [u64; 3]) -> Option<u64> {
    is_on().then_some(())?;
    let number = *[k::__NR_gettimeofday, k::__NR_time, k::__NR_getcpu].get((thread.pc.get().0 >> 10 & 3) as usize)?;
    answer(&Call { thread, context, number, arguments: [first, second, third, 0, 0, 0] }, None, &mut |call| call.pass())
        .ok()
}

fn with_state<T>(action: impl FnOnce(&mut State) -> T) -> T {
    action(&mut space::lock().repeatable)
}
