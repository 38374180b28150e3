//! Disassembly. It goes by the recording's processor, not this machine's.

use crate::fit;
use abacist_recording::{Code, FunctionId, ObjectId, PositionId, Recording, Site, SiteId};
use abacist_x86::describe;
use foldhash::HashMap;
use iced_x86::{Formatter, IntelFormatter};

pub struct Disassembler<'a> {
    recording: &'a Recording,
    formatter: IntelFormatter,
    starts: HashMap<(ObjectId, u64), FunctionId>,
}

pub struct Instruction {
    pub site: SiteId,
    pub address: u64,
    pub text: String,
    pub follows_gap: bool,
    /// The place and text of its line, unless the instruction before has the same.
    pub new_line: Option<String>,
    /// The function whose start it calls or jumps to.
    pub target: Option<FunctionId>,
}

/// Writes instructions as all of abacist does.
pub struct Syntax(IntelFormatter);

impl Default for Syntax {
    fn default() -> Self {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_show_branch_size(false);
        options.set_space_after_operand_separator(true);
        options.set_first_operand_char_index(7);
        Self(formatter)
    }
}

impl Syntax {
    /// Of the instruction that `code` starts with.
    pub fn text(&mut self, code: &[u8], address: u64) -> String {
        let mut text = String::new();
        self.0.format(&describe::decode(code, address), &mut text);
        text
    }
}

impl<'a> Disassembler<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let functions = recording.catalog.functions.iter();
        let starts = functions.filter_map(|(id, function)| Some(((function.object, function.address?), id)));
        Self { recording, formatter: Syntax::default().0, starts: starts.collect() }
    }

    /// `sites` are in order of address.
    pub fn listing(&mut self, sites: &[SiteId]) -> Vec<Instruction> {
        let (mut position, mut next_address) = (None, None);
        let instructions = sites.iter().map(|&id| {
            let site = &self.recording.catalog.sites[id];
            let (text, len, target) = self.decode(site).unwrap_or_else(|| undecoded(site.code));
            let expected = next_address.replace(site.address.wrapping_add(len as u64));
            let follows_gap = expected.is_some_and(|expected| expected < site.address);
            let new_line = site.position.filter(|&new| position.replace(new) != Some(new)).map(|new| self.line(new));
            Instruction { site: id, address: site.address, text, follows_gap, new_line, target }
        });
        instructions.collect()
    }

    fn decode(&mut self, site: &Site) -> Option<(String, usize, Option<FunctionId>)> {
        let decoded = decode(site);
        if self.recording.schema.architecture != "x86_64" || decoded.is_invalid() {
            return None;
        }
        let mut text = String::new();
        self.formatter.format(&decoded, &mut text);
        let object = self.recording.catalog.functions[site.function].object;
        let target = Some(decoded.near_branch_target()).filter(|&target| target != 0);
        Some((text, decoded.len(), target.and_then(|target| self.starts.get(&(object, target)).copied())))
    }

    fn line(&self, position: PositionId) -> String {
        let position = self.recording.catalog.positions[position];
        let file = &self.recording.catalog.files[position.file];
        let text = file.lines.get(&position.line).map_or("", |text| text.trim());
        format!("{}:{}  {}", fit::file_name(&file.path), position.line, fit::expand_tabs(text))
    }
}

/// For a recording of x86-64 code.
#[inline]
pub fn decode(site: &Site) -> iced_x86::Instruction {
    describe::decode(site.code.bytes(), site.address)
}

fn undecoded(code: Code) -> (String, usize, Option<FunctionId>) {
    let digits: Vec<String> = code.bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    let text = if digits.is_empty() { "(not recorded)".into() } else { format!("(bytes {})", digits.join(" ")) };
    (text, digits.len(), None)
}
