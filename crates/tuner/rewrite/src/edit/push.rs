//! Repeats a reader's condition inside a subquery or a CTE.
//!
//! The subquery then gives all of its rows that meet the condition, and some of the others, so the
//! reader must keep its own test.

use std::cell::Cell;

use crate::context::Context;
use crate::facts::{Implied, is_selective, weaken};
use crate::tree::{Cte, Distinct, Expr, Id, Literal, Relation, Select, SetOperator, Source};

impl Context<'_> {
    /// The CTE's query with the OR of the filters of its readers, which are all in `select`.
    pub fn filtered_by_readers(&self, select: &Select, cte: &Cte) -> Option<Select> {
        let asked = select.readers(cte.id).into_iter().map(|(reader, relation)| {
            let implied = Implied::new(self, reader, relation);
            let all = implied.own().into_iter().chain(implied.carried());
            (relation, all.filter(is_selective).collect())
        });
        self.push_into_cte(&cte.select, &Vec::from_iter(asked))
    }

    /// Pushes the OR of what each reader asks of its columns. `None` if that adds no filter.
    pub fn push_into_cte(&self, body: &Select, asked: &[(&Relation, Vec<Expr>)]) -> Option<Select> {
        let first = asked.first()?.0;
        let mut any = Expr::Or(asked.iter().map(|it| Expr::and(it.1.clone())).collect());
        any.replace(&mut |it| {
            let column = it.as_column()?;
            let is_read = asked.iter().any(|(reader, _)| reader.id == column.relation);
            is_read.then(|| first.column(&column.name))
        });
        self.push_into_select(body, first.id, &body.names(), &any, &Cell::default())
    }

    /// The condition is on the relation's columns alone. `None` if it adds no filter.
    pub fn push_into_source(&self, relation: &Relation, condition: &Expr) -> Option<Source> {
        self.push_into_branches(relation, condition, &Cell::default())
    }

    /// Sets `is_partial` if rows may remain that do not meet the condition.
    fn push_into_branches(
        &self,
        relation: &Relation,
        condition: &Expr,
        is_partial: &Cell<bool>,
    ) -> Option<Source> {
        let names = self.column_names(relation);
        let push = |select: &Select| {
            let pushed = self.push_into_select(select, relation.id, &names, condition, is_partial);
            is_partial.set(is_partial.get() || pushed.is_none());
            pushed
        };
        match &relation.source {
            Source::Select(select) => Some(Source::Select(Box::new(push(select)?))),
            // Fewer rows on the right of EXCEPT would give more rows.
            Source::SetOp {
                op: op @ (SetOperator::Union | SetOperator::Intersect),
                all,
                branches,
            } => {
                let is_exact =
                    |it: &Expr| self.type_of(it).is_some_and(|it| it.equal_is_identical());
                let columns = condition.columns().into_iter().map(|it| Expr::Column(it.clone()));
                let merges = !all || *op == SetOperator::Intersect;
                (!merges || columns.into_iter().all(|it| is_exact(&it))).then_some(())?;
                let pushed = Vec::from_iter(branches.iter().map(push));
                pushed.iter().any(Option::is_some).then_some(())?;
                let branches = pushed.into_iter().zip(branches);
                let branches = branches.map(|(new, old)| new.unwrap_or_else(|| old.clone()));
                Some(Source::SetOp { op: *op, all: *all, branches: branches.collect() })
            }
            _ => None,
        }
    }

    /// `names` are those by which `reader` knows the outputs.
    fn push_into_select(
        &self,
        select: &Select,
        reader: Id,
        names: &[String],
        condition: &Expr,
        is_partial: &Cell<bool>,
    ) -> Option<Select> {
        let gives_row_anyway = select.is_grouped() && select.group.is_empty();
        if select.is_limited()
            || select.has_grouping_sets()
            || gives_row_anyway
            || select.returns_sets()
        {
            return None;
        }
        let inside = |column: &Expr| {
            let name = &column.as_column().filter(|it| it.relation == reader)?.name;
            let output = &select.outputs.get(names.iter().position(|it| it == name)?)?.expr;
            self.filterable(select, output, column)
        };
        let translate = |test: &Expr| {
            if let Some(value) = self.decided(test, select, names) {
                return Some(Expr::Literal(Literal::Bool(value)));
            }
            let mut moved = test.clone();
            moved.replace(&mut |it| inside(it));
            is_partial.set(is_partial.get() || moved.uses(reader));
            (!moved.uses(reader)).then_some(moved)
        };
        let tests = factored(weaken(condition, &translate));
        let tests = Vec::from_iter(tests.into_iter().filter(|it| !it.is_among(&select.filter)));
        (!tests.is_empty()).then_some(())?;
        let mut select = select.clone();
        if let [only] = &select.from[..]
            && matches!(only.source, Source::SetOp { .. } | Source::Select(_))
            && tests.iter().all(|it| it.relations().iter().all(|&id| id == only.id))
            && (matches!(only.source, Source::SetOp { .. }) || tests.iter().any(Expr::has_subquery))
        {
            // The planner pushes a plain filter into a derived table by itself, but not a subquery.
            let leaks = Cell::default();
            let source = self.push_into_branches(only, &Expr::and(tests.clone()), &leaks)?;
            select.from[0].source = source;
            // A group that lost only some of its rows would have other values, which may fail.
            match leaks.get() && !select.is_plain() {
                true => select.filter.extend(tests),
                false => is_partial.set(is_partial.get() || leaks.get()),
            }
        } else {
            select.filter.extend(tests);
        }
        Some(select)
    }

    /// What stands for the reader's column in `WHERE`, if a filter on it drops whole output rows and
    /// changes no others.
    fn filterable(&self, select: &Select, output: &Expr, column: &Expr) -> Option<Expr> {
        let (outer, inner) = (self.type_of(column)?, self.type_of(output)?);
        if matches!(output, Expr::Literal(Literal::Text(_) | Literal::Null)) {
            return self
                .cast(output.clone(), &outer)
                .filter(|_| outer.collation.is_none() && !outer.has_modifier);
        }
        let is_same_type = outer.collation == inner.collation
            && (outer.sql == inner.sql || (outer.kind == inner.kind && outer.kind.is_text()));
        let is_computed =
            output.any(|it| it.is_aggregate() || it.is_window()) || output.has_subquery();
        let calls = select.exprs().into_iter().flat_map(Expr::nodes).filter_map(Expr::as_call);
        let mut keys = Vec::from_iter(calls.filter_map(|it| Some(&it.over.as_ref()?.partition)));
        keys.extend(select.is_grouped().then_some(&select.group));
        if let Distinct::On(on) = &select.distinct {
            keys.push(on);
        }
        let merges = !keys.is_empty() || select.distinct == Distinct::Rows;
        let is_key =
            keys.iter().all(|it| it.contains(output)) && (!merges || inner.equal_is_identical());
        (is_same_type && !is_computed && !self.can_fail(output) && (is_key || output.is_constant()))
            .then(|| output.clone())
    }

    /// The value of `column = 'text'`, where the select gives a text of its own for that column.
    fn decided(&self, test: &Expr, select: &Select, names: &[String]) -> Option<bool> {
        let [Expr::Column(column), Expr::Literal(Literal::Text(wanted))] = test.as_equality()?
        else {
            return None;
        };
        let output = select.outputs.get(names.iter().position(|it| *it == column.name)?)?;
        let Expr::Literal(Literal::Text(given)) = &output.expr else { return None };
        self.kind_of(&Expr::Column(column.clone())).is_text().then_some(given == wanted)
    }
}

/// The conjuncts of a condition, with those that all arms of an OR share taken out of it.
pub fn factored(condition: Expr) -> Vec<Expr> {
    let Expr::Or(arms) = condition else { return condition.tests() };
    let arms = Vec::from_iter(arms.into_iter().map(Expr::tests));
    let is_common = |test: &&Expr| arms.iter().all(|arm| test.is_among(arm));
    let common = Vec::from_iter(arms.iter().take(1).flatten().filter(is_common).cloned());
    let rest =
        arms.iter().map(|arm| Expr::and(arm.iter().filter(|it| !it.is_among(&common)).cloned()));
    let rest = weaken(&Expr::Or(rest.collect()), &|it| Some(it.clone()));
    common.into_iter().chain(rest.tests()).collect()
}
