//! `generate` and `split`.

use std::collections::BTreeSet;
use std::fs;

use planwright_testbed::Server;
use serde_json::json;

use crate::support::Desk;

/// Declared keys, one of two columns, and one that only its name suggests.
const LIBRARY: &str = r#"
    CREATE SCHEMA "Odd";
    CREATE TABLE towns (id int PRIMARY KEY, name text);
    CREATE TABLE "Odd"."Select" ("Order" int, shelf text, "it's" text, notes jsonb, town int REFERENCES towns,
        PRIMARY KEY ("Order", shelf));
    CREATE TABLE readers (id int PRIMARY KEY, town_id int, is_adult bool);
    CREATE TABLE loans (who int REFERENCES readers, n int, place text, day date,
        FOREIGN KEY (n, place) REFERENCES "Odd"."Select") PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF loans FOR VALUES FROM (MINVALUE) TO ('2024-03-01');
    CREATE TABLE late PARTITION OF loans DEFAULT;
    CREATE TABLE unused (id int PRIMARY KEY, reader_id int);
    INSERT INTO towns SELECT g, 'Town ' || g FROM generate_series(1, 9) g;
    INSERT INTO "Odd"."Select" SELECT g, 's' || g % 2, 'O''Neil\; --' || g % 3, '{}', 1 + g % 9 FROM generate_series(1, 200) g;
    INSERT INTO readers SELECT g, 1 + g % 9, g % 3 > 0 FROM generate_series(1, 300) g;
    INSERT INTO loans SELECT 1 + g % 300, 1 + g % 200, 's' || (1 + g % 200) % 2, date '2024-01-01' + g % 150
        FROM generate_series(1, 2000) g;
    ANALYZE;"#;

fn statements(desk: &Desk, folder: &str) -> BTreeSet<String> {
    let files = fs::read_dir(desk.path(folder)).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

#[test]
fn a_generated_workload_follows_keys_finds_rows_and_splits_by_topology() {
    let (db, desk) = (Server::shared().database(LIBRARY), Desk::with(""));
    let run = |arguments: &str| {
        desk.run(&[&arguments.split(' ').collect::<Vec<_>>()[..], &["--db", &db.url()]].concat())
    };
    run("generate --out all --count 40 --max-joins 2 --seed 1").exits(0);
    let all = statements(&desk, "all");
    assert_eq!(all.len(), 40);
    assert!(all.iter().all(|sql| (1..=2).contains(&sql.matches("JOIN").count())));
    let script = all.iter().map(|sql| format!("{sql};")).collect::<String>();
    let results = db.sql(&script);
    assert_eq!(results.lines().filter(|it| !["", "0"].contains(it)).count(), 40, "{results}");
    for part in [r#"."Order" = l.n AND s.shelf = l.place"#, ".town_id", "'O''Neil"] {
        assert!(script.contains(part), "no {part} in {script}");
    }
    assert!(["early", "unused", "notes"].iter().all(|name| !script.contains(name)));
    run("generate --out again --count 40 --max-joins 2 --seed 1").exits(0);
    assert_eq!(statements(&desk, "again"), all);

    desk.write("q.sql", "SELECT 1 FROM towns x, readers y WHERE y.town_id = x.id; SELECT 1 FROM unused; SELECT nope");
    let report = run("split all --out parts --validation-share 0.1 --json --against q.sql");
    let report = report.exits(0).says("q:3 is left out").json();
    let names = ["train", "validation", "test"];
    let parts = names.map(|name| statements(&desk, &format!("parts/{name}")));
    assert_eq!(parts.iter().flatten().cloned().collect::<BTreeSet<_>>(), all);
    // Here any two or three tables join in one way alone.
    let tables =
        |sql: &String| ["towns ", "Select\" ", "readers ", "loans "].map(|it| sql.contains(it));
    let joined = parts.each_ref().map(|part| part.iter().map(tables).collect::<BTreeSet<_>>());
    assert_eq!(
        joined.iter().flatten().count(),
        joined.iter().flatten().collect::<BTreeSet<_>>().len()
    );
    for (name, joined) in names.iter().zip(joined) {
        assert!(!joined.is_empty() && report[name]["topologies"] == joined.len(), "{report}");
        let overlaps = joined.contains(&[true, false, true, false]);
        assert_eq!(report[name]["overlap"], if overlaps { json!(["q:1"]) } else { json!([]) });
    }

    run("split all --out parts").exits(2).says("already holds SQL");
    run("split q.sql --out p --validation-share 0.1").exits(2).says("topologies, not 2");
    // A pair, a chain of three, and three that share one key.
    let shapes = run("split all --out shapes --by shape --validation-share 0.1 --json").json();
    assert!(names.iter().all(|name| shapes[name]["topologies"] == 1), "{shapes}");
    run("generate --out all").exits(2).says("already holds SQL");
    run("generate --out p --tables towns,lons").exits(2).says("no table lons");
    run("generate --out p --tables towns,loans").exits(2).says("--key");
    run("generate --out p --tables towns,loans --key loans.n=towns.id --count 2").exits(0);
    run("generate --out q --tables towns,readers --min-joins 2").exits(3).says("only 0 of 100");
}

#[test]
fn a_split_keeps_samples_and_calls() {
    let db = Server::shared().database(LIBRARY);
    let desk = Desk::with(
        r#"-- calls: 90
           -- params: [[1, 2], "O'Neil\n"]
           -- params: [[3], null]
           SELECT 1 FROM towns WHERE id = ANY ($1) AND name = $2;
           -- params: [7]
           SELECT 1 FROM readers WHERE id = $1"#,
    );
    desk.run(&["split", "q.sql", "--db", &db.url(), "--out", "."]).exits(0);
    let written: String = ["train", "test"].iter().flat_map(|it| statements(&desk, it)).collect();
    for part in ["-- calls: 90\n", r#"["{\"1\",\"2\"}","O'Neil\n"]"#, r#"["{\"3\"}",null]"#] {
        assert!(written.contains(part), "no {part} in {written}");
    }
    let planned = desk.run(&["tune", "train", "test", "--db", &db.url(), "--dry-run", "--json"]);
    planned.exits(0).has_statuses(&["kept", "kept"]);
}
