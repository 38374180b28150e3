//! Decides which instructions make up a region, and where its blocks begin.
//!
//! The scan runs straight through conditional branches and calls, which keeps the compiler's layout and spares
//! trips to the engine.

use crate::bare;
use crate::classify::Classifier;
use crate::region::Service;
use crate::translate::{Existing, Request, Untranslatable};
use crate::{memory, scope, segment, transitions};
use abacist_protocol::GuestAddress;
use abacist_protocol::memory::LONGEST_BLOCK;
use abacist_protocol::store::Watches;
use abacist_protocol::trace::Role;
use alloc::vec::Vec;
use iced_x86::{Code, Decoder, DecoderError, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

/// Points name blocks with one byte.
pub const MAX_INSTRUCTIONS: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Does nothing, so it is counted but not copied.
    Idle,
    Jump,
    Conditional,
    /// LOOP and JRCXZ, which have no long form.
    ShortConditional,
    Call,
    /// A call of the next instruction, which only pushes.
    CallNext,
    IndirectJump,
    IndirectCall,
    Return,
    /// See [`crate::bare`].
    BareCall,
    BareReturn,
    /// Faults, or traps when it is done.
    Trap,
    Transaction,
    Service(Service),
}

impl Flow {
    /// Whether the next instruction is likely to be code, and to run.
    fn leads_on(self) -> bool {
        use Flow::{Call, CallNext, Conditional, Idle, IndirectCall, Next, ShortConditional};
        matches!(self, Next | Idle | Conditional | ShortConditional | Call | CallNext | IndirectCall)
    }

    fn has_bias(self) -> bool {
        matches!(self, Self::Jump | Self::Conditional | Self::Return | Self::IndirectJump)
    }

    fn has_local_target(self) -> bool {
        matches!(self, Self::Jump | Self::Conditional | Self::ShortConditional)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Decoded {
    pub instruction: Instruction,
    pub source: u16,
    /// Where the displacement of a RIP-relative operand lies in the instruction.
    pub displacement: u8,
    pub flow: Flow,
    pub starts_block: bool,
    /// The index of the instruction that this one branches to, if the region holds it.
    pub local_target: Option<u8>,
    /// For a branch that a [chain](crate::chain) runs through, where that goes on.
    pub passes_to: Option<u16>,
    /// Whether it is a branch that a later translation could treat better, once its bias is known.
    pub could_chain: bool,
}

impl Decoded {
    pub fn end(&self) -> u16 {
        self.source + self.instruction.len() as u16
    }

    /// Of a Jcc, as its opcode holds it.
    pub fn condition(&self) -> u8 {
        self.instruction.condition_code() as u8 - iced_x86::ConditionCode::o as u8
    }
}

pub(crate) fn scan(
    request: &Request,
    watches: Watches,
    existing: &impl Existing,
    classifier: &mut Classifier,
    out: &mut Vec<Decoded>,
) -> Result<(), Untranslatable> {
    out.clear();
    let mut decoder = Decoder::with_ip(64, request.source, request.address.0, DecoderOptions::NONE);
    let mut starts_block = true;
    let may_chain = watches.allows_chains()
        && !request.checked
        && request.function.is_none_or(|function| function.role != Role::RESUMES_GOROUTINE);
    let mut instruction = Instruction::default();
    let watches_memory = watches.has(Watches::MEMORY);
    while out.len() < if watches_memory { memory::LONGEST_REGION } else { MAX_INSTRUCTIONS } {
        let source = decoder.position() as u16;
        decoder.decode_out(&mut instruction);
        let flow = match flow_of(&instruction, decoder.last_error()) {
            Ok(flow) => flow,
            Err(reason) if out.is_empty() => return Err(reason),
            // It may never run, so it is left for a region of its own.
            Err(_) => break,
        };
        let flow = match flow {
            Flow::Call => match bare::is_bare_call(&request.source[decoder.position()..]) {
                None if !out.is_empty() => break,
                Some(true) => Flow::BareCall,
                _ => flow,
            },
            Flow::Return if instruction.op_count() == 0 && existing.is_bare_return(GuestAddress(instruction.ip())) => {
                Flow::BareReturn
            }
            Flow::Idle | Flow::Next => scope::service(&request.source[source.into()..decoder.position()], watches)
                .or_else(|| request.pretence.service_for(&instruction))
                .map_or(flow, Flow::Service),
            _ => flow,
        };
        // Padding after a call says that the callee does not return.
        let follows_call = out.last().is_some_and(|last| matches!(last.flow, Flow::Call | Flow::IndirectCall));
        if follows_call && matches!(flow, Flow::Idle | Flow::Trap) && instruction.len() > 1 {
            break;
        }
        let displacement = match instruction.is_ip_rel_memory_operand() {
            true => decoder.get_constant_offsets(&instruction).displacement_offset() as u8,
            false => 0,
        };
        let bias = (may_chain && flow.has_bias()).then(|| existing.bias(GuestAddress(instruction.next_ip())));
        let (local_target, passes_to, could_chain) = (None, None, bias == Some(None));
        out.push(Decoded {
            instruction,
            source,
            displacement,
            flow,
            starts_block,
            local_target,
            passes_to,
            could_chain,
        });
        if request.is_step {
            return Ok(());
        }
        if watches.has(Watches::TRANSITIONS) && transitions::restores_state(&instruction) {
            break;
        }
        if let Some(Some(bias)) = bias {
            let target = GuestAddress(instruction.near_branch64()) - request.address;
            let room = request.function.map_or(u64::MAX, |function| function.extent.end - request.address);
            let ahead = decoder.position() as u64..room.min(request.source.len() as u64);
            let branch = out.last_mut().expect("it was just added");
            if !ahead.is_empty() && branch.pass(bias, ahead.contains(&target).then_some(target as u16)) {
                let onward = branch.passes_to.unwrap_or_default();
                decoder.set_position(onward.into()).expect("it lies within the source");
                decoder.set_ip(request.address.0 + u64::from(onward));
                starts_block = false;
                continue;
            }
        }

        // A store may rewrite what follows it, which must then be checked again.
        starts_block =
            !matches!(flow, Flow::Next | Flow::Idle) || (request.checked && classifier.traits(&instruction).store);
        starts_block |= watches_memory && out.len().is_multiple_of(LONGEST_BLOCK);
        let next = GuestAddress(instruction.next_ip());
        let leaves_function = request.function.is_some_and(|function| next >= function.extent.end);
        if !flow.leads_on() || leaves_function || (starts_block && existing.has_block(next)) {
            break;
        }
    }
    split_at_local_targets(request.address, out);
    Ok(())
}

fn split_at_local_targets(address: GuestAddress, region: &mut [Decoded]) {
    let end = region.last().map_or(0, Decoded::end);
    for branch in 0..region.len() {
        let target = GuestAddress(region[branch].instruction.near_branch64()) - address;
        if region[branch].flow.has_local_target()
            && region[branch].passes_to.is_none()
            && target < end.into()
            && let Ok(index) = region.binary_search_by_key(&(target as u16), |decoded| decoded.source)
        {
            region[index].starts_block = true;
            region[branch].local_target = Some(index as u8);
        }
    }
}

#[inline]
fn flow_of(instruction: &Instruction, error: DecoderError) -> Result<Flow, Untranslatable> {
    let unsupported = |what| Err(Untranslatable::Unsupported(what));
    let code = instruction.code();
    Ok(match instruction.flow_control() {
        FlowControl::Next => match instruction.mnemonic() {
            Mnemonic::Nop | Mnemonic::Endbr64 => Flow::Idle,
            Mnemonic::Cpuid => Flow::Service(Service::Cpuid),
            Mnemonic::Hlt => Flow::Trap,
            _ if (instruction.segment_prefix() == Register::GS || segment::loads_selector(instruction))
                && segment::is_beyond_templates(instruction) =>
            {
                return unsupported("uses GS in a 32-bit string instruction, or loads it from a relative address");
            }
            _ => Flow::Next,
        },
        FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => Flow::Conditional,
        FlowControl::ConditionalBranch => Flow::ShortConditional,
        FlowControl::UnconditionalBranch => Flow::Jump,
        FlowControl::XbeginXabortXend if instruction.mnemonic() == Mnemonic::Xbegin => Flow::Transaction,
        FlowControl::XbeginXabortXend => Flow::Next,
        _ => match code {
            Code::Call_rel32_64 if instruction.near_branch64() == instruction.next_ip() => Flow::CallNext,
            Code::Call_rel32_64 => Flow::Call,
            Code::Call_rm64 => Flow::IndirectCall,
            Code::Jmp_rm64 => Flow::IndirectJump,
            Code::Retnq | Code::Retnq_imm16 => Flow::Return,
            Code::Syscall => Flow::Service(Service::Syscall),
            Code::Int_imm8 if instruction.immediate8() == 0x80 => Flow::Service(Service::LegacySyscall),
            Code::Iretq => Flow::Service(Service::InterruptReturn),
            Code::Retfq => Flow::Service(Service::FarReturn),
            Code::INVALID if error == DecoderError::NoMoreBytes => return Err(Untranslatable::Truncated),
            Code::INVALID => return Err(Untranslatable::Undecodable),
            Code::Sysenter => return unsupported("enters the kernel by SYSENTER"),
            _ if is_far_branch(instruction) => return unsupported("makes a far branch, as into 32-bit code"),
            _ => Flow::Trap,
        },
    })
}

fn is_far_branch(instruction: &Instruction) -> bool {
    use Mnemonic::{Call, Iret, Iretd, Jmp, Retf};
    matches!(instruction.mnemonic(), Call | Iret | Iretd | Jmp | Retf)
}
