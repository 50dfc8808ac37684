//! Which values a quantile needs, and what lies between two of them.
//!
//! Each type is interpolated with the operations that DuckDB uses, which decide the last digit.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, IntervalMonthDayNanoArray, UInt64Array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{IntervalMonthDayNano, IntervalMonthDayNanoType, i256};
use planwright_types::{Context, Error, Result, Type, Value};

use crate::Aggregate;
use crate::aggregator::literal;
use crate::folds::collect::lists;
use crate::folds::floats::doubles;
use crate::folds::intervals::MICROS_PER_DAY;
use crate::wide::{narrow, widen};

#[derive(Clone)]
struct Fraction {
    value: f64,
    /// A decimal's digits, and the power of ten that divides them.
    exact: Option<(i128, i128)>,
}

#[derive(Clone)]
pub(crate) struct Quantiles {
    fractions: Vec<Fraction>,
    descending: bool,
    continuous: bool,
    as_list: bool,
    ty: Type,
}

impl Quantiles {
    pub fn new(call: &Aggregate, context: &Context) -> Result<Quantiles> {
        let given = literal(call, 1)?;
        let (array, ty) = match &given.ty {
            Type::List(item) => (given.array.as_list::<i32>().value(0), &**item),
            ty => (given.array.clone(), ty),
        };
        let invalid = || {
            let next = "give numbers from 0 to 1, or all from -1 to 0 to count from the top";
            Error::invalid(format!("{given} is not a valid quantile"), next)
        };
        if !ty.is_numeric() || given.is_null() || array.null_count() > 0 || array.is_empty() {
            return Err(invalid());
        }
        let values =
            doubles(&planwright_types::cast::cast(&array, ty, &Type::Double, false, context)?)?;
        let descending = literal(call, 2).ok().and_then(Value::as_bool);
        let negative = descending.is_none() && values.iter().any(|&value| value < 0.0);
        let allowed = if negative { -1.0..=0.0 } else { 0.0..=1.0 };
        if !values.iter().all(|value| allowed.contains(value)) {
            return Err(invalid());
        }
        let digits = match ty {
            Type::Decimal { scale, .. } => Some((widen(&array)?, 10i128.pow((*scale).into()))),
            _ => None,
        };
        let fractions = values.iter().enumerate().map(|(at, value)| Fraction {
            value: value.abs(),
            exact: digits.as_ref().map(|(digits, unit)| (digits[at].abs(), *unit)),
        });
        Ok(Quantiles {
            fractions: fractions.collect(),
            descending: descending.unwrap_or(negative),
            continuous: call.name == "quantile_cont",
            as_list: matches!(given.ty, Type::List(_)),
            ty: call.args[0].ty.clone(),
        })
    }

    /// Where each quantile lies among `count` values, of which there is at least one.
    fn places(&self, count: usize) -> impl Iterator<Item = f64> {
        self.fractions.iter().map(move |fraction| {
            let above = match fraction.exact {
                _ if self.continuous => return (count - 1) as f64 * fraction.value,
                Some((digits, unit)) => {
                    let scaled = i256::from(count as i64) * i256::from_i128(unit - digits);
                    (scaled / i256::from_i128(unit)).as_i128() as usize
                }
                None => (count as f64 - count as f64 * fraction.value) as usize,
            };
            count.saturating_sub(above + 1) as f64
        })
    }

    /// For each quantile, the ascending ranks of the two values around it.
    pub fn ranks(&self, count: usize) -> impl Iterator<Item = usize> {
        let places = (count > 0).then(|| self.places(count)).into_iter().flatten();
        let ranks = places.flat_map(|place| [place.floor() as usize, place.ceil() as usize]);
        ranks.map(move |rank| if self.descending { count - 1 - rank } else { rank })
    }

    /// `pairs` has the values at `ranks(count)` for each of `counts`.
    pub fn finish(&self, pairs: &ArrayRef, counts: &[usize]) -> Result<ArrayRef> {
        let places =
            counts.iter().filter(|&&count| count > 0).flat_map(|&count| self.places(count));
        let steps = places.enumerate().map(|(at, place)| (2 * at, place.fract()));
        let results = match self.continuous {
            true => self.interpolate(pairs, steps)?,
            false => {
                take(pairs, &UInt64Array::from_iter_values(steps.map(|it| it.0 as u64)), None)?
            }
        };
        if self.as_list {
            let lengths = counts.iter().map(|&count| count.min(1) * self.fractions.len());
            return Ok(lists(results, &lengths.collect::<Vec<_>>()));
        }
        let mut rows = 0..;
        let rows = counts.iter().map(|&count| if count > 0 { rows.next() } else { None });
        Ok(take(&results, &rows.collect::<UInt64Array>(), None)?)
    }

    /// Each step is a row of `pairs`, and how far to go from it to the next.
    fn interpolate(
        &self,
        pairs: &ArrayRef,
        steps: impl Iterator<Item = (usize, f64)>,
    ) -> Result<ArrayRef> {
        fn each<T: Copy>(
            values: &[T],
            steps: impl Iterator<Item = (usize, f64)>,
            between: impl Fn(T, T, f64) -> Option<T>,
        ) -> Result<Vec<T>> {
            let results = steps.map(|(at, step)| match step {
                0.0 => Some(values[at]),
                _ => between(values[at], values[at + 1], step),
            });
            let overflow = || Error::value("a quantile overflows", "cast the values to DOUBLE");
            results.collect::<Option<_>>().ok_or_else(overflow)
        }
        match self.ty {
            Type::Float | Type::Double => {
                let results = each(&doubles(pairs)?, steps, |low, high, step| match self.ty {
                    Type::Float => Some((high - low).mul_add(step, low)),
                    _ => Some(low.mul_add(1.0 - step, high * step)),
                })?;
                Ok(cast(&Float64Array::from(results), &self.ty.arrow())?)
            }
            Type::Interval => {
                let intervals = pairs.as_primitive::<IntervalMonthDayNanoType>().values();
                let results = each(intervals, steps, between_intervals)?;
                Ok(Arc::new(IntervalMonthDayNanoArray::from(results)))
            }
            _ => {
                let results = each(&widen(pairs)?, steps, |low, high, step| match self.ty {
                    Type::Decimal { precision: ..=18, .. } => {
                        Some((high as f64 - low as f64).mul_add(step, low as f64) as i128)
                    }
                    Type::Decimal { .. } => {
                        low.checked_add((high.checked_sub(low)? as f64 * step) as i128)
                    }
                    _ => between_micros(low, high, step).map(i128::from),
                })?;
                narrow(results.into_iter().map(Some), &self.ty)
            }
        }
    }
}

fn between_micros(low: i128, high: i128, step: f64) -> Option<i64> {
    (low + ((high - low) as f64 * step).round() as i128).try_into().ok()
}

fn between_intervals(
    low: IntervalMonthDayNano,
    high: IntervalMonthDayNano,
    step: f64,
) -> Option<IntervalMonthDayNano> {
    let micros = |interval: IntervalMonthDayNano| {
        let days = i128::from(interval.months) * 30 + i128::from(interval.days);
        days * MICROS_PER_DAY + i128::from(interval.nanoseconds)
    };
    let between = i128::from(between_micros(micros(low), micros(high), step)?);
    let (days, micros) = (between / MICROS_PER_DAY, between % MICROS_PER_DAY);
    Some(IntervalMonthDayNano::new(0, days as i32, micros as i64))
}
