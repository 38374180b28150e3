//! Turns a histogram into a recording, for the views of lines. A bin's samples go to its first address.

use crate::error::{Error, Result};
use crate::gmon::Gmon;
use abacist_recording::{Builder, Code, Metric, Recording, Run, Schema};
use abacist_symbols::{Cataloguer, Module, SourceText, Symbols};
use std::path::Path;

pub fn recording(gmon: &Gmon, program: &Path) -> Result<Recording> {
    let unreadable = |problem: String| Error::Program { path: program.into(), problem };
    let module = Module::at(program).map_err(|error| unreadable(error.to_string()))?;
    let segments = module.open().map_err(|problem| unreadable(problem.into()))?.segments();

    let (rate, unit, _) = gmon.unit();
    let nanoseconds_each = (unit == "seconds").then(|| (1_000_000_000 / u64::from(rate)).max(1));
    let command = vec![program.to_string_lossy().into_owned()];
    let schema = Schema::flat(vec![Metric { nanoseconds_each, ..Metric::samples(1) }]);
    let mut builder = Builder::new(schema, Run::new("gprof", command.clone()));
    let process = builder.process(0, command);
    let thread = builder.thread(process, 0);
    let mut cataloguer = Cataloguer::default();
    let object = cataloguer.object(&mut builder.catalog, Symbols::load(&module));
    for (bin, samples) in gmon.histograms.values().flat_map(|histogram| histogram.hits()) {
        let address = bin.start.saturating_mul(2);
        let segment = segments.iter().find(|segment| address.wrapping_sub(segment.address) < segment.len);
        let offset =
            segment.map(|segment| segment.offset + address.wrapping_sub(segment.address)).ok_or(Error::OtherProgram)?;
        let site = cataloguer.site(&mut builder.catalog, object, offset, Code::default());
        builder.charge_thread(thread, &[samples]);
        builder.charge_site(None, site, &[samples]);
    }
    builder.run.notes = cataloguer.finish(&mut builder.catalog, SourceText::Kept);
    builder.finish().map_err(|inconsistency| unreadable(inconsistency.to_string()))
}
