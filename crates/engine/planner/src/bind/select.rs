//! One SELECT: binds its clauses, then stacks its operators.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;
use planwright_aggregates::{SortKey, aggregate};
use planwright_types::{Column, Error, Expr, Result, build, refuse};
use sqlparser::ast::{self, OrderByKind};

use super::calls::sort_key;
use super::expr::column_name;
use super::frame::{AliasRule, Frame, Stage};
use super::grouping::Sets;
use super::items::Item;
use super::outer_order::Origins;
use super::query::order_ordinal;
use super::rows::flattened;
use super::scope::same;
use super::{Binder, Bound, null, window};
use crate::{Op, Rel};

/// The clauses of a SELECT, bound.
struct Clauses {
    filter: Vec<Expr>,
    /// `None` if there is no GROUP BY or HAVING.
    sets: Option<Sets>,
    having: Vec<Expr>,
    qualify: Vec<Expr>,
    /// The select list's `width` items, then what only ORDER BY and DISTINCT ON need.
    outputs: Vec<Expr>,
    width: usize,
    /// Of the items, for an ORDER BY further out.
    spellings: Vec<Option<String>>,
    /// Each key sorts the output at its position, which takes the place of its expression.
    order: Vec<(usize, SortKey)>,
    distinct: Distinct,
}

enum Distinct {
    No,
    Rows,
    On(Vec<usize>),
}

impl Binder<'_> {
    pub fn select(&mut self, select: &ast::Select, order: Option<&OrderByKind>) -> Result<Bound> {
        let ast::Select {
            select_token: _,
            optimizer_hints: _,
            distinct: _,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection: _,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection: _,
            connect_by,
            group_by: _,
            cluster_by,
            distribute_by,
            sort_by,
            having: _,
            named_window,
            qualify,
            window_before_qualify,
            value_table_mode,
            flavor: _,
        } = select;
        refuse(
            select_modifiers.is_some() || value_table_mode.is_some(),
            "this modifier of SELECT",
        )?;
        refuse(top.is_some(), "TOP")?;
        refuse(exclude.is_some() || into.is_some(), "EXCLUDE or INTO after the select list")?;
        refuse(!lateral_views.is_empty(), "LATERAL VIEW")?;
        refuse(prewhere.is_some(), "PREWHERE")?;
        refuse(!connect_by.is_empty(), "CONNECT BY")?;
        refuse(
            cluster_by.len() + distribute_by.len() + sort_by.len() > 0,
            "CLUSTER, DISTRIBUTE or SORT BY",
        )?;
        if qualify.is_some() && !named_window.is_empty() && !window_before_qualify {
            return Err(Error::invalid("syntax error: WINDOW after QUALIFY", "swap the two"));
        }
        self.count_relation(0)?;
        let (mut input, scope) = self.nested(|binder| binder.from(from))?;
        let ((mut items, mut clauses), mut frame) =
            self.within(Frame::new(scope), |binder| binder.clauses(select, order, &input))?;
        if frame.written_keys.iter().any(|(_, key)| key.is_constant()) {
            let constant_keys = self.constant_keys(frame.written_keys);
            input = input.extend(constant_keys.definitions.clone());
            let again = Frame { constant_keys, ..Frame::new(frame.scope) };
            ((items, clauses), frame) =
                self.within(again, |binder| binder.clauses(select, order, &input))?;
        }
        let spellings = take(&mut clauses.spellings);
        let rel = self.assemble(input, clauses, &mut frame)?;
        let origins = Origins::of_select(&items, spellings, frame.scope);
        Ok(Bound { rel, names: items.into_iter().map(|item| item.name).collect(), origins })
    }

    fn clauses<'q>(
        &mut self,
        select: &'q ast::Select,
        order: Option<&OrderByKind>,
        input: &Rel,
    ) -> Result<(Vec<Item<'q>>, Clauses)> {
        self.frame().named_windows = window::defined(&select.named_window)?;
        let items = self.items(&select.projection)?;
        let filter = self.without_keys(|binder| {
            binder.terms(&select.selection, AliasRule::Filter, Stage::Aggregate, "WHERE")
        })?;
        let sets = self.group_by(&select.group_by, &items, input)?;
        let sets = sets.or_else(|| select.having.as_ref().map(|_| vec![BTreeSet::new()]));
        let having = self.terms(&select.having, AliasRule::Having, Stage::Window, "HAVING")?;
        let qualify = self.terms(&select.qualify, AliasRule::Filter, Stage::Unnest, "QUALIFY")?;
        if !qualify.is_empty() && self.frame().windows.is_empty() {
            return Err(Error::invalid("QUALIFY needs a window function", "use WHERE"));
        }
        self.frame().alias_rule = AliasRule::Select;
        let mut outputs = items.iter().map(|item| item.expr.clone()).collect();
        let order = match order {
            Some(order) => self.order_by(order, &items, &mut outputs)?,
            None => Vec::new(),
        };
        let distinct = match &select.distinct {
            None | Some(ast::Distinct::All) => Distinct::No,
            Some(ast::Distinct::Distinct) => Distinct::Rows,
            Some(ast::Distinct::On(keys)) => {
                let keys = flattened(keys).into_iter().map(|key| match item(key, &items)? {
                    Some(at) => Ok(at),
                    None => Ok(self.expr(key)?.place_in(&mut outputs)),
                });
                Distinct::On(keys.collect::<Result<_>>()?)
            }
        };
        let width = items.len();
        let spellings = items.iter().map(|item| self.spelling(item.written?)).collect();
        Ok((
            items,
            Clauses { spellings, filter, sets, having, qualify, outputs, width, order, distinct },
        ))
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

    fn order_by(
        &mut self,
        order: &OrderByKind,
        items: &[Item],
        outputs: &mut Vec<Expr>,
    ) -> Result<Vec<(usize, SortKey)>> {
        let by_item = |at: usize, options| (at, sort_key(null(&items[at].expr.ty), options));
        let terms = match order {
            OrderByKind::All(options) => {
                return Ok((0..items.len()).map(|at| by_item(at, options)).collect());
            }
            OrderByKind::Expressions(terms) => terms,
        };
        let mut keys = Vec::new();
        for term in terms {
            match item(&term.expr, items)? {
                Some(at) => keys.push(by_item(at, &term.options)),
                None => {
                    let bound = self.sort_keys(std::slice::from_ref(term))?.into_iter();
                    keys.extend(bound.map(|key| (key.expr.clone().place_in(outputs), key)));
                }
            }
        }
        Ok(keys)
    }

    fn assemble(&mut self, input: Rel, clauses: Clauses, frame: &mut Frame) -> Result<Rel> {
        let Clauses { mut having, mut qualify, mut outputs, width, order, distinct, .. } = clauses;
        let mut rel = frame.filter(input, clauses.filter);
        let mut windows = take(&mut frame.windows).into_iter().map(Op::from).collect_vec();
        let has_aggregates = !(frame.aggregates.is_empty() && frame.groupings.is_empty());
        if let Some(sets) = clauses.sets.or_else(|| has_aggregates.then(|| vec![BTreeSet::new()])) {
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
            _ => self.ids.define(expr),
        });
        rel = rel.then(Op::Project(outputs.collect()));

        if let Distinct::Rows = distinct {
            rel = self.distinct(rel, width)?;
        }
        let columns = rel.columns();
        let order = order.into_iter().map(|(at, key)| SortKey { expr: columns[at].expr(), ..key });
        let order = order.collect_vec();
        if let Distinct::On(on) = distinct {
            let partition = on.into_iter().map(|at| columns[at].expr()).collect();
            rel = self.first_of_each(rel, partition, order.clone())?;
        }
        if !order.is_empty() {
            rel = rel.then(Op::Sort(order));
        }
        Ok(if columns.len() > width { rel.select(&columns[..width]) } else { rel })
    }

    /// Of the first `width` columns. The others, which ORDER BY needs, come from the first row.
    fn distinct(&mut self, rel: Rel, width: usize) -> Result<Rel> {
        let columns = rel.columns();
        let groups = columns[..width].iter().map(|column| self.ids.define(column.expr())).collect();
        let aggregates = columns[width..].iter().map(|column| {
            let first = aggregate("first", vec![column.expr()], Vec::new(), self.context)?;
            Ok((self.ids.column(first.ty.clone()), first))
        });
        Ok(rel.then(Op::Aggregate { groups, aggregates: aggregates.collect::<Result<_>>()? }))
    }
}

/// The item that a key of ORDER BY or DISTINCT ON stands for: by position, name or text.
fn item(key: &ast::Expr, items: &[Item]) -> Result<Option<usize>> {
    if let Some(at) = order_ordinal(key, items.len())? {
        return Ok(Some(at));
    }
    let Some([name]) = column_name(key) else {
        return Ok(items.iter().positions(|item| item.written == Some(key)).exactly_one().ok());
    };
    let has_name =
        |item: &Item| item.is_aliased || item.written.is_none_or(|it| column_name(it).is_some());
    let named = || items.iter().positions(|item| same(&item.name, &name.value) && has_name(item));
    let unambiguous = || named().next().filter(|_| named().map(|at| &items[at].expr).all_equal());
    Ok(named().rfind(|at| items[*at].is_aliased).or_else(unambiguous))
}
