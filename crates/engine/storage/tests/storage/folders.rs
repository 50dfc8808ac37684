use std::os::unix::fs::symlink;

use arrow::array::{
    Decimal128Array, Float32Array, Float64Array, Int32Array, UInt32Array, new_null_array,
};
use arrow::datatypes::DataType;
use parquet::file::metadata::KeyValue;
use planwright_types::{ErrorKind, Value};

use super::*;

#[test]
fn files_come_in_duckdbs_order_and_hidden_ones_are_passed_over() {
    let db = Db::new();
    let order = ["a/b", "a/c", "z", "a-b/c", "a-b/c/d", "a/a/a", "a/z/q", "b/a"];
    for name in order.iter().chain(&["_temporary/0/x", ".hidden/x", "a/.x", "a/_x"]) {
        db.parquet(&format!("t/{name}.parquet"), &[("name", texts([name]))]);
    }
    db.put("t/_SUCCESS", "");
    db.put("t/notes.txt", "not a segment");
    assert_eq!(db.rows(), order);
}

#[test]
fn partitions_are_typed_columns() {
    let db = Db::new();
    for folder in
        ["n=1/day=2024-01-02/_s=a%2Fb/z=01", "n=NULL/day=__HIVE_DEFAULT_PARTITION__/_s=NULL/z=2"]
    {
        db.parquet(&format!("t/{folder}/f.parquet"), &[("x", integers([7]))]);
    }
    assert_eq!(db.schema(), "x BIGINT, _s VARCHAR, day DATE, n BIGINT, z VARCHAR");
    assert_eq!(db.rows(), ["7|a/b|2024-01-02|1|01", "7|NULL|NULL|NULL|2"]);
}

#[test]
fn names_are_looked_up_and_never_followed() {
    let db = Db::new();
    db.parquet("../secret.parquet", &[("x", integers([1]))]);
    db.parquet("T.parquet", &[("x", integers([1]))]);
    db.put("broken.parquet", "");
    db.put("views/v.sql", "\u{feff}SELECT 1\r\n");
    db.put("notes/todo.txt", "");
    let folder = Folder::open(&db.path(""), 0).unwrap();
    assert_eq!(folder.names().unwrap(), ["T", "broken", "v"]);
    assert!(matches!(folder.find("t"), Ok(Some(Entry::Table(_)))));
    assert!(matches!(folder.find("V"), Ok(Some(Entry::View { sql, .. })) if sql == "SELECT 1\n"));
    for name in ["../secret", "notes", "views", ""] {
        assert!(matches!(folder.find(name), Ok(None)), "{name}");
    }
}

#[test]
fn an_ambiguous_name_is_refused() {
    for other in ["views/t.sql", "T/a.parquet"] {
        let db = Db::new();
        db.parquet("t.parquet", &[("x", integers([1]))]);
        db.put(other, "SELECT 1");
        assert_mentions(db.refusal(), &["could mean", "t.parquet"]);
    }
}

#[test]
fn links_stay_in_the_folder_and_repeat_nothing() {
    let db = Db::new();
    db.parquet("t/a.parquet", &[("x", integers([1]))]);
    symlink(db.parquet("pool/b.parquet", &[("x", integers([2]))]), db.path("t/b.parquet")).unwrap();
    symlink(db.path("t"), db.path("t/again")).unwrap();
    symlink(db.path(""), db.path("t/up")).unwrap();
    assert_eq!(db.rows(), ["1", "2"]);
    symlink(db.parquet("../outside.parquet", &[("x", integers([3]))]), db.path("t/c.parquet"))
        .unwrap();
    assert_eq!(db.table().err().unwrap().kind(), ErrorKind::Forbidden);
}

#[test]
fn schemas_merge_where_nothing_is_lost() {
    let db = Db::new();
    let decimal = |units, scale| {
        Arc::new(Decimal128Array::from(vec![units]).with_precision_and_scale(5, scale).unwrap())
    };
    db.parquet(
        "t/1.parquet",
        &[
            ("Id", Arc::new(Int32Array::from(vec![-1]))),
            ("price", decimal(12345, 1)),
            ("ratio", Arc::new(Float32Array::from(vec![0.5]))),
            ("note", new_null_array(&DataType::Float64, 1)),
        ],
    );
    db.parquet(
        "t/2.parquet",
        &[
            ("added", integers([9])),
            ("id", Arc::new(UInt32Array::from(vec![u32::MAX]))),
            ("price", decimal(12345, 3)),
            ("ratio", Arc::new(Float64Array::from(vec![0.1]))),
            ("note", texts(["a"])),
        ],
    );
    assert_eq!(
        db.schema(),
        "Id BIGINT, price DECIMAL(7,3), ratio DOUBLE, note VARCHAR, added BIGINT"
    );
    assert_eq!(db.rows(), ["-1|1234.500|0.5|NULL|NULL", "4294967295|12.345|0.1|a|9"]);
    let table = db.table().unwrap();
    let (id, added) = (&table.info.columns[0].range, &table.info.columns[4].range);
    assert_eq!(
        (&id.min, &id.max),
        (&Some(Value::bigint(-1)), &Some(Value::bigint(u32::MAX.into())))
    );
    assert!(!id.may_be_null && added.may_be_null);

    db.parquet("t/3.parquet", &[("added", Arc::new(Float64Array::from(vec![2.6])))]);
    assert_mentions(db.refusal(), &["added", "t/2.parquet", "t/3.parquet"]);
}

#[test]
fn any_damage_is_an_error_that_names_the_file() {
    let db = Db::new();
    let whole =
        fs::read(db.parquet("t/bad.parquet", &[("x", integers(0..20)), ("s", texts(["ab"; 20]))]))
            .unwrap();
    for length in [0, 3, whole.len() / 2, whole.len() - 1] {
        db.put("t/bad.parquet", &whole[..length]);
        assert_mentions(db.refusal(), &["t/bad.parquet"]);
    }
    for position in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[position] ^= 0x55;
        db.put("t/bad.parquet", bytes);
        let read = db.table().and_then(|table| {
            table.info.columns.iter().try_for_each(|column| column.ty.clone().map(drop))?;
            batches(table.scan(request(&table))?)
        });
        read.err().inspect(|error| assert_mentions(error, &["t/bad.parquet"]));
    }
}

#[test]
fn a_table_keeps_to_its_files() {
    let db = Db::new();
    db.parquet("t/a.parquet", &[("x", integers([1]))]);
    let folder = Folder::open(&db.path(""), 1 << 20).unwrap();
    let find = || match folder.find("t") {
        Ok(Some(Entry::Table(table))) => table,
        _ => panic!("there is no table t"),
    };
    let before = find();
    db.parquet("t/b.parquet", &[("x", integers([2]))]);
    assert_eq!(rows(&before, request(&before)).unwrap(), ["1"]);
    fs::rename(db.parquet("../new.parquet", &[("x", integers([3]))]), db.path("t/a.parquet"))
        .unwrap();
    assert_mentions(rows(&before, request(&before)).unwrap_err(), &["t/a.parquet", "changed"]);
    assert_eq!(rows(&find(), request(&before)).unwrap(), ["3", "2"]);
}

#[test]
fn distinct_values_are_estimated() {
    let db = Db::new();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(1000)).build();
    let scattered =
        (0..10_000u64).map(|n| format!("{:020}", (n * n * 7919 + n * 31) % 1_000_003 % 2000));
    let columns =
        [("sorted", integers((0..10_000).map(|n| n / 4 * 100))), ("scattered", texts(scattered))];
    db.parquet_with("t.parquet", &columns, properties);
    let table = db.table().unwrap();
    for (column, truth) in table.info.columns.iter().zip([2500.0, 2000.0]) {
        assert!((0.7..1.4).contains(&(column.distinct.unwrap() / truth)), "{column:?}");
    }
    assert_eq!(table.info.columns[1].bytes, 24.0);
}

#[test]
fn a_mistake_in_the_settings_is_told_with_its_line() {
    let db = Db::new();
    db.put("planwright.toml", "[tables.t]\nintegers = []\nadresses = []\n");
    assert_mentions(db.refusal(), &["planwright.toml, line 3", "adresses"]);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let db = Db::new();
    let pairs = vec![KeyValue::new("planwright.format".into(), "3".to_owned())];
    let properties = WriterProperties::builder().set_key_value_metadata(Some(pairs)).build();
    db.parquet_with("t.parquet", &[("x", integers([1]))], properties);
    assert_mentions(db.refusal(), &["t.parquet has format 3"]);
    db.put("planwright.toml", "format = 2\nnew = true\n");
    assert_mentions(db.refusal(), &["planwright.toml has format 2"]);
}
