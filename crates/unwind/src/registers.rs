//! Registers by their DWARF numbers.

const IS_X86: bool = cfg!(target_arch = "x86_64");

pub const FP: u16 = if IS_X86 { 6 } else { 29 };
pub const SP: u16 = if IS_X86 { 7 } else { 31 };
pub const PC: u16 = if IS_X86 { 16 } else { 32 };
/// Where a call leaves its return address, if not on the stack.
pub const LINK: Option<u16> = if IS_X86 { None } else { Some(30) };

/// Strips the signature that Arm's pointer authentication adds.
pub fn code_address(return_address: u64) -> u64 {
    if IS_X86 { return_address } else { return_address & ((1 << 48) - 1) }
}

#[derive(Clone, Copy, Debug)]
pub struct Registers {
    values: [u64; PC as usize + 1],
    /// A bit for each.
    known: u64,
}

impl Default for Registers {
    fn default() -> Self {
        Self { values: [0; _], known: 0 }
    }
}

impl Registers {
    pub fn get(&self, number: u16) -> Option<u64> {
        self.values.get(usize::from(number)).copied().filter(|_| self.known >> number & 1 != 0)
    }

    /// Vector registers play no part, and are passed over.
    pub fn set(&mut self, number: u16, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(number)) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
        }
    }

    pub fn with(mut self, number: u16, value: u64) -> Self {
        self.set(number, Some(value));
        self
    }
}

impl FromIterator<(u16, u64)> for Registers {
    fn from_iter<I: IntoIterator<Item = (u16, u64)>>(values: I) -> Self {
        values.into_iter().fold(Self::default(), |registers, (number, value)| registers.with(number, value))
    }
}
