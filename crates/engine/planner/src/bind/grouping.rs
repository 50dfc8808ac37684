//! GROUP BY, with grouping sets.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;
use planwright_aggregates::{Aggregate, settle_averages};
use planwright_types::{Column, Error, Expr, Result, Value, refuse};
use sqlparser::ast::{self, GroupByExpr};

use super::calls::plain_call;
use super::expr::{column_name, unparenthesized};
use super::frame::{AliasRule, Frame, Stage};
use super::items::Item;
use super::query::ordinal;
use super::rows::fields;
use super::scope::parts;
use super::{Binder, limits, null};
use crate::rewrite::ids::{new_id, read, rename_in, renaming};
use crate::{Op, Rel};

/// Each set has positions among the frame's `groups`.
pub type Sets = Vec<BTreeSet<usize>>;

const MAX_SETS: usize = 4096;

/// Each set of one side together with each of the other.
fn product(left: &Sets, right: &Sets) -> Result<Sets> {
    if left.len() * right.len() > MAX_SETS {
        return Err(limits::exceeded(MAX_SETS, "grouping sets"));
    }
    Ok(left.iter().cartesian_product(right).map(|(left, right)| left | right).collect())
}

/// Gives a key its position.
type Numbering<'a> = dyn FnMut(&ast::Expr) -> Result<usize> + 'a;

/// The sets that the items of GROUP BY stand for, in DuckDB's order.
pub fn grouping_sets(items: &[ast::Expr], number: &mut Numbering) -> Result<Sets> {
    items
        .iter()
        .try_fold(vec![BTreeSet::new()], |sets, item| product(&sets, &sets_of(item, number)?))
}

fn sets_of(item: &ast::Expr, number: &mut Numbering) -> Result<Sets> {
    let Some((name, args)) = construct(item) else { return Ok(vec![set_of(item, number)?]) };
    if args.is_empty() {
        return Err(Error::invalid(format!("{name} has no keys"), "list at least one"));
    }
    let mut sets = if name == "grouping sets" { Vec::new() } else { vec![BTreeSet::new()] };
    let mut cube = Vec::new();
    for arg in args {
        match name.as_str() {
            "rollup" => sets.push(&sets[sets.len() - 1] | &set_of(arg, number)?),
            "cube" => cube.push(set_of(arg, number)?),
            _ => sets.extend(sets_of(arg, number)?),
        }
        if sets.len() > MAX_SETS {
            return Err(limits::exceeded(MAX_SETS, "grouping sets"));
        }
    }
    // Each set of a cube is followed by those that add later keys to it.
    for keys in cube.into_iter().rev() {
        let mut with_keys = product(&vec![keys, BTreeSet::new()], &sets)?;
        let empty = with_keys.remove(sets.len());
        sets = [vec![empty], with_keys].concat();
    }
    Ok(sets)
}

fn set_of(keys: &ast::Expr, number: &mut Numbering) -> Result<BTreeSet<usize>> {
    if let Some((name, _)) = construct(unparenthesized(keys)) {
        let cause = format!("{name} cannot stand in parentheses, ROLLUP or CUBE");
        return Err(Error::invalid(cause, "list it in GROUP BY or GROUPING SETS"));
    }
    match fields(keys) {
        Some(keys) => keys.into_iter().map(|key| set_of(key, number)).flatten_ok().collect(),
        None => Ok(BTreeSet::from([number(keys)?])),
    }
}

/// The name and arguments of ROLLUP, CUBE or GROUPING SETS.
fn construct(item: &ast::Expr) -> Option<(String, Vec<&ast::Expr>)> {
    let ast::Expr::Function(function) = item else { return None };
    let is_bare = parts(&function.name).iter().all(|name| name.quote_style.is_none());
    plain_call(item).filter(|it| is_bare && matches!(&*it.0, "rollup" | "cube" | "grouping sets"))
}

impl Binder<'_> {
    pub fn group_by(
        &mut self,
        written: &GroupByExpr,
        items: &[Item],
        input: &Rel,
    ) -> Result<Option<Sets>> {
        self.frame().alias_rule = AliasRule::Unseen;
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = written;
        refuse(!modifiers.is_empty(), "WITH after GROUP BY")?;
        match written {
            GroupByExpr::Expressions(keys, _) if keys.is_empty() => Ok(None),
            GroupByExpr::Expressions(keys, _) => {
                grouping_sets(keys, &mut |key| self.group_key(key, items)).map(Some)
            }
            GroupByExpr::All(_) => self.group_by_all(items, input),
        }
    }

    /// Groups by each item that has a column outside any aggregate.
    fn group_by_all(&mut self, items: &[Item], input: &Rel) -> Result<Option<Sets>> {
        let (columns, frame) = (input.column_ids(), self.frame());
        for Item { name, expr, .. } in items {
            let stages = frame.stages_of([expr]);
            if frame.needs([expr]).is_disjoint(&columns) && !stages.contains(&Stage::Unnest) {
                continue;
            }
            if !stages.is_empty() {
                let cause = format!("GROUP BY ALL cannot tell whether to group by {name}");
                return Err(Error::invalid(cause, "list the keys"));
            }
            frame.groups.push(expr.clone());
        }
        Ok((!frame.groups.is_empty()).then(|| vec![(0..frame.groups.len()).collect()]))
    }

    /// A name is a column before it is an alias.
    fn group_key(&mut self, key: &ast::Expr, items: &[Item]) -> Result<usize> {
        let key = unparenthesized(key);
        let frame = self.frame();
        let known = match (ordinal(key, items.len(), "GROUP BY")?, column_name(key)) {
            (Some(at), _) => Some(&items[at].expr),
            (None, Some([name])) if matches!(frame.scope.find(None, &name.value), Ok(None)) => {
                frame.alias(&name.value)
            }
            // Binding a subquery again would make another column.
            _ => (items.iter().filter(|item| frame.is_pending(&item.expr)))
                .find(|item| item.written.map(unparenthesized) == Some(key))
                .map(|item| &item.expr),
        };
        let expr = match known.cloned() {
            Some(expr) => self.copy(&expr)?,
            None => self.expr(key)?,
        };
        let frame = self.frame();
        let lists = frame.unnests.iter().filter(|it| expr.columns().contains(&it.0.id));
        frame.forbid(..Stage::Unnest, lists.map(|it| &it.1).chain([&expr]), "GROUP BY")?;
        let is_reference =
            ordinal(key, items.len(), "GROUP BY")?.is_some() || column_name(key).is_some();
        let item = items.iter().find(|item| is_reference && item.expr == expr);
        let written = item.map_or(Some(key), |item| item.written.map(unparenthesized));
        frame.written_keys.extend(written.map(|written| (written.clone(), expr.clone())));
        Ok(expr.place_in(&mut frame.groups))
    }

    /// Aggregates `rel`, and makes the expressions `above`, and those left in the frame, read
    /// the keys in place of the input.
    pub fn group(
        &mut self,
        mut rel: Rel,
        sets: &Sets,
        above: Vec<&mut Expr>,
        frame: &mut Frame,
    ) -> Result<Rel> {
        let groups =
            take(&mut frame.groups).into_iter().map(|it| self.ids.define(it)).collect_vec();
        let mut aggregates = take(&mut frame.aggregates);
        let inputs =
            || groups.iter().map(|it| &it.1).chain(aggregates.iter().flat_map(|it| it.1.exprs()));
        let needed = frame.needs(inputs());
        let unnests = frame.unnests.extract_if(.., |it| needed.contains(&it.0.id)).collect_vec();
        if !unnests.is_empty() {
            rel = frame.stack(rel, Op::Unnest(unnests));
        }
        rel = frame.attach(rel, needed);

        let (input, mut stray) = (rel.column_ids(), None);
        let mut regroup = |expr: &mut Expr| {
            use_keys(expr, &groups);
            stray = stray.or(expr.columns().into_iter().find(|id| input.contains(id)));
        };
        for expr in above {
            // A constant is a key only as a whole, since it is NULL in the sets that lack it.
            match groups.iter().find(|group| sets.len() > 1 && group.1 == *expr) {
                Some((key, _)) => *expr = key.expr(),
                None => regroup(expr),
            }
        }
        frame.unnests.iter_mut().for_each(|(_, list)| regroup(list));
        frame.pending.values_mut().for_each(|it| it.source.for_each_expr(&mut regroup));
        if let Some(id) = stray {
            let name = frame.scope.name_of(id).unwrap_or("that a subquery gives");
            let cause = format!("the column {name} is neither in GROUP BY nor in an aggregate");
            return Err(Error::invalid(cause, "group by it, or use any_value"));
        }

        let mut groupings = Vec::new();
        for (column, args) in take(&mut frame.groupings) {
            let keys = args.iter().map(|arg| groups.iter().position(|group| group.1 == *arg));
            let stray = || Error::invalid("grouping() takes only keys of GROUP BY", "group by it");
            groupings.push((column, keys.collect::<Option<_>>().ok_or_else(stray)?));
        }
        if groupings.is_empty() {
            settle_averages(&mut aggregates, !groups.is_empty());
        }
        if sets.len() > 1 {
            return self.union_of_sets(rel, sets, groups, aggregates, groupings);
        }
        let rel = rel.then(Op::Aggregate { groups, aggregates });
        let zeros = groupings.into_iter().map(|it| (it.0, Value::bigint(0).into())).collect_vec();
        Ok(if zeros.is_empty() { rel } else { rel.extend(zeros) })
    }

    /// Computes the input once, and aggregates it for each set.
    fn union_of_sets(
        &mut self,
        input: Rel,
        sets: &Sets,
        groups: Vec<(Column, Expr)>,
        aggregates: Vec<(Column, Aggregate)>,
        groupings: Vec<(Column, Vec<usize>)>,
    ) -> Result<Rel> {
        let results = (groups.iter().map(|it| &it.0).chain(aggregates.iter().map(|it| &it.0)))
            .chain(groupings.iter().map(|it| &it.0));
        let union = Op::Union(results.cloned().collect());
        let args = || aggregates.iter().flat_map(|it| it.1.exprs());
        let (used, size) = (Frame::default().needs(args()), args().flat_map(Expr::nodes).count());
        let passed = input.columns().into_iter().filter(|column| used.contains(&column.id));
        let mut outputs = groups.iter().map(|group| self.ids.define(group.1.clone())).collect_vec();
        outputs.extend(passed.map(|column| (column.clone(), column.expr())));
        let shared = input.then(Op::Project(outputs));
        let (id, shared_columns) = (new_id(&mut self.ids), shared.columns());

        let mut branches = Vec::new();
        for set in sets {
            self.count_relation(shared_columns.len() + aggregates.len() + groupings.len() + size)?;
            let columns = self.ids.like(&shared_columns);
            let renaming = renaming(&shared_columns, &columns);
            let (mut keys, mut calls, mut row) = (Vec::new(), Vec::new(), Vec::new());
            for (at, column) in columns[..groups.len()].iter().enumerate() {
                if set.contains(&at) {
                    let key = self.ids.define(column.expr());
                    row.push((key.0.clone(), key.0.expr()));
                    keys.push(key);
                } else {
                    row.push(self.ids.define(null(&column.ty)));
                }
            }
            for (_, mut call) in aggregates.iter().cloned() {
                call.exprs_mut().for_each(|expr| rename_in(expr, &renaming));
                let column = self.ids.column(call.ty.clone());
                row.push((column.clone(), column.expr()));
                calls.push((column, call));
            }
            for (_, keys) in &groupings {
                let bits =
                    keys.iter().fold(0, |bits, key| bits << 1 | i64::from(!set.contains(key)));
                row.push(self.ids.define(Value::bigint(bits).into()));
            }
            let grouped = read(id, columns).then(Op::Aggregate { groups: keys, aggregates: calls });
            branches.push(grouped.then(Op::Project(row)));
        }
        let with = Op::With { id, name: "grouping sets".into(), materialized: None };
        Ok(Rel::new(with, vec![shared, Rel::new(union, branches)]))
    }
}

fn use_keys(expr: &mut Expr, groups: &[(Column, Expr)]) {
    match groups.iter().find(|(_, key)| key == expr && !key.is_constant()) {
        Some((key, _)) => *expr = key.expr(),
        None => expr.args.iter_mut().for_each(|arg| use_keys(arg, groups)),
    }
}
