//! What SQL cases on small tables cannot reach: merged states, and rows that come in many batches.

mod groups;
mod windows;

use planwright_aggregates::Aggregate;
use planwright_types::{Column, ColumnId, Context, Expr, Type};

fn context() -> Context {
    Context { zone: Default::default(), now: 0, max_bytes: 1 << 24 }
}

fn column(id: u32, ty: Type) -> Expr {
    Column { id: ColumnId(id), ty }.expr()
}

fn call(name: &str, args: Vec<Expr>) -> Aggregate {
    planwright_aggregates::aggregate(name, args, Vec::new(), &context()).unwrap()
}
