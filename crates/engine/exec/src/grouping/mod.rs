//! Aggregates and windows as physical operators.

mod distinct;
mod hashed;
mod low_memory;
mod phases;
mod table;
mod window;

use arrow::datatypes::SchemaRef;
use planwright_aggregates::Aggregate;
use planwright_types::{Column, Expr, Result, Type};

use crate::lower::stage::{Builder, Stage};
use crate::operator::Plan;
pub(crate) use window::window;

/// Which part of an aggregate runs here. One with DISTINCT always runs whole.
#[derive(Clone, Copy)]
pub(crate) enum Site<'a> {
    Local,
    /// Gives the groups' states, and so a stage without columns.
    Worker,
    /// Merges the states that this gives, and never runs its own input.
    Coordinator(&'a dyn Fn(SchemaRef) -> Result<Plan>),
}

pub(crate) fn aggregate(
    builder: &Builder,
    input: Stage,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, Aggregate)],
    site: Site,
) -> Result<Stage> {
    if aggregates.iter().any(|(_, call)| call.drops_duplicates()) {
        distinct::aggregate(builder, input, groups, aggregates)
    } else {
        hashed::aggregate(builder, input, groups, aggregates, site)
    }
}

/// A value of `expr` other than NULL, for groups in which it does not matter which.
fn some_value(expr: Expr) -> Aggregate {
    let ty = expr.ty.clone();
    // Of the two, `max` is the quicker for whole numbers.
    let name =
        if ty.is_integer() || matches!(ty, Type::Decimal { .. }) { "max" } else { "any_value" };
    Aggregate { name, args: vec![expr], distinct: false, filter: None, order: Vec::new(), ty }
}

/// The outputs of a projection, gathered one by one.
#[derive(Default)]
struct Outputs(Vec<(Column, Expr)>);

impl Outputs {
    fn add(&mut self, builder: &Builder, expr: &Expr) -> Column {
        let known = self.0.iter().find(|(_, known)| known == expr && !expr.is_volatile());
        known.map(|(column, _)| column.clone()).unwrap_or_else(|| {
            let column = builder.scratch(expr.ty.clone());
            self.0.push((column.clone(), expr.clone()));
            column
        })
    }

    /// Of a column that `add` gave.
    fn position(&self, column: &Column) -> usize {
        self.0.iter().take_while(|(known, _)| known != column).count()
    }
}
