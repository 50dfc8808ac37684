//! Actions as the text of a hint comment, in pg_hint_plan's grammar.

mod comment;
mod compile;
mod memoize;
mod origin;
mod parse;

pub use comment::with_hint;
pub use compile::{Dialect, compile, fits_in_comment};
pub use memoize::{compile_memoize_first, misplaces_memoize};
pub use origin::is_compiled_from;
pub use parse::{find, parse};
