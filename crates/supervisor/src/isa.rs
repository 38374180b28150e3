//! `abacist isa`.

use crate::arch;
use crate::cli::EngineOptions;
use crate::mix::{OutputOptions, Outputs};
use crate::record::Recorder;
use abacist_launch::{Outcome, show};
use abacist_protocol::store::Watches;
use abacist_report::mix::{Census, Demands, Verdict};
use abacist_report::{Filter, Layout, Profile};
use abacist_x86::cpu::Features;
use abacist_x86::describe::extension;

const EXIT_FAILED: u8 = 1;
const EPILOGUE: &str = "\
Threads, child processes and generated code are checked too. The report goes
to standard error when PROGRAM ends.

Exit status: 1 if a check fails; otherwise the program's own, 128+N after
signal N, 127 if it was not found, 126 if it cannot be executed, 125 for
abacist's own errors.";

/// List the extensions that a program used; fail on those that --cpu lacks
#[derive(clap::Parser)]
#[command(override_usage = "abacist isa [OPTIONS] [--] PROGRAM [ARGS]...", after_help = EPILOGUE)]
pub struct Options {
    /// Fail unless instructions of this extension ran, such as avx2, fma or avx512 (may be repeated)
    #[arg(long, value_name = "EXT", value_delimiter = ',', value_parser = parse_extension)]
    require: Vec<(String, Features)>,

    /// Judge only the code of these executables and libraries (may be repeated; * and ? are wildcards)
    #[arg(long, value_name = "GLOB")]
    object: Vec<String>,

    #[command(flatten)]
    outputs: OutputOptions,

    /// Show the N most frequent instructions that the processor lacks
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,

    #[command(flatten)]
    engine: EngineOptions,
}

fn parse_extension(name: &str) -> Result<(String, Features), &'static str> {
    match extension::named(name) {
        none if none == Features::default() => {
            Err("no extension has that name; `abacist isa PROGRAM` lists those that a program uses")
        }
        features => Ok((name.into(), features)),
    }
}

pub fn run(mut options: Options) -> Outcome {
    let outputs = Outputs::prepare(&options.outputs)?;
    options.engine.cpu_may_exceed_host = true;
    let demands @ Demands { cpu, .. } =
        &Demands { cpu: options.engine.cpu, required: options.require, host: arch::host_features() };
    let is_lacking = arch::is_lacking(*cpu);
    let (recording, status) =
        outputs.record("isa", &options.engine, (Watches::ILLEGAL, Recorder::flat()), vec![], is_lacking)?;

    let profile = Profile::new(&recording, &Filter { object: options.object, ..Filter::default() }, None)?;
    let census = Census::new(&profile)?;
    let verdict = Verdict::new(&census, census.all()?, demands);
    show(&verdict.text(&Layout { top: Some(options.top), ..Layout::default() }));
    outputs.write(&recording, || verdict.json().map(Vec::from))?;
    Ok(if verdict.passes() { status } else { EXIT_FAILED })
}
