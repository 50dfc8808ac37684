//! Which rows are told apart by which expressions: functional dependencies, from keys and equalities.
//!
//! Two rows *agree* on an expression if `GROUP BY` would put them together, so NULLs agree. Columns
//! of outer queries count as constants.

use std::collections::BTreeSet;

use planwright_model::rewrite::Constraint;

use super::{inner_conditions, rejects_nulls};
use crate::context::Context;
use crate::tree::{Distinct, Expr, Id, Join, Relation, Select, Source};

/// How many subqueries and CTEs deep a key is looked for. Each is searched several times over.
const MAX_DEPTH: usize = 4;

/// What two rows that pass `FROM` and `WHERE` are sure to share.
pub struct Closure<'a> {
    select: &'a Select,
    depth: usize,
    agreed: Vec<Expr>,
    /// Both rows come from the same row of each, or both from none.
    pub relations: BTreeSet<Id>,
}

impl Closure<'_> {
    /// Whether the two rows agree on it.
    pub fn determines(&self, expr: &Expr) -> bool {
        // Values that agree can still differ, as 1.0 and 1.00 do, so only whole rows carry over to
        // an expression. A correlated subquery may pick another row each time.
        let is_fixed = |id: &Id| {
            self.select.relation(*id).is_none()
                || (self.relations.contains(id) && !expr.has_subquery())
        };
        self.agreed.contains(expr)
            || (!expr.any(|it| it.is_aggregate() || it.is_window())
                && expr.relations().iter().all(is_fixed))
    }

    pub fn is_complete(&self) -> bool {
        self.relations.len() == self.select.from.len()
    }
}

impl Context<'_> {
    /// Whether no two rows of the result agree on all of `exprs`. With none, it has at most one row.
    pub fn is_unique(&self, select: &Select, exprs: &[Expr]) -> bool {
        self.is_unique_at(0, select, exprs)
    }

    fn is_unique_at(&self, depth: usize, select: &Select, exprs: &[Expr]) -> bool {
        if select.limit.as_ref().and_then(Expr::as_integer).is_some_and(|rows| rows <= 1) {
            return true;
        }
        let distinct = match &select.distinct {
            Distinct::No => None,
            Distinct::Rows => Some(select.outputs.iter().map(|it| it.expr.clone()).collect()),
            Distinct::On(keys) => Some(keys.clone()),
        };
        if distinct.as_ref().is_some_and(|keys| keys.iter().all(|it| exprs.contains(it))) {
            return true;
        }
        !select.has_grouping_sets()
            && !select.returns_sets()
            && self.proves(|| {
                let closure = self.closure_at(depth, select, exprs, &[]);
                let covers = |keys: &[Expr]| keys.iter().all(|it| closure.determines(it));
                distinct.is_some_and(|keys| covers(&keys))
                    || if select.is_grouped() {
                        covers(&select.group)
                    } else {
                        closure.is_complete()
                    }
            })
    }

    /// Whether at most one row of the relation meets the conditions, given all the other columns in them.
    pub fn matches_at_most_one(&self, relation: &Relation, conditions: &[Expr]) -> bool {
        self.is_unique(&matching(relation, conditions), &[])
    }

    /// What follows if two rows agree on `exprs`, and come from the same rows of `relations`.
    pub fn closure<'s>(&self, select: &'s Select, exprs: &[Expr], relations: &[Id]) -> Closure<'s> {
        self.closure_at(0, select, exprs, relations)
    }

    fn closure_at<'s>(
        &self,
        depth: usize,
        select: &'s Select,
        exprs: &[Expr],
        relations: &[Id],
    ) -> Closure<'s> {
        let mut closure = Closure {
            select,
            depth,
            agreed: exprs.to_vec(),
            relations: relations.iter().copied().collect(),
        };
        if select.has_right_or_full_join() {
            return closure;
        }
        let conditions = inner_conditions(select);
        let equalities = Vec::from_iter(conditions.iter().filter_map(|it| it.as_equality()));
        loop {
            let before = (closure.agreed.len(), closure.relations.len());
            for [from, to] in
                equalities.iter().flat_map(|&[left, right]| [[left, right], [right, left]])
            {
                if closure.determines(from)
                    && !closure.determines(to)
                    && self.compare_exactly(from, to)
                {
                    closure.agreed.push(to.clone());
                }
            }
            for relation in &select.from {
                if !closure.relations.contains(&relation.id)
                    && self.proves(|| self.is_fixed(relation, &closure, &conditions))
                {
                    closure.relations.insert(relation.id);
                }
            }
            if before == (closure.agreed.len(), closure.relations.len()) {
                return closure;
            }
        }
    }

    fn is_fixed(&self, relation: &Relation, closure: &Closure, conditions: &[&Expr]) -> bool {
        let is_given = |id: Id| {
            id == relation.id
                || closure.select.relation(id).is_none()
                || closure.relations.contains(&id)
        };
        // A lateral subquery's key holds only within one of its runs.
        if !relation.lateral_columns().iter().all(|column| is_given(column.relation)) {
            return false;
        }
        let agreed = closure
            .agreed
            .iter()
            .filter_map(Expr::as_column)
            .filter(|it| it.relation == relation.id);
        let agreed = Vec::from_iter(agreed.map(|column| column.name.as_str()));
        let is_not_null = |name: &str| {
            let mut all = conditions.iter().copied().chain(&relation.on);
            all.any(|it| rejects_nulls(it, &|it| it.relation == relation.id && it.name == name))
                || self.source_is_not_null(relation, name)
        };
        let may_be_unmatched = relation.join == Join::Left
            && !conditions.iter().any(|it| rejects_nulls(it, &|it| it.relation == relation.id));
        // An unmatched row must not be taken for one whose key is NULL.
        let by_key = || {
            self.has_key(closure.depth, relation, &agreed, &is_not_null)
                && (!may_be_unmatched || agreed.iter().any(|it| is_not_null(it)))
        };
        self.proves(by_key)
            || (may_be_unmatched
                && relation
                    .on
                    .iter()
                    .all(|on| !on.has_subquery() && on.relations().into_iter().all(is_given))
                && self.is_unique_at(closure.depth, &matching(relation, &relation.on), &[]))
    }

    fn has_key(
        &self,
        depth: usize,
        relation: &Relation,
        columns: &[&str],
        is_not_null: &dyn Fn(&str) -> bool,
    ) -> bool {
        let in_outputs = |select: &Select| {
            depth < MAX_DEPTH
                && self.is_unique_at(
                    depth + 1,
                    select,
                    &Vec::from_iter(columns.iter().filter_map(|it| select.output(it).cloned())),
                )
        };
        match &relation.source {
            Source::Table(table) => table.facts.keys.iter().any(|key| {
                key.iter().all(|it| columns.contains(&it.as_str()))
                    && self.proves(|| key.iter().all(|it| is_not_null(it)))
                    && self.rests_on(Constraint::Unique {
                        table: table.facts.name.clone(),
                        columns: key.clone(),
                    })
            }),
            Source::Select(select) => in_outputs(select),
            Source::Cte(id) => {
                self.cte(*id).is_some_and(|cte| !cte.is_recursive && in_outputs(&cte.select))
            }
            Source::SetOp { all, .. } => {
                !all && self.column_names(relation).iter().all(|it| columns.contains(&it.as_str()))
            }
            Source::Values { rows, .. } => rows.len() == 1,
            Source::Function { .. } => false,
        }
    }
}

/// The relation's rows that meet the conditions.
fn matching(relation: &Relation, conditions: &[Expr]) -> Select {
    let from = vec![Relation { join: Join::Comma, on: Vec::new(), ..relation.clone() }];
    Select { from, filter: conditions.to_vec(), ..Select::default() }
}
