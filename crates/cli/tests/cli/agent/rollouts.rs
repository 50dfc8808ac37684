//! `planwright rollouts`, as a trainer uses it.

use planwright_testbed::Server;
use serde_json::{Value, json};

use super::dialogue::{BINARY, Dialogue};
use super::mock::{Mock, finishes};
use super::{hash_join, holds, items};
use crate::support::{Desk, MISJUDGED, TABLES};

fn step(rollout: u64, tool: &str, arguments: Value) -> Value {
    let call = json!({"name": tool, "arguments": arguments});
    json!({"rollout": rollout, "message": {"content": format!("<tool_call>{call}</tool_call>")}})
}

fn column(rows: &Value, name: &str) -> Value {
    items(rows).iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_group_is_played_side_by_side_and_scored_against_the_default() {
    let db = Server::shared().database(TABLES);
    let desk = Desk::with(&format!(
        "{MISJUDGED}; SELECT count(*) FROM a JOIN b USING (id); DELETE FROM a"
    ));
    let arguments = ["rollouts", "q.sql", "--db", &db.url(), "--candidates", "1"];
    let mut env = Dialogue::start(&desk, BINARY, &arguments);
    assert_eq!(
        column(&env.ask(json!({"op": "list"}))["statements"], "name"),
        json!(["q:1", "q:2", "q:3"])
    );
    let groups =
        &env.ask(json!({"op": "start", "names": ["q:1", "q:3", "q:2"], "rollouts": 5}))["groups"];
    assert_eq!(column(groups, "group"), json!([1, null, 2]));
    holds(&groups[1]["error"]["cause"], "DELETE");

    let mock = Mock::playing(vec![finishes()]);
    mock.drive(&desk, "tune", &db.url(), &[]).end().exits(0);
    let sent = &mock.requests()[0];
    let untimed = |messages: &Value| {
        messages.to_string().replace(|it: char| it.is_ascii_digit() || it == '.', "")
    };
    assert_eq!(untimed(&sent["messages"]), untimed(&groups[0]["messages"]));
    assert_eq!(sent["tools"], groups[0]["tools"]);

    let slow = groups[2]["rollouts"][0].as_u64().unwrap();
    let evaluate = |rollout, action| step(rollout, "evaluate_candidate", action);
    let steps = [
        evaluate(1, hash_join()),
        evaluate(2, hash_join()),
        evaluate(3, json!({})),
        evaluate(4, json!({"scans": [{"relation": "z"}]})),
        evaluate(5, hash_join()),
        evaluate(slow, json!({"joins": [{"relations": ["a", "b"], "force": "nestloop"}]})),
    ];
    let replies = &env.ask(json!({"op": "step", "steps": steps}))["steps"];
    // A rollout does not learn what another has tried.
    assert_eq!(replies[0]["replies"], replies[1]["replies"]);
    assert!(replies[0]["offered"] == json!(["finish"]) && replies[0]["done"] == false);
    let ends = [1, 1].map(|it| step(it, "finish", json!({})));
    let steps = [&ends[..], &[step(5, "finish", json!({"candidate": 0}))]].concat();
    let replies = &env.ask(json!({"op": "step", "steps": steps}))["steps"];
    assert_eq!(column(replies, "done"), json!([true, null, true]));

    let groups = &env.ask(json!({"op": "score", "groups": [1, 2, 1]}))["groups"];
    let scores = &groups[0]["rollouts"];
    let outcomes = json!(["candidate", "candidate", "repeated_default", "invalid", "kept_default"]);
    assert_eq!(column(scores, "outcome"), outcomes);
    assert!(
        scores[0]["speedup"] == scores[1]["speedup"] && scores[0]["speedup"].as_f64() > Some(2.0)
    );
    let q = scores[0]["quality"].as_f64().unwrap();
    let expected = [q - q / 3.0, q - q / 3.0, -0.02 - 2.0 * q / 3.0, -0.1, -2.0 * q / 3.0];
    for (score, expected) in items(scores).iter().zip(expected) {
        assert!((score["advantage"].as_f64().unwrap() - expected).abs() < 1e-9, "{scores}");
    }
    let lost = &groups[1]["rollouts"][0];
    assert!(lost["outcome"] == "timed_out" && lost["advantage"].as_f64() < Some(-0.5), "{lost}");
    holds(&groups[2]["error"]["cause"], "group 1 is not open");
    assert_eq!(env.end(), Some(0));
}

#[test]
fn a_database_runs_one_statement_at_a_time_while_a_pool_runs_side_by_side() {
    let server = Server::shared();
    let (pool, desk) = ([server.database(""), server.database("")], Desk::with(""));
    desk.write("q.sql", "SELECT sum(n) FROM generate_series(1, 400000) n");
    let urls = pool.each_ref().map(|db| db.url());
    let mut env =
        Dialogue::start(&desk, BINARY, &["rollouts", "q.sql", "--db", &urls[0], "--db", &urls[1]]);
    // The most runs that were seen at once: in one database, and in all.
    let mut watch = |request: Value| {
        let watch = format!(
            "CREATE TEMP TABLE seen (most int8, total numeric);
             DO $$ BEGIN FOR look IN 1..150 LOOP
               PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
               INSERT INTO seen SELECT max(runs), sum(runs) FROM (
                 SELECT count(*) AS runs FROM pg_stat_activity
                 WHERE state = 'active' AND query LIKE 'SELECT sum(n)%' AND datname IN ('{}', '{}')
                 GROUP BY datname) s;
             END LOOP; END $$;
             SELECT max(most), max(total) FROM seen",
            pool[0].name, pool[1].name
        );
        env.send(request);
        (pool[0].sql(&watch), env.reply())
    };
    let (most, reply) = watch(json!({"op": "start", "names": vec!["q"; 8], "rollouts": 1}));
    assert_eq!(most, "1|2");
    let homes = column(&reply["groups"], "database");
    assert_eq!(items(&homes).iter().filter(|it| **it == homes[0]).count(), 4);

    let (most, reply) = watch(json!({"op": "calibrate", "names": ["q"], "repeats": 3}));
    assert_eq!(most, "1|2");
    assert_eq!(column(&reply["databases"], "measurements"), json!([3, 3]));
    assert!((0.0..=1.0).contains(&reply["databases"][1]["noop_error_rate"].as_f64().unwrap()));
}

#[test]
fn a_bad_request_is_answered_and_the_process_goes_on() {
    let (db, desk) = (Server::shared().database(""), Desk::with("SELECT 1"));
    let mut env = Dialogue::start(&desk, BINARY, &["rollouts", "q.sql", "--db", &db.url()]);
    for (request, cause) in [
        ("nonsense".to_owned(), "unreadable"),
        ("[".repeat(100_000), "unreadable"),
        (" ".repeat(65 << 20), "over the limit of 64 MiB"),
        (json!({"op": "stop"}).to_string(), "unknown variant"),
        (json!({"op": "start", "names": ["q"], "rollouts": 257}).to_string(), "rollouts is 257"),
        (
            json!({"op": "start", "names": vec!["q"; 65], "rollouts": 1}).to_string(),
            "over 64 groups",
        ),
        (json!({"op": "calibrate", "names": ["z"], "repeats": 1}).to_string(), "no statement z"),
    ] {
        holds(&env.ask(request)["error"]["cause"], cause);
    }
    // Connections are used again, so a long training does not run the server out of them.
    for group in 1..=20 {
        env.ask(json!({"op": "start", "names": ["q"], "rollouts": 1}));
        let scored = env.ask(json!({"op": "score", "groups": [group]}));
        assert_eq!(scored["groups"][0]["rollouts"][0]["advantage"], -0.1);
    }
    let others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                  AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    assert_eq!((db.sql(others), env.end()), ("1".to_owned(), Some(0)));
    desk.run(&["rollouts", "q.sql", "--db", &db.url(), "--db", &db.url()])
        .exits(2)
        .says("given twice");
}
