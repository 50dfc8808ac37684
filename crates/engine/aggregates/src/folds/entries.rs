//! Rows of any types as bytes that sort in a function's order.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt64Array, new_null_array};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, Rows, SortField};
use planwright_types::{Error, Expr, Result};

/// What decides between rows whose keys are equal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TieBreak {
    Earliest,
    Latest,
    /// Such rows are alike.
    Either,
}

/// An entry is the keys, the row's position, and those inputs that are not among the keys.
pub(crate) struct Entries {
    converter: RowConverter,
    /// The column of the position, if any. The other columns are the inputs, in order.
    position: Option<usize>,
    /// The entry whose columns are all NULL.
    pub null: Vec<u8>,
}

impl Entries {
    /// The first inputs are the keys, one for each of `order`.
    pub fn new(inputs: &[Expr], order: &[SortOptions], ties: TieBreak) -> Result<Entries> {
        let options = order.iter().copied().chain(std::iter::repeat(SortOptions::default()));
        let mut columns: Vec<_> = inputs.iter().map(|it| it.ty.arrow()).zip(options).collect();
        let position = (ties != TieBreak::Either).then_some(order.len());
        if let Some(at) = position {
            columns
                .insert(at, (DataType::UInt64, SortOptions::new(ties == TieBreak::Latest, false)));
        }
        let nulls: Vec<_> = columns.iter().map(|(ty, _)| new_null_array(ty, 1)).collect();
        let fields = columns.into_iter().map(|(ty, order)| SortField::new_with_options(ty, order));
        let converter = RowConverter::new(fields.collect())?;
        let null = converter.convert_columns(&nulls)?.row(0).data().to_vec();
        Ok(Entries { converter, position, null })
    }

    pub fn encode(&self, arrays: &[ArrayRef], positions: Range<usize>) -> Result<Rows> {
        let mut columns = arrays.to_vec();
        if let Some(at) = self.position {
            let positions = UInt64Array::from_iter_values(positions.map(|row| row as u64));
            columns.insert(at, Arc::new(positions));
        }
        Ok(self.converter.convert_columns(&columns)?)
    }

    /// The inputs, and last the positions if the entries have them.
    pub fn decode(&self, entries: &[&[u8]]) -> Result<Vec<ArrayRef>> {
        let bytes = entries.iter().map(|entry| entry.len()).sum();
        if i32::try_from(bytes).is_err() {
            return Err(Error::too_large(bytes));
        }
        let parser = self.converter.parser();
        let mut columns = self.converter.convert_rows(entries.iter().map(|it| parser.parse(it)))?;
        if let Some(at) = self.position {
            columns[at..].rotate_left(1);
        }
        Ok(columns)
    }
}
