//! A parameter takes its type from its place.

use itertools::Itertools;
use planwright_planner::parameter_types;
use planwright_types::{Context, Expr, Type, build, parameter};

use crate::{Folder, bind_with};

const TABLE: &str = "SELECT 1 AS n, 1::BIGINT AS big, 1.50 AS price, 1::DOUBLE AS x, \
    'a' AS s, DATE '2024-01-01' AS day, TIMESTAMP '2024-01-01' AS ts, [1] AS ns";

fn count(sql: &str) -> usize {
    (1..).take_while(|number| sql.contains(&format!("${number}"))).count()
}

/// `-` stands for no type, which leaves the parameter a quoted literal.
fn inferred(sql: &str, known: Vec<Option<Expr>>) -> String {
    let folder = Folder(vec![("t".into(), TABLE.into())]);
    let types = parameter_types(sql, known, &folder, &Context::PLAIN);
    types.iter().map(|ty| ty.as_ref().map_or("-".into(), Type::to_string)).join(" ")
}

fn assert_inferred(cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        assert_eq!(inferred(sql, vec![None; count(sql)]), *expected, "{sql}");
        let untyped = (0..count(sql)).map(|_| parameter::untyped()).collect_vec();
        assert_eq!(bind_with(sql, &untyped, &[("t", TABLE)]).err(), None, "{sql}");
    }
}

#[test]
fn comparisons_casts_and_conditions() {
    assert_inferred(&[
        ("FROM t WHERE n = $1 AND $2 < day AND price >= $3", "INTEGER DATE DECIMAL(3,2)"),
        ("FROM t WHERE ts BETWEEN $1 AND $2", "TIMESTAMP TIMESTAMP"),
        ("FROM t WHERE big IN ($1, $2) AND $3 IN (1, 2)", "BIGINT BIGINT INTEGER"),
        ("FROM t WHERE (n, day) = ($1, $2)", "INTEGER DATE"),
        ("FROM t WHERE $1 AND NOT $2", "BOOLEAN BOOLEAN"),
        ("FROM t WHERE $1 IS NULL OR n = $1", "INTEGER"),
        ("SELECT $1::DATE, CAST($2 AS INT[]), TRY_CAST($3 AS INT)", "DATE INTEGER[] -"),
        ("FROM t WHERE $1 IN (SELECT day FROM t) AND n = (SELECT $2)", "DATE BIGINT"),
    ]);
}

#[test]
fn arithmetic_and_functions() {
    assert_inferred(&[
        ("SELECT n + $1, big - $2, $3 * 2, -$4 FROM t", "BIGINT BIGINT INTEGER BIGINT"),
        ("SELECT x * $1, price * $2, n / $3 FROM t", "DOUBLE DECIMAL(3,2) DOUBLE"),
        ("SELECT substr(s, $1, $2), sqrt($3), abs($4) FROM t", "BIGINT BIGINT DOUBLE BIGINT"),
        (
            "SELECT round(price, $1) + 1, regexp_extract(s, $2, $3, $4) FROM t",
            "INTEGER - INTEGER -",
        ),
        ("SELECT sum($1), max(n, $2), bool_and($3) FROM t", "BIGINT BIGINT BOOLEAN"),
        ("SELECT quantile_cont(x, $1) FROM t", "DECIMAL(18,17)"),
        (
            "SELECT lag(day, $1, $2) OVER (), sum(n) OVER (ROWS $3 PRECEDING) FROM t",
            "BIGINT DATE BIGINT",
        ),
    ]);
}

#[test]
fn limits_series_and_lists() {
    assert_inferred(&[
        ("FROM t WHERE day > $3 LIMIT $1 OFFSET $2", "BIGINT BIGINT DATE"),
        ("FROM range($1, $2)", "BIGINT BIGINT"),
        (
            "FROM t WHERE n = ANY($1) AND s = ANY($2) AND day <> ALL($3)",
            "BIGINT[] VARCHAR[] DATE[]",
        ),
        ("FROM t WHERE list_contains($1, day) AND list_contains(ns, $2)", "DATE[] INTEGER"),
        ("FROM t WHERE x = ANY([$1, $2])", "DOUBLE DOUBLE"),
        ("SELECT ns || $1, unnest($2) FROM t", "INTEGER[] VARCHAR[]"),
    ]);
}

#[test]
fn branches_set_operations_and_columns() {
    assert_inferred(&[
        ("SELECT CASE WHEN $1 THEN $2 ELSE day END, coalesce($3, x) FROM t", "BOOLEAN DATE DOUBLE"),
        ("FROM t WHERE n = CASE WHEN x > 1 THEN $1 ELSE $2 END", "BIGINT BIGINT"),
        ("SELECT day, $1 FROM t UNION SELECT $2, n FROM t", "BIGINT DATE"),
        ("VALUES (1, $1), ($2, DATE '2024-01-01')", "DATE INTEGER"),
        ("WITH p AS (SELECT $1 AS since) FROM t, p WHERE day > since", "DATE"),
        (
            "WITH RECURSIVE r(n) AS (SELECT $1 UNION SELECT n + 1 FROM r WHERE n < 9) FROM r",
            "BIGINT",
        ),
    ]);
}

#[test]
fn an_integer_that_does_not_adapt_is_a_bigint() {
    assert_inferred(&[
        ("FROM t WHERE (n, day) > ($1, $2)", "BIGINT DATE"),
        ("VALUES ($1), ($2), (1)", "BIGINT BIGINT"),
        ("SELECT coalesce($1, $2, n), coalesce($3, n) FROM t", "BIGINT BIGINT INTEGER"),
        ("SELECT CASE WHEN x > 1 THEN $1 WHEN x > 0 THEN 1 END FROM t", "BIGINT"),
    ]);
}

#[test]
fn a_value_of_pivot_that_is_not_given_repeats_no_other() {
    assert_inferred(&[("FROM t PIVOT (sum(n) FOR s IN ($1, $2, NULL))", "- -")]);
}

#[test]
fn what_is_text_or_undecided_has_no_type() {
    assert_inferred(&[
        ("SELECT $1, $2 = $3, $4 IS NULL", "- - - -"),
        ("FROM t WHERE s = $1 AND s LIKE $2 AND length($3) > 1", "- - -"),
        ("FROM t WHERE n = $1 OR day = $1", "-"),
        ("FROM t WHERE n = $1 OR x = $1", "BIGNUM"),
        ("WITH p AS (SELECT $1 AS key) FROM t, p WHERE s = key OR n = key", "-"),
    ]);
}

#[test]
fn a_known_parameter_gives_its_type_to_another() {
    let known = vec![Some(parameter::typed(Type::Date)), None];
    assert_eq!(inferred("SELECT $1 < $2", known), "- DATE");
}

#[test]
fn a_statement_is_described_without_values() {
    let sql = "SELECT $1, n + $2, coalesce($3, day), $4 FROM t WHERE x = $4 LIMIT $5";
    let mut parameters = (0..5).map(|_| parameter::untyped()).collect_vec();
    parameters[1] = parameter::typed(Type::Double);
    let columns = bind_with(sql, &parameters, &[("t", TABLE)]).unwrap().root.columns();
    assert_eq!(columns.iter().map(|it| &it.ty).join(" "), "VARCHAR DOUBLE DATE DOUBLE");
}

#[test]
fn bare_text_is_a_number_unless_a_place_takes_only_text() {
    let plan = |sql, value| bind_with(sql, &[value], &[("t", TABLE)]).unwrap().root.to_string();
    for sql in [
        "SELECT $1",
        "FROM t WHERE n > $1",
        "SELECT n * $1, $1 || s, $1::VARCHAR FROM t",
        "SELECT sum(CASE WHEN n > 1 THEN $1 END) FROM t",
        "WITH p AS (SELECT $1 AS least) FROM t, p WHERE n > least",
    ] {
        let number = build::number("1.10").unwrap();
        assert_eq!(plan(sql, parameter::bare_text("1.10")), plan(sql, number), "{sql}");
    }
    for sql in [
        "SELECT $1, s = $1 FROM t",
        "FROM t WHERE s > $1",
        "FROM t WHERE s IN ('a', $1)",
        "FROM t WHERE s = ANY([$1, $1])",
        "FROM t WHERE s = coalesce($1, 'a')",
        "FROM t WHERE s IN (SELECT $1)",
        "FROM t WHERE s LIKE $1",
        "SELECT length($1), ($1)[1:2]",
        "SELECT string_agg(s, $1) FROM t",
        "WITH p AS (SELECT $1 AS code) FROM t, p WHERE s = code",
        "WITH RECURSIVE r(a) AS (SELECT $1 UNION SELECT s FROM t, r) FROM r",
    ] {
        let text = build::string("1.10");
        assert_eq!(plan(sql, parameter::bare_text("1.10")), plan(sql, text), "{sql}");
    }
    assert_eq!(parameter::bare_text("007"), build::string("007"));
}

#[test]
fn inference_takes_linear_time_where_each_column_feeds_two() {
    let link = |n| format!(", c{} AS (SELECT coalesce(a, b) a, coalesce(b, a) b FROM c{n})", n + 1);
    let chain: String = (0..60).map(link).collect();
    let sql = format!("WITH c0 AS (SELECT $1 a, $2 b){chain} FROM c60, t WHERE a = day");
    assert_eq!(inferred(&sql, vec![None, None]), "DATE DATE");
}
