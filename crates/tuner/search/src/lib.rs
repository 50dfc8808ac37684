//! Tunes a workload: shares out its time, and searches for each statement's fix. It works on any backend.
//!
//! Internal to planwright.

mod cause;
mod changes;
pub mod cost;
pub mod counts;
mod definitions;
pub mod driven;
mod fixes;
mod lock_writer;
mod missing_statistics;
mod rewrites;
mod schedule;
mod scorecard;
mod search;
mod statement;
mod steering;
#[cfg(test)]
mod tests;
mod triage;
mod turn;
mod workload;

pub use changes::Advisor;
pub use scorecard::{Score, Scorecard};
pub use search::Credit;
pub use triage::bottleneck;
pub use workload::{Report, dry_run, tune_and_advise, tune_with};
