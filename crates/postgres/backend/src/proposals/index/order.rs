//! The orders in which a plan wants a table's rows: for a sort, a grouping, a window, or min and max.

use planwright_model::backend::BackendError;

use super::catalog::Direction;
use super::nodes::{Node, Nodes, inside_parentheses, without_extra_parentheses};
use super::operand::{Operand, Operands};
use super::source::Source;
use crate::analysis::children;
use crate::analysis::expression::Expression;

pub struct Order {
    pub keys: Vec<(Operand, Direction)>,
    /// Whether the one key is ordered by its distance from a value.
    pub is_by_distance: bool,
    /// How many of the rows that pass the table's filter are read before a limit is reached.
    pub stops_after: Option<f64>,
}

impl Order {
    pub fn all(
        plan: &Nodes,
        source: &Source,
        operands: &mut Operands,
    ) -> Result<Vec<Order>, BackendError> {
        let (above, inputs): (Vec<&Node>, Vec<&Node>) =
            plan.above(source.scans[0]).into_iter().unzip();
        let scanned: f64 = source.scans.iter().map(|scan| scan.rows_per_loop).sum();
        let mut orders = Vec::new();
        for (at, node) in above.iter().enumerate().take_while(|(_, node)| node.kind() != "Limit") {
            if plan.parent(node).is_some_and(|parent| parent.kind() == "Merge Join") {
                continue;
            }
            let keys = node.texts("Sort Key").chain(node.texts("Group Key")).collect::<Vec<_>>();
            let steps = || above[..at].iter().zip(&inputs).rev();
            let own = keys.iter().map(|key| {
                let (text, direction) = directed(key);
                (steps().fold(text, |text, (node, input)| in_arm(text, node, input)), direction)
            });
            let mut order = Order::of_keys(own, source, operands)?;
            order.stops_after = limit_above(&above[at + 1..], &keys).map(|limit| {
                limit.rows_per_loop * (scanned / limit.input_rows("Outer").max(1.0)).max(1.0)
            });
            orders.push(order);
            if node.text("Strategy") == "Plain" {
                orders.extend(Order::of_aggregates(&source.outputs(plan, node), source, operands)?);
                break;
            }
        }
        orders.retain(|order| !order.keys.is_empty());
        Ok(orders)
    }

    /// As many of the first keys as an index can hold. An incremental sort does the rest.
    fn of_keys<'a>(
        keys: impl IntoIterator<Item = (&'a str, Direction)>,
        source: &Source,
        operands: &mut Operands,
    ) -> Result<Order, BackendError> {
        let mut order = Order { keys: Vec::new(), is_by_distance: false, stops_after: None };
        for (text, direction) in keys {
            let text = collated(text, source);
            if order.keys.is_empty()
                && direction == Direction::default()
                && let [from, to] = Expression(&text).split(|token| token.text == "<->")[..]
                && to.references().is_empty()
            {
                order.keys.extend(source.operand(from, operands)?.map(|it| (it, direction)));
                return Ok(Order { is_by_distance: true, ..order });
            }
            let operand = source.operand(Expression(&text), operands)?;
            let Some(operand) = operand.filter(Operand::fits_btree) else { break };
            order.keys.push((operand, direction));
        }
        Ok(order)
    }

    fn of_aggregates(
        outputs: &[String],
        source: &Source,
        operands: &mut Operands,
    ) -> Result<Vec<Order>, BackendError> {
        let extreme = |call: &str| argument(call, "min").or(argument(call, "max")).is_some();
        // The planner reads one end of an index only if no other aggregate needs all rows.
        let has_others =
            ["count(", "sum(", "avg(", "_agg("].iter().any(|name| outputs.concat().contains(name));
        let mut orders = Vec::new();
        for output in outputs {
            let starts = ["min(", "max(", "count(DISTINCT "].map(|name| output.find(name));
            let Some(call) = starts.into_iter().flatten().min().map(|start| &output[start..])
            else {
                continue;
            };
            let Some(key) = ["min", "max", "count"].iter().find_map(|name| argument(call, name))
            else {
                continue;
            };
            if !extreme(call) || !has_others {
                let order = Order::of_keys(
                    [directed(key.trim_start_matches("DISTINCT "))],
                    source,
                    operands,
                )?;
                orders.push(Order { stops_after: extreme(call).then_some(1.0), ..order });
            }
        }
        Ok(orders)
    }
}

/// Above a `UNION ALL`, a column bears the name that it has in the first arm.
fn in_arm<'a>(key: &'a str, node: &Node<'a>, arm: &Node<'a>) -> &'a str {
    let first = children(node.json).iter().find(|it| it["Parent Relationship"] == "Member");
    let position = first.and_then(|it| it["Output"].as_array()?.iter().position(|it| it == key));
    position.and_then(|at| arm.texts("Output").nth(at)).unwrap_or(key)
}

/// What `name(...)` holds, if the text starts with that call.
fn argument<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(name)?;
    rest.match_indices(')').find_map(|(end, _)| inside_parentheses(&rest[..=end]))
}

/// The limit that rows in the order of `keys` reach without waiting for the last of them.
fn limit_above<'a>(above: &[&'a Node<'a>], keys: &[&str]) -> Option<&'a Node<'a>> {
    let first = keys.first().map(|key| directed(key).0);
    let waits = |node: &Node| {
        let sorts_anew =
            node.texts("Sort Key").next().is_some_and(|key| Some(directed(key).0) != first);
        sorts_anew || matches!(node.text("Strategy"), "Plain" | "Hashed") || node.kind() == "Hash"
    };
    above.iter().copied().take_while(|node| !waits(node)).find(|node| node.kind() == "Limit")
}

fn directed(key: &str) -> (&str, Direction) {
    let ending = |text, ending| match str::strip_suffix(text, ending) {
        Some(rest) => (rest, true),
        None => (text, false),
    };
    let (key, nulls_first) = ending(key, " NULLS FIRST");
    let (key, nulls_last) = ending(key, " NULLS LAST");
    let (key, is_descending) = ending(key, " DESC");
    let nulls_first = nulls_first || (is_descending && !nulls_last);
    (without_extra_parentheses(key), Direction { is_descending, nulls_first })
}

/// A sort key also shows the column's own collation, which an index on the column has anyway.
fn collated(key: &str, source: &Source) -> String {
    let whole = format!("({key})");
    let [value, collation] = Expression(&whole).split(|token| token.text == "COLLATE")[..] else {
        return key.to_owned();
    };
    let value = Expression(without_extra_parentheses(value.0));
    let column = value.column().and_then(|name| source.table.column(&name.name()?));
    let is_own = column.is_some_and(|it| it.collation.as_deref() == Some(collation.0));
    if is_own { value.0.to_owned() } else { whole.clone() }
}
