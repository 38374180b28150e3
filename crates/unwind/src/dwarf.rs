//! Looks up and applies the call frame information in `.eh_frame`.

use crate::registers::code_address;
use crate::{PC, Registers, SP, Stack};
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EhFrame, EhFrameHdr, EhFrameOffset, Encoding, EndianSlice, EvaluationResult,
    LittleEndian, Location, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value, Vendor,
};

const LONGEST_EXPRESSION: u32 = 100;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Default)]
pub struct FrameSection {
    bytes: Vec<u8>,
    bases: BaseAddresses,
    /// The linker's index. Static programs have none.
    header: Option<Vec<u8>>,
    /// In its absence, where each function starts and where its entry is, in order.
    index: Vec<(u64, usize)>,
    context: Box<UnwindContext<usize>>,
}

/// The rules at one instruction.
pub struct Row {
    frame_address: CfaRule<usize>,
    saved: Vec<(Register, RegisterRule<usize>)>,
    return_address: Register,
    encoding: Encoding,
    pub is_signal_frame: bool,
}

fn parse(bytes: &[u8]) -> EhFrame<Bytes<'_>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_vendor(if cfg!(target_arch = "aarch64") { Vendor::AArch64 } else { Vendor::Default });
    section
}

impl FrameSection {
    /// Each section comes with its address.
    pub fn new((address, bytes): (u64, Vec<u8>), header: Option<(u64, Vec<u8>)>) -> Self {
        let (header_address, header) = header.unzip();
        let bases = BaseAddresses::default().set_eh_frame(address).set_eh_frame_hdr(header_address.unwrap_or(0));
        let mut index = Vec::new();
        let section = parse(&bytes);
        let mut entries = section.entries(&bases);
        while let (None, Ok(Some(entry))) = (&header, entries.next()) {
            if let CieOrFde::Fde(partial) = entry {
                index.extend(
                    partial.parse(EhFrame::cie_from_offset).map(|entry| (entry.initial_address(), entry.offset())),
                );
            }
        }
        index.sort_unstable();
        Self { bytes, bases, header, index, context: Box::default() }
    }

    pub fn row(&mut self, address: u64) -> Option<Row> {
        let section = parse(&self.bytes);
        let offset = match &self.header {
            Some(header) => {
                let header = EhFrameHdr::new(header, LittleEndian).parse(&self.bases, 8).ok()?;
                let entry = header.table()?.lookup(address, &self.bases).ok()?.direct().ok()?;
                entry.checked_sub(self.bases.eh_frame.section?)? as usize
            }
            None => self.index[..self.index.partition_point(|&(start, _)| start <= address)].last()?.1,
        };
        let entry = section.fde_from_offset(&self.bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&section, &self.bases, &mut self.context, address).ok()?;
        Some(Row {
            frame_address: row.cfa().clone(),
            saved: row.registers().cloned().collect(),
            return_address: entry.cie().return_address_register(),
            encoding: entry.cie().encoding(),
            is_signal_frame: entry.is_signal_trampoline(),
        })
    }
}

impl Row {
    pub fn is_outermost(&self) -> bool {
        self.saved.contains(&(self.return_address, RegisterRule::Undefined))
    }

    pub fn caller(&self, section: &FrameSection, registers: &Registers, stack: &mut impl Stack) -> Option<Registers> {
        let evaluate = |expression, start, stack: &mut _| self.evaluate(section, expression, start, registers, stack);
        let frame = match self.frame_address {
            CfaRule::RegisterAndOffset { register, offset } => registers.get(register.0)?.wrapping_add_signed(offset),
            CfaRule::Expression(expression) => evaluate(expression, None, stack)?,
        };
        let mut caller = registers.with(SP, frame);
        for (register, rule) in &self.saved {
            let current = registers.get(register.0);
            // An epilogue's rules still name the slots that it has popped, which lie below what was copied.
            let load = |slot: u64, stack: &mut dyn Stack| {
                stack.word(slot).or(current.filter(|_| Some(slot) < registers.get(SP)))
            };
            caller.set(
                register.0,
                match *rule {
                    RegisterRule::SameValue => current,
                    RegisterRule::Offset(offset) => load(frame.wrapping_add_signed(offset), stack),
                    RegisterRule::ValOffset(offset) => Some(frame.wrapping_add_signed(offset)),
                    RegisterRule::Register(other) => registers.get(other.0),
                    RegisterRule::Expression(slot) => {
                        evaluate(slot, Some(frame), stack).and_then(|slot| load(slot, stack))
                    }
                    RegisterRule::ValExpression(value) => evaluate(value, Some(frame), stack),
                    _ => None,
                },
            );
        }
        Some(caller.with(PC, code_address(caller.get(self.return_address.0)?)))
    }

    fn evaluate(
        &self,
        section: &FrameSection,
        expression: UnwindExpression<usize>,
        start: Option<u64>,
        registers: &Registers,
        stack: &mut impl Stack,
    ) -> Option<u64> {
        let mut evaluation = expression.get(&parse(&section.bytes)).ok()?.evaluation(self.encoding);
        evaluation.set_max_iterations(LONGEST_EXPRESSION);
        if let Some(start) = start {
            evaluation.set_initial_value(start);
        }
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                    evaluation.resume_with_memory(Value::Generic(stack.word(address)?))
                }
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(registers.get(register.0)?))
                }
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}
