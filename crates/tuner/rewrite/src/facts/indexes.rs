//! What a table's indexes offer. No rule's validity rests on it.

use crate::context::Context;
use crate::tree::Expr;

impl Context<'_> {
    /// The earliest place of a column in any index, from 0.
    pub fn place_in_index(&self, expr: &Expr) -> Option<usize> {
        let column = expr.as_column()?;
        let relation = self.known(column.relation)?.relation;
        let indexes = relation.table()?.indexes.iter();
        indexes.filter_map(|index| index.iter().position(|name| *name == column.name)).min()
    }
}
