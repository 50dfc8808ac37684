//! Where a condition tests a cast or a monotonic function of a column, adds a range of the bare
//! column, which an index can serve. The condition itself stays.
//!
//! Valid because the range holds for every row that the condition keeps. It is wider than that where
//! the exact ends are hard to know, and open where computing an end could overflow.
//!
//! Counterexample: Havana's clocks went back from 01:00 to midnight on 2023-11-05. The server takes
//! that midnight to be the second one, so a range that starts there loses the day's first hour.

mod months;
mod numbers;
mod times;

use itertools::Itertools;
use planwright_model::semantics::Kind;

use super::{Change, Orm, Rule};
use crate::context::Context;
use crate::tree::{Expr, Join, Literal, Op, Select};

pub const RULE: Rule = Rule {
    why_valid: "The added range holds for every row that the original condition keeps, and that condition is still tested.",
    orm: Some(Orm {
        django: "filter(at__gte=start, at__lt=end) with aware datetimes, in place of at__date or a filter on Trunc(), Cast() or Coalesce()",
        rails: "where(at: day.all_day) or where(at: start...stop) in place of where(\"DATE(at) = ?\", day)",
        sqlalchemy: "where(Model.at >= start, Model.at < end) in place of func.date(Model.at) == day or a cast()",
    }),
    apply,
};

/// What a condition says of `tested`: it is at least the least of `low`, and at most the greatest
/// of `high`. An empty side is open.
struct Limits<'a> {
    tested: &'a Expr,
    low: Vec<&'a Expr>,
    high: Vec<&'a Expr>,
}

/// The conditions to add on a column.
struct Range<'a> {
    column: &'a Expr,
    conditions: Vec<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Low,
    High,
}

fn apply(cx: &Context, select: &Select) -> Vec<Change> {
    let (mut new, mut columns) = (select.clone(), Vec::new());
    let on = new.from.iter_mut().filter(|it| it.join != Join::Full).map(|it| &mut it.on);
    for list in on.chain([&mut new.filter]) {
        for condition in [list.clone(), months::implied(cx, list)].concat() {
            let ranges = limits(&condition).into_iter().filter_map(|it| range(cx, select, &it));

            for Range { column, conditions } in ranges.chain(without_coalesce(cx, &condition)) {
                let before = list.len();
                // After the condition, from which the server infers the types of the parameters.
                list.extend(Vec::from_iter(conditions.into_iter().filter(|it| !list.contains(it))));
                columns.extend((list.len() > before).then(|| column.clone()));
            }
        }
    }
    let place = columns.iter().filter_map(|it| cx.place_in_index(it)).min();
    // Without an index, a range still spares the rows outside it a costly conversion.
    let is_time = |it: &Expr| matches!(cx.kind_of(it), Kind::Timestamp | Kind::Timestamptz);
    let promise = match place {
        Some(0) => 8.0,
        Some(_) => 3.0,
        None if columns.iter().any(is_time) => 1.5,
        None => return Vec::new(),
    };
    let names = columns.iter().filter_map(Expr::as_column).map(|it| &it.name).unique().join(", ");
    vec![Change { select: new, what: format!("adds a range on {names} itself"), promise }]
}

fn limits(condition: &Expr) -> Vec<Limits<'_>> {
    match condition {
        Expr::Between { expr, low, high, negated: false } => {
            vec![Limits { tested: expr, low: vec![low], high: vec![high] }]
        }
        Expr::InList { expr, list, negated: false } => {
            vec![Limits { tested: expr, low: list.iter().collect(), high: list.iter().collect() }]
        }
        _ => Vec::from_iter(condition.as_comparison_both_ways().into_iter().flatten().map(
            |(tested, op, value)| {
                let side = |ops: [Op; 3]| Vec::from_iter(ops.contains(&op).then_some(value));
                let (low, high) = ([Op::Eq, Op::Gt, Op::GtEq], [Op::Eq, Op::Lt, Op::LtEq]);
                Limits { tested, low: side(low), high: side(high) }
            },
        )),
    }
}

fn range<'a>(cx: &Context, select: &Select, limits: &Limits<'a>) -> Option<Range<'a>> {
    let column = limits.tested.columns().into_iter().exactly_one().ok()?;
    select.relation(column.relation)?;
    let is_given = |it: &&Expr| !it.uses(column.relation) && !it.has_subquery() && !cx.can_fail(it);
    limits.low.iter().chain(&limits.high).all(is_given).then_some(())?;
    times::range(cx, limits).or_else(|| numbers::range(cx, limits))
}

impl Limits<'_> {
    /// Each end that there is, as one value. `typed` prepares the values for that.
    fn ends(
        &self,
        cx: &Context,
        typed: impl Fn(&Expr) -> Option<Expr>,
    ) -> Option<Vec<(End, Expr)>> {
        let sides = [(End::Low, "least", &self.low), (End::High, "greatest", &self.high)];
        let ends = sides.into_iter().filter(|it| !it.2.is_empty()).map(|(end, name, values)| {
            let mut values: Vec<Expr> = values.iter().map(|it| typed(it)).collect::<Option<_>>()?;
            let holes = (1..=values.len()).map(|n| format!("_{n}")).join(", ");
            let value = match values.len() {
                1 => values.pop(),
                _ => cx.expr(&format!("{name}({holes})"), &Vec::from_iter(&values)),
            };
            Some((end, value?))
        });
        ends.collect()
    }
}

impl End {
    fn pick<T>(self, low: T, high: T) -> T {
        if self == End::Low { low } else { high }
    }
}

/// `coalesce(column, c) op x` implies `column op x OR (column IS NULL AND c op x)`.
fn without_coalesce<'a>(cx: &Context, condition: &'a Expr) -> Option<Range<'a>> {
    let mut limits = limits(condition).into_iter().filter(|it| it.low.len() + it.high.len() > 0);
    let Limits { tested, low, high } =
        limits.find(|it| it.tested.as_call().is_some_and(|call| call.builtin() == "coalesce"))?;
    let [column @ Expr::Column(_), default] = &tested.as_call()?.args[..] else { return None };
    let is_given = |it: &&Expr| it.is_constant() && !cx.can_fail(it);
    (low.iter().chain(&high).chain([&default]).all(is_given)).then_some(())?;
    cx.place_in_index(column)?;
    let common = cx.type_of(tested).filter(|it| it.collation.is_none() && !it.has_modifier)?;
    cx.requires("coalesce does not round the column", cx.compare_exactly(column, tested))?;
    let default = cx.cast(default.clone(), &common)?;
    let with = |new: &Expr| {
        let mut condition = condition.clone();
        condition.replace_here(&mut |it| (it == tested).then(|| new.clone()));
        condition
    };
    // A quoted value takes its type from the other side.
    let is_quoted = |it: &&Expr| matches!(it, Expr::Literal(Literal::Text(_)));
    let own = cx.kind_of(column);
    (own == common.kind || own.is_text() || !low.iter().chain(&high).any(is_quoted))
        .then_some(())?;
    let is_null = Expr::IsNull { expr: Box::new(column.clone()), negated: false };
    let implied = Expr::or([with(column), Expr::and([is_null, with(&default)])]);
    Some(Range { column, conditions: vec![implied] })
}
