//! Statements drawn from a seed, each with exactly one right answer.
//!
//! Expressions and whole statements come from the forms in `forms/`. Queries whose parts must
//! agree on names and sorts are put together in `query.rs` and `source.rs`.

mod draw;
mod fuzz;
mod grammar;
mod query;
mod source;

pub use fuzz::Fuzz;
