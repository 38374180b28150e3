//! A signal at any machine instruction shows the handler a state that the program has natively, and costs no count.

use crate::harness::arithmetic::evaluate;
use crate::harness::count::{Count, Mode};
use crate::harness::process::{Job, Outcome};
use crate::harness::program::{Program, trace};
use crate::oracle::single_step;
use libtest_mimic::Trial;

/// As `include/rounds.S` writes it.
type Record = [u64; 20];

const FIELDS: [&str; 20] = [
    "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp",
    "rip", "flags", "stack", "cell",
];
const RIP: usize = 16;
const FLAGS: usize = 17;
/// The processor sets it at faults and within REP instructions, as it pleases.
const RESUME_FLAG: u64 = 1 << 16;

pub fn trials() -> Vec<Trial> {
    let in_each_mode = |program: &Program| {
        Mode::TEMPLATES.map(|mode| program.trial(mode.name, move |p| drop(states_are_native(p, mode))))
    };
    let programs = Program::all_in("interrupted");
    let oracles = programs.iter().map(|program| program.trial("oracle", header_matches_one_stepped_round));
    programs.iter().flat_map(in_each_mode).chain(oracles).collect()
}

/// The program's share and the driver's.
fn cost(program: &Program, key: &str) -> u64 {
    [program, &Program::at("include/rounds.S")]
        .iter()
        .flat_map(|part| part.value(key))
        .map(|sum| evaluate(sum, &[]))
        .sum()
}

fn header_matches_one_stepped_round(program: &Program) {
    assert_eq!(single_step(program).1, cost(program, "once") + cost(program, "per_round"));
}

struct Run {
    outcome: Outcome,
    records: Vec<Record>,
    signals: u64,
    rounds: u64,
}

fn interrupt(job: Job) -> Run {
    let (outcome, signals_sent) = trace("tools/interrupt.c", job, 0);
    let (words, _) = outcome.stdout.as_chunks();
    let words: Vec<u64> = words.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
    let mut records: Vec<Record> = words.as_chunks().0.to_vec();
    records.iter_mut().for_each(|record| record[FLAGS] &= !RESUME_FLAG);
    let signals = records.iter().filter(|record| record[RIP] != 0).count() as u64;
    assert_eq!(signals, signals_sent, "signals handled and sent");
    Run { outcome, signals, rounds: records.len() as u64 - signals, records }
}

/// Returns the report, and how many rounds ran.
pub fn states_are_native(program: &Program, mode: Mode) -> (serde_json::Value, u64) {
    let cost = |key| cost(program, key);
    let native = interrupt(program.job());
    assert!(native.signals >= cost("per_round"), "only {} native instructions got a signal", native.signals);

    let count = Count::new(mode);
    let counted = interrupt(count.wrap(program.job()));
    assert!(counted.signals >= native.signals, "only {} translated instructions got a signal", counted.signals);
    for (index, record) in counted.records.iter().enumerate() {
        assert!(native.records.contains(record), "record {index}: {}", difference(record, &native.records));
    }
    let expected = cost("once") + counted.rounds * cost("per_round") + counted.signals * cost("per_signal");
    assert_eq!(count.report(&counted.outcome).instructions(), expected, "with {} signals", counted.signals);
    (count.json(&counted.outcome), counted.rounds)
}

fn difference(found: &Record, native: &[Record]) -> String {
    let differing = |other: &Record| -> Vec<String> {
        let fields = (0..FIELDS.len()).filter(|&field| found[field] != other[field]);
        fields.map(|field| format!("{} is {:#x}, not {:#x}", FIELDS[field], found[field], other[field])).collect()
    };
    match native.iter().filter(|other| other[RIP] == found[RIP]).map(differing).min_by_key(Vec::len) {
        Some(fields) => format!("at {:#x}, {}", found[RIP], fields.join("; ")),
        None => format!("{:#x} is no instruction of the program", found[RIP]),
    }
}
