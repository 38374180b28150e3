//! Replaying the trace of a random program gives the registers that single-stepping it shows, and the output that it
//! writes. So a value that is wrong or missing is noticed.

use super::trace;
use crate::differential;
use crate::harness::program::Program;
use crate::harness::scratch::Scratch;
use crate::harness::trial;
use libtest_mimic::Trial;
use std::collections::HashMap;

const GENERAL: [&str; 17] = [
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
    "flags",
];
/// Those whose results are the same each time, in the registers that `tools/registers.c` shows.
const EXTENSIONS: &str = "lm cmov lahf_lm cx8 cx16 movbe popcnt abm bmi1 bmi2 adx fpu mmx sse sse2 pni ssse3 sse4_1 \
                          sse4_2 aes pclmulqdq sha_ni avx avx2 f16c fma";
const OWN_STACK: &str = "\nreserve stack, (16 * PAGE)\nreserve top, 8\nfunction begin\nmov $top, %esp\njmp _start\n";
const RECORD_BYTES: usize = 8 + 8 * GENERAL.len() + 16 * 32;

pub fn trials() -> Vec<Trial> {
    let seeds = 0..differential::seeds().div_ceil(4);
    seeds.map(|seed| trial(format!("trace::replay::seed_{seed}"), move || replay_agrees_with_stepping(seed))).collect()
}

#[derive(Default)]
struct Machine {
    general: [u64; GENERAL.len()],
    vectors: [[u8; 32]; 16],
    memory: HashMap<u64, u8>,
}

fn bytes(value: &str) -> Vec<u8> {
    let digits: Vec<u8> = value.trim_start_matches("0x").bytes().filter(|&digit| digit != b'_').collect();
    digits.rchunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap()).collect()
}

fn number(value: &str) -> u64 {
    u64::from_str_radix(value.trim_start_matches("0x"), 16).unwrap()
}

impl Machine {
    /// The instruction's text decides whether writing an XMM register zeroes the rest.
    fn apply(&mut self, instruction: &str, effects: &str) {
        for (name, value) in effects.split_whitespace().filter_map(|effect| effect.split_once('=')) {
            if let Some(index) = GENERAL.iter().position(|known| *known == name) {
                self.general[index] = number(value);
            } else if let Some((access, address)) = name.trim_end_matches(']').split_once('[') {
                // XSAVE's bytes are not shown.
                let shown = if value == "?" { vec![] } else { bytes(value) };
                for (address, byte) in (number(address)..).zip(shown) {
                    let old = self.memory.insert(address, byte);
                    assert!(access == "write" || old.is_none_or(|old| old == byte), "{instruction} read {address:#x}");
                }
            } else if let Some(index) = name.strip_prefix("xmm").or(name.strip_prefix("ymm")) {
                let (vector, value) = (&mut self.vectors[index.parse::<usize>().unwrap()], bytes(value));
                if instruction.starts_with('v') {
                    vector.fill(0);
                }
                vector[..value.len()].copy_from_slice(&value);
            }
        }
    }

    fn record(&self, address: u64) -> Vec<u8> {
        let words = [address].into_iter().chain(self.general).flat_map(u64::to_le_bytes);
        words.chain(self.vectors.into_iter().flatten()).collect()
    }
}

fn replay_agrees_with_stepping(seed: u64) {
    let is_wanted = |flag: &str| EXTENSIONS.split(' ').any(|known| known == flag);
    let source = differential::source(seed, differential::PLACEMENTS[0], is_wanted).0 + OWN_STACK;
    let program = Program::generated(&format!("replay_{seed}.S"), &source).with_flags(["-Wl,-e,begin"]);
    let scratch = Scratch::new();
    let stepper = Program::at("tools/registers.c").job().arg(scratch.join("records"));
    let native = program.job().under(&stepper).deadline_seconds(300).succeed();
    let records = std::fs::read(scratch.join("records")).unwrap();
    let (text, output) = trace(&program, []);
    assert!(output == native.stdout, "the output differs");

    let (mut machine, mut records, mut output) = (Machine::default(), records.chunks(RECORD_BYTES), output.into_iter());
    for line in text.lines() {
        let Some((start, effects)) = line.split_once('|') else {
            machine.apply("", line);
            continue;
        };
        let (address, instruction) = start["1 ".len()..].split_once("  ").unwrap();
        if effects.starts_with(" call=1(") {
            let (buffer, len) = (machine.general[6], machine.general[2]);
            for (address, byte) in (buffer..buffer + len).zip(&mut output) {
                assert!(machine.memory.get(&address).is_none_or(|&known| known == byte), "{line}: at {address:#x}");
            }
        }
        machine.apply(instruction, effects);
        let Some(expected) = records.next() else {
            assert!(effects.starts_with(" call=231(") && text.ends_with(&format!("{line}\n")), "too many: {line}");
            return assert_eq!(output.len(), 0, "bytes that no call wrote");
        };
        let wrong = machine.record(number(address)).iter().zip(expected).position(|(found, byte)| found != byte);
        assert_eq!(wrong, None, "that byte of the record differs after {line}");
    }
    panic!("the trace lacks the exit");
}
