//! Which instructions are floating-point operations.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Half,
    Single,
    Double,
    /// The x87's.
    Extended,
}

impl Precision {
    pub const ALL: [Self; 4] = [Self::Half, Self::Single, Self::Double, Self::Extended];

    pub fn name(self) -> &'static str {
        ["half", "single", "double", "extended"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flops {
    pub precision: Precision,
    pub per_lane: u32,
}

/// The operations that Intel's FP_ARITH events count, and their like in other extensions.
pub(super) fn flops(mnemonic: &str) -> Option<Flops> {
    let one = |precision| Some(Flops { precision, per_lane: 1 });
    if let Some(operation) = mnemonic.strip_prefix("pf") {
        let computes = matches!(operation, "add" | "sub" | "subr" | "mul" | "acc" | "nacc" | "pnacc" | "min" | "max");
        return one(Precision::Single).filter(|_| computes);
    }
    if let Some(operation) = mnemonic.strip_prefix('f') {
        let operation = operation.trim_start_matches('i').trim_end_matches(['p', 'r']);
        return one(Precision::Extended).filter(|_| matches!(operation, "add" | "sub" | "mul" | "div" | "sqrt"));
    }
    let (operation, suffix) = mnemonic.split_at_checked(mnemonic.len().checked_sub(2)?)?;
    let precision = match suffix {
        "ph" | "sh" => Precision::Half,
        "ps" | "ss" => Precision::Single,
        "pd" | "sd" => Precision::Double,
        _ => return None,
    };
    let per_lane = match operation.trim_start_matches('v').trim_end_matches(|end: char| end.is_ascii_digit()) {
        "add" | "sub" | "mul" | "div" | "sqrt" | "min" | "max" | "rcp" | "rsqrt" | "addsub" | "hadd" | "hsub" => 1,
        "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmaddsub" | "fmsubadd" | "dp" => 2,
        "dpbf" => 4,
        "fmulc" | "fcmulc" => 6,
        "fmaddc" | "fcmaddc" | "4fmadd" | "4fnmadd" => 8,
        _ => return None,
    };
    Some(Flops { precision, per_lane })
}
