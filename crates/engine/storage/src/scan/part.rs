//! Turns one row group into batches.
//!
//! A column is decoded when a check or the output first needs it, and its values are looked up
//! only for the rows that are left by then. A window of rows that proves too large is halved.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, TimeUnit};
use planwright_hashing::positions;
use planwright_types::{Error, ErrorKind, Result};

use super::check::Check;
use super::columns::{Columns, Window};
use super::plan::plan;
use super::{Projected, Scan, prune};

/// A sieve that passes more of a window than this is left out for the rest of the row group.
const IDLE_SIEVE_PERCENT: usize = 85;
const ROWS_TO_JUDGE_A_SIEVE: usize = 256;

/// Arrays have the types of `Type::arrow`. A batch may be empty, so that no call takes long.
pub struct PartReader {
    scan: Arc<Scan>,
    columns: Columns,
    checks: Vec<Open>,
    rows: usize,
    position: usize,
    /// How many rows to try next.
    reach: usize,
}

/// A check that this row group's rows have to pass.
struct Open {
    check: usize,
    /// Neither it nor a check before it can fail, so they may go in any order.
    is_movable: bool,
    is_idle: bool,
    verdicts: Verdicts,
}

/// Whether each entry of the column's dictionary passes.
enum Verdicts {
    Unknown,
    Known(Vec<bool>),
    Useless,
}

impl PartReader {
    pub(super) fn open(scan: Arc<Scan>, part: usize) -> Result<PartReader> {
        let part =
            scan.parts.get(part).ok_or_else(|| Error::internal("a scan has no such part"))?;
        let mut rows = scan.table.segments[part.segment].rows[part.group];
        let mut checks: Vec<usize> = scan.ready_sieves().chain(part.filters.clone()).collect();
        if scan.request.prune && prune::is_sieved_out(&scan, part)? {
            (rows, checks) = (0, Vec::new());
        }
        let checked = checks.iter().flat_map(|&at| scan.checks[at].input.columns.iter().copied());
        let plan = plan(&scan, part, checked)?;
        // A time with digits past the microsecond is refused as it is read.
        let may_be_refused = |&position: &usize| {
            let ty = plan.column(position).map(|(_, column)| column.field.data_type());
            let unit = TimeUnit::Nanosecond;
            matches!(ty, Some(DataType::Timestamp(it, _) | DataType::Time64(it)) if *it == unit)
        };
        let mut is_movable = true;
        let open = |check: usize| {
            let Check { input, .. } = &scan.checks[check];
            is_movable &= scan.checks[check].is_harmless();
            is_movable &= !input.columns.iter().any(may_be_refused);
            Open { check, is_movable, is_idle: false, verdicts: Verdicts::Unknown }
        };
        let (checks, reach) = (checks.into_iter().map(open).collect(), plan.budget.step);
        let columns = Columns::open(scan.clone(), (part.segment, part.group), plan)?;
        Ok(PartReader { scan, columns, checks, rows, position: 0, reach })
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
            let length = self.reach.min(whole - offset);
            let left = (length < whole).then(|| (offset as u32..).take(length).collect());
            match self.batch(Window::new(start, length, left)) {
                Err(error) if error.kind() == ErrorKind::Resources && length > 1 => {
                    self.reach = length / 2
                }
                batch => {
                    self.position += length;
                    self.reach = (self.reach + self.reach / 4 + 1).min(step);
                    return batch;
                }
            }
        }
    }

    fn put_cheapest_first(&mut self) {
        self.checks.retain(|open| !open.is_idle);
        let movable = self.checks.partition_point(|open| open.is_movable);
        // Other threads change the prices, so each is read once. Their bits sort as they do.
        self.checks[..movable].sort_by_cached_key(|open| {
            let is_by_code = matches!(open.verdicts, Verdicts::Known(_));
            self.scan.checks[open.check].price(is_by_code).to_bits()
        });
    }

    fn batch(&mut self, mut window: Window) -> Result<RecordBatch> {
        let PartReader { scan, columns, checks, rows, .. } = self;
        for open in checks {
            let check = &scan.checks[open.check];
            let kept = match open.by_code(scan, columns, &window, *rows)? {
                Some(kept) => kept,
                None => {
                    let input = project(&check.input, columns, &mut window)?;
                    check.passing(&input, &scan.request.context)?
                }
            };
            check.note(window.rows(), kept.len());
            open.is_idle = check.is_sieve()
                && window.rows() >= ROWS_TO_JUDGE_A_SIEVE
                && kept.len() * 100 > window.rows() * IDLE_SIEVE_PERCENT;
            if kept.is_empty() {
                return Ok(RecordBatch::new_empty(scan.output.schema.clone()));
            }
            window.keep(kept);
        }
        project(&scan.output, columns, &mut window)
    }
}

impl Open {
    /// The rows that pass, if their codes tell.
    fn by_code(
        &mut self,
        scan: &Scan,
        columns: &mut Columns,
        window: &Window,
        all_rows: usize,
    ) -> Result<Option<Vec<u32>>> {
        let check = &scan.checks[self.check];
        let (&[position], true) = (&check.input.columns[..], check.is_stable()) else {
            return Ok(None);
        };
        let step = columns.step(position, window)?;
        let Some(coded) = step.as_ref().and_then(|step| step.coded()) else { return Ok(None) };
        if let Verdicts::Unknown = self.verdicts {
            let judge = |entries: &ArrayRef| {
                let input =
                    check.input.batch(vec![columns.import(position, entries)?], entries.len())?;
                let mut verdicts = vec![false; entries.len()];
                let passing = check.passing(&input, &scan.request.context)?;
                passing.into_iter().for_each(|entry| verdicts[entry as usize] = true);
                Ok::<_, Error>(verdicts)
            };
            // An entry that raises an error may be in no row that gets this far.
            let entries = Some(&coded.dictionary.values).filter(|it| it.len() <= all_rows / 2);
            self.verdicts =
                entries.and_then(|it| judge(it).ok()).map_or(Verdicts::Useless, Verdicts::Known);
        }
        let Verdicts::Known(verdicts) = &self.verdicts else { return Ok(None) };
        let (verdicts, codes) = (&verdicts[..], &coded.codes[..]);
        Ok(Some(match &window.left {
            Some(left) => positions(left.iter(), |&row| verdicts[codes[row as usize] as usize]),
            None => positions(codes.iter(), |&code| verdicts[code as usize]),
        }))
    }
}

fn project(onto: &Projected, columns: &mut Columns, window: &mut Window) -> Result<RecordBatch> {
    let arrays = onto.columns.iter().map(|&position| columns.load(position, window));
    onto.batch(arrays.collect::<Result<_>>()?, window.rows())
}

impl Iterator for PartReader {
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
