//! An action, compiled to plan advice, changes a real plan as asked.

use planwright_model::backend::{Backend, Variant};
use planwright_model::fix::Fix;
use planwright_model::workload::split;
use planwright_plan::action::PlanAction;
use planwright_plan::effect::unmet;
use planwright_testbed::Server;

use crate::actions::{QUERY, SCHEMA};

const PAIR: &str = "FROM people p JOIN towns t ON t.id = p.town";

/// Each statement, with an action on it and the advice that says so.
fn cases() -> Vec<(String, &'static str, &'static str)> {
    vec![
        (
            QUERY.into(),
            r#"{"leading": {"left": "t", "right": {"left": "v", "right": "P (\"1\")"}},
                "joins": [{"relations": ["v", "P (\"1\")"], "force": "nestloop", "memoize": true},
                          {"relations": ["t", "v", "P (\"1\")"], "force": "hash"}]}"#,
            r#"JOIN_ORDER(t (v "P (""1"")")) NESTED_LOOP_MEMOIZE("P (""1"")") HASH_JOIN((v "P (""1"")"))"#,
        ),
        (
            QUERY.into(),
            r#"{"scans": [{"relation": "v", "force": "index", "indexes": ["by day"]}]}"#,
            "INDEX_SCAN(v/public.early early_day_idx) INDEX_SCAN(v/public.late late_day_idx)",
        ),
        (
            "SELECT * FROM (SELECT * FROM people) people
             WHERE id = 5 AND EXISTS (SELECT FROM people WHERE id = 7 AND town = 7 OFFSET 0)".into(),
            r#"{"scans": [{"relation": "people", "force": "bitmap"}, {"relation": "people#2", "force": "seq"}]}"#,
            "BITMAP_HEAP_SCAN(people#2) SEQ_SCAN(people@exists_1)",
        ),
        (
            "SELECT * FROM people p WHERE id = 5 AND EXISTS (SELECT FROM people p WHERE id = 7)
             AND town IN (SELECT id FROM people p WHERE id < 9)".into(),
            r#"{"scans": [{"relation": "p#2", "force": "seq"}]}"#,
            "SEQ_SCAN(p#2)",
        ),
        (
            format!(
                r#"WITH "My CTE" AS MATERIALIZED (SELECT p.id {PAIR})
                   SELECT (SELECT count(*) {PAIR}), (SELECT sum(p.id) {PAIR})
                   FROM "My CTE", (SELECT max(p.town) {PAIR}) s"#
            ),
            r#"{"leading": [{"left": "t", "right": "p"}, {"left": "t#2", "right": "p#2"},
                            {"left": "t#4", "right": "p#4"}]}"#,
            r#"JOIN_ORDER(t@"My CTE" p@"My CTE") JOIN_ORDER(t@s p@s) JOIN_ORDER(t@expr_2 p@expr_2)"#,
        ),
        (
            format!("SELECT p.id {PAIR} UNION SELECT t.id {PAIR}"),
            r#"{"leading": {"left": "t#2", "right": "p#2"},
                "joins": [{"relations": ["p#2", "t#2"], "force": "merge"}]}"#,
            "JOIN_ORDER(t@setop_2 p@setop_2) MERGE_JOIN_PLAIN(p@setop_2)",
        ),
        (
            "SELECT id FROM people WHERE id = 1 UNION ALL SELECT id FROM people WHERE id = 2".into(),
            r#"{"scans": [{"relation": "people#2", "force": "seq"}]}"#,
            "SEQ_SCAN(people@unnamed_subquery_1)",
        ),
        (
            "SELECT * FROM towns t WHERE id IN (SELECT max(id) FROM people p WHERE id < 9 GROUP BY town)".into(),
            r#"{"scans": [{"relation": "p", "force": "seq"}]}"#,
            "SEQ_SCAN(p@unnamed_subquery)",
        ),
    ]
}

#[test]
fn advice_reaches_the_relation_that_the_action_names() {
    let Some(server) = Server::with_advice(&[]) else { return };
    let db = server.database(SCHEMA);
    let mut backend = crate::connect(&db);
    for (sql, json, expected) in cases() {
        let (statement, sample) = (&split("q.sql", "q", &sql)[0], &Vec::new());
        let mut session = backend.open(statement).unwrap();
        let graph = session.analysis().graph.clone();
        let action: PlanAction = serde_json::from_str(json).unwrap();
        let fix = Fix::steering(statement, action.clone());
        let variant = session.steer(&fix, &graph, sample).unwrap();
        assert_eq!(variant.advice(), Some(expected), "{sql}");

        let default = session.explain(&Variant::as_written(statement), sample).unwrap();
        for generic in [false, true] {
            let advised = session.explain_advice(&variant.with_generic(generic), sample);
            let advised = advised.unwrap().unwrap();
            assert!(advised.is_obeyed && !advised.generated.is_empty(), "{expected}");
            assert_eq!(unmet(&action, &graph, &advised.plan), [""; 0], "{expected}");
            assert_ne!(advised.plan.fingerprint(), default.fingerprint(), "{expected}");
        }
    }

    let statement = &split("q.sql", "q", "SELECT * FROM towns t")[0];
    let mut session = backend.open(statement).unwrap();
    for futile in ["INDEX_SCAN(t missing)", "SEQ_SCAN(other)"] {
        let settings = [(planwright_plan::advice::SETTING.into(), futile.into())].into();
        let variant = Variant { settings, ..Variant::as_written(statement) };
        assert!(!session.explain_advice(&variant, &Vec::new()).unwrap().unwrap().is_obeyed);
    }
}
