//! `abacist diff`, on real builds under the engine.

use crate::diff::status;
use crate::fixtures::*;
use serde_json::{Value, json};

/// Each function is `mov`, N times `dec` and `jnz`, perhaps a `nop` in the loop, and `ret`. The program runs about
/// five million instructions; with PLANTED, 100,000 more, in its smaller function. PADDING moves all of the code.
const BENCH: &str = r#"
#define LOOP(name, body) __attribute__((naked, noipa)) void name(int times) { \
    __asm__("mov %edi, %ecx; 1: " body "; dec %ecx; jnz 1b; ret"); }
#ifdef PADDING
LOOP(unused, ".fill 999, 1, 0x90")
#endif
LOOP(large, "")
#ifdef PLANTED
LOOP(small, "nop")
#else
LOOP(small, "")
#endif
int main(void) { large(2350000); small(100000); }
"#;

/// Builds `DIRECTORY/app`, and records it as `DIRECTORY.out`.
fn record_build(workspace: &Workspace, directory: &str, build: &str) {
    workspace.run(&format!(
        "mkdir {directory} && cd {directory} && {build} && abacist profile --repeatable -o ../{directory}.out ./app"
    ));
}

fn changes(diff: &Value) -> Vec<(&str, i64)> {
    let rows = diff["functions"].as_array().unwrap().iter();
    rows.map(|row| (row["name"].as_str().unwrap(), row["instructions"]["change"].as_i64().unwrap())).collect()
}

#[test]
fn the_recipe_fails_a_planted_regression_and_passes_a_rebuild() {
    let manual = include_str!("../../docs/diff.md").split_once("## Gating a pull request").unwrap().1;
    let workspace = Workspace::new();
    workspace.write("recipe", manual.split("```").nth(1).unwrap().strip_prefix("sh").unwrap());
    workspace.write("bench.c", BENCH);
    let git = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";
    workspace.run(&format!("git init -q && git add bench.c && {git} commit -qm first"));
    let propose = |line: &str| {
        workspace.run(&format!("rm -f summary; sed -i '1i {line}' bench.c && {git} commit -qam next"));
        (status(&workspace, "BASE=HEAD~ GITHUB_STEP_SUMMARY=summary sh recipe"), workspace.run("cat summary"))
    };
    let (exit, summary) = propose("// Nothing but a comment.");
    assert!(exit == 0 && summary.contains("No function changed") && !summary.contains("comparable"), "{summary}");
    let (exit, summary) = propose("#define PLANTED");
    let first_row = summary.lines().find(|line| line.starts_with("| `")).unwrap_or_default();
    assert!(exit == 1 && first_row.starts_with("| `small` | `bench` | 200,002 → 300,002 (+100,000) |"), "{summary}");
}

#[test]
fn stripped_functions_are_followed_when_they_move() {
    let workspace = Workspace::new();
    workspace.write("app.c", BENCH);
    for (directory, flags) in [("one", ""), ("two", "-DPADDING"), ("bad", "-DPADDING -DPLANTED")] {
        record_build(&workspace, directory, &format!("cc -O1 {flags} ../app.c -o named && strip named -o app"));
    }
    assert_eq!(changes(&workspace.json("abacist diff one.out two.out --json -")), []);
    let address = workspace.run("nm bad/named | sed -n 's/^0*\\(.*\\) T small$/\\1/p'");
    let expected = format!("app+0x{}", address.trim());
    assert_eq!(changes(&workspace.json("abacist diff one.out bad.out --json -")), [(&*expected, 100_000)]);
}

#[test]
fn a_rust_rebuild_with_other_hashes_in_another_directory_is_an_empty_diff() {
    let workspace = Workspace::new();
    let source = "#![no_main]
        #[inline(never)] fn sum<T: Into<u64>>(to: T) -> u64 { (0..to.into()).map(std::hint::black_box).sum() }
        #[unsafe(no_mangle)] extern \"C\" fn main() -> i32 { (sum(900u32) + sum(9u8) == 0).into() }";
    workspace.write("app.rs", source);
    let symbols = ["one", "two"].map(|directory| {
        record_build(&workspace, directory, &format!("rustc --edition 2024 -C metadata={directory} ../app.rs"));
        workspace.run(&format!("nm {directory}/app | grep -o '_[RZ].*3app3sum.*'"))
    });
    assert_ne!(symbols[0], symbols[1]);
    let diff = workspace.json("abacist diff one.out two.out --fail-above 0 --json -");
    assert_eq!((changes(&diff), &diff["comparable"]), (vec![], &json!(true)));
}

#[test]
fn another_build_of_a_library_is_named_with_its_share() {
    let workspace = Workspace::new();
    workspace.write("work.c", BENCH.replace("main", "work"));
    workspace.write("app.c", "void work(void); int main(void) { work(); }");
    for (directory, flags) in [("one", "-Wl,--build-id=0xaaaa"), ("two", "-Wl,--build-id=0xbbbb -DPLANTED")] {
        let library = format!("cc -O1 -shared -fPIC {flags} ../work.c -o libwork.so");
        record_build(&workspace, directory, &format!("{library} && cc ../app.c -L. -lwork -Wl,-rpath,$PWD -o app"));
    }
    let diff = workspace.json("abacist diff one.out two.out --json -");
    let [difference] = &diff["differences"].as_array().unwrap()[..] else { panic!("{diff:#}") };
    let (text, cost) = (difference["text"].as_str().unwrap(), difference["cost"]["new"].as_f64().unwrap());
    let share = 100.0 * cost / diff["totals"]["instructions"]["new"].as_f64().unwrap();
    assert!(text.starts_with(&format!("libwork.so is another build (aaaa → bbbb). It has {share:.1}%")), "{text}");
    assert!((5e6..5.001e6).contains(&cost) && difference["cost"]["change"] == 100_000, "{difference}");
}
