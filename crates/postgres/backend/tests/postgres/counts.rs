//! The search's row counts, against what a real PostgreSQL gives for the same joins.

use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use planwright_model::backend::Variant;
use planwright_model::clock::SystemClock;
use planwright_model::fix::Kinds;
use planwright_model::workload::split;
use planwright_plan::hint::with_hint;
use planwright_plan::tree::Plan;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_proof::episode::{DEFAULT, Episode, Unwatched, alone};
use planwright_proof::options::Options;
use planwright_search::cost::PlanCost;
use planwright_search::counts::{Count, Counts, KeyCache, QueryGraph, SharedCounts, set_of};
use planwright_testbed::{Database, Server};

static DB: LazyLock<Database> = LazyLock::new(|| {
    Server::shared().database(
        r#"CREATE TABLE a AS SELECT n AS id, nullif(floor(sqrt(n))::int, 7) AS k, n % 9 AS j, n % 10 AS x,
               CASE WHEN n % 4 = 0 THEN 'it''s; a.x' END AS "Odd AND name" FROM generate_series(1, 6000) n;
           CREATE TABLE b AS SELECT * FROM a WHERE id % 3 = 0;
           CREATE TABLE c (LIKE a) PARTITION BY RANGE (id);
           CREATE TABLE c1 PARTITION OF c FOR VALUES FROM (0) TO (1000);
           CREATE TABLE c2 PARTITION OF c FOR VALUES FROM (1000) TO (9000);
           INSERT INTO c SELECT * FROM a WHERE id % 5 = 0;
           CREATE INDEX ON b (id); ANALYZE"#,
    )
});

fn with_counts<T>(
    sql: &str,
    reads_keys: bool,
    shared: &mut SharedCounts,
    look: impl FnOnce(&mut Counts, &mut Episode) -> T,
) -> T {
    let target = Target::parse(&DB.url()).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    let mut server =
        Postgres::new(connection, target, Config::default(), Default::default()).unwrap();
    let (statement, time) = (&split("q.sql", "q", sql)[0], Duration::from_secs(60));
    let (allow_parallel, lock_unverified) = (true, false);
    let options = Options {
        budget: 9,
        time,
        timeout: time,
        allow_parallel,
        lock_unverified,
        min_pairs: 0,
        without: None,
        fixes: Kinds::STEERING,
        clock: &SystemClock,
        seed: None,
    };
    let work = |episode: &mut Episode| {
        // As if it were slow enough for reading to pay.
        episode.defaults[0].1 = if reads_keys { 1000.0 } else { 0.0 };
        let facts = episode.session.join_facts(&statement.samples[0]).unwrap();
        let query = QueryGraph::new(episode.analysis().graph.clone(), facts);
        let read = KeyCache::default().read_all(episode, &query.facts).unwrap();
        let default = episode.trials()[DEFAULT].planned.plan().clone();
        look(&mut Counts::new(query, read, &default, shared), episode)
    };
    alone(&mut server, statement, options, &mut Unwatched, work).unwrap()
}

fn plan(episode: &mut Episode, hint: &str) -> Plan {
    let sql = with_hint(&episode.statement.sql, hint);
    let variant = Variant { sql, hint: hint.to_owned(), ..Variant::default() };
    episode.session.observe(&variant, episode.sample(), Duration::from_secs(60)).unwrap().unwrap()
}

fn count(counts: &mut Counts, names: &str) -> Count {
    counts.of(set_of(&counts.query.graph.set(&names.split(' ').collect_vec())).unwrap())
}

fn truly(from: &str) -> Count {
    Count {
        rows: DB.sql(&format!("SELECT count(*) FROM {from}")).parse().unwrap(),
        log_std_error: 0.0,
    }
}

#[test]
fn keys_alone_give_a_joins_rows() {
    for (names, from) in [
        ("a b c", "a, b, c WHERE a.k = b.k AND b.k = c.k AND a.x = 1"),
        ("a b", "a JOIN b USING (k, j)"),
        ("a b c", "a, b, c WHERE a.k = b.k AND b.id = c.id AND c.j = a.j"),
        ("a b", "a JOIN b ON a.id + 1 = b.id"),
        ("a b", "a LEFT JOIN b ON a.k = b.k AND b.x = 3"),
        ("a b", "a WHERE NOT EXISTS (SELECT FROM b WHERE b.id = a.id)"),
        ("a b", r#"a JOIN b USING (k) WHERE a."Odd AND name" = 'it''s; a.x'"#),
    ] {
        let (sql, shared) = (format!("SELECT count(*) FROM {from}"), &mut SharedCounts::default());
        assert_eq!(
            with_counts(&sql, true, shared, |it, _| count(it, names)),
            truly(from),
            "{from}"
        );
    }
}

#[test]
fn a_run_gives_true_counts_whatever_its_loops_and_workers() {
    let from = "a JOIN b USING (id) JOIN c ON c.k = a.k WHERE b.x = 2";
    let parallel = "Parallel(a 2 hard) Leading(((a b) c)) HashJoin(a b) HashJoin(a b c)";
    for hint in ["Leading(((a b) c)) NestLoop(a b) IndexScan(b) HashJoin(a b c)", parallel] {
        let (sql, shared) = (format!("SELECT count(*) FROM {from}"), &mut SharedCounts::default());
        with_counts(&sql, false, shared, |counts, episode| {
            let plan = plan(episode, hint);
            assert_eq!(plan.workers() > 0, hint == parallel);
            counts.learn(&plan);
            let both = "a JOIN b USING (id) WHERE b.x = 2";
            for (names, from) in [("a", "a"), ("c", "c"), ("a b", both), ("a b c", from)] {
                let (found, true_rows) = (count(counts, names), truly(from).rows);
                // The server rounds each worker's rows.
                assert!(
                    found.log_std_error == 0.0 && (found.rows - true_rows).abs() < 3.0,
                    "{hint}: {names}"
                );
            }
            // One lookup's rows say nothing of the table's.
            assert_eq!(count(counts, "b").is_known(), hint == parallel);
        });
    }
}

#[test]
fn a_run_that_a_limit_stopped_gives_only_a_lower_bound() {
    let sql =
        "SELECT a.id FROM a JOIN b ON a.id % 2 = b.id % 2 WHERE a.x < 5 AND b.x < 5 LIMIT 900000";
    with_counts(sql, false, &mut SharedCounts::default(), |counts, episode| {
        assert!(count(counts, "a b").rows < 900_000.0);
        counts.learn(&plan(episode, "Leading((a b)) HashJoin(a b)"));
        let joined = count(counts, "a b");
        assert!(joined.rows >= 900_000.0 && !joined.is_known() && !count(counts, "a").is_known());
        assert_eq!(count(counts, "b"), truly("b WHERE x < 5"));
    });
}

#[test]
fn another_statement_reuses_the_count_of_the_same_join_and_of_no_other() {
    let (from, shared) = ("a JOIN b USING (k) WHERE b.x = 3", &mut SharedCounts::default());
    with_counts(&format!("SELECT count(*) FROM {from}"), false, shared, |counts, episode| {
        counts.learn(&plan(episode, "HashJoin(a b)"));
    });
    let mut later = |on: &str, x: u8| {
        let sql =
            format!("SELECT count(*) FROM c, b q, a p WHERE c.id = p.id AND {on} AND q.x = {x}");
        with_counts(&sql, false, shared, |counts, _| count(counts, "p q"))
    };
    assert_eq!(later("p.k = q.k", 3), truly(from));
    assert!(!later("p.k = q.k", 4).is_known() && !later("p.j = q.k", 3).is_known());
}

#[test]
fn growth_hurts_a_loop_over_all_pairs_more_than_a_hash_join() {
    let sql = "SELECT count(*) FROM a JOIN b USING (k) WHERE a.x = 1 AND b.x = 1";
    with_counts(sql, true, &mut SharedCounts::default(), |counts, episode| {
        let [hashed, looped] = ["HashJoin(a b)", "NestLoop(a b)"].map(|hint| {
            let (plan, prices) = (plan(episode, hint), counts.query.facts.prices);
            PlanCost::of(&plan, counts, 10.0).ms(&prices)
                / PlanCost::of(&plan, counts, 1.0).ms(&prices)
        });
        assert!(hashed < 15.0 && looped > 50.0, "{hashed} and {looped}");
    });
}
