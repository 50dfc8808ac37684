//! The engine's aggregate and window functions, with DuckDB's meaning.
//!
//! Internal to planwright. It works on Arrow arrays, and knows nothing of SQL text or plans.

mod aggregator;
mod call;
mod extended;
mod folds;
mod groups;
mod quantiles;
mod resolve;
mod wide;
mod window;

pub use aggregator::Aggregator;
pub use call::{Aggregate, Bound, Exclude, Frame, FrameUnit, SortKey, WindowCall, WindowFunction};
pub use groups::{Accumulator, Targets};
pub use resolve::{aggregate, frame, is_aggregate, settle_averages, single_value, window_function};
pub use window::Window;
