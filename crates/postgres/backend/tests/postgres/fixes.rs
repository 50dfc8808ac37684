//! An episode opens, checks and races a fix that has a text of its own.

use std::time::Duration;

use planwright_model::backend::{BackendError, Variant};
use planwright_model::change::{Change, Definition, TableName};
use planwright_model::clock::SystemClock;
use planwright_model::fix::{Fix, Kinds};
use planwright_model::workload::split;
use planwright_proof::Options;
use planwright_proof::episode::{DEFAULT, Episode, TrialId, Unwatched, alone};
use planwright_proof::proof::{Proof, prove};
use planwright_testbed::Server;

use crate::connect;

const SCHEMA: &str = "
    CREATE TABLE visits AS SELECT n AS id, n % 100 AS day FROM generate_series(1, 300000) n;
    ALTER TABLE visits ADD PRIMARY KEY (id); ANALYZE;";
/// The cast hides the index.
const QUERY: &str = "SELECT day FROM visits WHERE id::text = '77'";

fn in_episode(work: impl FnOnce(&mut Episode)) {
    let (db, minute) = (Server::shared().database(SCHEMA), Duration::from_secs(60));
    let options = Options {
        budget: 10,
        time: 10 * minute,
        timeout: minute,
        allow_parallel: true,
        lock_unverified: false,
        min_pairs: 0,
        without: None,
        fixes: Kinds::STEERING,
        clock: &SystemClock,
        seed: None,
    };
    alone(&mut connect(&db), &split("q.sql", "q", QUERY)[0], options, &mut Unwatched, work)
        .unwrap();
    assert_eq!(db.sql("SELECT count(*) FROM visits").trim(), "300000");
}

fn fix(sql: &str) -> Fix {
    Fix { sql: sql.into(), action: Default::default(), changes: Vec::new() }
}

fn run(episode: &mut Episode, sql: &str) -> TrialId {
    let planned = episode.propose_fix("test", fix(sql)).unwrap().unwrap();
    episode.run("test", planned).unwrap().unwrap()
}

#[test]
fn another_text_is_raced_but_never_locked_as_a_plan() {
    in_episode(|episode| {
        let trial = run(episode, "SELECT day FROM visits v WHERE id = 77");
        let Proof::Won(win) = prove(episode, trial).unwrap() else { panic!("it did not win") };
        assert_eq!(win.rows, Some(1));
        let refusal = win.entry(episode, trial, Default::default()).unwrap_err();
        assert!(refusal.to_string().contains("no text but a rule's"), "{refusal}");
    });
}

#[test]
fn the_same_plan_for_another_text_has_its_rows_compared() {
    in_episode(|episode| {
        let trial = run(episode, "SELECT day + 1 FROM visits WHERE id::text = '77'");
        let plan = |trial: TrialId| episode.trials()[trial].planned.plan().fingerprint();
        assert_eq!(plan(trial), plan(DEFAULT));
        assert!(
            matches!(prove(episode, trial).unwrap(), Proof::Different(it) if it == "other rows")
        );
    });
}

#[test]
fn each_text_passes_the_safety_check_by_itself() {
    in_episode(|episode| {
        let table = TableName { schema: "public".into(), name: "visits".into() };
        let analyze = Change::named(Definition::Analyze { table });
        let executions = episode.session.executions();
        for (fix, cause) in [
            (fix("WITH gone AS (DELETE FROM visits RETURNING day) SELECT day FROM gone"), "DELETE"),
            (fix("SELECT day FROM visits WHERE pg_try_advisory_lock(1)"), "pg_try_advisory_lock"),
            (fix("SELECT day FROM visits WHERE id = $1"), "other parameters"),
            (fix("SELECT day FROM visits WHERE random() < 0.5"), "rows may vary"),
            (fix("SELECT day FROM nowhere"), "nowhere"),
            (Fix { changes: vec![analyze], ..fix(QUERY) }, "only read"),
        ] {
            let declined = episode.propose_fix("test", fix).unwrap().err().expect(cause);
            assert!(declined.cause.contains(cause), "{declined}");
        }
        let unopened = Variant { sql: "SELECT pg_advisory_lock(1)".into(), ..Variant::default() };
        let run = episode.session.time(&unopened, &Vec::new(), Duration::from_secs(1));
        assert!(matches!(run, Err(BackendError::Refused(_))), "{run:?}");
        assert_eq!(episode.session.executions(), executions);
    });
}
