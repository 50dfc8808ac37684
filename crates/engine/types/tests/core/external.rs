use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, Date64Array, Decimal64Array, DictionaryArray, FixedSizeBinaryArray,
    LargeListArray, NullArray, StringArray, StringViewArray, Time32MillisecondArray,
    TimestampMillisecondArray, TimestampNanosecondArray,
};
use arrow::datatypes::{DataType, Field, Fields, Int8Type};
use planwright_types::cast::cast;
use planwright_types::external::{export, export_field, import, import_type};
use planwright_types::{Context, ErrorKind, Result, Type, Value, Zone};

fn imported(array: impl Array + 'static) -> Result<String> {
    let field = Field::new("x", array.data_type().clone(), true);
    let (ty, array) = (import_type(&field)?, import(&(Arc::new(array) as ArrayRef), &field)?);
    assert_eq!(array.data_type(), &ty.arrow());
    Ok(Value { ty, array }.to_string())
}

#[test]
fn what_is_exported_comes_back() {
    let context = Context { zone: Zone::named("Asia/Tokyo").unwrap(), ..Context::PLAIN };
    for (ty, text) in [
        (Type::HugeInt, i128::MIN.to_string()),
        (Type::UHugeInt, u128::MAX.to_string()),
        (Type::BigNum, "9".repeat(90)),
        (Type::TimestampTz, "2024-03-05 10:20:30".into()),
        (Type::Interval, "1 month 2 days 3 microseconds".into()),
        (Type::List(Arc::new(Type::BigNum)), "[-1, NULL]".into()),
    ] {
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some(text), None]));
        let array = cast(&texts, &Type::Varchar, &ty, false, &context).unwrap();
        let (field, outside) =
            (export_field("x", &ty, &context), export(&array, &ty, &context).unwrap());
        outside.to_data().validate_full().unwrap();
        assert_eq!(outside.data_type(), field.data_type());
        assert_eq!(import_type(&field).unwrap(), ty);
        assert_eq!(&import(&outside, &field).unwrap(), &array);
    }
}

#[test]
fn parquet_types_are_read_as_duckdb_reads_them() -> Result<()> {
    assert_eq!(imported(NullArray::new(1))?, "NULL");
    assert_eq!(imported(StringViewArray::from(vec!["a"]))?, "'a'");
    assert_eq!(imported(DictionaryArray::<Int8Type>::from_iter(["a"]))?, "'a'");
    assert_eq!(imported(FixedSizeBinaryArray::try_from_iter([b"ab"].into_iter())?)?, "'ab'::BLOB");
    assert_eq!(imported(Decimal64Array::from(vec![150]).with_precision_and_scale(9, 2)?)?, "1.50");
    assert_eq!(imported(Date64Array::from(vec![86_400_000]))?, "'1970-01-02'::DATE");
    assert_eq!(imported(Time32MillisecondArray::from(vec![1500]))?, "'00:00:01.5'::TIME");
    assert_eq!(
        imported(TimestampMillisecondArray::from(vec![1]).with_timezone("Asia/Tokyo"))?,
        "'1970-01-01 00:00:00.001+00'::TIMESTAMP WITH TIME ZONE"
    );
    assert_eq!(
        imported(TimestampNanosecondArray::from(vec![1000]))?,
        "'1970-01-01 00:00:00.000001'::TIMESTAMP"
    );
    let lists = LargeListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(1), None])]);
    assert_eq!(imported(lists)?, "'[1, NULL]'::TINYINT[]");
    Ok(())
}

#[test]
fn what_would_change_is_refused() {
    let error = imported(TimestampNanosecondArray::from(vec![1001])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    let named = |name: &str| HashMap::from([("ARROW:extension:name".into(), name.into())]);
    for field in [
        Field::new("x", DataType::Struct(Fields::empty()), true),
        Field::new("x", DataType::Decimal256(76, 38), true),
        Field::new("x", DataType::FixedSizeBinary(16), true).with_metadata(named("arrow.uuid")),
        Field::new("x", DataType::Utf8, true).with_metadata(named("planwright.bignum")),
    ] {
        assert_eq!(import_type(&field).unwrap_err().kind(), ErrorKind::Unsupported, "{field}");
    }
}
