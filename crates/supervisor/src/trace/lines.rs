//! abacist's own format: a line for each instruction, which starts with its thread's number. Other lines start with `#`.

use super::hex::{push_bytes, push_number};
use super::tracer::{Format, Known, Step, Who};
use super::values::{Values, number};
use abacist_launch::Signal;
use abacist_protocol::GuestAddress;
use abacist_report::Syntax;
use std::io::Write;
use std::rc::Rc;

const INSTRUCTION_COLUMNS: usize = 31;

#[derive(Default)]
pub struct Lines(Syntax);

impl Format for Lines {
    fn prepare(&mut self, who: &Who, address: GuestAddress, code: &[u8]) -> Vec<u8> {
        format!("{} {address:?}  {:INSTRUCTION_COLUMNS$} |", who.index + 1, self.0.text(code, address.0)).into()
    }

    #[inline]
    fn instruction(&mut self, out: &mut Vec<u8>, who: &mut Who, known: &Known, step: &Step) {
        if !who.function.as_ref().is_some_and(|last| Rc::ptr_eq(last, &known.function)) {
            comment(out, who);
            out.extend_from_slice(b" in ");
            out.extend_from_slice(known.function.as_bytes());
            out.push(b'\n');
            who.function = Some(Rc::clone(&known.function));
        }
        if step.is_unfinished {
            out.extend_from_slice(b"# ");
        }
        out.extend_from_slice(&known.text);
        if let Some(call) = &step.call {
            let _ = write!(out, " call={}", call.as_call());
        }
        push_registers(out, &step.values, step.flags);
        push_accesses(out, &step.values);
        if step.iterations > 0 {
            let _ =
                write!(out, " iterations={}{}", step.iterations, if step.is_unfinished { " unfinished" } else { "" });
        }
        out.push(b'\n');
    }

    fn elements(&mut self, out: &mut Vec<u8>, who: &Who, _: (&Known, &Step), values: &Values, _: i8, _: u64) {
        comment(out, who);
        out.extend_from_slice(b"  ");
        push_accesses(out, values);
        out.push(b'\n');
    }

    fn signal(
        &mut self,
        out: &mut Vec<u8>,
        who: &Who,
        signal: Signal,
        at: Option<GuestAddress>,
        fault: Option<&Known>,
    ) {
        if let Some(known) = fault {
            out.extend([b"# ", &known.text[..], b" faults\n"].concat());
        }
        comment(out, who);
        let _ = writeln!(out, " {signal}{}", at.map(|address| format!(" at {address:?}")).unwrap_or_default());
    }

    fn registers(&mut self, out: &mut Vec<u8>, who: &Who, values: &Values, flags: u32) {
        if who.function.is_none() {
            comment(out, who);
            let _ = writeln!(out, " is thread {} of process {}", who.tid, who.pid);
        }
        comment(out, who);
        out.extend_from_slice(b" has");
        push_registers(out, values, Some(flags));
        out.push(b'\n');
    }
}

fn comment(out: &mut Vec<u8>, who: &Who) {
    let _ = write!(out, "# {}", who.index + 1);
}

#[inline(always)]
fn push_registers(out: &mut Vec<u8>, values: &Values, flags: Option<u32>) {
    for (name, bytes) in values.registers() {
        out.push(b' ');
        name.bytes().for_each(|letter| out.push(letter));
        out.push(b'=');
        if bytes.len() <= 8 {
            push_number(out, number(bytes));
        } else {
            out.extend_from_slice(b"0x");
            push_bytes(out, bytes, 8);
        }
    }
    if let Some(flags) = flags {
        out.extend_from_slice(b" flags=");
        push_number(out, flags.into());
    }
}

#[inline(always)]
fn push_accesses(out: &mut Vec<u8>, values: &Values) {
    for access in values.accesses() {
        if access.is_write {
            out.extend_from_slice(b" write[");
        } else {
            out.extend_from_slice(b" read[");
        }
        push_number(out, access.address.0);
        if let Some(bytes) = access.bytes {
            out.extend_from_slice(b"]=0x");
            push_bytes(out, bytes, 8);
        } else {
            out.extend_from_slice(b"]=?");
        }
    }
}
