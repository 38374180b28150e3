//! One native run: opens the counters, starts the program, and keeps to the schedule until the end.

use crate::control::{Control, Order};
use crate::error::Result;
use crate::plan::Plan;
use crate::render::Printer;
use crate::table::Table;
use crate::{Run, usage};
use abacist_counters::{Count, CounterSet, Kernel, Lapse, Meaning, OpenError, Place, Quality, Scope, Snapshot};
use abacist_counters::{Obstacle, check_hardware};
use abacist_launch::{Ending, Held, Launch, Signal, Span, find_program};
use std::time::{Duration, Instant};

const NO_HARDWARE: &str = "No hardware counters here (`abacist doctor` says why); --exact needs none.";

pub fn run(kernel: &dyn Kernel, plan: &Plan, printer: &Printer, control: &mut Option<Control>) -> Result<Run> {
    let options = plan.options;
    let held = match options.command.first() {
        Some(name) => Some(Launch::new(&find_program(name)?, &options.command).hold()?),
        None => None,
    };
    let program = held.as_ref().map(Held::pid).filter(|_| plan.target.places.is_empty());
    let scope = Scope {
        places: program.map_or_else(|| plan.target.places.clone(), |pid| vec![Place::Thread(pid)]),
        inherit: !options.no_inherit,
        enable_on_exec: program.is_some() && !options.is_delayed(),
    };
    // What `wait` tells about a program covers all of its life and all of its children.
    let is_whole_life = scope.enable_on_exec && scope.inherit && options.interval.is_none() && control.is_none();
    let counters = match CounterSet::open(kernel, &plan.groups, &scope) {
        Ok(set) => Ok(set),
        Err(OpenError::Forbidden(obstacle)) if is_whole_life => Err(obstacle),
        Err(error) => return Err(error.into()),
    };

    let mut schedule = Schedule::new(kernel, plan, printer, counters);
    let mut span = match held {
        Some(held) => Span::of_job(held.release()?)?,
        None => plan.target.span(options)?,
    };
    let ending = schedule.keep(&mut span, control)?;
    let job = span.job();
    let interruption = job.as_ref().and_then(|job| job.interruption());
    let used = job.filter(|_| program.is_some()).map(|job| job.usage());
    let mut table = schedule.finish()?;
    if let Some(used) = used {
        usage::fill_in(plan, &mut table, used, is_whole_life, schedule.counters.as_ref().err());
    }
    Ok(Run { table, ending, interruption })
}

struct Schedule<'a> {
    kernel: &'a dyn Kernel,
    plan: &'a Plan<'a>,
    printer: &'a Printer<'a>,
    counters: std::result::Result<CounterSet, Obstacle>,
    started: Instant,
    enable_at: Option<Instant>,
    stop_at: Option<Instant>,
    report_at: Option<Instant>,
    intervals: u32,
    last_report: Option<(Instant, Snapshot)>,
}

fn after(start: Instant, milliseconds: u32) -> Instant {
    start + Duration::from_millis(milliseconds.into())
}

fn is_due(deadline: &mut Option<Instant>) -> bool {
    deadline.take_if(|deadline| *deadline <= Instant::now()).is_some()
}

impl<'a> Schedule<'a> {
    fn new(
        kernel: &'a dyn Kernel,
        plan: &'a Plan,
        printer: &'a Printer,
        counters: std::result::Result<CounterSet, Obstacle>,
    ) -> Self {
        let options = plan.options;
        match &counters {
            _ if options.is_delayed() => printer.aside("Events disabled"),
            Ok(set) => set.start(),
            Err(_) => {}
        }
        let started = Instant::now();
        let deadline = |milliseconds: Option<u32>| milliseconds.filter(|&it| it > 0).map(|it| after(started, it));
        let enable_at = deadline(options.delay.and_then(|delay| delay.try_into().ok()));
        let (stop_at, report_at) = (deadline(options.timeout), deadline(options.interval));
        Self {
            kernel,
            plan,
            printer,
            counters,
            started,
            enable_at,
            stop_at,
            report_at,
            intervals: 0,
            last_report: None,
        }
    }

    fn keep(&mut self, span: &mut Span, control: &mut Option<Control>) -> Result<Ending> {
        loop {
            let next = [self.enable_at, self.stop_at, self.report_at].into_iter().flatten().min();
            let timeout = next.map_or(Duration::MAX, |next| next.saturating_duration_since(Instant::now()));
            let channel = control.as_ref().and_then(Control::channel);
            let states = span.sleep(timeout, channel.as_slice());
            if let Some(control) = control.as_mut().filter(|_| states.iter().any(|state| !state.is_empty())) {
                control.obey(|order| self.switch(order));
            }
            if let Some(ending) = span.ending()? {
                return Ok(ending);
            }
            if is_due(&mut self.enable_at) {
                self.switch(Order { enable: true, event: None });
                if self.report_at.is_none() {
                    self.started = Instant::now();
                }
            }
            let is_last_interval = is_due(&mut self.report_at) && !self.report_interval()?;
            let is_timed_out = is_due(&mut self.stop_at);
            match span.job() {
                Some(job) if is_timed_out => Signal(libc::SIGTERM).send(job.pid()),
                None if is_timed_out || is_last_interval => return Ok(Ending::Exited(0)),
                _ => {}
            }
        }
    }

    fn switch(&self, Order { enable, event }: Order) {
        let state = if enable { "enabled" } else { "disabled" };
        let is_chosen = |index: usize| event.is_none_or(|name| self.plan.events[index].name == name);
        if let Ok(set) = &self.counters {
            set.set_enabled(enable, is_chosen);
        }
        self.printer.aside(&match event {
            None => format!("Events {state}"),
            Some(name) if (0..self.plan.events.len()).any(is_chosen) => format!("Event {name} {state}"),
            Some(name) => format!("abacist: no event that is counted is named '{name}'"),
        });
    }

    /// Says whether more intervals are wanted.
    fn report_interval(&mut self) -> Result<bool> {
        let (options, now) = (self.plan.options, Instant::now());
        let (Ok(set), Some(period)) = (&self.counters, options.interval) else { return Ok(false) };
        let (snapshot, last) = (set.snapshot(), self.last_report.as_ref());
        let counts = set.counts(&snapshot, last.map(|last| &last.1), !options.no_scale);
        let table = tabulate(self.kernel, self.plan, set, &counts, now - last.map_or(self.started, |last| last.0));
        self.printer.interval(table, now - self.started, self.intervals)?;
        self.last_report = Some((now, snapshot));
        self.intervals += 1;
        // Counting from the start keeps the reports from drifting.
        let period = Duration::from_millis(period.into());
        let into_period = Duration::from_nanos(((now - self.started).as_nanos() % period.as_nanos()) as u64);
        self.report_at = (options.interval_count != Some(self.intervals)).then(|| now - into_period + period);
        Ok(self.report_at.is_some())
    }

    fn finish(&mut self) -> Result<Table> {
        let elapsed = self.started.elapsed();
        if let Ok(set) = &self.counters {
            set.stop();
        }
        if self.report_at.is_some() {
            self.report_interval()?;
        }
        let Ok(set) = &self.counters else { return Ok(Table { elapsed, ..Table::default() }) };
        let counts = set.counts(&set.snapshot(), None, !self.plan.options.no_scale);
        Ok(tabulate(self.kernel, self.plan, set, &counts, elapsed))
    }
}

pub fn tabulate(
    kernel: &dyn Kernel,
    plan: &Plan,
    set: &CounterSet,
    counts: &[(usize, Place, Count)],
    elapsed: Duration,
) -> Table {
    let mut table = Table { elapsed, ..Table::default() };
    let is_hardware = |event: usize| plan.events[event].needs_hardware();
    let is_suspect = |&(event, _, count): &(usize, Place, Count)| {
        matches!(plan.events[event].meaning, Meaning::Cycles | Meaning::Instructions) && count.running_ns > 0
    };
    let is_stuck = counts.iter().any(is_suspect)
        && counts.iter().all(|(event, _, count)| !is_hardware(*event) || count.value == 0)
        && check_hardware(kernel).is_err();
    for &(event, place, count) in counts.iter().filter(|(event, ..)| !(is_stuck && is_hardware(*event))) {
        if let Some(portion) = plan.target.portion(place) {
            let sum = table.counts.entry((event, portion)).or_default();
            *sum = Some(sum.unwrap_or_default().plus(count));
        }
    }
    let mut lacks_hardware = false;
    for (index, (event, &lapse)) in plan.events.iter().zip(set.lapses()).enumerate() {
        if lapse == Some(Lapse::Unsupported) || (is_stuck && is_hardware(index)) {
            lacks_hardware |= is_hardware(index) || crate::exact::provides(event);
            if !plan.is_optional(event) {
                table.counts.extend((0..plan.target.portions.len().max(1)).map(|portion| ((index, portion), None)));
            }
        } else if event.meaning.is_timed_by_caller() {
            let count = (event.meaning == Meaning::Elapsed).then(|| usage::nanoseconds(elapsed));
            table.counts.insert((index, 0), Some(count.unwrap_or_default()));
        } else if lapse == Some(Lapse::UserOnly) {
            narrow(plan, &mut table, index);
        }
    }
    let has_hardware = table.counts.iter().any(|(key, count)| count.is_some() && is_hardware(key.0));
    if lacks_hardware && !has_hardware && check_hardware(kernel).is_err() {
        table.note(NO_HARDWARE.into());
    }
    let counted =
        table.counts.iter().filter(|(_, count)| count.is_some_and(|count| count.quality != Quality::NotCounted));
    for failed in counted.flat_map(|(key, _)| plan.failures_of(&plan.events[key.0])).collect::<Vec<_>>() {
        table.note(format!("`abacist verify` found {} {}: {}.", failed.title, failed.verdict, failed.evidence));
    }
    if table.counts.values().flatten().any(|count| count.quality == Quality::Estimate) {
        table.note("A count with a percentage had a counter for that share of the time, and is an estimate.".into());
    }
    if table.counts.values().flatten().any(|count| count.quality == Quality::Partial) {
        table.note("A count with a percentage and no metric covers only that share of the time.".into());
    }
    table
}

/// Marks an event that the kernel would count only in user mode.
fn narrow(plan: &Plan, table: &mut Table, event: usize) {
    table.user_only.push(event);
    table.note("Only user mode is counted; `abacist doctor` says how to include the kernel.".into());
    // These happen only in the kernel, so the counter's zero says nothing.
    if matches!(plan.events[event].meaning, Meaning::ContextSwitches | Meaning::Migrations) {
        let counts = table.counts.iter_mut().filter(|(key, _)| key.0 == event);
        counts.for_each(|(_, count)| *count = Some(Count::default()));
    }
}
