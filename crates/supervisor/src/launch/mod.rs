//! Starting a program under the engine, and explaining why the engine refused one.

mod engine;
mod refusal;

pub use engine::start;
pub use refusal::{Refusal, describe_obstacle};
