//! `abacist gprof`: gprof's command line, for `gmon.out` files and recordings.
//!
//! `gmon` reads the files, `functions` names their addresses, and `estimate` shares their samples out as gprof does.
//! A recording needs none of that. Either way, `abacist_report` writes the tables.

mod error;
mod estimate;
mod functions;
mod gmon;
mod options;
mod samples;
mod select;

use abacist_launch::{Failure, Outcome, Output, printable, show};
use abacist_recording::{MAGIC, Recording};
use abacist_report::gprof::{Listing, Style};
use abacist_report::{DEFAULT_RECORDING, Filter, Format, Layout, Profile};
use error::{Error, Result};
use gmon::Gmon;
use options::Options;
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const DEFAULT_PROGRAM: &str = "a.out";
const DEFAULT_PROFILE: &str = "gmon.out";
const SUM: &str = "gmon.sum";

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options = Options::parse(arguments)?;
    let text = match inputs(&options.files) {
        _ if options.wants_help => return Err(Failure::Help(options::HELP.into())),
        _ if options.wants_version => format!("abacist gprof {}\n", env!("CARGO_PKG_VERSION")),
        (_, profiles) if is_recording(&profiles[0]) => from_recordings(&profiles, &options)?,
        (program, profiles) => from_gmon(&program, &profiles, &options)?,
    };
    write("-", text.as_bytes())?;
    Ok(0)
}

fn write(name: &str, bytes: &[u8]) -> Result<()> {
    Ok(Output::prepare(name.as_ref())?.write(|out| out.write_all(bytes))?)
}

/// The program, which a recording does without, and at least one profile.
fn inputs(files: &[PathBuf]) -> (PathBuf, Vec<PathBuf>) {
    let (program, profiles) = match files {
        [program, profiles @ ..] if !is_recording(program) => (program.clone(), profiles),
        _ => (DEFAULT_PROGRAM.into(), files),
    };
    let existing = [DEFAULT_PROFILE, DEFAULT_RECORDING].into_iter().find(|name| Path::new(name).exists());
    (program, if profiles.is_empty() { vec![existing.unwrap_or(DEFAULT_PROFILE).into()] } else { profiles.into() })
}

fn is_recording(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == MAGIC
}

fn from_gmon(program: &Path, profiles: &[PathBuf], options: &Options) -> Result<String> {
    let mut gmon = Gmon::default();
    let mut text = String::new();
    for path in profiles {
        let read =
            std::fs::File::open(path).map_err(Into::into).and_then(|file| gmon.add(std::io::BufReader::new(file)));
        let records = read.map_err(|cause| Error::Gmon { path: path.clone(), cause })?;
        if options.describes_files {
            text.push_str(&format!("File `{}' (version 1) contains:\n{records}", printable(path)));
        }
    }
    if options.saves_sum {
        write(SUM, &gmon.encode())?;
    }
    let Some(style) = options.style(!gmon.histograms.is_empty(), !gmon.arcs.is_empty()) else { return Ok(text) };
    if style.graph && gmon.arcs.is_empty() {
        return Err(Error::NoArcs);
    }
    if options.is_by_line || options.annotates {
        return Ok(text + &by_line(&samples::recording(&gmon, program)?, style, options)?);
    }
    let functions = functions::read(program, options)?;
    let mut listing = estimate::listing(&gmon, functions, options)?;
    select::restrict_graph(&mut listing, &options.graph);
    Ok(text + &listing.text(style))
}

fn from_recordings(paths: &[PathBuf], options: &Options) -> Result<String> {
    if let Some(flag) = options.flag_for_gmon_only() {
        return Err(Error::OnlyForGmon(flag));
    }
    let recording = abacist_report::load(&paths[0], &paths[1..])?;
    let profile = Profile::new(&recording, &Filter::default(), None)?;
    let Some(style) = options.style(true, profile.has_call_costs()) else { return Ok(String::new()) };
    if style.graph && !profile.has_call_costs() {
        return Err(Error::NoCalls);
    }
    if options.is_by_line || options.annotates {
        return by_line(&recording, style, options);
    }
    show_notes(&profile);
    let mut listing = Listing::measured(&profile)?;
    for entry in &mut listing.entries {
        if options.keeps_mangling {
            entry.name.clone_from(&entry.symbol);
        }
        entry.is_hidden_from_flat |= !options.flat.admits(entry);
    }
    select::restrict_graph(&mut listing, &options.graph);
    Ok(listing.text(style))
}

fn by_line(recording: &Recording, style: Style, options: &Options) -> Result<String> {
    let profile = Profile::new(recording, &Filter { function: options.annotated.clone(), ..Filter::default() }, None)?;
    if options.annotates {
        let layout = Layout { all: true, full_names: true, ..Layout::default() };
        return Ok(String::from_utf8_lossy(&abacist_report::render(&profile, Format::Lines, &layout)?.bytes).into());
    }
    show_notes(&profile);
    let mut listing = Listing::by_line(&profile)?;
    listing.entries.iter_mut().for_each(|entry| entry.is_hidden_from_flat = !options.flat.admits(entry));
    Ok(listing.text(Style { flat: true, graph: false, ..style }))
}

fn show_notes(profile: &Profile) {
    profile.notes().iter().for_each(|note| show(&format!("abacist: note: {}\n", printable(note))));
}
