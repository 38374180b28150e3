//! The options that limit a run to its regions.

use crate::collect::Run;
use crate::error::{Error, Result};
use crate::streams::Functions;
use abacist_protocol::record::Obstacle;
use abacist_protocol::store::{ScopeRules, Watches};

const START_MARK: u32 = 0x111;
const STOP_MARK: u32 = 0x222;

#[derive(clap::Args, Clone, Default)]
pub struct ScopeOptions {
    /// Count only inside these functions and all that they call (may be repeated; * and ? are wildcards)
    #[arg(long, value_name = "GLOB")]
    pub function: Vec<String>,

    /// Count only between SSC marks 0x111 and 0x222, or Valgrind's start and stop requests
    #[arg(long)]
    pub markers: bool,

    /// A mark switches every thread of its process, as OpenMP programs need
    #[arg(long, requires = "markers")]
    pub all_threads: bool,

    /// A front end's own rules, in place of those that the options give.
    #[arg(skip)]
    pub rules: Option<ScopeRules>,
}

impl ScopeOptions {
    pub(crate) fn watches(&self) -> Watches {
        let when = |is_wanted, watches| if is_wanted { watches } else { Watches::NONE };
        when(!self.function.is_empty(), Watches::NAMED_FUNCTIONS)
            .with(when(self.markers || self.rules.is_some(), Watches::MARKS))
    }

    pub(crate) fn rules(&self) -> ScopeRules {
        let markers = self.markers.into();
        self.rules.unwrap_or(ScopeRules {
            start_mark: START_MARK,
            stop_mark: STOP_MARK,
            heeds_start_mark: markers,
            heeds_stop_mark: markers,
            heeds_client_requests: markers,
            starts_switched_off: markers,
            marks_reach_all_threads: self.all_threads.into(),
            starts_not_collecting: (!self.function.is_empty()).into(),
            ..ScopeRules::default()
        })
    }

    /// Makes the run say what it covers. To have covered nothing is an error, except under Valgrind's rules.
    pub(crate) fn conclude(&self, run: &mut Run, functions: &Functions) -> Result<()> {
        if self.watches() == Watches::NONE || self.rules().as_valgrind != 0 {
            run.notes.extend(functions.unmatched_pattern().map(|pattern| format!("No function is named {pattern}.")));
            run.unfollowed.retain(|program| program.reason != Obstacle::UNWANTED);
            return Ok(());
        }
        if let Some(pattern) = functions.unmatched_pattern() {
            return Err(Error::NoSuchFunction(pattern.into()));
        }
        let inside = (!self.function.is_empty()).then(|| format!("inside {}", self.function.join(" or ")));
        let between = self.watches().has(Watches::MARKS).then(|| "between marks".into());
        let region = inside.into_iter().chain(between).collect::<Vec<_>>().join(" and ");
        if !run.entered_scope {
            return Err(Error::RegionNeverEntered(region));
        }
        run.notes.insert(format!("Counted only {region}."));
        let reach = if self.rules().marks_reach_all_threads != 0 { ", for all threads" } else { "" };
        run.conditions.insert("region".into(), region + reach);
        Ok(())
    }
}
