use std::io::Write;

use arrow::array::{Decimal128Array, Decimal256Array, Float64Array};
use arrow::datatypes::i256;
use flate2::write::GzEncoder;

use super::*;

fn listing(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> = entries
        .flat_map(|it| [if it.is_dir() { listing(&it) } else { Vec::new() }, vec![it]].concat())
        .collect();
    all.sort();
    all
}

#[test]
fn types_are_inferred_without_losing_digits() {
    for (values, ty) in [
        ("1 -2", "BIGINT"),
        ("1 2.5 1e3 0.10000000000000001 nan", "DOUBLE"),
        ("true F yes", "BOOLEAN"),
        ("2024-01-02 2024/1/3", "DATE"),
        ("2024-01-02T10:00:00.5", "TIMESTAMP"),
        ("2024-01-02T10:00:00+01:00 2024-01-02T10:00:00Z", "TIMESTAMP WITH TIME ZONE"),
        ("10:00:00", "TIME"),
        ("1 9223372036854775808", "VARCHAR"),
        ("9007199254740993 0.5", "VARCHAR"),
        ("1.12345678901234567890", "VARCHAR"),
        ("1e999", "VARCHAR"),
        ("1 007", "VARCHAR"),
        ("0x10", "VARCHAR"),
        ("2024-01-02T10:00:00.123456789", "VARCHAR"),
    ] {
        let db = Db::new();
        db.seal(format!("v\n{}\n", values.replace(' ', "\n"))).unwrap();
        assert_eq!(db.schema(), format!("v {ty}"), "{values}");
    }
}

#[test]
fn the_last_row_of_a_long_input_counts_for_its_types() {
    let db = Db::new();
    let lines: String = (0..130_000).map(|n| format!("{n}\n")).collect();
    assert_eq!(db.seal(format!("v\n{lines}0.5\n")).unwrap().rows, 130_001);
    assert_eq!(db.schema(), "v DOUBLE");
    let table = db.table().unwrap();
    assert_eq!(table.scan(request(&table)).unwrap().parts(), 2);
}

#[test]
fn saved_forms_read_like_the_clean_one() {
    let clean = "id,name\n1,Zoë\n2,\"a \"\"b\"\"\"\n3,\n";
    let mut gzip = GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(clean.as_bytes()).unwrap();
    let forms: [Vec<u8>; 15] = [
        clean.into(),
        gzip.finish().unwrap(),
        format!("\u{feff}{clean}").into(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.chars().map(|it| it as u8).collect(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace(',', ";").into(),
        clean.replace(',', "\t").into(),
        format!("\n{}", clean.replace('\n', "\n\n")).into(),
        clean.replace(',', ", ").into(),
        clean.replace('\n', ",\n").into(),
        clean.trim_end().into(),
        "{\"id\":1,\"name\":\"Zo\\u00eb\"}\n\n{\"name\":\"a \\\"b\\\"\",\"ID\":2}\r\n{\"id\":3}".into(),
        "[{\"id\":1,\"name\":\"Zoë\"},{\n \"id\":2,\n \"name\":\"a \\\"b\\\"\"\n},{\"id\":3,\"name\":null}]".into(),
    ];
    for form in forms {
        let db = Db::new();
        db.seal(&form).unwrap();
        assert_eq!(db.schema(), "id BIGINT, name VARCHAR");
        assert_eq!(
            db.rows(),
            ["1|Zoë", "2|a \"b\"", "3|NULL"],
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn json_keeps_digits_strings_and_nested_values() {
    let db = Db::new();
    let big = "9".repeat(50);
    db.seal(format!(
        "{{\"big\":{big},\"code\":\"12\"}}\n{{\"tags\":[1,{{\"a\":\"}}\"}}],\"code\":\"\"}}\n"
    ))
    .unwrap();
    assert_eq!(db.schema(), "big VARCHAR, code VARCHAR, tags VARCHAR");
    assert_eq!(db.rows(), [&format!("{big}|12|NULL"), "NULL||[1,{\"a\":\"}\"}]"]);
}

#[test]
fn a_failed_seal_names_the_place_and_changes_nothing() {
    let db = Db::new();
    db.put("planwright.toml", "[tables.t]\nintegers = ['value']\n");
    let empty = listing(&db.path(""));
    assert_mentions(db.seal("id,amount\n1,2\n").unwrap_err(), &["no column value"]);
    assert_mentions(db.seal("id,value\n1,2.5\n").unwrap_err(), &["line 2, column value"]);
    assert_eq!(listing(&db.path("")), empty);

    db.seal("id,value\n1,2\n").unwrap();
    let good = db.put("../good.csv", "id,value\n3,4\n");
    let before = listing(&db.path(""));
    for (input, place) in [
        (&b"id,value,note\n1,,\"a\nb\"\n2.6,,c\n"[..], "line 4, column id"),
        (b"id,value\r\n5,2\r\n2,0x10\r\n", "line 3, column value"),
        (b"id,value\n5,2\n3\n", "line 3, column value"),
        (b"id,value\n1,2,3\n", "line 2, column 3"),
        (b"id,note\n1,\"open\n2,b\n", "line 2, column note"),
        (b"id,note\n1,\xc3\xab\n2,\xff\n", "line 3 is not UTF-8"),
        (b"{\"id\":1}\n{\"id\":2,\"value\":1e21}\n", "line 2, column value"),
        (b"{\"id\":1}\n{\"id\":2\n{\"id\":3}\n", "line 2"),
        (b"{\"id\":1,\"id\":2}\n", "twice"),
        (b"[{\"id\":1},", "not closed"),
        (b"1,2\n3,4\n", "looks like data"),
        (b"\x1f\x8b\x08\x00\x00", "cannot read"),
        (b"", "empty"),
    ] {
        let bad = db.put("../bad", input);
        assert_mentions(db.seal_files(&[good.clone(), bad]).unwrap_err(), &["bad", place]);
        assert_eq!(listing(&db.path("")), before);
    }
    let floats =
        db.parquet("../floats.parquet", &[("id", Arc::new(Float64Array::from(vec![1.0])))]);
    assert_mentions(db.seal_files(&[floats]).unwrap_err(), &["floats.parquet", "t/seal-"]);
    assert!(
        crate::seal(&db.path(""), "t", std::slice::from_ref(&good), &AtomicBool::new(true))
            .is_err()
    );
    assert!(crate::seal(&db.path(""), "../t", &[good], &AtomicBool::new(false)).is_err());
    assert_eq!(listing(&db.path("")), before);
}

#[test]
fn later_seals_come_later_and_take_the_tables_types() {
    let db = Db::new();
    db.parquet("t.parquet", &[("code", texts(["a"]))]);
    db.put(".sealing/segments/part-000000.parquet", "left by a killed seal");
    db.seal("CODE,n\n1,\n").unwrap();
    db.seal_files(&[db.put("../a", "code,n\n2,1\n"), db.put("../b", "code,n\n3,1.5\n")]).unwrap();
    assert_eq!(db.seal("code,n\n").unwrap().segments, Vec::<PathBuf>::new());
    db.seal("code,n\n4,2\n").unwrap();
    assert_eq!(db.schema(), "code VARCHAR, n DOUBLE");
    assert_eq!(db.rows(), ["a|NULL", "1|NULL", "2|1.0", "3|1.5", "4|2.0"]);
    assert!(!db.path(".sealing").exists());
}

#[test]
fn numbers_in_parquet_become_the_text_of_integers() {
    let db = Db::new();
    db.put("planwright.toml", "[tables.t]\nintegers = ['a', 'b']\n");
    let input = |units| {
        let decimals =
            Decimal128Array::from(vec![0, units]).with_precision_and_scale(38, 2).unwrap();
        db.parquet("../in.parquet", &[("a", integers([1, -20])), ("b", Arc::new(decimals))])
    };
    db.seal_files(&[input(1000)]).unwrap();
    assert_eq!(db.schema(), "a VARCHAR, b VARCHAR");
    assert_eq!(db.rows(), ["1|0", "-20|10"]);
    assert_mentions(db.seal_files(&[input(1050)]).unwrap_err(), &["in.parquet, row 2, column b"]);
}

#[test]
fn a_decimal_of_76_digits_is_sealed_as_text() {
    let db = Db::new();
    let digits = "9".repeat(74);
    let wide = Decimal256Array::from(vec![i256::from_string(&format!("{digits}00")).unwrap()]);
    let wide = Arc::new(wide.with_precision_and_scale(76, 2).unwrap());
    db.seal_files(&[db.parquet("../in.parquet", &[("value", wide)])]).unwrap();
    assert_eq!(db.rows(), [digits]);
}

#[test]
fn concurrent_seals_each_land_whole() {
    let db = Db::new();
    let file = |n: usize| db.put(&format!("../{n}"), format!("n\n{n}\n"));
    let seal = &|pair: usize| db.seal_files(&[file(2 * pair), file(2 * pair + 1)]).unwrap();
    seal(0);
    std::thread::scope(|scope| {
        let seals: Vec<_> = (1..7).map(|pair| scope.spawn(move || seal(pair))).collect();
        while !seals.iter().all(|seal| seal.is_finished()) {
            assert_eq!(db.table().unwrap().info.rows % 2, 0);
        }
    });
    let rows: Vec<usize> = db.rows().iter().map(|row| row.parse().unwrap()).collect();
    assert_eq!(rows.len(), 14);
    assert!(rows.chunks(2).all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1), "{rows:?}");
}
