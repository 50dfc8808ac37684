//! Parquet's JSON, geometry and nanosecond columns get DuckDB's answer, or a refusal.

use std::path::Path;

use planwright_crosscheck::{Oracle, Tally, ask, cases_in, judge, written_by_duckdb};
use planwright_engine::{Engine, Options};

const TABLES: &str = include_str!("../../cases/logical/folder.sql");

#[test]
fn statements_on_logical_types_agree_with_duckdb() {
    let folder = written_by_duckdb(TABLES);
    let (mut oracle, mut tally) = (Oracle::on(folder.path()), Tally::default());
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/logical/statements.sql");
    for zone in ["UTC", "America/New_York"] {
        let engine = Engine::open(&folder, Options::default().timezone(zone)).unwrap();
        oracle.set_up(&format!("SET TimeZone = '{zone}'"));
        for case in cases_in(&file) {
            let verdict = judge(&case.sql, ask(&engine, &case.sql), oracle.ask(&case.sql));
            tally.add(&format!("{} in {zone}", case.place), &case.sql, case.expected, verdict);
        }
    }
    assert!(tally.is_as_marked() && tally.same > 20, "{tally}");
}

#[test]
fn a_filter_on_nanoseconds_reaches_the_scan_as_a_plain_comparison() {
    let folder = written_by_duckdb(TABLES);
    let engine = Engine::open(&folder, Options::default()).unwrap();
    let plan = engine.explain("SELECT id FROM t WHERE ns > '2024-02-01'").unwrap();
    let scan = plan.lines().find(|line| line.contains("Scan t")).unwrap();
    assert!(scan.ends_with("where [Gt(#3, '2024-02-01 00:00:00'::TIMESTAMP)]"), "{plan}");
}
