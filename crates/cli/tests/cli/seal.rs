//! `seal`: retries, the options that its errors name, and its memory.

use std::fs;
use std::time::Duration;

use crate::support::{Desk, Ended};

fn seal(desk: &Desk, file: &str, more: &[&str]) -> Ended {
    desk.run(&[&["seal", file, "--db", "db", "--table", "t"], more].concat())
}

fn csv(desk: &Desk, sql: &str) -> String {
    desk.run(&["query", "--db", "db", sql, "--format", "csv"]).exits(0).stdout
}

#[test]
fn a_retry_adds_nothing_and_names_the_option_that_does() {
    let desk = Desk::with("");
    desk.write("a.csv", "id,amount\n1,10\n2,20\n");
    seal(&desk, "a.csv", &[]).exits(0);
    let retry = seal(&desk, "a.csv", &[]).exits(0).says("a.csv adds nothing").says("--again");
    assert_eq!(retry.stdout, "Sealed 0 rows into 0 segments of t.\n");
    assert_eq!(csv(&desk, "SELECT sum(amount) AS s FROM t"), "s\n30\n");
    seal(&desk, "a.csv", &["--again"]).exits(0);
    assert_eq!(csv(&desk, "SELECT sum(amount) AS s FROM t"), "s\n60\n");
}

#[test]
fn the_option_that_an_error_names_can_be_pasted() {
    for (input, option, expected) in [
        (&b"a,b\nx,10\ny,20\nSumme,30\n"[..], "--skip-last 1", "a,b\nx,10\ny,20\n"),
        (b"a,b\nx,10\ny,20\nSumme,30\n", "--all-data", "a,b\nx,10\ny,20\nSumme,30\n"),
        (b"a,b\n,kg\nx,9\n", "--skip-line 2", "a,b\nx,9\n"),
        (b"a,b\nx,$9.50\n", "--unit '$'", "a,b\nx,9.5\n"),
        (b"a,b\nx,9\ny,--\n", "--null --", "a,b\nx,9\ny,\n"),
        (b"a,b\nx,9\ny,it's gone\n", r"--null 'it'\''s gone'", "a,b\nx,9\ny,\n"),
        (b"a\n\xcc\xee\xf1\xea\xe2\xe0\n", "--encoding windows-1251", "a\nМосква\n"),
        (br#"{"a":{"0":1,"1":5}}"#, "--orient columns", "a\n1\n5\n"),
        (br#"{"0":{"a":1},"1":{"a":5}}"#, "--orient index", "a\n1\n5\n"),
        (br#"{"a":[1,5]}"#, "--orient records", "a\n\"[1,5]\"\n"),
        (br#"{"data":[{"a":1},{"a":5}]}"#, "--rows-in data", "a\n1\n5\n"),
        (b"{\"sum\":1}\n{\"sums\":5}", "--rename 'sums=sum'", "sum\n1\n5\n"),
        (b"{\"sum\":1}\n{\"sums\":5}", "--new-columns", "sum,sums\n1,\n,5\n"),
        (
            b"a\n2026-01-02 10:00Z\n2026-01-02 11:00\n",
            "--timezone UTC",
            "a\n2026-01-02 10:00:00+00\n2026-01-02 11:00:00+00\n",
        ),
    ] {
        let (desk, words) = (Desk::with(""), shell_words::split(option).unwrap());
        desk.write("input", input);
        seal(&desk, "input", &[]).exits(2).says("line ").says(option);
        seal(&desk, "input", &Vec::from_iter(words.iter().map(String::as_str))).exits(0);
        assert_eq!(csv(&desk, "FROM t"), expected);
    }
}

/// Seals into a new table, and gives the most MB that the process was seen to have held.
fn peak_of_seal(desk: &Desk, file: &str, memory: &str) -> u64 {
    let table = file.replace('.', "_");
    let mut running =
        desk.start(&["seal", file, "--db", "db", "--table", &table, "--memory", memory]);
    let (status, mut peak) = (format!("/proc/{}/status", running.0.id()), 0);
    while running.0.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(&status).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = field.and_then(|it| it.trim_end_matches("kB").trim().parse().ok()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(1));
    }
    running.end().exits(0);
    peak >> 10
}

#[test]
fn a_seal_stays_within_its_memory_or_is_refused() {
    let desk = Desk::with("");
    let row = |cell: &dyn Fn(usize) -> String| Vec::from_iter((0..3000).map(cell)).join(",");
    let rows: String = (0..20).map(|r| row(&|c| (r * c % 977).to_string()) + "\n").collect();
    desk.write("wide.csv", format!("{}\n{rows}", row(&|c| format!("c{c}"))));
    let long = |n: usize| format!("{{\"a\":\"{}\"}}\n", format!("{n}x").repeat(1 << 20));
    desk.write("long.jsonl", (0..4).map(long).collect::<String>());
    desk.write("small.csv", format!("a\n{}", "1\n".repeat(100_000)));
    let idle = peak_of_seal(&desk, "small.csv", "48MB");
    for file in ["wide.csv", "long.jsonl"] {
        let peak = peak_of_seal(&desk, file, "48MB");
        assert!(peak <= idle + 48, "{file} took {peak} MB, and a small file {idle} MB");
    }
    assert_eq!(csv(&desk, "SELECT count(*) AS n, sum(c1) AS s FROM wide_csv"), "n,s\n20,190\n");
    fs::copy(desk.path("db/wide_csv/seal-0000000001.parquet"), desk.path("wide.parquet")).unwrap();
    let peak = peak_of_seal(&desk, "wide.parquet", "256MB");
    assert!(peak <= idle + 256, "Parquet took {peak} MB, and a small file {idle} MB");
    for file in ["wide.csv", "long.jsonl", "db/wide_csv/seal-0000000001.parquet"] {
        seal(&desk, file, &["--memory", "16MB"]).exits(3).says("--memory");
    }
    assert!(!desk.path("db/t").exists());
}
