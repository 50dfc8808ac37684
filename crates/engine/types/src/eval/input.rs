//! The rows that a node is evaluated for: a batch, or some of its rows. There is at least one.

use std::cell::{OnceCell, RefCell};

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use arrow::compute::{FilterBuilder, FilterPredicate};
use hashbrown::HashMap;

use crate::{Context, Error, Result};

pub struct Input<'a> {
    pub rows: usize,
    pub context: &'a Context,
    source: Source<'a>,
}

enum Source<'a> {
    Batch(&'a [ArrayRef]),
    /// A column is filtered when it is first read.
    Subset {
        parent: &'a Input<'a>,
        mask: &'a BooleanBuffer,
        filter: OnceCell<FilterPredicate>,
        columns: RefCell<HashMap<usize, ArrayRef>>,
    },
}

impl<'a> Input<'a> {
    pub fn new(columns: &'a [ArrayRef], rows: usize, context: &'a Context) -> Input<'a> {
        Input { rows, context, source: Source::Batch(columns) }
    }

    pub fn subset(&'a self, mask: &'a BooleanBuffer) -> Input<'a> {
        let (filter, columns) = Default::default();
        let source = Source::Subset { parent: self, mask, filter, columns };
        Input { rows: mask.count_set_bits(), context: self.context, source }
    }

    pub fn column(&self, index: usize) -> Result<ArrayRef> {
        match &self.source {
            Source::Batch(columns) => {
                columns.get(index).cloned().ok_or_else(|| Error::internal("a batch lacks a column"))
            }
            Source::Subset { parent, mask, filter, columns } => {
                if let Some(column) = columns.borrow().get(&index) {
                    return Ok(column.clone());
                }
                let filter =
                    filter.get_or_init(|| FilterBuilder::new(&(*mask).clone().into()).build());
                let column = filter.filter(&parent.column(index)?)?;
                columns.borrow_mut().insert(index, column.clone());
                Ok(column)
            }
        }
    }
}
