//! Where a subquery's `DISTINCT`, `ORDER BY` or `LIMIT` keeps rows from an expression that can fail.

use crate::context::Context;
use crate::tree::{Expr, Relation, Select, Source};

impl Context<'_> {
    /// Whether a condition outside the select might fail, if the planner were free to test it on
    /// rows that the select drops.
    pub fn is_fence(&self, select: &Select) -> bool {
        let holds = |outer: &Select| {
            let mut relations = outer.descendants().into_iter().flat_map(|it| &it.from);
            relations.any(|it| select.relation(it.id).is_some())
        };
        let output_can_fail = |outer: &Select| {
            let mut outputs = outer.descendants().into_iter().flat_map(|it| &it.outputs);
            outputs.any(|it| self.can_fail(&it.expr))
        };
        let is_exposed = |relation: &Relation, condition: &Expr| {
            let exposes =
                |it: &Select| holds(it) && (self.can_fail(condition) || output_can_fail(it));
            match &relation.source {
                Source::Table(_) => false,
                Source::Cte(id) => {
                    condition.uses(relation.id)
                        && self.cte(*id).is_some_and(|cte| exposes(&cte.select))
                }
                source => condition.uses(relation.id) && source.selects().into_iter().any(exposes),
            }
        };
        let statement = self.statement.borrow().clone();
        statement.descendants().into_iter().any(|reader| {
            let on = reader.from.iter().flat_map(|it| &it.on);
            on.chain(&reader.filter).chain(&reader.having).any(|condition| {
                reader.from.iter().any(|it| is_exposed(it, condition))
                    || condition.any(
                        |it| matches!(it, Expr::In(_, inner) if holds(inner) && output_can_fail(inner)),
                    )
            })
        })
    }
}
