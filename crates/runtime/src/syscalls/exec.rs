//! `execve`: the process starts a new engine, and hands it the program. What the engine cannot run, or cannot
//! judge, goes to the kernel as the guest asked, so that errors are the kernel's own.

use super::{Call, Failure, Outcome, clone, own_files};
use crate::os::file::Fd;
use crate::os::sys::{self, address_of};
use crate::os::{Errno, guest};
use crate::program::{self, Arguments, Handoff, Refusal, Target};
use crate::thread::Kind;
use crate::{descriptors, journal};
use abacist_protocol::GuestAddress;
use abacist_protocol::record::{Executing, Obstacle, Unfollowed, Withdrawn};
use abacist_protocol::store::JournalId;
use core::sync::atomic::Ordering::Relaxed;
use linux_raw_sys::general as k;

/// All the heap memory that an exec holds when it is made. After a vfork that heap lives on, and the parent frees
/// this along with the thread.
#[derive(Default)]
pub struct ExecMemory {
    target: Option<Target>,
    arguments: Arguments,
}

/// Returns only if the exec fails.
pub fn exec(call: &Call) -> Outcome {
    let [a, b, c, d, e, _] = call.arguments;
    let arguments = if call.number == k::__NR_execve {
        [Fd::CURRENT_DIRECTORY.argument(), a, b, c, 0, 0]
    } else {
        [a, b, c, d, e, 0]
    };
    let general = Call { number: k::__NR_execveat, arguments, ..*call };
    let (thread, flags) = (call.thread, arguments[4] as u32);
    if flags & !(k::AT_EMPTY_PATH | k::AT_SYMLINK_NOFOLLOW) != 0 {
        return call.pass();
    }

    let path = guest::read_path(general.pointer(1))?;
    let link = own_files::redirect_exec(&thread.descriptors.borrow(), general.fd(0), &path);
    let target = Target { directory: general.fd(0), path, link, flags };
    let mut journal = journal::lock();
    journal.look_for_supervisor(thread.store());
    let (id, is_read) = (JournalId(journal.new_id()), journal.is_read());
    drop(journal);

    let prepared = match thread.process.asked_to_be_traced.load(Relaxed) {
        true => Err(Obstacle::TRACED),
        false if thread.scope.borrow().ends_at_exec() => Err(Obstacle::UNWANTED),
        false if !is_read => Err(Obstacle::NO_HANDOFF),
        false => match prepare(&general, &target, id) {
            Err(Refusal { reason: Obstacle::ERRNO, errno: errno @ (Errno::ENOENT | Errno::ENOTDIR), .. }) => {
                return Err(errno.into());
            }
            other => other.map_err(|refusal| refusal.reason),
        },
    };
    thread.exec.borrow_mut().target = Some(target);
    let outcome = match prepared {
        Ok(handoff) => match through_engine(&general, handoff, id) {
            Err(Failure::Error(errno)) if !matches!(errno, Errno::E2BIG | Errno::EFAULT) => {
                natively(call, Obstacle::NO_HANDOFF)
            }
            other => other,
        },
        Err(reason) => natively(call, reason),
    };
    thread.exec.take();
    outcome
}

fn prepare(call: &Call, target: &Target, journal: JournalId) -> Result<Handoff, Refusal> {
    let attempt = || {
        let plan = program::inspect(target)?;
        let arguments = Arguments::new(&plan, GuestAddress(call.arguments[2])).map_err(Refusal::from)?;
        call.thread.exec.borrow_mut().arguments = arguments;
        let descriptors = call.thread.descriptors.borrow();
        let (scope, seed) = (call.thread.scope.borrow().legacy(), call.thread.random.position());
        Handoff::prepare(plan, descriptors.store(), descriptors.engine(), journal, scope, seed).map_err(Refusal::from)
    };
    match attempt() {
        Err(Refusal { errno: Errno::EMFILE, .. }) => descriptors::beyond_limit(attempt),
        other => other,
    }
}

fn with_real_state(call: &Call, journal: JournalId, is_likely: bool) -> Outcome {
    let thread = call.thread;
    let leave = || clone::ending_siblings(call);
    let leave = || if thread.kind.get() == Kind::Lodger { thread.departure.around(leave) } else { leave() };
    let outcome = thread.process.limits.with_real_limits(is_likely, || thread.signals.with_real_state(leave));
    journal::lock().append(Withdrawn { journal }, &[]);
    outcome
}

fn through_engine(call: &Call, handoff: Handoff, journal: JournalId) -> Outcome {
    let vector = call.thread.exec.borrow().arguments.vector();
    let arguments =
        [handoff.engine().argument(), address_of(c""), vector, call.arguments[3], k::AT_EMPTY_PATH.into(), 0];
    journal::lock().append(Executing { journal }, &[]);
    with_real_state(&Call { arguments, ..*call }, journal, true)
}

fn natively(call: &Call, reason: Obstacle) -> Outcome {
    let exec = call.thread.exec.borrow();
    let target = exec.target.as_ref().expect("an exec is in progress");
    let mut journal = journal::lock();
    let id = JournalId(journal.new_id());
    journal.append(Unfollowed { journal: id, pid: sys::process_id(), reason }, &[target.name().to_bytes()]);
    drop(journal);

    let path_at = usize::from(call.number == k::__NR_execveat);
    let call = target.link.as_deref().map_or(*call, |link| call.with(path_at, address_of(link)));
    let [store, engine, _] = call.thread.descriptors.borrow().all();
    [store, engine].into_iter().for_each(|fd| fd.set_close_on_exec(true));
    let outcome = with_real_state(
        &call,
        id,
        !matches!(reason, Obstacle::ERRNO | Obstacle::UNKNOWN_FORMAT | Obstacle::DAMAGED | Obstacle::FOREIGN),
    );
    [store, engine].into_iter().for_each(|fd| fd.set_close_on_exec(false));
    outcome
}
