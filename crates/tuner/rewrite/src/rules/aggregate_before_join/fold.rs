//! Writes the chosen blocks as nested selects.

use std::collections::HashMap;

use itertools::Itertools;
use planwright_model::semantics::Kind;
use planwright_plan::enumerate::Set;

use super::choice::Block;
use super::graph::{Graph, Guard, Measure, TOP};
use crate::context::Context;
use crate::edit::measure::{self, Repeats, aggregate, average, product, renamed, weighted};
use crate::tree::{Call, Column, Expr, Join, Relation, Select};

/// A block's `FROM` and `WHERE`, and what its grouped subqueries give.
struct Inputs<'a, 'c> {
    cx: &'a Context<'c>,
    graph: &'a Graph<'a>,
    select: Select,
    units: Vec<Unit>,
}

struct Unit {
    all: Set,
    relation: Relation,
    /// By class.
    keys: HashMap<usize, Expr>,
    columns: HashMap<Column, Expr>,
    /// By measure.
    parts: HashMap<usize, Expr>,
    /// How many rows each of its own stands for, if a measure needs that.
    count: Option<Expr>,
}

pub fn top(cx: &Context, graph: &Graph, block: &Block) -> Option<Select> {
    let inputs = Inputs::of(cx, graph, block, block.all | TOP)?;
    let mut new = Select { from: Vec::new(), filter: Vec::new(), ..graph.select.clone() };
    let mut is_complete = true;
    for expr in new.exprs_mut() {
        expr.replace_here(&mut |it| {
            let call =
                it.as_call().filter(|call| it.is_aggregate() && call.builtin() != "grouping")?;
            let total = inputs.total(call).and_then(|total| cx.cast(total, &cx.type_of(it)?));
            is_complete &= total.is_some();
            total
        });
    }
    let left_joined = graph.select.from.iter().filter(|it| !it.join.is_inner()).cloned();
    new.from = inputs.select.from.iter().cloned().chain(left_joined).collect();
    new.filter = inputs.select.filter.clone();
    new.exprs_mut().into_iter().for_each(|it| *it = inputs.resolved(it));
    is_complete.then_some(new)
}

fn unit(cx: &Context, graph: &Graph, block: &Block) -> Option<Unit> {
    let inputs = Inputs::of(cx, graph, block, block.all)?;
    let (mut select, all) = (inputs.select.clone(), block.all);
    let group_by = |select: &mut Select, expr: Expr| {
        let name = select.export(expr.clone(), &expr.as_column()?.name);
        select.group.extend(Some(expr).filter(|it| !select.group.contains(it)));
        Some(name)
    };
    let (mut keys, mut columns, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for class in graph.outward_classes(all) {
        let terms = inputs.terms(class, block.tables);
        if let [only] = &terms[..]
            && is_nullable(graph, only)
        {
            select.filter.push(Expr::IsNull { expr: Box::new(only.clone()), negated: true });
        }
        keys.push((class, group_by(&mut select, terms.first()?.clone())?));
    }
    for used in graph.outward_uses(all) {
        let expr = inputs.resolved(&Expr::Column(used.column.clone()));
        columns.push((used.column.clone(), group_by(&mut select, expr)?));
    }
    let is_counted =
        graph.measures.iter().any(|it| it.repeats == Repeats::Additive && !all.covers(it.home));
    let count = match is_counted {
        true => Some(select.export(inputs.count(None, false)?, "n")),
        false => None,
    };
    for (at, measure) in graph.measures.iter().enumerate().filter(|it| all.covers(it.1.home)) {
        let part = inputs.resolved(&inputs.part(at, None, false)?);
        parts.push((at, select.export(part, &measure::name(&measure.call))));
    }
    let largest = block
        .tables
        .iter()
        .map(|at| graph.relations[at])
        .max_by_key(|it| it.table().map(|it| it.rows as u64))?;
    let relation = cx.derived(&format!("{}_totals", largest.alias), select);
    Some(Unit {
        all,
        keys: keys.into_iter().map(|(key, name)| (key, relation.column(&name))).collect(),
        columns: columns.into_iter().map(|(key, name)| (key, relation.column(&name))).collect(),
        parts: parts.into_iter().map(|(key, name)| (key, relation.column(&name))).collect(),
        count: count.map(|name| relation.column(&name)),
        relation,
    })
}

/// The join drops NULL keys anyway, so nothing rests on the answer.
fn is_nullable(graph: &Graph, term: &Expr) -> bool {
    let facts = |it: &Column| graph.select.relation(it.relation)?.table()?.column(&it.name);
    term.as_column().and_then(facts).is_some_and(|it| !it.not_null)
}

impl<'a, 'c> Inputs<'a, 'c> {
    /// It takes the conditions that `reach` covers, and that no unit does.
    fn of(
        cx: &'a Context<'c>,
        graph: &'a Graph<'a>,
        block: &Block,
        reach: Set,
    ) -> Option<Inputs<'a, 'c>> {
        let units: Vec<Unit> =
            block.units.iter().map(|it| unit(cx, graph, it)).collect::<Option<_>>()?;
        let tables = block.tables.iter().map(|at| (Set::of(at), graph.relations[at]));
        let from = tables.chain(units.iter().map(|it| (it.all, &it.relation)));
        let from = from.sorted_by_key(|it| it.0.iter().next()).map(|it| it.1);
        let from =
            from.map(|it| Relation { join: Join::Comma, on: Vec::new(), ..it.clone() }).collect();
        let mut inputs = Inputs { cx, graph, select: Select { from, ..Select::default() }, units };
        let has_join_syntax = graph.relations.iter().any(|it| !it.on.is_empty());
        for equality in inputs.equalities(block) {
            let last = inputs.select.from.iter_mut().rfind(|it| equality.uses(it.id));
            match last.filter(|_| has_join_syntax && equality.relations().len() > 1) {
                Some(relation) => {
                    relation.join = Join::Inner;
                    relation.on.push(equality);
                }
                None => inputs.select.filter.push(equality),
            }
        }
        let is_own =
            |home: Set| reach.covers(home) && !block.units.iter().any(|it| it.all.covers(home));
        let own =
            graph.conditions.iter().filter(|it| is_own(it.1)).map(|it| inputs.resolved(&it.0));
        let own = own.collect_vec();
        inputs.select.filter.extend(own);
        Some(inputs)
    }

    /// What stands for the class here.
    fn terms(&self, class: usize, tables: Set) -> Vec<Expr> {
        let columns = self.graph.classes[class].columns.iter();
        let own =
            columns.filter(|it| self.graph.owner(it).meets(tables)).cloned().map(Expr::Column);
        own.chain(self.units.iter().filter_map(|it| it.keys.get(&class).cloned())).collect()
    }

    /// Those that are written, and then any that the statement only implies, through a table that
    /// is now outside.
    fn equalities(&self, block: &Block) -> Vec<Expr> {
        let (graph, mut found) = (self.graph, Vec::new());
        for (class, members) in graph.classes.iter().enumerate() {
            let term = |column: &Column| {
                let owner = graph.owner(column);
                let key = self
                    .units
                    .iter()
                    .find(|it| it.all.meets(owner))
                    .and_then(|it| it.keys.get(&class));
                key.cloned()
                    .or_else(|| owner.meets(block.tables).then(|| Expr::Column(column.clone())))
            };
            let terms = self.terms(class, block.tables);
            let written = graph.equalities.iter().filter(|it| members.columns.contains(&it[0]));
            let written = written.filter_map(|[left, right]| Some((term(left)?, term(right)?)));
            let mut leaders = Vec::from_iter(0..terms.len());
            for (left, right) in written.chain(terms.iter().cloned().tuple_windows()) {
                let leader =
                    |term: &Expr| terms.iter().position(|it| it == term).map(|at| leaders[at]);
                if let (Some(old), Some(new)) = (leader(&left), leader(&right))
                    && old != new
                {
                    leaders.iter_mut().filter(|it| **it == old).for_each(|it| *it = new);
                    found.push(left.equals(right));
                }
            }
        }
        found
    }

    fn resolved(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.replace(&mut |it| {
            self.units.iter().find_map(|unit| unit.columns.get(it.as_column()?)).cloned()
        });
        expr
    }

    /// Of all units but the one that covers `except`.
    fn counts(&self, except: Set) -> Vec<Expr> {
        self.units
            .iter()
            .filter(|it| !it.all.covers(except))
            .filter_map(|it| it.count.clone())
            .collect()
    }

    /// The rows that the joined ones stand for.
    fn count(&self, filter: Option<Expr>, is_top: bool) -> Option<Expr> {
        let counts = self.counts(TOP);
        let Some((first, rest)) = counts.split_first() else {
            return Some(Call { filter, ..measure::count_rows(self.cx)? }.into());
        };
        // At the top each product is part of the statement's own count, so it fits.
        let rows = match is_top || rest.len() < 2 {
            true => product(first.clone(), rest),
            false => weighted(self.cx, first.clone(), rest)?,
        };
        Some(aggregate(self.cx, "sum", rows, filter)?.into())
    }

    /// The measure over this block's rows. A count of no rows may be NULL.
    fn part(&self, at: usize, guard: Option<&Guard>, is_top: bool) -> Option<Expr> {
        let (cx, Measure { call, written, home, repeats, .. }) =
            (self.cx, &self.graph.measures[at]);
        let counts = self.counts(*home);
        if let Some(below) = self.units.iter().find_map(|it| it.parts.get(&at)).cloned() {
            let (function, value) = match repeats {
                Repeats::Additive => ("sum", weighted(cx, below, &counts)?),
                _ => (call.builtin(), below),
            };
            return Some(Expr::from(match guard {
                Some(Guard { when, otherwise }) if written.filter.is_none() => {
                    let (arms, otherwise) =
                        (vec![[when.clone(), value]], otherwise.clone().map(Box::new));
                    aggregate(cx, function, Expr::Case { operand: None, arms, otherwise }, None)?
                }
                _ => aggregate(cx, function, value, guard.map(|it| it.when.clone()))?,
            }));
        }
        let call = if is_top { written } else { call };
        match (call.builtin(), call.args.first()) {
            _ if *repeats != Repeats::Additive || counts.is_empty() => Some(call.clone().into()),
            ("sum", Some(value)) => Some(
                aggregate(cx, "sum", weighted(cx, value.clone(), &counts)?, call.filter.clone())?
                    .into(),
            ),
            (_, value) => {
                let is_counted = match value.filter(|it| it.as_integer().is_none()) {
                    // IS NOT NULL would look into the fields of a row.
                    Some(value) if cx.kind_of(value) == Kind::Other => {
                        Some(cx.expr("_1 IS DISTINCT FROM NULL", &[value])?)
                    }
                    Some(value) => {
                        Some(Expr::IsNull { expr: Box::new(value.clone()), negated: true })
                    }
                    None => None,
                };
                // An argument that can fail must not meet the rows that FILTER drops.
                (call.filter.is_none() || !value.is_some_and(|it| cx.can_fail(it))).then_some(())?;
                let all = call.filter.iter().cloned().chain(is_counted).collect_vec();
                self.count(Some(all).filter(|it| !it.is_empty()).map(Expr::and), is_top)
            }
        }
    }

    /// The aggregate's value, though maybe of a wider type.
    fn total(&self, call: &Call) -> Option<Expr> {
        let (cx, select) = (self.cx, self.graph.select);
        let part = |call: &Call| {
            let at = self.graph.measures.iter().position(|it| it.written == *call)?;
            self.part(at, self.graph.measures[at].guard.as_ref(), true)
        };
        let Some(total) = part(call) else {
            let [sum, count] = ["sum", "count"].map(|function| part(&renamed(cx, call, function)?));
            return average(cx, &sum.filter(|_| call.builtin() == "avg")?, &count?);
        };
        let has_rows = call.args.is_empty()
            && call.filter.is_none()
            && !select.group.is_empty()
            && !select.has_grouping_sets();
        match call.builtin() == "count" && !has_rows && total.as_call()?.builtin() == "sum" {
            true => cx.expr("coalesce(_1, 0)", &[&total]),
            false => Some(total),
        }
    }
}
