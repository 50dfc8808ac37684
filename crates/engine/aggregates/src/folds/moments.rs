//! Variance, covariance and what follows from them, by Welford's method.
//!
//! The order of the operations decides the last digit, and is DuckDB's.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::buffer::ScalarBuffer;
use planwright_types::Result;

use super::Fold;
use super::floats::doubles;

/// The count; the mean and the sum of squares of y, then of x; their sum of products; and
/// the sums of y and of x.
type Sums = [f64; 8];

/// The function's name. One of a single argument has it as both y and x.
pub(crate) struct Moments(pub &'static str);

impl Fold for Moments {
    type State = Sums;
    type Input = [ScalarBuffer<f64>; 2];
    const ROUNDS: bool = true;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<Self::Input> {
        Ok([doubles(&arrays[0])?, doubles(&arrays[arrays.len() - 1])?])
    }

    fn add(&self, state: &mut Sums, [ys, xs]: &Self::Input, row: usize) -> Result<()> {
        let [count, mean_y, squares_y, mean_x, squares_x, products, sum_y, sum_x] = state;
        let (y, x) = (ys[row], xs[row]);
        let (dy, dx) = (y - *mean_y, x - *mean_x);
        (*count, *sum_y, *sum_x) = (*count + 1.0, *sum_y + y, *sum_x + x);
        *mean_y += dy / *count;
        *mean_x += dx / *count;
        *squares_y += (y - *mean_y) * dy;
        *squares_x += (x - *mean_x) * dx;
        *products = dx.mul_add(y - *mean_y, *products);
        Ok(())
    }

    fn merge(&self, state: &mut Sums, later: &Sums) -> Result<()> {
        let (before, more) = (state[0], later[0]);
        if before == 0.0 {
            *state = *later;
        } else if more > 0.0 {
            let count = before + more;
            let (dy, dx) = (later[1] - state[1], later[3] - state[3]);
            let sum = |at: usize, apart: f64| later[at] + state[at] + apart * more * before / count;
            let mean = |at: usize, apart: f64| (more / count).mul_add(apart, state[at]);
            *state = [
                count,
                mean(1, dy),
                sum(2, dy * dy),
                mean(3, dx),
                sum(4, dx * dx),
                sum(5, dx * dy),
                state[6] + later[6],
                state[7] + later[7],
            ];
        }
        Ok(())
    }

    fn finish(&self, states: &[Sums]) -> Result<ArrayRef> {
        Ok(Arc::new(states.iter().map(|sums| self.result(sums)).collect::<Float64Array>()))
    }
}

impl Moments {
    fn result(&self, sums: &Sums) -> Option<f64> {
        let [count, _, squares_y, _, squares_x, products, sum_y, sum_x] = *sums;
        let of_sample = |sum: f64| (count > 1.0).then(|| sum / (count - 1.0));
        let variance = |squares: f64| if count > 1.0 { squares / count } else { 0.0 };
        let (var_y, var_x, covariance) =
            (variance(squares_y), variance(squares_x), products / count);
        let spread = var_x.sqrt() * var_y.sqrt();
        let correlation = if spread == 0.0 { f64::NAN } else { covariance / spread };
        match self.0 {
            _ if count == 0.0 => None,
            "var_pop" => Some(var_x),
            "var_samp" => of_sample(squares_x),
            "stddev_pop" => Some(var_x.sqrt()),
            "stddev_samp" => of_sample(squares_x).map(f64::sqrt),
            "sem" => Some((squares_x / count).sqrt() / count.sqrt()),
            "covar_pop" => Some(covariance),
            "covar_samp" => of_sample(products),
            "corr" => Some(correlation),
            "regr_slope" => Some(if var_x == 0.0 { f64::NAN } else { covariance / var_x }),
            _ if var_x == 0.0 => None,
            "regr_intercept" => {
                let slope = covariance / var_x;
                (!slope.is_nan()).then(|| sum_y / count - slope * (sum_x / count))
            }
            _ => Some(if var_y == 0.0 { 1.0 } else { correlation.powi(2) }),
        }
    }
}
