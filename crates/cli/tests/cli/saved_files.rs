//! Files as people save them give what the clean ones give.

use std::fs;

use planwright_testbed::Server;

use crate::support::Desk;

/// With each line ending, in each encoding.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        marked.clone().into(),
        text.replace('\n', "\r").into(),
        text.chars().map(|it| it as u8).collect(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ]
}

#[test]
fn a_workload_s_names_texts_and_samples_reach_the_server_as_they_were_saved() {
    // The division fails unless the sample and the literal both arrive as three letters.
    let sql = "-- name: größe\n-- params: [\"Zoë\"]\nSELECT 1 / (length($1 || 'Zoë') = 6)::int";
    let (url, desk) = (Server::shared().database("").url(), Desk::with(""));
    fs::create_dir(desk.path("Mes requêtes")).unwrap();
    desk.write("Mes requêtes/año 1.SQL", encodings(sql).pop().unwrap());
    let ended = desk.run(&["tune", "Mes requêtes", "--db", &url, "--json", "--budget", "1"]);
    assert_eq!(ended.exits(0).has_statuses(&["kept"]).queries()[0]["name"], "größe");
}

const BENCH: &str = "runs = 1\n[[variant]]\nname = \"Zoë\"\nrun = \"true\"\n";

#[test]
fn bench_toml_reads_the_same_however_it_is_saved() {
    for form in encodings(BENCH) {
        let desk = Desk::with("");
        desk.write("Mesures été.TOML", form);
        let ended = desk.run(&["bench", "-f", "Mesures été.TOML", "--json"]).exits(0);
        assert_eq!(ended.json()["results"][0]["variant"], "Zoë");
    }
}

#[test]
fn utf16_without_a_byte_order_mark_is_named() {
    let desk = Desk::with("");
    desk.write("bench.toml", BENCH.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let ended = desk.run(&["bench", "-f", "bench.toml"]).exits(2);
    ended.says("UTF-16 without a byte order mark").says("save it as UTF-8");
}

#[test]
fn a_slip_in_bench_toml_is_named_with_its_line() {
    let desk = Desk::with("");
    for (wrong, cause) in [
        ("run = “true”", "the line has the curly quote"),
        ("run = \"true”", "the line has the curly quote"),
        ("run\u{a0}= \"true\"", "the line has a no-break or invisible space"),
        (r#"run = "C:\Users\ann\a.exe""#, "a backslash inside double quotes"),
        (r#"run = "C:\tools\fast""#, "a backslash inside double quotes"),
        (r#"run = "grep \d+""#, "a backslash inside double quotes"),
        ("Run = \"true\"", "there is no key `Run`"),
        ("```", "the file has the fence"),
    ] {
        desk.write("bench.toml", BENCH.replace("run = \"true\"", wrong));
        desk.run(&["bench", "-f", "bench.toml"]).exits(2).says(&format!("bench.toml:4: {cause}"));
    }
}

#[test]
fn profile_rules_are_read_however_they_are_saved() {
    let desk = Desk::with("");
    // The refusal shows that both names were read, and on which line, without a profile's cost.
    for form in encodings(&"[[bucket]]\nname = \"Zoë\"\nsymbols = ['a']\n".repeat(2)) {
        desk.write("rules.toml", form);
        let ended = desk.run(&["profile", "--rules", "rules.toml", "--", "true"]).exits(2);
        ended.says("rules.toml:5: there is already a bucket `Zoë`");
    }
}

#[cfg(feature = "engine")]
#[test]
fn a_query_s_file_and_a_view_read_the_same_however_they_are_saved() {
    let desk = Desk::with("");
    fs::create_dir_all(desk.path("db/views")).unwrap();
    let script = |sql: &str| encodings(&format!("\\timing on\n;\n{sql} \\g\n;\n\\q\n"));
    for (view, query) in
        script("SELECT 'Zoë' AS a").iter().zip(script("SELECT a || 'é' AS b\nFROM v"))
    {
        desk.write("db/views/v.SQL", view);
        desk.write("ma requête.SQL", query);
        let ended = desk.run(&["query", "--db", "db", "-f", "ma requête.SQL", "--format", "csv"]);
        assert_eq!(ended.exits(0).stdout, "b\nZoëé\n");
    }
}

#[cfg(feature = "engine")]
#[test]
fn the_option_that_seal_names_settles_the_file() {
    for (csv, option, expected) in [
        ("d\n01/02/2026\n", "--dates day-first", "d\n2026-02-01\n"),
        ("d\n01/02/2026\n", "--dates month-first", "d\n2026-01-02\n"),
        ("d\n01/02/2026\n", "--as-text d", "d\n01/02/2026\n"),
        ("a;b\nx;1.234,5\n", "--decimal comma", "a,b\nx,1234.5\n"),
        ("a;b\nx;1,234.5\n", "--decimal point", "a,b\nx,1234.5\n"),
        ("Staff\nname;city\nAnn;Oslo\n", "--skip 1", "name,city\nAnn,Oslo\n"),
        ("a\tb,c\nx\ty,z\n", "--delimiter tab", "a,\"b,c\"\nx,\"y,z\"\n"),
    ] {
        let (desk, option) = (Desk::with(""), Vec::from_iter(option.split(' ')));
        desk.write("t.csv", csv);
        let seal = ["seal", "t.csv", "--db", "db", "--table", "t"];
        desk.run(&seal).exits(2).says(option[0]);
        desk.run(&[&seal[..], &option].concat()).exits(0);
        let rows = desk.run(&["query", "--db", "db", "FROM t", "--format", "csv"]).exits(0);
        assert_eq!(rows.stdout, expected);
    }
}
