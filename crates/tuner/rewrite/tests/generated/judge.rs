//! Runs statements, and tells whether two results differ in something that SQL fixes.

use planwright_postgres_client::{Connection, Error};
use rand::prelude::*;
use sqlparser::ast::{self, OrderByKind};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;

use crate::data::{Data, Row};
use crate::schema::Schema;
use crate::statement::Statement;

/// Each changes the order in which rows are met.
const SETTINGS: [&str; 11] = [
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "enable_nestloop = off",
    "enable_hashagg = off",
    "enable_sort = off",
    "enable_seqscan = off",
    "enable_indexscan = off",
    "enable_bitmapscan = off",
    "enable_material = off",
    "join_collapse_limit = 1",
    "from_collapse_limit = 1",
];

/// How many other orders of rows, and plans for each, may show that the original itself varies.
const ORDERS: usize = 24;
const PLANS: usize = 5;

pub type Outcome = Result<Vec<Row>, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    Error,
    Rows,
    Order,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// The original differs from itself in that way, under another plan or order of the same rows.
    Undetermined(Difference),
    Different(Difference, Outcome),
}

pub struct Judge {
    client: Connection,
    pub settings: String,
}

pub fn random_settings(rng: &mut StdRng) -> String {
    SETTINGS.iter().filter(|_| rng.random_bool(0.35)).map(|it| format!("SET {it}; ")).collect()
}

impl Judge {
    pub fn new(client: Connection) -> Judge {
        Judge { client, settings: String::new() }
    }

    pub fn create(&mut self, schema: &Schema) {
        let tables = Vec::from_iter(schema.tables.iter().map(|it| it.name)).join(", ");
        self.batch(&format!("RESET ALL; DROP TABLE IF EXISTS {tables} CASCADE; {}", schema.sql));
    }

    /// A replica checks no deferred constraint, so the rows can be those of an open transaction.
    pub fn load(&mut self, data: &Data) {
        self.batch(&format!(
            "SET session_replication_role = replica; DELETE FROM grandchild; DELETE FROM child;
             DELETE FROM sibling; DELETE FROM parent; {} SET TimeZone = '{}'",
            data.inserts(),
            data.zone
        ));
    }

    pub fn set(&mut self, settings: String) {
        if settings != self.settings {
            let old = self.settings.split_terminator("; ").filter_map(|it| it.split(' ').nth(1));
            let reset: String = old.map(|name| format!("RESET {name}; ")).collect();
            self.batch(&(reset + &settings));
            self.settings = settings;
        }
    }

    fn batch(&mut self, sql: &str) {
        self.client.batch(sql).unwrap_or_else(|error| panic!("{error:?}\n{sql}"));
    }

    pub fn run(&mut self, sql: &str, values: &[Option<String>]) -> Outcome {
        self.client.query(sql, values).map_err(|error| match error {
            Error::Server(error) => error.message,
            other => panic!("{other:?}\n{sql}"),
        })
    }

    /// `expected` is what `original` gave on `data`, which is loaded.
    pub fn compare(
        &mut self,
        data: &Data,
        original: &Statement,
        expected: &[Row],
        rewrite: &str,
    ) -> Verdict {
        let found = self.run(rewrite, &original.values);
        let Some(kind) = difference(&original.sql, expected, &found) else { return Verdict::Same };
        let (mut rng, settings) = (StdRng::seed_from_u64(0), self.settings.clone());
        let varies = (0..ORDERS).any(|round| {
            self.load(&if round == 0 { data.reversed() } else { data.shuffled(&mut rng) });
            (0..PLANS).any(|_| {
                let again = self.run(&original.sql, &original.values);
                self.set(random_settings(&mut rng));
                difference(&original.sql, expected, &again) == Some(kind)
            })
        });
        self.load(data);
        self.set(settings);
        if varies { Verdict::Undetermined(kind) } else { Verdict::Different(kind, found) }
    }
}

fn difference(sql: &str, expected: &[Row], found: &Outcome) -> Option<Difference> {
    let Ok(found) = found else { return Some(Difference::Error) };
    if expected == found {
        return None;
    }
    let [one, two] = [expected, found].map(|rows| itertools::sorted(rows).collect::<Vec<_>>());
    if one != two {
        return Some(Difference::Rows);
    }
    let is_alike = |keys: Vec<usize>| {
        expected.iter().zip(found).all(|(one, two)| keys.iter().all(|&at| one[at] == two[at]))
    };
    (!sort_columns(sql).is_some_and(is_alike)).then_some(Difference::Order)
}

/// The outputs that the statement's `ORDER BY` names. `None` if it sorts by anything else.
fn sort_columns(sql: &str) -> Option<Vec<usize>> {
    let parsed = Parser::new(&PostgreSqlDialect {}).try_with_sql(sql).ok()?.parse_query().ok()?;
    let mut query = &*parsed;
    while let (None, ast::SetExpr::Query(inner)) = (&query.order_by, &*query.body) {
        query = inner;
    }
    let Some(OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|it| &it.kind) else {
        return Some(Vec::new());
    };
    let column = |key: &ast::OrderByExpr| {
        let text = key.expr.to_string();
        if let Ok(number) = text.parse::<usize>() {
            return Some(number - 1);
        }
        let outputs = query.body.as_select()?.projection.iter().map_while(|output| match output {
            ast::SelectItem::UnnamedExpr(expr) => Some(*expr == key.expr),
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                Some(alias.value == text || (*expr == key.expr && text.contains('.')))
            }
            _ => None,
        });
        outputs.into_iter().position(|is_key| is_key)
    };
    keys.iter().map(column).collect()
}
