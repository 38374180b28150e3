//! Generates control flow whose instruction count does not depend on the data: the arms of every choice cost the same.

use super::operands::{AREA_BYTES, Operands, REGISTERS, host_templates};

const FUNCTIONS: usize = 40;
const STATEMENTS_IN_BODY: usize = 300;
/// Functions that cost more are not called from other functions, which keeps the whole run short.
const DEAREST_CALLEE: u64 = 300;

/// Assembly text, and how many instructions one run of it executes.
#[derive(Default)]
pub struct Code {
    pub text: String,
    pub cost: u64,
}

impl Code {
    fn line(&mut self, instruction: &str) {
        self.text += &format!("    {instruction}\n");
        self.cost += 1;
    }

    fn label(&mut self, name: &str) {
        self.text += &format!("{name}:\n");
    }

    fn append(&mut self, other: &Code, times_run: u64) {
        self.text += &other.text;
        self.cost += other.cost * times_run;
    }
}

#[derive(Clone)]
struct Callee {
    name: String,
    cost: u64,
    /// The function overwrites this first, so an indirect call may keep the address in it.
    register: &'static str,
    pops_argument: bool,
}

pub struct Generator {
    operands: Operands,
    templates: Vec<&'static str>,
    callees: Vec<Callee>,
    checkpoint_cost: u64,
    labels: usize,
}

impl Generator {
    /// Defines `body`, `data` and `constants`. The cost is that of a call's way through `body`.
    pub fn program(seed: u64, checkpoint_cost: u64, uses_extension: impl Fn(&str) -> bool) -> Code {
        let operands = Operands(fastrand::Rng::with_seed(seed));
        let mut generator =
            Self { operands, templates: host_templates(uses_extension), callees: vec![], checkpoint_cost, labels: 0 };
        let mut program = Code::default();
        for _ in 0..FUNCTIONS {
            program.append(&generator.function(), 0);
        }
        program.label("body");
        program.append(&generator.body(), 1);
        program.text += "    .balign 4096\ntext_end:\n    .data\n    .balign 64\n";
        for area in ["data", "constants"] {
            program.label(area);
            for _ in 0..AREA_BYTES / 8 {
                program.text += &format!("    .quad {}\n", generator.random().i64(..));
            }
        }
        program.text += "target:\n    .quad 0\n";
        program
    }

    fn random(&mut self) -> &mut fastrand::Rng {
        &mut self.operands.0
    }

    fn new_label(&mut self) -> String {
        self.labels += 1;
        format!(".L{}", self.labels)
    }

    fn emit(&mut self, code: &mut Code, template: &str) {
        self.operands.fill(template, false).iter().for_each(|instruction| code.line(instruction));
    }

    fn body(&mut self) -> Code {
        let mut code = Code::default();
        for register in REGISTERS {
            self.emit(&mut code, &format!("movabs <q>, %{register}"));
        }
        for template in self.templates.clone() {
            self.operands.fill(template, true).iter().for_each(|instruction| code.line(instruction));
            self.checkpoint(&mut code);
        }
        for _ in 0..STATEMENTS_IN_BODY {
            self.statement(&mut code, 3);
        }
        self.checkpoint(&mut code);
        code.line("ret");
        code
    }

    fn function(&mut self) -> Code {
        let (name, register) = (self.new_label(), self.random().choice(REGISTERS).unwrap());
        let pops_argument = self.random().u8(..4) == 0;
        let mut code = Code::default();
        code.label(&name);
        self.emit(&mut code, &format!("mov <l>, %{register}"));
        code.append(&self.sequence(2), 1);
        code.line(if pops_argument { "ret $8" } else { "ret" });
        if code.cost <= DEAREST_CALLEE {
            self.callees.push(Callee { name, cost: code.cost, register, pops_argument });
        }
        code
    }

    fn sequence(&mut self, depth: u32) -> Code {
        let mut code = Code::default();
        for _ in 0..self.random().u8(..5) {
            self.statement(&mut code, depth);
        }
        code
    }

    fn statement(&mut self, code: &mut Code, depth: u32) {
        match self.random().u8(..20) {
            0..=3 if depth > 0 => self.choice(code, depth - 1),
            4 if depth > 0 => self.counted_loop(code, depth - 1),
            5 | 6 if !self.callees.is_empty() => self.call(code),
            7 => self.jump(code),
            8 => self.checkpoint(code),
            _ => {
                let template = self.operands.0.choice(&self.templates).unwrap();
                self.emit(code, template);
            }
        }
    }

    fn checkpoint(&mut self, code: &mut Code) {
        code.line("call checkpoint");
        code.cost += self.checkpoint_cost;
    }

    fn choice(&mut self, code: &mut Code, depth: u32) {
        let [taken, end] = [self.new_label(), self.new_label()];
        let mut arms = [self.sequence(depth), self.sequence(depth)];
        arms[0].line(&format!("jmp {end}"));
        let cost = arms[0].cost.max(arms[1].cost);
        for arm in &mut arms {
            let padding: String = (arm.cost..cost).map(|_| "    nop\n").collect();
            *arm = Code { text: padding + &arm.text, cost };
        }
        self.emit(code, &format!("j<c> {taken}"));
        code.append(&arms[0], 1);
        code.label(&taken);
        code.append(&arms[1], 0);
        code.label(&end);
    }

    /// The rounds left are kept on the stack, so the body may use every register.
    fn counted_loop(&mut self, code: &mut Code, depth: u32) {
        let [top, again, end] = [self.new_label(), self.new_label(), self.new_label()];
        let (rounds, mut round) = (self.random().u64(1..5), self.sequence(depth));
        code.line(&format!("push ${rounds}"));
        code.label(&top);
        if self.random().bool() {
            self.emit(&mut round, &format!("decq (%rsp); jnz {top}"));
        } else {
            // This form leaves the flags alone. Either jump follows the LOOP.
            self.emit(&mut round, &format!("pop %rcx; lea -1(%rcx), %rax; push %rax; loop {again}; jmp {end}"));
            round.text += &format!("{again}:\n    jmp {top}\n{end}:\n");
        }
        code.append(&round, rounds);
        code.line("lea 8(%rsp), %rsp");
    }

    fn call(&mut self, code: &mut Code) {
        let Callee { name, cost, register, pops_argument } = self.operands.0.choice(&self.callees).unwrap().clone();
        if pops_argument {
            self.emit(code, "push <r>");
        }
        self.transfer(code, "call", &name, register);
        code.cost += cost;
    }

    fn jump(&mut self, code: &mut Code) {
        let (label, register) = (self.new_label(), self.random().choice(REGISTERS).unwrap());
        match self.random().u8(..4) {
            0 => self.emit(code, &format!("lea {label}(%rip), %{register}; push %{register}; ret")),
            _ => self.transfer(code, "jmp", &label, register),
        }
        for _ in 0..self.random().u8(..8) {
            code.text += &format!("    .byte {}\n", self.random().u8(..));
        }
        code.label(&label);
        self.emit(code, &format!("mov <l>, %{register}"));
    }

    fn transfer(&mut self, code: &mut Code, mnemonic: &str, label: &str, register: &str) {
        let load = format!("lea {label}(%rip), %{register}");
        let template = match self.random().u8(..4) {
            0 => format!("{load}; {mnemonic} *%{register}"),
            1 => format!("{load}; mov %{register}, target(%rip); {mnemonic} *target(%rip)"),
            _ => format!("{mnemonic} {label}"),
        };
        self.emit(code, &template);
    }
}
