//! Every time zone has DuckDB's offsets.

use planwright_crosscheck::{Oracle, Verdict, ask, judge};
use planwright_engine::{Engine, Options};

/// From 1970 to the start of 2027. Later years change with each release of the rules.
const PAST: &str = "range(TIMESTAMPTZ '1970-01-15', TIMESTAMPTZ '2027-01-16', INTERVAL 6 MONTH)";

#[test]
fn every_zone_has_the_offsets_that_duckdb_has() {
    let (folder, mut oracle) = (tempfile::tempdir().unwrap(), Oracle::default());
    let engine = Engine::open(&folder, Options::default()).unwrap();
    let names = "SELECT string_agg('(''' || name || ''')', ', ') FROM pg_timezone_names() \
        WHERE name LIKE '%/%' AND name NOT SIMILAR TO 'SystemV.*|.*Saskatchewan|US/Pacific-New'";
    let names = oracle.ask(names).unwrap().rows.remove(0).remove(0).unwrap();
    assert!(names.split(',').count() > 500);
    let statements = [
        format!("SELECT z, t, timezone(z, t) FROM (VALUES {names}) a(z), {PAST} b(t)"),
        "SELECT z, t, timezone(z, t), timezone(z, t::TIMESTAMP) \
         FROM unnest(['europe/PARIS', 'Australia/Lord_Howe']) a(z), \
         unnest([-9000, 1, 1900, 2100, 2369, 2370, 2771, 9999, 10000, 200000]) b(y), range(0, 365, 3) c(d), \
         (SELECT make_date(y, 1, 1)::TIMESTAMPTZ + to_hours(24 * d + 1)) e(t)"
            .to_owned(),
    ];
    for sql in statements {
        assert_eq!(judge(&sql, ask(&engine, &sql), oracle.ask(&sql)), Verdict::Same);
    }
}
