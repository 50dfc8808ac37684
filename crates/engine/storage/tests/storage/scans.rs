use arrow::array::{Float64Array, UInt64Array};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use planwright_types::CompareOp::{self, Eq, Gt, Lt};
use planwright_types::{Kind, Packing, Value, build, functions, packed};

use super::*;

const SETTINGS: &str = "[tables.t]\naddresses = ['owner']\nintegers = ['value']\n";

fn compare(op: CompareOp, left: Expr, right: impl Into<Expr>) -> Expr {
    build::compare(op, left, right.into()).unwrap()
}

fn in_groups_of(rows: usize) -> WriterProperties {
    WriterProperties::builder().set_max_row_group_row_count(Some(rows)).build()
}

#[test]
fn statistics_and_partitions_prune() {
    let db = Db::new();
    for (key, start) in [("a", 0), ("b", 4)] {
        let names = texts((start..start + 4).map(|n| format!("{n}{}", "z".repeat(200))));
        let columns = [("n", integers(start..start + 4)), ("name", names)];
        db.parquet_with(&format!("t/key={key}/f.parquet"), &columns, in_groups_of(2));
    }
    let table = db.table().unwrap();
    let request = ScanRequest { output: vec![0], ..request(&table) };
    let [n, name, key] = [0, 1, 2].map(|it| request.columns[it].column.expr());
    let call = |name, args| functions::call(name, args, &context()).unwrap();
    let check = |filter, parts, rows: &str| {
        let (left, found) = filtered(&table, &request, filter);
        assert_eq!((left, found.concat().as_str()), (parts, rows));
    };
    check(compare(Gt, n.clone(), Value::bigint(4)), 2, "567");
    check(compare(Eq, call("upper", vec![key]), Value::text("A")), 2, "0123");
    check(call("~~", vec![name.clone(), build::string("3z%")]), 1, "3");
    check(compare(Eq, name, Value::text(&format!("5{}", "z".repeat(200)))), 1, "5");
    check(build::is_null(n), 0, "");
}

#[test]
fn nan_and_unsigned_values_are_not_pruned_away() {
    let db = Db::new();
    let floats = Arc::new(Float64Array::from(vec![1.0, f64::NAN]));
    db.parquet(
        "t.parquet",
        &[("f", floats), ("u", Arc::new(UInt64Array::from(vec![1, u64::MAX])))],
    );
    let table = db.table().unwrap();
    let request = request(&table);
    let [f, u] = [0, 1].map(|it| request.columns[it].column.expr());
    for filter in
        [compare(Gt, f.clone(), Value::double(5.0)), compare(Gt, u, build::number("5").unwrap())]
    {
        assert_eq!(filtered(&table, &request, filter).1, ["nan|18446744073709551615"]);
    }
    assert_eq!(filtered(&table, &request, compare(Lt, f, Value::double(1.0))).0, 0);
}

#[test]
fn later_filters_and_columns_see_only_the_rows_that_are_left() {
    let db = Db::new();
    let wanted = [3, 1030, 5000, 150_000, 199_999];
    let marks = integers((0..200_000).map(|n| wanted.contains(&n).into()));
    let numbers = texts(
        (0..200_000).map(|n| if wanted.contains(&n) { n.to_string() } else { format!("x{n}") }),
    );
    db.parquet("t.parquet", &[("mark", marks), ("text", numbers), ("n", integers(0..200_000))]);
    let table = db.table().unwrap();
    let request = request(&table);
    let number = build::cast(request.columns[1].column.expr(), &Type::BigInt, false).unwrap();
    let filters = vec![
        compare(Eq, request.columns[0].column.expr(), Value::bigint(1)),
        compare(Gt, number, Value::bigint(3)),
    ];
    let found =
        rows(&table, ScanRequest { filters, output: vec![2, 1], ..request.clone() }).unwrap();
    assert_eq!(found, ["1030|1030", "5000|5000", "150000|150000", "199999|199999"]);

    let counted =
        batches(table.scan(ScanRequest { output: Vec::new(), ..request }).unwrap()).unwrap();
    assert_eq!(counted.iter().map(RecordBatch::num_rows).sum::<usize>(), 200_000);
}

#[test]
fn batches_of_wide_text_are_bounded_in_bytes() {
    for has_dictionary in [true, false] {
        let db = Db::new();
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(has_dictionary)
            .set_write_batch_size(8);
        let values = (0..3000).map(|n| if n < 2400 { "a".into() } else { "b".repeat(50_000) });
        db.parquet_with("t.parquet", &[("s", texts(values))], properties.build());
        let table = db.table().unwrap();
        let scan = || table.scan(request(&table)).unwrap();
        assert!(Arc::new(scan()).read(0).unwrap().bytes_needed() < 10 << 20);
        let batches = batches(scan()).unwrap();
        assert!(batches.iter().all(|batch| batch.get_array_memory_size() < 1_100_000));
        assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 3000);
    }
}

#[test]
fn a_runtime_filter_leaves_out_rows_and_row_groups_once_it_is_filled() {
    let db = Db::new();
    db.parquet_with("t.parquet", &[("n", integers(0..9))], in_groups_of(3));
    let (table, slot) = (db.table().unwrap(), planwright_storage::RuntimeFilterSlot::default());
    let request = ScanRequest { runtime_filters: vec![(0, slot.clone())], ..request(&table) };
    assert_eq!(rows(&table, request.clone()).unwrap().len(), 9);

    slot.get_or_init(|| planwright_hashing::RuntimeFilter::of(&integers([5, 3, 6])).unwrap());
    assert_eq!(rows(&table, request.clone()).unwrap(), ["3", "5", "6"]);
    assert_eq!(batches(table.scan(request).unwrap()).unwrap().len(), 2);
}

/// Columns 0 and 1 as text, 2 and 3 packed.
fn both_forms(table: &Table) -> ScanRequest {
    let mut request = request(table);
    for (index, packing) in [Packing::Address, Packing::Integer].into_iter().enumerate() {
        request
            .columns
            .push(ScanColumn { column: column(index + 2, Type::Packed(packing)), index });
    }
    request
}

fn assert_packed_forms_match(table: &Arc<Table>) {
    let request = ScanRequest { output: vec![0, 1, 2, 3], ..both_forms(table) };
    for batch in batches(table.scan(request).unwrap()).unwrap() {
        for (index, packing) in [Packing::Address, Packing::Integer].into_iter().enumerate() {
            assert_eq!(
                &packed::pack(batch.column(index).as_string(), packing),
                batch.column(index + 2).as_binary()
            );
        }
    }
}

#[test]
fn packed_columns_are_read_and_pruned_with_or_without_shadow_columns() {
    let db = Db::new();
    let address = |n: u8| format!("0x{n:040x}");
    db.parquet(
        "t.parquet",
        &[("owner", texts([address(1), address(2)])), ("value", texts(["7", "80"]))],
    );
    db.put("planwright.toml", SETTINGS);
    db.seal(format!("owner,value\n{},9\n{},100\n", address(3), address(4))).unwrap();
    db.seal(format!("owner,value\n{},-5\n0xA,{}\n,\n", address(5), "9".repeat(70))).unwrap();
    let table = db.table().unwrap();
    assert_eq!(table.info.columns[1].packing, Some(Packing::Integer));
    assert_packed_forms_match(&table);

    let request = ScanRequest { output: vec![1], ..both_forms(&table) };
    let [owner, value] = [2, 3].map(|it| request.columns[it].column.expr());
    let array = Arc::new(packed::pack(texts([address(3)]).as_string(), Packing::Address));
    let literal = Value { ty: owner.ty.clone(), array }.into();
    let unpacked = Expr::new(Kind::Unpack, vec![owner.clone()], Type::Varchar);
    let equal = Expr::new(Kind::Compare(Eq), vec![owner, literal], Type::Boolean);
    for filter in [equal, compare(Eq, unpacked, Value::text(&address(3)))] {
        assert_eq!(filtered(&table, &request, filter), (1, vec!["9".into()]));
    }
    let below = |or_null, limit| {
        let number = Expr::new(Kind::Cast { or_null }, vec![value.clone()], Type::BigInt);
        compare(Lt, number, Value::bigint(limit))
    };
    assert_eq!(filtered(&table, &request, below(true, 8)), (2, vec!["7".into(), "-5".into()]));
    let strict = ScanRequest { filters: vec![below(false, -9)], ..request };
    assert!(rows(&table, strict).is_err(), "pruning hid an overflow");
}

#[test]
fn shadow_columns_are_not_trusted_after_another_tool_rewrote_the_file() {
    let db = Db::new();
    db.put("planwright.toml", SETTINGS);
    let sealed = db.seal("owner,value\n0xa,1\n").unwrap().segments.remove(0);
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(fs::File::open(&sealed).unwrap()).unwrap();
    let pairs = reader.metadata().file_metadata().key_value_metadata().cloned();
    let batch = reader.build().unwrap().next().unwrap().unwrap();
    let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
    let mut columns: Vec<_> = names.zip(batch.columns().to_vec()).collect();
    columns[1].1 = texts(["2"]);
    fs::remove_file(sealed).unwrap();
    db.parquet_with(
        "t.parquet",
        &columns,
        WriterProperties::builder().set_key_value_metadata(pairs).build(),
    );
    assert_eq!(db.rows(), ["0xa|2"]);
    assert_packed_forms_match(&db.table().unwrap());
}

#[test]
fn a_segment_of_format_1_still_reads() {
    let table =
        table_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1")).unwrap();
    let packings: Vec<_> = table.info.columns.iter().map(|column| column.packing).collect();
    assert_eq!(packings, [Some(Packing::Address), Some(Packing::Integer)]);
    assert_packed_forms_match(&table);
    let first = format!("0x{:040x}|{}", 171, "9".repeat(77));
    assert_eq!(rows(&table, request(&table)).unwrap(), [&first, "0xA|-12", "NULL|0", "0xa|007"]);
}
