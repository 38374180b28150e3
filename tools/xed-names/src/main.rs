//! Decodes every form of every instruction with both iced and XED, and prints what XED calls each of iced's codes.
//!
//! `cargo run > ../../crates/x86/src/xed/forms.txt`. The module beside that file describes the format.

#[path = "../../../crates/x86/src/xed/encodings.rs"]
mod encodings;
#[path = "../../../crates/x86/src/xed/variant.rs"]
mod variant;

use iced_x86::Instruction;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use xed_sys::*;

type Fields = [String; 7];

fn main() {
    // SAFETY: nothing else uses XED yet.
    unsafe { xed_tables_init() };
    let mut codes: BTreeMap<String, BTreeMap<char, Fields>> = BTreeMap::new();
    let mut seen = std::collections::HashSet::new();
    encodings::for_each(|instruction, bytes| {
        let key = (instruction.code(), variant::variant(instruction));
        if !seen.contains(&key)
            && let Some(fields) = describe(instruction, bytes)
        {
            seen.insert(key);
            codes.entry(format!("{:?}", key.0)).or_default().insert(key.1, fields);
        }
    });
    for (code, variants) in codes {
        print!("{code}");
        let first = variants.values().next().expect("a code has a variant");
        for (index, (variant, fields)) in variants.iter().enumerate() {
            let last_new = (0..fields.len()).rfind(|&at| index == 0 || fields[at] != first[at]).unwrap_or(0);
            print!("\t{variant}{}", fields[..=last_new].join(" "));
        }
        println!();
    }
}

fn describe(instruction: &Instruction, bytes: &[u8]) -> Option<Fields> {
    // SAFETY: XED reads no more of `bytes` than it is told, and is asked only about what it has decoded. The names
    // that it returns are static C strings.
    unsafe {
        let text = |name: *const c_char| CStr::from_ptr(name).to_string_lossy().into_owned();
        let decoded = &mut std::mem::zeroed();
        xed_decoded_inst_zero(decoded);
        xed_decoded_inst_set_mode(decoded, XED_MACHINE_MODE_LONG_64, XED_ADDRESS_WIDTH_64b);
        if xed_decode(decoded, bytes.as_ptr(), bytes.len() as u32) != XED_ERROR_NONE
            || xed_decoded_inst_get_length(decoded) as usize != instruction.len()
        {
            return None;
        }
        let decoded = &*decoded;
        let class = text(xed_iclass_enum_t2str(xed_decoded_inst_get_iclass(decoded)));
        let form = text(xed_iform_enum_t2str(xed_decoded_inst_get_iform_enum(decoded)));
        let category = xed_decoded_inst_get_category(decoded);
        let operands = xed_decoded_inst_noperands(decoded);

        let is_data = |&index: &u32| {
            let operand = xed_inst_operand(xed_decoded_inst_inst(decoded), index);
            xed_operand_operand_visibility(operand) == XED_OPVIS_EXPLICIT
                && xed_operand_name(operand) != XED_OPERAND_IMM0
                && xed_operand_width(operand) != XED_OPERAND_WIDTH_MSKW
        };
        let bits_of = |&index: &u32| xed_decoded_inst_operand_length_bits(decoded, index);
        let typed = match category {
            XED_CATEGORY_CONVERT | XED_CATEGORY_BROADCAST => (1..operands).rfind(is_data).unwrap_or(1),
            XED_CATEGORY_DATAXFER => (0..operands).filter(is_data).min_by_key(bits_of).unwrap_or(0),
            _ => (0..operands).find(is_data).unwrap_or(0),
        };
        let elements = (typed < operands).then(|| {
            let kind = match xed_decoded_inst_operand_element_type(decoded, typed) {
                XED_OPERAND_ELEMENT_TYPE_SINGLE | XED_OPERAND_ELEMENT_TYPE_DOUBLE => 'f',
                _ => 'i',
            };
            let bits = xed_decoded_inst_operand_element_size_bits(decoded, typed);
            format!("{kind}{bits}x{}", xed_decoded_inst_operand_elements(decoded, typed))
        });
        let attributes = [(XED_ATTRIBUTE_SIMD_SCALAR, 's'), (XED_ATTRIBUTE_MEMORY_FAULT_SUPPRESSION, 'f')];
        let attributes = attributes.iter().filter(|(which, _)| xed_decoded_inst_get_attribute(decoded, *which) != 0);
        Some([
            form.strip_prefix(&class).map_or(format!("={form}"), Into::into),
            attributes.map(|(_, letter)| letter).collect(),
            elements.unwrap_or_default(),
            class,
            text(xed_category_enum_t2str(category)),
            text(xed_extension_enum_t2str(xed_decoded_inst_get_extension(decoded))),
            text(xed_isa_set_enum_t2str(xed_decoded_inst_get_isa_set(decoded))),
        ])
    }
}
