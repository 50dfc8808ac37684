use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, RecordBatch, RecordBatchOptions,
    StringArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Int32Type, Schema};
use planwright_types::cast::cast;
use planwright_types::{
    ArithmeticOp, Column, ColumnId, CompareOp, Context, ErrorKind, Evaluator, Expr, Kind, Result,
    Type, Value, build,
};

const X: Column = Column { id: ColumnId(1), ty: Type::Integer };

fn batch(x: impl Into<Int32Array>) -> RecordBatch {
    RecordBatch::try_from_iter([("x", Arc::new(x.into()) as ArrayRef)]).unwrap()
}

fn evaluate(expr: &Expr, batch: &RecordBatch) -> Result<ArrayRef> {
    Evaluator::new(expr, &[X.id])?.evaluate(batch, &Context::PLAIN)
}

fn integers(expr: &Expr, batch: &RecordBatch) -> Vec<Option<i32>> {
    evaluate(expr, batch).unwrap().as_primitive::<Int32Type>().iter().collect()
}

fn int(value: i32) -> Expr {
    Value::integer(value).into()
}

fn is(op: CompareOp, left: Expr, right: i32) -> Expr {
    build::compare(op, left, int(right)).unwrap()
}

fn twelve_over_x() -> Expr {
    build::arithmetic(ArithmeticOp::IntegerDivide, vec![int(12), X.expr()]).unwrap()
}

#[test]
fn a_null_row_cannot_fail() {
    let x = Int32Array::new(vec![0, 4].into(), Some(NullBuffer::from(vec![false, true])));
    assert_eq!(integers(&twelve_over_x(), &batch(x)), [None, Some(3)]);
    let error = evaluate(&twelve_over_x(), &batch(vec![4, 0])).unwrap_err();
    assert_eq!(error.cause(), "12 // 0 divides by zero");
}

#[test]
fn decided_rows_skip_what_can_fail() {
    let rows = batch(vec![Some(9), Some(0), Some(4), None, Some(6)]).slice(1, 4);
    let (zero, three) = (is(CompareOp::Eq, X.expr(), 0), is(CompareOp::Eq, twelve_over_x(), 3));

    let case = build::case(vec![(zero.clone(), int(-1))], Some(twelve_over_x())).unwrap();
    assert_eq!(integers(&case, &rows), [Some(-1), Some(3), None, Some(2)]);
    let guard = build::case(vec![(zero.clone(), int(-1))], None).unwrap();
    let coalesce = build::coalesce(vec![guard, twelve_over_x(), int(7)]).unwrap();
    assert_eq!(integers(&coalesce, &rows), [Some(-1), Some(3), Some(7), Some(2)]);
    let attempt = Expr::new(Kind::Try, vec![twelve_over_x()], Type::Integer);
    assert_eq!(integers(&attempt, &rows), [None, Some(3), None, Some(2)]);

    let either = build::or(vec![zero.clone(), three.clone()]);
    let expected = BooleanArray::from(vec![Some(true), Some(true), None, Some(false)]);
    assert_eq!(evaluate(&either, &rows).unwrap().as_boolean(), &expected);
    let both = Evaluator::new(&build::and(vec![build::not(zero), three]), &[X.id]).unwrap();
    assert_eq!(
        both.select(&rows, &Context::PLAIN).unwrap(),
        vec![false, true, false, false].into()
    );
}

#[test]
fn a_bad_literal_fails_only_when_it_is_reached() {
    let bad = build::cast(build::string("x"), &Type::Integer, false).unwrap();
    let case = build::case(vec![(is(CompareOp::Gt, X.expr(), 5), bad)], None).unwrap();
    assert_eq!(integers(&case, &batch(vec![1])), [None]);
    assert_eq!(evaluate(&case, &batch(vec![1, 6])).unwrap_err().kind(), ErrorKind::Value);
}

#[test]
fn a_long_or_agrees_with_a_hashed_in() {
    let null = || Value::null(Type::Integer).into();
    let items = || (0..5000).map(|it| int(2 * it)).chain([null()]);
    let terms = items().map(|item| build::compare(CompareOp::Eq, X.expr(), item).unwrap());
    let rows = batch(vec![Some(9998), Some(3), None]);
    for expr in [build::or(terms.collect()), build::in_list(X.expr(), items().collect()).unwrap()] {
        let expected = BooleanArray::from(vec![Some(true), None, None]);
        assert_eq!(evaluate(&expr, &rows).unwrap().as_boolean(), &expected);
    }
}

#[test]
fn text_stays_within_max_bytes() {
    let small = Context { max_bytes: 100, ..Context::PLAIN };
    let text = build::string("ten bytes.");
    let case = build::case(vec![(is(CompareOp::Gt, X.expr(), 0), text.clone())], None).unwrap();
    for expr in [text, case, build::cast(X.expr(), &Type::Varchar, false).unwrap()] {
        let evaluator = Evaluator::new(&expr, &[X.id]).unwrap();
        let rows = |count| batch([vec![0], vec![i32::MAX; count]].concat());
        assert_eq!(evaluator.evaluate(&rows(9), &small).unwrap().len(), 10);
        assert_eq!(evaluator.evaluate(&rows(11), &small).unwrap_err().kind(), ErrorKind::Resources);
    }
}

#[test]
fn a_batch_needs_no_columns() {
    let options = RecordBatchOptions::new().with_row_count(Some(2));
    let rows = RecordBatch::try_new_with_options(Arc::new(Schema::empty()), vec![], &options);
    let expr = build::coalesce(vec![Value::null(Type::Null).into(), int(1)]).unwrap();
    assert_eq!(integers(&expr, &rows.unwrap()), [Some(1), Some(1)]);
}

#[test]
fn items_outside_a_slice_are_not_cast() {
    let lists =
        ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(999)]), Some([Some(1)])]);
    let list_of = |item| Type::List(Arc::new(item));
    let second: ArrayRef = Arc::new(lists.slice(1, 1));
    let narrow =
        cast(&second, &list_of(Type::Integer), &list_of(Type::TinyInt), false, &Context::PLAIN);
    assert_eq!(narrow.unwrap().as_list::<i32>().values().len(), 1);
}

#[test]
fn try_cast_refuses_text_that_duckdb_may_read() {
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["2024-01-01 10:00:00 PST"]));
    let error =
        cast(&texts, &Type::Varchar, &Type::TimestampTz, true, &Context::PLAIN).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
}
