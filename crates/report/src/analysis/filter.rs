//! Chooses a metric, threads and functions. A pattern that matches nothing is an error.

use super::{ChosenThread, Profile};
use crate::fit::file_name;
use crate::{Error, Result};
use abacist_recording::{FunctionId, Recording, Table};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters (each may be repeated; * and ? are wildcards)")]
pub struct Filter {
    /// Show these functions, and the stacks that pass through them
    #[arg(long, value_name = "GLOB")]
    pub function: Vec<String>,

    /// The same for all functions of these executables and libraries
    #[arg(long, value_name = "GLOB")]
    pub object: Vec<String>,

    /// Count only these processes, by id or program name
    #[arg(long, value_name = "GLOB")]
    pub process: Vec<String>,

    /// Count only these threads, by id or name
    #[arg(long, value_name = "GLOB")]
    pub thread: Vec<String>,
}

impl<'a> Profile<'a> {
    /// Shows the recording's first metric unless `metric` names another.
    pub fn new(recording: &'a Recording, filter: &Filter, metric: Option<&str>) -> Result<Self> {
        let schema = &recording.schema;
        let unknown = |name: &str| Error::NoSuchMetric {
            name: name.into(),
            known: schema.metrics.iter().map(|metric| metric.name.as_str()).collect::<Vec<_>>().join(", "),
        };
        let Filter { function, object, process, thread } = filter;
        let described = [("process", process), ("thread", thread), ("object", object), ("function", function)];
        let described = described.into_iter().filter(|(_, patterns)| !patterns.is_empty());
        Ok(Self {
            recording,
            catalog: &recording.catalog,
            metric: metric.map_or(Ok(0), |name| schema.find(name).ok_or_else(|| unknown(name)))?,
            threads: choose_threads(recording, filter)?,
            functions: choose_functions(recording, filter)?,
            narrowing: described.map(|(subject, patterns)| format!("{subject} {}", patterns.join(" or "))).collect(),
            tree: Default::default(),
        })
    }
}

fn choose_threads<'a>(recording: &'a Recording, filter: &Filter) -> Result<Vec<ChosenThread<'a>>> {
    const CURE: &str = "`abacist report --format json` lists the processes and threads";
    let processes = recording.runs.iter().flat_map(|run| run.processes.iter().map(move |process| (run, process)));
    let threads = processes
        .flat_map(|(run, process)| process.threads.iter().map(move |thread| ChosenThread { run, process, thread }));
    let threads = narrow(threads.collect(), &filter.process, ("process", CURE), |pattern, chosen| {
        let program = chosen.process.command.first().map_or("", String::as_str);
        matches_glob(pattern, &chosen.process.pid.to_string()) || matches_path(pattern, program)
    })?;
    narrow(threads, &filter.thread, ("thread", CURE), |pattern, chosen| {
        matches_glob(pattern, &chosen.thread.tid.to_string()) || matches_glob(pattern, &chosen.thread.name)
    })
}

fn choose_functions(recording: &Recording, filter: &Filter) -> Result<Option<Table<FunctionId, bool>>> {
    if filter.function.is_empty() && filter.object.is_empty() {
        return Ok(None);
    }
    const CURE: &str =
        "a pattern must match a whole name, so try * on each side; inlined code goes by its caller's name";
    let catalog = &recording.catalog;
    let ran = catalog.functions.iter().filter(|(_, function)| function.role != abacist_recording::Role::Inlined);
    let functions = narrow(ran.collect(), &filter.object, ("object", CURE), |pattern, (_, function)| {
        matches_path(pattern, &catalog.objects[function.object].path)
    })?;
    let functions = narrow(functions, &filter.function, ("function", CURE), |pattern, (_, function)| {
        matches_function(pattern, &function.name, function.symbol.as_deref())
    })?;
    let mut chosen = catalog.functions.map(|_| false);
    functions.into_iter().for_each(|(id, _)| chosen[id] = true);
    Ok(Some(chosen))
}

fn narrow<T>(
    mut items: Vec<T>,
    patterns: &[String],
    (subject, cure): (&'static str, &'static str),
    matches: impl Fn(&str, &T) -> bool,
) -> Result<Vec<T>> {
    if let Some(idle) = patterns.iter().find(|pattern| !items.iter().any(|item| matches(pattern, item))) {
        return Err(Error::NoMatch { subject, pattern: idle.clone(), cure });
    }
    items.retain(|item| patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, item)));
    Ok(items)
}

fn matches_path(pattern: &str, path: &str) -> bool {
    matches_glob(pattern, path) || matches_glob(pattern, file_name(path))
}

/// A C++ name also matches without its parameters.
pub fn matches_function(pattern: &str, name: &str, symbol: Option<&str>) -> bool {
    [Some(name), crate::fit::without_parameters(name), symbol]
        .into_iter()
        .flatten()
        .any(|name| matches_glob(pattern, name))
}

/// `*` stands for any text and `?` for one character. Brackets are common in names, so they stand for themselves.
fn matches_glob(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut last_star = None;
    loop {
        match pattern.next() {
            Some('*') => last_star = Some((pattern.clone(), text.clone())),
            wanted => match (wanted, text.next()) {
                (None, None) => return true,
                (Some(wanted), Some(found)) if wanted == found || wanted == '?' => {}
                _ => {
                    let Some((after_star, unmatched)) = &mut last_star else { return false };
                    if unmatched.next().is_none() {
                        return false;
                    }
                    (pattern, text) = (after_star.clone(), unmatched.clone());
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match (pattern, text) {
            (['*', rest @ ..], _) => (0..=text.len()).any(|skipped| by_definition(rest, &text[skipped..])),
            ([wanted, pattern @ ..], [found, text @ ..]) => {
                [*found, '?'].contains(wanted) && by_definition(pattern, text)
            }
            _ => pattern.is_empty() && text.is_empty(),
        }
    }

    #[test]
    fn globs_match_as_defined() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut word =
                |kinds| (0..random.usize(..7)).map(|_| ['a', 'é', '*', '?'][random.usize(..kinds)]).collect();
            let [pattern, text]: [Vec<char>; 2] = [word(4), word(3)];
            let found = matches_glob(&String::from_iter(&pattern), &String::from_iter(&text));
            assert_eq!(found, by_definition(&pattern, &text), "{pattern:?} {text:?}");
        }
    }
}
