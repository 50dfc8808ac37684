//! Turns one row group into batches.
//!
//! A column is decoded when a predicate or the output first needs it, and its values are looked up
//! only for the rows that are left by then. A batch that proves too large is halved.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, TimeUnit};
use planwright_hashing::{gather, positions};
use planwright_types::{Error, ErrorKind, Result};

use super::columns::{Columns, Selection};
use super::plan::plan;
use super::predicate::Predicate;
use super::{Projected, Scan, prune};

/// A runtime filter that passes more of a batch than this is dropped for the rest of the row group.
const MAX_PASSING_PERCENT: usize = 85;
const MIN_ROWS_TO_JUDGE: usize = 256;

/// Arrays have the types of `Type::arrow`. A batch may be empty, so that no call takes long.
pub struct RowGroupReader {
    scan: Arc<Scan>,
    columns: Columns,
    predicates: Vec<ActivePredicate>,
    rows: usize,
    position: usize,
    /// How many rows to try next.
    batch_rows: usize,
}

/// A predicate that this row group's rows have to pass.
struct ActivePredicate {
    predicate: usize,
    /// Neither it nor a predicate before it can fail, so they may go in any order.
    is_movable: bool,
    is_dropped: bool,
    mask: DictionaryMask,
}

/// Whether each entry of the column's dictionary passes.
enum DictionaryMask {
    Unknown,
    Known(Vec<bool>),
    Useless,
}

impl RowGroupReader {
    pub(super) fn open(scan: Arc<Scan>, part: usize) -> Result<RowGroupReader> {
        let part =
            scan.parts.get(part).ok_or_else(|| Error::internal("a scan has no such part"))?;
        let mut rows = scan.table.segments[part.segment].rows[part.group];
        let mut predicates: Vec<usize> =
            scan.ready_runtime_filters().chain(part.filters.clone()).collect();
        if scan.request.prune && prune::fails_runtime_filter(&scan, part)? {
            (rows, predicates) = (0, Vec::new());
        }
        let checked =
            predicates.iter().flat_map(|&at| scan.predicates[at].input.columns.iter().copied());
        let plan = plan(&scan, part, checked)?;
        // A time with digits past the microsecond is refused as it is read.
        let may_be_refused = |&position: &usize| {
            let ty = plan.column(position).map(|(_, column)| column.field.data_type());
            let unit = TimeUnit::Nanosecond;
            matches!(ty, Some(DataType::Timestamp(it, _) | DataType::Time64(it)) if *it == unit)
        };
        let mut is_movable = true;
        let open = |predicate: usize| {
            let Predicate { input, .. } = &scan.predicates[predicate];
            is_movable &= scan.predicates[predicate].is_infallible();
            is_movable &= !input.columns.iter().any(may_be_refused);
            ActivePredicate {
                predicate,
                is_movable,
                is_dropped: false,
                mask: DictionaryMask::Unknown,
            }
        };
        let (predicates, batch_rows) =
            (predicates.into_iter().map(open).collect(), plan.budget.step);
        let columns = Columns::open(scan.clone(), (part.segment, part.group), plan)?;
        Ok(RowGroupReader { scan, columns, predicates, rows, position: 0, batch_rows })
    }

    /// The most memory that reading holds at once. A single row that is larger than `batch_bytes`
    /// comes as a batch of its own, which is the caller's to account for.
    pub fn bytes_needed(&self) -> usize {
        self.columns.plan.budget.bytes
    }

    fn advance(&mut self) -> Result<RecordBatch> {
        let step = self.columns.plan.budget.step;
        let (offset, start) = (self.position % step, self.position - self.position % step);
        let whole = step.min(self.rows - start);
        self.put_cheapest_first();
        loop {
            let length = self.batch_rows.min(whole - offset);
            let left = (length < whole).then(|| (offset as u32..).take(length).collect());
            match self.batch(Selection::new(start, length, left)) {
                Err(error) if error.kind() == ErrorKind::Resources && length > 1 => {
                    self.batch_rows = length / 2
                }
                batch => {
                    self.position += length;
                    self.batch_rows = (self.batch_rows + self.batch_rows / 4 + 1).min(step);
                    return batch;
                }
            }
        }
    }

    fn put_cheapest_first(&mut self) {
        self.predicates.retain(|open| !open.is_dropped);
        let movable = self.predicates.partition_point(|open| open.is_movable);
        // Other threads change the ranks, so each is read once. Their bits sort as they do.
        self.predicates[..movable].sort_by_cached_key(|open| {
            let is_by_code = matches!(open.mask, DictionaryMask::Known(_));
            self.scan.predicates[open.predicate].rank(is_by_code).to_bits()
        });
    }

    fn batch(&mut self, mut selection: Selection) -> Result<RecordBatch> {
        let RowGroupReader { scan, columns, predicates, rows, .. } = self;
        for open in predicates {
            let predicate = &scan.predicates[open.predicate];
            let kept = match open.by_code(scan, columns, &selection, *rows)? {
                Some(kept) => kept,
                None => {
                    let input = project(&predicate.input, columns, &mut selection)?;
                    predicate.passing(&input, &scan.request.context)?
                }
            };
            predicate.record(selection.rows(), kept.len());
            open.is_dropped = predicate.is_runtime_filter()
                && selection.rows() >= MIN_ROWS_TO_JUDGE
                && kept.len() * 100 > selection.rows() * MAX_PASSING_PERCENT;
            if kept.is_empty() {
                return Ok(RecordBatch::new_empty(scan.output.schema.clone()));
            }
            selection.keep(kept);
        }
        project(&scan.output, columns, &mut selection)
    }
}

impl ActivePredicate {
    /// The rows that pass, if their codes tell.
    fn by_code(
        &mut self,
        scan: &Scan,
        columns: &mut Columns,
        selection: &Selection,
        all_rows: usize,
    ) -> Result<Option<Vec<u32>>> {
        let predicate = &scan.predicates[self.predicate];
        let (&[position], true) = (&predicate.input.columns[..], predicate.is_deterministic())
        else {
            return Ok(None);
        };
        let step = columns.step(position, selection)?;
        let Some(coded) = step.as_ref().and_then(|step| step.coded()) else { return Ok(None) };
        if let DictionaryMask::Unknown = self.mask {
            let judge = |entries: &ArrayRef| {
                let arrays = vec![columns.import(position, entries)?];
                let input = gather::batch(&predicate.input.schema, arrays, entries.len())?;
                let mut mask = vec![false; entries.len()];
                let passing = predicate.passing(&input, &scan.request.context)?;
                passing.into_iter().for_each(|entry| mask[entry as usize] = true);
                Ok::<_, Error>(mask)
            };
            // An entry that raises an error may be in no row that gets this far.
            let entries = Some(&coded.dictionary.values).filter(|it| it.len() <= all_rows / 2);
            self.mask = entries
                .and_then(|it| judge(it).ok())
                .map_or(DictionaryMask::Useless, DictionaryMask::Known);
        }
        let DictionaryMask::Known(mask) = &self.mask else { return Ok(None) };
        let (mask, codes) = (&mask[..], &coded.codes[..]);
        Ok(Some(match &selection.left {
            Some(left) => positions(left.iter(), |&row| mask[codes[row as usize] as usize]),
            None => positions(codes.iter(), |&code| mask[code as usize]),
        }))
    }
}

fn project(
    onto: &Projected,
    columns: &mut Columns,
    selection: &mut Selection,
) -> Result<RecordBatch> {
    let arrays = onto.columns.iter().map(|&position| columns.load(position, selection));
    Ok(gather::batch(&onto.schema, arrays.collect::<Result<_>>()?, selection.rows())?)
}

impl Iterator for RowGroupReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.position == self.rows {
            return None;
        }
        let batch = self.advance();
        if batch.is_err() {
            self.position = self.rows;
        }
        // Checked after reading, since a file can also be overwritten in place.
        Some(self.columns.require_unchanged().and(batch))
    }
}
