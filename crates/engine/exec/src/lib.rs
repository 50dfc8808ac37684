//! Runs the engine's plans within a memory budget.
//!
//! Internal to planwright. `planwright-engine` publishes the names at this crate's root, so a
//! public method of theirs is a promise to users. The public modules are for planwright alone.

mod batching;
mod catalog;
mod engine;
pub mod errors;
mod execution;
pub mod fragment;
mod grouping;
pub mod inspect;
mod join;
mod lower;
pub mod operator;
mod options;
mod prepare;
mod query;
mod resources;
mod rows;
mod run;
pub mod serving;
pub mod tasks;

pub use engine::{Engine, Usage};
pub use options::Options;
pub use planwright_planner::Rewrites;
pub use planwright_storage::{DateOrder, DecimalMark, JsonLayout, Repeated, SealOptions, Sealed};
pub use planwright_types::{Error, ErrorKind, Result};
pub use query::{Cancel, Parameter, Query};
pub use rows::Rows;
