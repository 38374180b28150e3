//! What each address of an address space held, at each point of its history.

use crate::error::{Error, Result};
use abacist_protocol::GuestAddress;
use abacist_protocol::record::{Backing, Mapped};
use std::collections::BTreeMap;
use std::rc::Rc;

const ANONYMOUS: &str = "[anonymous]";

/// A point in the history: how many records there had been.
pub type Version = u32;

/// The names of a range, each with the version that it holds from. Before the first, the range is anonymous.
type History = Vec<(Version, Rc<str>)>;

#[derive(Clone, Default)]
pub struct Mappings {
    /// Each range reaches up to the next.
    ranges: BTreeMap<GuestAddress, History>,
    records: Version,
    /// The versions that renamed anything.
    changes: Vec<Version>,
}

fn name_at(history: &History, version: Version) -> &str {
    history[..history.partition_point(|&(since, _)| since <= version)].last().map_or(ANONYMOUS, |(_, name)| name)
}

impl Mappings {
    pub fn name(&self, address: GuestAddress, version: Version) -> &str {
        self.ranges.range(..=address).next_back().map_or(ANONYMOUS, |(_, history)| name_at(history, version))
    }

    /// The earliest version in which all names are as in this one.
    pub fn last_change(&self, version: Version) -> Version {
        self.changes[..self.changes.partition_point(|&change| change <= version)].last().copied().unwrap_or(0)
    }

    pub(super) fn apply(&mut self, Mapped { start, len, backing, from }: Mapped, path: &[u8]) -> Result<()> {
        let name: Rc<str> = match backing {
            Backing::FILE if path.is_empty() => "[file]".into(),
            Backing::FILE => String::from_utf8_lossy(path).into(),
            Backing::ANONYMOUS => ANONYMOUS.into(),
            Backing::HEAP => "[heap]".into(),
            Backing::STACK => "[stack]".into(),
            Backing::SHARED => "[shared]".into(),
            Backing::VDSO => "[vdso]".into(),
            Backing::MOVED => self.name(from, self.records).into(),
            _ => return Err(Error::Damaged("a mapping is of no known kind")),
        };
        let (end, version) = (GuestAddress(start.0.saturating_add(len)), self.records.saturating_add(1));
        self.records = version;
        let mut inner = self.ranges.range(start..end).map(|(_, history)| name_at(history, version));
        if self.name(start, version) == &*name && inner.all(|old| old == &*name) {
            return Ok(());
        }
        for boundary in [start, end] {
            let history = self.ranges.range(..=boundary).next_back().map(|(_, history)| history.clone());
            self.ranges.insert(boundary, history.unwrap_or_default());
        }
        let renamed = self.ranges.range_mut(start..end).filter(|(_, history)| name_at(history, version) != &*name);
        renamed.for_each(|(_, history)| history.push((version, Rc::clone(&name))));
        self.changes.push(version);
        Ok(())
    }
}
