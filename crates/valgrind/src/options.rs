//! Valgrind's command line. Each option is one word, and a later one wins.

use crate::error::Error;
use abacist_report::valgrind::Style;
use abacist_supervisor::ModelOptions;
use std::ffi::{OsStr, OsString};
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;

pub const HELP: &str = include_str!("help.txt");
/// Scripts read the first word. It names the release whose defaults and options these are.
pub const VERSION: &str = concat!("valgrind-3.22.0 (abacist ", env!("CARGO_PKG_VERSION"), ")\n");

/// These tune Valgrind's own machinery, or its reports of errors, of which these tools have none.
const WITHOUT_EFFECT: &str = "-v --verbose -s --tool --command-line-only --error-exitcode --error-limit \
    --exit-on-first-error --show-error-list --suppressions --default-suppressions --gen-suppressions --num-callers \
    --show-below-main --fair-sched --scheduling-quantum --vgdb --vgdb-error --vgdb-poll --vgdb-prefix --smc-check \
    --read-inline-info --read-var-info --keep-debuginfo --allow-mismatched-debuginfo --enable-debuginfod \
    --max-threads --max-stackframe --main-stacksize --valgrind-stacksize --num-transtab-sectors \
    --avg-transtab-entry-size --aspace-minaddr --run-libc-freeres --run-cxx-freeres --sigill-diagnostics --sim-hints \
    --soname-synonyms --px-default --px-file-backed --vex-iropt-register-updates --vex-guest-chase --compress-pos";

/// Options that are accepted at this, their default, value. Any other would add to the output, and gets a warning.
const LEFT_OUT: &str = "--collect-jumps=no --trace-jump=no --collect-systime=no --collect-bus=no --cacheuse=no \
    --simulate-wb=no --separate-callers=0 --separate-recs=2 --dump-bb=no --time-stamp=no --track-fds=no --stats=no";

/// Options that would change the figures or the files, with the one value that is supported, if any, and a cure.
const UNSUPPORTED: &[(&str, &str, &str)] = &[
    ("--dump-before --dump-after", "", "call CALLGRIND_DUMP_STATS in the program, or use --toggle-collect"),
    ("--zero-before", "", "call CALLGRIND_ZERO_STATS in the program, or use --toggle-collect"),
    ("--dump-every-bb", "0", "call CALLGRIND_DUMP_STATS in the program"),
    ("--fn-skip --skip-direct-rec", "no", "leave it out; every call is then shown"),
    ("--simulate-hwpref", "no", "leave it out; the cache model has no prefetcher"),
    ("--trace-children-skip --trace-children-skip-by-arg", "", "leave it out, and ignore those programs' files"),
    ("--log-socket --xml", "no", "use --log-file"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Callgrind,
    Cachegrind,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Callgrind => "callgrind",
            Self::Cachegrind => "cachegrind",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum LogTo {
    StandardError,
    Descriptor(RawFd),
    File(OsString),
}

pub enum Request {
    Help,
    Version,
    Run(Box<Options>),
}

pub struct Options {
    pub tool: Tool,
    pub out_file: OsString,
    pub log: LogTo,
    pub quiet: bool,
    pub trace_children: bool,
    pub child_silent_after_fork: bool,
    pub models: ModelOptions,
    pub toggle_collect: Vec<String>,
    pub collect_at_start: bool,
    pub instrument_at_start: bool,
    pub separate_threads: bool,
    pub combine_dumps: bool,
    pub style: Style,
    /// Those of abacist's engine commands.
    pub engine_options: Vec<OsString>,
    pub warnings: Vec<String>,
    pub command: Vec<OsString>,
}

/// `defaults` are the words of the configuration files and the environment, which come before the command line's.
pub fn parse(arguments: &[OsString], defaults: impl FnOnce() -> Vec<OsString>) -> Result<Request, Error> {
    let count = arguments.iter().take_while(|word| word.as_bytes().starts_with(b"-") && *word != "--").count();
    let (given, command) = arguments.split_at(count);
    let command = command.strip_prefix(&["--".into()]).unwrap_or(command);
    let mut words = if given.iter().any(|word| word == "--command-line-only=yes") { Vec::new() } else { defaults() };
    words.extend_from_slice(given);

    for word in given {
        match word.as_bytes() {
            b"-h" | b"--help" | b"--help-debug" => return Ok(Request::Help),
            b"--version" => return Ok(Request::Version),
            _ => {}
        }
    }
    let named = words.iter().rev().find_map(|word| word.to_str()?.strip_prefix("--tool="));
    let tool = [Tool::Callgrind, Tool::Cachegrind].into_iter().find(|tool| Some(tool.name()) == named);
    let tool = tool.ok_or_else(|| Error::OtherTool(named.unwrap_or("memcheck, Valgrind's default,").into()))?;
    let mut options = Options::new(tool, command.into());
    words.iter().try_for_each(|word| options.take(word))?;
    options.style.lines |= !options.style.addresses;
    if command.is_empty() { Err(Error::NoProgram) } else { Ok(Request::Run(options.into())) }
}

impl Options {
    fn new(tool: Tool, command: Vec<OsString>) -> Self {
        Self {
            tool,
            out_file: format!("{}.out.%p", tool.name()).into(),
            log: LogTo::StandardError,
            quiet: false,
            trace_children: false,
            child_silent_after_fork: false,
            models: ModelOptions {
                counts_hits: true,
                changes_are_writes: tool == Tool::Callgrind,
                ..ModelOptions::default()
            },
            toggle_collect: Vec::new(),
            collect_at_start: true,
            instrument_at_start: true,
            separate_threads: false,
            combine_dumps: false,
            style: Style { addresses: false, hides_stubs: true, ..Style::FULL },
            engine_options: Vec::new(),
            warnings: Vec::new(),
            command,
        }
    }

    fn take(&mut self, word: &OsStr) -> Result<(), Error> {
        let mut halves = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let (name, value) = (halves.next().unwrap_or_default().to_string_lossy(), halves.next().unwrap_or_default());
        // `--TOOL:OPTION` is for that tool alone.
        let name = match name.strip_prefix("--").and_then(|name| name.split_once(':')) {
            Some((tool, _)) if tool != self.tool.name() => return Ok(()),
            Some((_, option)) => format!("--{option}"),
            None => name.into(),
        };
        let (shown, text) = (word.to_string_lossy().into_owned(), value.to_string_lossy());
        let bad = |cure: &str| Error::BadValue(shown.clone(), cure.into());
        if let Some(switch) = self.switch(&name) {
            let known = ["no", "yes"].iter().position(|known| *known == text);
            *switch = known.ok_or_else(|| bad(&format!("write {name}=yes or {name}=no")))? == 1;
            return Ok(());
        }
        let file = || Some(value.to_owned()).filter(|_| !value.is_empty()).ok_or_else(|| bad("give a file name"));
        let lists = |names: &str| names.split_whitespace().any(|known| known == name);
        match (&*name, self.tool) {
            ("-q" | "--quiet", _) => self.quiet = true,
            ("--I1" | "--D1" | "--LL" | "--L2", _) => {
                let ModelOptions { i1, d1, ll, cache, .. } = &mut self.models;
                let chosen = [("--I1", i1), ("--D1", d1)].into_iter().find(|(known, _)| *known == name);
                *chosen.map_or(ll, |(_, geometry)| geometry) = text.parse().map_err(bad)?;
                *cache |= self.tool == Tool::Callgrind;
            }
            ("--cpu" | "--repeatable" | "--env", _) => self.engine_options.push(word.into()),
            ("--log-file", _) => self.log = LogTo::File(file()?),
            ("--log-fd", _) => self.log = LogTo::Descriptor(text.parse().map_err(|_| bad("give a number"))?),
            ("--callgrind-out-file", Tool::Callgrind) | ("--cachegrind-out-file", Tool::Cachegrind) => {
                self.out_file = file()?;
            }
            ("--toggle-collect", Tool::Callgrind) => {
                self.toggle_collect.push(text.into());
                self.collect_at_start = false;
            }
            _ if lists(WITHOUT_EFFECT) => {}
            _ => self.decline(&name, &text, shown)?,
        }
        Ok(())
    }

    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match (name, self.tool) {
            ("--trace-children", _) => &mut self.trace_children,
            ("--child-silent-after-fork", _) => &mut self.child_silent_after_fork,
            ("--cache-sim" | "--simulate-cache", _) => &mut self.models.cache,
            ("--branch-sim", _) => &mut self.models.branches,
            ("--demangle", _) => &mut self.style.demangles,
            ("--instr-at-start", Tool::Cachegrind) | ("--instr-atstart", Tool::Callgrind) => {
                &mut self.instrument_at_start
            }
            ("--collect-atstart", Tool::Callgrind) => &mut self.collect_at_start,
            ("--separate-threads", Tool::Callgrind) => &mut self.separate_threads,
            ("--combine-dumps", Tool::Callgrind) => &mut self.combine_dumps,
            ("--dump-line", Tool::Callgrind) => &mut self.style.lines,
            ("--dump-instr", Tool::Callgrind) => &mut self.style.addresses,
            ("--compress-strings", Tool::Callgrind) => &mut self.style.compresses_names,
            ("--skip-plt", Tool::Callgrind) => &mut self.style.hides_stubs,
            _ => return None,
        })
    }

    fn decline(&mut self, name: &str, value: &str, shown: String) -> Result<(), Error> {
        let default = LEFT_OUT.split_whitespace().find_map(|option| option.strip_prefix(name)?.strip_prefix('='));
        let refusal = UNSUPPORTED.iter().find(|(names, ..)| names.split(' ').any(|known| known == name));
        match (default, refusal) {
            (Some(default), _) if default == value => {}
            (Some(_), _) => self.warnings.push(format!("{shown} is ignored, so what it asks for is left out.")),
            (_, Some((_, supported, _))) if *supported == value => {}
            (_, Some((.., cure))) => return Err(Error::Unsupported(shown, cure)),
            _ => return Err(Error::UnknownOption(shown)),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split_whitespace().map(Into::into).collect()
    }

    fn options(line: &str, defaults: &str) -> Result<Box<Options>, String> {
        match parse(&words(line), || words(defaults)).map_err(|error| error.to_string())? {
            Request::Run(options) => Ok(options),
            _ => panic!("{line} runs nothing"),
        }
    }

    #[test]
    fn later_options_win_and_the_programs_are_its_own() {
        let defaults = "--tool=memcheck --memcheck:leak-check=full --callgrind:separate-threads=yes --dump-instr=yes";
        let parsed = options("--toggle-collect=f* --dump-instr=no --tool=callgrind ./a --help -q", defaults).unwrap();
        assert!(parsed.separate_threads && !parsed.style.addresses && !parsed.collect_at_start && !parsed.quiet);
        assert_eq!((parsed.command, parsed.toggle_collect), (words("./a --help -q"), vec!["f*".into()]));

        let line = "--command-line-only=yes --tool=callgrind --toggle-collect=f --collect-atstart=yes -- -a";
        let parsed = options(line, defaults).unwrap();
        assert!(parsed.collect_at_start && !parsed.separate_threads && parsed.command == ["-a"]);
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_or_warned_of() {
        for (line, message) in [
            ("a", "memcheck"),
            ("--tool=dhat a", "the tool dhat"),
            ("--tool=callgrind", "no program"),
            ("--tool=callgrind --cache-sim a", "--cache-sim=yes or"),
            ("--tool=cachegrind --toggle-collect=f a", "not an option of this tool"),
            ("--tool=callgrind --simulate-hwpref=yes a", "not supported"),
            ("--tool=cachegrind --D1=1000,8,64 a", "whole number of sets"),
            ("--tool=callgrind --log-file= a", "file name"),
        ] {
            assert!(options(line, "").err().unwrap().contains(message), "{line}");
        }
        let line = "--tool=callgrind --simulate-hwpref=no --collect-bus=no --collect-jumps=yes --vgdb=no a";
        assert!(matches!(&options(line, "").unwrap().warnings[..], [only] if only.starts_with("--collect-jumps=yes")));
    }

    #[test]
    fn any_words_give_a_program_or_an_error_with_a_cure() {
        let mut pieces: Vec<&[u8]> = HELP.split([' ', '=', '|', '\n', ',']).map(str::as_bytes).collect();
        pieces.retain(|piece| piece.starts_with(b"-"));
        pieces.extend([&b"="[..], b":", b"yes", b"=no", b",", b"64", b"0", b"\xff", b"99999999999999999999", b""]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let word: Vec<u8> =
                (0..random.u8(1..7)).flat_map(|_| pieces[random.usize(..pieces.len())].to_vec()).collect();
            match parse(&["--tool=callgrind".into(), OsStr::from_bytes(&word).into(), "a".into()], Vec::new) {
                Ok(Request::Run(options)) => assert_eq!(options.command.last().unwrap(), "a"),
                Ok(_) => {}
                Err(error) => assert!(error.to_string().contains("\nhelp: ")),
            }
        }
    }
}
