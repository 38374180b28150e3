//! Fills in the operands of the lines of `instructions.txt`.

use crate::harness::host_has;

pub const REGISTERS: [&str; 15] =
    ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"];
/// No instruction uses a register from this one on without naming it.
const FIRST_NUMBERED: usize = 7;
const CONDITIONS: [&str; 16] = ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];
/// The size of `data` and of `constants`.
pub const AREA_BYTES: usize = 1024;

/// The lines whose extension the host has.
pub fn host_templates(is_wanted: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let lines = include_str!("instructions.txt").lines().filter(|line| !line.starts_with('#'));
    lines
        .filter_map(|line| line.split_once(' '))
        .filter(|(flag, _)| host_has(flag) && is_wanted(flag))
        .map(|(_, rest)| rest)
        .collect()
}

pub struct Operands(pub fastrand::Rng);

impl Operands {
    /// Any address that a register holds for the template's sake is overwritten afterwards.
    pub fn fill(&mut self, template: &str, always_rip_relative: bool) -> Vec<String> {
        let base = self.0.usize(FIRST_NUMBERED..REGISTERS.len());
        let repeated = self.register_except(base, FIRST_NUMBERED);
        let name = REGISTERS[base];
        let mut template = template.to_owned();
        if template.contains("<m>") && !always_rip_relative && self.0.bool() {
            let operand = format!("{}(%{name})", self.offset());
            template = format!("lea data(%rip), %{name}; {}; mov <l>, %{name}", template.replace("<m>", &operand));
        }

        let mut pieces = template.split('<');
        let mut text = pieces.next().unwrap().to_owned();
        for (kind, rest) in pieces.map(|piece| piece.split_once('>').unwrap()) {
            text += &self.operand(kind, base, repeated);
            text += rest;
        }
        text.split("; ").map(String::from).collect()
    }

    fn register_except(&mut self, excluded: usize, lowest: usize) -> usize {
        std::iter::repeat_with(|| self.0.usize(lowest..REGISTERS.len())).find(|&index| index != excluded).unwrap()
    }

    fn offset(&mut self) -> usize {
        self.0.usize(..AREA_BYTES / 64) * 64
    }

    fn operand(&mut self, kind: &str, base: usize, repeated: usize) -> String {
        match kind {
            "r" | "d" | "w" | "b" => format!("%{}", narrow(REGISTERS[self.register_except(base, 0)], kind)),
            "R" => format!("%{}", REGISTERS[repeated]),
            "x" | "y" => format!("%{kind}mm{}", self.0.u8(..16)),
            "X" | "Y" => format!("%{}mm{}", kind.to_lowercase(), self.0.u8(16..32)),
            "z" => format!("%zmm{}", self.0.u8(..32)),
            "n" => format!("%mm{}", self.0.u8(..8)),
            "k" => format!("%k{}", self.0.u8(1..8)),
            "m" | "p" => format!("data+{}(%rip)", self.offset()),
            "o" => format!("constants+{}(%rip)", self.offset()),
            "i" => format!("${}", self.0.u8(..128)),
            "l" => format!("${}", self.0.i32(0..)),
            "q" => format!("${}", self.0.i64(..)),
            "c" => self.0.choice(CONDITIONS).unwrap().into(),
            _ => panic!("unknown operand <{kind}>"),
        }
    }
}

fn narrow(register: &str, width: &str) -> String {
    let stem = &register[1..];
    match width {
        "r" => register.into(),
        _ if stem.starts_with(|c: char| c.is_ascii_digit()) => format!("{register}{width}"),
        "d" => format!("e{stem}"),
        "w" => stem.into(),
        _ => format!("{}l", stem.trim_end_matches('x')),
    }
}
