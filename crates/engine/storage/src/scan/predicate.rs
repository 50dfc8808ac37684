//! What a row must pass: the statement's filters, and the runtime filters of the joins above the scan.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use planwright_hashing::RuntimeFilter;
use planwright_types::{Context, Evaluator, Result};

use super::Projected;

/// A join fills it once it has read its build side, or leaves it empty.
pub type RuntimeFilterSlot = Arc<OnceLock<RuntimeFilter>>;

pub struct Predicate {
    pub input: Projected,
    pub test: Test,
    /// What a row costs, where a look-up by its code costs 1.
    cost: f64,
    seen: AtomicU64,
    passed: AtomicU64,
}

pub enum Test {
    Filter { condition: Evaluator, is_volatile: bool },
    RuntimeFilter(RuntimeFilterSlot),
}

impl Predicate {
    pub fn new(input: Projected, test: Test) -> Predicate {
        let of_field = |field: &Arc<arrow::datatypes::Field>| {
            if field.data_type().is_primitive() { 2.0 } else { 16.0 }
        };
        let cost = input.schema.fields().iter().map(of_field).sum();
        Predicate { input, test, cost, seen: AtomicU64::new(2), passed: AtomicU64::new(1) }
    }

    pub fn passing(&self, batch: &RecordBatch, context: &Context) -> Result<Vec<u32>> {
        Ok(match &self.test {
            Test::Filter { condition, .. } => {
                let passed = condition.select(batch, context)?;
                let mut rows = Vec::with_capacity(passed.true_count());
                rows.extend(passed.values().set_indices_u32());
                rows
            }
            Test::RuntimeFilter(slot) => match slot.get() {
                Some(filter) => filter.passing(batch.column(0))?,
                None => (0..batch.num_rows() as u32).collect(),
            },
        })
    }

    pub fn is_runtime_filter(&self) -> bool {
        matches!(self.test, Test::RuntimeFilter(_))
    }

    /// Whether equal values always fare alike.
    pub fn is_deterministic(&self) -> bool {
        !matches!(self.test, Test::Filter { is_volatile: true, .. })
    }

    /// Whether it may go before the predicates that were written before it.
    pub fn is_infallible(&self) -> bool {
        match &self.test {
            Test::Filter { condition, is_volatile } => condition.never_fails() && !is_volatile,
            Test::RuntimeFilter(_) => true,
        }
    }

    pub fn record(&self, seen: usize, passed: usize) {
        self.seen.fetch_add(seen as u64, Ordering::Relaxed);
        self.passed.fetch_add(passed as u64, Ordering::Relaxed);
    }

    /// Its cost for each row that it has rejected so far. The lowest should go first.
    pub fn rank(&self, is_by_code: bool) -> f64 {
        let [seen, passed] = [&self.seen, &self.passed].map(|it| it.load(Ordering::Relaxed) as f64);
        seen / (seen - passed).max(1.0) * if is_by_code { 1.0 } else { self.cost }
    }
}
