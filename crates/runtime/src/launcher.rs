//! The engine that the supervisor starts. It hands the program to another, just as a guest's exec does, so that the
//! kernel lays out the program's arguments without the launcher's own.

use crate::descriptors::stash;
use crate::os::file::{Fd, File};
use crate::os::memory::Reservation;
use crate::os::start::InitialStack;
use crate::os::{Errno, PAGE, heap, sys};
use crate::program::{self, Arguments, Handoff, Refusal, Target};
use crate::scope::Legacy;
use crate::{fatal, journal};
use abacist_protocol::record::{Executing, Obstacle, Refused, Unfollowed, Withdrawn};
use abacist_protocol::store::JournalId;
use abacist_protocol::{BUILD, EXIT_NOT_EXECUTABLE};
use core::ffi::CStr;
use linux_raw_sys::general as k;

/// The build, the store and the path come after the engine's own name.
const OWN_ARGUMENTS: u64 = 4;

pub fn launch(stack: &InitialStack, own_path: &CStr) -> ! {
    let number = |index| stack.arguments().nth(index)?.to_str().ok()?.parse::<u64>().ok();
    let (Some(BUILD), Some(store), Some(path)) = (number(1), number(2), stack.arguments().nth(3)) else {
        let cause = format_args!("abacist-engine runs only for the abacist that it was built with");
        fatal::give_up(cause, "install both again, and run `abacist count -- PROGRAM`");
    };
    let heap_len = (1 << 20) + 32 * (stack.environment - stack.pointer).next_multiple_of(PAGE);
    let mut memory = Reservation::new(heap_len + 16 * PAGE)
        .unwrap_or_else(|_| fatal::out_of_memory_at_start(Fd::from_argument(store), JournalId::ROOT));
    heap::extend(memory.take(heap_len));

    let hide = |file: Result<File, Errno>| {
        let hidden = file.and_then(|file| stash(file.fd())).map(File::keep);
        hidden.unwrap_or_else(|_| fatal::give_up(format_args!("the engine cannot open its files"), "raise `ulimit -n`"))
    };
    let store = hide(Ok(File::adopt(store)));
    journal::open(store, JournalId::ROOT, memory);
    // In a repeatable run each engine maps its own file again.
    let access = if journal::settings(store).repeatable != 0 { k::O_RDONLY } else { k::O_PATH };
    let engine = hide(Fd::CURRENT_DIRECTORY.open_at(own_path, access));

    let Err(mut refusal) = hand_over(stack, path, store, engine);
    if refusal.reason == Obstacle::PRIVILEGED {
        let id = JournalId(journal::lock().new_id());
        let record = Unfollowed { journal: id, pid: sys::process_id(), reason: refusal.reason };
        journal::lock().append(record, &[path.to_bytes()]);
        [store, engine].into_iter().for_each(|fd| fd.set_close_on_exec(true));
        refusal =
            Fd::CURRENT_DIRECTORY.execute_at(path, stack.arguments_from(OWN_ARGUMENTS).0, stack.environment).into();
        journal::lock().append(Withdrawn { journal: id }, &[]);
    }
    let record = Refused { reason: refusal.reason, errno: refusal.errno.0.into() };
    journal::lock().append(record, &[refusal.path.to_bytes()]);
    sys::exit_group(EXIT_NOT_EXECUTABLE)
}

fn hand_over(stack: &InitialStack, path: &CStr, store: Fd, engine: Fd) -> Result<core::convert::Infallible, Refusal> {
    let plan = program::inspect(&Target::at(path.into()))?;
    let arguments = Arguments::new(&plan, stack.arguments_from(OWN_ARGUMENTS))?;
    let id = JournalId(journal::lock().new_id());
    let handoff = Handoff::prepare(plan, store, engine, id, Legacy::default(), 0)?;
    journal::lock().append(Executing { journal: id }, &[]);
    let errno = handoff.engine().execute_at(c"", arguments.vector(), stack.environment);
    journal::lock().append(Withdrawn { journal: id }, &[]);
    Err(Refusal { reason: if errno == Errno::E2BIG { Obstacle::ERRNO } else { Obstacle::NO_HANDOFF }, ..errno.into() })
}
