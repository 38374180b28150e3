//! A machine made of text files and canned readings, for tests.

use crate::{Counter, Kernel, Reading, Request};
use rustix::io::Errno;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

type Answer = dyn Fn(&Request) -> Result<Reading, Errno>;

pub struct Machine {
    files: BTreeMap<String, String>,
    answer: Box<Answer>,
    /// The requests that succeeded. A counter's id is its index here.
    pub opened: RefCell<Vec<Request>>,
}

impl Machine {
    /// Four CPUs, and no PMU in sysfs. `answer` says whether a counter opens, and what it then reads.
    pub fn new(answer: impl Fn(&Request) -> Result<Reading, Errno> + 'static) -> Self {
        Self { files: BTreeMap::new(), answer: Box::new(answer), opened: RefCell::default() }
            .with_file("/sys/devices/system/cpu/online", "0-3")
            .with_file("/proc/sys/kernel/perf_event_paranoid", "2")
    }

    pub fn with_file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    pub fn with_pmu(self, name: &str, files: &[(&str, &str)]) -> Self {
        let path = |file| format!("/sys/bus/event_source/devices/{name}/{file}");
        files.iter().fold(self, |machine, (file, text)| machine.with_file(&path(file), text))
    }
}

impl Kernel for Machine {
    fn open(&self, request: &Request) -> Result<Box<dyn Counter>, Errno> {
        let reading = (self.answer)(request)?;
        let mut opened = self.opened.borrow_mut();
        opened.push(*request);
        Ok(Box::new(Canned { id: opened.len() as i32 - 1, reading }))
    }

    fn read(&self, path: &str) -> Result<String, Errno> {
        self.files.get(path).cloned().ok_or(Errno::NOENT)
    }

    fn list(&self, directory: &str) -> Result<Vec<String>, Errno> {
        let below = self.files.keys().filter_map(|path| path.strip_prefix(directory)?.strip_prefix('/'));
        let names: BTreeSet<&str> = below.filter_map(|path| path.split('/').next()).collect();
        if names.is_empty() { Err(Errno::NOENT) } else { Ok(names.into_iter().map(String::from).collect()) }
    }
}

struct Canned {
    id: i32,
    reading: Reading,
}

impl Counter for Canned {
    fn id(&self) -> i32 {
        self.id
    }

    fn read(&self) -> Option<Reading> {
        Some(self.reading)
    }

    fn set_enabled(&self, _: bool) {}
}
