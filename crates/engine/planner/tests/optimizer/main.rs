//! What the optimizer makes of statements. Their answers are compared in the crate `crosscheck`.

mod rules;
mod steering;

use std::sync::Arc;

use planwright_plan::action::PlanAction;
use planwright_planner::{Catalog, Planned, Relation, Rewrites, bind, optimize};
use planwright_types::range::Range;
use planwright_types::table::{ColumnInfo, TableInfo};
use planwright_types::{Context, Result, Type, Value};

/// BIGINT columns, each with its greatest value.
type Numbers = &'static [(&'static str, i64)];

/// With their rows. All have a text column `note` too.
const TABLES: [(&str, u64, Numbers); 4] = [
    ("shops", 100, &[("shop", 100), ("city", 10)]),
    ("users", 10_000, &[("id", 10_000), ("age", 100)]),
    ("orders", 1_000_000, &[("id", 1_000_000), ("buyer", 10_000), ("shop", 100)]),
    ("items", 4_000_000, &[("sale", 1_000_000), ("price", 1_000)]),
];

struct Shop;

impl Catalog for Shop {
    fn find(&self, name: &str) -> Result<Option<Relation>> {
        let column = |name: &str, ty, range| ColumnInfo {
            name: name.to_owned(),
            ty: Ok(ty),
            logical: None,
            range,
            distinct: None,
            bytes: 8.0,
            packing: None,
        };
        Ok(TABLES.iter().find(|table| table.0 == name).map(|&(name, rows, numbers)| {
            let numbers = numbers.iter().map(|&(name, max)| {
                let (min, max) = (Some(Value::bigint(1)), Some(Value::bigint(max)));
                column(name, Type::BigInt, Range { min, max, ..Range::ANY })
            });
            let columns = numbers.chain([column("note", Type::Varchar, Range::ANY)]).collect();
            Relation::Table(Arc::new(TableInfo { name: name.to_owned(), rows, columns }))
        }))
    }

    fn names(&self) -> Vec<String> {
        TABLES.iter().map(|table| table.0.to_owned()).collect()
    }
}

fn steered(sql: &str, action: &PlanAction) -> Result<Planned> {
    let context = Context { max_bytes: 1 << 20, ..Context::PLAIN };
    let plan = || optimize(bind(sql, &[], &Shop, &context)?, action, Rewrites::default(), &context);
    let thread = std::thread::Builder::new().stack_size(256 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, plan).unwrap().join().unwrap())
}

fn planned(sql: &str) -> Planned {
    steered(sql, &PlanAction::default()).unwrap()
}

/// The operators but for projections, as `Limit(Sort(Scan users))`.
fn outline(planned: &Planned) -> String {
    fn of(node: &planwright_plan::tree::Node) -> String {
        let inputs = node.inputs.iter().map(of).collect::<Vec<_>>().join(", ");
        match node.label.as_str() {
            "Project" => inputs,
            label if inputs.is_empty() => label.to_owned(),
            label => format!("{label}({inputs})"),
        }
    }
    of(&planned.describe(None).root)
}
