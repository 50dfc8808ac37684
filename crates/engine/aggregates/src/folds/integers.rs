//! Folds over whole numbers, which decimals, booleans, dates and times also are.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int64Array};
use arrow::buffer::ScalarBuffer;
use planwright_types::{Context, Error, Result, Type, cast};

use super::Fold;
use super::floats::doubles;
use crate::extended;
use crate::wide::{narrow, widen};

pub(crate) struct Count;

impl Fold for Count {
    type State = [i64; 1];
    type Input = ();

    fn input(&self, _: &[ArrayRef], _: Range<usize>) -> Result<()> {
        Ok(())
    }

    fn add(&self, state: &mut [i64; 1], _: &(), _: usize) -> Result<()> {
        self.merge(state, &[1])
    }

    fn merge(&self, [count]: &mut [i64; 1], [more]: &[i64; 1]) -> Result<()> {
        *count = count.wrapping_add(*more);
        Ok(())
    }

    fn finish(&self, states: &[[i64; 1]]) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(states.as_flattened().to_vec())))
    }
}

/// A number's two halves, and a count of rows. An `i128` would pad this to 32 bytes.
type Total = [u64; 3];

fn total(number: i128, count: u64) -> Total {
    [number as u64, (number >> 64) as u64, count]
}

fn number(&[low, high, _]: &Total) -> i128 {
    (i128::from(high) << 64) | i128::from(low)
}

fn unless_empty(total: &Total) -> Option<(i128, u64)> {
    (total[2] > 0).then(|| (number(total), total[2]))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Division {
    None,
    Average,
    /// An average as `sum(x) / count(x)`, which rounds the sum before it divides.
    SumByCount,
}

pub(crate) struct Sum {
    pub division: Division,
    pub input: Type,
    pub result: Type,
}

impl Fold for Sum {
    type State = Total;
    type Input = ScalarBuffer<i128>;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<Self::Input> {
        let values = widen(&arrays[0])?;
        let infinite = |row: usize| values[row].abs() == i64::MAX.into() && arrays[0].is_valid(row);
        if !self.result.is_numeric() && (0..values.len()).any(infinite) {
            return Err(Error::unsupported("avg of an infinite timestamp"));
        }
        Ok(values)
    }

    #[inline]
    fn add(&self, state: &mut Total, input: &Self::Input, row: usize) -> Result<()> {
        self.merge(state, &total(input[row], 1))
    }

    #[inline]
    fn merge(&self, state: &mut Total, later: &Total) -> Result<()> {
        let sum = number(state).checked_add(number(later));
        *state =
            total(sum.ok_or_else(|| overflow(&Type::HugeInt))?, state[2].wrapping_add(later[2]));
        Ok(())
    }

    fn finish(&self, states: &[Total]) -> Result<ArrayRef> {
        let totals = states.iter().map(unless_empty);
        match self.result {
            _ if self.division == Division::SumByCount => self.sums_by_counts(states),
            Type::Double => Ok(Arc::new(self.averages(totals))),
            _ if self.division == Division::Average => {
                let mean = |(sum, count): (i128, u64)| {
                    let count = i128::from(count);
                    sum / count + i128::from(sum % count > count / 2)
                };
                narrow(totals.map(|total| total.map(mean)), &self.result)
            }
            _ => sums(states, &self.result),
        }
    }
}

fn sums(states: &[Total], ty: &Type) -> Result<ArrayRef> {
    let is_too_long = |state: &Total| number(state).unsigned_abs() >= 10u128.pow(38);
    if matches!(ty, Type::Decimal { .. }) && states.iter().any(is_too_long) {
        return Err(overflow(ty));
    }
    narrow(states.iter().map(|state| Some(unless_empty(state)?.0)), ty)
}

impl Sum {
    fn averages(&self, totals: impl Iterator<Item = Option<(i128, u64)>>) -> Float64Array {
        let (short, scale) = match self.input {
            Type::Decimal { precision, scale } => (precision <= 4, scale),
            Type::TinyInt | Type::UTinyInt | Type::SmallInt => (true, 0),
            _ => (false, 0),
        };
        let unit = 10u128.pow(scale.into()) as f64;
        // DuckDB averages what fits 16 bits in plain doubles.
        let average = |(sum, count): (i128, u64)| match short {
            true => sum as f64 / (count as f64 * unit),
            false => extended::average(sum, count, unit),
        };
        totals.map(|total| total.map(average)).collect()
    }

    fn sums_by_counts(&self, states: &[Total]) -> Result<ArrayRef> {
        let ty = match self.input {
            Type::Decimal { scale, .. } => Type::Decimal { precision: 38, scale },
            _ => Type::HugeInt,
        };
        let sums = cast::cast(&sums(states, &ty)?, &ty, &Type::Double, false, &Context::PLAIN)?;
        let sums = doubles(&sums)?;
        let average = |(state, sum): (_, &f64)| Some(sum / unless_empty(state)?.1 as f64);
        Ok(Arc::new(states.iter().zip(&sums).map(average).collect::<Float64Array>()))
    }
}

#[cold]
fn overflow(ty: &Type) -> Error {
    Error::value(format!("a sum overflows {ty}"), "cast the values to BIGNUM or DOUBLE")
}

#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Min,
    Max,
    And,
    Or,
    Xor,
}

pub(crate) struct Reduce(pub Reduction, pub Type);

impl Fold for Reduce {
    type State = Total;
    type Input = ScalarBuffer<i128>;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<Self::Input> {
        widen(&arrays[0])
    }

    #[inline]
    fn add(&self, state: &mut Total, input: &Self::Input, row: usize) -> Result<()> {
        self.merge(state, &total(input[row], 1))
    }

    #[inline]
    fn merge(&self, state: &mut Total, later: &Total) -> Result<()> {
        let (left, right) = (number(state), number(later));
        let reduced = match self.0 {
            _ if later[2] == 0 => return Ok(()),
            _ if state[2] == 0 => right,
            Reduction::Min => left.min(right),
            Reduction::Max => left.max(right),
            Reduction::And => left & right,
            Reduction::Or => left | right,
            Reduction::Xor => left ^ right,
        };
        *state = total(reduced, 1);
        Ok(())
    }

    fn finish(&self, states: &[Total]) -> Result<ArrayRef> {
        narrow(states.iter().map(|state| Some(unless_empty(state)?.0)), &self.1)
    }
}
