//! Each rewrite fires where it should, and declines a near miss.

mod checks;
mod packing;
mod passes;
mod sharing;
mod subqueries;

use std::sync::Arc;

use planwright_plan::action::PlanAction;
use planwright_planner::{Catalog, Op, Rel, Relation, Rewrites, bind, optimize};
use planwright_types::range::Range;
use planwright_types::table::{ColumnInfo, TableInfo};
use planwright_types::{Context, Expr, Packing, Result, Type, Value};

/// `transfers` is large and sealed, `labels` is small and is not, and `totals` is a view.
struct Folder;

impl Catalog for Folder {
    fn find(&self, name: &str) -> Result<Option<Relation>> {
        let column = |name: &str, ty, range, packing| ColumnInfo {
            name: name.to_owned(),
            ty: Ok(ty),
            logical: None,
            range,
            distinct: None,
            bytes: 8.0,
            packing,
        };
        let text = |name, packing| column(name, Type::Varchar, Range::ANY, packing);
        let (min, max) = (Some(Value::bigint(0)), Some(Value::bigint(1000)));
        let small = Range { min, max, may_be_null: false, may_have_value: true };
        let block = column("block", Type::BigInt, small, None);
        let table = |rows, columns| {
            Relation::Table(Arc::new(TableInfo { name: name.to_owned(), rows, columns }))
        };
        Ok(match name {
            "transfers" => Some(table(
                1_000_000,
                vec![
                    block,
                    column("fee", Type::BigInt, Range::ANY, None),
                    text("sender", Some(Packing::Address)),
                    text("receiver", Some(Packing::Address)),
                    text("value", Some(Packing::Integer)),
                ],
            )),
            "labels" => Some(table(100, vec![block, text("address", None), text("label", None)])),
            "totals" => Some(Relation::View {
                sql: "SELECT block, sum(fee) AS fees FROM transfers GROUP BY block".to_owned(),
                file: "totals.sql".to_owned(),
            }),
            _ => None,
        })
    }

    fn names(&self) -> Vec<String> {
        ["transfers", "labels", "totals"].map(str::to_owned).into()
    }
}

fn try_plan(sql: &str, switch: fn(&mut Rewrites)) -> Result<Rel> {
    let context = Context { max_bytes: 1 << 30, ..Context::PLAIN };
    let mut rewrites = Rewrites::default();
    switch(&mut rewrites);
    let query = bind(sql, &[], &Folder, &context)?;
    Ok(optimize(query, &PlanAction::default(), rewrites, &context)?.root)
}

fn plan(sql: &str) -> Rel {
    try_plan(sql, |_| {}).unwrap()
}

fn count(plan: &Rel, is: impl Fn(&Op) -> bool) -> usize {
    plan.nodes().filter(|node| is(&node.op)).count()
}

fn scans(plan: &Rel) -> usize {
    count(plan, |op| matches!(op, Op::Scan { .. }))
}

fn shares(plan: &Rel) -> bool {
    count(plan, |op| matches!(op, Op::With { .. })) > 0
}

fn exprs(plan: &Rel) -> impl Iterator<Item = &Expr> {
    plan.nodes().flat_map(|node| node.op.exprs()).flat_map(Expr::nodes)
}
