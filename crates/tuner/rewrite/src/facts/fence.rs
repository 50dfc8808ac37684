//! Where a subquery's `DISTINCT`, `ORDER BY` or `LIMIT` keeps rows from an expression that can fail.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::tree::{Expr, Id, Relation, Select, Source};

impl Context<'_> {
    /// Whether a condition outside the select might fail, if the planner were free to test it on
    /// rows that the select drops.
    pub fn is_fence(&self, select: &Select) -> bool {
        let any_under = |outer: &Select, test: &dyn Fn(&Select) -> bool| {
            self.any_under(outer, test, &mut BTreeSet::new())
        };
        let holds = |outer: &Select| {
            any_under(outer, &|it| it.from.iter().any(|it| select.relation(it.id).is_some()))
        };
        let output_can_fail = |outer: &Select| {
            any_under(outer, &|it| it.outputs.iter().any(|it| self.can_fail(&it.expr)))
        };
        let is_exposed = |relation: &Relation, condition: &Expr| {
            let exposes =
                |it: &Select| holds(it) && (self.can_fail(condition) || output_can_fail(it));
            condition.uses(relation.id) && self.any_read_by(relation, &exposes)
        };
        let statement = self.statement.borrow().clone();
        statement.descendants().into_iter().any(|reader| {
            let is_met_laterally = |later: &Relation| {
                let columns = later.lateral_columns().into_iter();
                let mut earlier = columns.filter_map(|it| reader.relation(it.relation));
                earlier.any(|it| self.any_read_by(it, &holds)) && self.source_can_fail(later)
            };
            let is_failing_list = |expr: &Expr| {
                matches!(expr, Expr::In(_, inner) if holds(inner) && output_can_fail(inner))
            };
            let on = reader.from.iter().flat_map(|it| &it.on);
            reader.from.iter().any(is_met_laterally)
                || on.chain(&reader.filter).chain(&reader.having).any(|condition| {
                    reader.from.iter().any(|it| is_exposed(it, condition))
                        || condition.any(is_failing_list)
                })
        })
    }

    fn any_read_by(&self, relation: &Relation, test: &dyn Fn(&Select) -> bool) -> bool {
        match &relation.source {
            Source::Cte(id) => self.cte(*id).is_some_and(|cte| test(&cte.select)),
            source => source.selects().into_iter().any(test),
        }
    }

    /// Whether the test holds for a select in it, or in a CTE that it reads and that is not `seen`.
    fn any_under(
        &self,
        outer: &Select,
        test: &dyn Fn(&Select) -> bool,
        seen: &mut BTreeSet<Id>,
    ) -> bool {
        let mut in_cte = |relation: &Relation| {
            let Source::Cte(id) = relation.source else { return false };
            seen.insert(id) && self.cte(id).is_some_and(|it| self.any_under(&it.select, test, seen))
        };
        outer.descendants().into_iter().any(|it| test(it) || it.from.iter().any(&mut in_cte))
    }
}
