//! A model only steers, so a statement that only a rewrite speeds up is no win of the model's.

use planwright_testbed::Server;
use serde_json::{Value, json};

use super::dialogue::McpClient;
use super::mock::{Mock, calls};
use crate::rewriting::{LITTLE_MEMORY, PARCELS, unstickered};
use crate::support::Desk;

#[test]
fn a_rewrite_is_locked_beside_a_model_and_no_client_or_recording_takes_it_for_its_own() {
    let db = Server::shared().database(PARCELS);
    let (url, desk) = (db.url(), Desk::with(&unstickered("van = 31")));
    let drive = |command, more: &[&str]| {
        let mock = Mock::playing(vec![calls(&[("keep_default", "")])]);
        mock.drive(&desk, command, &url, &[&LITTLE_MEMORY, more].concat()).end().exits(0)
    };
    let query = drive("tune", &["--fixes", "steering,rewrite"]).queries().remove(0);
    let [fix] = super::items(&query["fixes"]) else { panic!("{query:#}") };
    assert_eq!(fix["kinds"][0], "rewrite");
    let lock = desk.read("planwright.lock");
    assert!(lock.contains("NOT EXISTS"));

    let arguments = [&["q.sql", "--db", &url][..], &LITTLE_MEMORY].concat();
    let mut client = McpClient::start(&desk, "auto", &arguments);
    client.is_told("start_episode", json!({"name": "q"}), "NOT IN");
    let ended = client.is_told("keep_default", json!({}), "The default is kept");
    assert_eq!(ended["structuredContent"]["locked"], false);

    drive("record", &["--out", "t.jsonl"]);
    let trajectory: Value = serde_json::from_str(&desk.read("t.jsonl")).unwrap();
    assert!(!trajectory.to_string().contains("NOT EXISTS"), "{trajectory}");
    assert_ne!(trajectory["ending"], "won");
    assert_eq!(desk.read("planwright.lock"), lock);
}
