//! SDE's report of instructions that the chip lacks.

use crate::error::Result;
use crate::files::Files;
use crate::knobs::{Knobs, bad_value};
use crate::process::Process;
use abacist_launch::{printable, show};
use abacist_report::mix::{Demands, Executed, Finding, Verdict};
use abacist_report::{fit, put};
use abacist_x86::cpu::Model;

pub struct ChipCheck<'a> {
    knobs: &'a Knobs,
    pub model: &'static Model,
    files: Vec<Files>,
}

impl<'a> ChipCheck<'a> {
    /// `None` if nothing is to be checked.
    pub fn prepare(knobs: &'a Knobs) -> Result<Option<Self>> {
        let named = knobs.all("chip_check").last().map(|name| {
            name.to_str().and_then(Model::named).ok_or_else(|| bad_value("chip_check", name, "a chip such as NEHALEM"))
        });
        let Some(model) = named.transpose()?.or(knobs.chip).filter(|_| !knobs.is_on("chip_check_disable")) else {
            return Ok(None);
        };
        let emits = knobs.is_on("chip_check_emit_file") || knobs.is_given("chip_check_file");
        let mut files = Vec::from_iter(emits.then(|| Files::prepare(knobs, "chip_check_file")).transpose()?);
        // A run that passes writes none, so a directory that is not writable is no reason to refuse it.
        if knobs.is_on("chip_check_die") {
            files.extend(Files::prepare(knobs, "err_filename").ok());
        }
        Ok(Some(Self { knobs, model, files }))
    }

    fn is_checked(&self, process: &Process, executed: &Executed) -> bool {
        let (knobs, path, description) = (self.knobs, process.path(executed.function), &executed.description);
        let is_named = knobs.all("chip_check_image").any(|name| name == path || name == fit::file_name(path));
        let is_chosen = match (knobs.is_on("chip_check_exe_only"), knobs.is_given("chip_check_image")) {
            (false, false) => true,
            (executable, _) => is_named || (executable && process.is_in_executable(executed.function)),
        };
        let is_ignored =
            knobs.all("chip_check_ignore_isaset").any(|set| set.eq_ignore_ascii_case(description.form.isa_set));
        is_chosen && !is_ignored && description.mnemonic != "lzcnt"
    }

    /// Returns whether the run is to fail.
    pub fn report(&self, process: &Process) -> abacist_launch::Result<bool> {
        let (demands, dies) =
            (Demands { cpu: Some(self.model), ..Demands::default() }, self.knobs.is_on("chip_check_die"));
        let chip = self.model.sde.as_ref().map_or(self.model.name, |sde| sde.chip);
        let (mut text, mut seen) = (String::new(), foldhash::HashSet::default());
        for thread in &process.threads {
            let mut violations = Verdict::new(process.census, thread.executed.clone(), &demands).violations;
            violations.retain(|it| self.is_checked(process, &it.executed) && seen.insert(it.executed.site));
            for Finding { executed, .. } in &violations {
                put!(
                    text,
                    "TID {} SDE-{}: Executed instruction not valid for specified chip ({chip}): {:#x} {}",
                    thread.number,
                    if dies { "ERROR" } else { "WARNING" },
                    process.address(executed),
                    process.disassemble(executed),
                );
                put!(text, "Image: {}+{:#x}", printable(process.path(executed.function)), process.offset(executed));
                put!(text, "Function: {}", process.name(executed.function, true));
                process
                    .census
                    .line(executed)
                    .iter()
                    .for_each(|(file, line)| put!(text, "File: {}:{line}", printable(file)));
                let bytes = process.census.site(executed).code.bytes().iter().map(|byte| format!(" {byte:02x}"));
                put!(text, "Instruction bytes are:{}", bytes.collect::<String>());
            }
        }
        if text.is_empty() {
            return Ok(false);
        }
        if self.knobs.is_on("chip_check_stderr") {
            show(&text);
        }
        self.files.iter().try_for_each(|files| files.write(process.pid, process.is_child, &text)).map(|()| dies)
    }
}
