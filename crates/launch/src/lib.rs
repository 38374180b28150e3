//! What abacist's commands share: running a program in the foreground, outputs, errors and exit statuses.
//!
//! A command is a function from its arguments to an [`Outcome`]. One that runs a program prepares its [`Output`]s,
//! calls [`find_program`], starts a [`Launch`], waits on the [`Job`], and writes. All unsafe code is in `os`.

mod answer;
mod error;
mod failure;
mod job;
mod os;
mod output;
pub mod proc;
mod search;
mod span;
mod start;
mod text;

pub use answer::Answer;
pub use error::{Error, Result, Unrunnable, explain_errno};
pub use failure::{Failure, Fatal, Outcome, parse};
pub use job::{Ending, Job, State, pass_on_ctrl_c};
pub use os::{Signal, Usage, inherited_file, own_cpu_time, raise_file_limit};
pub use output::Output;
pub use search::{find_program, search_directories};
pub use span::Span;
pub use start::{Held, Launch, Verdict};
pub use text::{describe_errno, grouped, printable, show};
