//! `abacist valgrind` beside Valgrind itself, on code that takes the same path under both.

use crate::harness::count::abacist;
use crate::harness::process::{Job, Outcome};
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use libtest_mimic::Trial;
use std::collections::BTreeMap;
use std::fs;

pub fn trials() -> Vec<Trial> {
    trials![
        both_tools_count_strings_as_valgrind_does,
        dumps_make_the_files_that_callgrind_makes,
        toggles_collect_what_callgrind_collects,
        dumps_lose_nothing_of_running_threads,
        an_exec_is_followed_only_on_request,
        valgrinds_readers_take_the_files,
        a_bad_command_line_never_starts_the_program,
    ]
}

const PLAIN: &str = "--tool=callgrind --compress-strings=no --compress-pos=no --callgrind-out-file=out";
const CACHES: &str = "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64";

/// A run in a directory of its own.
struct Ran {
    directory: Scratch,
    outcome: Outcome,
}

/// Through a link, and with an empty environment, as gungraun does it.
fn ours(flags: &str, job: Job) -> Ran {
    let links = Scratch::new();
    std::os::unix::fs::symlink(abacist(), links.join("valgrind")).unwrap();
    run(Job::new("env").arg("-i").arg(links.join("valgrind")), flags, job)
}

fn theirs(flags: &str, job: Job) -> Ran {
    run(Job::new("valgrind").arg("--command-line-only=yes"), flags, job)
}

fn run(valgrind: Job, flags: &str, job: Job) -> Ran {
    let directory = Scratch::new();
    let outcome = job.under(&valgrind.args(flags.split(' '))).directory(directory.path()).run();
    Ran { directory, outcome }
}

/// The header lines of one dump that tell it from others, and its own costs by function and event.
#[derive(Debug, Default, PartialEq)]
struct Dump {
    heading: Vec<String>,
    costs: BTreeMap<(String, String), u64>,
}

impl Ran {
    fn files(&self) -> BTreeMap<String, String> {
        let entries = fs::read_dir(self.directory.path()).unwrap().map(Result::unwrap);
        entries
            .map(|entry| (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap()))
            .collect()
    }

    fn dumps(&self, compared: &[&str]) -> BTreeMap<String, Vec<Dump>> {
        self.files().into_iter().map(|(name, text)| (name, parse(&text, compared))).collect()
    }
}

/// Reads a file without compression or addresses. Callgrind loses the block that ends in an exit or switches collection
/// off, so functions named `lost_…` are passed over.
fn parse(text: &str, compared: &[&str]) -> Vec<Dump> {
    let (mut dumps, mut events, mut function, mut is_call) = (Vec::<Dump>::new(), Vec::new(), "", false);
    for line in text.lines() {
        if line.starts_with("part:") || line.starts_with("events:") && dumps.is_empty() {
            dumps.push(Dump::default());
        }
        let Some(dump) = dumps.last_mut() else { continue };
        if ["part:", "thread:", "desc: Trigger:"].iter().any(|key| line.starts_with(key)) {
            dump.heading.push(line.into());
        } else if let Some(names) = line.strip_prefix("events: ") {
            events = names.split_whitespace().collect();
        } else if let Some(name) = line.strip_prefix("fn=") {
            function = if name == "(below main)" { "_start" } else { name };
        } else if line.starts_with(|first: char| first.is_ascii_digit()) && !is_call && !function.starts_with("lost_") {
            let costs = events.iter().zip(line.split_whitespace().skip(1).map(|cost| cost.parse::<u64>().unwrap()));
            for (event, cost) in costs.filter(|&(event, cost)| cost > 0 && compared.contains(event)) {
                *dump.costs.entry((function.into(), event.to_string())).or_default() += cost;
            }
        }
        is_call = line.starts_with("calls=");
    }
    dumps
}

/// Compares the `events` that do not depend on where the stack and the libraries lie. Only with its cache model does
/// Callgrind charge the block before a request to the right side of it, so that always runs.
fn compare(source: &str, flags: &str, events: &str, status: i32) -> (Ran, Ran) {
    let (job, events) = (|| Program::at(source).job(), events.split(' ').collect::<Vec<_>>());
    let (ours, theirs) = (ours(flags, job()), theirs(&format!("{flags} {CACHES}"), job()));
    assert!(ours.outcome.status == status && theirs.outcome.status == status, "{}{}", ours.outcome, theirs.outcome);
    let expected = theirs.dumps(&events);
    assert!(expected.values().flatten().any(|dump| !dump.costs.is_empty()));
    assert_eq!(ours.dumps(&events), expected, "{flags}");
    (ours, theirs)
}

/// The words of the log's lines that hold `text`, without the process id.
fn logged(log: &str, text: &str) -> Vec<String> {
    let lines = log.lines().filter(|line| line.contains(text));
    lines.map(|line| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect()
}

fn both_tools_count_strings_as_valgrind_does() {
    for flags in [PLAIN, "--tool=cachegrind --cachegrind-out-file=out"] {
        compare("valgrind/strings.S", flags, "Ir", 0);
        let flags = format!("{flags} {CACHES} --branch-sim=yes");
        let (ours, theirs) = compare("valgrind/strings.S", &flags, "Ir Dr Dw I1mr ILmr Bi", 0);
        let summary = |ran: &Ran| logged(&ran.files()["out"], "summary:")[0].split(' ').next().unwrap().to_owned();
        assert_eq!(summary(&ours), summary(&theirs));
        for label in ["D   refs:", "I1  misses:"] {
            assert_eq!(logged(&ours.outcome.stderr, label), logged(&theirs.outcome.stderr, label));
        }
        assert_eq!(logged(&ours.files()["out"], "events:"), logged(&theirs.files()["out"], "events:"));
    }
}

fn dumps_make_the_files_that_callgrind_makes() {
    for flags in ["--separate-threads=no", &format!("--separate-threads=yes {CACHES}"), "--combine-dumps=yes"] {
        let events = if flags.contains(CACHES) { "Ir Dr Dw" } else { "Ir" };
        let (ours, theirs) = compare("valgrind/dumps.c", &format!("{PLAIN} --toggle-collect=work {flags}"), events, 3);
        let printed =
            |ran: &Ran| ran.outcome.stderr.lines().find_map(|line| Some(line.split_once("** ")?.1.to_owned()));
        assert_eq!(printed(&ours).unwrap(), printed(&theirs).unwrap());
        assert_eq!(logged(&ours.outcome.stderr, "I   refs:"), logged(&theirs.outcome.stderr, "I   refs:"));
    }
}

fn toggles_collect_what_callgrind_collects() {
    compare("valgrind/toggles.c", &format!("{PLAIN} --toggle-collect=toggled_*"), "Ir", 0);
    // The code has run before, so it misses only because the start empties the caches.
    let flags = format!("{PLAIN} {CACHES} --toggle-collect=toggled_outer --instr-atstart=no");
    compare("valgrind/toggles.c", &flags, "Ir Dr Dw I1mr", 0);
}

fn dumps_lose_nothing_of_running_threads() {
    let ran = ours(&format!("{PLAIN} --toggle-collect=work"), Program::at("valgrind/busy_dumps.c").job());
    let files = ran.dumps(&["Ir"]);
    let total: u64 = files.values().flatten().flat_map(|dump| dump.costs.values()).sum();
    assert_eq!((files.len(), total), (41, 3 * 6_000_002), "{}", ran.outcome);
}

fn an_exec_is_followed_only_on_request() {
    let script = || Job::new("/bin/sh").args(["-c", "(:); /bin/true 'a b'; exit 7"]);
    for (follows, processes) in [("no", 2), ("yes", 3)] {
        let flags = format!("--tool=callgrind --trace-children={follows} --log-file=log.%p");
        let ran = ours(&flags, script());
        assert!(ran.outcome.status == 7 && ran.outcome.stderr.is_empty(), "{}", ran.outcome);
        let (files, mut commands) = (ran.files(), Vec::new());
        for (pid, text) in files.iter().filter_map(|(name, text)| Some((name.strip_prefix("callgrind.out.")?, text))) {
            let log = &files[&format!("log.{pid}")];
            assert!(text.contains(&format!("\npid: {pid}\n")) && log.starts_with(&format!("=={pid}== ")), "{log}");
            let total = text.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
            assert_eq!(logged(log, "Collected"), [format!("Collected : {total}")]);
            commands.extend(logged(log, "Command:"));
        }
        assert_eq!((commands.len(), files.len()), (processes, 2 * processes), "{:?}", files.keys());
        assert_eq!(commands.contains(&r"Command: /bin/true a\ b".into()), follows == "yes");
    }
}

fn valgrinds_readers_take_the_files() {
    let reader = |ran: &Ran, command: &str| {
        let text = Job::shell(&format!("{command} out 2>&1")).directory(ran.directory.path()).succeed().text();
        let figure =
            |name: &str| text.lines().find(|line| line.contains(name))?.split_whitespace().next().map(String::from);
        assert!(!text.to_lowercase().contains("warning"), "{text}");
        [":fill", ":update", ":compare"].map(|name| figure(name).expect(&text))
    };
    for (flags, command) in [
        ("--tool=callgrind --callgrind-out-file=out", "callgrind_annotate --threshold=100 --inclusive=yes"),
        ("--tool=callgrind --callgrind-out-file=out --dump-instr=yes", "callgrind_annotate --threshold=100"),
        ("--tool=cachegrind --cachegrind-out-file=out", "cg_annotate --threshold=0"),
    ] {
        let job = || Program::at("valgrind/strings.S").job();
        assert_eq!(reader(&ours(flags, job()), command), reader(&theirs(flags, job()), command), "{flags}");
    }
}

fn a_bad_command_line_never_starts_the_program() {
    for (flags, cause) in [
        ("--leak-check=full", "memcheck"),
        ("--tool=massif", "massif"),
        ("--tool=callgrind --dump-before=main", "not supported"),
        ("--tool=callgrind --callgrind-out-file=missing/out", "cannot write"),
        ("--tool=cachegrind --log-file=%q{UNSET}", "UNSET"),
    ] {
        let ran = ours(flags, Job::new("/bin/sh").args(["-c", ": > started"]));
        assert!(ran.outcome.status == 125 && ran.outcome.stderr.contains(cause), "{}", ran.outcome);
        assert!(ran.files().is_empty());
    }
}
