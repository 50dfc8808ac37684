//! Joins along a foreign key.

use itertools::Itertools;
use planwright_model::rewrite::Constraint;

use crate::context::Context;
use crate::tree::{Column, Expr, Relation, Select};

/// One of a join's equalities.
pub struct Link<'a> {
    pub condition: &'a Expr,
    pub child: &'a Expr,
    pub parent: &'a Column,
}

/// The conditions that set a column of `parent` equal to one of another of the select's relations.
pub fn links<'a>(
    select: &Select,
    parent: &Relation,
    conditions: impl IntoIterator<Item = &'a Expr>,
) -> Vec<Link<'a>> {
    let link = |condition: &'a Expr| {
        let [left, right] = condition.as_equality()?;
        [[left, right], [right, left]].into_iter().find_map(|[own, child]| {
            let (own, other) = (own.as_column()?, select.relation(child.as_column()?.relation)?);
            (own.relation == parent.id && other.id != parent.id).then_some(Link {
                condition,
                child,
                parent: own,
            })
        })
    };
    conditions.into_iter().filter_map(link).collect()
}

impl Context<'_> {
    /// Whether the links are just those of a foreign key, so that a child's row with no NULL in
    /// them meets exactly one row of the parent.
    pub fn is_reference(&self, select: &Select, parent: &Relation, links: &[Link]) -> bool {
        let proof = || {
            let columns = Vec::from_iter(links.iter().filter_map(|it| it.child.as_column()));
            let child = columns.iter().map(|it| it.relation).all_equal_value().ok()?;
            let (child, table) = (select.relation(child)?.table()?, parent.table()?);
            let pairs = columns.iter().zip(links).map(|(own, it)| (&own.name, &it.parent.name));
            let pairs = Vec::from_iter(pairs.sorted());
            let key = child.foreign_keys.iter().find(|key| {
                key.parent == table.name
                    && key.columns.iter().zip(&key.parent_columns).sorted().eq(pairs.clone())
            })?;
            let conditions = Vec::from_iter(links.iter().map(|it| it.condition.clone()));
            let is_exact =
                |it: &Link| self.compare_exactly(it.child, &parent.column(&it.parent.name));
            (links.iter().all(is_exact) && self.matches_at_most_one(parent, &conditions)).then(
                || {
                    self.rests_on(Constraint::ForeignKey {
                        table: child.name.clone(),
                        columns: key.columns.clone(),
                        parent: key.parent.clone(),
                        parent_columns: key.parent_columns.clone(),
                    })
                },
            )
        };
        self.attempt(proof).is_some()
    }
}
