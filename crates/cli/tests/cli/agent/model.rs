//! `--model`, with a server that works.

use planwright_testbed::Server;
use serde_json::json;

use super::mock::{KEY, Mock, calls, evaluates, finishes};
use super::{hash_join, holds, items};
use crate::support::{Desk, MISJUDGED, TABLES, warns};

#[test]
fn a_models_choice_is_proven_and_locked() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let mock = Mock::playing(vec![evaluates(hash_join()), finishes()]);
    let tune =
        || mock.drive(&desk, "tune", &db.url(), &["--out", "run", "--candidates", "1"]).end();
    let ended = tune().exits(0).has_statuses(&["tuned"]);
    assert_eq!(ended.queries()[0]["action"], hash_join());
    assert!(desk.read("planwright.lock").contains("HashJoin(a b)"));
    let journal = desk.read("run/events.jsonl");
    assert!(journal.contains(r#""proposer":"model""#) && journal.contains(r#""event":"raced""#));
    let tally = &ended.json()["model"];
    assert!(tally["valid_candidates"] == 1 && tally["prompt_tokens"] == 200, "{tally}");

    let head = mock.first_head();
    assert!(
        head.starts_with("POST /v1/chat/completions ") && head.contains(&format!("Bearer {KEY}"))
    );
    assert!(!desk.any_file_holds(KEY));
    let [first, second] = &mock.requests()[..] else { panic!("two requests") };
    holds(&first["messages"][1]["content"], "Aliases: a, b\nDefault: ");
    assert_eq!((items(&first["tools"]).len(), items(&second["tools"]).len()), (6, 1));
    assert_eq!(second["tools"][0]["function"]["name"], "finish");

    // The same run is resumed, but the search does not take the model's result for its own.
    tune().says("from the journal");
    assert!(
        !desk.steer(&db.url(), &["--budget", "40"]).exits(0).stderr.contains("from the journal")
    );
}

#[test]
fn rollouts_share_one_final_choice() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let keeps = calls(&[("keep_default", "")]);
    let script =
        vec![evaluates(json!({})), keeps.clone(), evaluates(hash_join()), finishes(), keeps];
    let mock = Mock::playing(script);
    let ended = mock.drive(&desk, "tune", &db.url(), &["--rollouts", "3", "--out", "run"]).end();
    let tally = &ended.has_statuses(&["tuned"]).json()["model"];
    assert!(tally["rollouts"] == 3 && tally["valid_rollouts"] == 2, "{tally}");
    assert_eq!(desk.read("run/events.jsonl").matches(r#""event":"raced""#).count(), 1);
    assert_eq!(mock.requests()[0]["messages"], mock.requests()[4]["messages"]);
}

#[test]
fn a_model_does_not_replace_a_better_plan_in_the_lock() {
    let db = Server::shared()
        .database(&format!("{TABLES} CREATE TABLE c AS SELECT * FROM a; ANALYZE c;"));
    let sql = MISJUDGED
        .replace("WHERE", "JOIN c ON c.k = b.k WHERE (c.x, c.y, c.z, c.w) = (1, 1, 1, 1) AND");
    let desk = Desk::with(&sql);
    let tune = |action, more: &[&str]| {
        let mock = Mock::playing(vec![evaluates(action), finishes()]);
        mock.drive(&desk, "tune", &db.url(), more)
            .end()
            .has_statuses(&["tuned"])
            .queries()
            .remove(0)
    };
    let best = json!({"settings": {"enable_nestloop": false}});
    assert_eq!(tune(best.clone(), &[])["action"], best);
    let half = json!({
        "leading": {"left": {"left": "a", "right": "b"}, "right": "c"},
        "joins": [{"relations": ["a", "b"], "force": "hash"}, {"relations": ["a", "b", "c"], "force": "nestloop"}],
    });
    assert_eq!(tune(half.clone(), &[])["action"], best);
    // The model leaves the search no plan of the budget.
    assert_eq!(tune(half, &["--with-search", "--budget", "2"])["action"], best);
}

#[test]
fn the_search_takes_over_from_a_model_or_is_compared_with_it() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let lost = || Mock::playing(vec![evaluates(json!({"leading": "z"}))]);
    let alone = lost().drive(&desk, "tune", &db.url(), &["--budget", "3"]).end().exits(0);
    holds(&alone.queries()[0]["reason"], "the model gave no valid candidate");
    assert!(warns(&alone.queries()[0], "model_cut_short") && alone.json()["model"]["turns"] == 10);

    let more = ["--budget", "5", "--with-search"];
    let both = lost().drive(&desk, "tune", &db.url(), &more).end().has_statuses(&["tuned"]);
    assert!(
        both.queries()[0]["plans"].as_u64() <= Some(5) && both.json()["model"]["candidates"] == 2
    );

    // The model's plan is the only one that the budget has room for, so the search must weigh it.
    let (mock, fresh) =
        (Mock::playing(vec![evaluates(hash_join()), finishes()]), Desk::with(MISJUDGED));
    let more = ["--budget", "2", "--with-search"];
    mock.drive(&fresh, "tune", &db.url(), &more).end().has_statuses(&["tuned"]);

    let card =
        lost().drive(&desk, "scorecard", &db.url(), &["--budget", "3"]).end().exits(0).json();
    let [search, model] = items(&card["contenders"]) else { panic!("{card}") };
    assert!(search["geomean"].as_f64() > Some(2.0) && search["tokens"] == 0, "{search}");
    assert!(search["valid_candidate_rate"].as_f64() > Some(0.0), "{search}");
    assert!(
        model["geomean"] == 1.0 && model["valid_candidate_rate"] == 0.0 && model["tokens"] == 1100
    );
}
