//! `abacist stat` beside perf, and against arithmetic.

use crate::harness::{Ran, Scratch, on_one_cpu, shape};
use abacist_counters::{Catalog, Levels, Linux};
use serde_json::Value;

/// Each is run as `stat …` with either tool. Every count in them is the same shape from run to run.
///
/// If a program ends before perf waits for it, perf loses its status, its times and the last interval: hence `late`.
const SAME_LAYOUT: &[&str] = &[
    "stat -e task-clock,faults,major-faults,r1c2 ./late echo 'a  b'",
    "stat -e cpu-clock:u,minor-faults:u -e alignment-faults -- ./late sh -c 'exit 3'",
    "stat -n ./late false",
    "stat -x, -e task-clock,faults ./late true",
    r"stat -x '\t' -e '{faults,major-faults}:u,dummy,mem:0x1000:w' ./late true",
    "stat -x ';' -e software/config=2,name=mine/u,software/config=2,config1=0/ ./late true",
    "stat -x, -r 3 -e faults,duration_time ./late false",
    "stat -x, -d -e faults ./late true | names",
    "stat -x, -ddd ./late true | names",
    "stat -j -e task-clock,faults ./late true",
    "stat --json --no-big-num --event=faults -r2 ./late true",
    "stat -r3 -e emulation-faults:k ./late true | grep -v elapsed",
    "stat -r2 --table -e dummy ./late sleep 0.01 | tr -d '0-9#+-'",
    "stat -I 9000 -e task-clock,faults ./late true",
    "stat -I 9000 --summary -e faults ./late true",
    "stat -I 9000 --summary -x, -e faults ./late true",
    "stat -I 9000 --summary -j -e faults ./late true",
    "stat -I 20 --interval-count 2 -x, -e duration_time -p $$",
    "stat -D -1 -e faults ./late true",
    "stat --all-user -i -x, -e faults ./late true",
    "stat --pre 'echo before' --post 'echo after' -r2 -x, -e faults ./late echo during",
    "stat -o out -x, -e faults ./late true; stat -o out --append -x, -e faults ./late true; cut -c-12 out",
    "stat --log-fd 3 -x, -e faults ./late true 3>out; echo then; cat out",
    "sleeper; stat -p $! -e faults ./late true; stat -t $! --per-thread -j -e cs ./late true; kill $!",
    "sleeper; stat -p $! --per-thread -I 9000 -e faults ./late true; kill $!",
    "sleeper; target=$!; $tool stat -x, -e duration_time -p $! 2>&1 & asleep $tool; kill $target; wait $!",
    "stat -a -e cpu-clock ./late true",
    "stat -C 0 -x, -e cs ./late true",
    "stat -aA -I 9000 -e cs,faults ./late true",
    "stat -aA -j -e cs ./late true",
    "stat -a --per-core -I 9000 -e cs,faults ./late true",
    "stat -a --per-die -x, -e cs ./late true",
    "stat -a --per-socket -j -e cs ./late true",
    "stat -a --per-node -e cs ./late true",
    "stat -a --timeout 100 -x, -e cs",
];

const SAME_FAILURE: &[&str] = &[
    "stat -e bogus",
    "stat -e faults:z",
    "stat -e software/bogus=1/",
    "stat --bogus",
    "stat -A",
    "stat -p 99999999",
    "stat -B -x,",
    "stat --table",
    "stat -I 10 --timeout 20",
    "stat -o missing/out",
    "stat -e '{software/config=999/,faults}'",
    "stat no-such-program",
    "stat /tmp",
];

/// A line that scripts can tell from the figures, by its `# ` and its full stop.
fn is_note(line: &str) -> bool {
    line.starts_with("# ") && line.ends_with('.')
}

fn both(scratch: &Scratch, line: &str) -> [Ran; 2] {
    // `names` leaves out what perf adds on some processors only.
    let functions = r#"stat() { $tool stat "$@" 2>&1; }
        asleep() { until grep -q "($1) S" /proc/$!/stat; do sleep 0.01; done; }
        sleeper() { sleep 120 & asleep sleep; }
        names() { cut -d, -f3 | grep . | grep -v -e ^slots -e ^topdown-; }"#;
    ["perf", "abacist"].map(|tool| scratch.sh(&format!("tool={tool}; {functions}; {line}")))
}

fn csv_count(ran: &Ran, event: &str) -> f64 {
    let mut rows = ran.stderr.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let row = rows.find(|row| row.get(2).is_some_and(|name| name.split(':').next() == Some(event)));
    row.and_then(|row| row[0].parse().ok()).unwrap_or_else(|| panic!("no {event} in {ran:?}"))
}

fn json_rows(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn layout_and_exit_status_are_perfs() {
    let scratch = Scratch::new();
    scratch.build("late.c", "");
    let layout = |ran: &Ran| -> Vec<String> {
        let words = |line| shape(line).split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let lines = ran.stdout.lines().filter(|line| !is_note(line));
        lines.map(|line| words(line).replace("K/sec", "/sec").replace("M/sec", "/sec")).collect()
    };
    for line in SAME_LAYOUT {
        let [theirs, ours] = both(&scratch, line);
        assert_eq!(ours.status, theirs.status, "{line}\n{}{}", ours.stdout, theirs.stdout);
        // Each words its refusal in its own way when the tests run without privileges.
        if !theirs.stdout.starts_with("Error:") {
            assert_eq!(layout(&ours), layout(&theirs), "{line}");
        }
    }
    for line in SAME_FAILURE {
        let [theirs, ours] = both(&scratch, &format!("{line} touch ran"));
        assert_eq!((ours.status, scratch.path("ran").exists()), (theirs.status, false), "{line}");
        assert!(ours.stdout.contains("help"), "{line}: {}", ours.stdout);
    }
}

#[test]
fn columns_are_perfs() {
    let [theirs, ours] = both(&Scratch::new(), "stat -e dummy,software/config=999/ true | grep -v seconds");
    let trimmed = |ran: Ran| ran.stdout.lines().map(|line| line.trim_end().to_owned()).collect::<Vec<_>>();
    assert_eq!(trimmed(ours), trimmed(theirs));
}

#[test]
fn events_are_encoded_as_perf_encodes_them() {
    let scratch = Scratch::new();
    let events = "cycles:u instructions:uk cache-misses:k bus-cycles:h ref-cycles:uppp idle-cycles-backend:uD cs:uI \
                  emulation-faults:ue L1-dcache-load-misses:u LLC-stores:u iTLB-loads:u dTLB-store-misses:u \
                  branch-load-misses:u node-prefetch-misses:u l1d-read-miss:u r1a8:u software/config=0x5/u";
    for name in events.split(' ') {
        let verbose = scratch.sh(&format!("perf stat -vv -e {name} true")).stderr;
        let first_attempt = verbose.split("sys_perf_event_open").next().unwrap();
        let theirs = |field: &str| {
            let value = first_attempt.lines().find_map(|line| line.trim().strip_prefix(field)?.strip_prefix(' '));
            let value = value.and_then(|value| value.split_whitespace().next()).unwrap_or("0");
            value.strip_prefix("0x").map_or(value.parse(), |hex| u64::from_str_radix(hex, 16)).unwrap()
        };
        let attr = Catalog::new(&Linux).parse(name).unwrap()[0].events[0].attrs().next().unwrap();
        let Levels { user, kernel, hypervisor } = attr.levels.unwrap();
        let flags = [!user, !kernel, !hypervisor, attr.exclude_idle, attr.pinned, attr.exclusive].map(u64::from);
        let names = ["exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle", "pinned", "exclusive"];
        assert_eq!(flags, names.map(theirs), "{name}");
        assert_eq!(
            [attr.kind.into(), attr.config[0] & 0xffff_ffff, attr.precision.into()],
            [theirs("type"), theirs("config") & 0xffff_ffff, theirs("precise_ip")],
            "{name}"
        );
    }
}

#[test]
fn faults_are_counted_through_threads_and_children() {
    let scratch = Scratch::new();
    scratch.build("touch_pages.c", "");
    scratch.build("deny.c", "");
    for (prefix, flags, expected) in
        [("", "", 10_000.0), ("", "-r3", 10_000.0), ("", "-i", 0.0), ("./deny perf", "", 10_000.0)]
    {
        let ran = scratch.ok(&format!("{prefix} abacist stat -x, {flags} ./touch_pages 5000"));
        assert!((expected..expected + 300.0).contains(&csv_count(&ran, "page-faults")), "{prefix} {flags} {ran:?}");
    }
    let intervals = scratch.ok("abacist stat -x, -I 2 -e faults ./touch_pages 5000").stderr;
    let sum: u64 = intervals.lines().filter_map(|line| line.split(',').nth(1)?.parse::<u64>().ok()).sum();
    assert!((10_000..10_300).contains(&sum), "{intervals}");
}

#[test]
fn the_control_channel_brackets_a_region() {
    let scratch = Scratch::new();
    scratch.build("touch_pages.c", "");
    scratch.ok("mkfifo ctl ack");
    for channel in ["fd:8,9", "fifo:ctl,ack"] {
        let ran =
            scratch.ok(&format!("abacist stat -x, -D -1 --control={channel} ./touch_pages 2000 8 9 8<>ctl 9<>ack"));
        assert!((2000.0..2010.0).contains(&csv_count(&ran, "page-faults")), "{ran:?}");
    }
}

#[test]
fn a_killed_program_is_no_success_and_is_not_repeated() {
    let scratch = Scratch::new();
    let ran = scratch.sh("abacist stat -r 5 sh -c 'echo ran; kill -KILL $$'");
    assert!(ran.status == 137 && ran.stdout == "ran\n" && ran.stderr.starts_with("sh: Killed\n"), "{ran:?}");
    assert_eq!(scratch.sh("abacist stat --timeout 10 sleep 99").status, 143);
}

#[test]
fn without_privileges_json_keeps_its_keys_and_no_zero_is_made_up() {
    let scratch = Scratch::new();
    scratch.build("deny.c", "");
    let line = "abacist stat -j -e task-clock,cs,migrations,faults sleep 0.1";
    let outline = |rows: &[Value]| -> Vec<_> {
        rows.iter()
            .map(|row| (row["event"].clone(), Vec::from_iter(row.as_object().unwrap().keys().cloned())))
            .collect()
    };
    let usual = json_rows(&scratch.ok(line).stderr);
    for prefix in ["", "./deny perf"] {
        let rows = json_rows(&scratch.unprivileged(&format!("{prefix} {line}")).stderr);
        assert_eq!(outline(&rows), outline(&usual));
        let switches: f64 = rows[1]["counter-value"].as_str().unwrap().parse().unwrap();
        assert!(switches >= 1.0, "{rows:?}");
    }
    let denied = scratch.unprivileged("./deny perf abacist stat true");
    assert!(denied.status == 0 && denied.stderr.contains("seccomp") && denied.stderr.contains("help: "), "{denied:?}");
    let refused = scratch.unprivileged("./deny perf abacist stat -I 10 touch ran");
    assert!(
        refused.status == 255 && refused.stderr.contains("seccomp") && !scratch.path("ran").exists(),
        "{refused:?}"
    );
}

#[test]
fn more_counters_than_the_soft_limit_on_files_do_not_change_the_programs_limit() {
    let events = ["faults"; 40].join(",");
    let ran = Scratch::new().ok(&format!("ulimit -Sn 20; abacist stat -r2 -x, -e {events} sh -c 'ulimit -n'"));
    assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("20\n20\n", 40));
}

#[test]
fn a_program_that_ends_at_once_is_noticed() {
    let scratch = Scratch::new();
    scratch.build("nothing.c", "-static -nostdlib");
    // On one CPU, abacist often runs again only when the program has gone.
    let ran = scratch.ok(&on_one_cpu("abacist stat -n -r 500 ./nothing"));
    assert!(ran.stderr.contains("(500 runs)"), "{ran:?}");
}

#[test]
fn a_misspelt_event_gets_a_suggestion() {
    assert!(Scratch::new().sh("abacist stat -e brnach-misses true").stderr.contains("did you mean 'branch-misses'?"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn exact_counts_are_labelled_and_come_with_no_times() {
    let scratch = Scratch::new();
    let programs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");
    scratch.ok(&format!("gcc -static -nostdlib -I '{programs}/include' -o loop '{programs}/exact/loop.S'"));
    let ran = scratch.ok("abacist stat --exact -x, -e instructions:u,branches,loads,cycles,task-clock ./loop");
    let rows = "2000004,,instructions:u,0,100.00,,exact\n1000000,,branches,0,100.00,,exact\n0,,loads,0,100.00,,exact\n\
                <not counted>,,cycles,0,100.00,,\n<not counted>,msec,task-clock,0,100.00,,\n";
    assert_eq!(ran.stderr, rows);
    let text = scratch.ok("abacist stat --exact ./loop").stderr;
    assert!(
        text.contains("2000004      instructions                     # exact") && !text.contains("seconds"),
        "{text}"
    );
    let killed = scratch.sh("abacist stat --exact -x, sh -c 'echo ran; kill -KILL $$'");
    assert!(killed.status == 137 && killed.stdout == "ran\n" && killed.stderr.contains(",partial\n"), "{killed:?}");
}
