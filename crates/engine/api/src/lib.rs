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

pub use arrow;
pub use planwright_exec::{
    Cancel, DateOrder, DecimalMark, Engine, Error, ErrorKind, JsonLayout, Options, Parameter,
    Query, Repeated, Result, Rewrites, Rows, SealOptions, Sealed, Usage,
};
