//! The tools and the generator on a folder of Parquet.

use std::fs;

use serde_json::json;

use super::dialogue::McpClient;
use crate::support::Desk;

fn with_tables(tables: &[(&str, &str)]) -> Desk {
    let desk = Desk::with("");
    fs::create_dir(desk.path("db")).unwrap();
    for (table, sql) in tables {
        desk.add_parquet(&format!("db/{table}.parquet"), sql);
    }
    desk
}

#[test]
fn a_client_wins_on_the_engine() {
    let skew = "CASE WHEN n % 10 = 0 THEN n ELSE 0 END";
    let desk = with_tables(&[
        ("a", &format!("SELECT {skew} AS k, {skew} AS x, {skew} AS y FROM range(3000) t(n)")),
        ("b", &format!("SELECT {skew} AS k, n AS id FROM range(3000) t(n)")),
        ("c", "SELECT n AS id, 'c' || n AS s FROM range(3000) t(n)"),
    ]);
    let sql = "SELECT count(*) FROM a JOIN b USING (k) JOIN c USING (id) WHERE x = 0 AND y = 0 AND s LIKE '%777'";
    let mut client = McpClient::start(&desk, "auto", &["--db", "db"]);
    client.is_refused("start_episode", json!({"sql": "DELETE FROM a"}), "refused");
    client.is_told("start_episode", json!({"sql": sql}), "Aliases: a, b, c");
    client.is_told("inspect_relation", json!({"relation": "c"}), "Columns: id BIGINT, s VARCHAR");
    let x = json!({"relation": "a", "columns": ["x"]});
    client.is_told("get_column_stats", x, r#"from "0" to "2990"; most common "0" 90.0%"#);
    let order = json!({"leading": {"left": "a", "right": {"left": "b", "right": "c"}}});
    client.is_told("evaluate_candidate", order, "x. Took effect.");
    client.is_told("finish", json!({}), "Locked:");
    assert!(desk.read("planwright.lock").contains("backend = \"engine\""));
}

#[test]
fn a_workload_is_generated_from_the_names_of_columns() {
    let desk = with_tables(&[
        ("towns", "SELECT n AS id, 'Town ' || n AS name FROM range(9) t(n)"),
        ("readers", "SELECT n AS id, n % 9 AS town_id, n % 3 = 0 AS is_adult FROM range(300) t(n)"),
    ]);
    desk.run(&["generate", "--db", "db", "--out", "all", "--count", "3"]).exits(0);
    for file in ["all/q0001.sql", "all/q0002.sql", "all/q0003.sql"] {
        assert!(desk.read(file).contains(r#"r."town_id""#));
        let csv = desk.run(&["query", "--db", "db", "-f", file, "--format", "csv"]).exits(0).stdout;
        let least = u32::from(desk.read(file).contains("count(*)"));
        assert!(csv.lines().last().unwrap().parse::<u32>().unwrap() >= least, "{csv}");
    }
}
