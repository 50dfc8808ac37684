//! The engine's aggregate and window functions, with DuckDB's meaning.
//!
//! Internal to planwright. It works on Arrow arrays, and knows nothing of SQL text or plans.

mod call;
mod resolve;

pub use call::{Aggregate, Bound, Exclude, Frame, FrameUnit, SortKey, WindowCall, WindowFunction};
pub use resolve::{aggregate, frame, is_aggregate, single_value, window_function};
