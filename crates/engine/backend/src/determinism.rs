//! How far a statement fixes its rows and their order, read from its tree as it was bound.
//!
//! Parquet declares no keys, so only grouping makes rows unique.

use std::collections::{BTreeMap, BTreeSet};

use planwright_aggregates::{Aggregate, Bound, FrameUnit, SortKey, WindowCall, WindowFunction};
use planwright_model::digest::RowOrder;
use planwright_planner::{Apply, Op, Rel};
use planwright_types::{Column, ColumnId, Expr, Kind};

type Columns = BTreeSet<ColumnId>;

/// The result's columns that its ORDER BY sorts on.
pub(crate) fn order(root: &Rel) -> RowOrder {
    let mut outputs: Vec<Expr> = root.columns().iter().map(|column| column.expr()).collect();
    let keys = sort_below(root, &mut outputs).map_or_else(Vec::new, |(keys, _)| keys);
    RowOrder::Columns((0..outputs.len()).filter(|&at| keys.contains(&outputs[at])).collect())
}

pub(crate) fn may_vary(root: &Rel) -> Vec<String> {
    let mut search = Search { names: names(root), ..Search::default() };
    let mut exprs = root.nodes().flat_map(|node| node.op.exprs()).flat_map(Expr::nodes);
    // `error()` is volatile only so that it stays in its branch.
    let is_random =
        |expr: &Expr| matches!(&expr.kind, Kind::Call(it) if it.volatile && it.name != "error");
    if exprs.any(is_random) {
        let reason = "random() differs on each run; tune a copy with a fixed value in its place";
        search.reasons.insert(reason.to_owned());
    }
    search.visit(root, root.column_ids());
    search.reasons.into_iter().collect()
}

/// Of the tables' columns, and of those that only rename one.
fn names(root: &Rel) -> BTreeMap<ColumnId, String> {
    let mut names = BTreeMap::new();
    for node in Vec::from_iter(root.nodes()).into_iter().rev() {
        match &node.op {
            Op::Scan { table, alias, columns, .. } => names.extend(
                columns
                    .iter()
                    .map(|it| (it.column.id, format!("{alias}.{}", table.columns[it.index].name))),
            ),
            Op::Project(outputs) | Op::Aggregate { groups: outputs, .. } => {
                for (column, expr) in outputs {
                    let name = expr.as_column().and_then(|id| names.get(&id)).cloned();
                    names.extend(name.map(|name| (column.id, name)));
                }
            }
            _ => {}
        }
    }
    names
}

/// Goes down the tree with the columns that can reach the result. Rows that differ only in other
/// columns may be exchanged unseen, as under `count(*)`.
#[derive(Default)]
struct Search {
    names: BTreeMap<ColumnId, String>,
    /// The positions that are read of each CTE.
    shared: BTreeMap<ColumnId, BTreeSet<usize>>,
    reasons: BTreeSet<String>,
}

impl Search {
    fn visit(&mut self, rel: &Rel, mut read: Columns) {
        let is_read = |column: &Column| read.contains(&column.id);
        let mut exprs = rel.op.exprs();
        match &rel.op {
            Op::Project(outputs) => {
                exprs = outputs.iter().filter(|it| is_read(&it.0)).map(|it| &it.1).collect();
            }
            Op::Limit { count, .. } if *count != Some(0) => {
                let outputs = rel.columns().into_iter().filter(is_read).map(|it| it.expr());
                let missing = self.missing_from_sort(&rel.inputs[0], outputs.collect());
                self.report("LIMIT may cut rows that tie", missing, "the ORDER BY");
            }
            Op::Aggregate { groups, aggregates } => {
                let groups = Vec::from_iter(groups.iter().map(|it| &it.1));
                let calls = aggregates.iter().filter(|it| is_read(&it.0)).map(|it| &it.1);
                calls.clone().for_each(|call| self.aggregate(call, &groups, &rel.inputs[0]));
                exprs = calls.flat_map(Aggregate::exprs).chain(groups).collect();
            }
            Op::Window { partition, order, calls } => {
                let keys = Vec::from_iter(partition.iter().cloned().chain(sort_exprs(order)));
                let others =
                    rel.inputs[0].columns().into_iter().filter(is_read).map(|it| it.expr());
                let others = Vec::from_iter(others);
                for (_, call) in calls.iter().filter(|it| is_read(&it.0)) {
                    self.window(call, &keys, &others, &rel.inputs[0]);
                }
            }
            Op::Union(columns) => {
                let positions =
                    Vec::from_iter((0..columns.len()).filter(|&at| is_read(&columns[at])));
                return rel
                    .inputs
                    .iter()
                    .for_each(|arm| self.visit(arm, at_positions(arm, &positions)));
            }
            Op::Read { id, columns } => {
                let positions = columns.iter().filter(|it| is_read(&it.0)).map(|it| it.1);
                self.shared.entry(*id).or_default().extend(positions);
            }
            Op::With { id, .. } => {
                self.visit(&rel.inputs[1], read);
                if let Some(positions) = self.shared.remove(id) {
                    self.visit(&rel.inputs[0], at_positions(&rel.inputs[0], &positions));
                }
                return;
            }
            Op::Recursive { .. } => read.extend(rel.inputs.iter().flat_map(Rel::column_ids)),
            Op::Apply(apply) => {
                // The subquery may use columns of the first input.
                exprs.extend(rel.inputs[1].nodes().flat_map(|node| node.op.exprs()));
                let outer = rel.inputs[0].column_ids();
                let mut inner = read.clone();
                inner.extend(rel.op.exprs().into_iter().flat_map(Expr::columns));
                if matches!(apply, Apply::Scalar(_)) {
                    inner.extend(rel.inputs[1].column_ids());
                }
                self.visit(&rel.inputs[1], inner);
                read.extend(exprs.into_iter().flat_map(Expr::columns));
                return self.visit(&rel.inputs[0], &read & &outer);
            }
            _ => {}
        }
        read.extend(exprs.into_iter().flat_map(Expr::columns));
        rel.inputs.iter().for_each(|input| self.visit(input, &read & &input.column_ids()));
    }

    fn aggregate(&mut self, call: &Aggregate, groups: &[&Expr], input: &Rel) {
        let mut keys =
            Vec::from_iter(groups.iter().copied().cloned().chain(sort_exprs(&call.order)));
        let missing = if call.name.starts_with("arg_") {
            keys.extend(call.args.get(1).cloned());
            self.missing(input, keys, &call.args)
        } else if !is_order_sensitive(call) {
            None
        } else if keys.is_empty() {
            self.missing_from_sort(input, call.args.clone())
        } else {
            self.missing(input, keys, &call.args)
        };
        let cause = format!("{} depends on the order of its rows", call.name);
        self.report(&cause, missing, "an ORDER BY inside the call");
    }

    fn window(&mut self, call: &WindowCall, keys: &[Expr], others: &[Expr], input: &Rel) {
        let frame = &call.frame;
        let is_whole = frame.start == Bound::Unbounded && frame.end == Bound::Unbounded;
        let splits_ties = frame.unit == FrameUnit::Rows && !is_whole;
        // Either a row's place among its ties matters, or only the sequence of the arguments.
        let (name, args, by_place) = match &call.function {
            WindowFunction::Positional { name, .. }
                if name.ends_with("rank") || *name == "cume_dist" =>
            {
                return;
            }
            WindowFunction::Positional { name, args, .. } => {
                (*name, args, splits_ties || !name.ends_with("_value"))
            }
            WindowFunction::Aggregate(it)
                if splits_ties || is_order_sensitive(it) || it.name.starts_with("arg_") =>
            {
                (it.name, &it.args, splits_ties)
            }
            WindowFunction::Aggregate(_) => return,
        };
        let needed = [&args[..], if by_place { others } else { &[] }].concat();
        let missing = self.missing(input, keys.to_vec(), &needed);
        let cause = format!("{name} depends on the order of rows that tie");
        self.report(&cause, missing, "its window's ORDER BY");
    }

    fn missing_from_sort(&self, rel: &Rel, needed: Vec<Expr>) -> Option<String> {
        let mut below = needed.clone();
        match sort_below(rel, &mut below) {
            Some((keys, unsorted)) => self.missing(unsorted, keys, &below),
            None => self.missing(rel, Vec::new(), &needed),
        }
    }

    /// `None` if rows that agree on `keys` agree on `needed`; otherwise what to add to the keys.
    fn missing(&self, mut rel: &Rel, keys: Vec<Expr>, needed: &[Expr]) -> Option<String> {
        if is_unique(rel, keys.clone()) {
            return None;
        }
        // An output and a key may be one value under two ids, or one computed from the other.
        let mut exprs = [&keys, needed].concat();
        loop {
            let (keys, needed) = exprs.split_at(keys.len());
            let mut loose = Vec::from_iter(needed.iter().flat_map(|it| unfixed(it, keys)));
            if loose.is_empty() {
                return None;
            }
            if let Op::Aggregate { groups, .. } = &rel.op {
                loose = groups.iter().flat_map(|(group, _)| unfixed(&group.expr(), keys)).collect();
            }
            let Some(input) = beneath(rel, &mut exprs) else {
                let names = loose.iter().map(|id| self.names.get(id).map(String::as_str));
                let names: Option<BTreeSet<&str>> = names.collect();
                return Some(
                    names
                        .map_or("its other columns".to_owned(), |it| Vec::from_iter(it).join(", ")),
                );
            };
            rel = input;
        }
    }

    fn report(&mut self, cause: &str, missing: Option<String>, place: &str) {
        self.reasons.extend(missing.map(|missing| format!("{cause}; add {missing} to {place}")));
    }
}

fn is_order_sensitive(call: &Aggregate) -> bool {
    Aggregate { order: Vec::new(), ..call.clone() }.depends_on_input_order()
}

fn sort_exprs(keys: &[SortKey]) -> impl Iterator<Item = Expr> {
    keys.iter().map(|key| key.expr.clone())
}

fn at_positions<'a>(rel: &Rel, positions: impl IntoIterator<Item = &'a usize>) -> Columns {
    let columns = rel.columns();
    positions.into_iter().filter_map(|&at| columns.get(at)).map(|column| column.id).collect()
}

/// The columns by which `expr` can differ among rows that agree on `keys`.
fn unfixed(expr: &Expr, keys: &[Expr]) -> Vec<ColumnId> {
    if keys.contains(expr) {
        return Vec::new();
    }
    expr.as_column().into_iter().chain(expr.args.iter().flat_map(|it| unfixed(it, keys))).collect()
}

/// The keys and the input of the sort that orders `rel`. `exprs` are restated on that input.
fn sort_below<'a>(rel: &'a Rel, exprs: &mut [Expr]) -> Option<(Vec<Expr>, &'a Rel)> {
    match &rel.op {
        Op::Sort(keys) => Some((sort_exprs(keys).collect(), &rel.inputs[0])),
        _ => sort_below(beneath(rel, exprs)?, exprs),
    }
}

/// Whether no two rows agree in all of `exprs`.
fn is_unique(rel: &Rel, mut exprs: Vec<Expr>) -> bool {
    match &rel.op {
        Op::Aggregate { groups, .. } => {
            groups.iter().all(|(group, _)| exprs.contains(&group.expr()))
        }
        Op::Limit { count: Some(0 | 1), .. } => true,
        Op::Values { rows, .. } => rows.len() <= 1,
        Op::Series { column, .. } => exprs.contains(&column.expr()),
        Op::Sort(_) | Op::Window { .. } => is_unique(&rel.inputs[0], exprs),
        _ => beneath(rel, &mut exprs).is_some_and(|input| is_unique(input, exprs)),
    }
}

/// The input of an operator that only drops or renames, with the renaming undone in `exprs`.
fn beneath<'a>(rel: &'a Rel, exprs: &mut [Expr]) -> Option<&'a Rel> {
    if let Op::Project(outputs) = &rel.op {
        for expr in exprs {
            let source = outputs.iter().find(|(column, _)| expr.as_column() == Some(column.id));
            *expr = source.map_or(&*expr, |(_, source)| source).clone();
        }
    }
    let passes = matches!(
        rel.op,
        Op::Project(_) | Op::Filter(_) | Op::Limit { .. } | Op::Named(_) | Op::With { .. }
    );
    rel.inputs.last().filter(|_| passes)
}
