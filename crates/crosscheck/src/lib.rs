//! Compares the engine with DuckDB, and benchmarks it.
//!
//! Internal to planwright.

mod answer;
mod cases;
mod generate;
mod oracle;
pub mod rewrite_gains;
mod rivals;
mod speed;
pub mod tpch;
pub mod transfers;
mod workers;

pub use answer::{Answer, Verdict, ask, judge};
pub use cases::{Case, cases_in, sample_folder, switched_off};
pub use generate::{Fuzz, Tally};
pub use oracle::Oracle;
pub use speed::Speed;
pub use workers::LocalWorkers;
