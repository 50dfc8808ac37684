//! A digest of each column by itself, for results in which some columns differ on every run.

use planwright_model::backend::RowSink;
use planwright_model::digest::{Digest, Digester, Row, RowOrder};

/// Floats are left out, since their last digits may differ.
#[derive(Default)]
pub struct Columns(Vec<Option<Digester>>);

impl Columns {
    pub fn digests(&self) -> Vec<Option<Digest>> {
        self.0.iter().map(|column| column.as_ref().map(Digester::digest)).collect()
    }
}

impl RowSink for Columns {
    fn begin(&mut self, float_columns: &[bool]) {
        let digester =
            |&is_float: &bool| (!is_float).then(|| Digester::new(RowOrder::Columns(vec![])));
        self.0 = float_columns.iter().map(digester).collect();
    }

    fn row(&mut self, row: &Row) {
        for (column, value) in self.0.iter_mut().zip(row) {
            column.iter_mut().for_each(|digester| digester.add(&[*value]));
        }
    }
}
