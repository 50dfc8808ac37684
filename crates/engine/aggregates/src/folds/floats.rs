//! Folds over floats that keep one number.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use planwright_types::{Result, Type};

use super::Fold;

pub(crate) fn doubles(array: &dyn Array) -> Result<ScalarBuffer<f64>> {
    Ok(cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().values().clone())
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Sum,
    Average,
    Product,
    Min,
    Max,
}

pub(crate) struct Floats(pub Operation, pub Type);

impl Fold for Floats {
    /// The number, and a count of rows.
    type State = [f64; 2];
    type Input = ScalarBuffer<f64>;
    const ROUNDS: bool = true;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<Self::Input> {
        doubles(&arrays[0])
    }

    #[inline]
    fn add(&self, state: &mut [f64; 2], input: &Self::Input, row: usize) -> Result<()> {
        self.merge(state, &[input[row], 1.0])
    }

    #[inline]
    fn merge(&self, [left, count]: &mut [f64; 2], &[right, more]: &[f64; 2]) -> Result<()> {
        let is_less = |a: f64, b: f64| a < b || (b.is_nan() && !a.is_nan());
        *left = match self.0 {
            Operation::Sum | Operation::Average => *left + right,
            _ if more == 0.0 => *left,
            _ if *count == 0.0 => right,
            Operation::Product => *left * right,
            Operation::Min if is_less(*left, right) => *left,
            Operation::Max if is_less(right, *left) => *left,
            Operation::Min | Operation::Max => right,
        };
        *count += more;
        Ok(())
    }

    fn finish(&self, states: &[[f64; 2]]) -> Result<ArrayRef> {
        let results = states.iter().map(|&[number, count]| {
            (count > 0.0)
                .then(|| if self.0 == Operation::Average { number / count } else { number })
        });
        Ok(cast(&results.collect::<Float64Array>(), &self.1.arrow())?)
    }
}
