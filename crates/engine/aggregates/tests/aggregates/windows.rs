use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::compute::concat;
use itertools::iproduct;
use planwright_aggregates::{
    Aggregate, Bound, Exclude, Frame, FrameUnit, SortKey, Window, WindowCall, WindowFunction,
    frame, window_function,
};
use planwright_types::{ColumnId, Evaluator, Expr, Type, Value};

use crate::{call, column, context};

/// Sorted by a partition and an order, with a value.
fn table(rows: i64, partition: impl Fn(i64) -> i64) -> RecordBatch {
    let columns: [ArrayRef; 3] = [
        Arc::new((0..rows).map(partition).collect::<Int64Array>()),
        Arc::new((0..rows).map(|n| n / 3).collect::<Int64Array>()),
        Arc::new((0..rows).map(|n| (n % 5 > 0).then_some(n * n % 13)).collect::<Int64Array>()),
    ];
    RecordBatch::try_from_iter(["p", "o", "v"].into_iter().zip(columns)).unwrap()
}

/// The results, and the most memory that the window asked for.
fn run(
    table: &RecordBatch,
    function: &WindowFunction,
    written: &Frame,
    step: usize,
) -> (ArrayRef, usize) {
    let mut order =
        [SortKey { expr: column(1, Type::BigInt), descending: false, nulls_first: false }];
    let frame = frame(written.clone(), &mut order, &context()).unwrap();
    let calls = [WindowCall { function: function.clone(), frame }];
    let mut window =
        Window::new(&[column(0, Type::BigInt)], &order, calls.iter(), &context()).unwrap();
    let evaluate =
        |expr| Evaluator::new(expr, &[0, 1, 2].map(ColumnId))?.evaluate(table, &context());
    let inputs: Vec<_> = window.inputs().iter().map(|expr| evaluate(expr).unwrap()).collect();
    let (mut results, mut peak) = (Vec::new(), 0);
    for start in (0..table.num_rows()).step_by(step) {
        window
            .push(&inputs.iter().map(|it| it.slice(start, step)).collect::<Vec<_>>(), step)
            .unwrap();
        if start + step == table.num_rows() {
            window.close();
        }
        peak = peak.max(window.size());
        while results.len() * step <= start
            && let Some(arrays) = window.pull(step).unwrap()
        {
            results.extend(arrays);
        }
    }
    (concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>()).unwrap(), peak)
}

fn value() -> Expr {
    column(2, Type::BigInt)
}

fn positional(name: &str, args: Vec<Expr>, ignore_nulls: bool) -> WindowFunction {
    window_function(name, args, ignore_nulls).unwrap().unwrap()
}

fn aggregate(name: &str, distinct: bool) -> WindowFunction {
    WindowFunction::Aggregate(Aggregate { distinct, ..call(name, vec![value()]) })
}

#[test]
fn results_do_not_depend_on_where_batches_end() {
    let table = table(240, |n| if n < 150 { n / 70 } else { n / 4 });
    let four = || Expr::from(Value::bigint(4));
    let mut functions = vec![aggregate("count", true), aggregate("sum", true)];
    functions.extend(["sum", "last", "list", "median", "mode"].map(|name| aggregate(name, false)));
    let ranks = ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist"];
    functions.extend(ranks.map(|name| positional(name, Vec::new(), false)));
    for (name, ignore_nulls) in iproduct!(["lag", "lead", "nth_value"], [false, true]) {
        functions.push(positional(name, vec![value(), four()], ignore_nulls));
    }
    let units = [FrameUnit::Rows, FrameUnit::Range, FrameUnit::Groups];
    let starts = [Bound::Unbounded, Bound::Preceding(Value::bigint(20).into())];
    let ends =
        [Bound::Preceding(four()), Bound::CurrentRow, Bound::Following(four()), Bound::Unbounded];
    let excludes = [Exclude::NoOthers, Exclude::CurrentRow, Exclude::Ties];
    for (unit, start, end, exclude) in iproduct!(units, starts, ends, excludes) {
        let frame = Frame { unit, start, end, exclude };
        for (function, step) in iproduct!(&functions, [1, 10]) {
            let whole = run(&table, function, &frame, 240).0;
            assert_eq!(&run(&table, function, &frame, step).0, &whole, "{function:?} {frame:?}");
        }
    }
}

#[test]
fn a_long_partition_is_held_only_if_a_call_needs_it() {
    let table = table(100_000, |_| 0);
    let peak = |function, frame| run(&table, &function, &frame, 500).1;
    let moving = Frame {
        unit: FrameUnit::Rows,
        start: Bound::Preceding(Value::bigint(9).into()),
        ..Frame::DEFAULT
    };
    assert!(peak(positional("rank", Vec::new(), false), Frame::DEFAULT) < 500_000);
    assert!(peak(positional("lead", vec![value()], false), Frame::DEFAULT) < 500_000);
    assert!(peak(aggregate("sum", false), Frame::DEFAULT) < 500_000);
    assert!(peak(aggregate("avg", false), moving) < 500_000);
    assert!(
        peak(aggregate("sum", false), Frame { end: Bound::Unbounded, ..Frame::DEFAULT }) < 500_000
    );
    assert!(peak(aggregate("median", false), Frame::DEFAULT) > 2_000_000);
}
