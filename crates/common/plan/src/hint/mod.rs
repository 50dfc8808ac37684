//! Actions as the text of a hint comment, in pg_hint_plan's grammar.

mod comment;
mod compile;
mod origin;
mod parse;

pub use comment::with_hint;
pub use compile::{Dialect, compile, fits_in_comment};
pub use origin::is_compiled_from;
pub use parse::{find, parse};
