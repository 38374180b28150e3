//! gprof's flags. A flag that is not honoured is refused by name.

use crate::error::{Error, Result};
use crate::select::Selection;
use abacist_report::gprof::Style;
use lexopt::{Arg::Long, Arg::Short, Arg::Value, Parser, ValueExt};
use std::ffi::OsString;
use std::path::PathBuf;

pub const HELP: &str = "\
gprof's flat profile and call graph, from gmon.out files or recordings

Usage: abacist gprof [OPTIONS] [PROGRAM [GMON_OUT]...]
       abacist gprof [OPTIONS] RECORDING...

The defaults are a.out, and gmon.out or else abacist.out. Several are summed.
NAME is a function, and is attached to its flag: -pmain, --graph=main.

Options:
  -b, --brief                       Leave out the explanations
  -p, --flat-profile[=NAME]         Print the flat profile, or only NAME's row
  -P, --no-flat-profile[=NAME]      Leave it out, or only NAME's row
  -q, --graph[=NAME]                Print the call graph, or only from NAME down
  -Q, --no-graph[=NAME]             Leave it out, or only NAME's entry
  -f NAME, -e NAME                  Select as -q and -Q do, but print both tables
  -z, --display-unused-functions    List functions with no calls and no cost too
  -l, --line                        Print a flat profile of source lines
  -A, --annotated-source[=NAME]     Print the source with each line's cost
  -w, --width=N                     The width of the index
      --demangle, --no-demangle     Whether to demangle names (the default)
  -h, --help; -v, --version

For gmon.out files only:
  -s, --sum                         Write their sum to gmon.sum
  -i, --file-info                   Count their records
  -a, --no-static                   Add each static function to the one before
  -k FROM/TO                        Ignore the calls from FROM to TO
  -S, --external-symbol-table=FILE  Take names from FILE, as `nm` prints them
";

#[derive(Default)]
pub struct Options {
    pub wants_help: bool,
    pub wants_version: bool,
    pub files: Vec<PathBuf>,
    pub flat: Selection,
    pub graph: Selection,
    pub is_by_line: bool,
    pub annotates: bool,
    pub annotated: Vec<String>,
    pub keeps_mangling: bool,
    pub saves_sum: bool,
    pub describes_files: bool,
    pub skips_static: bool,
    pub dropped_arcs: Vec<[String; 2]>,
    pub symbol_file: Option<PathBuf>,
    /// Whether each table was asked for, or declined.
    wants_flat: Option<bool>,
    wants_graph: Option<bool>,
    is_brief: bool,
    shows_unused: bool,
    width: Option<u16>,
}

impl Options {
    pub fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let (mut options, mut parser) = (Self::default(), Parser::from_iter(arguments));
        while let Some(argument) = parser.next()? {
            match argument {
                Value(file) => options.files.push(file.into()),
                Short('h') | Long("help") => options.wants_help = true,
                Short('v') | Long("version") => options.wants_version = true,
                Short('b') | Long("brief") => options.is_brief = true,
                Short('z') | Long("display-unused-functions") => options.shows_unused = true,
                Short('l') | Long("line") => options.is_by_line = true,
                Short('s') | Long("sum") => options.saves_sum = true,
                Short('i') | Long("file-info") => options.describes_files = true,
                Short('a') | Long("no-static") => options.skips_static = true,
                Long("no-demangle") => options.keeps_mangling = true,
                Long("demangle") => (options.keeps_mangling, _) = (false, parser.optional_value()),
                Short('w') | Long("width") => options.width = Some(parser.value()?.parse()?),
                Short('S') | Long("external-symbol-table") => options.symbol_file = Some(parser.value()?.into()),
                Short('f') => options.graph.only.push(parser.value()?.string()?),
                Short('e') => options.graph.except.push(parser.value()?.string()?),
                Short('k') => options.dropped_arcs.push(parser.value()?.parse_with(ends_of_arc)?),
                Short('A') | Long("annotated-source") => {
                    options.annotates = attached(&mut parser, &mut options.annotated).map(|_| true)?
                }
                Short('p') | Long("flat-profile") => {
                    options.wants_flat = attached(&mut parser, &mut options.flat.only).map(|_| Some(true))?
                }
                Short('q') | Long("graph") => {
                    options.wants_graph = attached(&mut parser, &mut options.graph.only).map(|_| Some(true))?
                }
                Short('P') | Long("no-flat-profile") => {
                    options.wants_flat = Some(attached(&mut parser, &mut options.flat.except)?)
                }
                Short('Q') | Long("no-graph") => {
                    options.wants_graph = Some(attached(&mut parser, &mut options.graph.except)?)
                }
                Short(letter) => return Err(Error::Unsupported(format!("-{letter}"))),
                Long(name) => return Err(Error::Unsupported(format!("--{name}"))),
            }
        }
        Ok(options)
    }

    /// The tables that were asked for, or else those that there are figures for. `None` if there is nothing to print.
    pub fn style(&self, has_samples: bool, has_calls: bool) -> Option<Style> {
        let others = self.saves_sum || self.describes_files || self.annotates;
        let by_default = !others && self.wants_flat != Some(true) && self.wants_graph != Some(true);
        let flat = self.wants_flat.unwrap_or(by_default && has_samples);
        let graph = self.wants_graph.unwrap_or(by_default && has_calls);
        let width = self.width.map_or(Style::default().width, |width| width.max(1).into());
        let style = Style { flat, graph, is_brief: self.is_brief, shows_unused: self.shows_unused, width };
        (flat || graph || self.annotates).then_some(style)
    }

    pub fn flag_for_gmon_only(&self) -> Option<&'static str> {
        let flags = [
            ("-s", self.saves_sum),
            ("-i", self.describes_files),
            ("-a", self.skips_static),
            ("-k", !self.dropped_arcs.is_empty()),
            ("-S", self.symbol_file.is_some()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}

/// Adds the name that is attached to a flag to `names`, and returns whether there is one.
fn attached(parser: &mut Parser, names: &mut Vec<String>) -> Result<bool> {
    let name = parser.optional_value().map(ValueExt::string).transpose()?;
    Ok(name.map(|name| names.push(name)).is_some())
}

fn ends_of_arc(text: &str) -> std::result::Result<[String; 2], &'static str> {
    text.split_once('/').map(|(from, to)| [from.into(), to.into()]).ok_or("write FROM/TO")
}
