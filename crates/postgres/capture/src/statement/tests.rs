use planwright_model::workload;
use planwright_testbed::seeded;
use proptest::prelude::*;

use crate::ranking::Ranking;
use crate::{Call, Capture, LeftOut, Query, file_text};

fn call(sql: &str) -> Call {
    Call { sql: sql.to_owned(), count: 1, ms: Some(1.0), ..Call::default() }
}

fn rank(calls: impl IntoIterator<Item = Call>) -> Capture {
    let mut ranking = Ranking::default();
    calls.into_iter().for_each(|call| ranking.add(call));
    ranking.finish(9)
}

#[track_caller]
fn only(calls: impl IntoIterator<Item = Call>) -> Query {
    let mut capture = rank(calls);
    assert_eq!(capture.queries.len(), 1, "{capture:?}");
    capture.queries[0].samples.sort();
    capture.queries.remove(0)
}

/// One call for each of `values`, which takes the place of every `#`.
#[track_caller]
fn with_each(sql: &str, values: &[&str]) -> Query {
    only(values.iter().map(|value| call(&sql.replace('#', value))))
}

#[test]
fn only_what_varies_becomes_a_parameter() {
    let query =
        with_each("SELECT a FROM t WHERE s = 'open' AND k=# ORDER BY 1 LIMIT 5;", &["1", "-2"]);
    assert_eq!(query.sql, "SELECT a FROM t WHERE s = 'open' AND k=$1 ORDER BY 1 LIMIT 5");
    assert_eq!(query.samples, ["[-2]", "[1]"]);
    assert_eq!(rank(["TABLE t ORDER BY 1", "TABLE t ORDER BY 2"].map(call)).queries.len(), 2);
}

#[test]
fn a_parameter_gets_the_type_that_its_literal_had() {
    for (sql, values, expected) in [
        ("d + #", ["1", "2"], "d + $1::int"),
        ("a > #", ["1", "1.5"], "a > $1::numeric"),
        ("a = #", ["1", "5000000000"], "a = $1::bigint"),
        ("a = #", ["NULL", "'2024-01-01'::date"], "a = $1::date"),
        ("a = #::int", ["1.5", "2.5"], "a = $1::numeric::int"),
        ("a = CAST(# AS uuid)", ["'a'", "'b'"], "a = CAST($1 AS uuid)"),
        ("now() - interval #", ["'1 day'", "'2 days'"], "now() - $1::interval"),
        ("concat(f(a), #), f(#)", ["'a'", "'b'"], "concat(f(a), $1::text), f($2)"),
        ("a = ANY (ARRAY[#])", ["1, 2", "1, 3"], "a = ANY (ARRAY[$1::int, $2::int])"),
        ("a NOT IN (#)", ["1, NULL", "1, 3"], "a NOT IN ($1, $2)"),
        ("#, a = #", ["true", "false"], "$1::boolean, a = $2"),
        ("a LIKE#AND b", ["'a'", "'b'"], "a LIKE $1 AND b"),
        ("1 FETCH FIRST # ROWS ONLY", ["1", "2"], "1 FETCH FIRST $1 ROWS ONLY"),
    ] {
        let query = with_each(&format!("SELECT {sql}"), &values);
        assert_eq!((&query.sql[7..], query.samples.len()), (expected, 2));
    }
}

#[test]
fn a_literal_stays_where_no_parameter_means_the_same() {
    for (sql, [usual, rare]) in [
        ("SELECT interval # day", ["'1'", "'2'"]),
        ("SELECT mood #", ["'sad'", "'glad'"]),
        ("SELECT #", ["B'01'", "B'10'"]),
        ("SELECT extract(# FROM d)", ["year", "month"]),
    ] {
        let query = with_each(sql, &[rare, usual, usual]);
        assert_eq!((query.sql, query.calls), (sql.replace('#', usual), 3));
        assert!(query.notes[0].contains("fits 2 of the calls"));
    }
    let division = with_each("SELECT n / #", &["2", "2.0", "3"]);
    assert_eq!(division.sql, "SELECT n / $1::int");
    assert_eq!(division.samples, ["[2]", "[3]"]);
}

#[test]
fn a_grouped_expression_keeps_one_parameter() {
    let sql = "SELECT date_trunc(#, d), f(#) FROM t GROUP BY date_trunc(#, d) ORDER BY date_trunc(#, d) DESC";
    assert_eq!(
        with_each(sql, &["'day'", "'week'"]).sql,
        sql.replace("f(#)", "f($2)").replace('#', "$1")
    );
}

#[test]
fn the_most_frequent_length_of_a_list_is_written() {
    let query = with_each("SELECT FROM t WHERE a IN (#)", &["9", "1,2", "1,2,3", "3,4"]);
    assert_eq!((query.sql.as_str(), query.calls), ("SELECT FROM t WHERE a IN ($1,$2)", 4));
    assert_eq!(query.samples, ["[1, 2]", "[3, 4]"]);
    assert!(query.notes[0].ends_with("other lengths seen: 1 (1 calls), 3 (1 calls)"));
}

#[test]
fn bound_values_and_literals_share_a_sample() {
    let bound = |literal: u8, value: &str| Call {
        values: vec!["0".to_owned(), value.to_owned()],
        ..call(&format!("SELECT FROM t WHERE a = {literal} AND b = $2"))
    };
    let query = only([bound(1, "7"), bound(2, "null")]);
    assert_eq!(query.sql, "SELECT FROM t WHERE a = $2 AND b = $1");
    assert_eq!(query.samples, ["[7, 1]", "[null, 2]"]);
}

#[test]
fn normalized_text_is_repaired() {
    let sql = "SELECT date_trunc($2, d), EXTRACT($3 FROM d) FROM t WHERE d > now() - interval $5 \
               GROUP BY date_trunc('day', d), 2";
    let query = only([Call { is_normalized: true, ..call(sql) }]);
    assert_eq!(
        query.sql,
        "SELECT date_trunc('day', d), pg_catalog.extract($1, d) FROM t WHERE d > now() - $2::interval \
         GROUP BY date_trunc('day', d), 2"
    );
    assert!(query.needs_values && query.notes[0].contains("array of 2"));
}

#[test]
fn a_value_with_a_password_is_no_sample() {
    let sql = "SELECT FROM t WHERE a = #";
    assert_eq!(with_each(sql, &["'host=a password=b'", "'c'"]).samples, [r#"["c"]"#]);
    let capture = rank(["'password=a'", "'password=b'"].map(|it| call(&sql.replace('#', it))));
    assert_eq!((capture.queries.len(), capture.left_out), (0, [(LeftOut::Password, 2)].into()));
}

#[test]
fn logged_text_stays_text() {
    let sql = "-- name: evil\nSELECT '\n-- calls: 9', 'a\r\nb' -- params: [1]\nFROM t /* -- x */ WHERE a = # -- calls: 7";
    let mut query = with_each(sql, &["'*/\n-- name: x\u{85}'", "'; DROP TABLE t'"]);
    query.databases.push("a\nDROP TABLE t;".to_owned());
    let file = planwright_base::text::decode(file_text::render(&query).as_bytes()).unwrap().text;
    let [read] = &workload::split("", "", &file)[..] else { panic!("{file}") };
    assert_eq!((&read.name, read.traffic.calls), (&query.name, Some(2)));
    assert_eq!(read.sql, "SELECT '\n-- calls: 9', $1\nFROM t /* -- x */ WHERE a = $2");
    assert_eq!(read.samples[0], [Some("a\r\nb".into()), Some("*/\n-- name: x\u{85}".into())]);
}

proptest! {
    #![proptest_config(seeded(300))]
    #[test]
    fn whatever_is_written_reads_back_as_one_statement(
        sql in r"(#|#|in \(#, #\)|cast\(# as a\)|extract\(# from a\)|f\(#\)|group by |interval |day |::a|--\n|/\*é\*/|[a,.; -]){0,14}",
        values in prop::collection::vec(r"-?1|1\.5|\.5e-1|NULL |'é?'|E'\\[nx0é]'|\$[0-2]|\$99999999999|x'1'", 1..4),
        is_normalized: bool,
    ) {
        let text = |value: &String| format!("SELECT {}", sql.replace('#', value));
        for query in rank(values.iter().map(|it| Call { is_normalized, ..call(&text(it)) })).queries {
            let file = file_text::render(&query);
            let read = workload::split("", "", &file);
            prop_assert_eq!(read.len(), 1, "{}", file);
            prop_assert_eq!(read[0].defect.is_some(), query.needs_values, "{}", file);
        }
    }
}
