//! The rows of SDE's histograms that begin with a star, which count instructions by their x86 encoding and operands.

use abacist_report::mix::Executed;
use abacist_x86::addresses::{Access, Finder};
use abacist_x86::describe::{self, Description, Precision, Variation, Width};
use abacist_x86::slots::Gpr;
use foldhash::HashMap;
use iced_x86::{EncodingKind, Instruction, Mnemonic, OpKind, Register};
use std::fmt::{self, Write};

/// The starts of the names, in the order of the file.
const FAMILIES: &str = "\
    mem-atomic stack-read stack-write iprel-read iprel-write mem-read- mem-write- mem-read mem-write mem isa-ext- \
    isa-set- category- ilen- nop-ilen- scalar-simd sse-scalar sse-packed avx-scalar avx legacy-prefixes- \
    legacy-prefixes-and-escapes- segment_prefix lock_prefix rep_prefix 66_prefix rex_prefix rexw_prefix rexr_prefix \
    rexx_prefix rexb_prefix sib loadop one-memops two-memops cond-branch-forward cond-branch-backward disp_only \
    index_disp base_only base_disp base_index base_index_disp scale_ memdisp elements_ broadcast_ convert_ dataxfer_";

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Group {
    family: &'static str,
    text: &'static str,
    number: Option<u32>,
    lanes: Option<u32>,
    is_masked: bool,
}

impl Group {
    fn plain(family: &'static str) -> Self {
        Self { family, ..Self::default() }
    }

    fn named(family: &'static str, text: &'static str) -> Self {
        Self { text, ..Self::plain(family) }
    }

    fn numbered(family: &'static str, number: u32) -> Self {
        Self { number: Some(number), ..Self::plain(family) }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_char('*')?;
        [self.family, self.text].iter().try_for_each(|part| f.write_str(part))?;
        self.number.iter().try_for_each(|number| write!(f, "{number}"))?;
        self.lanes.iter().try_for_each(|lanes| write!(f, "_{lanes}"))?;
        f.write_str(if self.is_masked { "_masked" } else { "" })
    }
}

#[derive(Default)]
pub struct Groups {
    counts: HashMap<Group, u64>,
    finder: Finder,
}

impl Groups {
    /// In the order of the file.
    pub fn rows(self) -> impl Iterator<Item = (String, u64)> {
        let mut rows: Vec<_> = self.counts.into_iter().filter(|&(_, count)| count > 0).collect();
        rows.sort_by_cached_key(|&(group, _)| (FAMILIES.split(' ').position(|family| family == group.family), group));
        rows.into_iter().map(|(group, count)| (group.to_string(), count))
    }

    /// `counts_iterations` says whether the count of a REP instruction is of those.
    pub fn add(&mut self, executed: &Executed, code: &[u8], counts_iterations: bool) {
        let (instruction, description) = (&describe::decode(code, 0), &*executed.description);
        let accesses: Vec<Access> = self.finder.accesses(instruction).collect();
        let times = match description.varies {
            Some(Variation::Repeated) if !counts_iterations => None,
            _ => description.accesses(executed.count, executed.tally),
        };
        let mut count = |group, times| *self.counts.entry(group).or_default() += times;
        memory(instruction, description, &accesses, &mut |group| count(group, times.unwrap_or(executed.count)));
        let add = &mut |group| count(group, executed.count);
        classes(instruction, description, add);
        let modrm = prefixes(instruction, description, code, add);
        addressing(instruction, description, accesses.len(), modrm, add);
        elements(description).into_iter().for_each(add);
    }
}

fn flag(add: &mut impl FnMut(Group), flags: impl IntoIterator<Item = (&'static str, bool)>) {
    flags.into_iter().filter(|&(_, is_set)| is_set).for_each(|(family, _)| add(Group::plain(family)));
}

fn memory(instruction: &Instruction, description: &Description, accesses: &[Access], add: &mut impl FnMut(Group)) {
    let on_stack = |access: &Access| matches!(access.address.base, Some(Gpr::RSP | Gpr::RBP));
    let is_relative = |access: &Access| access.address.base.is_none() && instruction.is_ip_rel_memory_operand();
    for access in accesses {
        flag(
            add,
            [("stack-read", access.reads && on_stack(access)), ("iprel-read", access.reads && is_relative(access))],
        );
        flag(
            add,
            [("stack-write", access.writes && on_stack(access)), ("iprel-write", access.writes && is_relative(access))],
        );
    }
    for (sizes, by_size, all) in
        [(&description.reads, "mem-read-", "mem-read"), (&description.writes, "mem-write-", "mem-write")]
    {
        sizes.iter().flat_map(|&size| [Group::numbered(by_size, size), Group::plain(all)]).for_each(&mut *add);
    }
    flag(add, [("mem", !accesses.is_empty()), ("mem-atomic", description.category == "atomic")]);
}

fn classes(instruction: &Instruction, description: &Description, add: &mut impl FnMut(Group)) {
    let Description { form, width, encoding, .. } = description;
    let len = instruction.len() as u32;
    add(Group::named("isa-ext-", form.extension));
    add(Group::named("isa-set-", form.isa_set));
    add(Group::named("category-", form.category));
    add(Group::numbered("ilen-", len));
    if description.category == "nop" {
        add(Group::numbered("nop-ilen-", len));
    }
    match (width, encoding) {
        (Width::Scalar, EncodingKind::Legacy) => flag(add, [("scalar-simd", true), ("sse-scalar", true)]),
        (Width::Scalar, _) => flag(add, [("scalar-simd", true), ("avx-scalar", true)]),
        (_, EncodingKind::Legacy) => flag(add, [("sse-packed", *width == Width::Bits(128))]),
        (Width::Bits(bits @ 128..), _) => add(Group::numbered("avx", *bits)),
        _ if form.extension.starts_with("AVX") => add(Group::numbered("avx", 128)),
        _ => {}
    }
    if form.category == "COND_BR" {
        let is_forward = instruction.near_branch_target() as i64 > 0;
        flag(add, [("cond-branch-forward", is_forward), ("cond-branch-backward", !is_forward)]);
    }
}

/// Returns the byte where a ModRM would be.
fn prefixes(
    instruction: &Instruction,
    description: &Description,
    code: &[u8],
    add: &mut impl FnMut(Group),
) -> Option<u8> {
    let is_prefix =
        |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let (prefixes, rest) = code.split_at(code.iter().take_while(is_prefix).count());
    let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
    let counted = prefixes.iter().filter(|byte| repeats || !matches!(byte, 0xf2 | 0xf3)).count() as u32;
    let (escapes, before_opcode) = match (description.encoding, rest) {
        (EncodingKind::Legacy, [0x0f, 0x38 | 0x3a, ..]) => (2, 2),
        (EncodingKind::Legacy | EncodingKind::D3NOW, [0x0f, ..]) => (1, 1),
        (EncodingKind::Legacy, _) => (0, 0),
        (EncodingKind::EVEX, _) => (0, 4),
        (_, [0xc5, ..]) => (0, 2),
        _ => (0, 3),
    };
    add(Group::numbered("legacy-prefixes-", counted));
    add(Group::numbered("legacy-prefixes-and-escapes-", counted + escapes));
    let rex = prefixes.last().copied().filter(|byte| byte & 0xf0 == 0x40).unwrap_or(0);
    flag(add, [("segment_prefix", matches!(instruction.segment_prefix(), Register::FS | Register::GS))]);
    flag(add, [("lock_prefix", instruction.has_lock_prefix()), ("66_prefix", prefixes.contains(&0x66))]);
    flag(add, [("rep_prefix", description.varies == Some(Variation::Repeated))]);
    let bits = [("rex_prefix", 0x40), ("rexw_prefix", 8), ("rexr_prefix", 4), ("rexx_prefix", 2), ("rexb_prefix", 1)];
    flag(add, bits.map(|(family, bit)| (family, rex & bit != 0)));
    rest.get(before_opcode + 1).copied()
}

fn addressing(
    instruction: &Instruction,
    description: &Description,
    accesses: usize,
    modrm: Option<u8>,
    add: &mut impl FnMut(Group),
) {
    let is_explicit = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
    let operands = accesses.max((is_explicit && instruction.mnemonic() != Mnemonic::Lea).into());
    if !is_explicit && operands == 0 {
        return;
    }
    let displacement = instruction.memory_displ_size();
    add(Group::numbered("scale_", instruction.memory_index_scale()));
    if displacement > 0 {
        add(Group::numbered("memdisp", if displacement == 1 { 8 } else { 32 }));
    }
    flag(add, [("sib", is_explicit && modrm.is_some_and(|modrm| modrm & 7 == 4))]);
    if operands > 0 {
        let [has_base, has_index] =
            [instruction.memory_base(), instruction.memory_index()].map(|at| at != Register::None);
        add(Group::plain(match (has_base || !is_explicit, has_index, displacement > 0) {
            (false, false, _) => "disp_only",
            (false, true, _) => "index_disp",
            (true, false, false) => "base_only",
            (true, false, true) => "base_disp",
            (true, true, false) => "base_index",
            (true, true, true) => "base_index_disp",
        }));
        flag(add, [("one-memops", operands == 1), ("two-memops", operands > 1)]);
        flag(add, [("loadop", description.form.category != "DATAXFER")]);
    }
}

/// The bits of each lane, if it is arithmetic or a comparison in single or double precision: what scripts sum as FLOPs.
pub fn computed_float_bits(description: &Description) -> Option<u32> {
    match description.flops.map(|flops| flops.precision) {
        Some(Precision::Single) => Some(32),
        Some(Precision::Double) => Some(64),
        Some(_) => None,
        None => {
            let compares = description.category == "compare" && !description.mnemonic.contains("test");
            description.form.elements().filter(|elements| compares && elements.are_floats).map(|elements| elements.bits)
        }
    }
}

fn elements(description: &Description) -> Option<Group> {
    let Description { form, width, lanes, .. } = description;
    let typed = |family, are_floats, bits, lanes| {
        let (text, number) = match (are_floats, bits) {
            (true, 32) => ("fp_single", None),
            (true, _) => ("fp_double", None),
            (false, _) => ("i", Some(bits)),
        };
        Some(Group { family, text, number, lanes: Some(lanes), is_masked: false })
    };
    if let Some(bits) = computed_float_bits(description) {
        return Some(Group { is_masked: description.is_masked(), ..typed("elements_", true, bits, *lanes)? });
    }
    let elements = form.elements()?;
    let count = if *width == Width::Scalar { 1 } else { elements.count };
    match (form.category, width) {
        ("CONVERT", _) => typed("convert_", elements.are_floats, elements.bits, count),
        (_, Width::None) => None,
        ("BROADCAST", _) => typed("broadcast_", elements.are_floats, elements.bits, count),
        ("DATAXFER", _) => typed("dataxfer_", elements.are_floats, elements.bits, count),
        ("LOGICAL" | "LOGICAL_FP", Width::Bits(bits)) => typed("elements_", false, 1, *bits),
        _ => typed("elements_", false, elements.bits, count),
    }
}
