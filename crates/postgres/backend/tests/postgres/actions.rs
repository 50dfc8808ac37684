//! Each field of an action, compiled to hints, changes a real plan as asked.

use planwright_base::problem::Problem;
use planwright_model::backend::{Backend, Variant};
use planwright_model::fix::Fix;
use planwright_model::workload::split;
use planwright_plan::action::PlanAction;
use planwright_plan::effect::unmet;
use planwright_plan::hint::misplaces_memoize;
use planwright_testbed::{Database, Server};
use serde_json::{Value, json};

pub const SCHEMA: &str = r#"
    CREATE TABLE people AS SELECT n AS id, n % 50 AS town FROM generate_series(1, 2000) n;
    CREATE TABLE towns AS SELECT n AS id FROM generate_series(0, 49) n;
    CREATE TABLE visits (person int, day int) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF visits FOR VALUES FROM (0) TO (50);
    CREATE TABLE late PARTITION OF visits FOR VALUES FROM (50) TO (100);
    INSERT INTO visits SELECT n % 2000, n % 100 FROM generate_series(1, 20000) n;
    ALTER TABLE people ADD PRIMARY KEY (id); ALTER TABLE towns ADD PRIMARY KEY (id);
    CREATE INDEX "by day" ON visits (day); CREATE INDEX by_person ON visits (person);
    CREATE VIEW residents AS SELECT "P (""1"")".id FROM people "P (""1"")" JOIN towns t ON t.id = town;
    ANALYZE;"#;

pub const QUERY: &str = "WITH recent AS (SELECT * FROM visits v WHERE day IN (7, 77))
    SELECT day FROM residents JOIN recent ON person = id";

#[test]
fn every_field_of_an_action_takes_effect() {
    let db = Server::shared().database(SCHEMA);
    let mut backend = crate::connect(&db);
    let statement = &split("q.sql", "q", QUERY)[0];
    let mut session = backend.open(statement).unwrap();
    let graph = session.analysis().graph.clone();
    let default = session.explain(&Variant::as_written(statement), &Vec::new()).unwrap();

    for json in [
        r#"{"leading": {"left": "t", "right": {"left": "P", "right": "v"}}}"#,
        r#"{"joins": [{"relations": ["P", "t", "v"], "force": "merge"}]}"#,
        r#"{"joins": [{"relations": ["P", "t", "v"], "forbid": ["hash"]}]}"#,
        r#"{"leading": {"left": {"left": "v", "right": "P"}, "right": "t"},
            "joins": [{"relations": ["P", "t", "v"], "force": "nestloop", "memoize": false}]}"#,
        r#"{"scans": [{"relation": "v", "force": "index", "indexes": ["by day"]}]}"#,
        r#"{"scans": [{"relation": "v", "force": "seq"}]}"#,
        r#"{"scans": [{"relation": "P", "forbid": ["seq"]}]}"#,
        r#"{"disabled_indexes": [{"relation": "v", "indexes": ["by day"]}]}"#,
        r#"{"parallel": [{"relation": "P", "workers": 2}]}"#,
        r#"{"row_corrections": [{"relations": ["P", "t"], "mode": "absolute", "value": 1}]}"#,
        r#"{"settings": {"enable_hashjoin": false}}"#,
    ] {
        let action: PlanAction =
            serde_json::from_str(&json.replace("\"P\"", r#""P (\"1\")""#)).unwrap();
        let variant =
            session.steering().steer(&Fix::steering(statement, action.clone()), &graph).unwrap();
        let plan = session.explain(&variant, &Vec::new()).unwrap();
        assert_eq!(unmet(&action, &graph, &plan), [""; 0], "{}", variant.hint);
        assert_ne!(plan.fingerprint(), default.fingerprint(), "{}", variant.hint);
        let asks_for_a_shape = action.row_corrections.is_empty() && action.settings.is_empty();
        assert_eq!(!unmet(&action, &graph, &default).is_empty(), asks_for_a_shape, "{json}");
    }
}

const CHAIN: &str = "SELECT * FROM a JOIN b ON b.id = a.b_id JOIN b c ON c.id = a.c_id";
const LOOKUPS: &str = "
    CREATE TABLE a AS SELECT n AS id, n % 20 AS b_id, n % 7 AS c_id FROM generate_series(1, 5000) n;
    CREATE TABLE b AS SELECT n AS id, md5(n::text) AS t FROM generate_series(0, 5000) n;
    ALTER TABLE b ADD PRIMARY KEY (id); ANALYZE a, b;";

/// What the plan leaves unmet of the action.
fn steer(db: &Database, sql: &str, action: Value) -> Result<Vec<String>, Problem> {
    let (mut backend, statement) = (crate::connect(db), &split("q.sql", "q", sql)[0]);
    let mut session = backend.open(statement).unwrap();
    let graph = session.analysis().graph.clone();
    let action: PlanAction = serde_json::from_value(action).unwrap();
    let variant = session.steering().steer(&Fix::steering(statement, action.clone()), &graph)?;
    Ok(unmet(&action, &graph, &session.explain(&variant, &Vec::new()).unwrap()))
}

#[test]
fn memoize_lands_on_its_own_join_or_is_refused() {
    let db = Server::shared().database(LOOKUPS);
    let with = |method: &str, lower: Option<bool>, upper: Option<bool>| {
        let leading = json!({"left": {"left": "a", "right": "b"}, "right": "c"});
        let joins = json!([
            {"relations": ["c", "a", "b"], "force": "nestloop", "memoize": upper},
            {"relations": ["a", "b"], "force": method, "memoize": lower}]);
        steer(&db, CHAIN, json!({"leading": leading, "joins": joins}))
    };
    let (on, off) = (Some(true), Some(false));
    for (lower, upper) in [(None, off), (off, on), (on, on), (off, off)] {
        assert_eq!(with("nestloop", lower, upper), Ok(vec![]), "{lower:?} {upper:?}");
    }
    assert_eq!(with("hash", None, off), Ok(vec![]));
    let release = "SELECT default_version FROM pg_available_extensions WHERE name = 'pg_hint_plan'";
    match with("nestloop", on, off) {
        Ok(unmet) => assert_eq!(unmet, [""; 0]),
        Err(problem) => assert!(misplaces_memoize(&db.sql(release)), "{problem}"),
    }
}

#[test]
fn the_subquery_of_an_in_has_the_name_that_hints_reach() {
    let db = Server::shared().database(LOOKUPS);
    let sql = "SELECT count(*) FROM a WHERE id IN (SELECT id FROM b ORDER BY t LIMIT 50)";
    let name =
        if planwright_testbed::version() >= 19 { "unnamed_subquery" } else { "ANY_subquery" };
    for method in ["hash", "merge", "nestloop"] {
        let action = json!({"joins": [{"relations": ["a", name], "force": method}]});
        assert_eq!(steer(&db, sql, action), Ok(vec![]), "{method}");
    }
}
