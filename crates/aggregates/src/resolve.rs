//! Finds a function by its name, in lower case, and settles its types.

use planwright_values::{Context, Expr, Result, Value};

use crate::{Aggregate, Frame, SortKey, WindowFunction};

/// True as well of DuckDB's aggregates that the engine refuses.
pub fn is_aggregate(_name: &str) -> bool {
    todo!()
}

/// `count(*)` has no arguments. WITHIN GROUP comes as `order`, under the name as written
/// (`percentile_cont`, `percentile_disc`, `mode`). The caller sets `distinct` and `filter` after.
pub fn aggregate(_name: &str, _args: Vec<Expr>, _order: Vec<SortKey>, _context: &Context) -> Result<Aggregate> {
    todo!()
}

/// The value of a scalar subquery: NULL for no row, and an error for more than one.
pub fn single_value(_expr: Expr) -> Aggregate {
    todo!()
}

/// A function that needs OVER. `None` if there is none of that name.
pub fn window_function(_name: &str, _args: Vec<Expr>, _ignore_nulls: bool) -> Option<Result<WindowFunction>> {
    todo!()
}

/// Checks a frame as written, and settles the types of its offsets and of the window's order.
pub fn frame(_frame: Frame, _order: &mut [SortKey], _context: &Context) -> Result<Frame> {
    todo!()
}

impl Aggregate {
    pub fn over_no_rows(&self) -> Value {
        todo!()
    }

    /// Whether the result depends on the order in which rows arrive.
    pub fn depends_on_input_order(&self) -> bool {
        todo!()
    }
}
