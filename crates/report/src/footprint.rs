//! The footprint of the chosen threads.

use crate::{Error, Profile, Result};
use abacist_recording::footprint::{Extent, ThreadFootprint};
use std::cmp::Reverse;
use std::collections::BTreeMap;

pub struct Summary<'a> {
    /// Unknown if only some of a run's threads are chosen, since threads share lines.
    pub whole: Option<Extent>,
    /// Largest first, as are the threads. Empty unless the whole is known.
    pub mappings: Vec<(&'a str, Extent)>,
    pub threads: Vec<&'a ThreadFootprint>,
}

impl<'a> Summary<'a> {
    pub fn new(profile: &Profile<'a>) -> Result<Self> {
        Self::if_recorded(profile).ok_or(Error::NoFootprint)
    }

    pub fn if_recorded(profile: &Profile<'a>) -> Option<Self> {
        let (mut parts, mut threads, mut is_whole) = (BTreeMap::<&str, Vec<Extent>>::new(), Vec::new(), true);
        for chosen in profile.runs() {
            let footprint = chosen[0].run.footprint.as_ref()?;
            is_whole &= chosen.len() == chosen[0].run.threads().count();
            footprint.mappings.iter().for_each(|(name, extent)| parts.entry(name).or_default().push(*extent));
            let ids: foldhash::HashSet<_> = chosen.iter().map(|it| (it.process.pid, it.thread.tid)).collect();
            threads.extend(footprint.threads.iter().filter(|thread| ids.contains(&(thread.pid, thread.tid))));
        }
        let mut mappings: Vec<(&str, Extent)> =
            parts.into_iter().filter(|_| is_whole).map(|(name, extents)| (name, extents.into_iter().sum())).collect();
        mappings.sort_by_key(|(_, extent)| Reverse(extent.lines.touched));
        threads.sort_by_key(|thread| Reverse(thread.extent.lines.touched));
        let whole = is_whole.then(|| mappings.iter().map(|&(_, extent)| extent).sum());
        (!profile.threads.is_empty()).then_some(Self { whole, mappings, threads })
    }
}
