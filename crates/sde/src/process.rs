//! A process as SDE sees it: its threads are numbered from 0, and its addresses are those that it ran at.

use abacist_launch::printable;
use abacist_recording::FunctionId;
use abacist_report::mix::{Census, Executed};
use abacist_report::{ChosenThread, Result, fit};
use abacist_supervisor::combined::{Image, Measured};
use std::collections::BTreeMap;

pub struct Process<'a> {
    pub census: &'a Census<'a>,
    pub pid: u64,
    pub is_child: bool,
    pub threads: Vec<Thread>,
    images: BTreeMap<&'a str, Image>,
    parts: Vec<ChosenThread<'a>>,
}

pub struct Thread {
    pub number: usize,
    pub tid: u64,
    pub executed: Vec<Executed>,
}

/// Keeps the order in which the keys first appear.
fn group<'a>(threads: &[ChosenThread<'a>], key: impl Fn(&ChosenThread) -> u64) -> Vec<Vec<ChosenThread<'a>>> {
    let (mut groups, mut places) = (Vec::new(), BTreeMap::new());
    for thread in threads {
        let place = *places.entry(key(thread)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(*thread);
    }
    groups
}

impl<'a> Process<'a> {
    /// An exec does not begin another.
    pub fn each(census: &'a Census<'a>, measured: &'a Measured) -> impl Iterator<Item = Result<Self>> {
        group(&census.profile.threads, |chosen| chosen.process.pid).into_iter().map(move |parts| {
            let pid = parts[0].process.pid;
            let threads = group(&parts, |chosen| chosen.thread.tid).into_iter().enumerate();
            let threads = threads
                .map(|(number, parts)| Ok(Thread { number, tid: parts[0].thread.tid, executed: census.of(&parts)? }));
            let images = measured.images.range((pid, String::new())..(pid + 1, String::new()));
            let images = images.map(|((_, path), image)| (path.as_str(), *image)).collect();
            Ok(Self {
                census,
                pid,
                is_child: pid != measured.pid,
                threads: threads.collect::<Result<_>>()?,
                images,
                parts,
            })
        })
    }

    /// What all its threads ran.
    pub fn executed(&self) -> Result<Vec<Executed>> {
        self.census.of(&self.parts)
    }

    pub fn path(&self, function: FunctionId) -> &'a str {
        self.census.profile.object_path(function)
    }

    pub fn image(&self, function: FunctionId) -> Image {
        self.images.get(self.path(function)).copied().unwrap_or_default()
    }

    pub fn address(&self, executed: &Executed) -> u64 {
        executed.address.wrapping_add(self.image(executed.function).bias)
    }

    /// From the start of its image.
    pub fn offset(&self, executed: &Executed) -> u64 {
        self.address(executed).wrapping_sub(self.image(executed.function).base)
    }

    pub fn name(&self, function: FunctionId, demangles: bool) -> String {
        let function = &self.census.profile.catalog.functions[function];
        printable(function.symbol.as_ref().filter(|_| !demangles).unwrap_or(&function.name))
    }

    /// Whether a function is in a file, and that is not named as libraries are.
    pub fn is_in_executable(&self, function: FunctionId) -> bool {
        let path = self.path(function);
        !path.starts_with('[') && !fit::file_name(path).split('.').skip(1).any(|part| part == "so")
    }

    pub fn disassemble(&self, executed: &Executed) -> String {
        self.census.disassemble(&Executed { address: self.address(executed), ..executed.clone() })
    }
}
