//! `abacist sde`: Intel SDE's command line and file formats, for its analysis tools.
//!
//! `table` lists the knobs, `knobs` parses them, and each tool has a module that writes its file.

mod arch;
mod ast;
mod chip_check;
mod debugtrace;
mod error;
mod files;
mod footprint;
mod knobs;
mod masks;
mod mix;
mod process;
mod region;
mod table;

use abacist_launch::{Outcome, Output, printable, show};
use abacist_protocol::store::Watches;
use abacist_report::mix::{Census, instructions};
use abacist_report::{Filter, Profile};
use abacist_supervisor::combined::{self, Measured, Reader, Request};
use abacist_supervisor::trace::PerProcess;
use chip_check::ChipCheck;
use error::{Error, Result};
use files::Files;
use footprint::Footprint;
use knobs::{Knobs, Parsed};
use process::Process;
use std::ffi::OsString;
use std::io::Write;

const EXIT_CHECK_FAILED: u8 = 1;

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let print =
        |text: String| Ok(Output::prepare("-".as_ref())?.write(|out| out.write_all(text.as_bytes())).map(|()| 0)?);
    let knobs = match knobs::parse(arguments.into_iter().skip(1))? {
        Parsed::Run(knobs) => knobs,
        Parsed::Help => return Err(abacist_launch::Failure::Help(table::help())),
        Parsed::Version => return print(format!("abacist sde {}\n", env!("CARGO_PKG_VERSION"))),
    };
    let counters = Counters::prepare(&knobs)?;
    let mut request = counters.request()?;
    let footprint = Footprint::prepare(&knobs)?;
    request.footprint = footprint.as_ref().map(|footprint| footprint.request);
    request.engine.command = knobs.command.clone();
    request.engine.cpu = knobs.chip;
    request.engine.scope.rules = region::rules(&knobs)?;
    let (mut traces, ast) = (debugtrace::prepare(&knobs)?, Files::if_wanted(&knobs, knobs.is_on("ast"), "oast")?);
    request.finds_transitions = ast.is_some();

    let measured = combined::measure(request, traces.as_mut().map(|traces| traces as &mut dyn Reader))?;
    let cut_off = traces.map_or(Ok(Vec::new()), PerProcess::conclude)?;
    if let Some(files) = ast {
        for (&pid, process) in &measured.transitions {
            files.write(pid, pid != measured.pid, &ast::text(process))?;
        }
    }
    measured
        .warnings
        .iter()
        .chain(&cut_off)
        .for_each(|warning| show(&format!("abacist: note: {}\n", printable(warning))));
    footprint.iter().try_for_each(|footprint| footprint.write(&measured))?;
    counters.write(&measured)
}

/// The tools that need only the count of each instruction.
struct Counters<'a> {
    knobs: &'a Knobs,
    mix: Option<(Files, mix::Options)>,
    masks: Option<Files>,
    icount: Option<Files>,
    check: Option<ChipCheck<'a>>,
}

impl<'a> Counters<'a> {
    fn prepare(knobs: &'a Knobs) -> Result<Self> {
        let files = |is_on, file| Files::if_wanted(knobs, is_on, file);
        Ok(Self {
            knobs,
            mix: files(knobs.is_on("mix"), "omix")?.zip(Some(mix::Options::new(knobs)?)),
            masks: files(knobs.is_on("dyn_mask_profile"), "odyn_mask_profile")?,
            icount: files(knobs.is_on("icount") || knobs.is_on("icount_norep"), "icount_file")?,
            check: ChipCheck::prepare(knobs)?,
        })
    }

    fn request(&self) -> Result<Request> {
        let by_mix = self.mix.as_ref().map(|(_, options)| options.counts_iterations);
        let by_icount = self.icount.as_ref().map(|_| !self.knobs.is_on("icount_norep"));
        if by_mix.zip(by_icount).is_some_and(|(mix, icount)| mix != icount) {
            let cure = "give both -icount_norep and -mix_count_rep_iterations 0, or neither";
            return Err(Error::Conflict("two rules for REP instructions", cure));
        }
        let tallies = self.mix.is_some() || self.masks.is_some();
        let when = |is_wanted, watches| if is_wanted { watches } else { Watches::NONE };
        Ok(Request {
            counting: when(tallies, Watches::TALLIES)
                .with(when(self.check.is_some(), Watches::ILLEGAL))
                .with(when(by_mix.or(by_icount) == Some(true), Watches::REP_ITERATIONS)),
            records: tallies || self.icount.is_some() || self.check.is_some(),
            checked: self.check.as_ref().map(|check| check.model),
            ..Request::default()
        })
    }

    fn write(&self, measured: &Measured) -> Outcome {
        let mut status = measured.ending.exit_status();
        let Some(recording) = &measured.recording else { return Ok(status) };
        let profile = Profile::new(recording, &Filter::default(), None)?;
        let census = Census::new(&profile)?;
        for process in Process::each(&census, measured) {
            let process = &process?;
            let write = |files: &Files, text: &str| files.write(process.pid, process.is_child, text);
            if let Some((files, options)) = &self.mix {
                write(files, &mix::text(process, options)?)?;
            }
            if let Some(files) = &self.masks {
                write(files, &masks::text(process))?;
            }
            if let Some(files) = &self.icount {
                let threads = process.threads.iter();
                let text: String = threads
                    .map(|it| format!("$$ TID: {} ICOUNT: {}\n", it.number, instructions(&it.executed)))
                    .collect();
                show(&text);
                write(files, &text)?;
            }
            if let Some(check) = &self.check
                && check.report(process)?
            {
                status = EXIT_CHECK_FAILED;
            }
        }
        Ok(status)
    }
}
