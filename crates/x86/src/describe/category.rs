//! Sorts instructions by what they do. XED's categories are the start, but many of those only name an extension.

use super::{Flops, Width};
use crate::xed::Form;
use iced_x86::{Instruction, Mnemonic};

const COMPARISONS: [&str; 3] = ["cmp", "comi", "test"];
const SHUFFLES: [&str; 10] = ["shuf", "perm", "unpck", "pack", "blend", "insert", "extract", "pinsr", "pextr", "align"];
const VECTOR_SHIFTS: [&str; 7] = ["psll", "psrl", "psra", "pshl", "pshr", "prol", "pror"];
const VECTOR_ARITHMETIC: [&str; 10] = ["add", "sub", "mul", "min", "max", "avg", "abs", "sad", "sign", "pdp"];

pub(super) fn category(
    instruction: &Instruction,
    mnemonic: &str,
    form: &Form,
    width: Width,
    flops: Option<Flops>,
) -> &'static str {
    let holds = |parts: &[&str]| parts.iter().any(|part| mnemonic.contains(part));
    match form.category {
        _ if flops.is_some() => "floating_point",
        _ if instruction.has_lock_prefix() || form.iform().starts_with("XCHG_MEM") => "atomic",
        _ if instruction.mnemonic() == Mnemonic::Lea => "address",
        _ if matches!(instruction.mnemonic(), Mnemonic::Popcnt | Mnemonic::Bswap) => "bits",
        "COND_BR" => "conditional_jump",
        "UNCOND_BR" => "jump",
        "CALL" | "RET" => "call_return",
        "PUSH" | "POP" => "push_pop",
        "NOP" | "WIDENOP" => "nop",
        "STRINGOP" | "STTNI" => "string",
        "KMASK" => "mask",
        "PREFETCH" | "PREFETCHWT1" => "prefetch",
        "SYSCALL" | "INTERRUPT" | "SYSTEM" | "XSAVE" | "XSAVEOPT" => "system",
        "AES" | "VAES" | "SHA" | "SHA512" | "PCLMULQDQ" | "VPCLMULQDQ" | "GFNI" => "cryptography",
        "GATHER" | "SCATTER" | "AVX2GATHER" => "gather_scatter",
        "CMOV" | "FCMOV" | "SETCC" => "select",
        "X87_ALU" => "other_x87",
        "CONVERT" => "convert",
        "SEMAPHORE" => "other",
        _ if holds(&COMPARISONS) => "compare",
        "BINARY" | "ADOX_ADCX" => "integer",
        "LOGICAL" | "LOGICAL_FP" => "logic",
        "SHIFT" | "ROTATE" => "shift",
        "BITBYTE" | "BMI1" | "BMI2" | "LZCNT" | "TBM" => "bits",
        "DATAXFER" | "BROADCAST" | "EXPAND" | "COMPRESS" => "move",
        _ if width == Width::None => "other",
        _ if holds(&SHUFFLES) => "shuffle",
        _ if holds(&VECTOR_SHIFTS) => "shift",
        _ if holds(&VECTOR_ARITHMETIC) => "integer",
        _ if holds(&["mov"]) => "move",
        _ => "other",
    }
}
