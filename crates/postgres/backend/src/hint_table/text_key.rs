//! The key of a row up to PostgreSQL 16: the statement's text, with a `?` for each constant of its
//! parse tree.
//!
//! Not every literal is one. In `SELECT left(a, 1) ... GROUP BY left(a, 1)` the second expression
//! only points at the first, so its `1` stays in the key.

use std::ops::Range;

use planwright_model::backend::BackendError;
use planwright_model::constant::Class;
use planwright_model::hint_table::key_may_keep_literals;
use planwright_model::pattern::Pattern;
use planwright_model::text::spliced;

use crate::analysis::constant_offsets;
use crate::errors::AttemptError;
use crate::link::Link;

fn literals(sql: &str) -> Vec<Range<usize>> {
    let pattern = Pattern::of(sql);
    let literals = pattern.constants.iter().filter(|it| it.class != Class::Parameter);
    literals.map(|it| pattern.code().bytes(&it.core)).collect()
}

/// Right unless [`key_may_keep_literals`].
pub fn text_key(sql: &str) -> String {
    spliced(sql, literals(sql).into_iter().map(|bytes| (bytes, "?")))
}

pub fn key_on_server(link: &mut Link, sql: &str) -> Result<String, BackendError> {
    if !key_may_keep_literals(sql) {
        return Ok(text_key(sql));
    }
    let offsets = link.transaction(|db| {
        constant_offsets(db, sql).map_err(|error| AttemptError::in_analysis(error, sql))
    })?;
    let parsed =
        literals(sql).into_iter().filter(|bytes| offsets.iter().any(|it| bytes.contains(it)));
    Ok(spliced(sql, parsed.map(|bytes| (bytes, "?"))))
}

pub fn kept_literals(key: &str) -> Vec<String> {
    literals(key).into_iter().map(|bytes| key[bytes].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use planwright_postgres_client::{Connection, Target};
    use planwright_testbed::Server;

    use super::*;

    #[test]
    fn a_text_key_keeps_all_but_the_literals() {
        assert_eq!(
            text_key(
                "SELECT a /* 1 */ FROM t\n WHERE b = -5 AND c > date '2020-01-01' AND d IN ($1, 'x'::text) ORDER BY 1 LIMIT 3;"
            ),
            "SELECT a /* 1 */ FROM t\n WHERE b = ? AND c > date ? AND d IN ($1, ?::text) ORDER BY 1 LIMIT ?;"
        );
    }

    /// pg_hint_plan makes its key as pg_stat_statements makes its text.
    #[test]
    fn a_literal_stays_where_the_server_keeps_it() {
        let server = Server::of(15, &["shared_preload_libraries=pg_stat_statements"]).unwrap();
        let db =
            server.database("CREATE EXTENSION pg_stat_statements; CREATE TABLE t (a text, n int)");
        let target = Target::parse(&db.url()).unwrap();
        let connection = Connection::open(&target, Arc::default()).unwrap();
        let mut link = Link::new(connection, target, Arc::default());
        for (sql, kept) in [
            (
                "SELECT left(a, 1), count(*) FROM t WHERE a <> 'é' AND n > -2 GROUP BY left(t.a, 1)",
                "1",
            ),
            ("SELECT count(*) FROM t GROUP BY n / 10 ORDER BY n / 10, min(n) + 3 LIMIT 4", "10"),
            (
                "SELECT DISTINCT ON (a || 'x') a || 'x' FROM t ORDER BY a || 'x', date '2020-01-01' + n",
                "'x' 'x'",
            ),
        ] {
            let key = key_on_server(&mut link, sql).unwrap();
            assert_eq!(kept_literals(&key).join(" "), kept, "{key}");
            let normalized = db.sql(&format!(
                r"SELECT FROM pg_stat_statements_reset(); {sql};
                  SELECT regexp_replace(query, '\$\d+', '?', 'g') FROM pg_stat_statements WHERE query LIKE '%FROM t %'"
            ));
            assert_eq!(normalized.trim_start(), key);
        }
    }
}
