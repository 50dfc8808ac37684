//! Runs statements, and tells whether two results differ in something that SQL fixes.

use itertools::{Itertools, iproduct};
use planwright_base::lexer::{Token, code_tokens};
use planwright_postgres_client::{Connection, Error};
use rand::prelude::*;
use sqlparser::ast::{self, OrderByKind};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;

use crate::data::{Data, Row};
use crate::schema::Schema;
use crate::statement::Statement;

/// Each changes the order in which rows are met.
const SETTINGS: [&str; 12] = [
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
    "plan_cache_mode = force_generic_plan",
];

/// How many other orders of rows, and plans for each, may show that the original itself varies.
const ORDERS: usize = 24;
const PLANS: usize = 5;
/// How many of its outputs are tried as tie-breakers.
const OUTPUTS: usize = 26;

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
    /// The original differs from itself in that way, under another plan, order of rows or tie-breaker.
    Undetermined(Difference),
    Different(Difference, Outcome),
}

/// A session, with tables of its own.
pub struct Judge {
    client: Connection,
    schema: String,
    data: Data,
    settings: String,
}

pub fn random_settings(rng: &mut StdRng) -> String {
    SETTINGS.iter().filter(|_| rng.random_bool(0.35)).map(|it| format!("SET {it}; ")).collect()
}

impl Judge {
    pub fn new(client: Connection, namespace: &str) -> Judge {
        let (schema, data, settings) = Default::default();
        let mut judge = Judge { client, schema, data, settings };
        judge.batch(&format!(
            "CREATE SCHEMA IF NOT EXISTS {namespace}; SET search_path = {namespace}, public"
        ));
        judge
    }

    pub fn create(&mut self, schema: &Schema) {
        let (tables, sql) = (schema.tables.iter().map(|it| it.name).join(", "), schema.sql());
        if self.schema.is_empty() {
            self.batch(&sql);
        } else if self.schema != sql {
            self.batch(&format!("DROP TABLE {tables} CASCADE; {sql}"));
        }
        self.schema = sql;
    }

    pub fn load(&mut self, data: Data) {
        self.batch(&data.sql());
        self.data = data;
    }

    /// What another session must run to be in the same state.
    pub fn setup(&self) -> String {
        format!("{}{}{}", self.schema, self.data.sql(), self.settings)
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

    pub fn accepts(&mut self, sql: &str) -> bool {
        self.client.describe(sql).is_ok()
    }

    pub fn run(&mut self, sql: &str, values: &[Option<String>]) -> Outcome {
        self.client.query(sql, values).map_err(|error| match error {
            Error::Server(error) => error.message,
            other => panic!("{other:?}\n{sql}"),
        })
    }

    /// `expected` is what `original` gave.
    pub fn compare(&mut self, original: &Statement, expected: &[Row], rewrite: &str) -> Verdict {
        let found = self.run(rewrite, &original.values);
        let Some(kind) = difference(&original.sql, expected, &found) else { return Verdict::Same };
        let (mut rng, settings) = (StdRng::seed_from_u64(0), self.settings.clone());
        let has_ties = kind != Difference::Error
            && with_tie_breakers(&original.sql).any(|sql| {
                let again = self.run(&sql, &original.values);
                difference(&original.sql, expected, &again) == Some(kind)
            });
        let varies = has_ties
            || (0..ORDERS).any(|round| {
                let data =
                    if round == 0 { self.data.reversed() } else { self.data.shuffled(&mut rng) };
                self.batch(&data.sql());
                (0..PLANS).any(|_| {
                    let again = self.run(&original.sql, &original.values);
                    self.set(random_settings(&mut rng));
                    difference(&original.sql, expected, &again) == Some(kind)
                })
            });
        self.batch(&self.data.sql());
        self.set(settings);
        if varies { Verdict::Undetermined(kind) } else { Verdict::Different(kind, found) }
    }
}

/// The statement with one more key at the end of an `ORDER BY`, which can only settle ties.
fn with_tie_breakers(sql: &str) -> impl Iterator<Item = String> {
    let tokens = Vec::from_iter(code_tokens(sql));
    let is =
        |token: &Token, words: &[&str]| words.iter().any(|it| token.text.eq_ignore_ascii_case(it));
    let end = |at: usize| {
        let mut depth = 0;
        let last = tokens[at..].iter().find(|it| {
            depth += i32::from(it.text == "(") - i32::from(it.text == ")");
            depth < 0 || (depth == 0 && is(it, &["limit", "offset", "fetch"]))
        });
        last.map_or(sql.len(), |it| it.start)
    };
    let ends = tokens.iter().positions(|it| is(it, &["order"])).map(end).collect_vec();
    iproduct!(ends, 1..=OUTPUTS, ["ASC", "DESC"])
        .map(|(end, output, way)| format!("{}, {output} {way} {}", &sql[..end], &sql[end..]))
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
        expected
            .iter()
            .zip(found)
            .all(|(one, two)| keys.iter().all(|&at| sort_value(&one[at]) == sort_value(&two[at])))
    };
    (!sort_columns(sql).is_some_and(is_alike)).then_some(Difference::Order)
}

/// 1, 1.0 and 1.00 are ties.
fn sort_value(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(|text| {
        match text.contains('.') && text.parse::<f64>().is_ok() && !text.contains('e') {
            true => text.trim_end_matches('0').trim_end_matches('.'),
            false => text,
        }
    })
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
