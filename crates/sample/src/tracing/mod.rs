//! Sampling by ptrace: at each tick, every running thread is stopped for a moment.
//!
//! Each sample stands for the CPU time that its own thread has used since the last, so no thread is favoured and the
//! total matches the kernel's accounts, however late a tick comes. For wall time, it stands for the time that passed.

mod memory;
mod ptrace;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_repair.rs")]
mod repair;
mod task;
mod tracer;

use crate::Session;
use crate::cli::Options;
use crate::error::Error;
use crate::feed::Feed;
use crate::image::Library;
use crate::subject::Subject;
use abacist_counters::Obstacle;
use abacist_launch::{Ending, Launch, Span, own_cpu_time, proc, raise_file_limit};
use rustix::process::{Pid, getpid};
use std::time::{Duration, Instant};
use tracer::Tracer;

/// Keeps the looking at a great many threads to a part of one core.
const PAUSE_PER_TICK: u32 = 3;
/// A thread in an uninterruptible sleep is not waited for longer.
const LONGEST_FAREWELL: Duration = Duration::from_secs(1);

/// Whether this process could sample a child by ptrace.
pub fn check_tracing() -> Result<(), Obstacle> {
    let held = Launch::new("/".as_ref(), &[])
        .hold()
        .map_err(|error| Obstacle::new("no process can be started", error.to_string()))?;
    seize_child(held.pid())
}

fn seize_child(child: Pid) -> Result<(), Obstacle> {
    ptrace::seize(child).map_err(|_| explain(child))
}

/// `no_events` says why perf events were passed over, unless that was the user's choice.
pub fn sample(options: &Options, subject: Subject, feed: Feed, no_events: Option<Obstacle>) -> Result<Session, Error> {
    raise_file_limit();
    let mut tracer = Tracer::new(Library::new(feed, subject.is_launched), options.period(), options.wall);
    for &process in &subject.processes {
        // Until its exec, the program's process is only a copy of ours, and is not sampled.
        let attached = if subject.is_launched { seize_child(process) } else { attach(&mut tracer, process) };
        attached.map_err(|tracing| match no_events.clone() {
            Some(events) => Error::NoMethod { events, tracing },
            None => Error::NoTracing(tracing),
        })?;
    }
    let ending = subject.run(|span| Ok(follow(&mut tracer, span, options.period())))?;
    let note = match no_events {
        Some(Obstacle { cause, cure }) => {
            format!("Sampled by ptrace, because {cause}. For perf events, which cost less: {cure}.")
        }
        None if options.wall => "Sampled by ptrace, by the wall clock: every thread counts, running or waiting.".into(),
        None => "Sampled by ptrace.".into(),
    };
    Ok(Session { ending, method: "ptrace", notes: vec![note] })
}

/// A thread that we do not yet follow may start another meanwhile, so this goes round until it finds none.
fn attach(tracer: &mut Tracer, process: Pid) -> Result<(), Obstacle> {
    loop {
        let mut found = false;
        for thread in proc::threads(process) {
            if tracer.knows(thread) {
                continue;
            }
            match ptrace::seize(thread) {
                Ok(()) => {}
                Err(_) if !proc::is_alive(thread) => continue,
                // It was born to a thread that we follow.
                Err(_) if tracer_of(thread).and_then(proc::process_of) == Some(getpid()) => {}
                Err(_) => return Err(explain(thread)),
            }
            tracer.add(process, thread);
            found = true;
        }
        if !found {
            return Ok(());
        }
    }
}

fn tracer_of(thread: Pid) -> Option<Pid> {
    proc::parse_pid(&proc::field::<String>(thread, "status", "TracerPid:")?)
}

fn explain(thread: Pid) -> Obstacle {
    let own = |label| proc::field::<u32>(getpid(), "status", label);
    let is_child = proc::field(thread, "status", "PPid:") == Some(getpid().as_raw_pid());
    let scope =
        std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok().and_then(|it| it.trim().parse().ok());
    match (tracer_of(thread), scope.unwrap_or(0u8)) {
        (Some(tracer), _) => {
            Obstacle::new(format!("process {tracer} traces it already"), "run it outside that debugger")
        }
        _ if own("Uid:") != Some(0) && own("Uid:") != proc::field(thread, "status", "Uid:") => {
            Obstacle::new("the process is another user's", "run with `sudo`")
        }
        (_, 3) => Obstacle::new("kernel.yama.ptrace_scope is 3", "set it lower in /etc/sysctl.d, and reboot"),
        (_, scope) if scope > u8::from(is_child) && own("Uid:") != Some(0) => Obstacle::new(
            format!("kernel.yama.ptrace_scope is {scope}"),
            format!("`sudo sysctl kernel.yama.ptrace_scope={}`, or run with `sudo`", u8::from(is_child)),
        ),
        _ if own("Seccomp:").is_some_and(|mode| mode != 0) => Obstacle::new(
            "a seccomp filter denies ptrace",
            "allow that call in the sandbox's profile (Docker: `--cap-add SYS_PTRACE`)",
        ),
        _ => Obstacle::new("the process or a security module forbids tracing", "run with CAP_SYS_PTRACE"),
    }
}

fn follow(tracer: &mut Tracer, span: &mut Span, period: Duration) -> Ending {
    // Otherwise our timer fires together with the program's own.
    let _ = rustix::thread::set_current_timer_slack(Some(std::num::NonZero::<u64>::MIN));
    ptrace::ask_for_short_turns();
    let program = span.job().map(|job| job.pid());
    let (mut last_tick, mut pause) = (Instant::now(), period);
    let ending = 'following: loop {
        if let Some(signal) = span.take_signal((last_tick + pause).saturating_duration_since(Instant::now())) {
            break Ending::Killed(signal);
        }
        let mut suspension = None;
        while let Some((thread, status)) = ptrace::poll() {
            if libc::WIFSTOPPED(status) {
                suspension = tracer.stopped(thread, status).filter(|_| Some(thread) == program).or(suspension);
                continue;
            }
            tracer.remove(thread);
            if Some(thread) == program || (program.is_none() && tracer.is_idle()) {
                break 'following Ending::from_wait_status(status);
            }
        }
        if let (Some(signal), Some(job)) = (suspension, span.job()) {
            job.stop_until_continued(signal);
            last_tick = Instant::now();
        }
        if last_tick.elapsed() >= pause {
            let (periods, started) = ((last_tick.elapsed().as_nanos() / period.as_nanos()) as u32, own_cpu_time());
            tracer.tick(periods.into());
            (last_tick, pause) =
                (last_tick + period * periods, period.max((own_cpu_time() - started) * PAUSE_PER_TICK));
            tracer.library.feed.send_if_due();
        }
    };
    // The kernel lets the other threads go when this one ends.
    tracer.leave();
    let leaving = Instant::now();
    while tracer.has_unfinished_business() && leaving.elapsed() < LONGEST_FAREWELL {
        match ptrace::poll() {
            Some((thread, status)) if libc::WIFSTOPPED(status) => drop(tracer.stopped(thread, status)),
            Some((thread, _)) => tracer.remove(thread),
            None => std::thread::sleep(Duration::from_micros(100)),
        }
    }
    ending
}
