//! CSV, views and `planwright.toml` as people and spreadsheets save them.

use planwright_storage::DateOrder::{DayFirst, MonthFirst};
use planwright_storage::DecimalMark::{Comma, Point};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const CLEAN: &str = "id,name,day,at\n\
    1,Zoë,2026-12-31,2026-12-31 14:05:00\n\
    2,Ann,2026-01-02,2026-01-02 00:30:00\n";
const ROWS: [&str; 2] =
    ["1|Zoë|2026-12-31|2026-12-31 14:05:00", "2|Ann|2026-01-02|2026-01-02 00:30:00"];

/// With each line ending, in each encoding.
fn encodings(text: &str) -> Vec<Vec<u8>> {
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        marked.clone().into(),
        text.replace('\n', "\r").into(),
        format!("{}\n", text.trim_end().replace('\n', "\r")).into(),
        text.chars().map(|it| it as u8).collect(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ]
}

#[track_caller]
fn assert_clean(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let (db, shown) = (Db::new(), String::from_utf8_lossy(bytes.as_ref()));
    let sealed = db.seal(&bytes).unwrap_or_else(|error| panic!("{error}\n{shown}"));
    assert_eq!(
        db.schema().to_lowercase(),
        "id bigint, name varchar, day date, at timestamp",
        "{shown}"
    );
    assert_eq!(db.rows(), ROWS, "{shown}");
    sealed.warnings
}

#[test]
fn each_layout_gives_the_clean_rows() {
    assert_eq!(assert_clean(CLEAN), [""; 0]);
    for delimiter in [",", ";", "\t", "|"] {
        for layout in [
            format!("Sales\n{CLEAN}"),
            format!("Sales,,,\n,,,\n{CLEAN}"),
            format!("\n\"Big\" sales of 5\" disks\n\n{CLEAN}"),
            format!("Exported,2026-12-31\nBy,Ann\n\n{CLEAN}"),
            format!("# from the shop\n{CLEAN}"),
            format!("sep=,\n{CLEAN}"),
            format!("sep=,\nSales\n\n{CLEAN}"),
            CLEAN.replace('\n', "\n\n,,,\n \n"),
            format!("{CLEAN}\"\",\"\",\"\",\"\"\n,\n"),
            CLEAN.replace("id,name,day,at", " ID ,Name\u{a0},DAY , \"At \""),
            CLEAN.replace('\n', ",,,,,,\n"),
        ] {
            assert_clean(layout.replace(',', delimiter));
        }
    }
    assert_clean(format!("Sales, north, 2026\n\n{}", CLEAN.replace(',', ";")));
}

#[test]
fn each_encoding_gives_the_clean_rows() {
    for text in [CLEAN.to_owned(), format!("Übersicht\n\n{}", CLEAN.replace(',', ";"))] {
        encodings(&text).into_iter().map(assert_clean).for_each(drop);
    }
}

#[test]
fn each_spelling_of_dates_gives_the_clean_rows() {
    for (last, first) in [
        ("31.12.2026", "02.01.2026"),
        ("31/12/2026", "2/1/2026"),
        ("31-12-2026", "02-01-2026"),
        ("31. 12. 2026", "2. 1. 2026"),
        ("12/31/2026", "1/2/2026"),
        ("31 Dec 2026", "2 January 2026"),
        ("31-DEC-2026", "02-jan-2026"),
        ("Dec 31, 2026", "Jan. 2, 2026"),
        ("December 31 2026", "2026-01-02"),
        ("2026/12/31", "2026/1/2"),
        ("2026.12.31", "2026-Jan-02"),
    ] {
        for (late, early) in
            [(" 14:05", " 0:30"), ("T14:05:00", "T00:30:00.0"), (", 2:05 PM", " 12:30:00am")]
        {
            assert_clean(format!(
                "id;name;day;at\n1;Zoë;{last};{last}{late}\n2;Ann;{first};{first}{early}\n"
            ));
        }
    }
}

#[test]
fn a_late_row_tells_the_order_of_day_and_month() {
    let db = Db::new();
    db.seal(format!("d\n2026-03-04\n{}12/31/2026\n", "01/02/2026\n".repeat(5000))).unwrap();
    assert_eq!(db.rows()[..2], ["2026-03-04", "2026-01-02"]);
    db.seal("{\"d\": \"31 Jan 2027\"}").unwrap();
    assert_eq!(db.rows().last().unwrap(), "2027-01-31");
}

#[test]
fn what_reads_two_ways_is_refused_until_an_option_settles_it() {
    type Set = fn(&mut SealOptions);
    let dates = "a,b\nx,01/01/2026\ny,01/02/2026\n";
    let (title, commas) = ("Staff\nname;city\nAnn;Oslo\n", "a;b\n1,5;1.234\n-1.234,5;2\n");
    let cases: [(&str, &[&str], Set, &[&str]); 11] = [
        (
            dates,
            &["line 3, column b", "--dates"],
            |it| it.dates = Some(DayFirst),
            &["x|2026-01-01", "y|2026-02-01"],
        ),
        (
            dates,
            &["\"01/02/2026\""],
            |it| it.dates = Some(MonthFirst),
            &["x|2026-01-01", "y|2026-01-02"],
        ),
        (
            dates,
            &["--as-text b"],
            |it| it.as_text = vec!["B".into()],
            &["x|01/01/2026", "y|01/02/2026"],
        ),
        (
            commas,
            &["line 2, column a", "--decimal comma"],
            |it| it.decimal = Some(Comma),
            &["1.5|1234", "-1234.5|2"],
        ),
        ("a\n\"1,234\"\n", &["comma or --decimal point"], |it| it.decimal = Some(Point), &["1234"]),
        ("a\n\"1,234\"\n", &["thousands"], |it| it.decimal = Some(Comma), &["1.234"]),
        (
            "a\n\"1,234.5\"\n7\n",
            &["--decimal point"],
            |it| it.decimal = Some(Point),
            &["1234.5", "7.0"],
        ),
        (
            "a\n1,5\n2,5\n",
            &["line 2", "--delimiter"],
            |it| it.decimal = Some(Comma),
            &["1.5", "2.5"],
        ),
        (title, &["line 1 may be the header", "--skip 1"], |it| it.skip = Some(1), &["Ann|Oslo"]),
        (title, &["--skip 0"], |it| it.skip = Some(0), &["name;city", "Ann;Oslo"]),
        ("Ids\n\nid\n1\n", &["--skip 2"], |it| it.skip = Some(2), &["1"]),
    ];
    for (csv, message, set, rows) in cases {
        let db = Db::new();
        assert_mentions(db.seal(csv).expect_err(csv), message);
        db.seal_with(csv, set).unwrap();
        assert_eq!(db.rows(), rows, "{csv}");
    }
}

#[test]
fn an_option_that_the_file_contradicts_is_an_error() {
    let db = Db::new();
    let day_first = db.seal_with("d\n1/2/2026\n12/31/2026\n", |it| it.dates = Some(DayFirst));
    assert_mentions(day_first.unwrap_err(), &["line 3", "\"12/31/2026\" does not fit"]);
    let misspelt = db.seal_with("day\n1\n", |it| it.as_text = vec!["dya".into()]);
    assert_mentions(misspelt.unwrap_err(), &["no column `dya`", "`day`"]);
    assert_mentions(
        db.seal_with("a\n", |it| it.delimiter = Some('é')).unwrap_err(),
        &["--delimiter"],
    );
}

#[test]
fn a_column_that_the_table_has_as_text_stays_as_written() {
    let db = Db::new();
    db.seal("a,b\nx,y\n").unwrap();
    db.seal("a;b\n1,5;01/02/2026\n").unwrap();
    assert_eq!(db.rows(), ["x|y", "1,5|01/02/2026"]);
}

#[test]
fn a_row_of_data_is_never_taken_for_the_header() {
    for csv in [
        "a,b\nx,y,z\nu,v,w\n",
        "a,b\n\nx,y,z\nu,v,w\n",
        "name\nSmith, John\nDoe, Jane\n",
        "31.12.2026;x\n30.12.2026;y\n",
        "Sales\n\n1,2\n3,4\n",
    ] {
        assert!(Db::new().seal(csv).is_err(), "{csv}");
    }
    let db = Db::new();
    db.seal(",name\nx,Ann\ny,Bob\n").unwrap();
    assert_eq!(db.rows(), ["x|Ann", "y|Bob"]);
}

#[test]
fn a_title_or_a_delimiter_in_doubt_is_never_guessed() {
    for (csv, option) in [
        ("Sales\n\nid;name\n1;Ann\n2;Bob\nEnd of report\n", "--skip 2"),
        ("Sales\n\nname;2025;2026\nAnn;1;2\nBob;3;4\n", "--skip 2"),
        ("Sales, north\n\nname,city\nAnn,Oslo\n", "--skip 2"),
        ("Exported,2026-12-31\n,\nname,city\nAnn,Oslo\n", "--skip 2"),
        ("Name;Preis, netto\nA;1,5\nB;2,5\n", "--delimiter"),
        ("A, net;B, net\n1,5;2,5\n", "--delimiter"),
    ] {
        assert_mentions(Db::new().seal(csv).expect_err(csv), &[option]);
    }
}

#[test]
fn an_odd_but_clean_file_keeps_its_rows() {
    for (csv, rows) in [
        (",0\nx,foo\ny,bar\n", ["x|foo", "y|bar"]),
        ("n\r\n1\r2\r", ["1", "2"]),
        ("len 5\"\r\n1\r\n2\r\n", ["1", "2"]),
        ("name,city\n\nAnn,Oslo\n\nBob,Rome\n", ["Ann|Oslo", "Bob|Rome"]),
    ] {
        let db = Db::new();
        db.seal(csv).expect(csv);
        assert_eq!(db.rows(), rows, "{csv}");
    }
}

#[test]
fn a_decimal_comma_holds_for_every_value() {
    let (db, comma) = (Db::new(), |it: &mut SealOptions| it.decimal = Some(Comma));
    assert_mentions(db.seal_with("a\n1.234\n12.50\n", comma).unwrap_err(), &["line 3", "point"]);
    db.seal("a,b\nx,0.5\n").unwrap();
    db.seal_with("a;b\ny;1.234\nz; \n", comma).unwrap();
    assert_eq!(db.rows(), ["x|0.5", "y|1234.0", "z|NULL"]);
}

#[test]
fn what_was_left_out_or_assumed_is_told() {
    let warnings = |csv: &[u8]| Db::new().seal(csv).unwrap().warnings.concat();
    assert_mentions(warnings(b"Sales\n\na,b\n1,2\n"), &["input: line 3 is the header"]);
    assert_mentions(warnings(b"a,b\n,\n1,2\n,\n"), &["left out: 2", "--keep-empty-rows"]);
    assert_mentions(warnings(b"a\nZo\xeb\n"), &["Windows-1252"]);
    assert_mentions(warnings(b"a\n1\n007\n2\n"), &["a is VARCHAR, because line 3 has \"007\""]);
    assert_mentions(warnings(b"{\"a\":\"12\"}"), &["a is VARCHAR", "in quotes"]);
    let db = Db::new();
    db.seal_with("a,b\n1,2\n,\n", |it| it.keep_empty_rows = true).unwrap();
    assert_eq!(db.rows(), ["1|2", "NULL|NULL"]);
}

#[test]
fn a_file_that_is_no_csv_is_named() {
    assert_mentions(Db::new().seal(b"PK\x03\x04\x14\0").unwrap_err(), &["workbook"]);
    assert_mentions(Db::new().seal("```csv\na\n1\n```\n").unwrap_err(), &["Markdown"]);
}

#[test]
fn utf16_without_a_byte_order_mark_needs_its_encoding() {
    let orders = [u16::to_le_bytes, u16::to_be_bytes];
    for (order, encoding) in orders.into_iter().zip(["utf-16le", "utf-16be"]) {
        let (db, bytes) = (Db::new(), Vec::from_iter(CLEAN.encode_utf16().flat_map(order)));
        let refusal = db.seal(&bytes).unwrap_err();
        assert_mentions(refusal, &["line 1", "UTF-16 without a byte order mark", "--encoding"]);
        db.seal_with(&bytes, |it| it.encoding = Some(encoding.into())).unwrap();
        assert_eq!(db.rows(), ROWS);
    }
}

#[test]
fn the_last_row_of_a_long_file_tells_its_encoding() {
    let ascii = format!("a\n{}", "plain words\n".repeat(30_000));
    for last in ["Zoë".as_bytes(), b"Zo\xeb"] {
        let db = Db::new();
        db.seal([ascii.as_bytes(), last].concat()).unwrap();
        assert_eq!(db.rows().last().unwrap(), "Zoë");
    }
    let cyrillic = Db::new().seal([ascii.as_bytes(), b"\xcc\xee\xf1\xea\xe2\xe0"].concat());
    assert_mentions(cyrillic.unwrap_err(), &["line 30002", "windows-1251"]);
}

#[test]
fn a_view_reads_the_same_however_it_is_saved() {
    let script = "\\set ON_ERROR_STOP on\nSELECT 'Zoë'\nFROM t \\g\n";
    for form in encodings(script) {
        let db = Db::new();
        db.put("views/Größe 1.SQL", form);
        let found = Folder::open(&db.path(""), 0).unwrap().find("größe 1").unwrap();
        let Some(Entry::View { sql, .. }) = found else { panic!("there is no view") };
        assert_eq!(sql, " \nSELECT 'Zoë'\nFROM t ;\n");
    }
}

#[test]
fn the_settings_read_the_same_however_they_are_saved() {
    for form in encodings("# Zoë's\n[tables.t]\nintegers = ['größe']\n") {
        let db = Db::new();
        db.put("planwright.toml", form);
        db.seal("größe\n1\n").unwrap();
        assert_eq!(db.schema(), "größe VARCHAR");
    }
}

#[test]
fn a_slip_in_the_settings_is_named() {
    for (line, cause) in [
        ("integers = [“value”]", "curly quote"),
        ("integers\u{a0}= ['value']", "U+00A0"),
        ("location = \"C:\\Users\\ann\"", "Windows path"),
        ("Integer = ['value']", "the nearest valid one is `integers`"),
        ("```", "Markdown"),
    ] {
        let db = Db::new();
        db.put("planwright.toml", format!("[tables.t]\n{line}\n"));
        assert_mentions(db.refusal(), &["planwright.toml, line 2", cause]);
    }
}

#[rustfmt::skip]
const PARTS: &[&str] = &[
    ",", ",", ";", "\t", "\n", "\n", "\n", "\r", "\"", " ", "a", "b", "é", "#", "1", "12", "31", "234", "2026", ".",
    "/", "-", ":", "Dec", "pm", "e", "sep=", "a,b\n", "1/2/2026", "\u{a0}",
];

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 100,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_text_is_sealed_or_refused_and_no_row_is_invented(
        parts in prop::collection::vec(select(PARTS), 0..24),
        decimal in select(&[None, Some(Comma), Some(Point)][..]),
    ) {
        let (db, csv) = (Db::new(), parts.concat());
        match db.seal_with(&csv, |it| it.decimal = decimal) {
            Ok(sealed) => {
                prop_assert!(sealed.rows as usize <= csv.replace("\r\n", "\n").matches(['\n', '\r']).count());
                prop_assert_eq!(db.rows().len() as u64, sealed.rows);
            }
            Err(error) => prop_assert!(!error.cause().contains("internal"), "{error}"),
        }
    }

    /// With a title or without, any table comes back whole or is refused.
    #[test]
    fn a_written_table_is_never_misread(
        table in (2..5_usize).prop_flat_map(|width| {
            let cell = "[ab][ab,;|\t\"\n ]{0,3}|[1-9]|";
            prop::collection::vec(prop::collection::vec(cell, width), 1..5)
        }),
        delimiter in select(&[",", ";", "\t", "|"][..]),
        title in select(&["", "", "", "Sales\n", "Sales, north\n\n", "\n"][..]),
        ending in select(&["\n", "\r\n"][..]),
    ) {
        let quoted = |cell: &String| match cell.contains(delimiter) || cell.contains(['"', '\n']) {
            true => format!("\"{}\"", cell.replace('"', "\"\"")),
            false => cell.clone(),
        };
        let header: Vec<String> = (0..table[0].len()).map(|index| format!("c{index}")).collect();
        let line = |row: &Vec<String>| row.iter().map(quoted).collect::<Vec<_>>().join(delimiter) + ending;
        let csv = format!("{title}{}{}", line(&header), table.iter().map(line).collect::<String>());
        let shown = |row: &Vec<String>| {
            row.iter().map(|it| if it.is_empty() { "NULL" } else { it }).collect::<Vec<_>>().join("|")
        };
        let expected: Vec<String> = table.iter().filter(|row| !row.concat().is_empty()).map(shown).collect();
        let db = Db::new();
        let as_written = |options: &mut SealOptions| (options.as_text, options.all_data) = (header.clone(), true);
        match db.seal_with(&csv, as_written) {
            Ok(_) => prop_assert_eq!(db.rows(), expected, "{:?}", csv),
            // A header above an empty row looks just like a title.
            Err(error) => prop_assert!((title.contains("Sales") || table[0].concat().is_empty()) && error.next().contains("--skip"), "{csv:?}: {error}"),
        }
    }

    #[test]
    fn a_date_comes_back_or_is_refused_as_ambiguous(
        dates in prop::collection::vec((1000..=9999, 1..=12, 1..=28), 1..4),
        gap in select(&["/", ".", "-"][..]),
        is_day_first: bool,
    ) {
        let spelt = |&(year, month, day): &(i32, i32, i32)| match is_day_first {
            true => format!("{day}{gap}{month}{gap}{year}\n"),
            false => format!("{month:02}{gap}{day:02}{gap}{year}\n"),
        };
        let db = Db::new();
        let sealed = db.seal(format!("d\n{}", dates.iter().map(spelt).collect::<String>()));
        let is_clear = dates.iter().any(|it| it.2 > 12) || dates.iter().all(|it| it.1 == it.2);
        prop_assert_eq!(sealed.is_ok(), is_clear);
        if is_clear {
            let plain = dates.iter().map(|(year, month, day)| format!("{year}-{month:02}-{day:02}"));
            prop_assert_eq!(db.rows(), plain.collect::<Vec<_>>());
        }
    }
}
