//! Whom to count, and how the counts are split into rows.

use crate::cli::Options;
use crate::error::{Error, Result};
use abacist_counters::{Kernel, Place, online_cpus, parse_cpu_list};
use abacist_launch::{Span, printable, proc};
use rustix::process::Pid;
use std::collections::HashMap;
use std::ffi::OsStr;

pub struct Target {
    pub title: String,
    /// Empty if it is the program that is counted.
    pub places: Vec<Place>,
    /// As `-p` or `-t` named them.
    tasks: Vec<Pid>,
    pub split: Option<Split>,
    /// What each row is about, if the counts are split.
    pub portions: Vec<Portion>,
    portion_of: HashMap<Place, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Split {
    Cpu,
    Core,
    Die,
    Socket,
    Node,
    Thread,
}

impl Split {
    pub fn joins_cpus(self) -> bool {
        !matches!(self, Self::Cpu | Self::Thread)
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Core => "core",
            Self::Die => "die",
            Self::Socket => "socket",
            Self::Node => "node",
            Self::Thread => "thread",
        }
    }
}

pub struct Portion {
    pub label: String,
    pub cpus: usize,
}

impl Target {
    pub fn new(kernel: &dyn Kernel, options: &Options) -> Result<Self> {
        let mut tasks = Vec::new();
        let (title, places) = if let Some(list) = &options.pid {
            tasks = running_tasks(list)?;
            (
                format!("process id '{list}'"),
                tasks.iter().flat_map(|&task| proc::threads(task)).map(Place::Thread).collect(),
            )
        } else if let Some(list) = &options.tid {
            tasks = running_tasks(list)?;
            (format!("thread id '{list}'"), tasks.iter().copied().map(Place::Thread).collect())
        } else if let Some(list) = &options.cpu {
            (format!("'CPU(s) {list}'"), chosen_cpus(kernel, list)?.into_iter().map(Place::Cpu).collect())
        } else if options.counts_cpus() {
            ("'system wide'".into(), online_cpus(kernel).into_iter().map(Place::Cpu).collect())
        } else {
            (format!("'{}'", printable(options.command.join(OsStr::new(" ")))), Vec::new())
        };
        let splits = [
            (options.no_aggr, Split::Cpu),
            (options.per_core, Split::Core),
            (options.per_die, Split::Die),
            (options.per_socket, Split::Socket),
            (options.per_node, Split::Node),
            (options.per_thread, Split::Thread),
        ];
        let split = splits.into_iter().find_map(|(chosen, split)| chosen.then_some(split));
        let mut target = Self { title, places, tasks, split, portions: Vec::new(), portion_of: HashMap::new() };
        // Two of the ids may be threads of one process.
        let mut seen = std::collections::HashSet::new();
        target.places.retain(|&place| seen.insert(place));
        if let Some(split) = split {
            target.divide(kernel, split);
        }
        Ok(target)
    }

    fn divide(&mut self, kernel: &dyn Kernel, split: Split) {
        for &place in &self.places {
            let label = label(kernel, split, place);
            let index = self.portions.iter().position(|portion| portion.label == label).unwrap_or_else(|| {
                self.portions.push(Portion { label, cpus: 0 });
                self.portions.len() - 1
            });
            self.portions[index].cpus += 1;
            self.portion_of.insert(place, index);
        }
    }

    pub fn portion(&self, place: Place) -> Option<usize> {
        if self.split.is_some() { self.portion_of.get(&place).copied() } else { Some(0) }
    }

    /// How long to count when there is no program.
    pub fn span(&self, options: &Options) -> abacist_launch::Result<Span> {
        let names_threads = options.pid.is_none() && options.tid.is_some();
        (if names_threads { Span::of_threads } else { Span::of_processes })(self.tasks.clone())
    }
}

fn running_tasks(list: &str) -> Result<Vec<Pid>> {
    let find = |id| proc::parse_pid(id).filter(|&task| proc::state(task).is_ok());
    let missing = |id| Error::invalid(format!("there is no process or thread '{id}'"), "`ps -eL` lists the ids");
    list.split(',').map(|id| find(id).ok_or_else(|| missing(id))).collect()
}

fn chosen_cpus(kernel: &dyn Kernel, list: &str) -> Result<Vec<u32>> {
    let online = online_cpus(kernel);
    parse_cpu_list(list).filter(|cpus| cpus.iter().all(|cpu| online.contains(cpu))).ok_or_else(|| {
        Error::invalid(format!("'{list}' is not a list of online CPUs"), "write one such as 0-3,8; `lscpu` shows them")
    })
}

fn label(kernel: &dyn Kernel, split: Split, place: Place) -> String {
    let cpu = match place {
        Place::Cpu(cpu) => cpu,
        Place::Thread(thread) => {
            return format!("{}-{thread}", printable(proc::name(thread)));
        }
        Place::ThisThread => return String::new(),
    };
    let directory = format!("/sys/devices/system/cpu/cpu{cpu}");
    let id =
        |file| kernel.read(&format!("{directory}/topology/{file}")).ok().and_then(|id| id.parse().ok()).unwrap_or(0u32);
    match split {
        Split::Socket => format!("S{}", id("physical_package_id")),
        Split::Die => format!("{}-D{}", label(kernel, Split::Socket, place), id("die_id")),
        Split::Core => format!("{}-C{}", label(kernel, Split::Die, place), id("core_id")),
        Split::Node => {
            let entries = kernel.list(&directory).unwrap_or_default();
            format!("N{}", entries.iter().find_map(|name| name.strip_prefix("node")).unwrap_or("0"))
        }
        Split::Cpu | Split::Thread => format!("CPU{cpu}"),
    }
}
