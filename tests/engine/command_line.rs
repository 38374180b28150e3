//! The command line, the standard streams and the reports, as a user meets them.

use crate::harness::count::{Mode, Report, abacist, count};
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trials;
use libtest_mimic::Trial;
use std::io::Write;

pub fn trials() -> Vec<Trial> {
    trials![
        help_succeeds_and_a_mistake_is_an_own_error,
        the_report_goes_to_standard_error,
        json_can_go_to_standard_output,
        json_stays_put_when_the_program_moves,
        the_program_keeps_its_streams_and_options,
        the_program_inherits_what_abacist_did,
        a_pipeline_is_counted_as_a_whole,
        a_script_and_an_empty_environment_are_followed,
        names_are_readable_and_have_their_objects,
    ]
}

fn abacist_count() -> Job {
    Job::new(abacist()).arg("count")
}

fn help_succeeds_and_a_mistake_is_an_own_error() {
    assert!(abacist_count().arg("--help").succeed().text().contains("--per-thread"));
    for mistake in [&[][..], &["--no-such-option", "true"], &["--top", "many", "true"]] {
        let outcome = abacist_count().args(mistake).run().with_status(125);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains("--help"), "{outcome}");
    }
}

fn the_report_goes_to_standard_error() {
    let outcome = Program::at("exact/loop.S").job().under(&abacist_count()).succeed();
    let has_line = |words: [&str; 3]| outcome.stderr.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has_line(["2,000,004", "instructions", "exact"]) && has_line(["2,000,004", "_start", "loop"]), "{outcome}");
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains(['\r', '\x1b']), "{outcome}");
}

fn json_can_go_to_standard_output() {
    let job = Program::at("exact/loop.S").job().under(&abacist_count().args(["--json", "-", "--per-thread"]));
    assert_eq!(serde_json::from_slice::<Report>(&job.succeed().stdout).unwrap().instructions(), 2_000_004);
}

fn json_stays_put_when_the_program_moves() {
    let scratch = Scratch::new();
    let job = Job::shell("ls -A; cd /").under(&abacist_count().args(["--json", "%q{NAME}.json"]));
    assert_eq!(job.env("NAME", "run").directory(scratch.path()).succeed().text(), "", "the program saw a file");
    assert_eq!(Job::new("ls").arg("-A").arg(scratch.path()).succeed().text(), "run.json\n");
}

fn the_program_keeps_its_streams_and_options() {
    let job = Job::shell(r#"cat; echo "$@" >&2; exit 42"#).args(["sh", "--json", "--", "--help"]);
    let (running, mut input) = job.under(&abacist_count()).start_with_input();
    input.write_all(b"\xff\0bytes").unwrap();
    drop(input);
    let outcome = running.finish().with_status(42);
    assert!(outcome.stdout == b"\xff\0bytes" && outcome.stderr.starts_with("--json -- --help\n"), "{outcome}");
}

fn the_program_inherits_what_abacist_did() {
    let signals = Job::new("grep").args(["-E", "^(Name|Umask|SigBlk|SigIgn)", "/proc/self/status"]);
    let unusual = Job::shell(r#"umask 027; exec env --ignore-signal=PIPE,CHLD --block-signal=USR2 "$@" <&- 7>&1"#);
    for job in [signals, Job::new("env"), Job::new("ls").arg("/proc/self/fd"), Job::new("cat").arg("/proc/self/limits")]
    {
        for caller in [Job::new("env"), unusual.clone().arg("sh")] {
            job.clone()
                .under(&abacist_count())
                .under(&caller)
                .run()
                .assert_same_as(&job.clone().under(&caller).succeed());
        }
    }
}

fn a_pipeline_is_counted_as_a_whole() {
    let job = Job::shell(r#""$0" | "$0" | cat; "$0""#).arg(Program::at("exact/loop.S").build());
    let (_, report) = count(job, Mode::DEFAULT, 0);
    assert_eq!(report.processes_named("loop"), [2_000_004; 3]);
    assert_eq!(report.processes_named("cat").len(), 1);
}

fn a_script_and_an_empty_environment_are_followed() {
    let scratch = Scratch::new();
    scratch.install(&Program::at("exact/loop.S").build(), "loop", 0o755);
    let script = scratch.write("script", "#!./loop\n", 0o755);
    for job in [Job::new(&script), Job::new("env").arg("-i").arg(&script)] {
        assert_eq!(count(job.directory(scratch.path()), Mode::DEFAULT, 0).1.processes_named("loop"), [2_000_004]);
    }
}

fn names_are_readable_and_have_their_objects() {
    for (source, name) in
        [("driven/mangled.cpp", "geometry::Square<int>::area"), ("driven/mangled.rs", "geometry::area")]
    {
        let program = Program::at(source).build();
        let (_, report) = count(Job::new(&program), Mode::DEFAULT, 49);
        let object = |name| report.functions.iter().find(|row| row.name.contains(name)).map(|row| &row.object);
        assert_eq!(object(name), Some(&program.canonicalize().unwrap()), "the object of {name}");
        assert!(object("__libc_start_main").is_some_and(|object| object.ends_with("libc.so.6")));
    }
}
