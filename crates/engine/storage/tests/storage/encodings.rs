//! A scan gives what was written, however the writer laid it out.

use arrow::array::BooleanArray;
use arrow::compute::{cast as convert, concat_batches, filter};
use arrow::datatypes::{DataType, TimeUnit};
use parquet::basic::Compression;
use parquet::file::properties::WriterVersion;
use planwright_types::{CompareOp, ErrorKind, Value, build};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const TYPES: [DataType; 12] = [
    DataType::Int16,
    DataType::Int32,
    DataType::Int64,
    DataType::Float32,
    DataType::Float64,
    DataType::Date32,
    DataType::Timestamp(TimeUnit::Microsecond, None),
    DataType::Decimal128(9, 2),
    DataType::Decimal128(18, 2),
    DataType::Decimal128(27, 2),
    DataType::Utf8,
    DataType::Binary,
];

/// Runs of equal values and of NULLs, among values that vary.
fn numbers(rows: i64, distinct: i64, null_every: i64) -> ArrayRef {
    let value = |n: i64| if n / 100 % 3 == 0 { n / 50 } else { n * n } % distinct - distinct / 2;
    let is_null = |n: i64| null_every > 0 && (n % null_every == 0 || n / 300 % 5 == 4);
    Arc::new((0..rows).map(|n| (!is_null(n)).then(|| value(n))).collect::<Int64Array>())
}

fn as_type(numbers: &ArrayRef, ty: &DataType) -> ArrayRef {
    let padded = || {
        let numbers = numbers.as_primitive::<arrow::datatypes::Int64Type>().iter();
        let text = |n: i64| format!("{n}{}", "é".repeat(n.unsigned_abs() as usize % 30));
        numbers.map(|n| n.map(text)).collect::<StringArray>()
    };
    match ty {
        DataType::Utf8 | DataType::Binary => convert(&padded(), ty).unwrap(),
        _ => convert(numbers, ty).unwrap(),
    }
}

fn layouts() -> impl Strategy<Value = WriterProperties> {
    let choices = (any::<[bool; 3]>(), 1..900usize, prop_oneof![Just(200), Just(1 << 20)]);
    choices.prop_map(|([has_dictionary, is_second, is_snappy], page_rows, dictionary_bytes)| {
        WriterProperties::builder()
            .set_dictionary_enabled(has_dictionary)
            .set_dictionary_page_size_limit(dictionary_bytes)
            .set_writer_version(if is_second {
                WriterVersion::PARQUET_2_0
            } else {
                WriterVersion::PARQUET_1_0
            })
            .set_compression(if is_snappy {
                Compression::SNAPPY
            } else {
                Compression::UNCOMPRESSED
            })
            .set_write_batch_size(page_rows)
            .set_data_page_row_count_limit(page_rows)
            .build()
    })
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn chosen_rows_come_back_as_they_were_written(
        layout in layouts(),
        rows in 1..6000i64,
        distinct in prop_oneof![1..9i64, 9..30_000i64],
        null_every in 0..4i64,
        (stretch, kept_every) in (1..1500i64, 1..4i64),
        batch_rows in 1..1100usize,
    ) {
        let marks = (0..rows).map(|n| n / stretch % kept_every);
        let numbers = numbers(rows, distinct, null_every * 2);
        let names: Vec<String> = (0..TYPES.len()).map(|at| format!("c{at}")).collect();
        let mut columns = vec![("mark", integers(marks.clone()))];
        columns.extend(names.iter().zip(&TYPES).map(|(name, ty)| (name.as_str(), as_type(&numbers, ty))));
        let db = Db::new();
        db.parquet_with("t.parquet", &columns, layout);

        let table = db.table().unwrap();
        let request = ScanRequest { batch_rows, ..request(&table) };
        let mark = request.columns[0].column.expr();
        let filters = vec![build::compare(CompareOp::Eq, mark, Value::bigint(0).into()).unwrap()];
        let read = batches(table.scan(ScanRequest { filters, ..request }).unwrap()).unwrap();
        let read = concat_batches(&read[0].schema(), &read).unwrap();
        let chosen = BooleanArray::from(marks.map(|mark| mark == 0).collect::<Vec<_>>());
        for (read, (_, written)) in read.columns().iter().zip(&columns) {
            prop_assert_eq!(read, &filter(written, &chosen).unwrap());
        }
    }
}

#[test]
fn a_filter_is_judged_by_the_dictionary_nulls_included() {
    let db = Db::new();
    let numbers = numbers(5000, 7, 4);
    db.parquet("t.parquet", &[("n", numbers.clone())]);
    let table = db.table().unwrap();
    let request = request(&table);
    let (_, nulls) = filtered(&table, &request, build::is_null(request.columns[0].column.expr()));
    assert_eq!(nulls, vec!["NULL"; numbers.null_count()]);
}

#[test]
fn a_damaged_page_is_an_error_or_other_values_and_never_a_panic() {
    let db = Db::new();
    let numbers = numbers(200, 20, 4);
    let columns = [("n", numbers.clone()), ("s", as_type(&numbers, &DataType::Utf8))];
    let whole = fs::read(db.parquet("t.parquet", &columns)).unwrap();
    let mut refused = 0;
    for at in 4..whole.len() * 2 / 3 {
        let mut damaged = whole.clone();
        damaged[at] ^= 0xa5;
        db.put("t.parquet", damaged);
        if let Err(error) = db.table().and_then(|table| rows(&table, request(&table))) {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            assert!(!error.cause().contains("cannot be decoded"), "byte {at}: {error}");
            refused += 1;
        }
    }
    assert!(refused > 100, "{refused}");
}
