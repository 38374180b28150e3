//! The formats, and the options that shape them.

use crate::gprof::{Listing, Style};
use crate::{Profile, Result, export, page, terminal};

/// The fewest columns that a view can be fitted to.
pub const NARROWEST: u16 = 60;
const DEFAULT_COLUMNS: u16 = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Functions by their own cost
    #[default]
    Flat,
    /// Each function with its callers and callees
    Graph,
    /// The call tree
    Tree,
    /// Annotated source
    Lines,
    /// Annotated machine code
    Asm,
    /// The instruction mix, FLOPs and bytes moved
    Mix,
    /// The memory that `footprint` found touched
    Footprint,
    /// One offline page with all of these
    Html,
    /// A flame graph, as SVG
    Flamegraph,
    /// A line for each stack, for flame graph tools
    Folded,
    /// The call graph, for Graphviz
    Dot,
    /// gprof's flat profile and call graph
    Gprof,
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// For the Firefox Profiler
    Firefox,
    /// For `go tool pprof`
    Pprof,
    /// Totals, functions, processes and threads
    Json,
}

impl Format {
    /// A name for a file of this format, if it is of no use on a terminal.
    pub fn file_name(self) -> Option<&'static str> {
        match self {
            Self::Html => Some("report.html"),
            Self::Flamegraph => Some("flames.svg"),
            Self::Firefox => Some("profile.json"),
            Self::Pprof => Some("profile.pb.gz"),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Layout")]
pub struct Layout {
    /// Show the N largest functions (flat, graph, lines, asm, mix, dot)
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,

    /// Leave out calls and inlined code below this share (tree, lines, folded, flamegraph, pprof)
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub min_share: Option<f64>,

    /// Leave nothing out
    #[arg(long, conflicts_with_all = ["top", "min_share"])]
    pub all: bool,

    /// Fit N columns [default: the terminal's, or 80]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(i64::from(NARROWEST)..))]
    pub width: Option<u16>,

    /// Do not shorten names and lines to fit
    #[arg(long)]
    pub full_names: bool,
}

fn percentage(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|share| (0.0..=100.0).contains(share)).ok_or("give a number from 0 to 100")
}

impl Layout {
    pub fn columns(&self) -> usize {
        self.width.unwrap_or(DEFAULT_COLUMNS).into()
    }

    pub fn rows(&self, default: usize) -> usize {
        if self.all { usize::MAX } else { self.top.unwrap_or(default) }
    }

    /// The least cost to show, if the user set one.
    pub(crate) fn floor(&self, total: u64) -> Option<u64> {
        if self.all { Some(0) } else { self.min_share.map(|share| Self::part(total, share)) }
    }

    pub(crate) fn part(total: u64, percent: f64) -> u64 {
        ((total as f64 * percent / 100.0).ceil() as u64).min(total)
    }
}

pub struct Rendered {
    pub bytes: Vec<u8>,
    /// What the user must be told some other way, since the format has no place that its readers show.
    pub notes: Vec<String>,
}

pub fn render(profile: &Profile, format: Format, layout: &Layout) -> Result<Rendered> {
    let whole = |text: String| Rendered { bytes: text.into(), notes: Vec::new() };
    let noted = |bytes: Vec<u8>| Rendered { bytes, notes: profile.notes() };
    match format {
        Format::Flat => terminal::flat(profile, layout).map(whole),
        Format::Graph => terminal::graph(profile, layout).map(whole),
        Format::Tree => terminal::tree(profile, layout).map(whole),
        Format::Lines => terminal::lines(profile, layout).map(whole),
        Format::Asm => terminal::asm(profile, layout).map(whole),
        Format::Mix => terminal::mix(profile, layout).map(whole),
        Format::Footprint => terminal::footprint(profile, layout).map(whole),
        Format::Html => page::html(profile).map(whole),
        Format::Json => export::json(profile).map(whole),
        Format::Flamegraph => export::flamegraph(profile, layout).map(Vec::from).map(noted),
        Format::Dot => export::dot(profile, layout).map(Vec::from).map(noted),
        Format::Callgrind => export::callgrind(profile).map(Vec::from).map(noted),
        Format::Gprof => {
            let style = Style { graph: profile.has_call_costs(), ..Style::default() };
            let mut rendered = noted(Listing::measured(profile)?.text(style).into());
            rendered.notes.extend((!style.graph).then(|| "There is no call graph without counts of calls.".into()));
            Ok(rendered)
        }
        Format::Firefox => export::firefox(profile).map(noted),
        Format::Folded => export::folded(profile, layout),
        Format::Pprof => export::pprof(profile, layout),
    }
}
