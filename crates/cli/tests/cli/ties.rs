//! Where the engine's rows can vary, and where they only seem to.

use crate::support::Desk;

const CASES: &str = "
    SELECT a, b FROM t ORDER BY a LIMIT 1 ==> LIMIT may cut rows that tie; add t.b to the ORDER BY
    SELECT a, b, a + b FROM t ORDER BY a, b LIMIT 1 ==> fixed
    SELECT 1 FROM t WHERE a = 1 LIMIT 1 ==> fixed
    SELECT a, sum(b), sum(c) FROM t GROUP BY a ORDER BY 2 LIMIT 1 ==> add t.a to
    SELECT a, sum(b) FROM t GROUP BY a ORDER BY a LIMIT 1 ==> fixed
    SELECT count(*) FROM (SELECT * FROM t LIMIT 5) ==> fixed
    SELECT count(b) FROM (SELECT * FROM t LIMIT 5) ==> add t.b to
    SELECT sum(a) FROM (SELECT * FROM t ORDER BY a LIMIT 5) ==> fixed
    WITH w AS (SELECT * FROM t LIMIT 5) SELECT count(*) FROM w ==> fixed
    WITH w AS (SELECT * FROM t LIMIT 5) SELECT count(*) FROM w x JOIN w y USING (c) ==> LIMIT
    SELECT count(*) FROM ((SELECT a FROM t LIMIT 1) UNION ALL SELECT b FROM t) ==> fixed
    SELECT count(*) FROM ((SELECT a FROM t LIMIT 1) UNION SELECT b FROM t) ==> LIMIT
    SELECT EXISTS (SELECT * FROM t LIMIT 1) ==> fixed
    SELECT EXISTS (SELECT 1 FROM (SELECT * FROM t LIMIT 1) WHERE a = 1) ==> LIMIT
    SELECT (SELECT a FROM t LIMIT 1) ==> LIMIT
    SELECT 1 IN (SELECT a FROM t LIMIT 1) ==> LIMIT
    SELECT (SELECT count(*) FROM t WHERE a = s.b) FROM (SELECT * FROM t LIMIT 1) s ==> add t.b to
    SELECT list(a ORDER BY b) FROM t ==> list depends on the order of its rows; add t.a to
    SELECT list(a ORDER BY b, a), arg_max(a, a), first(b ORDER BY b) FROM t GROUP BY c ==> fixed
    SELECT arg_max(a, b) FROM t ==> arg_max depends
    SELECT DISTINCT ON (a) a, b FROM t ORDER BY a ==> add t.b to
    SELECT DISTINCT ON (a) a, b FROM t ORDER BY a, b ==> fixed
    SELECT b, row_number() OVER (ORDER BY a) FROM t ==> row_number depends
    SELECT a, row_number() OVER (ORDER BY a), rank() OVER (ORDER BY b) FROM t ==> row_number depends
    SELECT a, row_number() OVER (ORDER BY a) FROM t ==> fixed
    SELECT CASE WHEN a < 0 THEN error('negative') ELSE a END FROM t ==> fixed
    SELECT random() ==> random() differs";

#[test]
fn each_reason_names_its_tie_breaker() {
    let cases = Vec::from_iter(CASES.trim().lines().map(|line| line.split_once(" ==> ").unwrap()));
    let desk = Desk::with(&Vec::from_iter(cases.iter().map(|(sql, _)| *sql)).join(";\n"));
    desk.write("t.csv", "a,b,c\n1,2,3\n");
    desk.run(&["seal", "t.csv", "--db", "db", "--table", "t"]).exits(0);
    let queries = desk.run(&["tune", "q.sql", "--db", "db", "--dry-run", "--json"]).queries();
    assert_eq!(queries.len(), cases.len());
    let failures = cases.iter().zip(&queries).filter_map(|((sql, expected), query)| {
        let warnings = query["warnings"].as_array().unwrap();
        let fits = match warnings.iter().find(|it| it["code"] == "rows_may_vary") {
            Some(warning) => {
                *expected != "fixed" && warning["message"].as_str().unwrap().contains(expected)
            }
            None => *expected == "fixed" && query["status"] != "failed",
        };
        (!fits).then(|| {
            format!("{sql} ==> {expected}\n    but got: {} {}", query["reason"], query["warnings"])
        })
    });
    let failures = Vec::from_iter(failures);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
