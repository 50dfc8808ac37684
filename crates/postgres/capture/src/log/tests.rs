use std::io::{self, Read, Write};

use encoding_rs::WINDOWS_1252;
use flate2::Compression;
use flate2::write::GzEncoder;
use planwright_base::problem::WarningCode;
use planwright_model::traffic::Sent;
use planwright_testbed::seeded;
use proptest::prelude::*;

use super::*;

/// Two sessions run one query at once, and a third sends another with its literals in place.
const STDERR: &str = "\
03:04:05 [1] LOG:  duration: 1.000 ms  parse <unnamed>: SELECT *
\tFROM a WHERE k = $1
03:04:05 [1] LOG:  duration: 2.000 ms  bind <unnamed>: SELECT *
\tFROM a WHERE k = $1
03:04:05 [1] DETAIL:  Parameters: $1 = 'Zoë'
03:04:05 [2] LOG:  duration: 4.000 ms  execute S_1/C_2: SELECT *
\tFROM a WHERE k = $1
03:04:05 [1] LOG:  duration: 8.000 ms  execute <unnamed>: SELECT *
\tFROM a WHERE k = $1
03:04:05 [2] DETAIL:  parameters: $1 = 'two
\t\tlines'
03:04:05 [1] DETAIL:  Parameters: $1 = 'Zoë'
03:04:05 [2] LOG:  duration: 16.000 ms  execute fetch from S_1/C_2: SELECT *
\tFROM a WHERE k = $1
03:04:05 [3] LOG:  00000: duration: 0.500 ms  statement: SELECT * FROM b WHERE k = 12
";
const BOTH: [&str; 2] = [
    "SELECT *\nFROM a WHERE k = $1 | 2 | 31 | [\"Zoë\"] [\"two\\n\\tlines\"]",
    "SELECT * FROM b WHERE k = 12 | 1 | 0.5 | ",
];

fn csv(message: &str) -> String {
    let message = message.replace('"', "\"\"");
    format!(
        "2025-01-02 03:04:05.678 UTC,\"ann\",\"shop\",7,\"[local]\",6776a1b2.7,1,\"SELECT\",\
         2025-01-02 03:04:05 UTC,3/4,0,LOG,00000,\"{message}\",,,,,,,,,\"app\",\"client backend\",,-9\n"
    )
}

fn json(message: &str) -> String {
    format!("{}\n", serde_json::json!({"pid": 7, "message": message, "query_id": i64::MIN + 1}))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn read_with(options: LogOptions, files: &[&[u8]]) -> Result<Capture, Problem> {
    let mut reader = LogReader::new(&options, &Filter::default())?;
    files.iter().try_for_each(|file| reader.read("log", *file))?;
    reader.finish(9)
}

fn read(log: impl AsRef<[u8]>) -> Capture {
    read_with(LogOptions::default(), &[log.as_ref()]).unwrap()
}

/// Each query's text, calls, time and samples.
fn outline(capture: &Capture) -> Vec<String> {
    let line = |query: &crate::Query| {
        let (ms, samples) = (query.total_ms.unwrap_or(0.0), query.samples.join(" "));
        format!("{} | {} | {ms} | {samples}", query.sql, query.calls)
    };
    capture.queries.iter().map(line).collect()
}

#[test]
fn a_call_is_put_together_however_the_log_is_saved() {
    let (head, tail) = STDERR.as_bytes().split_at(100);
    let utf16 = format!("\u{feff}{STDERR}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 6] = [
        STDERR.into(),
        STDERR.replace('\n', "\r\n").into(),
        [gzip(head), gzip(tail)].concat(),
        [&[0; 5000], STDERR.as_bytes()].concat(),
        WINDOWS_1252.encode(STDERR).0.into(),
        utf16,
    ];
    for capture in forms.map(read) {
        assert_eq!(outline(&capture), BOTH);
        assert_eq!(capture.skipped, [].into());
    }
}

#[test]
fn another_encoding_is_guessed_aloud_or_given() {
    let log = b"LOG:  statement: SELECT '\xb3'\n";
    assert_eq!(read(log).warnings[0].code, WarningCode::GuessedEncoding);
    let options = LogOptions { encoding: Some("LATIN2".into()), prefix: None };
    assert_eq!(read_with(options, &[log]).unwrap().queries[0].sql, "SELECT 'ł'");
}

#[test]
fn each_database_may_log_in_its_own_encoding() {
    let log = b"LOG:  statement: TABLE zo\xc3\xab\nLOG:  statement: TABLE caf\xe9\n";
    let mut texts: Vec<_> = read(log).queries.into_iter().map(|it| it.sql).collect();
    texts.sort();
    assert_eq!(texts, ["TABLE café", "TABLE zoë"]);
}

#[test]
fn utf16_without_a_byte_order_mark_is_named() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let log: Vec<u8> = STDERR.encode_utf16().flat_map(order).collect();
        let cause = read_with(LogOptions::default(), &[&log]).unwrap_err().cause;
        assert!(cause.contains("UTF-16 without a byte order mark"), "{cause}");
    }
}

#[test]
fn a_call_may_straddle_two_files() {
    let (older, newer) = STDERR.as_bytes().split_at(STDERR.find("03:04:05 [2] DETAIL").unwrap());
    assert_eq!(outline(&read_with(LogOptions::default(), &[&gzip(older), newer]).unwrap()), BOTH);
}

#[test]
fn half_a_statement_at_a_files_end_is_no_query() {
    let files: [&[u8]; 2] =
        [b"LOG:  statement: TABLE a\n", b"\tLIMIT 1\nLOG:  statement: TABLE b\n"];
    let capture = read_with(LogOptions::default(), &files).unwrap();
    assert_eq!(outline(&capture), ["TABLE b | 1 | 0 | "]);
    assert_eq!(capture.skipped, [(Skipped::StrayLine, 1), (Skipped::CutOff, 1)].into());
}

#[test]
fn a_log_that_starts_or_ends_midway_gives_the_rest() {
    let late = read(
        &STDERR
            [STDERR.find("<unnamed>: SELECT *\n\tFROM a WHERE k = $1\n03:04:05 [2] DE").unwrap()..],
    );
    assert_eq!(outline(&late), BOTH[1..]);
    assert_eq!(late.skipped, [(Skipped::StrayLine, 2), (Skipped::Orphan, 2)].into());

    let early = read(STDERR.trim_end_matches("2\n"));
    assert_eq!(outline(&early), BOTH[..1]);
    assert_eq!(early.skipped, [(Skipped::CutOff, 1)].into());

    let packed = gzip(STDERR.as_bytes());
    let broken = read(&packed[..packed.len() - 12]);
    assert_eq!(outline(&broken), BOTH[..1]);
    assert_eq!(broken.skipped, [(Skipped::CutOff, 1), (Skipped::RestOfFile, 1)].into());
}

#[test]
fn a_damaged_record_costs_no_other() {
    for (record, id) in [(csv as fn(&str) -> String, -9), (json, i64::MIN + 1)] {
        let whole = record("duration: 1.000 ms  statement: SELECT \"a\"\nFROM t");
        let cut = whole.find("SELECT \"\"").or(whole.find("SELECT \\")).unwrap();
        let capture = read(format!("{}{whole}{}\n{whole}", &whole[cut..], &whole[..cut]));
        assert_eq!(outline(&capture), ["SELECT \"a\"\nFROM t | 2 | 2 | "]);
        assert_eq!(capture.queries[0].query_ids, [(id, 2)]);
        assert_eq!(capture.skipped.len(), 2, "{:?}", capture.skipped);
    }
}

#[test]
fn a_value_that_looks_like_an_entry_is_none() {
    let inner = "statement: SELECT 2";
    let sql = format!("SELECT '\n{}{}LOG:  {inner}\n'", csv(inner), json(inner));
    let message = format!("statement: {sql}");
    for log in [csv(&message), json(&message), format!("LOG:  {}\n", message.replace('\n', "\n\t"))]
    {
        assert_eq!(outline(&read(log)), [format!("{sql} | 1 | 0 | ")]);
    }
}

#[test]
fn durations_find_their_statement() {
    let capture = read(
        "[1] LOG:  duration: 1.000 ms\n[1] LOG:  duration: 2.000 ms\n\
         [1] LOG:  execute s: TABLE a\n[2] LOG:  statement: TABLE b\n\
         [1] LOG:  temporary file: size 9\n[1] STATEMENT:  TABLE a\n\
         [2] LOG:  duration: 0.250 ms\n[1] LOG:  duration: 4.000 ms\n\
         [2] LOG:  statement: TABLE c\n[2] ERROR:  no such table\n[2] STATEMENT:  TABLE c\n",
    );
    assert_eq!(outline(&capture), ["TABLE a | 1 | 7 | ", "TABLE b | 1 | 0.25 | "]);
    assert_eq!(capture.left_out, [(LeftOut::Failed, 1)].into());
}

/// Two sessions' statements overlap. In `prefix`, `P` is the process and `N` its line's number.
fn overlapping(prefix: &str) -> Capture {
    let lines = [
        (41, 5, "statement: TABLE slow"),
        (42, 6, "statement: TABLE quick"),
        (41, 6, "duration: 9000.000 ms"),
        (42, 7, "duration: 1.000 ms"),
    ];
    let line = |(pid, number, message): (u32, u32, &str)| {
        let prefix = prefix.replace('P', &pid.to_string()).replace('N', &number.to_string());
        format!("2025-01-02 03:04:05 UTC{prefix}LOG:  {message}\n")
    };
    read(lines.map(line).concat())
}

#[test]
fn the_prefixes_of_hosts_tell_sessions_apart() {
    for prefix in [
        "-6776a1b2.P-",
        ":10.0.0.1(5000):ann@shop:[P]:",
        " [P]: [N-1] db=shop,user=ann ",
        " [N-1] [P] ",
        " [P-N] ",
        " [0] [P] ",
        " pid=P,user=ann,db=shop ",
        " sql_error_code = 00000 session_id=\"6776a1b2.P\" ",
    ] {
        let expected = ["TABLE slow | 1 | 9000 | ", "TABLE quick | 1 | 1 | "];
        assert_eq!(outline(&overlapping(prefix)), expected, "{prefix}");
    }
}

#[test]
fn without_a_session_no_duration_goes_to_another_statement() {
    for prefix in [" ", " P ", " ann@shop ", " [N-1] ", " [N] [P] "] {
        let capture = overlapping(prefix);
        assert!(capture.queries.iter().all(|it| it.total_ms.is_none()), "{prefix}");
        assert_eq!(capture.skipped, [(Skipped::Unattributed, 2)].into(), "{prefix}");
        assert_eq!(capture.warnings[0].code, WarningCode::UnknownSessions);
    }
    let in_turn = "LOG:  statement: TABLE a\nLOG:  duration: 2 ms\n\
                   LOG:  execute s: TABLE b\nLOG:  duration: 1 ms\n";
    assert_eq!(outline(&read(in_turn)), ["TABLE a | 1 | 2 | ", "TABLE b | 1 | 1 | "]);
    // So the first duration was that of b's Bind.
    let late = read(format!("{in_turn}LOG:  duration: 9000 ms\n"));
    assert!(late.queries.iter().all(|it| it.total_ms.is_none()));
}

#[test]
fn without_a_session_no_values_go_to_another_statement() {
    let [a, b] = ["a", "b"].map(|it| format!("LOG:  execute s: TABLE {it} LIMIT $1\n"));
    let [one, two] = [1, 2].map(|it| format!("DETAIL:  Parameters: $1 = '{it}'\n"));
    let samples = |lines: &[&str]| -> Vec<_> {
        read(lines.concat()).queries.into_iter().flat_map(|it| it.samples).collect()
    };
    assert_eq!(samples(&[&a, &one, &b, &two]), ["[1]", "[2]"]);
    assert_eq!(samples(&[&a, &b, &one]), [""; 0]);
    assert_eq!(samples(&[&b, &two, &one]), [""; 0]);
}

#[test]
fn the_way_of_sending_is_that_of_the_written_text() {
    let execute = |name: &str, limit: u32| {
        format!(
            "[1] LOG:  duration: 1 ms  execute {name}: SELECT $1 LIMIT {limit}\n\
             [1] DETAIL:  Parameters: $1 = '1'\n"
        )
    };
    let literal = "[1] LOG:  statement: SELECT 1 LIMIT 1\n";
    let parsed =
        "[1] LOG:  duration: 1 ms  parse s: SELECT $1 LIMIT 1\n".to_owned() + &execute("s", 1);
    let by_sql =
        "[1] LOG:  statement: EXECUTE p(1)\n[1] DETAIL:  prepare: PREPARE p AS SELECT $1\n";
    for (log, sent) in [
        (literal.to_owned(), Sent::Literals),
        ("[1] LOG:  execute s: SELECT 1\n".to_owned(), Sent::Literals),
        (execute("<unnamed>/C_1", 1), Sent::Bound),
        (execute("<unnamed>", 1) + literal, Sent::Bound),
        (parsed.repeat(20), Sent::Bound),
        (parsed.repeat(20) + &execute("s", 1), Sent::Prepared),
        (by_sql.to_owned(), Sent::Prepared),
        (execute("s", 1) + &execute("<unnamed>", 1), Sent::Mixed),
        (execute("s", 1) + &execute("s", 2), Sent::Mixed),
    ] {
        assert_eq!(read(&log).queries[0].sent, sent, "{log}");
    }
}

#[test]
fn a_giant_line_is_passed_over_with_its_values() {
    let before = &b"[1] LOG:  execute s: SELECT $1\n[1] LOG:  execute s: SELECT $1, '"[..];
    let after = &b"'\n[1] DETAIL:  Parameters: $1 = '1'\n[1] LOG:  statement: TABLE a\n"[..];
    let mut reader = LogReader::new(&LogOptions::default(), &Filter::default()).unwrap();
    reader.read("log", before.chain(io::repeat(b'x').take(5 << 20)).chain(after)).unwrap();
    let capture = reader.finish(9).unwrap();
    assert_eq!(outline(&capture), ["SELECT $1 | 1 | 0 | ", "TABLE a | 1 | 0 | "]);
    assert_eq!(capture.skipped, [(Skipped::TooLong, 1)].into());
}

#[test]
fn no_call_is_lost_among_very_many_sessions() {
    let log: String = (0..25_000).map(|pid| format!("[{pid}] LOG:  statement: END\n")).collect();
    assert_eq!(read(log).left_out, [(LeftOut::Utility, 25_000)].into());
}

proptest! {
    #![proptest_config(seeded(300))]
    #[test]
    fn any_literal_comes_back_from_each_format(value in r#"[a é'",;\\\t\n\[\]{}$=:-]{0,12}"#, form in 0..3) {
        let sql = format!("SELECT '{}'", value.replace('\'', "''"));
        let message = format!("statement: {sql}");
        let entry = match form {
            0 => csv(&message),
            1 => json(&message),
            _ => format!("LOG:  {}\n", message.replace('\n', "\n\t")),
        };
        let capture = read(entry.repeat(2));
        prop_assert_eq!(outline(&capture), [format!("{sql} | 2 | 0 | ")]);
    }

    #[test]
    fn every_call_in_a_mangled_log_is_accounted_for(
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..30_usize, r#"[\x00\t\n\r"',;:$\[\]=@{é\\]{0,3}"#), 0..12),
        packed: bool,
        prefix in prop::option::weighted(0.1, r"(%[-3]?[pqudQ%é]?|[ \[\].]){0,6}"),
    ) {
        let message = "duration: 1 ms  statement: SELECT 'é' FROM \"t\"";
        let prepared = "[4] LOG:  statement: EXECUTE p(1)\n[4] DETAIL:  prepare: PREPARE p AS SELECT $1\n";
        let mut log = [STDERR, &csv(message), &json(message), prepared].concat().into_bytes();
        for (place, length, text) in damage {
            let start = place.index(log.len());
            log.splice(start..log.len().min(start + length), text.bytes());
        }
        let log = if packed { gzip(&log) } else { log };
        if let Ok(capture) = read_with(LogOptions { prefix, encoding: None }, &[&log]) {
            let written: u64 = capture.queries.iter().map(|query| query.calls).sum();
            prop_assert_eq!(written + capture.left_out.values().sum::<u64>(), capture.calls);
        }
    }
}
