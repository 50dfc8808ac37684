//! The engine's types, values, expressions and scalar functions, with DuckDB's meaning.
//!
//! Internal to planwright. It works on Arrow arrays, and knows nothing of SQL text or plans.

pub mod bignum;
pub mod build;
pub mod cast;
mod error;
pub mod eval;
mod expr;
pub mod external;
pub mod functions;
pub mod packed;
pub mod parameter;
pub mod range;
mod rows;
pub mod table;
mod types;
mod value;
mod zone;

pub use error::{Error, ErrorKind, Result, refuse};
pub use eval::{Context, Datum, Evaluator};
pub use expr::{
    ArithmeticOp, Column, ColumnId, ColumnIds, CompareOp, Expr, Function, Kernel, Kind,
};
pub use types::{Logical, Packing, Type};
pub use value::Value;
pub use zone::Zone;
