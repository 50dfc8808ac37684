//! A digest of each column by itself, which tells in which columns two results differ.

use itertools::Itertools;
use planwright_model::backend::RowSink;
use planwright_model::digest::{Digest, Digester, Row, RowOrder};

use super::floats::{RELATIVE_TOLERANCE, finite};

#[derive(Default)]
pub struct Columns(Vec<Column>);

struct Column {
    is_float: bool,
    /// Of all values but the finite floats, whose last digits may differ.
    exact: Digester,
    sum: f64,
    sum_of_magnitudes: f64,
}

impl Columns {
    /// `None` for a column of floats.
    pub fn digests(&self) -> Vec<Option<Digest>> {
        self.0.iter().map(|column| (!column.is_float).then(|| column.exact.digest())).collect()
    }

    /// The positions of those that certainly hold other values. A small change of a few floats
    /// among many can be missed.
    pub fn differing(&self, other: &Columns) -> Vec<usize> {
        let differs = |(one, other): (&Column, &Column)| {
            let tolerance = RELATIVE_TOLERANCE * (one.sum_of_magnitudes + other.sum_of_magnitudes);
            one.exact.digest() != other.exact.digest() || (one.sum - other.sum).abs() > tolerance
        };
        self.0.iter().zip(&other.0).positions(differs).collect()
    }
}

impl RowSink for Columns {
    fn begin(&mut self, float_columns: &[bool]) {
        let column = |&is_float: &bool| Column {
            is_float,
            exact: Digester::new(RowOrder::Columns(vec![])),
            sum: 0.0,
            sum_of_magnitudes: 0.0,
        };
        self.0 = float_columns.iter().map(column).collect();
    }

    fn row(&mut self, row: &Row) {
        for (column, value) in self.0.iter_mut().zip(row) {
            match value.filter(|_| column.is_float).and_then(finite) {
                Some(float) => {
                    column.sum += float;
                    column.sum_of_magnitudes += float.abs();
                }
                None => column.exact.add(&[*value]),
            }
        }
    }
}
