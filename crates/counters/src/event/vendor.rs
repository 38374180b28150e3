//! Vendors' names for events, which the kernel does not know: a short built-in table, and the JSON lists that Intel
//! and the kernel's sources publish. An unknown processor gets nothing from the table, since codes change meaning.

use super::{Problem, syntax};
use crate::Design::{self, Amd, Intel};
use crate::{Kernel, Processor};
use serde_json::Value;

pub struct VendorEvent {
    /// In lower case.
    pub name: String,
    pub terms: String,
    /// Which kind of core, on a hybrid processor.
    pmu: Option<String>,
}

impl VendorEvent {
    pub fn is_for(&self, core_pmu: &str) -> bool {
        match &self.pmu {
            Some(pmu) => pmu == core_pmu,
            None => !core_pmu.starts_with("cpu_") || core_pmu == "cpu_core",
        }
    }
}

/// The user's files come first, and so win.
pub fn load(kernel: &dyn Kernel, files: Option<&str>) -> Result<Vec<VendorEvent>, Problem> {
    let mut events = Vec::new();
    if let Some(path) = files {
        let in_directory = |names: Vec<String>| {
            names.iter().filter(|name| name.ends_with(".json")).map(|name| format!("{path}/{name}")).collect()
        };
        for file in kernel.list(path).map_or(vec![path.into()], in_directory) {
            events.extend(from_file(kernel, &file)?);
        }
    }
    events.extend(core_name(Processor::of(kernel, 0).design).into_iter().flat_map(built_in));
    Ok(events)
}

fn core_name(design: Design) -> Option<&'static str> {
    Some(match design {
        Intel { family: 6, model: 0x3c | 0x3f | 0x45 | 0x46 } => "haswell",
        Intel { family: 6, model: 0x3d | 0x47 | 0x4f | 0x56 } => "broadwell",
        Intel { family: 6, model: 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6 } => "skylake",
        Intel { family: 6, model: 0x6a | 0x6c | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7 } => "icelake",
        Intel { family: 6, model: 0x8f | 0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0xcf } => "goldencove",
        Amd { family: 0x17, model: ..0x30 } => "zen1",
        Amd { family: 0x17, .. } => "zen2",
        Amd { family: 0x19, model: ..0x10 | 0x20..0x60 } => "zen3",
        Amd { family: 0x19, .. } => "zen4",
        Amd { family: 0x1a, model: ..0x30 | 0x40..0x50 | 0x60..0x80 } => "zen5",
        _ => return None,
    })
}

fn built_in(core: &str) -> Vec<VendorEvent> {
    let sections = include_str!("vendor.txt").split("\n[").skip(1).filter_map(|section| section.split_once(']'));
    let lines =
        sections.filter(|(cores, _)| cores.split(' ').any(|name| name == core)).flat_map(|(_, body)| body.lines());
    let event = |(name, terms): (&str, &str)| VendorEvent { name: name.into(), terms: terms.into(), pmu: None };
    lines.filter_map(|line| line.split_once(' ')).map(event).collect()
}

fn from_file(kernel: &dyn Kernel, file: &str) -> Result<Vec<VendorEvent>, Problem> {
    let unusable = |why: String| {
        let cure = "set ABACIST_EVENTS to this processor's JSON event list, or to a directory of them";
        Problem::new(format!("cannot use {file}: {why}"), cure)
    };
    let text = kernel.read(file).map_err(|errno| unusable(errno.to_string()))?;
    let document: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| unusable(error.to_string()))?;
    let entries = document.get("Events").unwrap_or(&document).as_array();
    // Intel names the kind of core in the file's name, and the kernel in each event.
    let is_atom = file.rsplit('/').next().is_some_and(|name| name.contains("mont_"));
    let is_hybrid = || kernel.list("/sys/bus/event_source/devices/cpu_atom").is_ok();
    let usual_pmu = (is_atom && is_hybrid()).then_some("cpu_atom");
    Ok(entries.into_iter().flatten().filter_map(|entry| from_entry(entry, usual_pmu)).collect())
}

/// `None` for a metric, and for an event that we could encode only in part.
fn from_entry(entry: &Value, usual_pmu: Option<&str>) -> Option<VendorEvent> {
    // Where a field lists alternatives, any one will do.
    let field = |key: &str| match entry.get(key) {
        Some(value) => syntax::number(value.as_str()?.split(',').next()?.trim()),
        None => Some(0),
    };
    let mask = field("UMask")? | (field("UMaskExt")? | field("UMask2")?) << 8;
    // Fixed counters are listed under code 0, but the kernel knows two of them by their programmable twins.
    let (code, mask) = match (field("EventCode")?, mask) {
        (0, 0) if entry.get("EventCode").is_none() => return None,
        (0, 1) => (0xc0, 0),
        (0, 2) => (0x3c, 0),
        other => other,
    };
    let register = match field("MSRIndex")? {
        0 => "",
        0x1a6 | 0x1a7 => "offcore_rsp",
        0x3f6 => "ldlat",
        0x3f7 => "frontend",
        _ => return None,
    };
    let extras = [
        ("umask", mask),
        ("cmask", field("CounterMask")?),
        ("inv", field("Invert")?),
        ("edge", field("EdgeDetect")?),
        ("any", field("AnyThread")?),
        ("eq", field("Equal")?),
        (register, field("MSRValue")?),
    ];
    let extras = extras.iter().filter(|(key, value)| !key.is_empty() && *value != 0);
    Some(VendorEvent {
        name: entry.get("EventName")?.as_str()?.to_lowercase(),
        terms: extras.fold(format!("event={code}"), |terms, (key, value)| format!("{terms},{key}={value}")),
        pmu: entry.get("Unit").and_then(Value::as_str).or(usual_pmu).map(String::from),
    })
}
