//! Opens a list of events in a list of places, and reads them.

use crate::check_access;
use crate::denial::{explain_failure, is_denial};
use crate::event::{Part, Reach};
use crate::{Access, Attr, Count, Counter, Event, Group, Kernel, Levels, Obstacle, Place, Reading, Request};
use rustix::io::Errno;
use std::collections::HashMap;

pub struct Scope {
    pub places: Vec<Place>,
    pub inherit: bool,
    pub enable_on_exec: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Nothing at all can be counted.
    #[error("cannot open counters: {0}")]
    Forbidden(Obstacle),

    #[error("cannot count {0}: {1}")]
    Event(String, Obstacle),
}

/// How an event falls short of what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lapse {
    Unsupported,
    /// Counting in the kernel was denied.
    UserOnly,
}

/// The counters of one event in one place: one for each kind of core that a task may run on.
struct Cell {
    event: usize,
    place: Place,
    counters: Vec<Box<dyn Counter>>,
    starts_on_exec: bool,
    sees_all_cores: bool,
}

/// Events are numbered in order, through all groups.
pub struct CounterSet {
    cells: Vec<Cell>,
    lapses: Vec<Option<Lapse>>,
}

pub struct Snapshot(Vec<Vec<Reading>>);

/// A group cannot span places or kinds of core, so it has a leader for each.
type Leaders = HashMap<(Place, Option<u32>), i32>;

impl CounterSet {
    pub fn open(kernel: &dyn Kernel, groups: &[Group], scope: &Scope) -> Result<Self, OpenError> {
        let mut set = Self { cells: Vec::new(), lapses: Vec::new() };
        for group in groups {
            let mut leaders = Leaders::new();
            for (position, event) in group.events.iter().enumerate() {
                let mut opener = Opener { kernel, scope, event, leaders: &mut leaders, weak: group.weak, lapse: None };
                let cells =
                    opener.open(set.lapses.len()).map_err(|(errno, place)| refusal(kernel, event, place, errno))?;
                let is_unsupported = cells.is_empty() && !event.meaning.is_timed_by_caller();
                if is_unsupported && position == 0 && group.events.len() > 1 {
                    let cause = "this machine does not support it, and it leads a group";
                    let cure = "leave it out, or drop the braces; `abacist doctor` says what this machine can count";
                    return Err(OpenError::Event(event.name.clone(), Obstacle::new(cause, cure)));
                }
                set.lapses.push(if is_unsupported { Some(Lapse::Unsupported) } else { opener.lapse });
                set.cells.extend(cells);
            }
        }
        Ok(set)
    }

    pub fn lapses(&self) -> &[Option<Lapse>] {
        &self.lapses
    }

    /// Enables the counters that no exec will.
    pub fn start(&self) {
        self.switch(true, |cell| !cell.starts_on_exec);
    }

    /// Undoes `start`, so that counters which are read one after another still cover one stretch of time.
    pub fn stop(&self) {
        self.switch(false, |cell| !cell.starts_on_exec);
    }

    pub fn set_enabled(&self, enabled: bool, is_chosen: impl Fn(usize) -> bool) {
        self.switch(enabled, |cell| is_chosen(cell.event));
    }

    fn switch(&self, enabled: bool, is_chosen: impl Fn(&Cell) -> bool) {
        // Members go on before their leader and off after it, so that a group covers one stretch of time.
        let mut counters: Vec<_> =
            self.cells.iter().filter(|cell| is_chosen(cell)).flat_map(|cell| &cell.counters).collect();
        if enabled {
            counters.reverse();
        }
        counters.into_iter().for_each(|counter| counter.set_enabled(enabled));
    }

    pub fn snapshot(&self) -> Snapshot {
        let read = |cell: &Cell| cell.counters.iter().map(|counter| counter.read().unwrap_or_default()).collect();
        Snapshot(self.cells.iter().map(read).collect())
    }

    /// The count of each event in each place, up to `now` from `before` or from the start.
    pub fn counts(&self, now: &Snapshot, before: Option<&Snapshot>, scale: bool) -> Vec<(usize, Place, Count)> {
        let count = |(index, cell): (usize, &Cell)| {
            let mut readings = now.0[index].clone();
            for (reading, earlier) in readings.iter_mut().zip(before.iter().flat_map(|before| &before.0[index])) {
                *reading = reading.since(*earlier);
            }
            (cell.event, cell.place, Count::from_readings(&readings, scale && cell.sees_all_cores))
        };
        self.cells.iter().enumerate().map(count).collect()
    }
}

struct Opener<'a> {
    kernel: &'a dyn Kernel,
    scope: &'a Scope,
    event: &'a Event,
    leaders: &'a mut Leaders,
    weak: bool,
    lapse: Option<Lapse>,
}

impl Opener<'_> {
    fn open(&mut self, index: usize) -> Result<Vec<Cell>, (Errno, Place)> {
        let mut cells: Vec<Cell> = Vec::new();
        let mut cell_of_task = HashMap::new();
        let (mut tried, mut gone) = (0, 0);
        for part in &self.event.parts {
            for place in places(part, self.scope) {
                tried += 1;
                let is_task = !matches!(place, Place::Cpu(_));
                let starts_on_exec = is_task && self.scope.enable_on_exec;
                let counter = match self.open_counter(part, place, starts_on_exec) {
                    Ok(counter) => counter,
                    Err(Errno::NOENT | Errno::INVAL | Errno::OPNOTSUPP | Errno::NODEV | Errno::NXIO) => continue,
                    Err(Errno::SRCH) => {
                        gone += 1;
                        continue;
                    }
                    Err(errno) => return Err((errno, place)),
                };
                let (position, core_kinds) = match part.reach {
                    Reach::OneKindOfCore { kinds, .. } if is_task => {
                        (*cell_of_task.entry(place).or_insert(cells.len()), kinds)
                    }
                    _ => (cells.len(), 1),
                };
                if position == cells.len() {
                    cells.push(Cell {
                        event: index,
                        place,
                        counters: Vec::new(),
                        starts_on_exec,
                        sees_all_cores: false,
                    });
                }
                let cell = &mut cells[position];
                cell.counters.push(counter);
                cell.sees_all_cores = cell.counters.len() == core_kinds;
            }
        }
        if gone > 0 && gone == tried { Err((Errno::SRCH, Place::ThisThread)) } else { Ok(cells) }
    }

    fn open_counter(&mut self, part: &Part, place: Place, enable_on_exec: bool) -> Result<Box<dyn Counter>, Errno> {
        let core_kind = if let Reach::OneKindOfCore { kind, .. } = part.reach { Some(kind) } else { None };
        let leader = self.leaders.get(&(place, core_kind)).copied();
        let inherit = self.scope.inherit && !matches!(place, Place::Cpu(_));
        let attempt = |attr: Attr| {
            let request = Request { attr, place, leader, inherit, enable_on_exec };
            match self.kernel.open(&request) {
                Err(Errno::INVAL) if self.weak && leader.is_some() => {
                    self.kernel.open(&Request { leader: None, ..request })
                }
                outcome => outcome,
            }
        };
        let counter = match attempt(part.attr) {
            Err(Errno::ACCESS | Errno::PERM) if part.attr.levels.is_none() => {
                attempt(part.attr.at(Levels::USER)).inspect(|_| self.lapse = Some(Lapse::UserOnly))?
            }
            outcome => outcome?,
        };
        self.leaders.entry((place, core_kind)).or_insert(counter.id());
        Ok(counter)
    }
}

fn places(part: &Part, scope: &Scope) -> Vec<Place> {
    match &part.reach {
        Reach::Everywhere => scope.places.clone(),
        Reach::OneKindOfCore { cpus, .. } => {
            let is_within = |place: &Place| !matches!(place, Place::Cpu(cpu) if !cpus.contains(cpu));
            scope.places.iter().copied().filter(is_within).collect()
        }
        Reach::Uncore(cpus) => cpus.iter().copied().map(Place::Cpu).collect(),
    }
}

/// Finds the narrowest reason for a failure by asking for less.
fn refusal(kernel: &dyn Kernel, event: &Event, place: Place, errno: Errno) -> OpenError {
    if !is_denial(errno) {
        return OpenError::Event(event.name.clone(), explain_failure(errno));
    }
    if let Err(obstacle) = check_access(kernel, Access::UserMode) {
        return OpenError::Forbidden(obstacle);
    }
    let access = match place {
        Place::Cpu(_) => Some(Access::WholeCpus),
        _ => event.levels.is_some_and(|levels| levels.kernel).then_some(Access::KernelMode),
    };
    let obstacle = access.and_then(|access| check_access(kernel, access).err()).unwrap_or_else(|| {
        Obstacle::new(
            "the process is another user's, or the event needs privileges",
            "run with `sudo`, or with CAP_PERFMON",
        )
    });
    OpenError::Event(event.name.clone(), obstacle)
}
