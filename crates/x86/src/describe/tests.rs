use super::*;
use crate::cpu::Model;
use crate::xed::encodings;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;

fn decode(bytes: &[u8]) -> Instruction {
    super::decode(bytes, 0)
}

fn every_form() -> impl Iterator<Item = Instruction> {
    let mut forms = BTreeMap::new();
    encodings::for_each(|found, _| _ = forms.entry((found.code(), xed::variant(found))).or_insert(*found));
    forms.into_values()
}

/// XED's count of elements is of one operand, which may be a register that the instruction does not fill.
fn has_xeds_lanes(instruction: &Instruction, Description { form, lanes, mnemonic, .. }: &Description) -> bool {
    let Some(elements) = form.elements() else { return true };
    match form.category {
        _ if form.is_scalar() => *lanes == 1,
        "BROADCAST" => lanes * elements.bits == 8 * instruction.op0_register().size() as u32,
        "3DNOW" | "SCATTER" => true,
        _ if ["vgatherpf", "vmovddup", "vcvtne2", "vpshufbit"].iter().any(|odd| mnemonic.starts_with(odd)) => true,
        "CONVERT" | "GATHER" => *lanes <= elements.count,
        _ if mnemonic.starts_with("vpmov") => *lanes <= elements.count,
        _ => *lanes == elements.count,
    }
}

#[test]
fn every_form_agrees_with_xed() {
    let (mut wrong, mut masked) = (BTreeSet::new(), 0);
    let recent = Model::named("sapphirerapids").unwrap();
    for instruction in every_form() {
        let it = Description::of(&instruction);
        let mut require = |holds: bool, what| _ = holds || wrong.insert((instruction.code(), what));
        let is_rare = extension::lacking(&instruction, recent).is_some() || instruction.is_privileged();
        require(it.form != Form::INVALID || is_rare, "a name");
        let has_lanes = it.flops.is_some_and(|flops| flops.precision != Precision::Extended) || it.is_masked();
        require(!has_lanes || has_xeds_lanes(&instruction, &it), "lanes");
        let is_fused = matches!(it.form.category, "VFMA" | "FMA4");
        require(!is_fused || it.flops.is_some_and(|flops| flops.per_lane == 2), "two FLOPs");
        // An extraction can fault in a lane that it does not write.
        let skips_memory = it.form.skips_masked_memory() || it.mnemonic.starts_with("vextract");
        let masks_memory = it.varies == Some(Variation::MaskedAccess) && instruction.has_op_mask();
        require(!masks_memory || skips_memory, "whole accesses");
        masked += usize::from(it.is_masked());
    }
    assert!(masked > 2000 && wrong.is_empty(), "{masked} masked forms; these lack something: {wrong:#?}");
}

#[test]
fn masks_decide_flops_and_bytes() {
    // Ten executions with 30 lanes active in all: the FLOPs, and the bytes read.
    let cases: [(&[u8], u64, u64); 7] = [
        // vfmadd231pd zmm0, zmm1, [rax]
        (&[0x62, 0xf2, 0xf5, 0x48, 0xb8, 0x00], 10 * 8 * 2, 10 * 64),
        // The same with {k1}, and then with a broadcast too
        (&[0x62, 0xf2, 0xf5, 0x49, 0xb8, 0x00], 30 * 2, 30 * 8),
        (&[0x62, 0xf2, 0xf5, 0x59, 0xb8, 0x00], 30 * 2, 10 * 8),
        // vpermps zmm0{k1}, zmm1, [rax], which may use any element
        (&[0x62, 0xf2, 0x75, 0x49, 0x16, 0x00], 0, 10 * 64),
        // vgatherdps zmm0{k1}, [rax + zmm3]
        (&[0x62, 0xf2, 0x7d, 0x49, 0x92, 0x04, 0x18], 0, 30 * 4),
        // vpmovzxbd zmm0{k1}, [rax]
        (&[0x62, 0xf2, 0x7d, 0x49, 0x31, 0x00], 0, 30),
        // vaddss xmm0, xmm1, [rax]
        (&[0xc5, 0xf2, 0x58, 0x00], 10, 10 * 4),
    ];
    for (bytes, flops, read) in cases {
        let it = Description::of(&decode(bytes));
        let found = it.flops.map_or(0, |flops| u64::from(flops.per_lane) * it.active_lanes(10, Some(30)).unwrap());
        assert_eq!((found, it.bytes(it.reads[0], 10, Some(30))), (flops, Some(read)), "{bytes:x?}");
    }
}

#[test]
fn only_arithmetic_is_counted_as_flops() {
    let counted = ["addsd", "vrsqrt14ps", "vfnmsub213sh", "vfmaddps", "fisubr", "fdivrp", "fsqrt", "pfmul"];
    let others = ["comisd", "cmpsd", "movsd", "pminsd", "vpmaxsd", "andps", "cvtsi2sd", "fld", "fist", "add", "push"];
    assert_eq!(counted.into_iter().filter(|name| arithmetic::flops(name).is_none()).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(others.into_iter().filter(|name| arithmetic::flops(name).is_some()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn implicit_accesses_have_sizes() {
    let sizes = |bytes| (Description::of(&decode(bytes)).reads, Description::of(&decode(bytes)).writes);
    // call [rax]; rep cmpsw; add [rax], eax; lea eax, [rax]; prefetcht0 [rax]
    assert_eq!(sizes(&[0xff, 0x10]), (vec![8], vec![8]));
    assert_eq!(sizes(&[0x66, 0xf3, 0xa7]), (vec![2, 2], vec![]));
    assert_eq!(sizes(&[0x01, 0x00]), (vec![4], vec![4]));
    assert_eq!(sizes(&[0x8d, 0x00]), (vec![], vec![]));
    assert_eq!(sizes(&[0x0f, 0x18, 0x08]), (vec![], vec![]));
}

#[test]
fn extensions_go_by_any_spelling() {
    use crate::cpu::CpuidFeature::{AVX, AVX512_VNNI, SSE4_2};
    assert_eq!(extension::named("sse4.2").iter().collect::<Vec<_>>(), [SSE4_2]);
    assert_eq!(extension::named("Avx").iter().collect::<Vec<_>>(), [AVX]);
    assert!(extension::named("AVX-512").has(AVX512_VNNI));
    assert_eq!(extension::named("avx3").iter().count(), 0);
}
