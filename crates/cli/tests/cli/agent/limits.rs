//! A model's reply past a stated limit costs no more than its rollout.

use planwright_testbed::Server;
use serde_json::json;

use super::mock::{Mock, calls, finishes, says};
use super::{holds, items};
use crate::support::Desk;

#[test]
fn a_reply_that_is_too_long_ends_the_rollout() {
    let (db, desk) = (Server::shared().database(""), Desk::with("SELECT 1"));
    let mock = Mock::playing(vec![says(json!({"content": "a".repeat(8 << 20)}), "stop")]);
    mock.drive(&desk, "tune", &db.url(), &[]).end().says("sent over 8 MiB");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn an_action_that_is_too_deep_is_refused_to_the_model() {
    let (db, desk) = (Server::shared().database(""), Desk::with("SELECT 1"));
    let deep = format!("{{\"leading\":{}{}}}", "[".repeat(10_000), "]".repeat(10_000));
    let mock = Mock::playing(vec![calls(&[("evaluate_candidate", &deep)]), finishes()]);
    mock.drive(&desk, "tune", &db.url(), &[]).end().has_statuses(&["kept"]);
    let requests = mock.requests();
    holds(&items(&requests[1]["messages"]).last().unwrap()["content"], "recursion limit");
}
