use super::*;
use alloc::vec::Vec;
use iced_x86::{Decoder, DecoderOptions};

const AT: u64 = 0x40_0000;
const FS: u64 = 0x7000_0000_0000;
const GS: u64 = 0x6000_0000_0000;

/// rax is 0x1_0000_0180, rcx 0x2_0000_0280, and so on; but rdx is -65.
fn value(register: Gpr) -> u64 {
    if register == Gpr::RDX { -65i64 as u64 } else { (u64::from(register.0) + 1) * 0x1_0000_0100 + 0x80 }
}

fn accesses(code: &[u8]) -> Vec<Access> {
    let instruction = Decoder::with_ip(64, code, AT, DecoderOptions::NONE).decode();
    assert_eq!(instruction.len(), code.len());
    Finder::default().accesses(&instruction).collect()
}

#[test]
fn single_accesses_are_where_the_processor_makes_them() {
    let [rax, rbx, rsp, rbp, rsi, rdi] = [Gpr::RAX, Gpr::RBX, Gpr::RSP, Gpr::RBP, Gpr::RSI, Gpr::RDI].map(value);
    let check = |text: &str, code: &[u8], expected: &[(&str, u64, u16)]| {
        let describe = |access: Access| {
            assert_eq!(access.shape, Shape::Single, "{text}");
            let kind = ["", "r", "w", "rw"][usize::from(access.reads) + 2 * usize::from(access.writes)];
            (kind, access.locate(value, |segment| if segment == Segment::Fs { FS } else { GS }, 0), access.bytes)
        };
        assert_eq!(accesses(code).into_iter().map(describe).collect::<Vec<_>>(), expected, "{text}");
    };
    check("lea rax, [rbx]", &[0x48, 0x8d, 0x03], &[]);
    check("prefetcht0 [rbx]", &[0x0f, 0x18, 0x0b], &[]);
    check("add [rax + rbx * 4 - 8], cx", &[0x66, 0x01, 0x4c, 0x98, 0xf8], &[("rw", rax + 4 * rbx - 8, 2)]);
    check("mov eax, [rip + 16]", &[0x8b, 0x05, 16, 0, 0, 0], &[("r", AT + 22, 4)]);
    check("mov al, fs:[eax - 0x200]", &[0x64, 0x67, 0x8a, 0x80, 0, 0xfe, 0xff, 0xff], &[("r", FS + 0xffff_ff80, 1)]);
    check("mov gs:[rbx], rax", &[0x65, 0x48, 0x89, 0x03], &[("w", GS + rbx, 8)]);
    check("push [rsp]", &[0xff, 0x34, 0x24], &[("r", rsp, 8), ("w", rsp - 8, 8)]);
    check("pop [rsp]", &[0x8f, 0x04, 0x24], &[("r", rsp, 8), ("w", rsp + 8, 8)]);
    check("call [rbx]", &[0xff, 0x13], &[("r", rbx, 8), ("w", rsp - 8, 8)]);
    check("leave", &[0xc9], &[("r", rbp, 8)]);
    check("movsd", &[0xa5], &[("r", rsi, 4), ("w", rdi, 4)]);
    check("xlat", &[0xd7], &[("r", rbx + 0x80, 1)]);
    check("bts [rbx], edx", &[0x0f, 0xab, 0x13], &[("rw", rbx - 12, 4)]);
    check("bt qword [rbx], 70", &[0x48, 0x0f, 0xba, 0x23, 70], &[("r", rbx, 8)]);
    check("vpermd zmm0{k1}, zmm1, [rax]", &[0x62, 0xf2, 0x75, 0x49, 0x36, 0x00], &[("r", rax, 64)]);
}

#[test]
fn other_accesses_have_their_shapes() {
    let check = |text: &str, code: &[u8], shape: Shape, bytes: u16| {
        let found = accesses(code);
        assert!(
            !found.is_empty() && found.iter().all(|at| (at.shape, at.bytes) == (shape, bytes)),
            "{text}: {found:?}"
        );
    };
    let (k1, signs) = (Mask::Opmask(Register::K1), Mask::Signs);
    check("rep movsq", &[0xf3, 0x48, 0xa5], Shape::Repeated, 8);
    check("xsavec [rax]", &[0x0f, 0xc7, 0x20], Shape::State { is_compact: true }, 576);
    let shape = Shape::Masked { mask: signs(Register::XMM2), lanes: 16 };
    check("maskmovdqu xmm1, xmm2", &[0x66, 0x0f, 0xf7, 0xca], shape, 1);
    let shape = Shape::Masked { mask: signs(Register::YMM1), lanes: 4 };
    check("vmaskmovpd [rax], ymm1, ymm2", &[0xc4, 0xe2, 0x75, 0x2f, 0x10], shape, 8);
    let shape = Shape::Masked { mask: k1, lanes: 64 };
    check("vmovdqu8 zmm0{k1}, [rax]", &[0x62, 0xf1, 0x7f, 0x49, 0x6f, 0x00], shape, 1);
    let shape = Shape::Packed { mask: k1, lanes: 16 };
    check("vcompressps [rax]{k1}, zmm0", &[0x62, 0xf2, 0x7d, 0x49, 0x8a, 0x00], shape, 4);
    let (mask, indices) = (signs(Register::XMM2), Register::XMM1);
    let shape = Shape::Scattered { mask, lanes: 2, indices, index_bytes: 4, scale: 8 };
    check("vgatherdpd xmm0, [rax + xmm1 * 8], xmm2", &[0xc4, 0xe2, 0xe9, 0x92, 0x04, 0xc8], shape, 8);
    let shape = Shape::Scattered { mask: k1, lanes: 8, indices: Register::ZMM1, index_bytes: 8, scale: 4 };
    check("vpscatterqd [rax + zmm1 * 4]{k1}, ymm0", &[0x62, 0xf2, 0x7d, 0x49, 0xa1, 0x04, 0x88], shape, 4);
}

#[test]
fn an_xsave_area_ends_with_its_last_component() {
    let describe = |component| if component == 2 { [256, 576, 0, 0] } else { [64, 1088, 0, 0] };
    assert_eq!(state_bytes(0b11, false, describe), 576);
    assert_eq!(state_bytes(0b10_0111, false, describe), 1152);
    assert_eq!(state_bytes(0b10_0111, true, describe), 896);
}
