//! A tree as indented text. A join shows its probe side first.

use std::fmt;

use itertools::Itertools;
use planwright_aggregates::{Aggregate, SortKey, WindowCall, WindowFunction};
use planwright_plan::tree::Node;
use planwright_types::{Column, Expr, Type};

use super::Planned;
use super::describe::{builds_left, label};
use crate::{Apply, Op, Rel};

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_node(f, &self.root, Some(&self.describe(None).root), 0)
    }
}

/// Without estimates, so it suits a tree at any stage.
impl fmt::Display for Rel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_node(f, self, None, 0)
    }
}

fn write_node(
    f: &mut fmt::Formatter<'_>,
    rel: &Rel,
    node: Option<&Node>,
    depth: usize,
) -> fmt::Result {
    let details = details(&rel.op).into_iter().filter(|(_, items)| !items.is_empty());
    let details = details.map(|(name, items)| format!(" {name}[{}]", items.join(", "))).join("");
    let rows = node.map(|node| format!(" (rows={})", node.estimated_rows)).unwrap_or_default();
    writeln!(f, "{}{}{rows}{details}", "  ".repeat(depth), label(&rel.op))?;
    let mut inputs = rel.inputs.iter().collect_vec();
    if builds_left(&rel.op) {
        inputs.reverse();
    }
    let mut inputs = inputs.into_iter().enumerate();
    inputs.try_for_each(|(at, rel)| write_node(f, rel, node.map(|it| &it.inputs[at]), depth + 1))
}

fn details(op: &Op) -> Vec<(&'static str, Vec<String>)> {
    let own = || ("", texts(op.own_columns().into_iter().map(Column::expr)));
    match op {
        Op::Scan { table, columns, filters, .. } => {
            let columns = columns.iter().map(|it| {
                let form = if matches!(it.column.ty, Type::Packed(_)) { "packed " } else { "" };
                defined(&it.column, format!("{form}{}", table.columns[it.index].name))
            });
            vec![("", columns.collect()), ("where ", texts(filters))]
        }
        Op::Values { .. } | Op::Union(_) | Op::Series { .. } => vec![own()],
        Op::Filter(terms) => vec![("", texts(terms))],
        Op::Project(outputs) | Op::Unnest(outputs) => vec![("", computed(outputs))],
        Op::Join { on, .. } | Op::Apply(Apply::Lateral { on, .. }) => {
            vec![own(), ("on ", texts(on))]
        }
        Op::Aggregate { groups, aggregates } => {
            let calls = aggregates.iter().map(|(column, call)| defined(column, aggregate(call)));
            vec![("", calls.collect()), ("by ", computed(groups))]
        }
        Op::Window { partition, order, calls } => {
            let calls = calls.iter().map(|(column, call)| defined(column, window(call)));
            vec![("", calls.collect()), ("partition ", texts(partition)), ("order ", keys(order))]
        }
        Op::Sort(order) => vec![("", keys(order))],
        Op::Limit { count, offset } => {
            vec![("", texts(count)), ("offset ", texts(Some(offset).filter(|it| **it > 0)))]
        }
        Op::With { id, .. } | Op::Recursive { id, .. } => vec![own(), ("as ", texts([id.0]))],
        Op::Read { id, columns } => {
            let columns = columns.iter().map(|(it, at)| defined(it, format!("column {}", at + 1)));
            vec![("", columns.collect()), ("from ", texts([id.0]))]
        }
        Op::Apply(Apply::Scalar(value)) => vec![("scalar ", texts([value.expr()]))],
        Op::Apply(Apply::Exists(mark)) => vec![("exists ", texts([mark.expr()]))],
        Op::Apply(Apply::Any { result, test }) => vec![("any ", vec![defined(result, test)])],
        Op::Named(_) => Vec::new(),
    }
}

fn texts(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

fn defined(column: &Column, definition: impl fmt::Display) -> String {
    format!("{} = {definition}", column.expr())
}

fn computed(outputs: &[(Column, Expr)]) -> Vec<String> {
    let output = |(column, expr): &(Column, Expr)| {
        if expr.as_column() == Some(column.id) { expr.to_string() } else { defined(column, expr) }
    };
    outputs.iter().map(output).collect()
}

fn keys(order: &[SortKey]) -> Vec<String> {
    let key = |key: &SortKey| {
        let direction = if key.descending { " DESC" } else { "" };
        format!("{}{direction}{}", key.expr, if key.nulls_first { " NULLS FIRST" } else { "" })
    };
    order.iter().map(key).collect()
}

fn aggregate(call: &Aggregate) -> String {
    let distinct = if call.distinct { "DISTINCT " } else { "" };
    let order = if call.order.is_empty() { "" } else { " ORDER BY " };
    let filter = call.filter.iter().map(|filter| format!(" FILTER {filter}")).join("");
    let (args, keys) = (call.args.iter().join(", "), keys(&call.order).join(", "));
    format!("{}({distinct}{args}{order}{keys}){filter}", call.name)
}

fn window(call: &WindowCall) -> String {
    match &call.function {
        WindowFunction::Aggregate(call) => aggregate(call),
        WindowFunction::Positional { name, args, .. } => {
            format!("{name}({})", args.iter().join(", "))
        }
    }
}
