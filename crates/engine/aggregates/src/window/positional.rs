//! Functions of a row's position: ranks, and the values of other rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Float64Array, Int64Array, UInt64Array};
use arrow::compute::is_null;
use arrow::compute::kernels::zip::zip;
use planwright_types::{Error, Result};

use super::chunk::{Chunk, Number};
use super::frames::Frames;
use super::layout::Place;
use super::{Call, repeat_rows};

pub(super) enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile(Number),
}

impl Call for Ranking {
    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let places = chunk.layout.places(rows);
        let before = |at: &Place| chunk.layout.peers(at).start - at.partition.start;
        let through = |at: &Place| chunk.layout.peers(at).end - at.partition.start;
        Ok(match *self {
            Ranking::RowNumber => from_one(places.map(|at| at.row - at.partition.start)),
            Ranking::Rank => from_one(places.map(|at| before(&at))),
            Ranking::DenseRank => from_one(places.map(|at| at.group - at.groups.start)),
            Ranking::PercentRank => ratios(places.map(|at| (before(&at), at.partition.len() - 1))),
            Ranking::CumeDist => ratios(places.map(|at| (through(&at), at.partition.len()))),
            Ranking::Ntile(buckets) => {
                let tiles =
                    places.map(|at| buckets.at(chunk, at.row).map(|n| tile(&at, n)).transpose());
                Arc::new(tiles.collect::<Result<Int64Array>>()?)
            }
        })
    }
}

fn from_one(numbers: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(numbers.map(|number| number as i64 + 1)))
}

fn ratios(pairs: impl Iterator<Item = (usize, usize)>) -> ArrayRef {
    let ratios = pairs.map(|(part, whole)| part as f64 / whole.max(1) as f64);
    Arc::new(Float64Array::from_iter_values(ratios))
}

/// The first buckets take one more row each, until none is left over.
fn tile(place: &Place, buckets: i64) -> Result<i64> {
    if buckets < 1 {
        return Err(Error::value(
            format!("ntile cannot make {buckets} buckets"),
            "ask for one or more",
        ));
    }
    let (row, rows) = ((place.row - place.partition.start) as i64, place.partition.len() as i64);
    let (size, larger) = (rows / buckets, rows % buckets);
    Ok(1 + if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size })
}

pub(super) enum Target {
    /// `lead`, or with a sign of -1 `lag`.
    Neighbour {
        sign: i64,
        default: Option<usize>,
    },
    Nth(Frames),
}

pub(super) struct OtherRow {
    pub target: Target,
    pub value: usize,
    pub number: Number,
    pub max_bytes: usize,
    /// With IGNORE NULLS, the chunk's rows that have a value.
    pub valid: Option<Vec<usize>>,
}

impl OtherRow {
    /// Where these rows lie among those that can be chosen.
    fn candidates(&self, chunk: &Chunk, rows: &Range<usize>) -> Range<usize> {
        let rows = chunk.within(rows);
        let Some(valid) = &self.valid else { return rows };
        valid.partition_point(|&row| row < rows.start)..valid.partition_point(|&row| row < rows.end)
    }

    fn row(&self, candidate: usize) -> u64 {
        self.valid.as_ref().map_or(candidate, |valid| valid[candidate]) as u64
    }

    fn neighbour(&self, chunk: &Chunk, place: &Place, offset: i64) -> Option<u64> {
        let Some(skipped) = (offset.unsigned_abs() as usize).checked_sub(1) else {
            return Some((place.row - chunk.rows.start) as u64);
        };
        let candidate = match offset < 0 {
            true => self.candidates(chunk, &(place.partition.start..place.row)).nth_back(skipped),
            false => self.candidates(chunk, &(place.row + 1..place.partition.end)).nth(skipped),
        };
        candidate.map(|candidate| self.row(candidate))
    }
}

impl Call for OtherRow {
    fn load(&mut self, chunk: &Chunk) -> Result<()> {
        if let Some(valid) = &mut self.valid {
            let values = &chunk.columns[self.value];
            *valid = (0..values.len()).filter(|&row| values.is_valid(row)).collect();
        }
        Ok(())
    }

    fn evaluate(&mut self, chunk: &Chunk, rows: Range<usize>) -> Result<ArrayRef> {
        let number = |row| self.number.at(chunk, row);
        let chosen: UInt64Array = match &self.target {
            Target::Neighbour { sign, .. } => (chunk.layout.places(rows.clone()))
                .map(|place| {
                    self.neighbour(chunk, &place, number(place.row)?.saturating_mul(*sign))
                })
                .collect(),
            Target::Nth(frames) => (frames.spans(chunk, rows.clone())?.iter().zip(rows.clone()))
                .map(|(span, row)| {
                    let [a, b, c] = span.each_ref().map(|rows| self.candidates(chunk, rows));
                    let skipped = usize::try_from(number(row)?).ok()?.checked_sub(1)?;
                    a.chain(b).chain(c).nth(skipped).map(|candidate| self.row(candidate))
                })
                .collect(),
        };
        let values = repeat_rows(&chunk.columns[self.value], &chosen, self.max_bytes)?;
        let Target::Neighbour { default: Some(default), .. } = self.target else {
            return Ok(values);
        };
        // A NULL offset gives NULL, not the default.
        let missing = is_null(&chosen)?;
        let outside = missing.values().iter().zip(rows.clone());
        let outside =
            outside.map(|(missing, row)| Some(missing && number(row).is_some())).collect();
        let defaults = chunk.columns[default].slice(chunk.within(&rows).start, rows.len());
        Ok(zip(&outside, &defaults, &values)?)
    }
}
