//! The conditions that a program runs under: which processor it sees.

use crate::arch;
use crate::cli::EngineOptions;
use crate::collect::Run;
use crate::error::{Error, Result};
use abacist_protocol::store::Settings;
use abacist_x86::cpu::{self, Features, MODELS, Model};

pub struct Conditions {
    /// With what the host can run.
    cpu: Option<(&'static Model, Features)>,
}

impl Conditions {
    pub fn new(options: &EngineOptions) -> Result<Self> {
        let cpu = options.cpu.map(|model| (model, arch::host_features()));
        if let Some((model, host)) = cpu.filter(|_| !options.cpu_may_exceed_host) {
            require_host_can_be(model, host)?;
        }
        Ok(Self { cpu })
    }

    pub fn apply_to(&self, settings: Settings) -> Settings {
        let (cpu, host_features) = self.cpu.map_or_else(Default::default, |(model, host)| (model.number(), host.0));
        Settings { cpu, host_features, ..settings }
    }

    pub fn describe(&self, run: &mut Run) {
        let cpu = self.cpu.map_or_else(arch::host_name, |(model, host)| {
            let (hidden, lacking) = (host.minus(model.features), model.beyond(host));
            let lacking = if lacking.is_empty() { String::new() } else { format!(", without {lacking}") };
            let hidden = if hidden.is_empty() { String::new() } else { format!(" Hidden from it: {hidden}.") };
            run.notes.insert(format!("The program saw the processor {}{lacking}.{hidden}", model.name));
            format!("{}, version {}{lacking}", model.name, cpu::VERSION)
        });
        run.conditions.insert("cpu".into(), cpu);
    }
}

fn require_host_can_be(model: &'static Model, host: Features) -> Result<()> {
    let lacking = model.beyond(host);
    if lacking.is_empty() {
        return Ok(());
    }
    let nearest = model.nearest_within(host).unwrap_or(&MODELS[0]).name;
    Err(Error::HostFallsShort { model: model.name, lacking, nearest })
}

/// For `--cpu`.
pub fn parse_model(name: &str) -> std::result::Result<&'static Model, String> {
    Model::named(name).ok_or_else(|| {
        let names: Vec<_> = MODELS.iter().map(|model| model.name).collect();
        let lines: Vec<_> = names.chunks(5).map(|line| line.join(" ")).collect();
        format!("no such model\nhelp: choose one of\n  {}", lines.join("\n  "))
    })
}
