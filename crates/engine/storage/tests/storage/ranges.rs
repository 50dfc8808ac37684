//! Ranges must hold for every row, and prove what a scan needs them to.

use arrow::array::Int8Array;
use planwright_types::range::{Range, drop_proven_checks, is_always_true, may_be_true, range_of};
use planwright_types::{ArithmeticOp, CompareOp, Value, build, eval, functions};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

fn tiny(value: Option<i8>) -> Value {
    Value { ty: Type::TinyInt, array: Arc::new(Int8Array::from(vec![value])) }
}

fn cell() -> impl Strategy<Value = Value> + Clone {
    select(vec![
        None,
        Some(-128),
        Some(-7),
        Some(-1),
        Some(0),
        Some(1),
        Some(2),
        Some(11),
        Some(127),
    ])
    .prop_map(tiny)
}

fn comparison(operand: impl Strategy<Value = Expr> + Clone) -> impl Strategy<Value = Expr> + Clone {
    use CompareOp::*;
    (select(vec![Eq, NotEq, Lt, LtEq, Gt, GtEq, Distinct, NotDistinct]), operand.clone(), operand)
        .prop_filter_map("types", |(op, left, right)| build::compare(op, left, right).ok())
}

fn number() -> BoxedStrategy<Expr> {
    use ArithmeticOp::*;
    let leaf = prop_oneof![
        (0..2usize).prop_map(|id| column(id, Type::TinyInt).expr()),
        cell().prop_map(Expr::from)
    ];
    let types = [
        Type::UTinyInt,
        Type::BigInt,
        Type::HugeInt,
        Type::UHugeInt,
        Type::Double,
        Type::Decimal { precision: 3, scale: 1 },
    ];
    let tree = leaf.prop_recursive(3, 8, 2, move |inner| {
        let pair = || proptest::collection::vec(inner.clone(), 2);
        let node = prop_oneof![
            3 => (select(vec![Add, Subtract, Multiply, Divide, IntegerDivide, Remainder]), pair())
                .prop_map(|(op, args)| build::arithmetic(op, args)),
            1 => inner.clone().prop_map(|arg| build::arithmetic(Negate, vec![arg])),
            2 => (inner.clone(), select(types.to_vec()), any::<bool>())
                .prop_map(|(arg, ty, or_null)| build::cast(arg, &ty, or_null)),
            1 => pair().prop_map(build::coalesce),
            1 => (comparison(inner.clone()), inner.clone(), proptest::option::of(inner.clone()))
                .prop_map(|(when, then, otherwise)| build::case(vec![(when, then)], otherwise)),
        ];
        node.prop_filter_map("types", Result::ok)
    });
    tree.boxed()
}

fn condition() -> impl Strategy<Value = Expr> {
    let among = (number(), proptest::collection::vec(cell().prop_map(Expr::from), 2));
    let among = among.prop_filter_map("types", |(value, list)| build::in_list(value, list).ok());
    prop_oneof![4 => comparison(number()), 1 => among, 1 => number().prop_map(build::is_null)]
        .prop_recursive(2, 4, 2, |inner| {
            let pair = || proptest::collection::vec(inner.clone(), 2);
            prop_oneof![
                pair().prop_map(build::and),
                pair().prop_map(build::or),
                inner.clone().prop_map(build::not)
            ]
        })
}

fn evaluate(expr: &Expr, row: &[Value; 2]) -> Result<Value> {
    let mut expr = expr.clone();
    expr.rewrite(&mut |node| {
        if let Some(id) = node.as_column() {
            *node = row[id.0 as usize].clone().into();
        }
    });
    eval::constant(&expr, &context())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_proven_is_false_of_a_row(condition in condition(), rows in proptest::collection::vec([cell(), cell()], 1..4)) {
        let ranges = |id: ColumnId| rows.iter().fold(Range::EMPTY, |all, row| all.union(&Range::of(&row[id.0 as usize])));
        let mut unchecked = condition.clone();
        drop_proven_checks(&mut unchecked, &ranges, &context());
        for row in &rows {
            let truth = evaluate(&condition, row).ok();
            prop_assert_eq!(&evaluate(&unchecked, row).ok(), &truth);
            let is_true = truth.and_then(|value| value.as_bool()) == Some(true);
            prop_assert!(!is_true || may_be_true(&condition, &ranges, &context()), "{condition}");
            prop_assert!(is_true || !is_always_true(&condition, &ranges, &context()), "{condition}");
            for node in condition.nodes() {
                let (Ok(value), range) = (evaluate(node, row), range_of(node, &ranges, &context())) else { continue };
                let passes = |op, bound: &Option<Value>| bound.clone().is_some_and(|bound| {
                    let comparison = build::compare(op, value.clone().into(), bound.into()).unwrap();
                    evaluate(&comparison, row).unwrap().as_bool() == Some(true)
                });
                let is_possible = if value.is_null() { range.may_be_null } else { range.may_have_value };
                prop_assert!(is_possible && !passes(CompareOp::Lt, &range.min) && !passes(CompareOp::Gt, &range.max), "{node}");
            }
        }
    }
}

#[test]
fn a_check_goes_only_where_overflow_is_impossible() {
    let double =
        build::arithmetic(ArithmeticOp::Add, vec![column(0, Type::TinyInt).expr(); 2]).unwrap();
    for (most, stays) in [(63, false), (64, true)] {
        let range = Range::of(&tiny(Some(0))).union(&Range::of(&tiny(Some(most))));
        let mut double = double.clone();
        drop_proven_checks(&mut double, &|_| range.clone(), &context());
        assert_eq!(double.can_fail(), stays);
    }
}

#[test]
fn the_year_of_a_date_has_bounds() {
    let date = |text| {
        eval::constant(&build::cast(build::string(text), &Type::Date, false).unwrap(), &context())
            .unwrap()
    };
    let range = Range::of(&date("2023-05-01")).union(&Range::of(&date("2024-02-01")));
    let year = functions::call("year", vec![column(0, Type::Date).expr()], &context()).unwrap();
    let years = range_of(&year, &|_| range.clone(), &context());
    assert_eq!((years.min, years.max), (Some(Value::bigint(2023)), Some(Value::bigint(2024))));
}
