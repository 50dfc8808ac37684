//! Exact, memory-bounded SQL over a folder of Parquet.
//!
//! A statement gets DuckDB's answer or a clear refusal, never a silently different one.
//!
//! ```
//! use planwright_engine::{Engine, Options, Query};
//!
//! # let folder = tempfile::tempdir()?;
//! let engine = Engine::open(&folder, Options::default().memory(512 << 20))?;
//! let sum = "SELECT sum(n) FROM (VALUES (9000000000000000000), ($1::BIGINT)) t(n)";
//! for batch in engine.query(Query::new(sum).parameter(i64::MAX))? {
//!     println!("{:?}", batch?.column(0));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Results are [`arrow`] batches. HUGEINT and UHUGEINT come as `Decimal256(39, 0)`, and BIGNUM as
//! decimal text, each marked as an extension type.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod backend;
mod batching;
mod catalog;
mod engine;
mod errors;
mod execution;
#[doc(hidden)]
pub mod fragment;
mod grouping;
mod join;
mod lower;
mod operator;
mod options;
mod parameters;
mod prepare;
mod query;
mod resources;
mod rows;
mod run;
#[doc(hidden)]
pub mod serving;
mod tasks;

pub use arrow;
pub use engine::{Engine, Usage};
pub use options::Options;
pub use planwright_planner::Rewrites;
pub use planwright_storage::{DateOrder, DecimalMark, JsonLayout, Repeated, SealOptions, Sealed};
pub use planwright_types::{Error, ErrorKind, Result};
pub use query::{Cancel, Parameter, Query};
pub use rows::Rows;
