//! Under `--repeatable` a program has one count and one output, whatever surrounds it. `--runs` tells whether it has.

use crate::harness::count::{Count, Mode, Report, abacist};
use crate::harness::process::{Job, Outcome};
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::{host_has, trials};
use abacist_recording::Recording;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const PYTHON: &str =
    "import os, random, time; print(list({str(n) for n in range(99)}), random.random(), id(os), time.time())";
const QUERY: &str = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 500) \
                     select i, datetime('now') from n order by random() limit 5";
/// Self-checking programs for what the engine then does in the kernel's place.
const TRANSPARENT: &[&str] = &[
    "repeatable/real_clock.c",
    "repeatable/waits.c",
    "repeatable/own_id.c",
    "repeatable/leak_check.c",
    "transparent/loading/program_break.c",
    "transparent/loading/stack_limit.c",
    "transparent/loading/executable_stack.c",
    "transparent/loading/huge_reservation.c",
    "transparent/loading/own_executable.c",
    "transparent/loading/memory_map.c",
    "transparent/code/replaced_mappings.c",
    "transparent/code/shared_memory_segment.c",
    "transparent/processes/bad_pointers.c",
    "transparent/processes/spawn.c",
];

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        all_entropy_is_fixed,
        rust_repeats,
        cpp_repeats,
        python_repeats,
        sqlite_repeats,
        the_environment_is_small_and_can_be_added_to,
        the_recording_holds_the_conditions,
        runs_find_a_count_that_repeats,
        runs_name_what_moved_and_why,
        runs_read_the_same_input,
    ];
    for program in TRANSPARENT.iter().flat_map(|path| Program::at(path).variants()) {
        trials.push(program.trial("repeatable", |p| passes_its_checks(p, Mode::DEFAULT)));
    }
    let worker = Program::at("repeatable/work_takes_time.S");
    trials.extend(
        [Mode::DEFAULT, Mode::GENERIC].map(|mode| worker.trial(mode.name, move |p| passes_its_checks(p, mode))),
    );
    trials
}

/// The default model needs AVX2.
fn options() -> Vec<&'static str> {
    if host_has("avx2") { vec!["--repeatable"] } else { vec!["--repeatable", "--cpu", "nehalem"] }
}

fn count_within(surround: impl FnOnce(Job) -> Job, mode: Mode, job: &Job) -> (Outcome, Report) {
    let count = Count::new(mode).with_options(options());
    let outcome = surround(count.wrap(job.clone())).succeed();
    let report = count.report(&outcome);
    (outcome, report)
}

/// Returns the one output.
fn assert_repeats(job: &Job) -> String {
    assert_ne!(job.succeed().text(), job.succeed().text(), "it repeats by itself");
    let scratch = Scratch::new();
    let deep = scratch.join(&"long".repeat(50));
    std::fs::create_dir(&deep).unwrap();
    let crowded = |job: Job| (0..100).fold(job.directory(&deep), |job, n| job.env(&format!("EXTRA_{n}"), "value"));
    let contained = |job: Job| job.under(&Program::at("tools/container.c").job());

    let (first, report) = count_within(|job| job.directory(scratch.path()), Mode::DEFAULT, job);
    for (outcome, other) in [
        count_within(crowded, Mode::DEFAULT, job),
        count_within(contained, Mode::SMALL_CACHE, job),
        count_within(|job| job, Mode::PROFILE, job),
    ] {
        assert_eq!(outcome.text(), first.text());
        assert_eq!(other.instructions(), report.instructions(), "{first}\n{outcome}");
    }
    first.text()
}

fn all_entropy_is_fixed() {
    let output = assert_repeats(&Program::at("repeatable/entropy.c").job());
    let draws: Vec<_> = output.lines().filter(|line| line.starts_with("draw()")).collect();
    assert_eq!((draws.len(), BTreeSet::from_iter(&draws).len()), (4, 4), "each process draws its own\n{output}");
    assert!(output.contains("sysconf(_SC_NPROCESSORS_ONLN) = 1\n"), "{output}");
}

fn rust_repeats() {
    assert_repeats(&Program::at("repeatable/hash_map.rs").job());
}

fn cpp_repeats() {
    assert_repeats(&Program::at("repeatable/pointer_set.cpp").job());
}

/// Without `-I` it lists the working directory, and without `-B` its first run may write to its library.
fn python_repeats() {
    assert_repeats(&Job::new("/usr/bin/python3").args(["-IB", "-c", PYTHON]));
}

fn sqlite_repeats() {
    assert_repeats(&Job::new("sqlite3").args([":memory:", QUERY]));
}

fn passes_its_checks(program: &Program, mode: Mode) {
    let (scratch, count) = (Scratch::for_any_user(), Count::new(mode).with_options(options()));
    count.wrap(program.job().directory(scratch.path())).run().with_status(program.status());
}

fn count_with(more: &[&str]) -> Job {
    Job::new(abacist()).arg("count").args(options()).args(more)
}

fn the_environment_is_small_and_can_be_added_to() {
    let added = ["--env", "KEPT", "--env", "SET=a=b", "--env", "TZ", "--env", "PATH=/nowhere", "--", "env"];
    let job = count_with(&added).under(&Job::new("env").args(["-uTZ", "KEPT=1", "DROPPED=2"]));
    assert_eq!(job.succeed().text(), "HOME=/nonexistent\nKEPT=1\nLANG=C.UTF-8\nPATH=/nowhere\nSET=a=b\n");
    count_with(&["--env", "=1", "true"]).run().with_status(125);
    Job::new(abacist()).args(["count", "--env", "A=1", "true"]).run().with_status(125);
}

fn the_recording_holds_the_conditions() {
    let (scratch, program) = (Scratch::new(), Program::at("repeatable/own_id.c").build());
    let job = count_with(&["--cpu=nhm", "--env", "TOKEN=secret", "-o", "saved", "--"]).arg(&program);
    let limited = Job::shell(r#"ulimit -s 4096 && exec "$@""#).arg("sh");
    let outcome = job.under(&limited).directory(scratch.path()).succeed();
    assert!(outcome.stderr.contains("The count may move: the program has several threads and"), "{outcome}");

    let recording = Recording::read(std::fs::File::open(scratch.join("saved")).unwrap()).unwrap();
    let conditions = json!({
        "cpu": "nehalem, version 1",
        "repeatable": "version 1",
        "environment": "HOME LANG PATH TOKEN TZ",
        "stack_limit": "4194304",
        "streams": "device, file, file",
    });
    assert_eq!(json!(recording.runs[0].conditions), conditions);
    let library = recording.catalog.objects.values().find(|object| object.path.contains("/libc.so")).unwrap();
    let build_id: String = library.build_id.iter().map(|byte| format!("{byte:02x}")).collect();
    let notes = Job::new("readelf").args(["-n", &library.path]).succeed().text();
    assert!(notes.contains(&format!("Build ID: {build_id}\n")), "{notes}");
}

/// The report's text, and its JSON's `repetition`.
fn repetition(options: &[&str], job: Job) -> (Outcome, Value) {
    let count = Count::new(Mode::DEFAULT).with_options(options.iter().copied().chain(["--runs", "3"]));
    let outcome = count.wrap(job).succeed();
    let json: Value =
        serde_json::from_slice(&std::fs::read(count.report_directory().join("report.json")).unwrap()).unwrap();
    (outcome, json["repetition"].clone())
}

fn runs_find_a_count_that_repeats() {
    let (outcome, found) = repetition(&[], Program::at("exact/loop.S").job());
    assert!(outcome.stderr.contains("The count repeats: 2,000,004 in each of 3 runs."), "{outcome}");
    assert_eq!((&found["repeats"], &found["instructions"]), (&json!(true), &json!([2_000_004; 3].to_vec())));
}

fn runs_name_what_moved_and_why() {
    let scratch = Scratch::new();
    let job = Program::at("repeatable/growing.S").job().directory(scratch.path());
    let (outcome, found) = repetition(&options(), job);
    assert!(outcome.stderr.contains("The count does not repeat"), "{outcome}");
    let [moved] = &found["functions"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!((&moved["name"], &moved["least"], &moved["most"]), (&json!("spin"), &json!(3), &json!(7)));
    assert_eq!(found["sources"], json!([]));

    let (_, found) = repetition(&[], Program::at("repeatable/entropy.c").job());
    let sources: Vec<_> = found["sources"].as_array().unwrap().iter().map(|source| &source["name"]).collect();
    assert_eq!(sources, ["addresses", "random", "clock", "process_ids", "processors", "processes", "system"]);
}

fn runs_read_the_same_input() {
    let scratch = Scratch::new();
    std::fs::write(scratch.join("input"), "text\n").unwrap();
    let job = Job::shell(r#""$0" count --runs 3 cat <input"#).arg(abacist()).directory(scratch.path());
    assert_eq!(job.succeed().text(), "text\n".repeat(3));
}
