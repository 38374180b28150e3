//! `abacist time` beside GNU time.

use crate::harness::{ABACIST, Scratch, on_one_cpu, shape};

const MIB: u64 = 1 << 20;

/// Each is run as `time …`, with a link of that name to either tool, and prints no figure that varies.
const SAME_TEXT: &[&str] = &[
    r#"time -f '%C|%x|%Z|%%|%X%D%p%K%t%W%s%r%k' sh -c 'echo "a  b"; exit 3' '' -v"#,
    r"time -f 'a\tb\nc\\d\qe%qf' true",
    "time -f 'ends in %' true",
    "time -f '' true",
    "time -f -x true",
    "time -qf%x false",
    "time --form=%x --qui -- false",
    "time -f a -f b -q -q true",
    "time -p -f %x false",
    "TIME='from %C' time true",
    "TIME= time true",
    "TIME=a time -f b true",
    "time -f '' sh -c 'kill -TERM $$'",
    "time -f %x no-such-program",
    "time -f %x ''",
    "time -qf %x /etc/passwd",
    "time -f %x /tmp",
    "echo 'echo no shebang $1' >script; chmod +x script; time -f %x ./script a",
    "echo old >out; time -o out -f %x false; time -a -o out -f %C true; cat out",
    "time --output=%p -f %x true; cat %p; rm %p",
    ": >out; exec 3<out; time -o out -f %x true; cat <&3",
    "echo input | time -f '' cat",
    "time -f '' ls /proc/self/fd",
    "trap '' PIPE USR1; time -f '' grep ^Sig[BI] /proc/self/status",
    r"time -f '%C' true $(printf '\377') 2>&1 | od -c",
];

const SAME_LAYOUT: &[&str] = &[
    "time sleep 0.01",
    "time -p sleep 0.01",
    "time -v sleep 0.01",
    "time -v -f a sh -c 'sleep 0.01; exit 7'",
    "time -v -p sh -c 'sleep 0.01; exit 7'",
    "time -f a -p false",
    "TIME=a time --portability sh -c 'kill $$'",
    "time sh -c 'sleep 0.01; kill -INT $$'",
];

fn with_links() -> Scratch {
    let scratch = Scratch::new();
    scratch.ok(&format!("mkdir gnu ours; ln -s /usr/bin/time gnu; ln -s '{ABACIST}' ours/time; gnu/time true"));
    scratch
}

#[test]
fn text_and_exit_status_are_gnu_times() {
    let scratch = with_links();
    let both = |line: &str| ["gnu", "ours"].map(|tool| scratch.sh(&format!("PATH=$PWD/{tool}:/usr/bin:/bin; {line}")));
    for line in SAME_TEXT {
        let [theirs, ours] = both(line);
        assert_eq!(ours, theirs, "{line}");
    }
    for line in SAME_LAYOUT {
        let [theirs, ours] = both(line).map(|ran| (ran.status, shape(&ran.stderr)));
        assert_eq!(ours, theirs, "{line}");
    }
    for line in ["time", "time -x touch ran", "time -f", "time --ver touch ran", "time -o missing/out touch ran"] {
        let [theirs, ours] = both(line);
        assert_eq!((ours.status, scratch.path("ran").exists()), (theirs.status, false), "{line}");
    }
}

#[test]
fn memory_and_faults_agree_with_gnu_time() {
    let scratch = Scratch::new();
    scratch.build("touch_pages.c", "");
    // It takes no huge pages, which come and go. Each further CPU would blur the kernel's count of resident pages.
    let [theirs, ours] = ["/usr/bin/time", "abacist time"].map(|tool| {
        let ran = scratch.ok(&on_one_cpu(&format!("{tool} -f '%M %R' ./touch_pages 8000")));
        ran.stderr.split_whitespace().map(|figure| figure.parse().unwrap()).collect::<Vec<u64>>()
    });
    assert!(ours[0].abs_diff(theirs[0]) < 1024 && ours[1].abs_diff(theirs[1]) < 1024, "{ours:?} {theirs:?}");
}

#[test]
fn a_fatal_signal_is_not_lost() {
    let scratch = Scratch::new();
    let ran = scratch.sh("abacist time --json out -qf %x sh -c 'kill -KILL $$'");
    assert_eq!((ran.status, &*ran.stderr), (137, "137\n"));
    let json = scratch.json("out");
    assert!(json["exit_status"] == 137 && json["signal"] == 9 && json["signal_name"] == "SIGKILL", "{json}");
}

#[test]
fn a_signal_for_us_reaches_the_program_and_the_report_still_appears() {
    let ran =
        Scratch::new().sh("mkfifo up; abacist time -f '' sh -c ': >up; exec sleep 99' & cat up; kill $!; wait $!");
    assert_eq!((ran.status, &*ran.stderr), (143, "Command terminated by signal 15\n\n"));
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    let ran = Scratch::new().sh("abacist time -o /dev/full true");
    assert!(ran.status == 125 && ran.stderr.contains("No space left"), "{ran:?}");
}

#[test]
fn the_trees_peak_counts_each_page_once() {
    let scratch = Scratch::new();
    scratch.build("hold_memory.c", "");
    scratch.ok(&on_one_cpu("abacist time --json out ./hold_memory 40 20 3"));
    let totals = &scratch.json("out")["totals"];
    let mib = |key: &str| totals[key].as_u64().unwrap() / MIB;
    assert!((59..64).contains(&mib("max_resident_bytes")), "{totals}");
    assert!((99..104).contains(&mib("sampled_tree_peak_bytes")), "{totals}");
}

#[test]
fn our_own_memory_is_not_in_the_peak() {
    let scratch = Scratch::new();
    scratch.build("nothing.c", "-static -nostdlib");
    // Where pages happen to lie moves both figures a little, and so would a change of CPU.
    let [theirs, ours] = ["/usr/bin/time", "abacist time"].map(|tool| {
        let peaks = scratch.ok(&on_one_cpu(&format!("for run in $(seq 21); do {tool} -f %M ./nothing; done")));
        peaks.stderr.lines().map(|kib| kib.parse::<u64>().unwrap()).sum::<u64>()
    });
    assert!(ours <= theirs, "{ours} {theirs}");
}
