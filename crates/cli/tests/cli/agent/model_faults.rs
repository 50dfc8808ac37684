//! `--model`, with a server or a model that misbehaves.

use std::time::{Duration, Instant};

use planwright_testbed::{Server, wait_until};
use serde_json::json;

use super::mock::{KEY, Mock, Play, calls, evaluates, fails, finishes, says};
use super::{hash_join, holds, items};
use crate::support::{Desk, MISJUDGED, TABLES, warns};

#[test]
fn passing_faults_of_the_server_are_waited_out() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let mock = Mock::playing(vec![
        fails(400, "", "use 'max_completion_tokens' instead"),
        fails(429, "retry-after: 2\r\n", "slow down"),
        evaluates(json!({})),
        Play::Hang,
        Play::Break,
        evaluates(hash_join()),
        fails(500, "", "oops"),
        Play::Reply(200, "", "<html>".to_owned()),
        finishes(),
    ]);
    let running = mock.drive(&desk, "tune", &db.url(), &["--model-timeout", "1s"]);
    wait_until("the rate limit is hit", || mock.requests().len() == 2);
    let limited = Instant::now();
    wait_until("it asks again", || mock.requests().len() > 2);
    assert!(limited.elapsed() > Duration::from_secs(1));
    let ended = running.end().exits(0).has_statuses(&["tuned"]);
    assert!(!warns(&ended.queries()[0], "model_cut_short") && ended.json()["model"]["turns"] == 3);
    let last = mock.requests().pop().unwrap();
    assert!(last["max_completion_tokens"] == 2048 && last["max_tokens"].is_null());
}

#[test]
fn each_malformed_reply_is_told_how_to_mend() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let in_text = json!({"name": "evaluate_candidate", "arguments": hash_join()});
    let mock = Mock::playing(vec![
        says(json!({"content": "Use a hash join."}), "stop"),
        says(json!({"content": "<think>Let me"}), "length"),
        says(json!({"content": "<tool_call>{name: finish}</tool_call>"}), "stop"),
        calls(&[("evaluate_candidate", "{\"joins\": ["), ("run_sql", "{}"), ("get_plan", "[]")]),
        says(json!({"content": format!("<tool_call>{in_text}</tool_call>")}), "stop"),
        calls(&[("finish", ""), ("keep_default", "")]),
    ]);
    mock.drive(&desk, "tune", &db.url(), &[]).end().has_statuses(&["tuned"]);
    let last = mock.requests().pop().unwrap();
    let messages = &items(&last["messages"])[2..];
    let replies: Vec<_> = messages.iter().filter(|it| it["role"] != "assistant").collect();
    let expected = [
        "no tool was called",
        "cut off",
        "write <tool_call>",
        "not JSON",
        "no tool run_sql; call one of",
        "not a JSON object",
        "Took effect",
    ];
    assert_eq!(replies.len(), expected.len());
    replies.iter().zip(expected).for_each(|(reply, part)| holds(&reply["content"], part));
    // A strict server takes this history: each call has its own id, its reply, and an object.
    let made = items(&messages[6]["tool_calls"]);
    for (call, reply) in made.iter().zip(&messages[7..]) {
        assert!(call["id"] == reply["tool_call_id"] && call["function"]["arguments"] == "{}");
    }
    assert!(made[0]["id"] != made[1]["id"] && made[1]["id"] != made[2]["id"]);
}

#[test]
fn a_rollout_that_is_cut_short_keeps_its_candidates() {
    let db = Server::shared().database(TABLES);
    let rambles = says(json!({"content": "Hm."}), "stop");
    for (then, more, requests, why) in [
        (rambles.clone(), &["--turns", "3"][..], 3, "raise --turns"),
        (rambles, &["--tokens", "200"], 2, "raise --tokens"),
        (fails(400, "", "the context is full"), &[], 2, "the context is full"),
        (Play::Hang, &["--model-timeout", "1s"], 4, "raise --model-timeout"),
    ] {
        let (mock, desk) =
            (Mock::playing(vec![evaluates(hash_join()), then]), Desk::with(MISJUDGED));
        mock.drive(&desk, "tune", &db.url(), more).end().has_statuses(&["tuned"]).says(why);
        assert_eq!(mock.requests().len(), requests, "{why}");
    }
}

#[test]
fn a_raised_cap_is_tried_in_the_same_run_folder() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(MISJUDGED));
    let tune = |turns| {
        let script = vec![calls(&[("get_plan", "{}")]), evaluates(hash_join()), finishes()];
        let more = ["--out", "run", "--turns", turns];
        Mock::playing(script).drive(&desk, "tune", &db.url(), &more).end()
    };
    tune("1").has_statuses(&["kept"]).says("raise --turns");
    tune("3").has_statuses(&["tuned"]);
}

#[test]
fn a_server_that_will_not_serve_stops_the_run_and_the_key_stays_hidden() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with("SELECT 1; SELECT 2"));
    let echo = format!("Incorrect API key: {KEY}");
    for (fault, requests, next) in [
        (fails(401, "", &echo), 1, "check PLANWRIGHT_API_KEY"),
        (fails(307, "location: /elsewhere\r\n", &echo), 1, "check --model-url"),
        (fails(429, "retry-after: 86400\r\n", &echo), 1, "raise the quota"),
        (fails(400, "", &echo), 2, "allows tools"),
    ] {
        let mock = Mock::playing(vec![fault]);
        let ended = mock.drive(&desk, "tune", &db.url(), &[]).end().exits(3).says(next);
        assert_eq!(mock.requests().len(), requests, "{next}");
        assert!(!(ended.stdout + &ended.stderr).contains(KEY) && !desk.any_file_holds(KEY));
    }
    let tune = |more: &[&str]| desk.tune(&db.url(), more).exits(2);
    tune(&["--model", "m"]).says("--model-url");
    tune(&["--model", "m", "--model-url", "nowhere"]).says("no HTTP URL");
}

#[test]
fn ctrl_c_does_not_wait_for_the_model() {
    let (db, desk) = (Server::shared().database(""), Desk::with("SELECT 1"));
    let mock = Mock::playing(vec![Play::Hang]);
    let running = mock.drive(&desk, "tune", &db.url(), &[]);
    wait_until("the model is asked", || !mock.requests().is_empty());
    running.press_ctrl_c();
    running.end().exits(130);
    assert_eq!(mock.requests().len(), 1);
}
