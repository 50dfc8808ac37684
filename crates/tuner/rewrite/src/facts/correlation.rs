//! Splits a correlated subquery into rows that do not depend on the outer query, and the equalities
//! that tie them to it.

use std::mem::take;

use crate::context::Context;
use crate::edit::push::factored;
use crate::tree::{Expr, Output, Relation, Select, Source};

pub struct Correlation {
    /// Only `WITH`, `FROM` and `WHERE`.
    pub rows: Select,
    /// Each is equal to the one at its place in `outer`.
    pub inner: Vec<Expr>,
    pub outer: Vec<Expr>,
}

impl Correlation {
    /// `None` unless `FROM` and `WHERE` are correlated, and only by equalities.
    pub fn of(subquery: &Select) -> Option<Correlation> {
        let Select { with, from, filter, .. } = subquery.clone();
        let mut rows = Select { with, from, filter, ..Select::default() };
        let is_own = |id| subquery.relation(id).is_some();
        let is_inner = |expr: &Expr| expr.relations().into_iter().all(is_own);
        let is_outer = |expr: &Expr| !expr.relations().into_iter().any(is_own);
        let (mut inner, mut outer) = (Vec::new(), Vec::new());
        let ons = rows.from.iter_mut().filter(|it| it.join.is_inner()).map(|it| &mut it.on);
        for list in ons.chain([&mut rows.filter]) {
            let parts = |it: Expr| if is_inner(&it) { vec![it] } else { factored(it) };
            for condition in take(list).into_iter().flat_map(parts) {
                if is_inner(&condition) {
                    list.push(condition);
                    continue;
                }
                let [left, right] = condition.as_equality()?;
                let [own, other] = if is_inner(left) { [left, right] } else { [right, left] };
                let is_key = is_inner(own) && !is_outer(own) && is_outer(other);
                (is_key && !condition.has_subquery() && own.fields().len() == 1).then_some(())?;
                inner.push(own.clone());
                outer.push(other.clone());
            }
        }
        let is_split = !inner.is_empty() && rows.outer_columns().is_empty();
        (is_split && !rows.has_right_or_full_join()).then_some(Correlation { rows, inner, outer })
    }

    /// `SELECT inner FROM rows`
    pub fn keys(&self) -> Select {
        let name = |it: &Expr| it.as_column().map_or("key", |it| &it.name).to_owned();
        let outputs = self.inner.iter().map(|it| Output::new(it.clone(), &name(it))).collect();
        Select { outputs, ..self.rows.clone() }
    }

    /// The inner keys, each once.
    pub fn distinct_keys(&self) -> Vec<Expr> {
        let is_first = |(at, key): &(usize, &Expr)| !self.inner[..*at].contains(key);
        self.inner.iter().enumerate().filter(is_first).map(|(_, key)| key.clone()).collect()
    }

    /// Whether an outer row matches at most one group of the inner keys.
    pub fn is_exact(&self, cx: &Context) -> bool {
        self.inner.iter().zip(&self.outer).all(|(inner, outer)| cx.compare_exactly(inner, outer))
    }

    /// Whether the subquery changes with the rows of this select, and a join can stand in for it.
    pub fn can_join(&self, cx: &Context, select: &Select) -> bool {
        // An expression can tell apart the rows of one group, as `n::text` does 1.0 and 1.00.
        let is_key =
            |it: &Expr| !cx.can_fail(it) && (it.as_column().is_some() || !select.is_grouped());
        self.outer.iter().flat_map(Expr::relations).any(|id| select.relation(id).is_some())
            && self.outer.iter().all(is_key)
            && !select.has_right_or_full_join()
            && !select.has_grouping_sets()
    }

    /// Whether one run of the subquery can be an index scan.
    pub fn is_indexed(&self, cx: &Context) -> bool {
        self.inner.iter().any(|it| leads_index(cx, it))
    }

    /// For a name: the first table that it reads.
    pub fn subject(&self, cx: &Context) -> String {
        let Some(first) = self.rows.from.first() else { return String::new() };
        match &first.source {
            Source::Table(table) => table.written.last().cloned(),
            Source::Cte(id) => cx.cte(*id).map(|it| it.name.clone()),
            _ => None,
        }
        .unwrap_or_else(|| first.alias.clone())
    }
}

/// Whether it is a table's column that an index begins with.
pub fn leads_index(cx: &Context, expr: &Expr) -> bool {
    cx.place_in_index(expr) == Some(0)
}

/// Whether one of its relations refers to another.
pub fn has_lateral(select: &Select) -> bool {
    let mut columns = select.from.iter().flat_map(Relation::lateral_columns);
    columns.any(|it| select.relation(it.relation).is_some())
}

/// The operands of the condition's `AND`s and `OR`s. In a filter, NULL is as false in each.
pub fn leaves(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::And(parts) | Expr::Or(parts) => parts.iter().flat_map(leaves).collect(),
        _ => vec![condition],
    }
}

/// Equal, up to the order of the sides of an `=`.
pub fn is_same_condition(one: &Expr, other: &Expr) -> bool {
    one == other || one.as_equality().is_some_and(|[a, b]| other.as_equality() == Some([b, a]))
}

/// Conditions that are true if the select's `LIMIT` lets a row through. `None` if it has an
/// `OFFSET`, or if it lets none through.
pub fn limit_conditions(select: &Select) -> Option<Vec<Expr>> {
    select.offset.is_none().then_some(())?;
    match &select.limit {
        None => Some(Vec::new()),
        Some(limit @ Expr::Parameter(_)) => {
            let mut any = Expr::exists(Vec::new(), Vec::new());
            any.subquery_mut()?.limit = Some(limit.clone());
            Some(vec![any])
        }
        Some(limit) => limit.as_integer().filter(|&rows| rows > 0).map(|_| Vec::new()),
    }
}

/// With a select of the inner keys for which `EXISTS (subquery)` is true.
pub fn existence(subquery: &Select) -> Option<(Correlation, Select)> {
    let correlation = Correlation::of(subquery)?;
    let mut keys = correlation.keys();
    if subquery.is_grouped() {
        // Without `GROUP BY`, an aggregate gives a row even for a key that has none.
        (!subquery.group.is_empty() && !subquery.has_grouping_sets()).then_some(())?;
        keys.group = subquery.group.clone();
        keys.group
            .extend(correlation.inner.iter().filter(|it| !subquery.group.contains(it)).cloned());
        keys.having = subquery.having.clone();
    }
    let mut limit = limit_conditions(subquery)?;
    // A captured `SELECT 1` is `SELECT $1`, and the statement must keep its parameters.
    let parameters = subquery
        .outputs
        .iter()
        .filter(|it| it.expr.is_constant() && it.expr.any(|it| matches!(it, Expr::Parameter(_))));
    let outputs = Vec::from_iter(parameters.cloned());
    if !outputs.is_empty() {
        let limit_rows = limit.pop().and(subquery.limit.clone());
        limit.push(Expr::Exists(Box::new(Select {
            outputs,
            limit: limit_rows,
            ..Select::default()
        })));
    }
    keys.filter.extend(limit);
    keys.outer_columns().is_empty().then_some((correlation, keys))
}
