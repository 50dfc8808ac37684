use std::fs;

use planwright_engine::{Engine, Options, Query};
use serde_json::{Value, json};

use super::*;

fn engine(folder: &Path) -> Engine {
    Engine::open(folder, Options::default()).unwrap()
}

/// The output, and each warning.
fn written(query: Query, format: Format, null: Option<&str>) -> (String, String) {
    let (folder, mut out) = (tempfile::tempdir().unwrap(), Vec::new());
    let engine = engine(folder.path());
    let warnings = to_stream(engine.query(query.as_text()).unwrap(), format, null, &mut out);
    (String::from_utf8(out).unwrap(), warnings.unwrap().iter().map(Problem::to_string).collect())
}

fn text(sql: &str, format: Format) -> String {
    written(Query::new(sql), format, None).0
}

fn save(engine: &Engine, sql: &str, path: &Path) -> Result<Vec<Problem>, Error> {
    let format = Format::of_file(path).unwrap_or(Format::Parquet);
    let query = if format == Format::Parquet { Query::new(sql) } else { Query::new(sql).as_text() };
    to_file(&|| engine.query(query.clone()), format, None, path)
}

#[test]
fn each_format_keeps_text_null_and_digits_apart() {
    let big = "1267650600228229401496703205376";
    let awkward = &format!(
        "SELECT 'a,\"b\"' AS t, '' AS e, NULL::INT AS n, 0.5::DECIMAL(2, 2) AS d, {big} AS h, true AS t"
    );
    let csv = format!("t,e,n,d,h,t\n\"a,\"\"b\"\"\",\"\",,.50,{big},true\n");
    assert_eq!(text(awkward, Format::Csv), csv);
    let nulls = written(Query::new("SELECT NULL, 'NULL' AS t"), Format::Csv, Some("NULL"));
    assert_eq!(nulls.0, "NULL,t\nNULL,\"NULL\"\n");
    assert_eq!(
        serde_json::from_str::<Value>(&text(awkward, Format::Json)).unwrap(),
        json!([{"t": "a,\"b\"", "e": "", "n": null, "d": 0.5, "h": big, "t_1": true}])
    );
    assert_eq!(text("SELECT 1 WHERE false", Format::Json), "[]\n");
    assert_eq!(text("FROM range(2) t(n)", Format::Jsonl), "{\"n\":0}\n{\"n\":1}\n");
    let table = text("SELECT 'x' || chr(27) AS name, 12 AS n, NULL::TEXT AS t", Format::Table);
    assert_eq!(table, "name   n  t\n----  --  ----\nx     12  NULL\n(1 row)\n");
}

#[test]
fn csv_stays_exact_and_says_when_a_spreadsheet_would_run_it() {
    for text in ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "\t=1", "＝1", "a;=1+1"] {
        let query = Query::new(format!("SELECT 1 AS n, '{text}' AS note"));
        let (csv, warning) = written(query, Format::Csv, None);
        assert_eq!(csv, format!("n,note\n1,{text}\n"));
        assert!(warning.contains("as a formula: 1 cell, row 1 of column note"), "{warning}");
    }
    let warning = |sql: &str, format| written(Query::new(sql), format, None).1;
    let header = warning("SELECT 1 AS \"=A1\" WHERE false", Format::Csv);
    assert!(header.contains("1 cell, the name of column =A1"), "{header}");
    let late = "SELECT CASE WHEN n < 9000 THEN 'x' ELSE '=' || n END AS s FROM range(9002) t(n)";
    assert!(warning(late, Format::Csv).contains("2 cells, beginning with row 9001 of column s"));

    let harmless = "SELECT -1 AS a, -1.5e300 AS b, '-5' AS c, '+1.5' AS d, '-' AS e, 'a=b@c' AS f";
    assert_eq!(warning(harmless, Format::Csv), "");
    assert_eq!(warning("SELECT '=1' AS s", Format::Json), "");
}

#[test]
fn an_integer_of_39_digits_reaches_parquet_from_any_row() {
    let folder = tempfile::tempdir().unwrap();
    let (engine, wide) = (engine(folder.path()), format!("1{:038}", 0));
    let wide_from = |row, path: &Path| {
        let sql = format!("SELECT (n >= {row})::HUGEINT * {wide} AS h FROM range(20000) t(n)");
        save(&engine, &sql, path)
    };
    for row in [0, 19_999] {
        let warnings = wide_from(row, &folder.path().join(format!("wide{row}.parquet"))).unwrap();
        assert!(warnings[0].cause.contains("DuckDB reads it as DOUBLE"));
        let sql = format!("SELECT count(*) n, count(*) FILTER (h > 0) w, max(h) h FROM wide{row}");
        let (rows, mut out) = (engine.query(Query::new(sql).as_text()).unwrap(), Vec::new());
        to_stream(rows, Format::Csv, None, &mut out).unwrap();
        assert_eq!(out, format!("n,w,h\n20000,{},{wide}\n", 20_000 - row).as_bytes());
    }
    let error = wide_from(19_999, Path::new("/dev/null")).unwrap_err();
    assert!(error.cause().contains("a value of h has 39 digits"));
}

#[test]
fn what_a_sheet_cannot_hold_is_refused_and_the_file_stays() {
    let folder = tempfile::tempdir().unwrap();
    let (engine, path) = (engine(folder.path()), folder.path().join("o.XLSX"));
    save(&engine, "SELECT NULL AS n FROM range(1048575)", &path).unwrap();
    let before = fs::read(&path).unwrap();
    for (sql, cause) in [
        ("SELECT NULL AS n FROM range(1048576)", "1,048,575 rows"),
        ("SELECT 1, repeat('x', 32768)", "32,767 characters, and row 1 of column 2"),
    ] {
        let error = save(&engine, sql, &path).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.cause().contains(cause), "{error}");
        assert!(fs::read(&path).unwrap() == before);
    }
}
