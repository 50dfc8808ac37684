//! Turns one row group into batches.
//!
//! A column is decoded when a filter or the output first needs it, and its text is copied out
//! only for the rows that are left by then. A window of rows that proves too large is halved.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array,
};
use arrow::compute::take;
use arrow::datatypes::DataType;
use planwright_values::cast::cast;
use planwright_values::{Error, ErrorKind, Result, Type, Value, packed};

use super::budget::{Budget, budget};
use super::cursor::{Chunk, Cursor};
use super::{Projected, Scan};
use crate::estimate::fixed_width;
use crate::file::{Listed, Opened};
use crate::footer::Footer;
use crate::statistics::may_have_value;
use crate::table::Source;

pub struct Plan {
    /// For each of the request's columns.
    feeds: Vec<Feed>,
    /// The file's columns that are read.
    stored: Vec<usize>,
    footer: Option<Arc<Footer>>,
    /// Of a row, without the text that is stored.
    row_bytes: usize,
    pub budget: Budget,
}

enum Feed {
    Null,
    Constant(Value),
    /// These hold a position in `Plan::stored`.
    Column(usize),
    Twin(usize),
}

pub fn plan(scan: &Scan, part: usize) -> Result<Plan> {
    let (table, request) = (&scan.table, &scan.request);
    let part = scan.parts.get(part).ok_or_else(|| Error::internal("a scan has no such part"))?;
    let segment = &table.segments[part.segment];
    let filtered = part.filters.iter().flat_map(|&filter| &scan.filters[filter].columns);
    let used: BTreeSet<usize> = filtered.chain(&request.output).copied().collect();
    let mut feeds: Vec<Feed> = request.columns.iter().map(|_| Feed::Null).collect();
    if used.is_empty() {
        let budget = Budget { step: request.batch_rows.max(1), bytes: 0 };
        return Ok(Plan { feeds, stored: Vec::new(), footer: None, row_bytes: 0, budget });
    }
    let footer = table.footers.get(&segment.file)?;
    let group = footer.metadata.row_group(part.group);
    let (mut stored, mut row_bytes) = (Vec::new(), 0);
    let mut read = |index: usize| {
        stored.iter().position(|&it| it == index).unwrap_or_else(|| {
            stored.push(index);
            stored.len() - 1
        })
    };
    for position in used {
        let wanted = &request.columns[position];
        row_bytes += fixed_width(&wanted.column.ty).unwrap_or(size_of::<i32>());
        feeds[position] = match (table.source(segment, wanted.index)?, &wanted.column.ty) {
            (Source::Constant(value), _) if value.is_null() => Feed::Null,
            (Source::Constant(value), _) => {
                row_bytes += value.as_text().map_or(0, str::len);
                Feed::Constant(value)
            }
            (Source::Stored(index), _) if !may_have_value(&footer.layout.columns[index], group) => {
                Feed::Null
            }
            (Source::Stored(index), Type::Packed(packing)) => match footer.twin(index, *packing) {
                Some(twin) => Feed::Twin(read(twin.packed)),
                None => Feed::Column(read(index)),
            },
            (Source::Stored(index), _) => Feed::Column(read(index)),
        };
    }
    let budget = budget(request, row_bytes, (&segment.file, &footer, part.group), &stored)?;
    Ok(Plan { feeds, stored, footer: Some(footer), row_bytes, budget })
}

pub struct PartReader {
    scan: Arc<Scan>,
    part: usize,
    plan: Plan,
    file: Option<Arc<Opened>>,
    cursors: Vec<Cursor>,
    rows: usize,
    position: usize,
    /// How many rows to try next.
    reach: usize,
}

/// Adjacent rows within one step, as filters thin them out.
struct Window {
    length: usize,
    /// Offsets of the rows that are left, once some are gone.
    left: Option<UInt32Array>,
    /// By position in the request, those that are loaded.
    columns: Vec<Option<ArrayRef>>,
    text_bytes: usize,
}

impl Window {
    fn rows(&self) -> usize {
        self.left.as_ref().map_or(self.length, Array::len)
    }
}

impl PartReader {
    pub fn open(scan: Arc<Scan>, part: usize) -> Result<PartReader> {
        let plan = plan(&scan, part)?;
        let (segment, group) =
            (&scan.table.segments[scan.parts[part].segment], scan.parts[part].group);
        let file =
            (!plan.stored.is_empty()).then(|| segment.file.open()).transpose()?.map(Arc::new);
        let cursor = |&column: &usize| {
            let chunk = Chunk { file: file.clone()?, footer: plan.footer.clone()?, group, column };
            Some(Cursor::new(chunk, plan.budget.step))
        };
        let cursors = plan.stored.iter().filter_map(cursor).collect();
        let (rows, reach) = (segment.rows[group], plan.budget.step);
        Ok(PartReader { scan, part, plan, file, cursors, rows, position: 0, reach })
    }

    fn advance(&mut self, listed: &Listed) -> Result<RecordBatch> {
        let step = self.plan.budget.step;
        loop {
            let length = self.reach.min(step - self.position % step).min(self.rows - self.position);
            match self.batch(length, listed) {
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

    fn batch(&mut self, length: usize, listed: &Listed) -> Result<RecordBatch> {
        let scan = self.scan.clone();
        let columns = vec![None; self.plan.feeds.len()];
        let mut window = Window { length, left: None, columns, text_bytes: 0 };
        let filters = &scan.parts[self.part].filters;
        for (done, filter) in filters.iter().map(|&filter| &scan.filters[filter]).enumerate() {
            let batch = self.project(filter, &mut window, listed)?;
            let passed = filter.consumer.select(&batch, &scan.request.context)?;
            match passed.true_count() {
                0 => return Ok(RecordBatch::new_empty(scan.output.schema.clone())),
                all if all == window.rows() => continue,
                _ => drop(batch),
            }
            let kept = UInt32Array::from_iter_values(passed.values().set_indices_u32());
            for (position, column) in window.columns.iter_mut().enumerate() {
                let is_needed = scan.output.columns.contains(&position)
                    || filters[done + 1..]
                        .iter()
                        .any(|&later| scan.filters[later].columns.contains(&position));
                *column = column
                    .take()
                    .filter(|_| is_needed)
                    .map(|it| take(&it, &kept, None))
                    .transpose()?;
            }
            window.left = Some(match &window.left {
                Some(left) => kept.unary(|row| left.value(row as usize)),
                None => kept,
            });
        }
        self.project(&scan.output, &mut window, listed)
    }

    fn project<T>(
        &mut self,
        onto: &Projected<T>,
        window: &mut Window,
        listed: &Listed,
    ) -> Result<RecordBatch> {
        let mut arrays = Vec::with_capacity(onto.columns.len());
        for &position in &onto.columns {
            let array = match window.columns[position].take() {
                Some(array) => array,
                None => self.load(position, window, listed)?,
            };
            arrays.push(window.columns[position].insert(array).clone());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(window.rows()));
        Ok(RecordBatch::try_new_with_options(onto.schema.clone(), arrays, &options)?)
    }

    fn load(&mut self, position: usize, window: &mut Window, listed: &Listed) -> Result<ArrayRef> {
        let request = &self.scan.request;
        let ty = &request.columns[position].column.ty;
        let finish = |array: ArrayRef, from: &Type| match ty {
            Type::Packed(packing) if *from == Type::Varchar => {
                Ok(Arc::new(packed::pack(array.as_string(), *packing)) as ArrayRef)
            }
            _ if from == ty => Ok(array),
            _ => cast(&array, from, ty, false, &request.context),
        };
        let (feed, footer) = (&self.plan.feeds[position], &self.plan.footer);
        let (cursor, column) = match (feed, footer) {
            (Feed::Column(cursor) | Feed::Twin(cursor), Some(footer)) => {
                (*cursor, &footer.layout.columns[self.plan.stored[*cursor]])
            }
            (Feed::Constant(value), _) => {
                let single = finish(value.array.clone(), &value.ty)?;
                return Ok(take(&single, &UInt32Array::from_value(0, window.rows()), None)?);
            }
            _ => return Ok(new_null_array(&ty.arrow(), window.rows())),
        };
        let offset = self.position % self.plan.budget.step;
        let step = listed.decode(|| self.cursors[cursor].step_at(self.position - offset))?;
        let mut decoded = step.slice(offset, window.length);
        if let Some(left) = &window.left {
            decoded = take(&decoded, left, None)?;
        }
        window.text_bytes += payload(&decoded);
        let bytes = window.text_bytes + window.rows() * self.plan.row_bytes;
        if bytes > request.batch_bytes && window.length > 1 {
            return Err(Error::too_large(bytes));
        }
        let array = column.import(&decoded).map_err(|error| error.at(&listed.name))?;
        match feed {
            Feed::Twin(_) => Ok(array),
            _ => finish(array, column.ty.as_ref().map_err(Error::clone)?)
                .map_err(|error| error.at(&listed.name)),
        }
    }
}

impl Iterator for PartReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Result<RecordBatch>> {
        if self.position == self.rows {
            return None;
        }
        let scan = self.scan.clone();
        let listed = &scan.table.segments[scan.parts[self.part].segment].file;
        let batch = self.advance(listed);
        if batch.is_err() {
            self.position = self.rows;
        }
        // Checked after reading, since a file can also be overwritten in place.
        let unchanged = self.file.as_ref().map_or(Ok(()), |file| listed.require_unchanged(file));
        Some(unchanged.and(batch))
    }
}

/// What the values will take beyond their fixed width, once they are copied out of their pages.
fn payload(array: &dyn Array) -> usize {
    let lengths = |views: &[u128]| views.iter().map(|&view| view as u32 as usize).sum();
    match array.data_type() {
        DataType::Utf8View => lengths(array.as_string_view().views()),
        DataType::BinaryView => lengths(array.as_binary_view().views()),
        DataType::FixedSizeBinary(width) => array.len() * *width as usize,
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let (start, end) = (list.offsets()[0] as usize, list.offsets()[list.len()] as usize);
            let width = item.data_type().primitive_width().unwrap_or(size_of::<i32>());
            (end - start) * width + payload(&list.values().slice(start, end - start))
        }
        _ => 0,
    }
}
