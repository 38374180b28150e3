//! Costs by instruction and by line.

use super::{ChosenThread, Profile, add};
use crate::{Error, Result};
use abacist_recording::{Catalog, Costs, FileId, FunctionId, Id, SiteCosts, SiteId, Table};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Lines shown on each side of one that has a cost.
const CONTEXT: u32 = 3;

pub struct SiteTotals {
    /// By site.
    costs: Costs,
    /// The sites that have a cost, by address.
    pub by_function: Table<FunctionId, Vec<SiteId>>,
}

impl SiteTotals {
    pub fn of(&self, site: SiteId) -> &[u64] {
        &self.costs[site.index()]
    }

    pub fn of_function(&self, function: FunctionId) -> Vec<u64> {
        let mut sums = vec![0; self.costs.width()];
        self.by_function[function].iter().for_each(|&site| add(&mut sums, self.of(site)));
        sums
    }
}

impl<'a> Profile<'a> {
    pub(super) fn site_tables(&self) -> Result<Vec<&'a SiteCosts>> {
        Self::site_tables_of(&self.threads)
    }

    pub(crate) fn site_tables_of(threads: &[ChosenThread<'a>]) -> Result<Vec<&'a SiteCosts>> {
        let mut tables = Vec::new();
        for threads in threads.chunk_by(|a, b| std::ptr::eq(a.run, b.run)) {
            let run = threads[0].run;
            let has_cost = threads.iter().flat_map(|chosen| &chosen.thread.totals).any(|&total| total > 0);
            if has_cost && run.site_costs().all(|table| table.sites.is_empty()) {
                return Err(Error::NoSites);
            }
            if !run.sites.sites.is_empty() && threads.len() != run.threads().count() {
                return Err(Error::NotPerThread);
            }
            tables.push(&run.sites);
            tables.extend(threads.iter().map(|chosen| &chosen.thread.sites));
        }
        Ok(tables)
    }

    /// For the chosen functions.
    pub fn site_totals(&self) -> Result<SiteTotals> {
        let sites = &self.catalog.sites;
        let mut costs = Costs::zeroed(sites.len(), self.metrics().len());
        for (site, more) in self.site_tables()?.into_iter().flat_map(SiteCosts::iter) {
            costs.add(site.index(), more);
        }
        let mut by_function = self.catalog.functions.map(|_| Vec::new());
        for (id, site) in sites.iter() {
            if self.is_chosen(site.function) && costs[id.index()].iter().any(|&cost| cost > 0) {
                by_function[site.function].push(id);
            }
        }
        for (function, _) in self.catalog.functions.iter() {
            by_function[function].sort_by_key(|&site| sites[site].address);
        }
        Ok(SiteTotals { costs, by_function })
    }
}

/// The lines in one file of a function, or of another that was inlined into it.
pub struct Section {
    pub inlined: Option<FunctionId>,
    pub file: FileId,
    pub costs: Vec<u64>,
    pub lines: BTreeMap<u32, Line>,
}

pub struct Line {
    /// With those of the code that was inlined here.
    pub costs: Vec<u64>,
    pub has_inlined: bool,
}

impl Section {
    /// The lines that have a cost and the known ones around them, each with its number and text.
    pub fn listing<'a>(&'a self, catalog: &'a Catalog) -> Vec<(u32, Option<&'a Line>, Option<&'a str>)> {
        let text = &catalog.files[self.file].lines;
        let mut numbers = std::collections::BTreeSet::new();
        for &number in self.lines.keys() {
            numbers.insert(number);
            let around = text.range(number.saturating_sub(CONTEXT)..=number.saturating_add(CONTEXT));
            numbers.extend(around.map(|(&near, _)| near).filter(|_| number != 0));
        }
        let row = |number| (number, self.lines.get(&number), text.get(&number).map(String::as_str));
        numbers.into_iter().map(row).collect()
    }
}

/// The function's own sections come first, and then the inlined ones, by falling cost in the shown metric.
pub fn sections(profile: &Profile, totals: &SiteTotals, function: FunctionId) -> Vec<Section> {
    let zeros = || vec![0; profile.metrics().len()];
    let mut sections = BTreeMap::new();
    let mut seen = Vec::new();
    for &site in &totals.by_function[function] {
        seen.clear();
        let position = profile.catalog.sites[site].position;
        for (depth, frame) in position.into_iter().flat_map(|at| profile.catalog.frames(at)).enumerate() {
            let key @ (inlined, file) = (frame.inlined.map(|inlined| inlined.function), frame.file);
            let section = sections.entry(key).or_insert_with(|| Section {
                inlined,
                file,
                costs: zeros(),
                lines: BTreeMap::new(),
            });
            let line = section.lines.entry(frame.line).or_insert_with(|| Line { costs: zeros(), has_inlined: false });
            line.has_inlined |= depth > 0;
            // A function that was inlined into itself still bears the cost once.
            if !seen.iter().any(|&(other, _)| other == key) {
                add(&mut section.costs, totals.of(site));
            }
            if !seen.contains(&(key, frame.line)) {
                add(&mut line.costs, totals.of(site));
            }
            seen.push((key, frame.line));
        }
    }
    let mut sections: Vec<Section> = sections.into_values().collect();
    sections.sort_by_key(|section| (section.inlined.is_some(), Reverse(section.costs[profile.metric])));
    sections
}
