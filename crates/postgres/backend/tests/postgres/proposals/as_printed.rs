//! What `tune` prints as untested advice runs as it stands, whatever the names and the filters.

use itertools::Itertools;
use planwright_model::backend::{Backend, Variant};
use planwright_model::fix::Kinds;
use planwright_model::workload::split;
use planwright_testbed::Server;

use super::wanted;

const SCHEMA: &str = r#"CREATE SCHEMA "My ""app""";
    CREATE TABLE "My ""app"""."order" AS SELECT n AS id, 'k' || n AS "Key", n % 10 AS "select",
        n % 10 AS "a b", n % 10 AS "it's", ('Kind' || n % 10)::varchar(9) AS "$1", n % 10 = 1 AS "table",
        timestamptz '2024-01-01Z' + n % 10 * interval '1 year' AS "when", point(n % 10, 0) AS spot,
        jsonb_build_object('k', n % 10) AS doc
    FROM generate_series(1, 2000) n;
    CREATE VIEW plain AS TABLE "My ""app"""."order";
    CREATE MATERIALIZED VIEW "Stored" AS TABLE plain;
    CREATE TABLE whole (LIKE plain) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole TABLE plain;
    ANALYZE"#;

const TABLES: [&str; 3] = ["plain", r#""Stored""#, "whole"];
const FILTERS: [&str; 5] = [
    r#"a."select" = 1 AND a."a b" = 1 AND a."it's" = 1 AND a."table""#,
    r#"lower(a."$1") = 'kind1' AND a.doc ->> 'k' = '1' AND a.spot ~= point(1, 0)"#,
    r#"extract(year FROM a."when") = 2025 AND date_trunc('year', a."when") > '2024-06-01'"#,
    r#"(a."table", a."select", a.id) < (false, 1, 1500) AND NOT b."table"
       ORDER BY a."table" DESC, a."select" DESC, a.id DESC LIMIT 20"#,
    r#"a."$1" = 'Kind1' AND (b.id % 7 = 1 OR b.id = 0) AND a.* IS NOT NULL"#,
];

#[test]
fn every_cure_and_every_proposal_runs() {
    // Of its own, since a setting may be for the role.
    let server = Server::start(&[]);
    let db = server.database(SCHEMA);
    let (mut backend, mut scripts) = (crate::connect(&db), Vec::new());
    for (table, filter) in TABLES.into_iter().cartesian_product(FILTERS) {
        let sql =
            format!(r#"SELECT a.id FROM {table} a JOIN {table} b USING ("Key") WHERE {filter}"#);
        let statement = &split("q.sql", "q", &sql)[0];
        let (mut session, sample) = (backend.open(statement).unwrap(), &statement.samples[0]);
        for relation in session.join_facts(sample).unwrap().relations {
            let cures = relation.keys.into_iter().flat_map(|key| key.cure).chain(relation.cure);
            scripts.extend(cures.map(|cure| format!("BEGIN;\n{cure}\nROLLBACK")));
        }
        let variant = Variant::as_written(statement);
        for proposal in session.proposals(&variant, sample, wanted(Kinds::ALL)).unwrap() {
            let undos = proposal.changes.iter().rev().filter_map(|it| it.undo());
            scripts.push(proposal.changes.iter().map(|it| it.sql()).chain(undos).join(";\n"));
        }
    }
    let script = scripts.iter().unique().join(";\n");
    for kind in ["CREATE STATISTICS \"My", "lower(", "FROM public.whole", "CREATE INDEX"] {
        assert!(script.contains(kind), "no {kind} in:\n{script}");
    }
    db.sql(&script);
}
