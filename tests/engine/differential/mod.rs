//! Random programs leave the same registers, flags and memory as natively, with the count that their generator knows.

mod flow;
mod operands;

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Mode, count};
use crate::harness::program::Program;
use crate::harness::{host_has, trial};
use crate::oracle::single_step;
use libtest_mimic::Trial;

const DEFAULT_SEEDS: u64 = 4;

/// Where the code lies decides how the engine rewrites RIP-relative operands, and whether it watches for changes.
#[derive(Clone, Copy)]
pub struct Placement {
    pub name: &'static str,
    link_flags: &'static str,
    protection: &'static str,
}

pub const PLACEMENTS: [Placement; 4] = [
    Placement { name: "low", link_flags: "-no-pie", protection: "PROT_RX" },
    Placement { name: "near", link_flags: "-Wl,-pie,--no-dynamic-linker", protection: "PROT_RX" },
    Placement { name: "far", link_flags: "-Wl,-Ttext-segment=0x200000000000", protection: "PROT_RX" },
    Placement { name: "writable", link_flags: "-no-pie", protection: "PROT_RWX" },
];

pub fn seeds() -> u64 {
    std::env::var("DIFFERENTIAL_SEEDS").map_or(DEFAULT_SEEDS, |seeds| seeds.parse().expect("a number"))
}

pub fn trials() -> Vec<Trial> {
    let in_each_place = |seed| {
        PLACEMENTS.map(|place| {
            trial(format!("differential::seed_{seed}::{}", place.name), move || compare(seed, place, &Mode::ALL))
        })
    };
    let oracle = trial("differential::oracle", generator_agrees_with_oracle);
    (0..seeds()).flat_map(in_each_place).chain([oracle]).collect()
}

fn generator_agrees_with_oracle() {
    let (program, expected) = generate(0, PLACEMENTS[0]);
    assert_eq!(single_step(&program).1, expected);
}

/// The program, and the instructions that it executes.
fn generate(seed: u64, placement: Placement) -> (Program, u64) {
    let (source, expected) = source(seed, placement, |_| true);
    (Program::generated(&format!("differential_{seed}_{}.S", placement.name), &source), expected)
}

pub fn source(seed: u64, placement: Placement, uses_extension: impl Fn(&str) -> bool) -> (String, u64) {
    let Placement { link_flags, protection, .. } = placement;
    let shared = Program::at("include/differential.S");
    let checkpoint_cost = evaluate(shared.value("function").unwrap().trim_start_matches("checkpoint"), &[]);
    let code = flow::Generator::program(seed, checkpoint_cost, uses_extension);
    let expected = evaluate(shared.value("once").unwrap(), &[]) + code.cost;
    let save_state = if host_has("xsave") { "xsave64" } else { "fxsave64" };
    let source = format!(
        "// @build {link_flags}\n#define SAVE_STATE {save_state}\n#define TEXT_PROTECTION {protection}\n\
         #include \"differential.S\"\n{}",
        code.text
    );
    (source, expected)
}

pub fn compare(seed: u64, placement: Placement, modes: &[Mode]) {
    let (program, expected) = generate(seed, placement);
    let native = program.job().succeed().stdout;
    for &mode in modes {
        let (outcome, report) = count(program.job(), mode, 0);
        if let Some(offset) = (0..native.len()).find(|&offset| outcome.stdout.get(offset) != Some(&native[offset])) {
            let (record, word) = (offset / 128, offset % 128 / 8);
            panic!("in mode {}, record {record} of {} differs in word {word}", mode.name, native.len() / 128);
        }
        assert_eq!(outcome.stdout.len(), native.len(), "in mode {}", mode.name);
        assert_eq!(report.instructions(), expected, "in mode {}", mode.name);
    }
}
