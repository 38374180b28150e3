//! The table of processors. The caches are those of a typical part. A change to a row needs a new [`super::VERSION`].

use super::Strings::{Fast, FastShort, Plain};
use super::Vendor::{Amd, Intel};
use super::{Cache, Model, Sde, Signature, extensions};

macro_rules! models {
    ($(
        $name:literal [$($alias:literal)*] $(($knob:literal $chip:literal))? $features:ident, $strings:ident,
        $vendor:ident $family:literal $model:literal $stepping:literal, $($kib:literal / $ways:literal)*;
    )*) => {
        &[$(Model {
            name: $name,
            aliases: &[$($alias),*],
            sde: models!(@sde $($knob $chip)?),
            features: extensions::$features,
            strings: $strings,
            vendor: $vendor,
            signature: Signature { family: $family, model: $model, stepping: $stepping },
            caches: &[$(Cache { kib: $kib, ways: $ways }),*],
        }),*]
    };
    (@sde) => { None };
    (@sde $knob:literal $chip:literal) => { Some(Sde { knob: $knob, chip: $chip }) };
}

/// Names are the compilers'. The levels pose as Intel's, since libraries distrust a vendor that they do not know.
pub static MODELS: &[Model] = models! {
    "x86-64-v1" ["x86-64"] V1, Plain, Intel 15 0x02 9, 32/8 32/8 1024/8;
    "x86-64-v2" [] V2, Plain, Intel 6 0x1a 5, 32/8 32/8 256/8 8192/16;
    "x86-64-v3" [] V3, Fast, Intel 6 0x3c 3, 32/8 32/8 256/8 8192/16;
    "x86-64-v4" [] V4, Fast, Intel 6 0x55 4, 32/8 32/8 1024/16 16384/16;

    "nocona" ["prescott"] ("p4p" "P4PRESCOTT") PRESCOTT, Plain, Intel 15 0x04 3, 16/8 16/8 2048/8;
    "core2" [] ("mrm" "MEROM") MEROM, Plain, Intel 6 0x0f 6, 32/8 32/8 4096/16;
    "penryn" [] ("pnr" "PENRYN") PENRYN, Plain, Intel 6 0x17 6, 32/8 32/8 6144/24;
    "nehalem" ["corei7"] ("nhm" "NEHALEM") NEHALEM, Plain, Intel 6 0x1a 5, 32/8 32/4 256/8 8192/16;
    "westmere" [] ("wsm" "WESTMERE") WESTMERE, Plain, Intel 6 0x2c 2, 32/8 32/4 256/8 12288/16;
    "sandybridge" [] ("snb" "SANDYBRIDGE") SANDY_BRIDGE, Plain, Intel 6 0x2a 7, 32/8 32/8 256/8 8192/16;
    "ivybridge" [] ("ivb" "IVYBRIDGE") IVY_BRIDGE, Fast, Intel 6 0x3a 9, 32/8 32/8 256/8 8192/16;
    "haswell" [] ("hsw" "HASWELL") HASWELL, Fast, Intel 6 0x3c 3, 32/8 32/8 256/8 8192/16;
    "broadwell" [] ("bdw" "BROADWELL") BROADWELL, Fast, Intel 6 0x47 1, 32/8 32/8 256/8 6144/12;
    "skylake" ["kabylake" "coffeelake" "cometlake"] ("skl" "SKYLAKE") SKYLAKE, Fast,
        Intel 6 0x5e 3, 32/8 32/8 256/4 8192/16;
    "skylake-avx512" [] ("skx" "SKYLAKE_SERVER") SKYLAKE_SERVER, Fast, Intel 6 0x55 4, 32/8 32/8 1024/16 39424/11;
    "cascadelake" [] ("clx" "CASCADE_LAKE") CASCADE_LAKE, Fast, Intel 6 0x55 7, 32/8 32/8 1024/16 39424/11;
    "cooperlake" [] ("cpx" "COOPER_LAKE") COOPER_LAKE, Fast, Intel 6 0x55 11, 32/8 32/8 1024/16 39424/11;
    "cannonlake" [] ("cnl" "CANNONLAKE") CANNON_LAKE, Fast, Intel 6 0x66 3, 32/8 32/8 256/4 4096/16;
    "icelake-client" [] ("icl" "ICE_LAKE") ICE_LAKE, FastShort, Intel 6 0x7e 5, 48/12 32/8 512/8 8192/16;
    "icelake-server" [] ("icx" "ICE_LAKE_SERVER") ICE_LAKE_SERVER, FastShort,
        Intel 6 0x6a 6, 48/12 32/8 1280/20 61440/12;
    "tigerlake" [] ("tgl" "TIGER_LAKE") TIGER_LAKE, FastShort, Intel 6 0x8c 1, 48/12 32/8 1280/20 12288/12;
    "rocketlake" [] ICE_LAKE, FastShort, Intel 6 0xa7 1, 48/12 32/8 512/8 16384/16;
    "alderlake" [] ("adl" "ALDER_LAKE") ALDER_LAKE, FastShort, Intel 6 0x97 2, 48/12 32/8 1280/10 30720/12;
    "raptorlake" [] ("rpl" "RAPTOR_LAKE") ALDER_LAKE, FastShort, Intel 6 0xb7 1, 48/12 32/8 2048/16 36864/12;
    "meteorlake" [] ("mtl" "METEOR_LAKE") ALDER_LAKE, FastShort, Intel 6 0xaa 4, 48/12 64/16 2048/16 24576/12;
    "arrowlake-s" [] ("arl" "ARROW_LAKE") ARROW_LAKE, FastShort, Intel 6 0xc6 2, 48/12 64/16 3072/12 36864/12;
    "lunarlake" [] ("lnl" "LUNAR_LAKE") ARROW_LAKE, FastShort, Intel 6 0xbd 1, 48/12 64/16 2560/10 12288/12;
    "pantherlake" [] ("ptl" "PANTHER_LAKE") PANTHER_LAKE, FastShort, Intel 6 0xcc 2, 48/12 64/16 3072/12 18432/12;
    "sapphirerapids" [] ("spr" "SAPPHIRE_RAPIDS") SAPPHIRE_RAPIDS, FastShort,
        Intel 6 0x8f 8, 48/12 32/8 2048/16 107520/15;
    "emeraldrapids" [] ("emr" "EMERALD_RAPIDS") SAPPHIRE_RAPIDS, FastShort,
        Intel 6 0xcf 2, 48/12 32/8 2048/16 327680/20;
    "graniterapids" [] ("gnr" "GRANITE_RAPIDS") GRANITE_RAPIDS, FastShort,
        Intel 6 0xad 1, 48/12 64/16 2048/16 491520/16;
    "diamondrapids" [] ("dmr" "DIAMOND_RAPIDS") DIAMOND_RAPIDS, FastShort,
        Intel 19 0x01 0, 48/12 64/16 2048/16 491520/16;

    "saltwell" ["bonnell" "atom"] ("slt" "SALTWELL") SALTWELL, Plain, Intel 6 0x36 1, 24/6 32/8 512/8;
    "silvermont" [] ("slm" "SILVERMONT") SILVERMONT, Fast, Intel 6 0x37 8, 24/6 32/8 1024/16;
    "goldmont" [] ("glm" "GOLDMONT") GOLDMONT, Fast, Intel 6 0x5c 9, 24/6 32/8 1024/16;
    "goldmont-plus" [] ("glp" "GOLDMONT_PLUS") GOLDMONT_PLUS, Fast, Intel 6 0x7a 1, 24/6 32/8 4096/16;
    "tremont" [] ("tnt" "TREMONT") TREMONT, Fast, Intel 6 0x86 5, 32/8 32/8 4608/18 15360/15;
    "sierraforest" [] ("srf" "SIERRA_FOREST") SIERRA_FOREST, FastShort, Intel 6 0xaf 3, 32/8 64/8 4096/16 110592/12;
    "grandridge" [] ("grr" "GRAND_RIDGE") SIERRA_FOREST, FastShort, Intel 6 0xb6 4, 32/8 64/8 4096/16;
    "clearwaterforest" [] ("cwf" "CLEARWATER_FOREST") CLEARWATER_FOREST, FastShort,
        Intel 6 0xdd 0, 32/8 64/8 4096/16 589824/12;
    "knl" ["knights-landing"] ("knl" "KNL") KNIGHTS_LANDING, Fast, Intel 6 0x57 1, 32/8 32/8 1024/16;
    "knm" ["knights-mill"] ("knm" "KNM") KNIGHTS_MILL, Fast, Intel 6 0x85 0, 32/8 32/8 1024/16;

    "k8" ["opteron" "athlon64"] K8, Plain, Amd 15 0x05 8, 64/2 64/2 1024/16;
    "amdfam10" ["k10" "barcelona"] K10, Plain, Amd 16 0x02 3, 64/2 64/2 512/16 2048/32;
    "btver1" ["bobcat"] BOBCAT, Plain, Amd 20 0x01 0, 32/8 32/2 512/16;
    "btver2" ["jaguar"] JAGUAR, Plain, Amd 22 0x00 1, 32/8 32/2 2048/16;
    "bdver1" ["bulldozer"] BULLDOZER, Plain, Amd 21 0x01 2, 16/4 64/2 2048/16 8192/64;
    "bdver2" ["piledriver"] PILEDRIVER, Plain, Amd 21 0x02 0, 16/4 64/2 2048/16 8192/64;
    "bdver3" ["steamroller"] STEAMROLLER, Plain, Amd 21 0x30 1, 16/4 96/3 2048/16;
    "bdver4" ["excavator"] EXCAVATOR, Plain, Amd 21 0x60 1, 32/8 96/3 1024/16;
    "znver1" ["zen" "zen1" "naples"] ZEN, Plain, Amd 23 0x01 2, 32/8 64/4 512/8 8192/16;
    "znver2" ["zen2" "rome"] ZEN_2, Plain, Amd 23 0x31 0, 32/8 32/8 512/8 16384/16;
    "znver3" ["zen3" "milan"] ZEN_3, FastShort, Amd 25 0x01 1, 32/8 32/8 512/8 32768/16;
    "znver4" ["zen4" "genoa"] ZEN_4, FastShort, Amd 25 0x11 1, 32/8 32/8 1024/8 32768/16;
    "znver5" ["zen5" "turin"] ZEN_5, FastShort, Amd 26 0x02 1, 48/12 32/8 1024/16 32768/16;
};
