//! Finds an input's rows in segments that have no digest of it: those of format 1, those that other
//! tools wrote, and the very file that is being sealed.
//!
//! Only neighbouring segments with just as many rows are read, and at first only their first row.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::sync::Arc;

use arrow::row::{RowConverter, SortField};
use itertools::Itertools;
use planwright_types::Result;

use super::Job;
use super::batches::Batches;
use super::input::Input;
use super::stage::Stage;
use crate::Table;
use crate::file::{ListedFile, unreadable};

/// Columns are compared a few at a time, since each open one takes memory.
const MAX_COLUMNS_AT_ONCE: usize = 32;

pub struct Copies<'a> {
    job: &'a Job<'a>,
    stage: &'a Stage,
    existing: &'a Table,
    is_recorded: &'a [bool],
    staged: usize,
    /// Before each of the existing segments, and after the last.
    rows_before: Vec<u64>,
    /// The table with the staged segments at its end, which gives both the same types.
    joined: Option<Arc<Table>>,
    digests: HashMap<Probe, blake3::Hash>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Probe {
    segments: Range<usize>,
    columns: Vec<usize>,
    is_first_row: bool,
}

impl<'a> Copies<'a> {
    /// `staged` segments are written by now.
    pub fn new(
        job: &'a Job,
        stage: &'a Stage,
        existing: &'a Table,
        is_recorded: &'a [bool],
        staged: usize,
    ) -> Copies<'a> {
        let mut rows_before = vec![0];
        for (index, segment) in existing.segments.iter().enumerate() {
            rows_before.push(rows_before[index] + segment.rows.iter().sum::<usize>() as u64);
        }
        let (joined, digests) = Default::default();
        Copies { job, stage, existing, is_recorded, staged, rows_before, joined, digests }
    }

    /// The first of the segments that hold the same rows as the input's `staged` ones.
    pub fn find(
        &mut self,
        input: &Input,
        rows: u64,
        staged: Range<usize>,
    ) -> Result<Option<String>> {
        let segments = &self.existing.segments;
        let may_hold = |index: usize| {
            !self.is_recorded[index]
                || (input.is_parquet && segments[index].file.stamp.bytes == input.file.stamp.bytes)
        };
        let run = |start: usize| {
            let end = self.rows_before.binary_search(&(self.rows_before[start] + rows)).ok()?;
            Some(start..end).filter(|run| rows > 0 && run.clone().all(may_hold))
        };
        let mut runs = (0..segments.len()).filter(|&it| may_hold(it)).filter_map(run).collect_vec();
        if runs.is_empty() {
            return Ok(None);
        }
        let table = self.joined()?;
        let own = segments.len() + staged.start..segments.len() + staged.end;
        // A seal of format 1 took no columns from the folders on its input's path.
        let is_new_partition = |name: &str| {
            let is_named = |other: &str| other.eq_ignore_ascii_case(name);
            input.partitions.iter().any(|it| is_named(&it.0))
                && !self.existing.info.columns.iter().any(|it| is_named(&it.name))
        };
        let columns = table.info.columns.iter().enumerate();
        let columns = columns.filter(|(_, it)| it.ty.is_ok() && !is_new_partition(&it.name));
        let columns = columns.map(|(index, _)| index).collect_vec();
        let groups = columns.chunks((columns.len() / 16).clamp(1, MAX_COLUMNS_AT_ONCE));
        for (is_first_row, columns) in [true, false].into_iter().cartesian_product(groups) {
            let batches = Batches::of(&table, columns, is_first_row, self.job)?;
            let mut digest = |segments| {
                let probe = Probe { segments, columns: columns.to_vec(), is_first_row };
                self.digest(&batches, probe)
            };
            let (wanted, mut same) = (digest(own.clone())?, Vec::new());
            for run in runs {
                same.extend((digest(run.clone())? == wanted).then_some(run));
            }
            runs = same;
            if runs.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(segments[runs[0].start].file.name.clone()))
    }

    fn joined(&mut self) -> Result<Arc<Table>> {
        if let Some(table) = &self.joined {
            return Ok(table.clone());
        }
        let Table { info, segments, footers, .. } = self.existing;
        let mut files = segments.iter().map(|segment| segment.file.clone()).collect_vec();
        for path in (0..self.staged).map(|number| self.stage.segment(number)) {
            let metadata = fs::metadata(&path).map_err(|it| unreadable(path.display(), it))?;
            let name = "a new segment".to_owned();
            files.push(ListedFile { path, name, stamp: (&metadata).into(), object: None });
        }
        Ok(self.joined.insert(Arc::new(Table::open(&info.name, files, true, footers)?)).clone())
    }

    fn digest(&mut self, batches: &Batches, probe: Probe) -> Result<blake3::Hash> {
        if let Some(digest) = self.digests.get(&probe) {
            return Ok(*digest);
        }
        let fields = batches.types.iter().map(|ty| SortField::new(ty.arrow()));
        let (converter, mut hasher) = (RowConverter::new(fields.collect())?, blake3::Hasher::new());
        batches.read(probe.segments.clone(), &mut |batch| {
            for row in &converter.convert_columns(batch.columns())? {
                hasher.update(row.as_ref());
            }
            Ok(())
        })?;
        Ok(*self.digests.entry(probe).or_insert(hasher.finalize()))
    }
}
