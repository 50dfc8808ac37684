//! `record` and `transcripts`.

use planwright_testbed::Server;
use serde_json::{Value, json};

use super::mock::{Mock, calls, evaluates, finishes};
use super::{hash_join, holds, items};
use crate::support::{Desk, MISJUDGED, TABLES};

const FORMAT_1: &str = include_str!("fixtures/trajectories-1.jsonl");

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn transcripts(desk: &Desk, more: &[&str]) -> Vec<Value> {
    lines(&desk.run(&[&["transcripts", "t.jsonl"], more].concat()).exits(0).stdout)
}

fn tools_called(transcript: &Value) -> Vec<&str> {
    let messages = items(&transcript["messages"]).iter();
    messages.filter_map(|it| it["tool_calls"][0]["function"]["name"].as_str()).collect()
}

#[test]
fn the_search_teaches_in_two_calls_and_a_rerun_goes_on_after_a_kill() {
    let db = Server::shared().database(TABLES);
    // No plan can save a tenth of a millisecond on two empty tables.
    db.sql("CREATE TABLE c (id int); CREATE TABLE d (id int); ANALYZE c, d");
    let desk = Desk::with(&format!(
        "{MISJUDGED}; SELECT count(*) FROM c JOIN d USING (id); DELETE FROM a"
    ));
    let record = || desk.run(&["record", "q.sql", "--db", &db.url(), "--out", "t.jsonl", "--json"]);
    let report = record().exits(0).says("DELETE").json();
    assert!(report["trajectories"] == 2 && report["won"] == 1, "{report}");
    assert!(!desk.path("planwright.lock").exists() && !desk.any_file_holds(&db.server.password));

    let won = &transcripts(&desk, &["--only-wins"])[0];
    assert_eq!(tools_called(won), ["evaluate_candidate", "finish"]);
    let [_, opening, first, reply, _] = items(&won["messages"]) else { panic!("{won}") };
    holds(&opening["content"], "seq a 1/500");
    holds(&first["reasoning_content"], "instead of a nested loop");
    holds(&reply["content"], "x. Took effect.");
    assert_eq!(reply["tool_call_id"], first["tool_calls"][0]["id"]);
    assert!(won["speedup"].as_f64() > Some(2.0) && items(&won["tools"]).len() == 6);

    let whole = desk.read("t.jsonl");
    desk.write("t.jsonl", &whole[..whole.len() - 40]);
    let report = record().exits(0).json();
    assert!(report["trajectories"] == 1 && report["skipped"] == 1, "{report}");
    assert_eq!(lines(&desk.read("t.jsonl")).len(), 2);
}

#[test]
fn only_a_models_sound_rollouts_are_exported() {
    let db = Server::shared().database(TABLES);
    let desk = Desk::with(&format!("{MISJUDGED}; SELECT count(*) FROM a JOIN b USING (id)"));
    let keeps = || calls(&[("keep_default", "")]);
    let nested = || evaluates(json!({"joins": [{"relations": ["a", "b"], "force": "nestloop"}]}));
    let script = [
        [evaluates(hash_join()), finishes()],
        [evaluates(hash_join()), keeps()],
        [evaluates(json!({})), keeps()],
        [nested(), keeps()],
        [nested(), finishes()],
        [evaluates(json!({"x": 1})), finishes()],
    ];
    let more = ["--out", "t.jsonl", "--rollouts", "3"];
    Mock::playing(script.concat()).drive(&desk, "record", &db.url(), &more).end().exits(0);
    let endings: Vec<Value> =
        lines(&desk.read("t.jsonl")).iter().map(|it| it["ending"].clone()).collect();
    assert_eq!(endings, ["won", "unproven", "unproven", "kept", "unproven", "incomplete"]);
    assert_eq!(transcripts(&desk, &[]).len(), 2);
}

#[test]
fn a_repeat_of_the_default_does_not_share_a_win_in_planning() {
    // Every join order is weighed, and every action gives the same empty plan.
    let tables: Vec<String> = (1..=10).map(|n| format!("a t{n}")).collect();
    let desk = Desk::with(&format!("SELECT 1 FROM {} WHERE false", tables.join(", ")));
    let db = Server::shared().database(TABLES);
    let genetic = json!({"settings": {"geqo_threshold": 2, "geqo_effort": 1}});
    let script = vec![evaluates(genetic), finishes(), evaluates(json!({})), finishes()];
    let more = ["--out", "t.jsonl", "--rollouts", "2"];
    Mock::playing(script).drive(&desk, "record", &db.url(), &more).end().exits(0);
    let [quick, repeat] = &lines(&desk.read("t.jsonl"))[..] else { panic!("two rollouts") };
    holds(&repeat["messages"][3]["content"], "repeats the default plan");
    assert_eq!([&quick["ending"], &repeat["ending"]], ["won", "unproven"]);
}

#[test]
fn format_1_opens_and_a_newer_or_foreign_file_is_refused_untouched() {
    let desk = Desk::with("SELECT 1");
    desk.write("t.jsonl", FORMAT_1);
    let [won, kept] = &transcripts(&desk, &[])[..] else { panic!("two of the three are sound") };
    assert_eq!(items(&won["messages"]), &items(&lines(FORMAT_1)[0]["messages"])[..5]);
    assert_eq!(tools_called(kept), ["evaluate_candidate", "keep_default"]);
    assert_eq!(transcripts(&desk, &["--only-wins"]), std::slice::from_ref(won));

    for (content, said) in [
        (
            FORMAT_1.replace(r#""format":1"#, r#""format":2"#),
            "t.jsonl:1: the trajectory has format 2",
        ),
        (format!("{FORMAT_1}{{\"format\":1}}\n"), "t.jsonl:4: this is no trajectory"),
        ("my notes".to_owned(), "t.jsonl:1: this is no trajectory"),
    ] {
        desk.write("t.jsonl", &content);
        desk.run(&["transcripts", "t.jsonl"]).exits(2).says(said);
        desk.run(&["record", "q.sql", "--db", "./unused", "--out", "t.jsonl"]).exits(2).says(said);
        assert_eq!(desk.read("t.jsonl"), content);
    }
}
