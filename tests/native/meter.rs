//! The library's examples, built as its manual says, and its header.

use crate::harness::Scratch;
use std::sync::LazyLock;

const CRATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/meter");
const STRICT: &str = "-O2 -Wall -Wextra -Werror";

/// The directory with the static library, and with the Rust example in `examples`.
static BUILT: LazyLock<String> = LazyLock::new(|| {
    let target = concat!(env!("CARGO_TARGET_TMPDIR"), "/meter");
    for what in ["build --example region", "rustc --crate-type staticlib"] {
        // No time limit: this may wait for another Cargo, and runs no program of ours.
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(what.split(' ')).args(["--quiet", "--offline", "--target-dir", target]).current_dir(CRATE);
        assert!(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").status().unwrap().success());
    }
    format!("{target}/debug")
});

/// The figures that an example printed for an event, each with its origin.
fn figures(output: &str, event: &str) -> Vec<(u64, String)> {
    let lines = output.lines().filter_map(|line| line.trim().strip_prefix(event)?.strip_prefix(' ')?.split_once(' '));
    lines.map(|(value, origin)| (value.parse().unwrap(), origin.into())).collect()
}

fn can_count(scratch: &Scratch, event: &str) -> bool {
    scratch.sh(&format!("perf stat -x, -e {event} true 2>&1 | grep -q '^[1-9]'")).status == 0
}

#[test]
fn the_c_example_counts_its_page_faults_as_c_and_as_cpp() {
    let scratch = Scratch::new();
    for compiler in ["gcc", "g++ -x c++"] {
        let link = format!("-L'{}' -labacist_meter", *BUILT);
        scratch.ok(&format!("{compiler} {STRICT} -I'{CRATE}/include' '{CRATE}/examples/region.c' {link} -o region"));
        let output = scratch.ok("./region").stdout;
        assert!(output.starts_with("100 pages: ") && output.contains("again: "), "{output}");
        let expected = can_count(&scratch, "faults:u").then(|| (100, "Kernel".into()));
        assert_eq!(figures(&output, "PageFaults"), Vec::from_iter(expected), "{output}");
    }
}

#[test]
fn the_rust_example_has_hardware_figures_only_where_perf_has() {
    let scratch = Scratch::new();
    let output = scratch.ok(&format!("'{}/examples/region'", *BUILT)).stdout;
    assert!(output.starts_with("1000 turns: ") && output.contains("2000 turns: "), "{output}");
    for (value, origin) in figures(&output, "Instructions") {
        assert!(can_count(&scratch, "instructions:u") && origin != "Exact", "{output}");
        assert!(value >= 1000 || origin == "Estimate", "{output}");
    }
    scratch.build("deny.c", "");
    let denied = scratch.ok(&format!("./deny perf '{}/examples/region'", *BUILT)).stdout;
    assert_eq!(denied.lines().count(), 2, "{denied}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn under_the_engine_the_rust_example_is_exact_and_its_marks_bound_a_region() {
    let scratch = Scratch::new();
    let example = format!("'{}/examples/region'", *BUILT);
    let output = scratch.ok(&format!("abacist count {example}")).stdout;
    let [(short, origin), (long, _)] = &figures(&output, "Instructions")[..] else { panic!("{output}") };
    assert!(origin == "Exact" && !output.contains("PageFaults"), "{output}");
    let turn = (long - short) / 1000;
    assert!(turn > 0 && long - short == 1000 * turn, "{output}");

    scratch.ok(&format!("abacist count --markers --json out {example}"));
    let marked = scratch.json("out")["totals"]["instructions"].as_u64().unwrap();
    assert!((3000 * turn..3000 * turn + 200).contains(&marked), "{marked} with {turn} for a turn");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_header_alone_counts_a_known_loop_in_either_syntax() {
    let scratch = Scratch::new();
    for syntax in ["att", "intel"] {
        scratch.build("known_loop.c", &format!("{STRICT} -std=c99 -pedantic -masm={syntax} -I'{CRATE}/include'"));
        assert_eq!(scratch.ok("./known_loop").stdout, "not counted\n");
        assert_eq!(scratch.ok("abacist count ./known_loop").stdout, "0 2001\n");
        scratch.ok("abacist count --markers --json out ./known_loop");
        assert_eq!(scratch.json("out")["totals"]["conditional_branches"], 1000);
    }
}
