//! Functions that need all their rows, in order.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StringBuilder, UInt64Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{Field, UInt64Type};
use arrow::row::Rows;
use itertools::Itertools;
use planwright_types::{Error, Result};

use super::Fold;
use super::entries::Entries;
use crate::quantiles::Quantiles;
use crate::{Aggregator, Targets};

pub(crate) enum Outcome {
    /// Of at most this many values.
    List(usize),
    Joined {
        separator: String,
        max_bytes: usize,
    },
    Quantiles(Quantiles),
    /// Of the first key. A tie goes to the earliest row, or without positions to the first key.
    Mode,
    /// Another function, which takes the inputs at these places.
    Replay(Aggregator, Vec<usize>),
}

pub(crate) struct Collect {
    pub entries: Entries,
    /// The input that holds the values.
    pub value: usize,
    pub outcome: Outcome,
}

impl Fold for Collect {
    /// Entries, each behind its length.
    type State = Vec<u8>;
    type Input = Rows;

    fn input(&self, arrays: &[ArrayRef], positions: Range<usize>) -> Result<Rows> {
        self.entries.encode(arrays, positions)
    }

    fn add(&self, state: &mut Vec<u8>, input: &Rows, row: usize) -> Result<()> {
        let entry = input.row(row).data();
        let length = u32::try_from(entry.len()).map_err(|_| Error::too_large(entry.len()))?;
        state.reserve(4 + entry.len());
        state.extend_from_slice(&length.to_le_bytes());
        state.extend_from_slice(entry);
        Ok(())
    }

    fn merge(&self, state: &mut Vec<u8>, later: &Vec<u8>) -> Result<()> {
        state.extend_from_slice(later);
        Ok(())
    }

    fn finish(&self, states: &[Vec<u8>]) -> Result<ArrayRef> {
        let (mut kept, mut counts, mut group) = (Vec::new(), Vec::new(), Vec::new());
        for state in states {
            group.clear();
            group.extend(split(state));
            if let Outcome::Quantiles(quantiles) = &self.outcome {
                let ranks = quantiles.ranks(group.len());
                kept.extend(ranks.map(|rank| *group.select_nth_unstable(rank).1));
            } else {
                group.sort_unstable();
                if let Outcome::List(limit) = self.outcome {
                    group.truncate(limit);
                }
                kept.extend_from_slice(&group);
            }
            counts.push(group.len());
        }
        drop(group);
        let columns = self.entries.decode(&kept)?;
        drop(kept);
        let values = &columns[self.value];
        match &self.outcome {
            Outcome::List(_) => Ok(lists(values.clone(), &counts)),
            Outcome::Joined { separator, max_bytes } => {
                join(values, &counts, separator, *max_bytes)
            }
            Outcome::Quantiles(quantiles) => quantiles.finish(values, &counts),
            Outcome::Mode => modes(&columns, self.value, &counts),
            Outcome::Replay(function, places) => {
                let inputs: Vec<_> = places.iter().map(|&at| columns[at].clone()).collect();
                let groups = (0..).zip(&counts).flat_map(|(at, &n)| std::iter::repeat_n(at, n));
                let mut accumulator = function.accumulator();
                accumulator.update(
                    &inputs,
                    Targets::Each(&groups.collect_vec(), counts.len()),
                    None,
                )?;
                accumulator.finish(counts.len())
            }
        }
    }
}

fn split(mut state: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = state.split_first_chunk()?;
        let entry;
        (entry, state) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(entry)
    })
}

fn ranges(counts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count)..*end))
}

/// A list of no values is NULL.
pub(crate) fn lists(values: ArrayRef, counts: &[usize]) -> ArrayRef {
    let field = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let nulls: NullBuffer = counts.iter().map(|&count| count > 0).collect();
    let offsets = OffsetBuffer::from_lengths(counts.iter().copied());
    Arc::new(ListArray::new(field, offsets, values, Some(nulls)))
}

fn join(
    values: &ArrayRef,
    counts: &[usize],
    separator: &str,
    max_bytes: usize,
) -> Result<ArrayRef> {
    let texts = values.as_string::<i32>();
    let added = separator.len().saturating_mul(texts.len());
    let bytes = added.saturating_add(texts.values().len());
    // As much again as the values take is accounted for.
    if added > max_bytes.max(texts.get_buffer_memory_size()) || i32::try_from(bytes).is_err() {
        return Err(Error::too_large(bytes));
    }
    let mut joined = StringBuilder::with_capacity(counts.len(), bytes);
    for rows in ranges(counts) {
        let any = !rows.is_empty();
        let group = rows.map(|row| texts.value(row));
        write!(joined, "{}", group.format(separator)).map_err(Error::internal)?;
        joined.append_option(any.then_some(""));
    }
    Ok(Arc::new(joined.finish()))
}

fn modes(columns: &[ArrayRef], value: usize, counts: &[usize]) -> Result<ArrayRef> {
    let compare = arrow::array::make_comparator(&columns[0], &columns[0], SortOptions::default())?;
    let positions = columns.get(value + 1).map(|it| it.as_primitive::<UInt64Type>().values());
    let winners = ranges(counts).map(|rows| {
        let runs =
            rows.map(|row| (row, 1usize)).coalesce(|run, next| match compare(run.0, next.0) {
                std::cmp::Ordering::Equal => Ok((run.0, run.1 + 1)),
                _ => Err((run, next)),
            });
        let best = runs.min_by_key(|&(row, count)| (Reverse(count), positions.map(|it| it[row])));
        best.map(|(row, _)| row as u64)
    });
    Ok(take(&columns[value], &winners.collect::<UInt64Array>(), None)?)
}
