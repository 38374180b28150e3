//! Under `--cpu`, a program sees the model, as the compiler's and the C library's own code read it.

use crate::harness::count::abacist;
use crate::harness::process::Job;
use crate::harness::program::Program;
use crate::harness::{host_has, trial, trials};
use libtest_mimic::Trial;
use std::collections::BTreeSet;

/// Each with the flags that its host needs.
const MODELS: [(&str, &str); 5] = [
    ("x86-64", "sse2"),
    ("core2", "ssse3"),
    ("x86-64-v3", "avx2"),
    ("sandybridge", "avx"),
    ("skylake", "xsavec rdseed"),
];
/// As `processor.c` names them, and as the compiler's macros do.
const EXTENSIONS: &str = "sse3 ssse3 sse4.1 sse4.2 sse4a popcnt aes pclmul avx avx2 fma bmi bmi2 avx512f";

pub fn trials() -> Vec<Trial> {
    let mut trials =
        trials![a_child_sees_the_model_too, a_model_beyond_the_host_is_refused, an_unknown_model_is_refused];
    for (model, flags) in MODELS {
        let trial = trial(format!("models::{model}_is_the_compilers"), move || has_the_compilers_extensions(model));
        trials.push(trial.with_ignored_flag(!flags.split(' ').all(host_has)));
    }
    trials
}

fn count_as(model: &str) -> Job {
    Job::new(abacist()).args(["count", "--cpu", model, "--"])
}

fn has_the_compilers_extensions(model: &str) {
    // The compiler leaves AES out of some models, of which a few parts were sold without it.
    let aes = ["sandybridge", "skylake"].contains(&model).then_some("-maes");
    let compiler = Job::new("gcc").args(["-E", "-dM", "-xc", "/dev/null", &format!("-march={model}")]).args(aes);
    let macros = compiler.succeed().text();
    let is_defined = |name: &&str| macros.contains(&format!(" __{}__ ", name.to_uppercase().replace('.', "_")));
    let expected: BTreeSet<_> = EXTENSIONS.split(' ').filter(is_defined).collect();

    let seen = Program::at("driven/processor.c").job().under(&count_as(model)).succeed().text();
    assert_eq!(seen.lines().next().unwrap().split(' ').skip(1).collect::<BTreeSet<_>>(), expected);
    assert_eq!(seen.contains("xcr0 0x7 0\n"), expected.contains("avx"), "{seen}");
}

fn a_child_sees_the_model_too() {
    let shell = Job::shell(r#""$0" && true"#).arg(Program::at("driven/processor.c").build());
    let outcome = shell.under(&count_as("nhm")).succeed();
    let expected = "extensions sse3 ssse3 sse4.1 sse4.2 popcnt\nis nehalem\ncaches 32768 262144 8388608\nfsgsbase 0\n\
                    hypervisor 0\n";
    assert_eq!(outcome.text(), expected);
    assert!(outcome.stderr.contains("saw the processor nehalem. Hidden from it: "), "{outcome}");
}

fn a_model_beyond_the_host_is_refused() {
    // No processor has both of these.
    let (model, extension) = if host_has("avx512er") { ("k8", "D3NOW") } else { ("knl", "AVX512ER") };
    let refused = Job::shell("echo ran").under(&count_as(model)).run().with_status(125);
    assert!(refused.stdout.is_empty() && refused.stderr.contains(extension), "{refused}");
    let nearest = refused.stderr.split("`--cpu ").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
    assert_eq!(Job::shell("echo ran").under(&count_as(nearest)).succeed().text(), "ran\n");
}

fn an_unknown_model_is_refused() {
    let refused = Job::new("true").under(&count_as("hasswell")).run().with_status(125);
    assert!(refused.stderr.contains("no such model") && refused.stderr.contains(" haswell"), "{refused}");
}
