//! The programs that are timed. Their sources are in `workloads/`.

use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;
use std::process::Command;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// What the engine was designed on.
    First,
    /// Programs of other kinds, which show whether its speed carries over.
    Second,
    /// Too short for a ratio to mean much: judged in milliseconds, and without a mean.
    StartUp,
}

impl Group {
    pub const ALL: [Self; 3] = [Self::First, Self::Second, Self::StartUp];

    pub fn name(self) -> &'static str {
        match self {
            Self::First => "first",
            Self::Second => "second",
            Self::StartUp => "start-up",
        }
    }
}

pub struct Workload {
    pub name: &'static str,
    pub group: Group,
    /// Words with spaces between them.
    command: &'static str,
    /// A shell command that makes the files that it needs. `$0` is the directory of the sources.
    preparation: &'static str,
}

const fn first(name: &'static str, command: &'static str, preparation: &'static str) -> Workload {
    Workload { name, group: Group::First, command, preparation }
}

const fn second(name: &'static str, command: &'static str, preparation: &'static str) -> Workload {
    Workload { name, group: Group::Second, command, preparation }
}

const fn start_up(name: &'static str, command: &'static str) -> Workload {
    Workload { name, group: Group::StartUp, command, preparation: "" }
}

pub static WORKLOADS: &[Workload] = &[
    first("pi", "./pi 10000000", r#"g++ -Wall -Wextra -Werror -g -o pi "$0/pi.cpp""#),
    first(
        "matmul",
        "./matmul",
        r#"gcc -Wall -Wextra -Werror -g -O3 -march=native -mprefer-vector-width=512 -o matmul "$0/matmul.c""#,
    ),
    first("xz", "xz -6 -T1 -c short", r#"/usr/bin/python3 "$0/words.py" 25000 >short && truncate -s 1500000 short"#),
    first("zstd-threads", "zstd -9 -T2 -B2M -c text", r#"/usr/bin/python3 "$0/words.py" 300000 >text"#),
    first("sqlite", "sqlite3 -init query.sql :memory: .quit", r#"cp "$0/query.sql" ."#),
    first("python", "/usr/bin/python3 interp.py", r#"cp "$0/interp.py" ."#),
    first("lua", "lua5.4 interp.lua", r#"cp "$0/interp.lua" ."#),
    first("g++", "g++ -O1 -S -o /dev/null heavy.cpp", r#"cp "$0/heavy.cpp" ."#),
    first("node", "node jit.js", r#"cp "$0/jit.js" ."#),
    first("go", "./workers", r#"CGO_ENABLED=0 go build -o workers "$0/workers.go""#),
    second(
        "rustc",
        "./rustc --edition=2024 -g -O -Ccodegen-units=1 --emit=asm -o - parser.rs",
        r#"cp "$0/parser.rs" . && ln -sf "$(rustc --print sysroot)/bin/rustc" rustc"#,
    ),
    second("jvm", "java -cp classes Service", r#"javac -Xlint:all -Werror -d classes "$0/Service.java""#),
    second("make", "make -s -B -j2 -f build.mk", r#"cp "$0/build.mk" ."#),
    second("virtual", "./virtual", r#"g++ -Wall -Wextra -Werror -g -O2 -o virtual "$0/virtual.cpp""#),
    second("parser", "./parser", r#"rustc --edition=2024 -Dwarnings -g -O -o parser "$0/parser.rs""#),
    second("allocator", "./allocator", r#"gcc -Wall -Wextra -Werror -g -O2 -pthread -o allocator "$0/allocator.c""#),
    second(
        "postgres",
        "./postgres.sh cluster.tar",
        r#"cp "$0/postgres.sh" . && ./postgres.sh prepare >cluster.tar 2>postgres.log || ! cat postgres.log >&2"#,
    ),
    start_up("start-true", "/bin/true"),
    start_up("start-python", "/usr/bin/python3 -c pass"),
];

impl Workload {
    pub fn arguments(&self) -> impl Iterator<Item = &'static str> {
        self.command.split(' ')
    }

    /// Makes its files, unless `directory` has them from the same sources.
    pub fn prepare(&self, directory: &Path) -> Result<()> {
        let (stamp, recipe) = (directory.join(format!(".{}.prepared", self.name)), self.recipe()?);
        if fs::read(&stamp).is_ok_and(|old| old == recipe) {
            return Ok(());
        }
        // A preparation that fails may have spoilt what an earlier one made.
        let _ = fs::remove_file(&stamp);
        let status = Command::new("sh").args(["-c", self.preparation, SOURCES]).current_dir(directory).status();
        ensure!(
            status.context("cannot start sh")?.success(),
            "cannot prepare {}\nhelp: `scripts/install-tools bench` installs what the workloads need",
            self.name
        );
        Ok(fs::write(stamp, recipe)?)
    }

    /// The preparation, and the text of each source that it names.
    fn recipe(&self) -> Result<Vec<u8>> {
        let mut recipe = self.preparation.as_bytes().to_vec();
        for (name, _) in self.preparation.split("\"$0/").skip(1).filter_map(|rest| rest.split_once('"')) {
            recipe.extend(fs::read(Path::new(SOURCES).join(name)).with_context(|| format!("cannot read {name}"))?);
        }
        Ok(recipe)
    }
}

/// Writes `commands.tsv`, with each workload's name and command, for running them by hand.
pub fn list(workloads: &[&Workload], directory: &Path) -> Result<()> {
    let lines: String = workloads.iter().map(|workload| format!("{}\t{}\n", workload.name, workload.command)).collect();
    Ok(fs::write(directory.join("commands.tsv"), lines)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_is_prepared_again_only_after_a_change_or_a_failure() {
        let directory = tempfile::tempdir().unwrap();
        let prepare = |preparation| first("work", "true", preparation).prepare(directory.path()).is_ok();
        let steps = ["printf a >>log", "printf a >>log", "printf b >>log", "printf c >>log; false", "printf b >>log"];
        assert_eq!(steps.map(prepare), [true, true, true, false, true]);
        assert_eq!(fs::read_to_string(directory.path().join("log")).unwrap(), "abcb");
    }

    #[test]
    fn a_recipe_holds_the_sources() {
        let recipe = first("work", "true", r#"cp "$0/query.sql" ."#).recipe().unwrap();
        assert!(recipe.ends_with(include_bytes!("../workloads/query.sql")));
    }
}
