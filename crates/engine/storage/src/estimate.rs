//! Guesses, for the planner, at a column's distinct values and their size.

use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use planwright_types::Type;

use crate::file::OpenFile;
use crate::pages::pages;
use crate::statistics::{Bound, Bounds};

/// A column's row groups, in the segments that share a layout.
#[derive(Default, Clone)]
pub struct Summary {
    pub bounds: Bounds,
    pub rows: u64,
    /// The first segment with a value.
    pub first_with_value: Option<usize>,
    /// The rows that have a shadow column of addresses, and those that have one of integers.
    pub address_rows: u64,
    pub integer_rows: u64,
    pub samples: Vec<Sample>,
    groups: u64,
    /// The groups that begin where the one before them ended, or above.
    rising: u64,
    last_max: Option<Bound>,
}

/// What one row group says of itself.
#[derive(Clone)]
pub struct Sample {
    values: f64,
    distinct: Option<f64>,
    /// Of a value that has no fixed width.
    bytes: f64,
}

impl Sample {
    pub fn of(file: &OpenFile, chunk: &ColumnChunkMetaData, rows: usize) -> Sample {
        let statistics = chunk.statistics();
        let nulls = statistics.and_then(|it| it.null_count_opt()).unwrap_or(0);
        let values = (chunk.num_values() as f64 - nulls as f64).max(1.0);
        let dictionary =
            pages(file, chunk).next().and_then(Result::ok).filter(|page| page.is_dictionary);
        // A writer goes on without its dictionary once that is full.
        let overflowed =
            chunk.page_encoding_stats_mask().is_some_and(|it| it.is_set(Encoding::PLAIN));
        let entries = dictionary.as_ref().filter(|_| !overflowed).map(|page| page.values as u64);
        let bytes = match (chunk.unencoded_byte_array_data_bytes(), dictionary) {
            (Some(bytes), _) => bytes as f64 + 4.0 * values,
            (None, Some(page)) => page.bytes as f64 / page.values.max(1) as f64 * values,
            (None, None) => chunk.uncompressed_size() as f64,
        };
        let distinct = statistics.and_then(|it| it.distinct_count_opt()).or(entries);
        Sample { values, distinct: distinct.map(|it| it as f64), bytes: bytes / rows.max(1) as f64 }
    }

    /// How many equally likely values would give a sample with this many distinct ones.
    fn population(&self, distinct: f64, at_most: f64) -> f64 {
        let (mut low, mut high) = (distinct, at_most.max(distinct));
        for _ in 0..32 {
            let middle = (low * high).sqrt();
            let expected = -middle * (-self.values / middle).exp_m1();
            if expected < distinct { low = middle } else { high = middle }
        }
        high
    }
}

impl Summary {
    pub fn add(&mut self, bounds: Bounds, rows: usize, segment: usize) {
        self.bounds.include(&bounds);
        self.rows += rows as u64;
        if bounds.may_have_value {
            self.first_with_value.get_or_insert(segment);
            self.groups += 1;
            let follows = self.last_max.is_some() && bounds.min >= self.last_max;
            self.rising += u64::from(follows);
            self.last_max = bounds.max;
        }
    }

    pub fn distinct(&self) -> Option<f64> {
        let rows = self.rows as f64;
        let span = match (&self.bounds.min, &self.bounds.max) {
            _ if !self.bounds.may_have_value => return Some(0.0),
            (Some(min), Some(max)) if min == max => return Some(1.0),
            (Some(Bound::Integer(min)), Some(Bound::Integer(max))) => {
                Some(max.abs_diff(*min) as f64 + 1.0)
            }
            _ => None,
        };
        let is_sorted = self.rising * 2 >= self.groups;
        let from_sample = |sample: &Sample| {
            let distinct = sample.distinct?.max(1.0);
            Some(match self.groups {
                1 => distinct,
                // Neighbours share the value at which they meet.
                _ if is_sorted => distinct.max((distinct - 0.5) / sample.values * rows),
                _ => sample.population(distinct, rows),
            })
        };
        let sampled = self.samples.iter().filter_map(from_sample).reduce(f64::max);
        Some(sampled.into_iter().chain(span).reduce(f64::min)?.min(rows))
    }

    /// The memory that all its values take.
    pub fn bytes(&self, ty: &Type) -> f64 {
        let sampled =
            self.samples.iter().map(|it| it.bytes).sum::<f64>() / self.samples.len().max(1) as f64;
        self.rows as f64 * fixed_width(ty).map_or(sampled.max(4.0), |width| width as f64)
    }
}

pub fn fixed_width(ty: &Type) -> Option<usize> {
    if *ty == Type::Boolean { Some(1) } else { ty.arrow().primitive_width() }
}
