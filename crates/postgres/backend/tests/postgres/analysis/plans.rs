use itertools::Itertools;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Kind, Plan};
use planwright_postgres_client::Connection;

use super::{check_table, read, samples, session};

const ANALYZE: &str = ", ANALYZE, TIMING OFF, BUFFERS";

fn explain(conn: &mut Connection, sql: &str, options: &str) -> (JoinGraph, Plan) {
    let reading = read(conn, sql);
    let rows = conn.query(&format!("EXPLAIN (FORMAT JSON{options}) {sql}"), &[]).unwrap();
    let plan = reading.names.plan(&reading.analysis.graph, rows[0][0].as_ref().unwrap()).unwrap();
    (reading.analysis.graph, plan)
}

/// Each relation that a node reads, with the number in its condition, which identifies it.
fn scans(conn: &mut Connection, sql: &str) -> String {
    let (graph, plan) = explain(conn, sql, "");
    let scans = plan.nodes().filter(|node| node.label.contains(" on ")).map(|node| {
        let name = node.relation.map_or("?", |id| &graph.relations[id].name);
        let mark = node.label.split_once("> 90").map_or("", |(_, rest)| &rest[..1]);
        format!("{name}:{mark}")
    });
    scans.sorted().join(" ")
}

#[test]
fn every_scan_of_every_sample_finds_its_relation() {
    let mut conn = session();
    for sql in samples(&["tuned", "tuned-or-kept", "nondeterministic"]) {
        let (graph, plan) = explain(&mut conn, &sql, "");
        for node in plan.nodes().filter(|node| matches!(node.kind, Kind::Scan { .. })) {
            let relation = &graph.relations[node.relation.expect(&sql)];
            let table = relation.table.as_ref().unwrap();
            assert!(node.label.contains(&format!(" on {}", table.name)), "{sql}");
            assert!(node.label.contains(&relation.alias), "{sql}");
        }
        for (id, relation) in graph.relations.iter().enumerate() {
            assert_eq!(plan.scans(id).next().is_some(), relation.table.is_some(), "{sql}");
        }
        let joins = plan.nodes().filter(|node| matches!(node.kind, Kind::Join(_)));
        assert_eq!(joins.count(), plan.joins(&graph).len(), "{sql}");
    }
}

#[test]
fn a_repeated_alias_is_told_apart_or_left_unknown() {
    check_table(
        "SELECT FROM orders, billing.orders WHERE public.orders.id > 901 AND billing.orders.id > 902 ==> orders#2:2 orders:1
        SELECT FROM brands b_1, brands b WHERE b_1.id > 901 AND b.id > 902 ==> b:2 b_1:1
        SELECT FROM brands WHERE id > 901 AND name IN (SELECT name FROM brands WHERE id > 902) ==> brands#2:2 brands:1
        SELECT * FROM (SELECT count(*) FROM brands WHERE id > 901) s, brands WHERE id > 902 ==> brands#2:2 brands:1
        SELECT (SELECT sum(id) FROM brands WHERE id > 902) FROM brands WHERE id > 901 AND id < (SELECT sum(id) FROM brands WHERE id > 903) ==> brands#2:2 brands#3:3 brands:1
        SELECT (SELECT sum(id) FROM brands WHERE id > 901 AND id < (SELECT sum(id) FROM brands WHERE id > 902)) ==> brands#2:2 brands:1
        SELECT id FROM brands WHERE id > 901 UNION ALL SELECT id FROM brands WHERE id > 902 ==> brands#2:2 brands:1
        WITH w AS MATERIALIZED (SELECT FROM brands WHERE id > 901) SELECT FROM w, brands WHERE id > 902 ==> brands#2:2 brands:1 w:
        SELECT * FROM (SELECT count(*) FROM brands, regions WHERE brands.id > 901) a, (SELECT count(*) FROM brands WHERE id > 902) b ==> brands#2:2 brands:1 regions:
        SELECT * FROM (SELECT count(*) FROM brands WHERE id > 901) a, (SELECT count(*) FROM brands WHERE id > 902) b ==> ?:1 ?:2
        SELECT FROM over_renamed ==> old_name:
        SELECT FROM events e, generate_series(1, 2) e_1 ==> e: e: e: e: e_1:",
        scans,
        |actual, expected| actual == expected,
    );
}

#[test]
fn scans_name_the_indexes_that_hints_need() {
    let kinds = |conn: &mut Connection, sql: &str| {
        conn.batch("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off").unwrap();
        let (graph, plan) = explain(conn, sql, "");
        let known = &graph.relations[0].table.as_ref().unwrap().indexes;
        let used = plan.scans(0).map(|(method, used)| format!("{method:?} {}", used.join(" ")));
        format!("{} of {}; {} nodes", used.format(", "), known.len(), plan.nodes().count())
    };
    check_table(
        "SELECT * FROM events WHERE happened_on = '2024-08-01' ==> Bitmap events_day_idx of 1; 1 nodes
        SELECT * FROM orders WHERE id = 1 OR customer_id = 7 ==> Bitmap orders_pkey orders_customer_idx of 4; 1 nodes",
        kinds,
        |actual, expected| actual == expected,
    );
}

#[test]
fn running_a_plan_adds_counts_and_keeps_its_fingerprint() {
    let mut conn = session();
    for sql in samples(&["tuned", "tuned-or-kept"]) {
        let [planned, run] = ["", ANALYZE].map(|options| explain(&mut conn, &sql, options).1);
        assert_eq!(planned.fingerprint(), run.fingerprint(), "{sql}");
        assert!(planned.buffers.is_none() && planned.root.observed.is_none());
        assert!(run.buffers.is_some() && run.nodes().all(|node| node.observed.is_some()));
    }
    let (_, plan) =
        explain(&mut conn, "SELECT FROM regions WHERE name = (SELECT 'Region 1')", ANALYZE);
    let seen = plan.root.observed.unwrap();
    assert_eq!((seen.rows, seen.rows_filtered, seen.loops), (1.0, 4.0, 1.0));
    assert_eq!((plan.root.inputs.len(), plan.root.subplans.len()), (0, 1));
}

#[test]
fn the_fingerprint_follows_the_work_and_not_the_estimates() {
    let mut conn = session();
    let mut fingerprint = |hint: &str| {
        let join = "SELECT FROM regions r JOIN brands b USING (id)";
        let sql = format!("/*+ Leading((r b)) SeqScan(r) {hint} */ {join}");
        explain(&mut conn, &sql, "").1.fingerprint()
    };
    let plain = fingerprint("HashJoin(r b) SeqScan(b)");
    assert_eq!(plain, fingerprint("HashJoin(r b) SeqScan(b) Rows(r b #999)"));
    assert_ne!(plain, fingerprint("HashJoin(r b) IndexScan(b)"));
    assert_ne!(plain, fingerprint("MergeJoin(r b) SeqScan(b)"));
}

#[test]
fn a_deep_plan_is_read_and_other_text_is_not() {
    let deep = || {
        let reading = read(&mut session(), "SELECT 1");
        let plan = |text: &str| reading.names.plan(&reading.analysis.graph, text);
        let (open, close) = (r#"{"Node Type": "Limit", "Plans": ["#.repeat(500), "]}".repeat(500));
        let plan_text = format!(r#"[{{"Plan": {open}{close}, "JIT": {{}}}}]"#);
        assert!(plan(&plan_text).is_ok_and(|plan| plan.jit && plan.nodes().count() == 500));
        assert!(plan("[]").is_err() && plan("Seq Scan").is_err());
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn most_scans_of_the_information_schema_find_their_relation() {
    let mut conn = session();
    let views = "SELECT format('TABLE %I.%I', schemaname, viewname) FROM pg_views
        WHERE schemaname = 'information_schema'";
    let (mut found, mut all) = (0, 0);
    for sql in conn.query(views, &[]).unwrap().into_iter().flatten().flatten() {
        let (_, plan) = explain(&mut conn, &sql, "");
        for node in plan.nodes().filter(|node| matches!(node.kind, Kind::Scan { .. })) {
            all += 1;
            found += usize::from(node.relation.is_some());
        }
    }
    assert!(all > 200 && found * 10 > all * 9, "{found} of {all}");
}
