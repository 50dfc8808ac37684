//! `range` and `generate_series` as lists. Only the second includes its end.

use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::compute::cast;

use super::lists::assemble;
use super::registry::{Call, Registry};
use super::rows::{Input, Interval, Timestamp, fits, nulls};
use super::time::{add_interval, add_zoned};
use crate::cast::calendar::is_infinite;
use crate::{Context, Error, Expr, Kernel, Result, Type, Value};

pub fn register(registry: &mut Registry) {
    for (name, closed) in [("range", false), ("generate_series", true)] {
        for count in 1..=3 {
            registry.typed(name, &vec![Type::BigInt; count], move |mut call| {
                if count == 1 {
                    call.args.insert(0, Value::bigint(0).into());
                }
                call.args.resize(3, Value::bigint(1).into());
                Ok(series::<(i64, i64, i64)>(call, false, closed, integers))
            });
        }
        for ty in [Type::Timestamp, Type::TimestampTz] {
            let zoned = ty == Type::TimestampTz;
            registry.typed(name, &[ty.clone(), ty, Type::Interval], move |call| {
                let each = move |args, list: &mut List| timestamps(args, zoned, list);
                Ok(series::<(Timestamp, Timestamp, Interval)>(call, true, closed, each))
            });
        }
    }
}

fn integers((start, end, step): (i64, i64, i64), list: &mut List) -> Result<()> {
    list.fill(start, end, step.signum(), &|at| Ok(at.checked_add(step)))
}

fn timestamps(
    (start, end, step): (i64, i64, Interval),
    zoned: bool,
    list: &mut List,
) -> Result<()> {
    let signs = [step.months.into(), step.days.into(), step.nanoseconds].map(i64::signum);
    if is_infinite(start) || is_infinite(end) || (signs.contains(&1) && signs.contains(&-1)) {
        let next = "give finite bounds, and a step whose parts have one sign";
        return Err(Error::value("the series would not end", next));
    }
    let zone = list.context.zone;
    let next = |at| if zoned { add_zoned(at, step, zone) } else { add_interval(at, step) };
    list.fill(start, end, signs.iter().sum::<i64>().signum(), &|at| next(at).map(Some))
}

fn series<A: Input>(
    call: Call,
    can_fail: bool,
    closed: bool,
    each: impl Fn(A::Item<'_>, &mut List) -> Result<()> + Send + Sync + 'static,
) -> Expr {
    let ty = call.args[0].ty.clone();
    let item = ty.arrow();
    let kernel: Kernel = Arc::new(move |args, rows, context| {
        let (reader, nulls) = (A::reader(args), nulls(args, rows));
        let (mut list, mut offsets) =
            (List { items: Vec::new(), closed, context: *context }, vec![0]);
        for row in 0..rows {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                each(A::get(&reader, row), &mut list)?;
            }
            offsets.push(list.items.len() as i32);
        }
        list.items.shrink_to_fit();
        assemble(cast(&Int64Array::from(list.items), &item)?, offsets, nulls)
    });
    call.strict(Type::list(ty), can_fail, kernel)
}

type Step<'a> = dyn Fn(i64) -> Result<Option<i64>> + 'a;

/// The items of every row so far.
struct List {
    items: Vec<i64>,
    /// Whether a series includes its end.
    closed: bool,
    context: Context,
}

impl List {
    fn fill(&mut self, start: i64, end: i64, direction: i64, next: &Step) -> Result<()> {
        let within = |at: &i64| {
            direction != 0 && (end.cmp(at) as i64 == direction || (self.closed && *at == end))
        };
        let mut at = Some(start);
        while let Some(value) = at.filter(within) {
            fits(size_of_val(&self.items[..]) + size_of::<i64>(), &self.context)?;
            self.items.push(value);
            at = next(value)?;
        }
        Ok(())
    }
}
