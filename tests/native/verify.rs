//! `abacist verify` on this machine's own counters, with perf to say which there are.

use crate::harness::Scratch;
use serde_json::Value;

pub fn event<'a>(document: &'a Value, name: &str) -> &'a Value {
    let events = document["events"].as_array().unwrap();
    events.iter().find(|event| event["name"] == name).unwrap_or_else(|| panic!("no {name} in {document}"))
}

#[test]
fn what_perf_can_count_is_tested_and_the_rest_is_unavailable() {
    let scratch = Scratch::new();
    for run in [Scratch::sh, Scratch::unprivileged] {
        let found: Value =
            serde_json::from_str(&run(&scratch, "abacist verify --no-save -r5 --json -").stdout).unwrap();
        let verdict = |name| event(&found, name)["verdict"].as_str().unwrap();
        let perf_counts =
            |name: &str| run(&scratch, &format!("perf stat -x, -e {name} true 2>&1 | grep -q '^[0-9]'")).status == 0;
        for (name, as_perf) in [("page-faults", "faults:u"), ("context-switches", "cs:k")] {
            assert_eq!(
                verdict(name),
                if perf_counts(as_perf) { "exact" } else { "unavailable" },
                "{}",
                event(&found, name)
            );
        }
        for name in ["instructions", "branches", "cycles"] {
            assert_eq!(verdict(name) != "unavailable", perf_counts(&format!("{name}:u")), "{name}");
        }
    }
    assert!(!scratch.path("cache").exists());
}

#[test]
fn a_sandbox_makes_every_event_unavailable_and_is_named() {
    let scratch = Scratch::new();
    scratch.build("deny.c", "");
    let text = scratch.ok("./deny perf abacist verify --json found --html page").stdout;
    assert!(scratch.json("found")["events"].as_array().unwrap().iter().all(|event| event["verdict"] == "unavailable"));
    assert!(text.matches("seccomp").count() == 1 && scratch.read("page").contains("seccomp"), "{text}");
}

#[test]
fn an_event_known_only_by_number_is_identified() {
    let scratch = Scratch::new();
    // The kernel's software events 5 and 9 are minor faults and one that never counts.
    let text = scratch.ok("abacist verify -r3 -e software/config=5/,software/config=9/ --json found").stdout;
    let found = scratch.json("found");
    let [faults, dummy] = ["software/config=5/", "software/config=9/"].map(|name| event(&found, name));
    assert_eq!([&faults["tracks"], &faults["verdict"], &dummy["verdict"]], ["page faults", "exact", "inconclusive"]);
    assert!(text.contains("it tracks page faults") && text.contains("fresh-pages"), "{text}");
}

#[test]
fn an_event_that_counts_something_else_is_exposed_and_stat_marks_it() {
    let scratch = Scratch::new();
    scratch.build("liar.c", "-shared -fPIC");
    let lied_to = |arguments| scratch.ok(&format!("LD_PRELOAD=./liar abacist {arguments}"));
    lied_to("verify -r3 -e branches,page-faults --json found");
    let found = scratch.json("found");
    assert_eq!(
        [&event(&found, "branches")["verdict"], &event(&found, "branches")["tracks"]],
        ["broken", "page faults"]
    );

    let text = lied_to("stat -e branch-instructions,page-faults true").stderr;
    let marked: Vec<_> = text.lines().filter(|line| line.ends_with("(verify: broken)")).collect();
    assert!(marked.len() == 1 && marked[0].contains("branch-instructions"), "{text}");
    assert!(text.contains("# `abacist verify` found branches") && text.contains("tracks page faults"), "{text}");
    assert!(lied_to("stat -j -e branches true").stderr.contains(r#""verify" : "broken""#));
}

#[test]
fn verdicts_that_cannot_be_saved_are_still_given() {
    let text = Scratch::new().ok("touch cache; abacist verify -r2 -e page-faults").stdout;
    assert!(text.contains("exact") && text.contains("were not saved"), "{text}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_program_is_counted_by_the_engine_and_keeps_its_streams_and_status() {
    let scratch = Scratch::new();
    let source = ".globl _start; _start: mov $1000, %ecx; 1: dec %ecx; jnz 1b; mov $60, %eax; mov $3, %edi; syscall";
    scratch.ok(&format!("echo '{source}' | gcc -x assembler -static -nostdlib -o loop -"));
    let ran = scratch.sh("abacist verify --json found -- ./loop");
    assert!(ran.status == 3 && ran.stdout.is_empty() && ran.stderr.contains("2,004 instructions"), "{ran:?}");
    let found = scratch.json("found");
    assert_eq!(found["totals"]["conditional_branches"], 1000);
    let has_hardware = scratch.sh("perf stat -x, -e instructions:u true 2>&1 | grep -q '^[0-9]'").status == 0;
    assert_eq!(event(&found, "instructions")["verdict"] != "unavailable", has_hardware);
    assert_eq!(scratch.sh("abacist verify ./missing").status, 127);

    scratch.build("liar.c", "-shared -fPIC");
    let lied_to = |program| {
        scratch.sh(&format!("LD_PRELOAD=./liar abacist verify -e instructions --json found {program}"));
        scratch.json("found")["events"][0]["verdict"].clone()
    };
    assert_eq!(lied_to("sh -c 'echo >> runs'"), "broken");
    assert_eq!(scratch.read("runs").len(), 2 + 3);
    assert_eq!(lied_to("mkdir once"), "inconclusive");
}

#[test]
fn mistakes_are_refused_with_their_cure_before_anything_runs() {
    let scratch = Scratch::new();
    for (arguments, words) in [
        ("-e instuctions", "did you mean 'instructions'"),
        ("-e instructions:k", "leave out the modifiers"),
        ("-e cs:u", "leave out the modifiers"),
        ("-e duration_time", "is not a counter"),
        ("-e cycles touch ran", "no count to compare"),
        ("--html missing/page touch ran", "missing/page"),
        ("-r 1", "2..=1000"),
    ] {
        let ran = scratch.sh(&format!("abacist verify {arguments}"));
        assert!(ran.status == 125 && ran.stderr.contains(words) && ran.stdout.is_empty(), "{arguments}: {ran:?}");
    }
    assert!(!scratch.path("ran").exists());
}
