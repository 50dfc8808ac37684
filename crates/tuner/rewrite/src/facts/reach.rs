//! Whether the planner may filter the rows inside a subquery by a condition from outside it.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::tree::{Column, Expr, Relation, Select, Source};

impl Context<'_> {
    /// Whether computing the relation's `body` whole and on its own may change the outcome. The
    /// planner takes a filter on a key below the grouping, even one that tells 1.0 from 1.00.
    pub fn can_differ_apart(&self, relation: &Relation, body: &Select) -> bool {
        let has_variants = |key: &Expr| {
            !key.any(Expr::is_window) && self.type_of(key).is_none_or(|it| !it.equal_is_identical())
        };
        self.can_fail_apart(relation, body)
            || (!body.is_plain() && self.may_be_filtered(relation, body, has_variants))
    }

    fn can_fail_apart(&self, relation: &Relation, body: &Select) -> bool {
        if self.guards_own_reader(relation) {
            return true;
        } else if !self.select_can_fail(body) {
            return false;
        }
        // The planner skips an output that nobody reads, and joins into a plain subquery.
        let tests_alone_fail = body.is_grouped()
            && !body
                .outputs
                .iter()
                .map(|it| &it.expr)
                .chain(&body.having)
                .any(|it| self.can_fail(it) || self.has_failing_input(it))
            && !body.from.iter().any(|it| self.source_can_fail(it));
        !tests_alone_fail || self.may_be_filtered(relation, body, |_| true)
    }

    /// A condition that goes into the subquery comes before its reader's others. Outside, it may not.
    fn guards_own_reader(&self, relation: &Relation) -> bool {
        let statement = self.statement.borrow().clone();
        statement.descendants().into_iter().any(|reader| {
            let is_own = |it: &&Expr| {
                let local = it.relations().into_iter().filter(|&id| reader.relation(id).is_some());
                local.eq([relation.id])
            };
            let on = reader.from.iter().flat_map(|it| &it.on);
            let own = Vec::from_iter(on.chain(&reader.filter).filter(is_own));
            own.len() > 1 && own.iter().any(|it| self.can_fail(it))
        })
    }

    /// Whether a filter may reach one of the body's keys that `is_picked`.
    fn may_be_filtered(
        &self,
        relation: &Relation,
        body: &Select,
        is_picked: impl Fn(&Expr) -> bool,
    ) -> bool {
        let statement = self.statement.borrow().clone();
        let keys = body
            .outputs
            .iter()
            .filter(|it| !it.expr.any(Expr::is_aggregate) && is_picked(&it.expr));
        let mut pending =
            Vec::from_iter(keys.map(|it| Column { relation: relation.id, name: it.name.clone() }));
        let mut seen = BTreeSet::new();
        while let Some(column) = pending.pop() {
            if seen.insert(column.clone()) {
                match self.carriers(&statement, &column) {
                    Some(next) => pending.extend(next),
                    None => return true,
                }
            }
        }
        false
    }

    /// The columns whose filters the planner may carry to this one. `None` if it may have a filter.
    fn carriers(&self, statement: &Select, column: &Column) -> Option<Vec<Column>> {
        let all = statement.descendants();
        let mut found = Vec::new();
        for &select in &all {
            let on = select.from.iter().flat_map(|it| &it.on);
            let tests = on.chain(&select.filter).chain(&select.having);
            for test in tests.filter(|it| it.columns().contains(column)) {
                for side in test.as_column_equality()? {
                    self.hides_filters(select.relation(side.relation)?).then_some(())?;
                    found.push(side.clone());
                }
            }
            let shows = |it: &Expr| !it.any(Expr::is_aggregate) && it.columns().contains(column);
            let outputs = select.outputs.iter().filter(|it| shows(&it.expr));
            for output in outputs.filter(|_| !std::ptr::eq(select, statement)) {
                let is_reader =
                    |it: &&Relation| it.subquery().is_some_and(|it| std::ptr::eq(it, select));
                let reader = all.iter().flat_map(|it| &it.from).find(is_reader)?;
                found.push(Column { relation: reader.id, name: output.name.clone() });
            }
        }
        Some(found)
    }

    /// Whether the planner learns nothing of its columns from the conditions inside it.
    fn hides_filters(&self, relation: &Relation) -> bool {
        match &relation.source {
            Source::Table(table) => table.facts.view.is_none() && table.facts.policies.is_empty(),
            Source::Select(select) => select.is_grouped(),
            Source::Cte(id) => self.cte(*id).is_some_and(|it| it.select.is_grouped()),
            _ => false,
        }
    }
}
