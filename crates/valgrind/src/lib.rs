//! `abacist valgrind`: the command lines, files and logs of Callgrind and Cachegrind.
//!
//! `options` reads the flags, and the supervisor records each thread's costs apart. `dumps` groups those as the
//! program asked, `files` has `abacist_report` write them, and `log` sums them up.

mod dumps;
mod error;
mod files;
mod log;
mod options;

use abacist_launch::{Failure, Outcome, Output, parse};
use abacist_protocol::store::{CACHEGRIND_REQUESTS, CALLGRIND_REQUESTS, ScopeRules};
use abacist_supervisor::{EngineOptions, record_apart};
use files::Files;
use options::{Options, Request, Tool};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const CONFIGURATION: &str = ".valgrindrc";

pub fn run(arguments: Vec<OsString>) -> Outcome {
    let options = match options::parse(&arguments[1..], defaults)? {
        Request::Run(options) => options,
        Request::Help => return Err(Failure::Help(options::HELP.into())),
        Request::Version => return Ok(Output::print(options::VERSION.as_bytes()).map(|()| 0)?),
    };
    let files = Files::prepare(&options)?;
    let run = record_apart(engine_options(&options)?, &options.models, options.tool == Tool::Callgrind)?;
    files.write(&run)?;
    Ok(run.ending.exit_status())
}

fn engine_options(options: &Options) -> Result<EngineOptions, Failure> {
    #[derive(clap::Parser)]
    struct Own {
        #[command(flatten)]
        engine: EngineOptions,
    }
    let line = [&["abacist valgrind".into()], &options.engine_options[..], &["--".into()], &options.command].concat();
    let Own { mut engine } = parse(line)?;
    engine.scope.function = options.toggle_collect.clone();
    engine.scope.rules = Some(ScopeRules {
        heeds_client_requests: 1,
        as_valgrind: 1,
        starts_switched_off: (!options.instrument_at_start).into(),
        starts_not_collecting: (!options.collect_at_start).into(),
        ignored_requests: if options.tool == Tool::Callgrind { CACHEGRIND_REQUESTS } else { CALLGRIND_REQUESTS },
        ends_at_exec: (!options.trace_children).into(),
        ..ScopeRules::default()
    });
    Ok(engine)
}

/// The options in the home directory's file, the environment and the current directory's file.
fn defaults() -> Vec<OsString> {
    let read = |path: &Path| {
        // Another user must not choose the files that we write.
        let is_own = |file: &std::fs::Metadata| file.uid() == rustix::process::geteuid().as_raw();
        path.metadata().ok().filter(|file| file.is_file() && is_own(file) && file.mode() & 0o002 == 0)?;
        std::fs::read(path).ok()
    };
    let home = std::env::var_os("HOME").map(|home| Path::new(&home).join(CONFIGURATION));
    let is_home = home.as_deref() == std::path::absolute(CONFIGURATION).ok().as_deref();
    let texts = [
        home.and_then(|path| read(&path)),
        std::env::var_os("VALGRIND_OPTS").map(OsString::into_encoded_bytes),
        read(CONFIGURATION.as_ref()).filter(|_| !is_home),
    ];
    let words = texts.iter().flatten().flat_map(|text| text.split(u8::is_ascii_whitespace));
    words.filter(|word| !word.is_empty()).map(|word| OsStr::from_bytes(word).into()).collect()
}
