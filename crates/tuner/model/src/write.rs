//! Tells from its text whether a statement writes rows, and to which table.

use crate::constant::Code;

/// `capture` keeps writes in this subfolder of a workload.
pub const FOLDER: &str = "writes";
/// Not `sql`, so that nothing which runs a workload's SQL files runs these.
pub const EXTENSION: &str = "dml";

const COMMANDS: [&str; 4] = ["insert", "update", "delete", "merge"];

/// The first `INSERT`, `UPDATE`, `DELETE` or `MERGE` of a statement.
#[derive(Debug, PartialEq, Eq)]
pub struct Write {
    /// In lower case.
    pub command: &'static str,
    pub schema: Option<String>,
    pub table: String,
    /// The index of the token after the table's name.
    pub end: usize,
}

impl Write {
    /// `None` unless the statement is one of the four, or a `WITH` that holds one.
    pub fn of(code: Code) -> Option<Write> {
        Write::all(code).next()
    }

    pub fn all(code: Code) -> impl Iterator<Item = Write> {
        let may_start =
            move |&at: &usize| at == 0 || (code.is(0, "with") && code.is_any(at - 1, &["(", ")"]));
        (0..code.0.len()).filter(may_start).filter_map(move |at| Write::at(code, at))
    }

    fn at(code: Code, at: usize) -> Option<Write> {
        let command = COMMANDS.into_iter().find(|it| code.is(at, it))?;
        // None of the words is reserved, so each may name a column.
        let mut last = match command {
            "update" => at + 1,
            "delete" => code.is(at + 1, "from").then_some(at + 2)?,
            _ => code.is(at + 1, "into").then_some(at + 2)?,
        };
        last += usize::from(code.is(last, "only"));
        let name = |at: usize| code.0.get(at)?.name();
        let mut schema = None;
        while code.is(last + 1, ".") {
            (schema, last) = (name(last), last + 2);
        }
        // At its longest: UPDATE t * AS alias SET.
        let is_whole = command != "update" || (1..=4).any(|n| code.is(last + n, "set"));
        is_whole.then_some(Write { command, schema, table: name(last)?, end: last + 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pattern::Pattern;

    #[test]
    fn a_write_is_told_from_what_only_has_its_words() {
        for (sql, expected) in [
            (r#"/* app */ INSERT INTO shop."Orders" (a) VALUES (1)"#, "insert Orders"),
            ("update ONLY t AS o SET a = 1", "update t"),
            ("WITH a AS (DELETE FROM t RETURNING *) INSERT INTO u TABLE a", "delete t"),
            ("WITH a AS (SELECT 1) MERGE INTO t USING a ON true", "merge t"),
            ("WITH a AS (SELECT max(update), count(*) update FROM t) TABLE a", ""),
            ("SELECT 1 INTO t", ""),
            ("EXPLAIN (ANALYZE) DELETE FROM t", ""),
            ("INSERT INTO", ""),
        ] {
            let found = Write::of(Pattern::of(sql).code());
            let found = found.map(|it| format!("{} {}", it.command, it.table));
            assert_eq!(found.unwrap_or_default(), expected, "{sql}");
        }
    }
}
