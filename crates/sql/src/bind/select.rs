//! One SELECT: binds its clauses, then stacks its operators.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;
use planwright_aggregates::{SortKey, aggregate};
use planwright_values::{Column, CompareOp, Error, Expr, Result, Value, build};
use sqlparser::ast::{self, OrderByKind};

use super::calls::sort_key;
use super::expr::column_name;
use super::frame::{AliasRule, Frame, Stage};
use super::grouping::Sets;
use super::items::Item;
use super::query::order_ordinal;
use super::rows::flattened;
use super::scope::same;
use super::{Binder, Bound, refuse};
use crate::{Op, Rel};

/// The clauses of a SELECT, bound.
struct Clauses {
    filter: Vec<Expr>,
    /// `None` if there is no GROUP BY or HAVING.
    sets: Option<Sets>,
    having: Vec<Expr>,
    qualify: Vec<Expr>,
    outputs: Vec<Expr>,
    order: Vec<SortKey>,
    distinct: Distinct,
}

enum Distinct {
    No,
    Rows,
    On(Vec<Expr>),
}

impl Binder<'_> {
    pub fn select(&mut self, select: &ast::Select, order: Option<&OrderByKind>) -> Result<Bound> {
        let ast::Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor: _,
        } = select;
        refuse([
            (select_modifiers.is_some() || value_table_mode.is_some(), "this modifier of SELECT"),
            (top.is_some(), "TOP"),
            (exclude.is_some() || into.is_some(), "EXCLUDE or INTO after the select list"),
            (!lateral_views.is_empty(), "LATERAL VIEW"),
            (prewhere.is_some(), "PREWHERE"),
            (!connect_by.is_empty(), "CONNECT BY"),
            (
                cluster_by.len() + distribute_by.len() + sort_by.len() > 0,
                "CLUSTER, DISTRIBUTE or SORT BY",
            ),
        ])?;
        self.count_relation(0)?;
        let (input, scope) = self.nested(|binder| binder.from(from))?;
        let ((items, clauses), mut frame) = self.within(Frame::new(scope), |binder| {
            binder.name_windows(named_window)?;
            let items = binder.items(projection)?;
            let filter = binder.terms(selection, AliasRule::Filter, Stage::Aggregate, "WHERE")?;
            let sets = binder.group_by(group_by, &items, &input)?;
            let sets = sets.or_else(|| having.as_ref().map(|_| vec![BTreeSet::new()]));
            let having = binder.terms(having, AliasRule::Having, Stage::Window, "HAVING")?;
            let qualify = binder.terms(qualify, AliasRule::Filter, Stage::Unnest, "QUALIFY")?;
            if !qualify.is_empty() && binder.frame().windows.is_empty() {
                return Err(Error::invalid("QUALIFY needs a window function", "use WHERE"));
            }
            binder.frame().alias_rule = AliasRule::Select;
            let order = order.map_or(Ok(Vec::new()), |order| binder.order_by(order, &items))?;
            let distinct = match distinct {
                None | Some(ast::Distinct::All) => Distinct::No,
                Some(ast::Distinct::Distinct) => Distinct::Rows,
                Some(ast::Distinct::On(keys)) => {
                    let keys = flattened(keys).into_iter().map(|key| match output(key, &items)? {
                        Some(item) => Ok(item.expr.clone()),
                        None => binder.expr(key),
                    });
                    Distinct::On(keys.collect::<Result<_>>()?)
                }
            };
            let outputs = items.iter().map(|item| item.expr.clone()).collect();
            Ok((items, Clauses { filter, sets, having, qualify, outputs, order, distinct }))
        })?;
        let rel = self.assemble(input, clauses, &mut frame)?;
        Ok(Bound::new(rel, items.into_iter().map(|item| item.name).collect()))
    }

    /// The terms of a condition that is applied before `stage`.
    fn terms(
        &mut self,
        condition: &Option<ast::Expr>,
        rule: AliasRule,
        stage: Stage,
        clause: &str,
    ) -> Result<Vec<Expr>> {
        let Some(condition) = condition else { return Ok(Vec::new()) };
        self.frame().alias_rule = rule;
        let mut terms = Vec::new();
        for (_, term) in self.expanded(condition)? {
            terms.extend(build::condition(term)?.into_conjuncts());
        }
        self.frame().forbid(stage.., &terms, clause)?;
        Ok(terms)
    }

    fn order_by(&mut self, order: &OrderByKind, items: &[Item]) -> Result<Vec<SortKey>> {
        let terms = match order {
            OrderByKind::All(options) => {
                return Ok(items.iter().map(|item| sort_key(item.expr.clone(), options)).collect());
            }
            OrderByKind::Expressions(terms) => terms,
        };
        let mut keys = Vec::new();
        for term in terms {
            match output(&term.expr, items)? {
                Some(item) => keys.push(sort_key(self.copy(&item.expr)?, &term.options)),
                None => keys.extend(self.sort_keys(std::slice::from_ref(term))?),
            }
        }
        Ok(keys)
    }

    fn assemble(&mut self, input: Rel, clauses: Clauses, frame: &mut Frame) -> Result<Rel> {
        let Clauses { filter, sets, mut having, mut qualify, mut outputs, order, distinct } =
            clauses;
        // What ORDER BY and DISTINCT ON need is computed with the outputs, after them.
        let width = outputs.len();
        let mut position = |expr: &Expr| {
            outputs.iter().position(|output| output == expr).unwrap_or_else(|| {
                outputs.push(expr.clone());
                outputs.len() - 1
            })
        };
        let order = order.into_iter().map(|key| (position(&key.expr), key)).collect_vec();
        let on = if let Distinct::On(keys) = &distinct {
            keys.iter().map(position).collect()
        } else {
            Vec::new()
        };

        let mut rel = frame.filter(input, filter);
        let mut windows = take(&mut frame.windows).into_iter().map(Op::from).collect_vec();
        let has_aggregates = !(frame.aggregates.is_empty() && frame.groupings.is_empty());
        if let Some(sets) = sets.or_else(|| has_aggregates.then(|| vec![BTreeSet::new()])) {
            let above = (having.iter_mut().chain(&mut qualify).chain(&mut outputs))
                .chain(windows.iter_mut().flat_map(Op::exprs_mut));
            rel = self.group(rel, &sets, above.collect(), frame)?;
        }
        rel = frame.filter(rel, having);
        rel = windows.into_iter().fold(rel, |rel, window| frame.stack(rel, window));
        rel = frame.filter(rel, qualify);
        if !frame.unnests.is_empty() {
            let unnest = Op::Unnest(take(&mut frame.unnests));
            rel = frame.stack(rel, unnest);
        }
        rel = frame.attach(rel, frame.needs(&outputs));
        let mut unclaimed = rel.column_ids();
        let outputs = outputs.into_iter().map(|expr| match expr.as_column() {
            Some(id) if unclaimed.remove(&id) => (Column { id, ty: expr.ty.clone() }, expr),
            _ => self.define(expr),
        });
        rel = rel.then(Op::Project(outputs.collect()));

        if let Distinct::Rows = distinct {
            rel = self.distinct(rel, width)?;
        }
        let columns = rel.columns();
        let order = order.into_iter().map(|(at, key)| SortKey { expr: columns[at].expr(), ..key });
        let order = order.collect_vec();
        if let Distinct::On(_) = distinct {
            let partition = on.into_iter().map(|at| columns[at].expr()).collect();
            let (numbered, number) = self.numbered(rel, partition, order.clone())?;
            let is_first = build::compare(CompareOp::Eq, number.expr(), Value::bigint(1).into())?;
            rel = numbered.filter(vec![is_first]).select(&columns);
        }
        if !order.is_empty() {
            rel = rel.then(Op::Sort(order));
        }
        Ok(if columns.len() > width { rel.select(&columns[..width]) } else { rel })
    }

    /// Of the first `width` columns. The others, which ORDER BY needs, come from the first row.
    fn distinct(&mut self, rel: Rel, width: usize) -> Result<Rel> {
        let columns = rel.columns();
        let groups = columns[..width].iter().map(|column| self.define(column.expr())).collect();
        let aggregates = columns[width..].iter().map(|column| {
            let first = aggregate("first", vec![column.expr()], Vec::new(), self.context)?;
            Ok((self.ids.column(first.ty.clone()), first))
        });
        Ok(rel.then(Op::Aggregate { groups, aggregates: aggregates.collect::<Result<_>>()? }))
    }
}

/// The item that a key of ORDER BY or DISTINCT ON stands for: by position, alias or text.
fn output<'i, 'q>(key: &ast::Expr, items: &'i [Item<'q>]) -> Result<Option<&'i Item<'q>>> {
    if let Some(at) = order_ordinal(key, items.len())? {
        return Ok(Some(&items[at]));
    }
    let Some([name]) = column_name(key) else {
        let is_same = |item: &&Item| item.written == Some(key);
        return Ok(items.iter().filter(is_same).exactly_one().ok());
    };
    let named = || items.iter().filter(|item| same(&item.name, &name.value));
    let unambiguous = || named().next().filter(|_| named().map(|item| &item.expr).all_equal());
    Ok(named().rfind(|item| item.is_aliased).or_else(unambiguous))
}
