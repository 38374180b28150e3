//! The PMUs that the kernel describes in sysfs, and the terms that go between their slashes.

use super::{Catalog, Event, Meaning, Part, Problem, Reach, generic, glob, syntax, unknown};
use crate::{Attr, Kernel, parse_cpu_list};
use abacist_meter::perf::DEVICES;
use perf_event_open_sys::bindings::PERF_TYPE_RAW;

const CONFIG_WORDS: [&str; 4] = ["config", "config1", "config2", "config3"];

pub struct Pmu {
    pub name: String,
    kind: u32,
    pub reach: Reach,
    /// Arm's cores and hybrid ones say which CPUs they are.
    lists_cpus: bool,
}

pub fn discover(kernel: &dyn Kernel) -> Vec<Pmu> {
    let describe = |name: String| {
        let read = |file| kernel.read(&format!("{DEVICES}/{name}/{file}")).ok();
        let kind = read("type")?.parse().ok()?;
        let reach = match read("cpus").and_then(|list| parse_cpu_list(&list)) {
            Some(cpus) => Reach::OneKindOfCore { kind, kinds: 0, cpus },
            None => read("cpumask").and_then(|list| parse_cpu_list(&list)).map_or(Reach::Everywhere, Reach::Uncore),
        };
        Some(Pmu { lists_cpus: matches!(reach, Reach::OneKindOfCore { .. }), name, kind, reach })
    };
    let mut pmus: Vec<Pmu> = kernel.list(DEVICES).unwrap_or_default().into_iter().filter_map(describe).collect();
    let core_kinds = pmus.iter().filter(|pmu| pmu.lists_cpus).count();
    for pmu in &mut pmus {
        match &mut pmu.reach {
            Reach::OneKindOfCore { .. } if core_kinds == 1 => pmu.reach = Reach::Everywhere,
            Reach::OneKindOfCore { kinds, .. } => *kinds = core_kinds,
            _ => {}
        }
    }
    pmus
}

impl Pmu {
    pub fn is_core(&self) -> bool {
        self.lists_cpus || self.name == "cpu"
    }

    /// `imc` and `uncore_imc` both stand for `uncore_imc_0`, `uncore_imc_1` and so on.
    pub fn answers_to(&self, pattern: &str) -> bool {
        let numbered = self.name.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
        let family = numbered.map_or(&*self.name, |(family, _)| family);
        [&*self.name, family].iter().any(|name| glob(pattern, name) || name.strip_prefix("uncore_") == Some(pattern))
    }

    pub fn aliases(&self, kernel: &dyn Kernel) -> Vec<String> {
        self.list(kernel, "events").into_iter().filter(|name| !name.contains('.')).collect()
    }

    /// Directs a generic or raw event at this PMU.
    pub fn adopt(&self, mut attr: Attr) -> Part {
        if attr.kind == PERF_TYPE_RAW {
            attr.kind = self.kind;
        } else if matches!(self.reach, Reach::OneKindOfCore { .. }) {
            attr.config[0] |= u64::from(self.kind) << 32;
        }
        Part { attr, reach: self.reach.clone() }
    }

    pub fn event_named(&self, catalog: &Catalog, name: &str) -> Result<Option<Event>, Problem> {
        self.expansion(catalog, name)?.map(|_| self.event(catalog, name)).transpose()
    }

    pub fn event(&self, catalog: &Catalog, terms: &str) -> Result<Event, Problem> {
        let part = Part { attr: Attr::new(self.kind, 0), reach: self.reach.clone() };
        let mut event = Event { is_of_core_pmu: self.is_core(), ..Event::new(Meaning::Other, vec![part]) };
        let mut fields = Vec::new();
        for term in syntax::split_commas(terms).into_iter().filter(|term| !term.is_empty()) {
            let generic = generic::find(term).filter(|(_, attr)| attr.is_some_and(|attr| generic::is_on_core(&attr)));
            if let Some(name) = term.strip_prefix("name=") {
                event.name = name.trim_matches('\'').into();
            } else if let Some((meaning, Some(attr))) = generic.filter(|_| self.is_core()) {
                (event.meaning, event.parts[0]) = (meaning, self.adopt(attr));
            } else if let Some(expansion) = self.expansion(catalog, term)? {
                // The user's own terms come later, and so win.
                fields.splice(..0, expansion.split(',').map(String::from));
                let detail = |suffix| self.read(catalog.kernel, &format!("events/{}.{suffix}", term.to_lowercase()));
                event.scale = detail("scale").and_then(|scale| scale.parse().ok()).unwrap_or(1.0);
                event.unit = detail("unit").unwrap_or_default();
            } else {
                fields.push(term.into());
            }
        }
        let fields: Vec<_> = fields.iter().map(|field| field.split_once('=').unwrap_or((field, "1"))).collect();
        for (index, (key, value)) in fields.iter().enumerate() {
            if !fields[index + 1..].iter().any(|(later, _)| later == key) {
                self.set_field(catalog.kernel, &mut event.parts[0].attr, key.trim(), value.trim())?;
            }
        }
        Ok(event)
    }

    /// The terms that a name of the kernel's or the vendor's stands for.
    fn expansion(&self, catalog: &Catalog, name: &str) -> Result<Option<String>, Problem> {
        let name = name.to_lowercase();
        if name.contains(['=', '/']) {
            return Ok(None);
        }
        let own = self.read(catalog.kernel, &format!("events/{name}")).filter(|_| !name.contains('.'));
        if own.is_some() || !self.is_core() {
            return Ok(own);
        }
        let mut events = catalog.vendor_events()?.iter();
        Ok(events.find(|event| event.name == name && event.is_for(&self.name)).map(|event| event.terms.clone()))
    }

    fn set_field(&self, kernel: &dyn Kernel, attr: &mut Attr, key: &str, value: &str) -> Result<(), Problem> {
        let format = match key {
            // These say how to sample, which counting does not.
            "period" | "freq" => return Ok(()),
            _ if CONFIG_WORDS.contains(&key) => format!("{key}:0-63"),
            _ => self.read(kernel, &format!("format/{key}")).ok_or_else(|| {
                unknown(
                    &format!("{} term", self.name),
                    key,
                    [self.list(kernel, "format"), self.aliases(kernel), vec!["config".into()]].concat(),
                )
            })?,
        };
        let not_a_number =
            || Problem::new(format!("{key} needs a number"), format!("write {key}=N, in decimal or after 0x"));
        let mut left = syntax::number(value).ok_or_else(not_a_number)?;
        let unreadable =
            || Problem::new(format!("the kernel gives {key} the unknown format {format}"), "set config= instead");
        let (word, bits) = format.split_once(':').ok_or_else(unreadable)?;
        let word = CONFIG_WORDS.iter().position(|known| *known == word).ok_or_else(unreadable)?;
        let bits = parse_cpu_list(bits).filter(|bits| bits.iter().all(|&bit| bit < 64)).ok_or_else(unreadable)?;
        for bit in &bits {
            attr.config[word] |= (left & 1) << bit;
            left >>= 1;
        }
        match left {
            0 => Ok(()),
            _ => Err(Problem::new(format!("{value} is too big for {key}"), format!("it has {} bits", bits.len()))),
        }
    }

    fn read(&self, kernel: &dyn Kernel, file: &str) -> Option<String> {
        kernel.read(&format!("{DEVICES}/{}/{file}", self.name)).ok()
    }

    fn list(&self, kernel: &dyn Kernel, directory: &str) -> Vec<String> {
        kernel.list(&format!("{DEVICES}/{}/{directory}", self.name)).unwrap_or_default()
    }
}
