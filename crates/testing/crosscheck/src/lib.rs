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
mod tally;
pub mod tpch;
pub mod transfers;
mod workers;

pub use answer::{Answer, Expected, Verdict, ask, is_rejection, judge};
pub use cases::{Case, cases_in, sample_folder, switched_off, written_by_duckdb};
pub use generate::Fuzz;
pub use oracle::{Failure, Oracle};
pub use speed::Speed;
pub use tally::Tally;
pub use workers::LocalWorkers;
