//! Damaged files give an error or the right answer, and never another one.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;

use planwright_engine::arrow::array::RecordBatch;
use planwright_engine::{Cancel, Engine, ErrorKind, Options, Query, Result};
use planwright_testbed::python;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::Desk;

/// Between them they read every column, the packed ones included, and lean on row counts, null
/// counts and bounds.
const QUERIES: [&str; 6] = [
    "FROM t",
    "SELECT count(*), min(id), max(id), max(day) FROM t",
    "SELECT id FROM t WHERE id BETWEEN 190 AND 210 OR day < DATE '2024-01-02'",
    "SELECT count(*) FROM t WHERE note IS NULL OR note LIKE 'note 39%'",
    "SELECT count(*) FROM t WHERE value::HUGEINT > 390000000000000000000000",
    "SELECT owner, sum(value::BIGNUM) FROM t GROUP BY ALL ORDER BY 1",
];

/// With a table `t` of two sealed segments.
fn with_sealed_table() -> Desk {
    let desk = Desk::with("");
    fs::create_dir(desk.path("db")).unwrap();
    desk.write("db/planwright.toml", "[tables.t]\naddresses = ['owner']\nintegers = ['value']\n");
    let line = |id: u64| {
        let note = if id % 7 == 3 { String::new() } else { format!("note {id}") };
        let (day, is_even, owner) = (1 + id / 20, id.is_multiple_of(2), id % 5);
        format!(
            "{id},2024-01-{day:02},{is_even},{id}.5,{note},0x{owner:040x},{id}{:021}\n",
            id * id
        )
    };
    let files = [("a.csv", 1..200), ("b.csv", 200..400)].map(|(name, ids)| {
        let lines: String = ids.map(line).collect();
        desk.write(name, format!("id,day,is_even,price,note,owner,value\n{lines}"));
        desk.path(name)
    });
    open(&desk).seal("t", &files, &Cancel::default()).unwrap();
    desk
}

fn open(desk: &Desk) -> Engine {
    Engine::open(desk.path("db"), Options::default().threads(1)).unwrap()
}

fn segments(desk: &Desk) -> Vec<std::path::PathBuf> {
    let mut pending = vec![desk.path("db/t")];
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => pending.extend(entries.map(|it| it.unwrap().path())),
            Err(_) => files.push(path),
        }
    }
    files.sort();
    files
}

fn answer(engine: &Engine, sql: &str) -> Result<Vec<RecordBatch>> {
    engine.query(Query::new(sql))?.collect()
}

#[test]
fn of_a_thousand_flipped_bits_none_changes_an_answer() {
    let desk = with_sealed_table();
    let right = QUERIES.map(|sql| answer(&open(&desk), sql).unwrap());
    let (files, mut random) = (segments(&desk), StdRng::seed_from_u64(1));
    let (mut answered, mut unnoticed) = (0, Vec::new());
    for _ in 0..1000 {
        let file = &files[random.random_range(0..files.len())];
        let whole = fs::read(file).unwrap();
        let (mut bytes, at) = (whole.clone(), random.random_range(0..whole.len()));
        bytes[at] ^= 1 << random.random_range(0..8);
        fs::write(file, bytes).unwrap();
        let (engine, mut is_noticed) = (open(&desk), false);
        for (sql, right) in QUERIES.iter().zip(&right) {
            match answer(&engine, sql) {
                Ok(rows) => {
                    assert!(rows == *right, "byte {at} of {file:?} changed {sql}");
                    answered += 1;
                }
                Err(error) => {
                    let name = file.file_name().unwrap().to_str().unwrap();
                    assert_eq!(error.kind(), ErrorKind::File, "byte {at}: {error}");
                    assert!(error.cause().contains(&format!("{name} is damaged")), "{error}");
                    is_noticed = true;
                }
            }
        }
        unnoticed.extend((!is_noticed).then_some(at));
        fs::write(file, whole).unwrap();
    }
    assert!(unnoticed.iter().all(|&at| at < "PAR1".len()), "{unnoticed:?}");
    // A statement that does not read the damaged page still gets its answer.
    assert!(answered > 1000, "{answered}");
}

#[test]
fn duckdb_reads_a_sealed_table_and_its_copy_is_not_called_damaged() {
    let desk = with_sealed_table();
    let script = "import duckdb
duckdb.sql(\"\"\"COPY (FROM 'db/t/**/*.parquet' ORDER BY id) TO 'db/copy.parquet'
    (KV_METADATA {'planwright.format': '2'})\"\"\")";
    assert!(python().args(["-c", script]).current_dir(desk.path("")).status().unwrap().success());
    let csv = |sql| desk.run(&["query", "--db", "db", "--format", "csv", sql]).exits(0).stdout;
    assert_eq!(csv("FROM copy"), csv("FROM t"));
    assert_eq!(csv("FROM copy").lines().count(), 400);
}

#[test]
fn a_damaged_spill_file_fails_the_query() {
    let rows = "SELECT n, repeat('x', 1000) || n AS s FROM range(30000) t(n)";
    for sql in [
        format!("SELECT s FROM ({rows}) ORDER BY s"),
        format!("SELECT s, count(*) OVER () FROM ({rows})"),
    ] {
        let desk = Desk::with("");
        let more = ["--memory", "16MB", "--spill", "spill", "--format", "csv"];
        let mut running = desk.start(&[&["query", "--db", ".", &sql][..], &more].concat());
        // By its first row it has spilled, and with its output unread it gets little further.
        let mut lines = BufReader::new(running.0.stdout.take().unwrap()).lines();
        lines.next().unwrap().unwrap();
        for entry in fs::read_dir(format!("/proc/{}/fd", running.0.id())).unwrap() {
            let path = entry.unwrap().path();
            if fs::read_link(&path).is_ok_and(|it| it.starts_with(desk.path("spill")))
                && let Ok(file) = File::options().write(true).open(&path)
            {
                let length = file.metadata().unwrap().len();
                file.write_all_at(b"y", length.saturating_sub(20_000)).unwrap();
            }
        }
        assert!(lines.all(|line| !line.unwrap().contains('y')));
        running.end().exits(2).says("a spill file in spill is damaged");
    }
}
