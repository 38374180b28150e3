//! The processors that a guest can be told it runs on: what each executes, and how it answers CPUID.

mod extensions;
mod features;
mod leaves;
mod models;
#[cfg(test)]
mod tests;

pub use crate::cpuid::Answer;
pub use features::Features;
pub use iced_x86::CpuidFeature;
pub use leaves::Pose;
pub use models::MODELS;

/// Of the models' answers. Counts under two versions may differ.
pub const VERSION: u32 = 1;
/// The rate of the time stamp counter in a repeatable run.
pub const MEGAHERTZ: u64 = 2000;

#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub sde: Option<Sde>,
    pub features: Features,
    pub vendor: Vendor,
    /// First-level data, first-level instruction, second level and, if there is one, third level.
    pub caches: &'static [Cache],
    signature: Signature,
    strings: Strings,
}

/// What Intel SDE calls a model.
#[derive(Debug, PartialEq, Eq)]
pub struct Sde {
    /// Without its dash.
    pub knob: &'static str,
    pub chip: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Intel,
    Amd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub kib: u32,
    pub ways: u32,
}

impl Cache {
    pub const LINE_BYTES: u32 = 64;

    pub fn sets(self) -> u32 {
        self.kib * (1024 / Self::LINE_BYTES) / self.ways
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Signature {
    family: u32,
    model: u32,
    stepping: u32,
}

/// What a processor says of its REP MOVSB, by which libraries choose their `memcpy`.
#[derive(Debug, PartialEq, Eq)]
enum Strings {
    Plain,
    Fast,
    FastShort,
}

impl Model {
    /// By its name, an alias, or SDE's knob or chip name. Case, dashes and underscores do not matter.
    pub fn named(name: &str) -> Option<&'static Self> {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !b"-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
        }
        MODELS.iter().find(|model| model.names().any(|known| letters(known).eq(letters(name))))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let sde = self.sde.iter().flat_map(|sde| [sde.knob, sde.chip]);
        [self.name].into_iter().chain(self.aliases.iter().copied()).chain(sde)
    }

    /// Whether it executes that extension's instructions, even if it does not [announce](Features::announced) them.
    pub fn has(&self, feature: CpuidFeature) -> bool {
        self.features.has(feature)
    }

    /// LAHF and SAHF, which the decoder counts as the 8086's, are missing from the first 64-bit processors.
    pub fn has_lahf(&self) -> bool {
        self.has(CpuidFeature::SSE3)
    }

    /// What it would announce and `host` cannot run.
    pub fn beyond(&self, host: Features) -> Features {
        self.features.announced().minus(host)
    }

    /// The model that `host` can be and that differs least from this one: a level for a level, else a processor.
    pub fn nearest_within(&self, host: Features) -> Option<&'static Self> {
        let is_level = |model: &Self| model.name.starts_with("x86-64");
        let possible = MODELS.iter().filter(|other| other.beyond(host).is_empty());
        possible.min_by_key(|other| {
            let differences = self.beyond(other.features).iter().chain(other.beyond(self.features).iter()).count();
            (is_level(other) != is_level(self), other.vendor != self.vendor, differences)
        })
    }

    /// Stands for it in the run's settings, where 0 is the host.
    pub fn number(&self) -> u64 {
        MODELS.iter().position(|model| model.name == self.name).map_or(0, |index| index as u64 + 1)
    }

    pub fn numbered(number: u64) -> Option<&'static Self> {
        MODELS.get(number.checked_sub(1)? as usize)
    }
}
