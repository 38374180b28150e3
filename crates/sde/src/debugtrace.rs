//! `-debugtrace`: each process's instructions, written while it runs.

use crate::error::Result;
use crate::files::Files;
use crate::knobs::Knobs;
use abacist_launch::Signal;
use abacist_protocol::GuestAddress;
use abacist_report::Syntax;
use abacist_supervisor::trace::hex::{push_bytes, push_number};
use abacist_supervisor::trace::{Format, Known, Limit, PerProcess, Sink, Step, Tracer, Values, Who, number};
use abacist_x86::describe::decode;
use abacist_x86::xed::Form;
use std::io::Write;

/// Each iteration of a REP instruction moves these on.
const STRING_REGISTERS: [&str; 3] = ["rcx", "rsi", "rdi"];
const WIDEST_ACCESS: usize = 64;

#[derive(Clone, Copy)]
struct Options {
    has_tid: bool,
    has_bytes: bool,
    has_instructions: bool,
    has_memory: bool,
    has_calls: bool,
    watched: Option<u64>,
}

pub struct Lines {
    options: Options,
    syntax: Syntax,
}

/// `None` unless it was asked for.
pub fn prepare(knobs: &Knobs) -> Result<Option<PerProcess<Lines>>> {
    let Some(files) = Files::if_wanted(knobs, knobs.is_on("debugtrace"), "dt_out")? else { return Ok(None) };
    let options = Options {
        has_tid: knobs.is_on("dt_print_tid"),
        has_bytes: knobs.is_on("dt_rawinst"),
        has_instructions: knobs.is_on("dt_instruction"),
        has_memory: knobs.is_on("dt_memory"),
        has_calls: knobs.is_on("dt_syscall"),
        watched: knobs.is_given("dt_watch_thread").then(|| knobs.number("dt_watch_thread")).transpose()?,
    };
    Ok(Some(PerProcess::new(move |process| {
        let sink = Sink::open(
            files.of(process.pid, process.is_child)?,
            process.goes_on,
            Limit::Unasked { most_bytes: u64::MAX },
        )?;
        let chosen = options.watched.into_iter().collect();
        Ok(Tracer::new(Lines { options, syntax: Syntax::default() }, sink, chosen))
    })))
}

impl Lines {
    #[inline]
    fn start_line(&self, out: &mut Vec<u8>, who: &Who) {
        if self.options.has_tid {
            let _ = write!(out, "TID{}: ", who.index);
        }
    }

    #[inline]
    fn access(&self, out: &mut Vec<u8>, who: &Who, address: GuestAddress, is_write: bool, bytes: &[u8]) {
        let place = |out: &mut Vec<u8>| {
            let _ = write!(out, "*(UINT{}*)", 8 * bytes.len());
            push_number(out, address.0);
        };
        let value = |out: &mut Vec<u8>| match bytes.len() {
            ..=8 => push_number(out, number(bytes)),
            _ => push_bytes(out, bytes, 4),
        };
        self.start_line(out, who);
        if is_write {
            out.extend_from_slice(b"Write ");
            place(out);
            out.extend_from_slice(b" = ");
            value(out);
        } else {
            out.extend_from_slice(b"Read ");
            value(out);
            out.extend_from_slice(b" = ");
            place(out);
        }
        out.push(b'\n');
    }

    /// Those whose bytes are known. `part` picks an offset and a length within each.
    #[inline]
    fn accesses(&self, out: &mut Vec<u8>, who: &Who, values: &Values, is_write: bool, part: Option<(usize, usize)>) {
        for access in values.accesses().filter(|access| self.options.has_memory && access.is_write == is_write) {
            let (start, len) = part.unwrap_or((0, access.len));
            let bytes = access.bytes.and_then(|bytes| bytes.get(start..start + len)).unwrap_or_default();
            for (offset, piece) in (start as u64..).step_by(WIDEST_ACCESS).zip(bytes.chunks(WIDEST_ACCESS)) {
                self.access(out, who, access.address + offset, is_write, piece);
            }
        }
    }

    #[inline]
    fn line<'a>(&self, out: &mut Vec<u8>, who: &Who, known: &Known, registers: impl Iterator<Item = (&'a str, u64)>) {
        if self.options.has_instructions {
            self.start_line(out, who);
            out.extend_from_slice(&known.text);
            for (index, (name, value)) in registers.enumerate() {
                out.extend_from_slice(if index == 0 { b" | " } else { b", " });
                out.extend_from_slice(name.as_bytes());
                out.extend_from_slice(b" = ");
                push_number(out, value);
            }
            out.push(b'\n');
        }
    }

    fn wide_register(&self, out: &mut Vec<u8>, who: &Who, name: &str, bytes: &[u8]) {
        self.start_line(out, who);
        let _ = write!(out, "    {} := ", name.to_uppercase());
        push_bytes(out, bytes, 4);
        if bytes.len().is_power_of_two() {
            out.extend_from_slice(b"\n           (doubles)");
            bytes.as_chunks().0.iter().rev().for_each(|&lane| push_float(out, f64::from_le_bytes(lane)));
            out.extend_from_slice(b"\n           (floats)");
            bytes.as_chunks().0.iter().rev().for_each(|&lane| push_float(out, f32::from_le_bytes(lane)));
        }
        out.push(b'\n');
    }
}

/// In the fewest digits that tell it from all others.
fn push_float(out: &mut Vec<u8>, value: impl std::fmt::Debug) {
    let _ = write!(out, " {value:?}");
}

/// Those of up to 8 bytes, and the flags.
#[inline]
fn narrow_registers(step: &Step) -> impl Iterator<Item = (&'static str, u64)> {
    let narrow = step.values.registers().filter(|(_, bytes)| bytes.len() <= 8);
    narrow.map(|(name, bytes)| (name, number(bytes))).chain(step.flags.map(|flags| ("rflags", flags.into())))
}

impl Format for Lines {
    fn prepare(&mut self, _: &Who, address: GuestAddress, code: &[u8]) -> Vec<u8> {
        let digits = || code.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let bytes = if self.options.has_bytes { format!(" [{}]", digits()) } else { String::new() };
        let (extension, text) = (Form::of(&decode(code, address.0)).extension, self.syntax.text(code, address.0));
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("INS {:#018x}{bytes}   {extension:8} {text:36}", address.0).into()
    }

    #[inline]
    fn instruction(&mut self, out: &mut Vec<u8>, who: &mut Who, known: &Known, step: &Step) {
        if step.iterations > 0 {
            return;
        }
        self.accesses(out, who, &step.values, false, None);
        self.line(out, who, known, narrow_registers(step));
        for (name, bytes) in
            step.values.registers().filter(|(_, bytes)| self.options.has_instructions && bytes.len() > 8)
        {
            self.wide_register(out, who, name, bytes);
        }
        self.accesses(out, who, &step.values, true, None);
        if let Some(call) = step.call.as_ref().filter(|_| self.options.has_calls) {
            self.start_line(out, who);
            let _ = writeln!(out, "Syscall {}", call.as_call());
        }
    }

    /// Each iteration is an instruction. Only the last is known to have left the other registers as they are.
    fn elements(
        &mut self,
        out: &mut Vec<u8>,
        who: &Who,
        (known, step): (&Known, &Step),
        values: &Values,
        stride: i8,
        left: u64,
    ) {
        let bytes = usize::from(stride.unsigned_abs().max(1));
        let count = values.accesses().next().map_or(0, |access| access.len / bytes);
        for later in (0..count).rev() {
            let (part, left) =
                (Some((if stride > 0 { count - 1 - later } else { later } * bytes, bytes)), left + later as u64);
            let so_far = narrow_registers(step).filter(|(name, _)| left == 0 || STRING_REGISTERS.contains(name));
            let change = |name| if name == "rcx" { -1 } else { stride as i64 } as u64;
            self.accesses(out, who, values, false, part);
            self.line(
                out,
                who,
                known,
                so_far.map(|(name, last)| (name, last.wrapping_sub(left.wrapping_mul(change(name))))),
            );
            self.accesses(out, who, values, true, part);
        }
    }

    fn signal(&mut self, out: &mut Vec<u8>, who: &Who, signal: Signal, at: Option<GuestAddress>, _: Option<&Known>) {
        self.start_line(out, who);
        let _ = writeln!(out, "Got {signal}{}", at.map(|address| format!(" at {address:?}")).unwrap_or_default());
    }

    fn registers(&mut self, _: &mut Vec<u8>, _: &Who, _: &Values, _: u32) {}
}
