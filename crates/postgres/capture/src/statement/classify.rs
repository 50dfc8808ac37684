//! Tells the queries that are worth tuning, and the writes that are worth replaying, from all else.

use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::constant::Code;
use planwright_model::pattern::Pattern;
use planwright_model::workload::MAX_STATEMENT_BYTES;
use planwright_model::write::Write;

use super::secrets;
use super::tables::{for_file_name, is_catalog, main_table, tables};
use crate::LeftOut;

/// Of constants, with a list as one. More would crowd all other queries out of memory.
const MAX_PLACES: usize = 10_000;

/// The statements in one logged string, each judged by its first word.
pub fn statements(text: &str) -> Vec<(&str, Result<(), LeftOut>)> {
    let body = text.trim_ascii_end().trim_end_matches(';');
    let pieces = if body.contains(';') { split(body) } else { vec![body] };
    pieces.into_iter().filter_map(|sql| Some((sql, by_first_word(sql)?))).collect()
}

/// A semicolon ends nothing inside the actions of a rule, or after `BEGIN ATOMIC`.
fn split(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut depth, mut before) = (Vec::new(), 0, 0_usize, "");
    for token in code_tokens(text) {
        match token.text {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            ";" if depth == 0 => {
                pieces.push(&text[start..token.start]);
                start = token.end();
            }
            word if word.eq_ignore_ascii_case("atomic") && before.eq_ignore_ascii_case("begin") => {
                break;
            }
            _ => {}
        }
        before = token.text;
    }
    pieces.push(&text[start..]);
    pieces
}

/// `None` if there is nothing but comments.
fn by_first_word(sql: &str) -> Option<Result<(), LeftOut>> {
    let first = [code_tokens(sql).find(|token| token.text != "(")?];
    let code = Code(&first);
    Some(if code.is_any(0, &["insert", "update", "delete", "merge"]) {
        Err(LeftOut::Write)
    } else if !code.is_any(0, &["select", "with", "table", "values"]) {
        Err(LeftOut::Utility)
    } else if !fits(sql) {
        Err(LeftOut::Unreadable)
    } else {
        Ok(())
    })
}

/// Whether a workload can hold it.
pub fn fits(sql: &str) -> bool {
    sql.len() <= MAX_STATEMENT_BYTES && !sql.contains('\0')
}

/// For a statement that starts as a query does. Its constants make no difference. Gives the start
/// of its name.
pub fn query(pattern: &Pattern) -> Result<String, LeftOut> {
    let code = pattern.code();
    let anywhere = |holds: fn(Code, usize) -> bool| (0..code.0.len()).any(|at| holds(code, at));
    check_readable(pattern)?;
    if anywhere(has_into) || Write::of(code).is_some() {
        return Err(LeftOut::Write);
    }
    if anywhere(locks_rows) {
        return Err(LeftOut::LocksRows);
    }
    let tables = tables(code);
    if is_own(code, tables.is_empty()) {
        return Err(LeftOut::Own);
    }
    let resets_counts =
        || code.0.iter().any(|it| it.name().is_some_and(|it| it == "pg_stat_statements_reset"));
    if tables.iter().all(|table| table.is_catalog) && (!tables.is_empty() || resets_counts()) {
        return Err(LeftOut::Catalog);
    }
    Ok(main_table(code))
}

/// As [`query`], for a statement that writes.
pub fn write(pattern: &Pattern) -> Result<String, LeftOut> {
    check_readable(pattern)?;
    let Write { command, schema, table, .. } = Write::of(pattern.code()).ok_or(LeftOut::Utility)?;
    if is_catalog(schema.as_deref(), &table) {
        return Err(LeftOut::Catalog);
    }
    if secrets::in_write(pattern.code()) {
        return Err(LeftOut::Password);
    }
    Ok(for_file_name(&format!("{command}_{table}")))
}

fn check_readable(pattern: &Pattern) -> Result<(), LeftOut> {
    let in_lists: usize = pattern.lists.iter().map(|list| list.items.len() - 1).sum();
    let is_readable = is_whole(pattern.code()) && pattern.constants.len() - in_lists <= MAX_PLACES;
    if is_readable { Ok(()) } else { Err(LeftOut::Unreadable) }
}

fn is_whole(code: Code) -> bool {
    let depth = code.0.iter().try_fold(0_usize, |depth, token| match (token.kind, token.text) {
        (Kind::Unterminated | Kind::Backslash, _) | (_, ";") => None,
        (_, "(") => Some(depth + 1),
        (_, ")") => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0)
}

fn has_into(code: Code, at: usize) -> bool {
    code.is(at, "into") && !code.is_any(at.wrapping_sub(1), &[".", "as"])
}

fn locks_rows(code: Code, at: usize) -> bool {
    code.is(at, "for") && code.is_any(at + 1, &["update", "share", "no", "key"])
}

/// For sources that do not name the application.
fn is_own(code: Code, reads_no_table: bool) -> bool {
    let spells = |start: usize, words: &str| {
        words.split(' ').enumerate().all(|(n, word)| word == "_" || code.is(start + n, word))
    };
    let end = code.0.len();
    let reads_join_keys = end > 4
        && code.is_any(end - 4, &["and", "where"])
        && (code.is(end - 3, "true") || code.kind(end - 3) == Some(Kind::Parameter))
        && code.is(end - 2, "limit")
        && (0..end).any(|at| spells(at, "from _ . _ as r"))
        && !(0..end).any(|at| code.is(at, "between"));
    // No application names the schema of a built-in and calls its table `r`.
    let samples_table = (0..end)
        .any(|at| spells(at, "from _ . _ r") || spells(at, "from _ . _ as r"))
        && (0..end).any(|at| code.is(at, "pg_catalog"));
    reads_join_keys
        || samples_table
        || spells(0, "select pg_catalog . to_json ( found )")
        || (reads_no_table && spells(0, "select pg_catalog ."))
        || (end == 2 && spells(0, "select current_user"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdicts(text: &str) -> Vec<Option<LeftOut>> {
        let judge = |(sql, first): (&str, Result<(), LeftOut>)| {
            first.and_then(|()| query(&Pattern::of(sql))).err()
        };
        statements(text).into_iter().map(judge).collect()
    }

    #[test]
    fn only_writes_to_the_applications_tables_are_kept() {
        use LeftOut::*;
        for (sql, expected) in [
            (r#"WITH n AS (SELECT 1) UPDATE "../Orders" SET a = 1"#, Ok("update____orders")),
            ("INSERT INTO events VALUES (1, 'a')", Ok("insert_events")),
            ("INSERT INTO users (name) VALUES ('ann')", Ok("insert_users")),
            ("INSERT INTO users VALUES ('ann', 'pw')", Err(Password)),
            ("INSERT INTO users AS u (SELECT 'ann', 'pw')", Err(Password)),
            (r#"INSERT INTO u (name, "passwordHash") VALUES ($1, $2)"#, Err(Password)),
            ("UPDATE u SET (name, pwd) = ($1, $2)", Err(Password)),
            ("DELETE FROM hint_plan.hints", Err(Catalog)),
            ("SELECT 1 INTO t", Err(Utility)),
            ("INSERT INTO t VALUES (1", Err(Unreadable)),
        ] {
            assert_eq!(write(&Pattern::of(sql)), expected.map(String::from), "{sql}");
        }
    }

    #[test]
    fn only_queries_of_the_applications_tables_pass() {
        use LeftOut::*;
        for (sql, expected) in [
            ("/* ; */ (SELECT 1) UNION (SELECT 2);;", None),
            ("WITH a AS (SELECT max(update), t.into FROM t) TABLE a", None),
            ("SELECT substring(a FOR 2) FROM t JOIN pg_class ON true", None),
            ("WITH a AS (DELETE FROM t RETURNING *) TABLE a", Some(Write)),
            ("WITH a AS (SELECT 1) UPDATE t SET b = 1", Some(Write)),
            ("SELECT 1 INTO t", Some(Write)),
            ("SELECT * FROM t FOR NO KEY UPDATE", Some(LocksRows)),
            ("ALTER ROLE a PASSWORD 'b'", Some(Utility)),
            ("CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT 1; SELECT 2; END", Some(Utility)),
            ("CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)", Some(Utility)),
            ("WITH c AS (TABLE pg_class) SELECT FROM c JOIN information_schema.t", Some(Catalog)),
            ("SELECT pg_stat_statements_reset()", Some(Catalog)),
            ("SELECT pg_catalog.set_config($1, $2, $3)", Some(Own)),
            ("SELECT r.k FROM public.a AS r WHERE r.x = $1 AND $2 LIMIT $3", Some(Own)),
            ("SELECT * FROM t WHERE a IN (1,", Some(Unreadable)),
            ("SELECT r.k FROM public.a AS r WHERE r.x BETWEEN $1 AND $2 LIMIT $3", None),
            ("SELECT 'a", Some(Unreadable)),
        ] {
            assert_eq!(verdicts(sql), [expected], "{sql}");
        }
        assert_eq!(verdicts("; -- ping"), []);
        let many = "1, ".repeat(MAX_PLACES);
        assert_eq!(
            verdicts(&format!("SELECT {many} 1; SELECT 1 IN ({many} 1)")),
            [Some(Unreadable), None]
        );
    }
}
