//! Joins recordings. Their runs stay apart, so that filters still work; the code that they share gets one entry.

use crate::{
    CatalogBuilder, Function, Inconsistency, Inlined, Position, PositionId, Recording, Run, Schema, Site, SiteCosts,
    Table,
};

#[derive(Debug, thiserror::Error)]
pub enum SumError {
    #[error("it holds {found}; those before it hold {expected}")]
    Unlike { expected: Box<Schema>, found: Box<Schema> },
    #[error(transparent)]
    Inconsistent(#[from] Inconsistency),
}

pub struct Sum {
    schema: Schema,
    catalog: CatalogBuilder,
    runs: Vec<Run>,
}

impl Sum {
    pub fn new(first: Recording) -> Self {
        let mut sum = Self { schema: first.schema.clone(), catalog: CatalogBuilder::default(), runs: Vec::new() };
        sum.absorb(first);
        sum
    }

    /// Refuses other metrics than the first recording's, since what was not measured must not count as 0.
    pub fn add(&mut self, recording: Recording) -> Result<(), SumError> {
        if recording.schema != self.schema {
            return Err(SumError::Unlike { expected: self.schema.clone().into(), found: recording.schema.into() });
        }
        self.absorb(recording);
        Ok(())
    }

    pub fn finish(self) -> Result<Recording, SumError> {
        Ok(Recording::checked(self.schema, self.catalog.finish(), self.runs)?)
    }

    fn absorb(&mut self, Recording { catalog: old, mut runs, .. }: Recording) {
        let new = &mut self.catalog;
        let objects = old.objects.map(|object| new.object(object.clone()));
        let files = old.files.map(|file| new.file(file.clone()));
        let functions = old.functions.map(|function| {
            let source = function.source.map(|(file, line)| (files[file], line));
            new.function(Function { object: objects[function.object], source, ..function.clone() })
        });
        let mut positions = Table::<PositionId, PositionId>::default();
        for &Position { file, line, inlined } in old.positions.values() {
            let inlined = inlined.map(|at| Inlined { function: functions[at.function], into: positions[at.into] });
            positions.push(new.position(Position { file: files[file], line, inlined }));
        }
        let sites = old.sites.map(|site| {
            let position = site.position.map(|position| positions[position]);
            new.site(Site { function: functions[site.function], position, ..*site })
        });
        let renumber = |table: &mut SiteCosts| table.sites.iter_mut().for_each(|site| *site = sites[*site]);
        for run in &mut runs {
            renumber(&mut run.sites);
            for thread in run.threads_mut() {
                renumber(&mut thread.sites);
                for context in &mut thread.tree.contexts {
                    context.function = functions[context.function];
                    context.call_site = context.call_site.map(|site| sites[site]);
                }
            }
        }
        self.runs.append(&mut runs);
    }
}
