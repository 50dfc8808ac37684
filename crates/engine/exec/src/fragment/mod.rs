//! A part of a plan that other machines run, each on its shard of the rows.
//!
//! What travels is the statement and the number of a node. A worker plans the statement again with
//! this same engine, so every check comes along, and refuses if it gets another plan or other files.

mod wire;
mod worker;

use std::fmt::Debug;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use planwright_types::Result;

pub use self::wire::Fragment;
pub(crate) use self::wire::{Cut, Form, Statement};
use crate::Query;
use crate::operator::Batches;

const MAX_UNSHARDED_ROWS: u64 = 1 << 16;

pub trait Workers: Debug + Send + Sync {
    /// Has every shard run by [`Fragment::run`]. The stream is whole, or has an error.
    fn run(&self, fragment: &Fragment, schema: SchemaRef) -> Result<Batches>;
}

/// One of `count` contiguous ranges of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

impl Shard {
    pub(crate) const WHOLE: Shard = Shard { number: 0, count: 1 };

    /// A few rows stay together, so that ties among them fall as they do on one machine.
    pub(crate) fn of_rows(self, rows: u64) -> std::ops::Range<u64> {
        match self.number {
            _ if rows > MAX_UNSHARDED_ROWS => self.of(rows),
            0 => 0..rows,
            _ => 0..0,
        }
    }

    pub(crate) fn of(self, items: u64) -> std::ops::Range<u64> {
        let edge = |number: usize| (u128::from(items) * number as u128 / self.count as u128) as u64;
        edge(self.number)..edge(self.number + 1)
    }
}

pub fn on_workers(query: Query, workers: Arc<dyn Workers>) -> Query {
    Query { workers: Some(workers), ..query }
}
