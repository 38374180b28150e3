//! What Intel's decoder, XED, calls an instruction. SDE's formats use its names. The engine must not call this.
//!
//! `tools/xed-names` writes `forms.txt`, and `NOTICE` gives its licence. It has a line for each of iced's codes, in
//! order of name, so it is searched as it is. After a tab comes each [variant](variant::variant): its letter, and
//! then the fields of [`Form`] with a space between. Those left off the end are as in the first variant.

#[cfg(test)]
pub(crate) mod encodings;
mod variant;

pub(crate) use variant::variant;

use alloc::format;
use alloc::string::String;
use core::cmp::Ordering;
use iced_x86::Instruction;

const FORMS: &str = include_str!("forms.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    /// What the iform adds to the class, or `=` and the whole of it.
    operands: &'static str,
    attributes: &'static str,
    elements: &'static str,
    pub class: &'static str,
    pub category: &'static str,
    pub extension: &'static str,
    pub isa_set: &'static str,
}

/// Those of the source for a conversion or broadcast, of the narrower side for a move, and else of the first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    /// Single or double precision.
    pub are_floats: bool,
    pub bits: u32,
    pub count: u32,
}

impl Form {
    /// XED's own name for what it cannot decode.
    pub const INVALID: Self = Self::from_fields(["", "", "", "INVALID", "INVALID", "INVALID", "INVALID"]);

    /// It takes about a microsecond, so keep the answer.
    pub fn of(instruction: &Instruction) -> Self {
        let line = find_line(&format!("{:?}", instruction.code()));
        let variants = || line.into_iter().flat_map(|line| line.split('\t'));
        let Some(own) = variants().find(|fields| fields.starts_with(variant(instruction))) else {
            return Self::INVALID;
        };
        let mut fields = [""; 7];
        for variant in variants().take(1).chain([own]) {
            fields.iter_mut().zip(variant[1..].split(' ')).for_each(|(field, text)| *field = text);
        }
        Self::from_fields(fields)
    }

    const fn from_fields(fields: [&'static str; 7]) -> Self {
        let [operands, attributes, elements, class, category, extension, isa_set] = fields;
        Self { operands, attributes, elements, class, category, extension, isa_set }
    }

    pub fn iform(&self) -> String {
        self.operands.strip_prefix('=').map_or_else(|| [self.class, self.operands].concat(), Into::into)
    }

    /// Whether it works on one element of a vector register.
    pub fn is_scalar(&self) -> bool {
        self.attributes.contains('s')
    }

    /// Whether it leaves alone the memory of lanes that its AVX-512 mask turns off.
    #[cfg(test)]
    pub(crate) fn skips_masked_memory(&self) -> bool {
        self.attributes.contains('f')
    }

    pub fn elements(&self) -> Option<Elements> {
        let (kind, sizes) = self.elements.split_at_checked(1)?;
        let (bits, count) = sizes.split_once('x')?;
        Some(Elements { are_floats: kind == "f", bits: bits.parse().ok()?, count: count.parse().ok()? })
    }
}

/// What follows `code` on its line.
fn find_line(code: &str) -> Option<&'static str> {
    let mut lines = FORMS;
    while !lines.is_empty() {
        let (before, from) = lines.split_at(lines[..lines.len() / 2].rfind('\n').map_or(0, |end| end + 1));
        let (line, after) = from.split_once('\n')?;
        let (name, variants) = line.split_once('\t')?;
        lines = match code.cmp(name) {
            Ordering::Less => before,
            Ordering::Equal => return Some(variants),
            Ordering::Greater => after,
        };
    }
    None
}
