//! What `mix` and `isa` add to the JSON report.

use crate::mix::{self, Census, Executed, Histogram, Verdict, Work};
use crate::{ChosenThread, Profile, Result};
use abacist_recording::FunctionId;
use serde::ser::{Serialize, SerializeMap, Serializer};

const HOT_BLOCKS: usize = 50;

struct Counts<'a>(&'a Histogram);

impl Serialize for Counts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.rows.iter().map(|(label, count)| (label, count)))
    }
}

/// It serializes as all but its [figures](Self::figures), which go with the metrics.
pub struct Breakdown {
    work: Work,
    histograms: Vec<Histogram>,
}

impl Breakdown {
    fn of(executed: &[Executed]) -> Self {
        Self { work: Work::of(executed), histograms: mix::histograms(executed) }
    }

    pub fn figures<'a>(&self) -> impl Iterator<Item = (&'a str, u64)> + use<'a> {
        self.work.figures().map(|(key, figure)| (key as &str, figure))
    }
}

impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("arithmetic_intensity", &self.work.arithmetic_intensity())?;
        self.histograms.iter().try_for_each(|histogram| map.serialize_entry(histogram.key, &Counts(histogram)))?;
        map.end()
    }
}

#[derive(serde::Serialize)]
pub struct Overall<'a> {
    #[serde(flatten)]
    pub breakdown: Breakdown,
    blocks: Vec<Block<'a>>,
}

#[derive(serde::Serialize)]
struct Block<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    executions: u64,
    instructions: u64,
    flops: Option<u64>,
    #[serde(flatten)]
    breakdown: Breakdown,
    disassembly: Vec<String>,
}

#[derive(serde::Serialize)]
struct Place<'a> {
    function: &'a str,
    object: &'a str,
    address: String,
    file: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> Place<'a> {
    fn of<'b: 'a>(census: &Census<'b>, executed: &Executed) -> Self {
        let (profile, (file, line)) = (census.profile, census.line(executed).unzip());
        let (function, object) = (profile.name(executed.function), profile.object_path(executed.function));
        Self { function, object, address: format!("{:#x}", executed.address), file, line }
    }
}

pub struct Parts<'a> {
    census: Census<'a>,
    executed: Vec<Executed>,
}

impl<'a> Parts<'a> {
    pub fn if_recorded(profile: &'a Profile<'a>) -> Result<Option<Self>> {
        Census::if_tallied(profile).map(|census| Ok(Self { executed: census.all()?, census })).transpose()
    }

    pub fn overall(&self) -> Overall<'a> {
        let blocks = mix::hot_blocks(&self.executed, HOT_BLOCKS).into_iter().map(|block| {
            let breakdown = Breakdown::of(block);
            Block {
                place: Place::of(&self.census, &block[0]),
                executions: block[0].count,
                instructions: breakdown.work.instructions,
                flops: breakdown.work.flops(),
                breakdown,
                disassembly: block.iter().map(|executed| self.census.disassemble(executed)).collect(),
            }
        });
        Overall { breakdown: Breakdown::of(&self.executed), blocks: blocks.collect() }
    }

    pub fn function(&self, function: FunctionId) -> Breakdown {
        Breakdown::of(mix::of_function(&self.executed, function))
    }

    pub fn thread(&self, chosen: &ChosenThread<'a>) -> Option<Breakdown> {
        self.census.of_thread(chosen).map(|executed| Breakdown::of(&executed))
    }
}

#[derive(serde::Serialize)]
pub struct Judged<'a> {
    passed: bool,
    cpu: Option<&'a str>,
    lowest_level: Option<&'a str>,
    extensions: serde_json::Map<String, serde_json::Value>,
    violations: Vec<Violation<'a>>,
    requirements: Vec<Required<'a>>,
}

#[derive(serde::Serialize)]
struct Violation<'a> {
    mnemonic: &'a str,
    extension: &'a str,
    count: u64,
    #[serde(flatten)]
    place: Place<'a>,
    disassembly: String,
}

#[derive(serde::Serialize)]
struct Required<'a> {
    extension: &'a str,
    count: u64,
}

impl<'a> Judged<'a> {
    pub fn new<'b: 'a>(verdict: &'a Verdict<'b>) -> Self {
        let violations = verdict.violations.iter().map(|mix::Finding { executed, extension }| Violation {
            mnemonic: &executed.description.mnemonic,
            extension,
            count: executed.count,
            place: Place::of(verdict.census, executed),
            disassembly: verdict.census.disassemble(executed),
        });
        let requirements = verdict.requirements.iter().map(|it| Required { extension: &it.name, count: it.count() });
        let extensions = mix::extensions(&verdict.executed).rows.into_iter();
        Self {
            passed: verdict.passes(),
            cpu: verdict.cpu.map(|model| model.name),
            lowest_level: verdict.level,
            extensions: extensions.map(|(name, count)| (name, count.into())).collect(),
            violations: violations.collect(),
            requirements: requirements.collect(),
        }
    }
}
