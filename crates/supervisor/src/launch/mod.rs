//! Finding a program, starting it under the engine, and standing in for it until it ends.

mod job;
mod refusal;
mod search;

pub use job::{Ending, Job, State};
pub use refusal::{Refusal, describe_obstacle};
pub use search::find_program;
