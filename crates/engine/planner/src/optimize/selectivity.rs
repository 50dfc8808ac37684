//! The share of rows that a condition keeps.

use itertools::Itertools;
use planwright_types::{CompareOp, Expr, Kind, Value};

use super::estimate::{Estimator, Stats};
use super::terms::equated;

// Guesses, for where the statistics say nothing.
/// A call such as LIKE is taken to keep more than an equality, and less than a range.
const ANY_CONDITION: f64 = 0.2;
/// System R's third: a range is mostly written to keep the smaller part.
const INEQUALITY: f64 = 0.33;
/// A column whose values are not counted may have few. It is also the least that a negation keeps,
/// since an estimate of no rows would make every join above it look free.
const EQUALITY: f64 = 0.05;
/// The statistics say whether a column has NULLs, but not how many. Most columns have few.
const NULLS: f64 = 0.1;
/// A boolean column is as likely true as false.
const BOOLEAN_COLUMN: f64 = 0.5;

impl Estimator {
    /// The share that passes all the terms. Each narrows its column for those after it.
    pub fn apply(&mut self, terms: &[Expr]) -> f64 {
        let mut kept = 1.0;
        for term in terms {
            let share = self.selectivity(term);
            kept *= share;
            let only_column = term.columns().into_iter().exactly_one().ok();
            let Some(stats) = only_column.and_then(|id| self.columns.get_mut(&id)) else {
                continue;
            };
            stats.distinct = (stats.distinct * share).max(1.0);
            if let (Some((op, point)), Some((min, max))) = (bound(term), &mut stats.span)
                && term.args[0].as_column().is_some()
            {
                match op {
                    CompareOp::Lt | CompareOp::LtEq => *max = max.min(point),
                    CompareOp::Gt | CompareOp::GtEq => *min = min.max(point),
                    _ => {}
                }
            }
        }
        kept
    }

    /// The share of all pairs of rows that match.
    pub fn join_selectivity(&self, on: &[Expr]) -> f64 {
        let keys = on.iter().filter_map(equated).map(|(a, b)| (self.stats(a), self.stats(b)));
        let of_term = |term: &Expr| {
            // Most of what such an OR says has been tested on each side already.
            let was_pushed = term.kind == Kind::Or && term.nodes().all(|it| equated(it).is_none());
            self.selectivity(term).max(if was_pushed { ANY_CONDITION } else { 0.0 })
        };
        let others = on.iter().filter(|term| equated(term).is_none());
        others.map(of_term).product::<f64>() / key_values(&keys.collect_vec())
    }

    pub fn selectivity(&self, term: &Expr) -> f64 {
        let of_args = term.args.iter().map(|arg| self.selectivity(arg));
        let share = match &term.kind {
            Kind::Literal { value, .. } => f64::from(u8::from(value.as_bool() == Some(true))),
            Kind::Column(_) => BOOLEAN_COLUMN,
            Kind::And => of_args.product(),
            Kind::Or => 1.0 - of_args.map(|share| 1.0 - share).product::<f64>(),
            Kind::Not => (1.0 - of_args.product::<f64>()).max(EQUALITY),
            Kind::IsNull => NULLS,
            Kind::In => self.one_value(&term.args[0]) * (term.args.len() - 1) as f64,
            Kind::Compare(CompareOp::Eq | CompareOp::NotDistinct) => self.equality(term),
            Kind::Compare(CompareOp::NotEq | CompareOp::Distinct) => {
                (1.0 - self.equality(term)).max(EQUALITY)
            }
            Kind::Compare(_) => self.inequality(term).unwrap_or(INEQUALITY),
            _ => ANY_CONDITION,
        };
        share.clamp(0.0, 1.0)
    }

    fn equality(&self, term: &Expr) -> f64 {
        let (left, right) = (&term.args[0], &term.args[1]);
        if right.is_constant() {
            return self.one_value(left);
        }
        1.0 / shared_values(&self.stats(left), &self.stats(right))
    }

    fn one_value(&self, expr: &Expr) -> f64 {
        let stats = self.stats(expr);
        let is_trusted = stats.is_counted || (stats.span.is_some() && expr.ty.is_integer());
        (1.0 / stats.distinct).max(if is_trusted { 0.0 } else { EQUALITY })
    }

    fn inequality(&self, term: &Expr) -> Option<f64> {
        let (op, point) = bound(term)?;
        let stats = self.stats(&term.args[0]);
        let (min, max) = stats.span.filter(|(min, max)| min < max && (max - min).is_finite())?;
        let below = ((point - min) / (max - min)).clamp(0.0, 1.0);
        let share = if matches!(op, CompareOp::Lt | CompareOp::LtEq) { below } else { 1.0 - below };
        Some(share.max(1.0 / stats.distinct))
    }
}

fn bound(term: &Expr) -> Option<(CompareOp, f64)> {
    let Kind::Compare(op) = term.kind else { return None };
    Some((op, term.args[1].as_value().and_then(Value::as_f64).filter(|it| it.is_finite())?))
}

/// The values over which two equated columns are spread. If the larger figure is only a bound,
/// that column is taken to refer to the other, which errs towards more rows.
pub fn shared_values(a: &Stats, b: &Stats) -> f64 {
    let (fewer, more) = if a.distinct <= b.distinct { (a, b) } else { (b, a) };
    if more.is_counted { more.distinct } else { fewer.distinct }
}

/// The same for a key of several columns, which has no more values than its table has rows.
pub fn key_values(pairs: &[(Stats, Stats)]) -> f64 {
    let each = || pairs.iter().map(|(a, b)| shared_values(a, b));
    let rows = pairs.iter().map(|(a, b)| a.source_rows.min(b.source_rows)).fold(1.0, f64::max);
    each().product::<f64>().min(rows).max(each().fold(1.0, f64::max))
}
