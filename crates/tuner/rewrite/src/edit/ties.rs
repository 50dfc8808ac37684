//! Keeps the order that a `DISTINCT` gives to tied rows.

use crate::context::Context;
use crate::tree::{Distinct, Order, Select};

/// A plan that sorts for `DISTINCT` sorts by `ORDER BY` and then by the other outputs. SQL does not
/// promise that, but an application's pages may rest on it. This is as much of it as breaks the ties.
pub fn order_with_ties_broken(cx: &Context, select: &Select) -> Vec<Order> {
    let mut order = select.order.clone();
    if order.is_empty() || select.distinct != Distinct::Rows {
        return order;
    }
    let all = Select { limit: None, ..select.clone() };
    for output in select.outputs.iter().filter(|it| !it.expr.is_constant()) {
        let sorted = Vec::from_iter(order.iter().map(|it| it.expr.clone()));
        if cx.is_unique(&all, &sorted) {
            break;
        }
        if !sorted.contains(&output.expr) {
            order.push(Order::ascending(output.expr.clone()));
        }
    }
    order
}
