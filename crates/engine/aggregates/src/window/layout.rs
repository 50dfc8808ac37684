//! Where partitions and groups of peers start. All are numbered from the start
//! of the stream.

use std::ops::Range;

use arrow::array::{ArrayRef, make_comparator};
use arrow::compute::{SortOptions, partition};
use itertools::Itertools;
use planwright_types::Result;

#[derive(Clone, Copy)]
struct Start {
    row: usize,
    group: usize,
}

#[derive(Default)]
pub(super) struct Layout {
    pub rows: usize,
    /// Those from `first_partition` on.
    partitions: Vec<Start>,
    first_partition: usize,
    /// The first row of each group from `first_group` on.
    groups: Vec<usize>,
    first_group: usize,
    /// The keys of the last row.
    last: Vec<ArrayRef>,
}

/// A row's surroundings, as far as rows have arrived.
#[derive(Clone)]
pub(super) struct Place {
    pub row: usize,
    pub partition: Range<usize>,
    /// The partition's.
    pub number: usize,
    pub group: usize,
    /// Those of the partition.
    pub groups: Range<usize>,
}

impl Layout {
    /// Takes a batch's keys, of which the first `split` are those of PARTITION BY.
    pub fn extend(&mut self, keys: &[ArrayRef], split: usize, rows: usize) -> Result<()> {
        let partitions = self.changes(keys, 0..split)?;
        let peers = self.changes(keys, split..keys.len())?;
        let mut pending = partitions.iter().peekable();
        for row in partitions.iter().merge(&peers).dedup() {
            if pending.next_if_eq(&row).is_some() {
                self.partitions.push(Start { row: self.rows + row, group: self.end().group });
            }
            self.groups.push(self.rows + row);
        }
        self.rows += rows;
        self.last = keys.iter().map(|key| key.slice(rows - 1, 1)).collect();
        Ok(())
    }

    /// The rows of the batch that differ from the row before in one of these keys.
    fn changes(&self, keys: &[ArrayRef], which: Range<usize>) -> Result<Vec<usize>> {
        let mut differs = self.rows == 0;
        for (last, key) in self.last.iter().zip(keys).take(which.end).skip(which.start) {
            differs |= make_comparator(last, key, SortOptions::default())?(0, 0).is_ne();
        }
        let runs = if which.is_empty() { Vec::new() } else { partition(&keys[which])?.ranges() };
        Ok(differs
            .then_some(0)
            .into_iter()
            .chain(runs.iter().skip(1).map(|run| run.start))
            .collect())
    }

    fn end(&self) -> Start {
        Start { row: self.rows, group: self.first_group + self.groups.len() }
    }

    pub fn last_partition(&self) -> usize {
        self.partitions.last().map_or(0, |start| start.row)
    }

    pub fn last_group(&self) -> usize {
        self.groups.last().copied().unwrap_or(0)
    }

    pub fn group_start(&self, group: usize) -> usize {
        self.groups.get(group - self.first_group).copied().unwrap_or(self.rows)
    }

    pub fn peers(&self, place: &Place) -> Range<usize> {
        self.group_start(place.group)..self.group_start(place.group + 1)
    }

    /// The indices, among those kept, of the row's partition and group.
    fn find(&self, row: usize) -> (usize, usize) {
        let partition = self.partitions.partition_point(|start| start.row <= row);
        (partition - 1, self.groups.partition_point(|&start| start <= row) - 1)
    }

    pub fn partition_start(&self, row: usize) -> usize {
        self.partitions[self.find(row).0].row
    }

    pub fn places(&self, rows: Range<usize>) -> impl Iterator<Item = Place> {
        let (mut partition, mut group) = self.find(rows.start);
        rows.map(move |row| {
            if self.groups.get(group + 1) == Some(&row) {
                group += 1;
                let next = self.partitions.get(partition + 1);
                partition += usize::from(next.is_some_and(|start| start.row == row));
            }
            let start = self.partitions[partition];
            let end = self.partitions.get(partition + 1).copied().unwrap_or_else(|| self.end());
            Place {
                row,
                partition: start.row..end.row,
                number: self.first_partition + partition,
                group: self.first_group + group,
                groups: start.group..end.group,
            }
        })
    }

    pub fn forget_before(&mut self, row: usize) {
        let (partition, group) = self.find(row);
        self.partitions.drain(..partition);
        self.groups.drain(..group);
        self.first_partition += partition;
        self.first_group += group;
    }

    pub fn size(&self) -> usize {
        self.partitions.capacity() * size_of::<Start>()
            + self.groups.capacity() * size_of::<usize>()
    }
}
