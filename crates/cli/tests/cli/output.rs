//! Where `query --output` may write, and what other programs make of a result.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use planwright_testbed::{python, wait_until};
use serde_json::{Value, json};

use crate::support::{Desk, Ended};

fn with_folder() -> Desk {
    let desk = Desk::with("SELECT 5 AS x");
    fs::create_dir_all(desk.path("db/views")).unwrap();
    desk
}

fn query(desk: &Desk, sql: &str, more: &[&str]) -> Ended {
    desk.run(&[&["query", "--db", "db", sql], more].concat())
}

/// Every path under the folder, with the bytes of each file.
fn contents(folder: &Path) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        found.push((entry.path(), fs::read(entry.path()).ok()));
        if entry.file_type().unwrap().is_dir() {
            found.extend(contents(&entry.path()));
        }
    }
    found.sort();
    found
}

#[test]
fn output_never_lands_in_the_folder_or_on_a_file_of_ours() {
    let desk = with_folder();
    desk.write("a.csv", "id\n1\n2\n");
    desk.run(&["seal", "a.csv", "--db", "db", "--table", "t"]).exits(0);
    desk.write("db/views/v.sql", "SELECT 1 AS a");
    desk.run(&["calibrate", "q.sql", "--db", "db", "--out", "run", "--lock", "plans"]).exits(0);
    desk.write("planwright.lock", "format = 2\n");
    desk.write("given", "not yet a lock");
    fs::create_dir(desk.path("db-results")).unwrap();
    for (target, link) in [
        ("db/t", "table"),
        ("db/t/new.parquet", "dangling"),
        ("dangling", "twice"),
        ("db/views/v.sql", "view"),
        ("planwright.lock", "linked"),
        ("db", "alias"),
    ] {
        symlink(target, desk.path(link)).unwrap();
    }
    let before = contents(&desk.path(""));
    let write = |db, file| {
        let more = ["--lock", "given", "--format", "csv", "--output", file];
        desk.run(&[&["query", "--db", db, "-f", "q.sql"][..], &more].concat())
    };
    for file in [
        "db/t.parquet",
        "db/new.parquet",
        "db/t/seal-0000000001.parquet",
        "db/views/v.sql",
        "db/views/t.sql",
        "db/planwright.toml",
        "db-results/../db/t.parquet",
        "table/more.parquet",
        "table/../t.parquet",
        "dangling",
        "twice",
        "view",
        "/proc/self/cwd/db/t.parquet",
    ] {
        write("db", file).exits(2).says("is in the folder of --db");
    }
    write("alias", "db/t.parquet").exits(2).says("is in the folder of --db");
    for (file, why) in [
        ("planwright.lock", "the name of a lock"),
        ("planwright.lock.private", "the name of a lock"),
        ("linked", "the name of a lock"),
        ("plans", "is a lock"),
        ("./given", "the file of --lock"),
        ("db/../q.sql", "the file of --file"),
        ("db-results/planwright.toml", "settings"),
        ("run/calibrate.json", "belongs to a run"),
        ("gone/x.csv", "cannot write"),
    ] {
        write("db", file).exits(2).says(why);
    }
    assert!(contents(&desk.path("")) == before);

    for file in ["db-results/x.csv", "db/../x.csv", "run/x.csv", "manifest.json"] {
        query(&desk, "FROM t", &["--format", "csv", "--output", file]).exits(0);
        assert_eq!(desk.read(file), "id\n1\n2\n");
    }
}

#[test]
fn a_killed_query_leaves_nothing_behind() {
    let desk = with_folder();
    desk.write("old.csv", "old");
    let before = contents(&desk.path(""));
    let temporary = desk.path("").display().to_string();
    for file in ["old.csv", "new.parquet", "new.xlsx"] {
        let sql = "SELECT n, md5(n::TEXT) AS s FROM range(1000000000000) t(n)";
        let arguments = ["query", "--db", "db", sql, "--output", file];
        let mut running = desk.start_with(&[("TMPDIR", &temporary)], &arguments);
        let descriptors = format!("/proc/{}/fd", running.0.id());
        wait_until("rows have been written", || {
            let mut open = fs::read_dir(&descriptors).unwrap().flatten().map(|it| it.path());
            open.any(|it| {
                fs::read_link(&it).is_ok_and(|target| target.starts_with(&temporary))
                    && fs::metadata(&it).is_ok_and(|it| it.is_file() && it.len() > 0)
            })
        });
        running.0.kill().unwrap();
        assert_eq!(running.end().code, None);
        assert!(contents(&desk.path("")) == before, "{file}");
    }
}

#[test]
fn a_writer_s_warning_goes_to_standard_error_and_its_refusal_exits_2() {
    let desk = with_folder();
    let csv = query(&desk, "SELECT '=1' AS s", &["--format", "csv"]).exits(0);
    assert_eq!(csv.says("as a formula: 1 cell").says(".xlsx").stdout, "s\n=1\n");
    let write = |sql| query(&desk, sql, &["--output", "o.xlsx"]);
    write("SELECT repeat('x', 32767) AS s").exits(0);
    write("SELECT repeat('x', 32768)").exits(2).says("32,767 characters");
    assert_eq!(sheet(&desk, "o.xlsx"), json!([[["s", "s"]], [["s", "x".repeat(32767)]]]));
    query(&desk, "SELECT 1", &["--format", "xlsx"]).exits(2).says("--output");
}

#[test]
fn duckdb_reads_a_sum_in_parquet_with_all_its_digits() {
    let desk = with_folder();
    let sums = "SELECT sum(n) AS s, [-sum(n), NULL] AS l, sum(n)::UHUGEINT AS u
        FROM (VALUES (9007199254740993)) t(n)";
    desk.add_parquet("db/sums.parquet", sums);
    let script = "import duckdb
print(*duckdb.sql(\"FROM 'db/sums.parquet' SELECT COLUMNS(*)::TEXT\").fetchall()[0])";
    let read = python().args(["-c", script]).current_dir(desk.path("")).output().unwrap();
    assert_eq!(read.stdout, b"9007199254740993 [-9007199254740993, NULL] 9007199254740993\n");
    let csv = |sql: &str| query(&desk, sql, &["--format", "csv"]).exits(0).stdout;
    assert_eq!(csv("FROM sums WHERE s > 9007199254740992 AND u > 5"), csv(sums));
    let types = csv("SELECT concat_ws(' ', typeof(s), typeof(l), typeof(u)) AS t FROM sums");
    assert_eq!(types, "t\nHUGEINT HUGEINT[] UHUGEINT\n");
}

/// The sheet's rows, each cell as its type's letter and its value.
fn sheet(desk: &Desk, file: &str) -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/sheet.py");
    let read = python().arg(script).arg(desk.path(file)).output().unwrap();
    assert!(read.status.success(), "{}", String::from_utf8_lossy(&read.stderr));
    serde_json::from_slice(&read.stdout).unwrap()
}

#[test]
fn a_workbook_has_text_as_text_and_rounds_nothing() {
    let desk = with_folder();
    let exact = [
        ("'=1+1'", json!(["s", "=1+1"])),
        ("'007'", json!(["s", "007"])),
        ("' <é>&\n'", json!(["s", " <é>&\n"])),
        ("'http://a.example'", json!(["s", "http://a.example"])),
        ("NULL::INT", json!(["n", null])),
        ("true", json!(["b", true])),
        ("-999999999999999", json!(["n", -999999999999999i64])),
        ("12.50::DECIMAL(38, 20)", json!(["n", 12.5])),
        ("-0.05::DECIMAL(2, 2)", json!(["n", -0.05])),
        ("0.1::DOUBLE + 0.2::DOUBLE", json!(["n", 0.30000000000000004])),
        ("0.1::FLOAT", json!(["n", 0.1])),
        ("DATE '2024-02-29'", json!(["d", "2024-02-29 00:00:00"])),
        ("TIME '23:59:59.999'", json!(["d", "23:59:59.999000"])),
        ("TIMESTAMP '9999-12-31 10:00:01.25'", json!(["d", "9999-12-31 10:00:01.250000"])),
        ("TIMESTAMPTZ '2024-07-01 10:00:00+00'", json!(["s", "2024-07-01 10:00:00+00"])),
        ("[1, 2]", json!(["s", "[1, 2]"])),
    ];
    let too_fine = [
        ("BIGINT", "1234567890123456"),
        ("HUGEINT", "100000000000000000000000"),
        ("BIGNUM", "-12345678901234567890123456789012345678901"),
        ("DECIMAL(18, 17)", "1.00000000000000001"),
        ("DOUBLE", "nan"),
        ("DOUBLE", "-inf"),
        ("DOUBLE", "5e-324"),
        ("DATE", "1900-02-28"),
        ("DATE", "10000-01-01"),
        ("DATE", "2000-01-01 (BC)"),
        ("DATE", "infinity"),
        ("TIME", "24:00:00"),
        ("TIMESTAMP", "2024-01-02 03:04:05.000001"),
        ("TIMESTAMP", "2000-01-01 (BC) 00:00:00"),
    ];
    let write = |cases: &[(String, Value)]| {
        let columns: Vec<_> = cases.iter().map(|(sql, _)| format!("{sql} AS \"=c\"")).collect();
        let sql = format!("SELECT {}", columns.join(", "));
        let ended = query(&desk, &sql, &["--output", "o.xlsx"]).exits(0);
        let cells: Vec<_> = cases.iter().map(|(_, cell)| cell).collect();
        assert_eq!(sheet(&desk, "o.xlsx"), json!([vec![["s", "=c"]; cases.len()], cells]));
        ended
    };
    assert_eq!(write(&exact.map(|(sql, cell)| (sql.to_owned(), cell))).stderr, "");
    write(&too_fine.map(|(ty, text)| (format!("'{text}'::{ty}"), json!(["s", text]))))
        .says("stored as text, which SUM passes over: 14 cells");
}
