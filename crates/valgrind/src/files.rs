//! The files of a run: each process's dumps, and its log.

use crate::dumps::{self, Dump};
use crate::log::Log;
use crate::options::{LogTo, Options, Tool};
use abacist_launch::{Failure, Output, show};
use abacist_protocol::record::ClientRequest;
use abacist_report::valgrind::{self as format, Heading};
use abacist_report::{ChosenThread, Filter, Profile};
use abacist_supervisor::{Apart, Geometry, History};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

pub struct Files<'a> {
    options: &'a Options,
    events: Vec<&'static str>,
    /// `None` unless the log goes to a descriptor of the user's choice.
    log_descriptor: Option<Output>,
}

/// One program of one process.
struct Image<'a> {
    pid: u64,
    command: &'a [String],
    history: &'a History,
    stretches: &'a [ChosenThread<'a>],
}

impl<'a> Files<'a> {
    pub fn prepare(options: &'a Options) -> Result<Self, Failure> {
        Output::prepare(&options.out_file)?;
        let log_descriptor = match &options.log {
            LogTo::Descriptor(descriptor) => Some(Output::inherited(*descriptor)?),
            LogTo::File(pattern) => Output::prepare(pattern).map(|_| None)?,
            LogTo::StandardError => None,
        };
        let cache = match options.tool {
            Tool::Callgrind => "Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw",
            Tool::Cachegrind => "I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw",
        };
        let groups = [(true, "Ir"), (options.models.cache, cache), (options.models.branches, "Bc Bcm Bi Bim")];
        let events =
            groups.iter().filter(|(is_wanted, _)| *is_wanted).flat_map(|(_, names)| names.split(' ')).collect();
        Ok(Self { options, events, log_descriptor })
    }

    pub fn write(&self, run: &Apart) -> Result<(), Failure> {
        let mut profile = Profile::new(&run.recording, &Filter::default(), None)?;
        let all = std::mem::take(&mut profile.threads);
        let (mut unclaimed, described) = (&all[..], &run.recording.runs[0]);
        let mut images: Vec<Image> = Vec::new();
        for (process, history) in described.processes.iter().zip(&run.histories) {
            let stretches = unclaimed.split_off(..process.threads.len()).unwrap_or_default();
            images.push(Image { pid: process.pid, command: &process.command, history, stretches });
        }
        let Some(root) = images.first().map(|first| first.pid) else { return Ok(()) };
        let last_of_root = images.iter().rposition(|image| image.pid == root);

        // Where a name has no %p, the first process's file is the one to keep, and its log comes first.
        let mut totals = vec![Vec::new(); images.len()];
        let (of_root, others) = (0..images.len()).partition::<Vec<usize>, _>(|&index| images[index].pid == root);
        for &index in others.iter().chain(&of_root) {
            totals[index] = self.write_dumps(&images[index], &mut profile)?;
        }
        let mut logs: BTreeMap<PathBuf, String> = BTreeMap::new();
        for &index in of_root.iter().chain(&others) {
            let (image, notes) = (&images[index], Some(&described.notes[..]).filter(|_| Some(index) == last_of_root));
            if !(image.history.forked && self.options.child_silent_after_fork) {
                let name = match &self.options.log {
                    LogTo::File(pattern) => Output::expand(pattern, image.pid)?,
                    _ => PathBuf::new(),
                };
                self.log(image, &totals[index], notes, logs.entry(name).or_default());
            }
        }
        // A process that only forked and went on natively has nothing to say.
        for (name, text) in logs.into_iter().filter(|(_, text)| self.options.quiet || !text.is_empty()) {
            match (&self.options.log, &self.log_descriptor) {
                (LogTo::File(_), _) => save(name, &text)?,
                (_, Some(output)) => output.write(|out| out.write_all(text.as_bytes()))?,
                _ => show(&text),
            }
        }
        Ok(())
    }

    /// Returns the total of each event.
    fn write_dumps<'p>(&self, image: &Image<'p>, profile: &mut Profile<'p>) -> Result<Vec<u64>, Failure> {
        let Options { tool, separate_threads, combine_dumps, style, .. } = *self.options;
        let name = Output::expand(&self.options.out_file, image.pid)?;
        let (dumps, command) = (dumps::plan(image.history, separate_threads), image.command.join(" "));
        let (mut totals, mut combined) = (vec![0; self.events.len()], String::new());
        for dump in &dumps {
            profile.threads = dump.stretches.iter().map(|&index| image.stretches[index]).collect();
            let heading = self.heading(dump, profile)?;
            totals.iter_mut().zip(&heading.events).for_each(|(total, &metric)| *total += profile.total(metric));
            let text = match tool {
                Tool::Cachegrind => format::cachegrind(profile, &command, &heading, style)?,
                Tool::Callgrind if !combined.is_empty() => format::callgrind_part(profile, &heading, style)?,
                Tool::Callgrind => {
                    format::preamble(image.pid, &command) + &format::callgrind_part(profile, &heading, style)?
                }
            };
            if combine_dumps {
                combined.extend([&text, "\n"]);
            } else {
                let mut own_name = name.clone();
                own_name.as_mut_os_string().push(dump.suffix());
                save(own_name, &text)?;
            }
        }
        // Beside the threads' files, Valgrind leaves an empty one.
        if !dumps.is_empty() && (combine_dumps || separate_threads) {
            save(name, &combined)?;
        }
        Ok(totals)
    }

    fn heading(&self, dump: &Dump, profile: &Profile) -> Result<Heading, Failure> {
        let Options { tool, models, .. } = self.options;
        let describe = |(name, cache): (&str, Geometry)| {
            format!("{name} cache: {} B, {} B, {}-way associative", cache.bytes, cache.line, cache.ways)
        };
        let caches = [("I1", models.i1), ("D1", models.d1), ("LL", models.ll)].into_iter().filter(|_| models.cache);
        let trigger = (*tool == Tool::Callgrind).then(|| format!("Trigger: {}", dump.trigger()));
        let descriptions = caches.map(describe).chain(trigger).collect();
        Ok(Heading {
            part: dump.part,
            thread: dump.thread,
            descriptions,
            events: format::find_events(profile, &self.events)?,
        })
    }

    /// The first process's last program bears the run's `notes`.
    fn log(&self, image: &Image, totals: &[u64], notes: Option<&[String]>, text: &mut String) {
        let Image { pid, command, history, .. } = *image;
        let is_talkative = !self.options.quiet && (!history.was_replaced || notes.is_some());
        let needs_preamble = is_talkative && (text.is_empty() || !history.forked);
        let mut log = Log { options: self.options, pid, text };
        if needs_preamble {
            let own_parent = || rustix::process::getppid().map_or(0, |pid| pid.as_raw_pid() as u64);
            let has_file = matches!(self.options.log, LogTo::File(_));
            log.preamble(command, has_file.then(|| history.parent_pid.unwrap_or_else(own_parent)));
        }
        let printed = history.requests.iter().filter(|(request, _)| request.kind == ClientRequest::PRINT);
        log.printed(&printed.map(|(_, text)| text.as_str()).collect::<String>());
        if let Some(notes) = notes {
            self.options.warnings.iter().for_each(|warning| log.line(&format!("Warning: {warning}")));
            notes.iter().filter(|_| is_talkative).for_each(|note| log.line(note));
            if history.was_replaced {
                log.replaced_natively(command);
            }
        }
        if is_talkative && !history.was_replaced {
            log.summary(&self.events, totals);
        }
    }
}

fn save(name: PathBuf, text: &str) -> Result<(), Failure> {
    Ok(Output::at(&name)?.write(|out| out.write_all(text.as_bytes()))?)
}
