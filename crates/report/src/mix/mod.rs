//! The instruction mix: an analysis of the bytes and counts of the instructions that ran.

mod isa;
mod sums;

pub use isa::{Demands, Finding, Requirement, Verdict};
pub use sums::{Histogram, Work, extensions, histograms};

use crate::arch::{self, Syntax};
use crate::{ChosenThread, Error, Profile, Result};
use abacist_recording::{FunctionId, Kind, Site, SiteCosts, SiteId};
use abacist_x86::describe::{Description, Key};
use foldhash::HashMap;
use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;

/// The metrics that `abacist mix` adds. An instruction has one of them at most.
pub const TALLIES: [&str; 2] = ["rep_iterations", "active_lanes"];

/// An instruction that ran.
#[derive(Clone)]
pub struct Executed {
    pub site: SiteId,
    pub function: FunctionId,
    pub address: u64,
    pub len: u8,
    pub description: Rc<Description>,
    pub count: u64,
    /// `None` if the recording has no tallies.
    pub tally: Option<u64>,
}

/// Describes the instructions of a profile's chosen functions.
pub struct Census<'a> {
    pub profile: &'a Profile<'a>,
    instructions: usize,
    tallies: Option<[usize; 2]>,
    descriptions: RefCell<HashMap<Key, Rc<Description>>>,
    syntax: RefCell<Option<Syntax>>,
}

impl<'a> Census<'a> {
    pub fn new(profile: &'a Profile<'a>) -> Result<Self> {
        let schema = &profile.recording.schema;
        let is_usable = |&metric: &usize| schema.metrics[metric].kind == Kind::Exact && schema.architecture == "x86_64";
        let instructions = schema.find("instructions").filter(is_usable).ok_or(Error::NoInstructions)?;
        let [iterations, lanes] = TALLIES.map(|name| schema.find(name));
        let (tallies, (descriptions, syntax)) = (iterations.zip(lanes).map(Into::into), Default::default());
        Ok(Self { profile, instructions, tallies, descriptions, syntax })
    }

    /// `None` unless `abacist mix` made the recording.
    pub fn if_tallied(profile: &'a Profile<'a>) -> Option<Self> {
        Self::new(profile).ok().filter(Self::has_tallies)
    }

    pub fn has_tallies(&self) -> bool {
        self.tallies.is_some()
    }

    pub fn site(&self, executed: &Executed) -> &'a Site {
        &self.profile.catalog.sites[executed.site]
    }

    /// What the chosen threads ran, by function and then by address.
    pub fn all(&self) -> Result<Vec<Executed>> {
        self.of(&self.profile.threads)
    }

    /// What one thread ran, if the recording tells threads apart.
    pub fn of_thread(&self, chosen: &ChosenThread<'a>) -> Option<Vec<Executed>> {
        chosen.run.sites.sites.is_empty().then(|| self.describe(&[&chosen.thread.sites]))
    }

    /// The name of each chosen thread and what it ran, from the one that ran most. None unless they are told apart.
    pub fn threads(&self) -> Vec<(String, Vec<Executed>)> {
        let threads = self.profile.threads.iter().map(|chosen| {
            Some((format!("{} of process {}", chosen.thread.tid, chosen.process.pid), self.of_thread(chosen)?))
        });
        let mut threads = threads.collect::<Option<Vec<_>>>().unwrap_or_default();
        threads.sort_by_cached_key(|(_, executed)| Reverse(instructions(executed)));
        threads
    }

    pub fn of(&self, threads: &[ChosenThread<'a>]) -> Result<Vec<Executed>> {
        Ok(self.describe(&Profile::site_tables_of(threads)?))
    }

    fn describe(&self, tables: &[&SiteCosts]) -> Vec<Executed> {
        let mut descriptions = self.descriptions.borrow_mut();
        let mut all = Vec::with_capacity(tables.iter().map(|table| table.sites.len()).sum());
        for (id, costs) in tables.iter().flat_map(|table| table.iter()) {
            let site = &self.profile.catalog.sites[id];
            if self.profile.is_chosen(site.function) {
                let instruction = &arch::decode(site);
                let known = descriptions.entry(Key::of(instruction));
                all.push(Executed {
                    site: id,
                    function: site.function,
                    address: site.address,
                    len: instruction.len() as u8,
                    description: Rc::clone(known.or_insert_with(|| Description::of(instruction).into())),
                    count: costs[self.instructions],
                    tally: self.tallies.map(|[iterations, lanes]| costs[iterations].max(costs[lanes])),
                });
            }
        }
        all.sort_by_key(|executed| (executed.function, executed.address, executed.site));
        all.dedup_by(|next, kept| next.site == kept.site && kept.absorb(next));
        all
    }

    pub fn disassemble(&self, executed: &Executed) -> String {
        self.syntax.borrow_mut().get_or_insert_default().text(self.site(executed).code.bytes(), executed.address)
    }

    /// The file and line of an instruction, innermost if it was inlined.
    pub fn line(&self, executed: &Executed) -> Option<(&'a str, u32)> {
        let catalog = self.profile.catalog;
        let position = catalog.positions[self.site(executed).position?];
        Some((&catalog.files[position.file].path, position.line))
    }
}

impl Executed {
    /// Always true, for the sake of `dedup_by`.
    fn absorb(&mut self, other: &Self) -> bool {
        self.count += other.count;
        self.tally = self.tally.zip(other.tally).map(|(own, other)| own + other);
        true
    }
}

pub fn instructions(executed: &[Executed]) -> u64 {
    executed.iter().map(|executed| executed.count).sum()
}

/// The instructions of each function, from the one that ran most.
pub fn functions(executed: &[Executed]) -> Vec<&[Executed]> {
    let mut functions: Vec<_> = executed.chunk_by(|a, b| a.function == b.function).collect();
    functions.sort_by_cached_key(|function| Reverse(instructions(function)));
    functions
}

pub fn of_function(executed: &[Executed], function: FunctionId) -> &[Executed] {
    let rest = &executed[executed.partition_point(|it| it.function < function)..];
    &rest[..rest.partition_point(|it| it.function == function)]
}

/// The `most` blocks that ran the most instructions. Those of a block follow each other, and ran equally often.
pub fn hot_blocks(executed: &[Executed], most: usize) -> Vec<&[Executed]> {
    let blocks = executed.chunk_by(|a, b| {
        (a.function, a.address.wrapping_add(a.len.into()), a.count) == (b.function, b.address, b.count)
            && !a.description.ends_block
    });
    let mut blocks: Vec<_> = blocks.filter(|block| block[0].count > 0).collect();
    let rank = |block: &&[Executed]| (Reverse(block[0].count * block.len() as u64), block[0].site);
    if most < blocks.len() {
        blocks.select_nth_unstable_by_key(most, rank);
        blocks.truncate(most);
    }
    blocks.sort_unstable_by_key(rank);
    blocks
}

/// One entry for all instructions that have the same description and length, with the place of the first.
pub fn by_kind(executed: &[Executed]) -> Vec<Executed> {
    let mut kinds = HashMap::<_, Executed>::default();
    for executed in executed {
        let kind = kinds.entry((Rc::as_ptr(&executed.description), executed.len));
        kind.and_modify(|kind| _ = kind.absorb(executed)).or_insert_with(|| executed.clone());
    }
    kinds.into_values().collect()
}
