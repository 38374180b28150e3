//! Finds and builds the programs under `tests/programs`. `docs/testing.md` lists the `// @key value` lines.

use super::process::{Job, Outcome};
use super::scratch::Scratch;
use super::{host_has, trial};
use libtest_mimic::Trial;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

const KEYS: &[&str] = &[
    "args",
    "branches",
    "build",
    "calls",
    "compiler",
    "conditional_branches",
    "function",
    "instructions",
    "json",
    "lines_executed",
    "lines_loaded",
    "lines_stored",
    "loads",
    "message",
    "needs",
    "never",
    "once",
    "options",
    "pages_executed",
    "path",
    "penalties",
    "per_round",
    "per_signal",
    "processes",
    "sde",
    "site",
    "status",
    "stores",
    "tallied",
    "threads",
    "uses",
    "variants",
];
const WARNINGS: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-Wa,--fatal-warnings"];

pub fn source_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(relative)
}

fn sorted_entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[derive(Clone)]
pub struct Program {
    /// The path below `tests/programs`, with `::` for `/` and without the extension.
    name: String,
    source: PathBuf,
    text: String,
    extra_flags: Vec<String>,
}

impl Program {
    pub fn at(relative: &str) -> Self {
        Self::read(source_path(relative))
    }

    /// A program whose source a test makes up.
    pub fn generated(file_name: &str, text: &str) -> Self {
        let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file_name);
        let staged = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(&staged, text).unwrap();
        staged.persist(&source).unwrap();
        Self::read(source)
    }

    /// Every program in a directory and those below it.
    pub fn all_in(relative: &str) -> Vec<Self> {
        fn below(path: PathBuf) -> Vec<Program> {
            if path.is_dir() {
                sorted_entries(&path).into_iter().flat_map(below).collect()
            } else {
                vec![Program::read(path)]
            }
        }
        below(source_path(relative))
    }

    fn read(source: PathBuf) -> Self {
        let text = fs::read_to_string(&source).unwrap_or_else(|error| panic!("{}: {error}", source.display()));
        let relative = source.strip_prefix(source_path("")).unwrap_or(source.file_name().unwrap().as_ref());
        let name = relative.with_extension("").to_str().unwrap().replace('/', "::");
        let program = Self { name, source, text, extra_flags: vec![] };
        for (key, _) in program.header() {
            assert!(KEYS.contains(&key), "{}: unknown key @{key}", program.source.display());
        }
        program
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn header(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.lines().filter_map(|line| line.strip_prefix("// @")?.split_once(' '))
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.header().filter(move |(found, _)| *found == key).map(|(_, value)| value.trim())
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.values(key).next()
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &str> {
        self.values(key).flat_map(str::split_whitespace)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn status(&self) -> i32 {
        self.value("status").map_or(0, |status| status.parse().expect("@status takes a number"))
    }

    pub fn with_flags(mut self, flags: impl IntoIterator<Item: Into<String>>) -> Self {
        self.extra_flags.extend(flags.into_iter().map(Into::into));
        self
    }

    /// The program built with each flag of its `@variants`, or just the program.
    pub fn variants(&self) -> Vec<Self> {
        let variant = |flag: &str| {
            let suffix = flag.rsplit(',').next().unwrap().trim_start_matches('-').replace('-', "_");
            Self { name: format!("{}::{suffix}", self.name), ..self.clone() }.with_flags([flag])
        };
        if self.value("variants").is_some() {
            self.words("variants").map(variant).collect()
        } else {
            vec![self.clone()]
        }
    }

    /// A test of this program. It is ignored on a processor that lacks what the program needs.
    pub fn trial(&self, label: &str, body: impl FnOnce(&Self) + Send + 'static) -> Trial {
        let program = self.clone();
        trial(format!("{}::{label}", self.name), move || body(&program))
            .with_ignored_flag(!self.words("needs").all(host_has))
    }

    /// The built program with its arguments: the programs that it `@uses`, then its `@args`.
    pub fn job(&self) -> Job {
        let job = match self.interpreter() {
            Some(interpreter) => Job::new(interpreter).arg(&self.source),
            None => self.job_with(Self::build),
        };
        let is_long = ["real::", "load::"].iter().any(|folder| self.name.starts_with(folder));
        if is_long { job.deadline_seconds(300) } else { job }
    }

    /// The same, from copies in a directory that another user can reach.
    pub fn job_in(&self, scratch: &Scratch) -> Job {
        self.job_with(|program| scratch.install(&program.build(), program.stem(), 0o755))
    }

    fn job_with(&self, executable: impl Fn(&Self) -> PathBuf) -> Job {
        let used = self.words("uses").map(|used| executable(&Self::at(used)));
        Job::new(executable(self)).args(used).args(self.words("args"))
    }

    pub fn stem(&self) -> &str {
        self.source.file_stem().unwrap().to_str().unwrap()
    }

    fn extension(&self) -> &str {
        self.source.extension().unwrap_or_default().to_str().unwrap()
    }

    fn interpreter(&self) -> Option<&'static str> {
        let interpreters = [("java", "java"), ("js", "node"), ("pl", "perl"), ("sh", "bash")];
        interpreters.into_iter().find(|(extension, _)| *extension == self.extension()).map(|(_, command)| command)
    }

    /// Builds once for each version of the source, the shared headers and the flags.
    pub fn build(&self) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (&self.text, &self.extra_flags, include_str!("program.rs")).hash(&mut hasher);
        for header in sorted_entries(&source_path("include")) {
            fs::read(header).unwrap().hash(&mut hasher);
        }
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("programs/{:016x}", hasher.finish()));
        fs::create_dir_all(&directory).unwrap();
        let lock = File::create(directory.join("lock")).unwrap();
        lock.lock().unwrap();
        let executable = directory.join(self.stem());
        if !executable.exists() {
            let staged = directory.join("staged");
            self.compiler(&staged).deadline_seconds(300).succeed();
            fs::rename(staged, &executable).unwrap();
        }
        lock.unlock().unwrap();
        executable
    }

    fn compiler(&self, output: &Path) -> Job {
        let gcc = |default: &str, flags: &[&str]| {
            let compiler = Job::new(self.value("compiler").unwrap_or(default));
            compiler.args(WARNINGS).arg("-I").arg(source_path("include")).args(flags)
        };
        let compiler = match self.extension() {
            "S" => gcc("gcc", &["-nostdlib", "-static", "-Wl,-z,noexecstack"]),
            "c" => gcc("gcc", &["-O1", "-pthread", "-D_GNU_SOURCE"]),
            "cpp" => gcc("g++", &["-O1", "-pthread"]),
            "rs" => Job::new("rustc").args(["--edition=2024", "-Dwarnings", "--crate-name=program"]),
            "go" => Job::new("go").arg("build").env("CGO_ENABLED", "0").env("GOCACHE", go_cache()),
            _ => panic!("no compiler for {}", self.source.display()),
        };
        compiler.arg("-o").args([output, &self.source]).args(self.words("build")).args(&self.extra_flags)
    }
}

/// Runs a job under one of the ptrace tools, and returns the number that the tool writes.
pub fn trace(tool: &str, job: Job, status: i32) -> (Outcome, u64) {
    let scratch = Scratch::new();
    let tool = Program::at(tool).job().arg(scratch.join("number"));
    let outcome = job.under(&tool).deadline_seconds(300).run().with_status(status);
    (outcome, fs::read_to_string(scratch.join("number")).unwrap().parse().unwrap())
}

pub fn go_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache")
}
