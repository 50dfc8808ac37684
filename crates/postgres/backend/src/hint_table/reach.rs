//! Finds the tables that a row would steer although nothing was proven on them.
//!
//! Only PostgreSQL 17 keys a row on the tables themselves. Up to 16 the key is the text, which reads
//! any table of the same name. From 18 the query id hashes a table's alias and the positions of its
//! columns, so `FROM big.refunds o` can have the id of `FROM small.orders o`.
//!
//! The statement is read as text, because the printed SQL has no server to ask. A column whose use
//! is unclear counts as unused, which finds more tables, never fewer.

use planwright_base::lexer::{Token, code_tokens};
use planwright_model::backend::{BackendError, TableFacts};
use planwright_model::constant::Code;
use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::Only;
use crate::link::{Link, NO_JIT};
use crate::survey::BUILT_INS_ONLY;

pub const QUERY: &str = include_str!("reach.sql");

const MAX_NAME_BYTES: usize = 63;
const BEFORE_TABLE: [&str; 6] = ["from", "join", "only", "table", ",", "("];
#[rustfmt::skip]
const NO_ALIAS: [&str; 24] = [
    "cross", "except", "fetch", "for", "from", "full", "group", "having", "inner", "intersect", "join",
    "left", "limit", "natural", "offset", "on", "order", "right", "tablesample", "union", "using",
    "where", "window", "with",
];
const COMPARISONS: [&str; 10] = ["=", "<>", "!=", "<", "<=", ">", ">=", "between", "in", "like"];

/// A place where the statement names a table.
#[derive(Serialize)]
pub struct Reference {
    place: usize,
    pub table: String,
    #[serde(skip)]
    pub name: String,
    pub is_qualified: bool,
    has_alias: bool,
    has_star: bool,
    columns: Vec<Mention>,
    #[serde(skip)]
    alias: String,
}

/// A name that may be one of the table's columns.
#[derive(Serialize)]
struct Mention {
    name: String,
    is_qualified: bool,
    /// Then its type chooses an operator.
    is_compared: bool,
}

pub fn other_tables(
    link: &mut Link,
    sql: &str,
    proven: &[TableFacts],
) -> Result<Vec<String>, BackendError> {
    let parameters = [describe(sql, proven).to_string()];
    let found = link.select(&format!("{BUILT_INS_ONLY}; {NO_JIT}"), QUERY, &parameters)?;
    Ok(found.into_iter().map(|Only { value }| value).collect())
}

/// The parameter of [`QUERY`].
pub fn describe(sql: &str, proven: &[TableFacts]) -> Value {
    let names = Vec::from_iter(proven.iter().map(|table| &table.name));
    json!({"proven": names, "references": references(sql, proven)})
}

pub fn references(sql: &str, proven: &[TableFacts]) -> Vec<Reference> {
    let tokens: Vec<Token> = code_tokens(sql).collect();
    let text = Text { code: Code(&tokens), names: tokens.iter().map(stored_name).collect() };
    let mut found = Vec::new();
    for table in proven {
        let parts: Vec<String> = code_tokens(&table.name).filter_map(|it| it.name()).collect();
        let [schema, name] = &parts[..] else { continue };
        for at in (0..tokens.len()).filter(|&at| text.name(at) == Some(name)) {
            let (start, qualifier) = text.qualifier(at);
            if text.code.is_any(start.wrapping_sub(1), &BEFORE_TABLE)
                && !text.code.is_any(at + 1, &[".", "("])
                && qualifier.is_none_or(|it| it == schema)
            {
                let alias = text.alias(at).unwrap_or(name).clone();
                found.push(Reference {
                    place: found.len(),
                    table: table.name.clone(),
                    name: name.clone(),
                    is_qualified: qualifier.is_some(),
                    has_alias: alias != *name,
                    has_star: false,
                    columns: text.mentions(&alias),
                    alias,
                });
            }
        }
    }
    let selects = (0..tokens.len()).filter(|&at| text.code.is(at, "select"));
    let is_alone = found.len() == 1 && selects.count() == 1;
    for reference in &mut found {
        reference.has_star = (0..tokens.len()).filter(|&at| text.code.is(at, "*")).any(|at| {
            match text.qualifier(at).1 {
                Some(qualifier) => *qualifier == reference.alias,
                None => is_alone && text.code.is(at.wrapping_sub(1), "select"),
            }
        });
    }
    found
}

/// The server cuts a long name short.
fn stored_name(token: &Token) -> Option<String> {
    token.name().map(|name| name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned())
}

struct Text<'a> {
    code: Code<'a>,
    /// One for each token.
    names: Vec<Option<String>>,
}

impl Text<'_> {
    fn name(&self, at: usize) -> Option<&String> {
        self.names.get(at)?.as_ref()
    }

    /// Where the dotted name that ends at `at` starts, and its last part but one.
    fn qualifier(&self, at: usize) -> (usize, Option<&String>) {
        let mut start = at;
        while start >= 2 && self.code.is(start - 1, ".") {
            start -= 2;
        }
        (start, if start < at { self.name(at - 2) } else { None })
    }

    /// Of the table that is named at `at`, also in `orders * o` and `ONLY (orders) o`.
    fn alias(&self, at: usize) -> Option<&String> {
        let before = self.qualifier(at).0;
        let is_bracketed =
            self.code.is(before.wrapping_sub(2), "only") && self.code.is(at + 1, ")");
        let next = at + 1 + usize::from(is_bracketed || self.code.is(at + 1, "*"));
        match self.code.is(next, "as") {
            true => self.name(next + 1),
            false => self.name(next).filter(|_| !self.code.is_any(next, &NO_ALIAS)),
        }
    }

    fn mentions(&self, alias: &String) -> Vec<Mention> {
        let mention = |at: usize| {
            let (start, qualifier) = self.qualifier(at);
            let before = start.wrapping_sub(1);
            let is_column = qualifier.is_none_or(|it| it == alias)
                && !self.code.is_any(before, &["as", "::", "from", "join"])
                && !self.code.is_any(at + 1, &[".", "("]);
            let is_compared = self.code.is_any(at + 1, &COMPARISONS)
                || self.code.is_any(before, &COMPARISONS)
                || self.code.is(before, "by");
            let name = self.name(at).filter(|_| is_column)?.clone();
            Some(Mention { name, is_qualified: qualifier.is_some(), is_compared })
        };
        (0..self.names.len()).filter_map(mention).collect()
    }
}

#[cfg(test)]
mod tests {
    use planwright_testbed::{Database, Server};

    use super::*;
    use crate::quote::literal;

    const TABLES: &str = r#"
        CREATE TABLE orders (id int, wh int, note text) PARTITION BY HASH (id);
        CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE archive (LIKE orders);
        CREATE TABLE tickets (number int, agent int, due date);
        CREATE TABLE tags (id int, label text, note text);
        CREATE TABLE pairs (a int, b int);
        CREATE SCHEMA "Tenant"; CREATE VIEW "Tenant".orders AS SELECT 1 AS id;"#;

    fn reached(db: &Database, setup: &str, sql: &str) -> String {
        let (name, definition) = ("public.orders".into(), String::new());
        let proven = [TableFacts { name, rows: 0, definition, indexes: Vec::new() }];
        let query = QUERY.replace("$1::", &(literal(&describe(sql, &proven).to_string()) + "::"));
        db.sql(&format!("{setup}; {query}")).replace('\n', " ").replace("public.", "")
    }

    #[test]
    fn from_18_it_is_every_table_that_gives_the_same_id() {
        let server = Server::start_newer(&["compute_query_id=on"]);
        let db = server.database(TABLES);
        for (sql, others) in [
            ("SELECT * FROM orders o WHERE wh = 1", "archive tickets"),
            ("SELECT o.id FROM public.orders AS o WHERE 1 < o.wh", "archive pairs tickets"),
            ("SELECT id FROM ONLY (orders) \"O\" ORDER BY note", "archive tags"),
        ] {
            assert_eq!(reached(&db, "", sql), format!("\"Tenant\".orders {others}"), "{sql}");
        }
        assert_eq!(
            reached(&db, "", "SELECT id FROM orders WHERE wh = 1"),
            "\"Tenant\".orders archive"
        );

        // The server agrees.
        let id = |sql: &str| {
            let plan = db.sql(&format!("EXPLAIN (VERBOSE) {sql}"));
            plan.rsplit_once("Query Identifier: ").unwrap().1.to_owned()
        };
        let own = id("SELECT * FROM orders o WHERE wh = 1");
        assert_eq!(id("SELECT * FROM tickets o WHERE agent = 1"), own);
        assert_ne!(id("SELECT * FROM tags o WHERE label = '1'"), own);
        assert_ne!(id("SELECT * FROM pairs o WHERE b = 1"), own);
    }

    #[test]
    fn up_to_16_it_is_every_table_of_the_same_name_unless_the_text_names_the_schema() {
        let server = Server::start_older();
        let (db, temporary) = (server.database(TABLES), "CREATE TEMP TABLE orders ()");
        let found = reached(&db, temporary, "SELECT * FROM orders o");
        assert!(
            found.starts_with("\"Tenant\".orders pg_temp_") && found.ends_with(".orders"),
            "{found}"
        );
        assert_eq!(reached(&db, temporary, "SELECT * FROM public.orders o"), "");
    }

    #[test]
    fn on_17_it_is_none() {
        assert_eq!(reached(&Server::shared().database(TABLES), "", "SELECT * FROM orders o"), "");
    }
}
