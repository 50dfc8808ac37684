//! Finds a function by its name, in lower case, and settles its types.

mod aggregates;
mod names;
mod windows;

use itertools::Itertools;
use planwright_types::{Error, Expr, Result, Type, build};

pub(crate) use aggregates::plain;
pub use aggregates::{aggregate, settle_averages, single_value};
pub use names::is_aggregate;
pub use windows::{frame, window_function};

fn no_match(name: &str, args: &[Expr]) -> Error {
    let types = args.iter().map(|arg| &arg.ty).join(", ");
    let cause = format!("no function matches {name}({types})");
    Error::invalid(cause, "check the arguments, or add a CAST")
}

/// `arg` as a `to`, if that needs no CAST to be written.
fn coerce(name: &str, arg: &Expr, to: &Type) -> Result<Expr> {
    match build::implicit_cost(arg, to) {
        Some(_) if arg.ty == *to => Ok(arg.clone()),
        Some(_) => build::coerce(arg.clone(), to),
        None => Err(no_match(name, std::slice::from_ref(arg))),
    }
}

fn convert(arg: &Expr, to: &Type) -> Result<Expr> {
    if arg.ty == *to { Ok(arg.clone()) } else { build::cast(arg.clone(), to, false) }
}
