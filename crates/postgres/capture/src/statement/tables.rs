//! The tables that a query names after FROM or JOIN, read from its text alone.

use planwright_model::constant::Code;

const MAX_NAME_LENGTH: usize = 32;
#[rustfmt::skip]
const AFTER_A_TABLE: [&str; 22] = [
    "cross", "except", "fetch", "for", "full", "group", "having", "inner", "intersect", "join",
    "left", "limit", "natural", "offset", "on", "order", "right", "tablesample", "union", "using",
    "where", "window",
];
const BEFORE_A_SOURCE: [&str; 8] =
    ["as", "except", "from", "intersect", "join", "lateral", "materialized", "union"];

pub struct Table {
    pub schema: Option<String>,
    pub name: String,
    pub has_alias: bool,
    pub is_catalog: bool,
    /// How many subqueries around it are values or conditions, and no source of rows.
    depth_in_expressions: usize,
}

/// An open bracket, or the statement itself.
#[derive(Clone, Copy, Default)]
struct Level {
    /// FROM here separates a function's arguments.
    is_function: bool,
    in_from_list: bool,
    depth_in_expressions: usize,
}

/// The first table that the query takes its rows from, in letters that are safe in a file's name.
pub fn main_table(code: Code) -> String {
    let first = tables(code).into_iter().min_by_key(|table| table.depth_in_expressions);
    for_file_name(&first.map(|table| table.name).unwrap_or_default())
}

pub fn for_file_name(name: &str) -> String {
    let safe = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match safe[..safe.len().min(MAX_NAME_LENGTH)].trim_matches('_') {
        "" => "query".to_owned(),
        name => name.to_owned(),
    }
}

pub fn is_catalog(schema: Option<&str>, name: &str) -> bool {
    name.starts_with("pg_")
        || matches!(schema, Some("pg_catalog" | "information_schema" | "hint_plan"))
}

pub fn tables(code: Code) -> Vec<Table> {
    let name = |at: usize| code.0.get(at).and_then(|token| token.name());
    let mut common_tables = std::collections::HashSet::new();
    let mut tables = Vec::new();
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for at in 0..code.0.len() {
        let before = at.wrapping_sub(1);
        if code.text(at) == "(" {
            let starts_source = at == 0
                || code.is_any(before, &BEFORE_A_SOURCE)
                || (level.in_from_list && code.is_any(before, &[",", "("]));
            outer.push(level);
            level = Level {
                is_function: code.is_any(before, &["extract", "overlay", "substring", "trim"]),
                in_from_list: starts_source,
                depth_in_expressions: level.depth_in_expressions + usize::from(!starts_source),
            };
        } else if code.text(at) == ")" {
            level = outer.pop().unwrap_or_default();
        } else if code.is_any(at, &["select", "where", "group", "order"]) {
            level.in_from_list = false;
        } else if code.is(at, "as") && code.is_any(at + 1, &["(", "materialized", "not"]) {
            common_tables.extend(name(before));
        } else if code.is_any(at, &["from", "join", "table"])
            && !code.is_any(before, &["distinct", "."])
            && !level.is_function
        {
            level.in_from_list = true;
            let mut last = at + 1;
            while code.is_any(last, &["(", "only", "lateral"]) {
                last += 1;
            }
            let mut schema = None;
            while code.is(last + 1, ".") {
                (schema, last) = (name(last), last + 2);
            }
            let is_table = !code.is(last + 1, "(")
                && !code.is_any(last, &["select", "with", "values", "table", "rows"]);
            if let Some(name) = name(last).filter(|it| is_table && !common_tables.contains(it)) {
                let is_catalog = is_catalog(schema.as_deref(), &name);
                let has_alias = code.is_name(last + 1) && !code.is_any(last + 1, &AFTER_A_TABLE);
                let depth_in_expressions = level.depth_in_expressions;
                tables.push(Table { schema, name, has_alias, is_catalog, depth_in_expressions });
            }
        }
    }
    tables
}

#[cfg(test)]
mod tests {
    use planwright_model::pattern::Pattern;

    use super::*;

    #[test]
    fn the_main_table_is_the_first_real_one() {
        for (sql, expected) in [
            ("SELECT extract(day FROM d), a IS DISTINCT FROM b FROM ONLY app.Orders o", "orders"),
            (r#"SELECT FROM (SELECT FROM ("../Größe" JOIN b USING (k))) s"#, "gr__e"),
            ("WITH n AS (SELECT 1) SELECT FROM n JOIN unnest(a) u ON true JOIN t ON true", "t"),
            ("SELECT f(1)", "query"),
            ("SELECT a, (SELECT max(b) FROM lines), EXISTS (TABLE notes) FROM orders", "orders"),
            ("SELECT count(*) FROM (SELECT (SELECT 1 FROM lines) FROM orders) s", "orders"),
            ("SELECT (SELECT 1 FROM lines) FROM f(1), (SELECT FROM orders) s", "orders"),
            ("WITH n AS (SELECT FROM orders) SELECT (TABLE lines) FROM n JOIN t ON true", "orders"),
            ("SELECT EXISTS (SELECT (SELECT 1 FROM lines) FROM orders)", "orders"),
        ] {
            assert_eq!(main_table(Pattern::of(sql).code()), expected);
        }
    }
}
