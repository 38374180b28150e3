//! pprof's `profile.proto`: stacks of functions if the shown metric has a tree, and otherwise lines.

use super::protobuf::Message;
use super::stacks;
use crate::analysis::{CallTree, SMALLER_CALLS, SiteTotals, add};
use crate::{Layout, Profile, Rendered, Result};
use abacist_launch::printable;
use abacist_recording::{FileId, FunctionId, Id, Metric};
use foldhash::HashMap;
use std::collections::BTreeMap;

/// The fields of `Profile`.
const SAMPLE_TYPE: u64 = 1;
const SAMPLE: u64 = 2;
const MAPPING: u64 = 3;
const LOCATION: u64 = 4;
const FUNCTION: u64 = 5;
const STRING: u64 = 6;
const COMMENT: u64 = 13;
const DEFAULT_SAMPLE_TYPE: u64 = 14;
/// The field of `Location` that holds a line, and those of `Mapping` that say it needs no more symbols.
const LINE: u64 = 4;
const HAS_SYMBOLS: std::ops::RangeInclusive<u64> = 7..=10;

const LOCATION_ID_BYTES: u64 = 2;

/// A function, or the smaller calls, and a line of it.
type Frame = (Option<FunctionId>, Option<(FileId, u32)>);

struct Writer<'a> {
    profile: &'a Profile<'a>,
    out: Message,
    strings: HashMap<String, u64>,
    functions: HashMap<(Option<FunctionId>, Option<FileId>), u64>,
    locations: u64,
}

pub fn pprof(profile: &Profile, layout: &Layout) -> Result<Rendered> {
    let (out, strings, functions, locations) = Default::default();
    let mut writer = Writer { profile, out, strings, functions, locations };
    writer.string("");
    let (metrics, notes) = if let Ok(tree) = profile.tree() {
        let (tree, notes) = stacks::bounded(profile, tree, layout, |_| LOCATION_ID_BYTES)?;
        writer.stacks(&tree);
        (tree.own.width(), notes)
    } else {
        writer.lines(&profile.site_totals()?);
        (profile.metrics().len(), profile.notes())
    };
    writer.describe(&profile.metrics()[..metrics], &notes);
    Ok(Rendered { bytes: writer.out.gzipped(), notes })
}

impl Writer<'_> {
    fn describe(&mut self, metrics: &[Metric], notes: &[String]) {
        for metric in metrics {
            let sample_type = [self.string(&metric.name), self.string("count")];
            self.out.bytes(SAMPLE_TYPE, &Message::of_numbers(&sample_type).0);
        }
        let shown = self.string(&self.profile.shown_metric().name);
        self.out.number(DEFAULT_SAMPLE_TYPE, shown);
        for (id, object) in self.profile.catalog.objects.iter() {
            let build_id: String = object.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
            let fields = [id.index() as u64 + 1, 0, 0, 0, self.string(&object.path), self.string(&build_id)];
            let mut mapping = Message::of_numbers(&fields);
            HAS_SYMBOLS.for_each(|field| mapping.number(field, 1));
            self.out.bytes(MAPPING, &mapping.0);
        }
        let kinds = metrics.iter().map(|metric| format!("{}: {}", metric.name, metric.kind));
        for comment in kinds.chain(notes.iter().cloned()) {
            let comment = self.string(&comment);
            self.out.number(COMMENT, comment);
        }
    }

    fn stacks(&mut self, tree: &CallTree) {
        let mut locations = HashMap::default();
        let (mut path, mut stack) = (Vec::new(), Message::default());
        for (index, node) in tree.nodes.iter().enumerate() {
            let source = node.function.and_then(|function| self.profile.catalog.functions[function].source);
            path.truncate(node.depth as usize);
            path.push(*locations.entry(node.function).or_insert_with(|| self.location(&[(node.function, source)])));
            if tree.own[index].iter().any(|&cost| cost > 0) {
                stack.0.clear();
                path.iter().rev().for_each(|&location| stack.varint(location));
                self.sample(&stack, &tree.own[index]);
            }
        }
    }

    fn lines(&mut self, sites: &SiteTotals) {
        let catalog = self.profile.catalog;
        for (function, list) in sites.by_function.iter() {
            let mut by_position = BTreeMap::new();
            for &site in list {
                let sums = by_position.entry(catalog.sites[site].position).or_insert(vec![0; sites.of(site).len()]);
                add(sums, sites.of(site));
            }
            for (position, costs) in by_position {
                let frames = position.map_or(vec![(Some(function), None)], |position| {
                    let owner =
                        |inlined: Option<abacist_recording::Inlined>| inlined.map_or(function, |at| at.function);
                    catalog.frames(position).map(|at| (Some(owner(at.inlined)), Some((at.file, at.line)))).collect()
                });
                let mut stack = Message::default();
                stack.varint(self.location(&frames));
                self.sample(&stack, &costs);
            }
        }
    }

    fn sample(&mut self, stack: &Message, costs: &[u64]) {
        let [mut sample, mut values] = [Message::default(), Message::default()];
        costs.iter().for_each(|&cost| values.varint(cost));
        sample.bytes(1, &stack.0);
        sample.bytes(2, &values.0);
        self.out.bytes(SAMPLE, &sample.0);
    }

    /// `frames` are innermost first.
    fn location(&mut self, frames: &[Frame]) -> u64 {
        self.locations += 1;
        let object = frames[0].0.map(|function| self.profile.catalog.functions[function].object);
        let mut location = Message::of_numbers(&[self.locations, object.map_or(0, |id| id.index() as u64 + 1)]);
        for &(function, source) in frames {
            let line =
                [self.function(function, source.map(|(file, _)| file)), source.map_or(0, |(_, line)| line.into())];
            location.bytes(LINE, &Message::of_numbers(&line).0);
        }
        self.out.bytes(LOCATION, &location.0);
        self.locations
    }

    fn function(&mut self, function: Option<FunctionId>, file: Option<FileId>) -> u64 {
        if let Some(&known) = self.functions.get(&(function, file)) {
            return known;
        }
        let id = self.functions.len() as u64 + 1;
        self.functions.insert((function, file), id);
        let name = self.string(function.map_or(SMALLER_CALLS, |function| self.profile.name(function)));
        let path = self.string(file.map_or("", |file| &self.profile.catalog.files[file].path));
        // Without a system name, pprof leaves the name as it is.
        self.out.bytes(FUNCTION, &Message::of_numbers(&[id, name, 0, path]).0);
        id
    }

    fn string(&mut self, text: &str) -> u64 {
        let next = self.strings.len() as u64;
        *self.strings.entry(printable(text)).or_insert_with_key(|text| {
            self.out.bytes(STRING, text.as_bytes());
            next
        })
    }
}
