//! Which processor this is, from `/proc/cpuinfo`.

use crate::Kernel;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    Intel { family: u8, model: u8 },
    Amd { family: u8, model: u8 },
    Arm { implementer: u16, part: u16 },
    Other,
}

#[derive(Clone, Debug)]
pub struct Processor {
    pub name: String,
    pub design: Design,
    /// Only x86 processors say so.
    pub is_virtual: bool,
}

impl Processor {
    /// The one that is `cpu`, since a machine may have several designs.
    pub fn of(kernel: &dyn Kernel, cpu: u32) -> Self {
        fn find<'a>(text: &'a str, label: &str) -> Option<&'a str> {
            let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
            pairs.find(|(key, _)| key.trim() == label).map(|(_, value)| value.trim())
        }
        let (cpuinfo, number) = (kernel.read("/proc/cpuinfo").unwrap_or_default(), cpu.to_string());
        let own = cpuinfo.split("\n\n").find(|text| find(text, "processor") == Some(&number)).unwrap_or(&cpuinfo);
        let field = |label| find(own, label);
        let decimal = |label| field(label)?.parse().ok();
        let hexadecimal = |label| u16::from_str_radix(field(label)?.strip_prefix("0x")?, 16).ok();
        let x86 = decimal("cpu family").zip(decimal("model"));
        let design = match (field("vendor_id"), x86, hexadecimal("CPU implementer").zip(hexadecimal("CPU part"))) {
            (Some("GenuineIntel"), Some((family, model)), _) => Design::Intel { family, model },
            (Some("AuthenticAMD"), Some((family, model)), _) => Design::Amd { family, model },
            (_, _, Some((implementer, part))) => Design::Arm { implementer, part },
            _ => Design::Other,
        };
        let name = match (field("model name"), design) {
            (_, Design::Arm { implementer, part }) => format!("Arm core {part:#05x} of implementer {implementer:#04x}"),
            (name, _) => name.unwrap_or("an unknown processor").into(),
        };
        let is_virtual = field("flags").is_some_and(|flags| flags.split(' ').any(|flag| flag == "hypervisor"));
        Self { name, design, is_virtual }
    }

    /// A name for the model that is fit for a file. A hypervisor changes what counters do, so it is a part of it.
    pub fn key(&self) -> String {
        let model = match self.design {
            Design::Intel { family, model } => format!("intel-{family:02x}-{model:02x}"),
            Design::Amd { family, model } => format!("amd-{family:02x}-{model:02x}"),
            Design::Arm { implementer, part } => format!("arm-{implementer:02x}-{part:03x}"),
            Design::Other => self.name.replace(|character: char| !character.is_ascii_alphanumeric(), "-"),
        };
        model + if self.is_virtual { "-virtual" } else { "" }
    }
}
