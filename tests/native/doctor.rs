//! `abacist doctor`, beside perf and under obstacles of our own making.

use crate::harness::Scratch;
use serde_json::Value;

fn check(json: &str, name: &str) -> Value {
    let document: Value = serde_json::from_str(json).unwrap();
    document["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
}

#[test]
fn it_agrees_with_perf_about_what_this_user_may_count() {
    let scratch = Scratch::new();
    for run in [Scratch::sh, Scratch::unprivileged] {
        let findings = run(&scratch, "abacist doctor --json -").stdout;
        for (name, flags) in [
            ("software counters", "-e faults:u"),
            ("hardware counters", "-e instructions:u"),
            ("kernel mode", "-e faults:k"),
            ("whole CPUs", "-a -e cs"),
        ] {
            let perf = run(&scratch, &format!("perf stat -x, {flags} true 2>&1 | grep -q '^[0-9]'"));
            assert_eq!(check(&findings, name)["works"], perf.status == 0, "{name}");
        }
        assert_eq!(check(&findings, "engine")["works"], cfg!(target_arch = "x86_64"));
    }
}

#[test]
fn each_obstacle_has_its_cause_and_cure() {
    let scratch = Scratch::new();
    scratch.build("deny.c", "");
    let text = scratch.ok("cp $(command -v abacist) alone; ./deny perf,ptrace ./alone doctor --json out").stdout;
    let findings = scratch.read("out");
    for (name, cause, cure) in [
        ("software counters", "seccomp", "PERFMON"),
        ("sampling by perf", "seccomp", "PERFMON"),
        ("sampling by ptrace", "seccomp", "SYS_PTRACE"),
        ("engine", if cfg!(target_arch = "x86_64") { "abacist-engine" } else { "x86-64" }, ""),
    ] {
        let check = check(&findings, name);
        let [found_cause, found_cure] = ["cause", "cure"].map(|key| check[key].as_str().unwrap());
        assert!(found_cause.contains(cause) && found_cure.contains(cure), "{check}");
        assert!(text.contains(&format!("no  {name}")) && text.contains(found_cure), "{text}");
    }
}
