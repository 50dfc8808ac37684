//! Aggregates and windows as physical operators.

use planwright_aggregates::{Aggregate, SortKey, WindowCall};
use planwright_values::{Column, Expr, Result};

use crate::lower::stage::{Builder, Stage};

pub(crate) fn aggregate(_builder: &Builder, _input: Stage, _groups: &[(Column, Expr)], _aggregates: &[(Column, Aggregate)]) -> Result<Stage> {
    todo!()
}

pub(crate) fn window(_builder: &Builder, _input: Stage, _partition: &[Expr], _order: &[SortKey], _calls: &[(Column, WindowCall)]) -> Result<Stage> {
    todo!()
}
