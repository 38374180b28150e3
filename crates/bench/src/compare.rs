//! Runs a workload natively and under each tool in turn, so that all of them meet the same noise.

use crate::run::Runner;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

/// A command that runs the program given as its last arguments.
#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub prefix: Vec<String>,
}

impl Tool {
    /// One of abacist's commands, with any options.
    pub fn own(abacist: &Path, command: &str) -> Result<Self> {
        let words = shlex::split(command).with_context(|| format!("`{command}` has an open quote"))?;
        let prefix = [vec![abacist.display().to_string()], words, vec!["--".into()]].concat();
        Ok(Self { name: command.into(), prefix })
    }
}

impl FromStr for Tool {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, command) = text.split_once('=').ok_or("expected NAME=COMMAND")?;
        let prefix = shlex::split(command).ok_or("the command has an open quote")?;
        Ok(Self { name: name.into(), prefix })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Of the fastest run.
    pub time: Duration,
    pub peak_bytes: Option<u64>,
}

pub struct Comparison {
    pub native: Cost,
    /// A tool fails if any of its runs does.
    pub tools: Vec<Result<Cost>>,
}

pub fn compare(runner: &Runner, workload: &[&str], tools: &[Tool], runs: u32, weighs: bool) -> Result<Comparison> {
    let commands: Vec<Vec<&str>> =
        tools.iter().map(|tool| tool.prefix.iter().map(String::as_str).chain(workload.to_vec()).collect()).collect();
    let untimed = |command: &[&str]| {
        Ok(Cost { time: Duration::MAX, peak_bytes: weighs.then(|| runner.peak_bytes(command)).transpose()? })
    };

    let mut native = untimed(workload).context("the native run failed")?;
    let mut costs: Vec<Result<Cost>> = commands.iter().map(|command| untimed(command)).collect();
    for run in 1..=runs {
        let (time, expected) = runner.time(workload).context("the native run failed")?;
        native.time = native.time.min(time);
        let improve = |best: Cost, command| {
            let (time, output) = runner.time(command)?;
            ensure!(output == expected, "the output is not the native one");
            Ok(Cost { time: best.time.min(time), ..best })
        };
        costs = std::iter::zip(costs, &commands)
            .map(|(cost, command)| improve(cost?, command).with_context(|| format!("run {run}")))
            .collect();
    }
    Ok(Comparison { native, tools: costs })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn under(tool: &str, timeout: Duration) -> Result<Cost> {
        let directory = tempfile::tempdir().unwrap();
        let runner = Runner { directory: directory.path(), timeout };
        compare(&runner, &["echo", "hello"], &[tool.parse().unwrap()], 3, true).unwrap().tools.remove(0)
    }

    fn failure(tool: &str) -> String {
        format!("{:#}", under(tool, Duration::from_secs(60)).unwrap_err())
    }

    #[test]
    fn a_tool_fails_if_it_changes_the_status_or_the_output_of_any_run() {
        assert_eq!(failure("status=sh -c 'echo why >&2; exit 3'"), "exit status: 3\nwhy");
        // The first line is that of the untimed run.
        let wrong_once = r#"late=sh -c 'echo >>runs; test $(wc -l <runs) = 3 || "$@"' sh"#;
        assert_eq!(failure(wrong_once), "run 2: the output is not the native one");
    }

    #[test]
    fn a_command_of_abacists_takes_options() {
        let tool = Tool::own(Path::new("/a b/abacist"), "count --function 'a *'").unwrap();
        assert_eq!(tool.prefix, ["/a b/abacist", "count", "--function", "a *", "--"]);
    }

    #[test]
    fn a_tool_that_hangs_is_killed() {
        let error = under("hang=sh -c 'sleep 600'", Duration::from_secs(2)).unwrap_err();
        assert_eq!(error.to_string(), "killed after 2s");
    }

    #[test]
    fn the_memory_of_a_child_counts() {
        // dd holds its full buffer until the reader has taken it.
        let tool = r#"big=sh -c 'dd if=/dev/zero bs=32M count=1 | (head -c1; sleep 0.5) >/dev/null; "$@"' sh"#;
        assert!(under(tool, Duration::from_secs(60)).unwrap().peak_bytes >= Some(32 << 20));
    }
}
