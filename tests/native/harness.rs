//! Runs commands in a scratch directory, and builds the programs in `programs/`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

pub const ABACIST: &str = env!("CARGO_BIN_EXE_abacist");

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        fs::set_permissions(&directory, Permissions::from_mode(0o777)).unwrap();
        Self(directory)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Runs a shell command line, in which `abacist` is the one under test.
    pub fn sh(&self, line: &str) -> Ran {
        let own_directory = Path::new(ABACIST).parent().unwrap().display();
        let output = Command::new("timeout")
            .args(["--signal=KILL", "120", "sh", "-c", line])
            .env("PATH", format!("{own_directory}:{}", std::env::var("PATH").unwrap()))
            .env("LC_ALL", "C")
            .env("XDG_CACHE_HOME", self.path("cache"))
            .env_remove("TIME")
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap_or_else(|| panic!("timed out: {line}"));
        Ran { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn ok(&self, line: &str) -> Ran {
        let ran = self.sh(line);
        assert_eq!(ran.status, 0, "{line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    /// Runs a command line as a user with no privileges, who has a copy of abacist in reach.
    pub fn unprivileged(&self, line: &str) -> Ran {
        fs::write(self.path("line"), line).unwrap();
        self.ok(&format!("test -e abacist || cp '{ABACIST}' '{ABACIST}-engine' .; chmod -R a+rX ."));
        let as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups";
        let prefix = if rustix::process::geteuid().is_root() { as_nobody } else { "" };
        self.sh(&format!("PATH=$PWD:/usr/bin:/bin {prefix} sh line"))
    }

    /// Compiles `programs/SOURCE` to a file named as its stem.
    pub fn build(&self, source: &str, flags: &str) {
        let (name, language) = source.split_once('.').unwrap();
        let compiler = match language {
            "cpp" => "g++ -O2 -pthread",
            "rs" => "rustc -O",
            "go" => "CGO_ENABLED=0 go build",
            _ => "gcc -O2 -pthread",
        };
        self.ok(&format!(
            "{compiler} {flags} -o {name} '{}/tests/native/programs/{source}'",
            env!("CARGO_MANIFEST_DIR")
        ));
    }
}

/// The command line, with all that it starts confined to the CPU that its shell is on.
pub fn on_one_cpu(line: &str) -> String {
    format!("taskset -pc $(cut -d' ' -f39 /proc/$$/stat) $$ >/dev/null || exit; {line}")
}

/// The text with each number's digits reduced to one `0`, but for its decimals, so that only the layout is left.
pub fn shape(text: &str) -> String {
    let mut shape = String::new();
    for character in text.chars() {
        let in_decimals = shape.trim_end_matches('0').ends_with('.');
        match character {
            '0'..='9' if shape.ends_with('0') && !in_decimals => {}
            '0'..='9' => shape.push('0'),
            other => shape.push(other),
        }
    }
    shape
}
