//! The average of intervals.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{IntervalMonthDayNano, IntervalMonthDayNanoType};
use planwright_types::{Error, Result};

use super::Fold;

pub(crate) const MICROS_PER_DAY: i128 = 86_400_000_000;

pub(crate) struct IntervalAverage;

impl Fold for IntervalAverage {
    /// Months, days, microseconds and rows.
    type State = [i64; 4];
    type Input = ScalarBuffer<IntervalMonthDayNano>;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<Self::Input> {
        Ok(arrays[0].as_primitive::<IntervalMonthDayNanoType>().values().clone())
    }

    fn add(&self, state: &mut [i64; 4], input: &Self::Input, row: usize) -> Result<()> {
        let IntervalMonthDayNano { months, days, nanoseconds: micros } = input[row];
        self.merge(state, &[months.into(), days.into(), micros, 1])
    }

    fn merge(&self, state: &mut [i64; 4], later: &[i64; 4]) -> Result<()> {
        for (sum, more) in state.iter_mut().zip(later) {
            *sum = sum.checked_add(*more).ok_or_else(overflow)?;
        }
        state[..2].iter().try_for_each(|&sum| i32::try_from(sum).map(drop).map_err(|_| overflow()))
    }

    fn finish(&self, states: &[[i64; 4]]) -> Result<ArrayRef> {
        let averages = states.iter().map(|sums| match sums[3] {
            0 => Ok(None),
            _ => average(sums.map(i128::from)).ok_or_else(overflow).map(Some),
        });
        Ok(Arc::new(averages.collect::<Result<IntervalMonthDayNanoArray>>()?))
    }
}

/// What each field leaves over goes to the next. DuckDB adds the microseconds' own remainder whole.
fn average([months, days, micros, count]: [i128; 4]) -> Option<IntervalMonthDayNano> {
    let spare_days = months % count * 30;
    let spare_micros = (days % count + spare_days % count) * MICROS_PER_DAY;
    Some(IntervalMonthDayNano::new(
        (months / count).try_into().ok()?,
        (days / count + spare_days / count).try_into().ok()?,
        (micros / count + micros % count + spare_micros / count).try_into().ok()?,
    ))
}

fn overflow() -> Error {
    Error::value("a sum of intervals overflows", "average their epoch instead")
}
