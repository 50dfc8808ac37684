//! From a real server's logs and statistics to a workload.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, LazyLock};

use planwright_model::statement::Statement;
use planwright_model::traffic::Sent;
use planwright_model::workload;
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::{Database, Server, python, wait_until};
use serde_json::{Value, json};

use crate::support::{Desk, Ended, warns};

const FORMATS: [&str; 3] = ["log", "csv", "json"];
const ORDERS: &str = "
    CREATE TABLE orders AS SELECT n AS id, n % 7 AS shop, 'k' || n % 5 AS kind, n % 2 = 0 AS paid,
        date '2024-01-01' + n AS day FROM generate_series(1, 200) n;
    ANALYZE orders;";
const BOUND: &str = "SELECT id\n\tFROM orders WHERE shop = $1 AND kind <> $2 ORDER BY id";
const AWKWARD: &str = "O'Neil, $2 = 'x'\n\t-- name: \"evil\" */";

/// Writes every format at once. Each test turns logging on for its own database.
static SERVER: LazyLock<Server> = LazyLock::new(|| {
    Server::start(&[
        "logging_collector=on",
        "log_destination=stderr,csvlog,jsonlog",
        "log_filename=server.log",
        "log_line_prefix=%m [%p] %quser=%u,db=%d,app=%a,query_id=%Q ",
        "shared_preload_libraries=pg_stat_statements",
    ])
});

fn database(settings: &[&str]) -> Database<'static> {
    let database = SERVER.database(ORDERS);
    let set = |setting: &&str| format!("ALTER DATABASE {} SET {setting};", database.name);
    database.sql(&settings.iter().map(set).collect::<String>());
    database
}

fn connect(url: &str) -> Connection {
    let target = Target::parse(&format!("{url}?application_name=shop")).unwrap();
    Connection::open(&target, Arc::default()).unwrap()
}

fn bind(app: &mut Connection, shop: &str, kind: &str) {
    app.query(BOUND, &[Some(shop.to_owned()), Some(kind.to_owned())]).unwrap();
}

/// Copies the logs to the desk, once they hold all that was sent.
fn fetch_logs(desk: &Desk, database: &Database) {
    let mark = format!("{} is done", database.name);
    connect(&database.url())
        .batch(&format!("DO $$BEGIN RAISE LOG '%', '{mark}' || '!'; END$$"))
        .unwrap();
    for format in FORMATS {
        let name = format!("server.{format}");
        let log = || fs::read_to_string(SERVER.folder.join("data/log").join(&name)).unwrap();
        wait_until("the log is written", || log().contains(&format!("{mark}!")));
        desk.write(&name, log());
    }
}

/// Into a folder with the format's name.
fn capture_log(desk: &Desk, database: &Database, format: &str, more: &[&str]) -> Ended {
    let log = format!("server.{format}");
    let arguments =
        ["capture", "--log", &log, "--out", format, "--json", "--database", &database.name];
    desk.run(&[&arguments, more].concat()).exits(0)
}

fn capture_statistics(desk: &Desk, url: &str) -> Ended {
    desk.run(&["capture", "--db", url, "--out", "stats", "--json"])
}

fn read_back(desk: &Desk, query: &Value) -> Statement {
    let mut statements = workload::split("", "", &desk.read(query["file"].as_str().unwrap()));
    assert_eq!(statements.len(), 1);
    statements.remove(0)
}

fn names_in(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(desk.path(folder)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn every_log_format_gives_the_same_workload_and_tune_reads_it() {
    let (desk, database) = (Desk::with(""), database(&["log_min_duration_statement = 0"]));
    let mut app = connect(&database.url());
    for (shop, kind) in [("1", "k1"), ("1", "k1"), ("2", AWKWARD)] {
        bind(&mut app, shop, kind);
    }
    for id in [3, 4] {
        app.batch(&format!(
            "SELECT count(*) FROM orders, generate_series(1, 3000) g WHERE id + g > {id}"
        ))
        .unwrap();
    }
    app.batch("BEGIN; UPDATE orders SET paid = true WHERE id = 1; COMMIT").unwrap();
    app.batch("CREATE ROLE logged PASSWORD 'hunter2'").unwrap();
    app.batch("SELECT length('host=db password=hunter2') FROM orders").unwrap();
    database.sql("SELECT max(id) FROM orders");
    fetch_logs(&desk, &database);

    let ids = database.sql(
        "CREATE EXTENSION pg_stat_statements;
         SELECT queryid FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
         WHERE datname = current_database() AND query LIKE '%kind <> $2 %'",
    );
    for format in FORMATS {
        let ended =
            capture_log(&desk, &database, format, &["--application", "shop"]).says("personal data");
        let [slow, bound] = &ended.queries()[..] else { panic!("{}", ended.stdout) };
        assert!(
            slow["sql"].as_str().unwrap().ends_with("generate_series(1, 3000) g WHERE id + g > $1")
        );
        let bound = read_back(&desk, bound);
        assert_eq!((bound.sql.as_str(), bound.traffic.calls), (BOUND, Some(3)));
        assert_eq!(bound.traffic.query_ids, [(ids.parse().unwrap(), 3)]);
        let samples =
            [["1", "k1"], ["2", AWKWARD]].map(|it| it.map(|value| Some(value.to_owned())));
        assert_eq!(bound.samples, samples);
        let left_out = &ended.json()["left_out"];
        assert_eq!([&left_out["write"], &left_out["password"]], [1, 1]);
        assert_eq!(names_in(&desk, format), names_in(&desk, "log"));
        let writes = format!("{format}/writes");
        let [write] = &names_in(&desk, &writes)[..] else { panic!("{}", ended.stdout) };
        let update = read_back(&desk, &ended.json()["writes"][0]);
        assert_eq!(update.sql, "UPDATE orders SET paid = true WHERE id = 1");
        assert_eq!((update.traffic.calls, update.traffic.captured), (Some(1), true));
        for name in names_in(&desk, format) {
            let name = if name == "writes" { format!("writes/{write}") } else { name };
            let file = format!("{format}/{name}");
            assert_eq!(fs::metadata(desk.path(&file)).unwrap().permissions().mode() & 0o777, 0o600);
            assert!(!desk.read(&file).contains("hunter2"));
        }
    }

    let tuned = desk.run(&["tune", "log", "--db", &database.url(), "--budget", "1", "--json"]);
    let tuned = tuned.exits(0).has_statuses(&["kept", "kept"]);
    let files = (1..)
        .zip(tuned.queries())
        .map(|(rank, it)| format!("00{rank}-{}.sql", it["name"].as_str().unwrap()));
    assert_eq!(files.chain(["writes".into()]).collect::<Vec<_>>(), names_in(&desk, "log"));
}

#[test]
fn a_kept_write_does_what_its_calls_did() {
    let (desk, database) = (Desk::with(""), database(&["log_statement = 'all'"]));
    let mut app = connect(&database.url());
    let cases = [
        ("INSERT INTO orders (id, kind, day) VALUES (#, #, NULL), (0, 'b', '2024-01-01')", "7|8"),
        ("INSERT INTO orders (day, kind) VALUES (#, #)", "'2024-01-01'|NULL"),
        ("UPDATE orders SET day = day + #, shop = # WHERE id IN (#, 9)", "1|2"),
        ("WITH gone AS (DELETE FROM orders WHERE paid = # RETURNING id) TABLE gone", "true|false"),
    ];
    let mut outcome = |sql: &str, values: &[Option<String>]| {
        app.batch("BEGIN").unwrap();
        app.query(sql, values).expect(sql);
        let rows = app.query("SELECT md5(array_agg(o ORDER BY o)::text) FROM orders o", &[]);
        app.batch("ROLLBACK").unwrap();
        rows.unwrap()
    };
    let calls = cases.iter().flat_map(|(sql, all)| all.split('|').map(|it| sql.replace('#', it)));
    let outcomes: BTreeSet<_> = calls.map(|sql| outcome(&sql, &[])).collect();
    fetch_logs(&desk, &database);
    let document = capture_log(&desk, &database, "csv", &[]).json();
    let mut replayed = BTreeSet::new();
    for write in document["writes"].as_array().unwrap() {
        let Statement { sql, samples, .. } = read_back(&desk, write);
        replayed.extend(samples.iter().map(|sample| outcome(&sql, sample)));
    }
    assert_eq!((replayed.len(), &replayed), (8, &outcomes));
}

#[test]
fn a_written_query_returns_what_its_calls_returned() {
    let (desk, database) = (Desk::with(""), database(&["log_statement = 'all'"]));
    let mut app = connect(&database.url());
    let mut answers = BTreeSet::new();
    let cases = [
        ("max(day + #) FROM orders", ["1", "-2"]),
        ("sum(id / #) FROM orders", ["2.0", "1e1"]),
        ("count(*) FROM orders WHERE id > # AND shop BETWEEN 1 AND #", ["3", "4.5"]),
        (
            "count(*) FROM orders WHERE day < date # - interval '1 day'",
            ["'2024-02-01'", "'2024-03-01'"],
        ),
        ("min(day) + interval # FROM orders", ["'1 day'", "'2 hours'"]),
        ("count(*) FROM orders WHERE day = ANY (ARRAY[#::date])", ["'2024-02-01'", "NULL"]),
        ("sum(id) FROM orders WHERE shop = ANY (ARRAY[#]) AND shop IN (#)", ["1, 2", "3, 4"]),
        ("sum(id), # FROM orders WHERE paid = #", ["true", "false"]),
        ("json_build_object('k', #, 'n', length(#))", [r"E'a\\\n\''", "$$b'$$"]),
        ("count(*) FROM orders WHERE # IS NULL OR kind = #", ["NULL", "'k1'"]),
        (
            "date_trunc(#, day) FROM orders GROUP BY date_trunc(#, day) ORDER BY 1",
            ["'year'", "'month'"],
        ),
        ("id FROM orders ORDER BY 1 OFFSET # ROWS FETCH FIRST # ROWS ONLY", ["1", "2"]),
        ("('[5, 6]'::jsonb -> #)::text, #::text", ["0", "1"]),
    ];
    for (sql, values) in cases {
        for value in values {
            answers.insert(app.query(&format!("SELECT {}", sql.replace('#', value)), &[]).unwrap());
        }
    }
    fetch_logs(&desk, &database);
    let queries = capture_log(&desk, &database, "csv", &[]).says("ranked by their calls").queries();
    assert_eq!(queries.len(), cases.len());
    let mut replayed = BTreeSet::new();
    for Statement { sql, samples, .. } in queries.iter().map(|query| read_back(&desk, query)) {
        assert_eq!(samples.len(), 2, "{sql}");
        replayed.extend(samples.iter().map(|sample| app.query(&sql, sample).expect(&sql)));
    }
    assert_eq!(replayed, answers);
}

#[test]
fn statements_and_durations_that_are_logged_apart_come_together() {
    let settings = [
        "log_statement = 'all'",
        "log_duration = on",
        "log_error_verbosity = verbose",
        "log_parameter_max_length = 8",
    ];
    let (desk, database) = (Desk::with(""), database(&settings));
    let mut app = connect(&database.url());
    bind(&mut app, "1", "short");
    bind(&mut app, "2", "far too long to be logged");
    app.batch("SELECT 1; PREPARE nap (float8) AS SELECT pg_sleep($1)").unwrap();
    app.batch("EXECUTE nap(0.2)").unwrap();
    app.batch("SELECT * FROM missing").unwrap_err();
    fetch_logs(&desk, &database);
    for format in FORMATS {
        let ended = capture_log(&desk, &database, format, &[]);
        let queries = ended.queries();
        let nap = read_back(&desk, &queries[0]);
        assert_eq!(
            (nap.sql.as_str(), nap.samples),
            ("SELECT pg_sleep($1)", vec![vec![Some("0.2".into())]])
        );
        assert!(queries[0]["total_ms"].as_f64().unwrap() >= 200.0);
        let bound = queries.iter().find(|query| query["sql"] == BOUND).unwrap();
        assert_eq!([&bound["calls"], &bound["samples"]], [2, 1]);
        let document = ended.json();
        assert_eq!(
            [&document["skipped"]["shortened_values"], &document["left_out"]["failed"]],
            [1, 1]
        );
    }
}

#[test]
fn planwrights_own_statements_are_left_out() {
    let join = "SELECT count(*) FROM orders a JOIN orders b ON a.id = b.shop WHERE b.paid";
    let (desk, database) = (Desk::with(join), database(&["log_min_duration_statement = 0"]));
    database.sql("CREATE EXTENSION pg_stat_statements; SELECT 1 AS mine");
    desk.tune(&database.url(), &["--budget", "2"]).exits(0);
    fetch_logs(&desk, &database);
    desk.write("server.log", desk.read("server.log").replace("app=planwright", "app="));
    for format in FORMATS {
        let ended = capture_log(&desk, &database, format, &[]);
        assert_eq!(
            ended.queries().iter().map(|it| &it["sql"]).collect::<Vec<_>>(),
            ["SELECT 1 AS mine"]
        );
    }
    // A superuser's runs are not counted in the statistics.
    let queries = capture_statistics(&desk, &database.url()).exits(0).queries();
    let texts: BTreeSet<&str> = queries.iter().map(|it| it["sql"].as_str().unwrap()).collect();
    assert_eq!(texts, ["SELECT $1 AS mine"].into());
}

#[test]
fn statistics_give_valid_sql_in_either_layout_and_any_schema() {
    for (version, schema) in [("VERSION '1.7'", "public"), ("", r#""Odd one""#)] {
        let (desk, database) = (Desk::with(""), database(&[]));
        let report = "SELECT date_trunc('month', day), extract(year FROM min(day)) FROM orders
            WHERE day > date '2024-03-01' - interval '1 day' AND shop IN (#)
            GROUP BY date_trunc('month', day) ORDER BY 1";
        database.sql(&format!(
            "CREATE SCHEMA IF NOT EXISTS {schema};
             CREATE EXTENSION pg_stat_statements SCHEMA {schema} {version};"
        ));
        let mut app = connect(&database.url());
        let answers = ["5, 6, 0", "3, 4", "1, 2"]
            .map(|list| app.query(&report.replace('#', list), &[]).unwrap());

        let ended = capture_statistics(&desk, &database.url()).exits(0).says("what to supply");
        let [query] = &ended.queries()[..] else { panic!("{}", ended.stdout) };
        assert_eq!([&query["calls"], &query["needs_values"]], [&json!(3), &json!(true)]);
        // From 18, lists of any length share an id.
        let ids = if planwright_testbed::version() >= 18 { 1 } else { 2 };
        assert_eq!(read_back(&desk, query).traffic.query_ids.len(), ids);
        let file = query["file"].as_str().unwrap();
        desk.write(
            file,
            format!("-- params: [\"year\", \"2024-03-01\", \"1 day\", 1, 2]\n{}", desk.read(file)),
        );
        let Statement { sql, samples, .. } = read_back(&desk, query);
        assert_eq!(app.query(&sql, &samples[0]).unwrap(), answers[2]);
    }
}

#[test]
fn the_way_that_real_clients_send_a_statement_is_recorded() {
    let django = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/shop_app.py");
    let psycopg = "import psycopg, sys
db = psycopg.connect(sys.argv[1], prepare_threshold=int(sys.argv[2]))
for n in sys.argv[3:]: db.execute('SELECT id FROM orders WHERE warehouse_id = %s', [int(n)])";
    for (client, option, sent) in [
        (&[django][..], "client", Sent::Literals),
        (&[django], "server", Sent::Bound),
        (&["-c", psycopg], "0", Sent::Prepared),
        (&["-c", psycopg], "5", Sent::Mixed),
    ] {
        let (desk, database) = (Desk::with(""), database(&["log_min_duration_statement = 0"]));
        database.sql("ALTER TABLE orders ADD warehouse_id int, ADD status text, ADD total int");
        let mut app = python();
        app.args(client).args([&database.url(), option]).args(["1", "2"].repeat(4));
        let ended = app.output().unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        fetch_logs(&desk, &database);
        for format in FORMATS {
            let queries = capture_log(&desk, &database, format, &[]).queries();
            let query = queries.iter().find(|query| query["calls"] == 8).unwrap();
            assert_eq!(read_back(&desk, query).traffic.sent, sent, "{option} {format}");
            assert_eq!(query["sent"], sent.word());
        }
    }
}

#[test]
fn the_statistics_of_postgresql_18_are_read_as_it_means_them() {
    let server = Server::start_newer(&["shared_preload_libraries=pg_stat_statements"]);
    let database = server.database(
        "CREATE EXTENSION pg_stat_statements; CREATE SCHEMA small; CREATE SCHEMA big;
         CREATE TABLE small.orders (id int); CREATE TABLE big.orders (id int);
         CREATE TABLE loans (id int, day date); CREATE TABLE old_loans (LIKE loans);",
    );
    let (desk, mut app) = (Desk::with(""), connect(&database.url()));
    for sql in [
        "SELECT id FROM loans WHERE id IN (1, 2, 3) AND day > '2024-01-01'",
        "SELECT id FROM loans WHERE id IN (1, 2, 3, 4) AND day > '2024-01-01'",
        "SELECT id FROM small.orders WHERE id = 1",
        "SELECT id FROM big.orders WHERE id = 1",
        "SELECT day FROM loans l",
        "SELECT day FROM old_loans l",
    ] {
        app.batch(sql).unwrap();
    }
    let ended = capture_statistics(&desk, &database.url()).exits(0);
    assert!(warns(&ended.json(), "shared_query_id"));
    let queries = ended.queries();
    let query = |sql: &str| queries.iter().find(|it| it["sql"] == sql).expect(&ended.stdout);

    let listed = query("SELECT id FROM loans WHERE id IN ($1, $2) AND day > $3");
    let filled = listed["sql"].as_str().unwrap().replace("$3", "'2025-01-01'").replace('$', "");
    let explain = format!("EXPLAIN (VERBOSE) {filled}");
    let id = listed["query_ids"][0]["query_id"].as_str().unwrap();
    assert!(database.sql(&explain).ends_with(&format!("Query Identifier: {id}")));
    for (sql, tables) in [
        ("SELECT id FROM small.orders WHERE id = $1", "big.orders, small.orders together"),
        ("SELECT day FROM loans l", "public.loans, public.old_loans together"),
    ] {
        assert!(query(sql)["notes"].to_string().contains(tables), "{}", query(sql));
        assert_eq!([&query(sql)["calls"], &query(sql)["query_ids"]], [&json!(2), &json!([])]);
    }
}

#[test]
fn what_the_statistics_need_is_named() {
    let (desk, database) = (Desk::with(""), database(&[]));
    capture_statistics(&desk, &database.url()).exits(3).says("CREATE EXTENSION pg_stat_statements");

    database.sql(
        "CREATE SCHEMA private; CREATE EXTENSION pg_stat_statements SCHEMA private;
         CREATE ROLE watcher LOGIN PASSWORD 'pw'; SELECT count(*) FROM orders",
    );
    let watcher = database.url_as("watcher", "pw");
    capture_statistics(&desk, &watcher).exits(3).says("GRANT USAGE ON SCHEMA private TO watcher");
    database.sql("GRANT USAGE ON SCHEMA private TO watcher");
    capture_statistics(&desk, &watcher).exits(3).says("GRANT pg_read_all_stats TO watcher");
    assert!(!desk.path("stats").exists());
    connect(&watcher).batch("SELECT now()").unwrap();
    let partial = capture_statistics(&desk, &watcher).exits(0).says("GRANT pg_read_all_stats");
    assert_eq!(partial.queries().len(), 1);
    database.sql("GRANT pg_read_all_stats TO watcher");
    assert_eq!(capture_statistics(&desk, &watcher).exits(0).queries().len(), 2);

    let unloaded = Server::shared().database("CREATE EXTENSION pg_stat_statements");
    capture_statistics(&desk, &unloaded.url()).exits(3).says("restart the server");
}

#[test]
fn a_second_capture_loses_nothing() {
    let desk = Desk::with("");
    let capture = |statements: &[&str]| {
        let line = |(ms, sql)| format!("LOG:  duration: {ms} ms  statement: {sql}\n");
        desk.write("log", (1..10).rev().zip(statements).map(line).collect::<String>());
        desk.run(&["capture", "--log", "log", "--out", "w", "--json"]).exits(0)
    };
    capture(&["TABLE edited", "TABLE sampled LIMIT 1", "TABLE moved", "TABLE gone"]);
    let before = names_in(&desk, "w");
    let edited = format!("w/{}", before[0]);
    desk.write(&edited, desk.read(&edited) + "-- mine\n");

    let second = capture(&["TABLE moved", "TABLE edited", "TABLE sampled LIMIT $1"]);
    let second = second.has_statuses(&["written", "kept", "kept"]);
    assert!(warns(&second.json(), "files_kept") && warns(&second.json(), "other_files"));
    let moved = before[2].replace("003-", "001-");
    assert_eq!(
        names_in(&desk, "w"),
        [&before[0], &moved, &before[1], &before[3]].map(String::as_str)
    );
    assert!(desk.read(&edited).ends_with("-- mine\n"));
}

#[test]
fn the_table_says_what_was_left_out_and_skipped() {
    let desk = Desk::with("");
    desk.write(
        "log",
        "\tFROM t\n1 ann LOG:  duration: 3 ms  statement: TABLE a\n\
         1 ann LOG:  duration: 1 ms  statement: TABLE b\n2 bob LOG:  statement: TABLE c\n1 ann LOG:  dur",
    );
    let arguments =
        ["capture", "--log", "log", "./log", "--out", "w", "--top", "1", "--user", "ann"];
    desk.run(&arguments).exits(2).says("--log-line-prefix");
    let printed =
        desk.run(&[&arguments[..], &["--log-line-prefix", "%p %u "]].concat()).exits(0).stdout;
    for line in [
        "1  3.00 ms  75.0%",
        "1 query in w, for 1 of 3 calls and 75.0% of the time.",
        "1  statements of other databases",
        "1.00 ms   25.0%          1  queries that rank below --top",
        "1  lines that belong to no entry",
        "1  entries that are cut off",
    ] {
        assert!(printed.contains(line), "no {line:?} in:\n{printed}");
    }
}

#[test]
fn bad_input_names_the_way_out() {
    let desk = Desk::with("SELECT 1");
    desk.write("quiet", "[1] LOG:  database system is ready\n");
    desk.write("packed", b"\x28\xb5\x2f\xfd....");
    for (arguments, advice) in [
        ("--db .", "the engine keeps no log"),
        ("--log missing", "missing: cannot read it"),
        ("--log .", "name a log file"),
        ("--log q.sql", "stderr, csvlog or jsonlog"),
        ("--log quiet", "log_min_duration_statement"),
        ("--log packed", "zstdcat"),
        ("--log quiet --encoding klingon", "LATIN2"),
        ("--log quiet --db shop", "cannot be used with"),
    ] {
        let command = format!("capture --out w {arguments}");
        desk.run(&command.split(' ').collect::<Vec<_>>()).exits(2).says(advice);
    }
    desk.run(&["capture", "--log", "quiet", "--out", "q.sql"]).exits(2).says("give --out a folder");
    assert!(!desk.path("w").exists());
}
