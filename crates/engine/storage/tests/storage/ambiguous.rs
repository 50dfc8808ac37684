//! What can be read in two ways is refused with its line, and the option that is named settles it.

use planwright_storage::DecimalMark::{Comma, Point};
use planwright_storage::JsonLayout;

use super::*;

type Set = fn(&mut SealOptions);

#[track_caller]
fn assert_settled(input: &str, message: &[&str], set: impl Fn(&mut SealOptions), rows: &[&str]) {
    let db = Db::new();
    assert_mentions(db.seal(input).expect_err(input), message);
    assert!(!db.path("t").exists());
    db.seal_with(input, set).unwrap_or_else(|error| panic!("{input}: {error}"));
    assert_eq!(db.rows(), rows, "{input}");
}

#[test]
fn a_last_row_of_totals_is_found_in_any_language() {
    for label in ["Total", "Gesamt", "Итого", "合計", "Xyz:", "", "Iyo yonke"] {
        let csv = format!("item,amount\na,10\nb,20\n{label},30\n");
        assert_settled(
            &csv,
            &["line 4", "--skip-last 1"],
            |it| it.skip_last = 1,
            &["a|10", "b|20"],
        );
        let csv = format!("item,amount\nApple,15\nPear,27\n{label},42\n");
        let rows = ["Apple|15", "Pear|27"];
        assert_settled(&csv, &["line 4", "--skip-line 4"], |it| it.skip_lines = vec![4], &rows);
    }
    let rows = ["Ann|15", "Bob|27", "Eve|42"];
    assert_settled(
        "a,b\nAnn,15\nBob,27\nEve,42\n",
        &["--all-data"],
        |it| it.all_data = true,
        &rows,
    );
}

#[test]
fn totals_and_notes_are_found_wherever_they_stand() {
    for (csv, lines) in [
        ("a,b\nKaikki,7259\nOulu,1234\nPori,6025\n", "2"),
        ("a,b\nAnn,12.33\nBob,12.33\nEve,12.33\nWszyscy,37.00\n", "5"),
        ("n\n15\n27\n31\n73\n", "5"),
        ("id,a,b\n1,x,5\n2,y,-9\nAlle,,-4\n", "4"),
        ("a,b\nAnn,1\nBob,5\nTotal,90\n", "4"),
        ("a,b\nAnn,1\nBob,5\nMoyenne,3\n", "4"),
        ("a,b\nAnn,10\nBob,25\nCy,14\nMittelwert,16.33\n", "5"),
        ("a,b,c\nNorth,1,2\nSouth,2,4\nAll,3,6\n", "4"),
        ("a,b\nAnn,10\nBob,25\nTotal,\n", "4"),
        ("a,b\nAnn,Rome\nBob,Oslo\nTotal,2\n", "4"),
        (
            "a,b,c\nN,Ann,0\nN,Subtotal,0\nS,Bob,4\nS,Subtotal,4\nW,Cy,7\nW,Subtotal,7\nE,Ida,1\n",
            "5,7",
        ),
        ("a,b\nAnn,15\nBob,27\nNord,42\nEve,11\nIda,8\nSud,19\nTout,61\n", "4,7,8"),
        ("a,b\nAnn,1\nBob,4\nSumme Nord,5\nEve,11\n", "4"),
        ("a,b\nAnn,15\nBob,27\nAlle,42\n,\nQuelle: Amt,\n", "4,6"),
        ("a,b\nx,u\ny,v\n* estimated,\n", "4"),
        ("a,b\nx,u\n\u{feff}a,b\ny,v\n", "3"),
    ] {
        let db = Db::new();
        assert_mentions(db.seal(csv).expect_err(csv), &[&format!("--skip-line {lines},")]);
        let lines: Vec<u64> = lines.split(',').map(|line| line.parse().unwrap()).collect();
        let sealed = db.seal_with(csv, |it| it.skip_lines = lines.clone()).expect(csv);
        let rows = csv.lines().skip(1).filter(|line| *line != ",").count();
        assert_eq!(sealed.rows as usize, rows - lines.len(), "{csv}");
    }
    let json = r#"[{"a":"x","b":15},{"a":"y","b":27},{"a":"Razem","b":42}]"#;
    assert_settled(json, &["--skip-last 1"], |it| it.skip_last = 1, &["x|15", "y|27"]);
    let long: String = (0..9000).map(|n| format!("item {n},{}.5\n", n % 2)).collect();
    assert_mentions(Db::new().seal(format!("a,b\n{long}item x,9000\n")).unwrap_err(), &["9002"]);
    let spelt = Db::new().seal_with("a;b\nAa;1.000,5\nBb;2,25\nCc;1.002,75\n", |it| {
        it.decimal = Some(Comma);
    });
    assert_mentions(spelt.unwrap_err(), &["line 4 looks like totals"]);
}

#[test]
fn honest_files_need_no_option() {
    let powers: String = (0..20).map(|power| format!("{}\n", 1 << power)).collect();
    for (input, schema) in [
        ("item,amount\na,10\nb,20\nc,30\n", "VARCHAR BIGINT"),
        ("name,n,note\nAnn,1,x\nBob,2,y\nCarol,3,\n", "VARCHAR BIGINT VARCHAR"),
        ("id,n\n1,15\n2,27\n3,42\n", "BIGINT BIGINT"),
        ("day,n\n2026-01-01,15\n2026-01-02,27\n2026-01-03,42\n", "DATE BIGINT"),
        ("firm,n\nShell,30\nBP,20\nTotal,7\n", "VARCHAR BIGINT"),
        ("who,n\nAnn,15\nBob,27\nEve,42\nIda,9\n", "VARCHAR BIGINT"),
        ("id,rating,n\n1,good,3\n2,average,3\n3,average,5\n4,average,1\n", "BIGINT VARCHAR BIGINT"),
        ("who,rating,n\nAnn,good,5\nBob,poor,1\nCy,average,3\n", "VARCHAR VARCHAR BIGINT"),
        ("item,n,sum\nPen,2,39.98\nPen,3,59.97\nPen,5,99.95\nInk,1,4\n", "VARCHAR BIGINT DOUBLE"),
        ("item,n\nDim sum,2\nTea,5\nDim sum,7\n", "VARCHAR BIGINT"),
        ("version\n1.0\n1.1\n2.0\n2.1\n3.0\n1.0.1\n1.0.2\n2.0.1\n2.1.1\n", "VARCHAR"),
        ("place\n1st\n2nd\n", "VARCHAR"),
        ("word\nnone\ntotal\n", "VARCHAR"),
        (
            "zip,phone,hash,house\n94110,5551234567,1234567,12\n94110-1234,555-123-4567,a3f9c21,12a\n",
            "VARCHAR VARCHAR VARCHAR VARCHAR",
        ),
        (
            "a,b,c,d\nE11.65,v1.10,-,NA\nR10.13,v1.11,-,EU\nJ45.90,v2.00,-,NA\n",
            "VARCHAR VARCHAR VARCHAR VARCHAR",
        ),
        ("who,n\nAnn,5\nBob,-5\nEve,0\nMary Ann,\n", "VARCHAR BIGINT"),
        (&format!("n\n{powers}"), "BIGINT"),
        ("a,b\nx,1.234\ny,12.500\n", "VARCHAR DOUBLE"),
        ("a;b\n0.5;1.234\n2;12.125\n", "DOUBLE DOUBLE"),
        (
            "zip,sku,phone\n10115,1001,+4670123456\n02134,1007,+4670123457\n75001,A17,\n",
            "VARCHAR VARCHAR VARCHAR",
        ),
        (
            "size,seat,room\nS,5A,Room 1\nM,5B,Room 2\nL,6C,Room 3\n42,7D,Room 4\n",
            "VARCHAR VARCHAR VARCHAR",
        ),
        ("version,ip,sex\n1.2.10,10.0.0.1,F\n1.3.11,10.0.0.2,F\n", "VARCHAR VARCHAR VARCHAR"),
        ("title\n3 Idiots\nAlien\nHeat\n1917\nUp\n", "VARCHAR"),
        ("at\n2026-01-01\n2026-01-01 10:00\n", "TIMESTAMP"),
        (r#"{"id":"12","tags":["a"],"at":{"x":1}}"#, "VARCHAR VARCHAR VARCHAR"),
        (r#"[{"id":1,"items":[{"a":1}]}]"#, "BIGINT VARCHAR"),
    ] {
        let db = Db::new();
        db.seal(input).unwrap_or_else(|error| panic!("{input}: {error}"));
        let table = db.table().unwrap();
        let types = table.info.columns.iter().map(|it| it.ty.clone().unwrap().to_string());
        assert_eq!(types.collect::<Vec<_>>().join(" "), schema, "{input}");
    }
}

#[test]
fn a_row_of_units_is_refused_in_a_new_table_and_in_an_old_one() {
    for unit in ["kg", "[кг]", "千克", "m2", "M3", "1000 t", "%"] {
        let csv = format!("item,weight\n,{unit}\na,9\nb,100\n");
        let message = ["line 2, column weight", "--skip-line"];
        assert_settled(&csv, &message, |it| it.skip_lines = vec![2], &["a|9", "b|100"]);
        let db = Db::new();
        db.seal("item,weight\nz,1\n").unwrap();
        assert_mentions(db.seal(&csv).unwrap_err(), &message);
    }
    let astray = Db::new().seal_with("a\n1\n", |it| it.skip_lines = vec![7]);
    assert_mentions(astray.unwrap_err(), &["no row begins on line 7"]);
}

#[test]
fn a_word_among_numbers_or_dates_is_refused() {
    for word in ["n/a", "k. A.", "н/д", "-", "#DIV/0!", "about 7"] {
        let null = |it: &mut SealOptions| it.nulls = vec![word.into()];
        let csv = format!("a\n1.5\n{word}\n20\n");
        assert_settled(&csv, &["line 3, column a", "--null"], null, &["1.5", "NULL", "20.0"]);
        let json = format!("{{\"a\":1}}\n{{\"a\":\"{word}\"}}\n");
        assert_settled(&json, &["line 2, column a", "--null"], null, &["1", "NULL"]);
        let dates = format!("a\n31.12.2026\n{word}\n");
        assert_settled(&dates, &["line 3", "not a date"], null, &["2026-12-31", "NULL"]);
    }
    assert_mentions(Db::new().seal("a\n-\n?\n-\n2.5\n").unwrap_err(), &["line 2", "--null -"]);
    for values in ["5\nn/a\nNULL", "1\nn/a\n2\nN/A\n3\n-\n4\nnull", "0.5\n<1\n2\n<2\n3\n>9\n4\n<5"]
    {
        assert_mentions(
            Db::new().seal(format!("a\n{values}\n")).unwrap_err(),
            &["line 3", "--null"],
        );
    }
    let late = format!("a,b\n{}x,5\n", "x,NA\n".repeat(5000));
    assert_mentions(Db::new().seal(late).unwrap_err(), &["line 2, column b", "--null NA"]);
    let db = Db::new();
    let files = [db.put("../one", "a\n1\n2\n"), db.put("../other", "a\nn/a\n")];
    assert_mentions(db.seal_files(&files).unwrap_err(), &["other: line 2", "all the files"]);
}

#[test]
fn a_column_of_null_words_alone_does_not_make_later_numbers_text() {
    let (db, csv) = (Db::new(), "a,b\nx,n/a\ny,n/a\n");
    assert_mentions(db.seal(csv).unwrap_err(), &["line 2, column b", "--null n/a"]);
    db.seal_with(csv, |it| it.nulls = vec!["n/a".into()]).unwrap();
    db.seal("a,b\nz,1.50\n").unwrap();
    assert_eq!(db.rows(), ["x|NULL", "y|NULL", "z|1.5"]);
}

#[test]
fn a_date_that_cannot_be_read_for_sure_is_refused() {
    for (values, line) in [
        (["2026-02-28", "2026-02-30"], "line 3"),
        (["31.12.2026", "31.02.2026"], "line 3"),
        (["31/12/2026", "12/31/2026"], "line 3"),
        (["01/02/26", "03/04/26"], "line 2"),
        (["3 Dez 2026", "4 Okt 2026"], "line 2"),
        (["2026年1月2日", "2026年1月3日"], "line 2"),
    ] {
        let csv = format!("the day\n{}\n", values.join("\n"));
        let set: Set = |it| it.as_text = vec!["the day".into()];
        assert_settled(&csv, &[line, "--as-text 'the day'"], set, &values);
    }
    let times = "at\n2026-01-02 10:00:00+01:00\n2026-01-02 10:00:00\n";
    let rows = ["2026-01-02 09:00:00+00", "2026-01-02 10:00:00+00"];
    assert_settled(times, &["line 3", "--timezone UTC"], |it| it.times_are_utc = true, &rows);
}

#[test]
fn a_number_with_a_unit_is_refused() {
    for (one, other, unit) in [
        ("$9.50", "-$1,200.25", "$"),
        ("9,50 €", "-1.200,25 €", "€"),
        ("R$ 9,50", "R$ -1200,25", "R$"),
        ("USD 9.50", "(USD 1200.25)", "USD"),
        ("9.5%", "-1200.25%", "%"),
        ("Rs. 9.5", "Rs. -1200.25", "Rs."),
        ("RM9.50", "-RM1200.25", "RM"),
        ("R9.50", "-R1200.25", "R"),
        ("MXN 9.5", "MXN -1200.25", "MXN"),
        ("9.5 dollars", "-1200.25 dollars", "dollars"),
        ("9.5 kg", "-1200.25", "kg"),
        ("9.5円", "−1200.25円", "円"),
    ] {
        let set = |it: &mut SealOptions| it.units = vec![unit.into()];
        let (message, rows) = (["line 2, column b", "--unit", unit], ["x|9.5", "y|-1200.25"]);
        assert_settled(&format!("a;b\nx;{one}\ny;{other}\n"), &message, set, &rows);
        let json = format!("\n[{{\"a\":\"x\",\"b\":\"{one}\"}},{{\"a\":\"y\",\"b\":\"{other}\"}}]");
        assert_settled(&json, &message, set, &rows);
    }
    assert_mentions(Db::new().seal("a\n$5\n€7\n").unwrap_err(), &["one unit", "--as-text"]);
    for values in [
        "kr 950\nkr 100",
        "$ 9.50\n$ -",
        "$9.5K\n$1.2M",
        "9.5K\n1.2M",
        "500g\n2kg",
        "CHF 9.50\nCHF 100.–",
    ] {
        assert_mentions(Db::new().seal(format!("a\n{values}\n")).unwrap_err(), &["--as-text a"]);
    }
    let two_way = Db::new().seal_with("a\n€1.250\n", |it| it.units = vec!["€".into()]);
    assert_mentions(two_way.unwrap_err(), &["--decimal comma"]);
}

#[test]
fn a_number_in_another_notation_is_refused() {
    for number in ["(1234.5)", "1234.5-", "−1234.5", "-1 234.5", "－１２３４．５", "-١٢٣٤٫٥"]
    {
        let (csv, rows) = (format!("a\n+7\n{number}\n"), ["7.0", "-1234.5"]);
        assert_settled(&csv, &["line 2", "--decimal point"], |it| it.decimal = Some(Point), &rows);
    }
    for (input, rows) in [
        ("a\n\"12,34,567\"\n8\n", ["1234567", "8"]),
        ("{\"a\":\"9.50\"}\n{\"a\":\"8\"}", ["9.5", "8.0"]),
        ("{\"a\":9}\n{\"a\":\"8\"}", ["9", "8"]),
    ] {
        assert_settled(input, &["--decimal point"], |it| it.decimal = Some(Point), &rows);
    }
}

#[test]
fn a_point_that_may_group_thousands_is_refused() {
    for (csv, grouped, decimal) in [
        ("a;b\nx;1.234\ny;2.345\n", ["x|1234", "y|2345"], ["x|1.234", "y|2.345"]),
        ("a\tb\nx\t1.234\ny\t7\n", ["x|1234", "y|7"], ["x|1.234", "y|7.0"]),
        ("b\n12.500\n750\n", ["12500", "750"], ["12.5", "750.0"]),
        (
            "a,b\n31.12.2026,1.234\n,2\n",
            ["2026-12-31|1234", "NULL|2"],
            ["2026-12-31|1.234", "NULL|2.0"],
        ),
    ] {
        let message = ["line 2, column b", "--decimal comma", "--decimal point"];
        assert_settled(csv, &message, |it| it.decimal = Some(Comma), &grouped);
        assert_settled(csv, &message, |it| it.decimal = Some(Point), &decimal);
    }
    let db = Db::new();
    db.seal("b\n750\n").unwrap();
    assert_mentions(db.seal("b\n2.000\n").unwrap_err(), &["line 2", "--decimal comma"]);
}

#[test]
fn a_renamed_column_is_refused() {
    let db = Db::new();
    db.seal("id,amount\n1,10\n").unwrap();
    let (renamed, rename) = ("id,Betrag €\n2,20\n", "--rename 'Betrag €=amount'");
    assert_mentions(db.seal(renamed).unwrap_err(), &["line 1", rename, "--new-columns"]);
    assert_mentions(db.seal("{\"id\":2,\"sum\":3}").unwrap_err(), &["--rename"]);
    let parquet = db.parquet("../in.parquet", &[("id", integers([2])), ("sum", integers([3]))]);
    assert_mentions(db.seal_files(&[parquet]).unwrap_err(), &["in.parquet", "--rename"]);
    let twice = db.seal_with(renamed, |it| it.renames = vec![("betrag €".into(), "id".into())]);
    assert_mentions(twice.unwrap_err(), &["two columns are named id"]);
    db.seal_with(renamed, |it| it.renames = vec![("betrag €".into(), "amount".into())]).unwrap();
    db.seal_with("id,fee\n3,5\n", |it| it.new_columns = true).unwrap();
    assert_mentions(db.seal("id\n4\n").unwrap().warnings.concat(), &["lacks amount, fee"]);
    assert_eq!(db.rows(), ["1|10|NULL", "2|20|NULL", "3|NULL|5", "4|NULL|NULL"]);

    let db = Db::new();
    let files = [db.put("../one", "a,b\nx,y\n"), db.put("../headless", "u,v\nw,z\n")];
    assert_mentions(db.seal_files(&files).unwrap_err(), &["headless: line 1", "--new-columns"]);
    let set: Set = |it| it.renames = vec![("amount_eur".into(), "amount".into())];
    assert_settled("{\"amount\":1}\n{\"amount_eur\":5}", &["line 2", "--rename"], set, &["1", "5"]);
}

#[test]
fn optional_keys_of_json_come_and_go() {
    let db = Db::new();
    db.seal("{\"id\":1,\"button\":\"ok\"}\n{\"id\":2}").unwrap();
    db.seal("{\"id\":3}\n{\"id\":4,\"url\":\"/\"}").unwrap();
    assert_eq!(db.rows(), ["1|ok|NULL", "2|NULL|NULL", "3|NULL|NULL", "4|NULL|/"]);
    let alike = db.seal("{\"id\":5,\"page_url\":\"/\"}\n{\"id\":6}");
    assert_mentions(alike.unwrap_err(), &["--rename 'page_url=url'"]);
    let in_every_row = db.seal("{\"id\":5,\"link\":\"/\"}\n{\"id\":6,\"link\":null}");
    assert_mentions(in_every_row.unwrap_err(), &["the new column link"]);
}

#[test]
fn a_file_of_json_lines_may_have_one_row_of_objects_but_no_table() {
    let db = Db::new();
    let table = db.put("../a.jsonl", r#"{"a":{"0":1,"1":5}}"#);
    assert_mentions(db.seal_files(&[table]).unwrap_err(), &["--orient columns"]);
    db.seal_files(&[db.put("../b.jsonl", r#"{"user":{"id":1},"from":{"ip":"x"}}"#)]).unwrap();
    assert_eq!(db.rows(), [r#"{"id":1}|{"ip":"x"}"#]);
}

#[test]
fn a_table_in_one_json_object_is_refused() {
    let under = |key: &str| JsonLayout::Under(key.into());
    let (plain, labelled) = (["1|x", "5|NULL"], ["p|1|x", "q|5|NULL"]);
    for (json, option, layout, rows) in [
        (
            r#"{"a":{"0":1,"1":5},"b":{"0":"x","1":null}}"#,
            "--orient columns",
            JsonLayout::Columns,
            plain,
        ),
        (
            r#"{"a":{"p":1,"q":5},"b":{"p":"x","q":null}}"#,
            "--orient columns",
            JsonLayout::Columns,
            labelled,
        ),
        (r#"{"a":[1,5],"b":["x",null]}"#, "--orient columns", JsonLayout::Columns, plain),
        (r#"{"0":{"a":1,"b":"x"},"1":{"a":5}}"#, "--orient index", JsonLayout::Index, plain),
        (
            r#"{"ok":1,"in":{"rows":[{"a":1,"b":"x"},{"a":5}]}}"#,
            "--rows-in in.rows",
            under("in.rows"),
            plain,
        ),
        (
            r#"{"name":"a","index":["p","q"],"data":[1,5]}"#,
            "--rows-in data",
            under("data"),
            ["p|1", "q|5"],
        ),
        (r#"{"0":1,"1":5}"#, "--orient index", JsonLayout::Index, ["1", "5"]),
        (r#"{"n":2,"items":[{"a":1,"b":"x"},{"a":5}]}"#, "--rows-in items", under("items"), plain),
        (
            r#"{"columns":["a","b"],"index":["p","q"],"data":[[1,"x"],[5,null]]}"#,
            "--rows-in data",
            under("data"),
            labelled,
        ),
    ] {
        assert_settled(
            json,
            &["line 1", option],
            |it| it.json_layout = Some(layout.clone()),
            &rows,
        );
    }
    let one_row: Set = |it| it.json_layout = Some(JsonLayout::Records);
    assert_settled(r#"{"a":[1],"b":{}}"#, &["--orient records"], one_row, &["[1]|{}"]);
    let ragged = Db::new().seal_with("{\"a\":{\"p\":1},\n\"b\":{\"q\":2}}", |it| {
        it.json_layout = Some(JsonLayout::Columns);
    });
    assert_mentions(ragged.unwrap_err(), &["line 2: b is not a column"]);
}

#[test]
fn text_that_is_not_western_needs_its_encoding() {
    for (bytes, encoding, text) in [
        (&b"a\n\xcc\xee\xf1\xea\xe2\xe0\n"[..], "windows-1251", "Москва"),
        (b"a\n\x93\x8c\x8b\x9e\n", "shift_jis", "東京"),
        (b"a\nWroc\xb3aw\n", "windows-1250", "Wrocław"),
        (b"a\nDvo\xf8\xe1k\n", "windows-1250", "Dvořák"),
        (b"a\nY\xfdlmaz\n", "windows-1254", "Yılmaz"),
        (b"a\nM\x9fnchen\n", "macintosh", "München"),
    ] {
        let db = Db::new();
        assert_mentions(db.seal(bytes).unwrap_err(), &["line 2", "--encoding"]);
        let wrong = db.seal_with(bytes, |it| it.encoding = Some("utf-8".into()));
        assert_mentions(wrong.unwrap_err(), &["line 2 is not in the encoding"]);
        db.seal_with(bytes, |it| it.encoding = Some(encoding.into())).unwrap();
        assert_eq!(db.rows(), [text]);
    }
}

#[test]
fn western_text_needs_no_encoding() {
    for text in [
        "Tromsø",
        "naïve",
        "São João",
        "Muñoz",
        "Þórður",
        "up to £5",
        "in m³",
        "a ––––",
        "Crème brûlée",
    ] {
        let db = Db::new();
        let csv = format!("a\n{text}\n");
        db.seal(encoding_rs::WINDOWS_1252.encode(&csv).0).expect(text);
        assert_eq!(db.rows(), [text]);
    }
}
