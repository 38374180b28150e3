//! The conditions that a program runs under: which processor it sees, and whether the run is repeatable.

use crate::arch;
use crate::cli::EngineOptions;
use crate::collect::Run;
use crate::error::{Error, Result};
use abacist_launch::search_directories;
use abacist_protocol::store::Settings;
use abacist_x86::cpu::{self, Features, MODELS, Model};
use rustix::fs::FileType;
use rustix::process::{Resource, getrlimit};
use rustix::stdio::{stderr, stdin, stdout};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Of all that `--repeatable` fixes, here and in the engine. Counts under two versions may differ.
const VERSION: u32 = 1;
/// Every processor with AVX2 can be this one.
const PINNED_MODEL: &str = "haswell";
const FIXED_ENVIRONMENT: [(&str, &str); 4] = [
    ("HOME", "/nonexistent"),
    ("LANG", "C.UTF-8"),
    ("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
    ("TZ", "UTC"),
];

pub struct Conditions {
    /// With what the host can run.
    cpu: Option<(&'static Model, Features)>,
    /// `Some` in a repeatable run.
    environment: Option<BTreeMap<OsString, OsString>>,
    notes_sources: bool,
}

impl Conditions {
    pub fn new(options: &EngineOptions) -> Result<Self> {
        let model = options.cpu.or_else(|| Model::named(PINNED_MODEL).filter(|_| options.repeatable));
        let cpu = model.map(|model| (model, arch::host_features()));
        if let Some((model, host)) = cpu.filter(|_| !options.cpu_may_exceed_host) {
            require_host_can_be(model, host)?;
        }
        let environment = options.repeatable.then(|| environment_with(&options.env));
        Ok(Self { cpu, environment, notes_sources: options.notes_sources })
    }

    pub fn apply_to(&self, settings: Settings) -> Settings {
        let (cpu, host_features) = self.cpu.map_or_else(Default::default, |(model, host)| (model.number(), host.0));
        Settings {
            cpu,
            host_features,
            repeatable: self.environment.is_some().into(),
            notes_sources: self.notes_sources.into(),
            ..settings
        }
    }

    /// Each `NAME=VALUE`, unless the program is to have abacist's own.
    pub fn environment(&self) -> Option<Vec<OsString>> {
        let assignment = |(name, value): (&OsString, &OsString)| [name.as_os_str(), value].join(OsStr::new("="));
        Some(self.environment.as_ref()?.iter().map(assignment).collect())
    }

    /// An interpreter finds its library by looking for its own name in `PATH`. If that would no longer lead to
    /// `program`, it is given the whole path.
    pub fn command(&self, program: &Path, command: &[OsString]) -> Vec<OsString> {
        let mut command = command.to_vec();
        let directories = self.environment.as_ref().and_then(|environment| environment.get(OsStr::new("PATH")));
        if directories.is_some_and(|path| search_directories(&command[0], path).as_deref() != Some(program)) {
            command[0] = program.into();
        }
        command
    }

    pub fn describe(&self, run: &mut Run) {
        let cpu = self.cpu.map_or_else(arch::host_name, |(model, host)| {
            let (hidden, lacking) = (host.minus(model.features), model.beyond(host));
            let lacking = if lacking.is_empty() { String::new() } else { format!(", without {lacking}") };
            let hidden = if hidden.is_empty() { String::new() } else { format!(" Hidden from it: {hidden}.") };
            run.notes.insert(format!("The program saw the processor {}{lacking}.{hidden}", model.name));
            format!("{}, version {}{lacking}", model.name, cpu::VERSION)
        });
        run.conditions.insert("cpu".into(), cpu);
        let Some(environment) = &self.environment else { return };

        let names: Vec<_> = environment.keys().map(|name| name.to_string_lossy()).collect();
        run.conditions.extend([
            ("repeatable".into(), format!("version {VERSION}")),
            ("environment".into(), names.join(" ")),
            ("stack_limit".into(), getrlimit(Resource::Stack).current.map_or("none".into(), |bytes| bytes.to_string())),
            ("streams".into(), [stdin(), stdout(), stderr()].map(kind_of_stream).join(", ")),
        ]);
        let racers = [(run.has_threads(), "threads"), (run.has_children(), "processes")];
        let racers: Vec<_> = racers.into_iter().filter_map(|(has, what)| has.then_some(what)).collect();
        if !racers.is_empty() {
            let racers = racers.join(" and ");
            run.notes.insert(format!("The count may move: the program has several {racers}, which can race."));
        }
    }
}

fn require_host_can_be(model: &'static Model, host: Features) -> Result<()> {
    let lacking = model.beyond(host);
    if lacking.is_empty() {
        return Ok(());
    }
    let nearest = model.nearest_within(host).unwrap_or(&MODELS[0]).name;
    Err(Error::HostFallsShort { model: model.name, lacking, nearest })
}

/// Each of `added` is `NAME=VALUE`, or a name that takes abacist's own value or its lack of one.
fn environment_with(added: &[OsString]) -> BTreeMap<OsString, OsString> {
    let mut environment = BTreeMap::from(FIXED_ENVIRONMENT.map(|(name, value)| (name.into(), value.into())));
    for variable in added {
        let mut parts = variable.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let name = parts.next().unwrap_or_default();
        match parts.next().map(OsString::from).or_else(|| std::env::var_os(name)) {
            Some(value) => environment.insert(name.into(), value),
            None => environment.remove(name),
        };
    }
    environment
}

/// Libraries buffer each kind in their own way.
fn kind_of_stream(stream: BorrowedFd) -> &'static str {
    match rustix::fs::fstat(stream).map(|status| FileType::from_raw_mode(status.st_mode)) {
        Ok(FileType::RegularFile) => "file",
        Ok(FileType::Fifo | FileType::Socket) => "pipe",
        _ if rustix::termios::isatty(stream) => "terminal",
        _ => "device",
    }
}

/// For `--cpu`.
pub fn parse_model(name: &str) -> std::result::Result<&'static Model, String> {
    Model::named(name).ok_or_else(|| {
        let names: Vec<_> = MODELS.iter().map(|model| model.name).collect();
        let lines: Vec<_> = names.chunks(5).map(|line| line.join(" ")).collect();
        format!("no such model\nhelp: choose one of\n  {}", lines.join("\n  "))
    })
}

/// For `--env`.
pub fn check_variable(variable: OsString) -> std::result::Result<OsString, &'static str> {
    let has_name = variable.as_bytes().first().is_some_and(|&first| first != b'=');
    has_name.then_some(variable).ok_or("a variable needs a name\nhelp: write NAME or NAME=VALUE")
}
