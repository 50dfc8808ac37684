//! The values of one row group's columns, for chosen rows and in the scan's own types.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::datatypes::DataType;
use planwright_hashing::gather;
use planwright_types::cast::cast;
use planwright_types::{Error, Result, Type, packed};

use super::decode::{Chunk, Cursor, Step};
use super::plan::{ColumnSource, Plan};
use super::{Scan, ScanRequest};
use crate::file::{ListedFile, OpenFile};

pub struct Columns {
    scan: Arc<Scan>,
    segment: usize,
    pub plan: Plan,
    file: Option<Arc<OpenFile>>,
    cursors: Vec<Cursor>,
}

/// Rows of one step, as predicates thin them out.
pub struct Selection {
    /// Of the step.
    pub start: usize,
    /// How many rows it began with.
    pub length: usize,
    /// Their offsets in the step. `None` while they are all of it.
    pub left: Option<Vec<u32>>,
    /// By position in the request, the columns that are loaded for just those rows.
    loaded: Vec<(usize, ArrayRef)>,
    text_bytes: usize,
}

impl Selection {
    pub fn new(start: usize, length: usize, left: Option<Vec<u32>>) -> Selection {
        Selection { start, length, left, loaded: Vec::new(), text_bytes: 0 }
    }

    pub fn rows(&self) -> usize {
        self.left.as_ref().map_or(self.length, Vec::len)
    }

    /// `kept` are positions among the rows that are left.
    pub fn keep(&mut self, mut kept: Vec<u32>) {
        if kept.len() < self.rows() {
            if let Some(left) = &self.left {
                kept.iter_mut().for_each(|row| *row = left[*row as usize]);
            }
            *self = Selection::new(self.start, self.length, Some(kept));
        }
    }
}

impl Columns {
    pub fn open(scan: Arc<Scan>, (segment, group): (usize, usize), plan: Plan) -> Result<Columns> {
        let listed = &scan.table.segments[segment].file;
        let footer = plan.footer.as_ref().filter(|_| !plan.stored.is_empty());
        let file = footer.map(|it| it.open(listed)).transpose()?.map(Arc::new);
        let cursor = |&column: &usize| {
            let (file, footer) = (file.clone()?, plan.footer.clone()?);
            let first = footer.layout.columns[column].leaves.start;
            let is_read_whole = listed.reads_whole(footer.metadata.row_group(group).column(first));
            let chunk = Chunk { file, footer, group, column, is_read_whole };
            Some(Cursor::new(chunk, plan.budget.step))
        };
        let cursors = plan.stored.iter().filter_map(cursor).collect();
        Ok(Columns { scan, segment, plan, file, cursors })
    }

    fn listed(&self) -> &ListedFile {
        &self.scan.table.segments[self.segment].file
    }

    pub fn require_unchanged(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), |file| self.listed().require_unchanged(file))
    }

    /// `None` for a column that the file does not store.
    pub fn step(&mut self, position: usize, selection: &Selection) -> Result<Option<Arc<Step>>> {
        let Some((cursor, _)) = self.plan.column(position) else { return Ok(None) };
        let listed = &self.scan.table.segments[self.segment].file;
        listed.decode(|| self.cursors[cursor].step_at(selection.start)).map(Some)
    }

    /// A selection of several rows that grows past a batch's bytes is a `Resources` error.
    pub fn load(&mut self, position: usize, selection: &mut Selection) -> Result<ArrayRef> {
        if let Some((_, array)) = selection.loaded.iter().find(|(at, _)| *at == position) {
            return Ok(array.clone());
        }
        let step = self.step(position, selection)?;
        let request = &self.scan.request;
        let array = match (step, &self.plan.sources[position]) {
            (Some(step), _) => {
                let room = if selection.length > 1 { request.batch_bytes } else { usize::MAX };
                let decoded = step.pick(selection.left.as_deref(), room)?;
                selection.text_bytes += payload(&decoded);
                let bytes = selection.text_bytes + selection.rows() * self.plan.row_bytes;
                if bytes > room {
                    return Err(Error::too_large(bytes));
                }
                self.import(position, &decoded)?
            }
            (None, ColumnSource::Constant(value)) => {
                let single = convert(request, position, value.array.clone(), &value.ty)?;
                gather::rows(&single, &vec![0; selection.rows()])?
            }
            (None, _) => {
                new_null_array(&request.columns[position].column.ty.arrow(), selection.rows())
            }
        };
        selection.loaded.push((position, array.clone()));
        Ok(array)
    }

    /// What a step of the column gave, in the scan's type.
    pub fn import(&self, position: usize, decoded: &ArrayRef) -> Result<ArrayRef> {
        let (_, column) =
            self.plan.column(position).ok_or_else(|| Error::internal("a column is not stored"))?;
        let imported = column.import(decoded).and_then(|array| match self.plan.sources[position] {
            ColumnSource::ShadowColumn(_) => Ok(array),
            _ => {
                let stored = column.ty.as_ref().map_err(Error::clone)?;
                convert(&self.scan.request, position, array, stored)
            }
        });
        imported.map_err(|error| error.at(&self.listed().name))
    }
}

fn convert(
    request: &ScanRequest,
    position: usize,
    array: ArrayRef,
    from: &Type,
) -> Result<ArrayRef> {
    match &request.columns[position].column.ty {
        Type::Packed(packing) if *from == Type::Varchar => {
            Ok(Arc::new(packed::pack(array.as_string(), *packing)))
        }
        to if from == to => Ok(array),
        to => cast(&array, from, to, false, &request.context),
    }
}

/// What the values take beyond their fixed width, once they are copied out of their pages.
fn payload(array: &dyn Array) -> usize {
    let lengths = |views: &[u128]| views.iter().map(|&view| view as u32 as usize).sum();
    let span = |offsets: &[i32]| offsets[0] as usize..offsets[array.len()] as usize;
    match array.data_type() {
        DataType::Utf8 => span(array.as_string::<i32>().offsets()).len(),
        DataType::Binary => span(array.as_binary::<i32>().offsets()).len(),
        DataType::Utf8View => lengths(array.as_string_view().views()),
        DataType::BinaryView => lengths(array.as_binary_view().views()),
        DataType::FixedSizeBinary(width) => array.len() * *width as usize,
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let items = span(list.offsets());
            let width = item.data_type().primitive_width().unwrap_or(size_of::<i32>());
            items.len() * width + payload(&list.values().slice(items.start, items.len()))
        }
        _ => 0,
    }
}
