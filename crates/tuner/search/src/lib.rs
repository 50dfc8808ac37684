//! Tunes a workload: shares out its time, and searches for each statement's fix. It works on any backend.
//!
//! Internal to planwright.

mod cause;
pub mod cost;
pub mod counts;
pub mod driven;
mod lock_writer;
mod schedule;
mod scorecard;
mod search;
mod statement;
#[cfg(test)]
mod tests;
mod workload;

pub use scorecard::{Score, Scorecard};
pub use search::Credit;
pub use workload::{Report, dry_run, tune_with};
