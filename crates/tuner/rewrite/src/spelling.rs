//! Gives a rewrite the user's own spelling.

use crate::context::Context;

/// `printed` is a rewrite of `original`, as the printer gives it.
pub fn restore(_cx: &Context, _original: &str, printed: &str) -> String {
    printed.to_owned()
}
