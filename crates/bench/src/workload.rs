//! The programs that are timed. Their sources are in `workloads/`.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Judged by its ratio to the native time.
    Steady,
    /// Too short for a ratio to mean much: judged in milliseconds, and left out of the mean.
    StartUp,
}

pub struct Workload {
    pub name: &'static str,
    pub kind: Kind,
    /// Words with spaces between them.
    command: &'static str,
    /// A shell command that makes the files that it needs. `$0` is the directory of the sources.
    preparation: &'static str,
}

const fn steady(name: &'static str, command: &'static str, preparation: &'static str) -> Workload {
    Workload { name, kind: Kind::Steady, command, preparation }
}

const fn start_up(name: &'static str, command: &'static str) -> Workload {
    Workload { name, kind: Kind::StartUp, command, preparation: "" }
}

pub static WORKLOADS: [Workload; 12] = [
    steady("pi", "./pi 10000000", r#"g++ -Wall -Wextra -Werror -g -o pi "$0/pi.cpp""#),
    steady(
        "matmul",
        "./matmul",
        r#"gcc -Wall -Wextra -Werror -g -O3 -march=native -mprefer-vector-width=512 -o matmul "$0/matmul.c""#,
    ),
    steady("xz", "xz -6 -T1 -c short", r#"/usr/bin/python3 "$0/words.py" 25000 >short && truncate -s 1500000 short"#),
    steady("zstd-threads", "zstd -9 -T2 -B2M -c text", r#"/usr/bin/python3 "$0/words.py" 300000 >text"#),
    steady("sqlite", "sqlite3 -init query.sql :memory: .quit", r#"cp "$0/query.sql" ."#),
    steady("python", "/usr/bin/python3 interp.py", r#"cp "$0/interp.py" ."#),
    steady("lua", "lua5.4 interp.lua", r#"cp "$0/interp.lua" ."#),
    steady("g++", "g++ -O1 -S -o /dev/null heavy.cpp", r#"cp "$0/heavy.cpp" ."#),
    steady("node", "node jit.js", r#"cp "$0/jit.js" ."#),
    steady("go", "./workers", r#"CGO_ENABLED=0 go build -o workers "$0/workers.go""#),
    start_up("start-true", "/bin/true"),
    start_up("start-python", "/usr/bin/python3 -c pass"),
];

impl Workload {
    pub fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.command.split(' ')
    }

    pub fn prepare(&self, directory: &Path) -> Result<()> {
        let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads");
        let status = Command::new("sh").args(["-c", self.preparation, sources]).current_dir(directory).status();
        ensure!(
            status.context("cannot start sh")?.success(),
            "cannot prepare {}\nhelp: `scripts/install-tools bench` installs what the workloads need",
            self.name
        );
        Ok(())
    }
}
