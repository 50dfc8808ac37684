//! `planwright mcp`, through an independent client.

use planwright_testbed::{Server, cases};
use serde_json::json;

use super::dialogue::{BINARY, Dialogue, McpClient};
use super::{hash_join, holds, items};
use crate::support::{Desk, MISJUDGED, TABLES};

#[test]
fn a_client_wins_case_01_is_told_its_mistakes_and_cannot_write() {
    let (db, desk) = (Server::shared().shop(), Desk::with(""));
    let case = cases().join("01-correlated-nested-loop.sql");
    let mut client = McpClient::start(&desk, "auto", &[case.to_str().unwrap(), "--db", &db.url()]);
    let names: Vec<_> =
        items(&client.tools).iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "start_episode inspect_relation get_column_stats get_plan evaluate_candidate keep_default finish"
    );
    client.is_refused("get_plan", json!({}), "call start_episode");

    for write in [
        "UPDATE customers SET name = ''",
        "WITH gone AS (DELETE FROM tickets RETURNING id) SELECT * FROM gone",
        "SELECT * FROM audited_customers",
    ] {
        client.is_refused("start_episode", json!({"sql": write}), "refused");
    }
    client.is_refused(
        "start_episode",
        json!({"sql": "SELECT 1; DROP TABLE audit"}),
        "2 statements",
    );
    assert_eq!(db.sql("SELECT count(*) FROM audit; SELECT count(*) FROM tickets"), "0\n4000");

    client.is_told("start_episode", json!({"name": "01-correlated-nested-loop"}), "seq c 1/480");
    client.is_told("inspect_relation", json!({"relation": "c"}), "customers_pkey(id) unique");
    let city = json!({"relation": "c", "columns": ["city", "tags", "prefs"]});
    client.is_told("get_column_stats", city, "city: 25 distinct");
    let join = |other| json!({"joins": [{"relations": ["c", other], "force": "hash"}]});
    client.is_refused("evaluate_candidate", join("tickets"), "no alias tickets; use one of c, t");
    client.is_told("evaluate_candidate", json!({}), "Candidate 1: repeats the default plan.");
    client.is_told("evaluate_candidate", join("t"), "x. Took effect.");
    client.is_told("evaluate_candidate", join("t"), "Candidate 3: repeats candidate 2.");
    client.is_told("get_plan", json!({"candidate": 2}), "hash join 1/16");
    client.is_refused("finish", json!({"candidate": 4}), "give 0 to 3");
    assert!(!desk.read("planwright.lock").contains("[[statement]]"));

    let proven = &client.is_told("finish", json!({}), "Locked:")["structuredContent"];
    assert!(proven["status"] == "tuned" && proven["speedup_at_least"].as_f64() > Some(3.0));
    holds(&proven["tuned_sql"], "HashJoin(c t)");
    assert!(desk.read("planwright.lock").contains("HashJoin(c t)"));
    assert_eq!(client.bridge.end(), Some(0));
    assert!(!desk.any_file_holds(&db.server.password));
}

#[test]
fn only_a_proven_choice_is_locked() {
    let (db, desk) = (Server::shared().database(TABLES), Desk::with(""));
    let mut client = McpClient::start(&desk, "legacy", &["--db", &db.url(), "--budget", "3"]);
    let start = |client: &mut McpClient, sql: &str| {
        client.is_told("start_episode", json!({"sql": sql}), "Aliases: a, b");
    };

    start(&mut client, MISJUDGED);
    client.is_told("evaluate_candidate", hash_join(), "Took effect.");
    client.is_refused(
        "evaluate_candidate",
        json!({"speedup": 9}),
        "No candidates left; call finish",
    );
    client.is_refused("inspect_relation", json!({"relation": "a"}), "the budget is spent");
    client.is_told("finish", json!({"candidate": 0}), "the client kept the default plan");

    start(&mut client, MISJUDGED);
    client.is_refused("start_episode", json!({"name": "q"}), "no statement q");
    client.is_told("evaluate_candidate", hash_join(), "Candidate 1");

    // Leaves the last episode unfinished. Another join order gives this one's ids in another order.
    let text = "string_agg(a.id::text, ',')";
    let crossed = MISJUDGED.replace("a.id", text).replace("a.k = b.k", "a.id = 5002 - b.id");
    start(&mut client, &crossed);
    let reversed = json!({"leading": {"left": "b", "right": "a"}, "joins": hash_join()["joins"]});
    client.is_told("evaluate_candidate", reversed, "Took effect.");
    client.is_refused("finish", json!({}), "nondeterministic");

    start(&mut client, "SELECT count(*) FROM a JOIN b USING (id)");
    let nested = json!({"joins": [{"relations": ["a", "b"], "force": "nestloop"}]});
    client.is_told("evaluate_candidate", nested, "cut off at");
    client.is_told("finish", json!({"candidate": 1}), "the chosen plan was no faster");

    start(&mut client, MISJUDGED);
    client.is_told("evaluate_candidate", hash_join(), "Candidate 1");
    assert_eq!(client.bridge.end(), Some(0));
    assert!(!desk.read("planwright.lock").contains("[[statement]]"));
}

#[test]
fn a_client_cannot_choose_its_default_or_drop_a_sample() {
    let db = Server::shared().database(TABLES);
    let with = |value: u32| format!("-- params: [{value}]\n{MISJUDGED} AND a.id + b.id > $1;\n");
    let hinted = "/*+ SeqScan(a) */ SELECT id FROM a";
    let desk = Desk::with(&format!("{}{}{hinted}", with(11), with(22)));
    let wins = |client: &mut McpClient, start, samples: &[u32]| {
        client.is_told("start_episode", start, "Aliases: a, b");
        client.is_told("evaluate_candidate", hash_join(), "Took effect.");
        client.is_told("finish", json!({}), "Locked:");
        let lock = desk.read("planwright.lock.private");
        assert!(samples.iter().all(|it| lock.contains(&format!("\"{it}\""))), "{lock}");
    };

    let mut client = McpClient::start(&desk, "auto", &["q.sql", "--db", &db.url()]);
    for hint in ["NestLoop(a b)", "Set(role none)"] {
        let sql = format!("/*+ {hint} */ SELECT count(*) FROM a JOIN b USING (id)");
        client.is_refused("start_episode", json!({"sql": sql}), "sql holds a hint");
    }
    for sql in [hinted, "SELECT id FROM a", "/*+ Set(role none) */ SELECT id FROM a"] {
        client.is_told("start_episode", json!({"sql": sql}), hinted);
    }
    wins(&mut client, json!({"name": "q:1"}), &[11, 22]);

    let mut client = McpClient::start(&desk, "auto", &["--db", &db.url()]);
    wins(&mut client, json!({"sql": with(33)}), &[11, 22, 33]);
}

#[test]
fn values_are_withheld_on_request_and_from_a_role_that_may_not_read_them() {
    let db = Server::shared().database(
        "CREATE TABLE t AS SELECT n AS id, 'secret' || n % 3 AS word FROM generate_series(1, 999) n;
         ANALYZE t; CREATE ROLE reads_ids; GRANT SELECT (id) ON t TO reads_ids",
    );
    let told = |more: &[&str], part| {
        let (desk, url) = (Desk::with(""), db.url());
        let mut client = McpClient::start(&desk, "auto", &[&["--db", &url], more].concat());
        let sql = "SELECT id\n-- params: [777]\nFROM t WHERE id = $1";
        let opening = client.is_told("start_episode", json!({"sql": sql}), "Aliases: t");
        let columns = |names: &[&str]| json!({"relation": "t", "columns": names});
        client.is_refused("get_column_stats", columns(&["id"; 9]), "name 1 to 8");
        client.is_refused("get_column_stats", columns(&["wrd"]), "use one of id, word");
        format!("{opening}{}", client.is_told("get_column_stats", columns(&["id", "word"]), part))
    };
    let by_default = told(&[], r#"from "1" to "999""#);
    assert!(by_default.contains("777") && !by_default.contains("secret"), "{by_default}");
    let withheld = told(&["--withhold-values"], "word: 3 distinct");
    assert!(!withheld.contains("secret") && !withheld.contains("777"), "{withheld}");
    assert!(!told(&["--role", "reads_ids"], "word: no statistics").contains("secret"));
}

#[test]
fn withheld_values_stay_out_of_errors_and_of_the_tuned_sql() {
    let db = Server::shared().database(TABLES);
    let sampled = MISJUDGED.replace("WHERE", "-- params: [777777]\nWHERE a.id + b.id < $1 AND");
    let desk = Desk::with(&format!("{sampled};\n-- params: [\"secret\"]\nSELECT $1::int"));
    let arguments = ["q.sql", "--db", &db.url(), "--withhold-values", "--out", "run"];
    let mut client = McpClient::start(&desk, "auto", &arguments);
    for start in [json!({"sql": "SELECT k::int FROM a"}), json!({"name": "q:2"})] {
        client.is_refused("start_episode", start, "the error is withheld");
    }
    assert!(desk.read("run/events.jsonl").contains("invalid input syntax"));
    client.is_refused("start_episode", json!({"sql": "SELECT nope FROM a"}), "does not exist");

    client.is_told("start_episode", json!({"name": "q:1"}), "Aliases: a, b");
    client.is_told("evaluate_candidate", hash_join(), "Took effect.");
    let proven = client.is_told("finish", json!({}), "Locked:\n/*+ HashJoin(a b) */ SELECT");
    assert!(!proven.to_string().contains("params"), "{proven}");
}

#[test]
fn the_server_ends_with_its_input_or_on_a_signal() {
    let (db, desk) = (Server::shared().database(""), Desk::with(""));
    assert_eq!(desk.run(&["mcp", "--db", &db.url()]).exits(0).stdout, "");
    let mut server = Dialogue::start(&desk, BINARY, &["mcp", "--db", &db.url()]);
    assert_eq!(server.ask(json!({"jsonrpc": "2.0", "id": 1, "method": "ping"}))["id"], 1);
    let _input = server.child.stdin.take();
    let server = crate::support::Running(server.child);
    server.press_ctrl_c();
    server.end().exits(130);
}
