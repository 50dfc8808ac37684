//! Where one row group has each of the columns that a scan wants.

use std::collections::BTreeSet;
use std::sync::Arc;

use planwright_types::{Result, Type, Value};

use super::budget::{ReadBudget, budget};
use super::{RowGroup, Scan};
use crate::estimate::fixed_width;
use crate::footer::Footer;
use crate::layout::StoredColumn;
use crate::statistics::may_have_value;
use crate::table::Source;

pub struct Plan {
    /// For each of the request's columns.
    pub sources: Vec<ColumnSource>,
    /// The file's columns that are read.
    pub stored: Vec<usize>,
    pub footer: Option<Arc<Footer>>,
    /// Of a row, without the text that is stored.
    pub row_bytes: usize,
    pub budget: ReadBudget,
}

pub enum ColumnSource {
    Null,
    Constant(Value),
    /// These hold a position in `Plan::stored`.
    Column(usize),
    ShadowColumn(usize),
}

/// `checked` are the request's columns that a predicate reads.
pub fn plan(scan: &Scan, part: &RowGroup, checked: impl Iterator<Item = usize>) -> Result<Plan> {
    let (table, request) = (&scan.table, &scan.request);
    let segment = &table.segments[part.segment];
    let used: BTreeSet<usize> = checked.chain(request.output.iter().copied()).collect();
    let mut sources: Vec<ColumnSource> =
        request.columns.iter().map(|_| ColumnSource::Null).collect();
    if used.is_empty() {
        let budget = ReadBudget { step: request.batch_rows.max(1), bytes: 0 };
        return Ok(Plan { sources, stored: Vec::new(), footer: None, row_bytes: 0, budget });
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
        sources[position] = match (table.source(segment, wanted.index)?, &wanted.column.ty) {
            (Source::Constant(value), _) if value.is_null() => ColumnSource::Null,
            (Source::Constant(value), _) => {
                row_bytes += value.as_text().map_or(0, str::len);
                ColumnSource::Constant(value)
            }
            (Source::Stored(index), _) if !may_have_value(&footer.layout.columns[index], group) => {
                ColumnSource::Null
            }
            (Source::Stored(index), Type::Packed(packing)) => {
                match footer.shadow(index, *packing) {
                    Some(shadow) => ColumnSource::ShadowColumn(read(shadow.packed)),
                    None => ColumnSource::Column(read(index)),
                }
            }
            (Source::Stored(index), _) => ColumnSource::Column(read(index)),
        };
    }
    let budget = budget(request, row_bytes, (&segment.file, &footer, part.group), &stored)?;
    Ok(Plan { sources, stored, footer: Some(footer), row_bytes, budget })
}

impl Plan {
    /// For one of the request's columns: its position in `stored`, and what the file says of it.
    pub fn column(&self, position: usize) -> Option<(usize, &StoredColumn)> {
        let (ColumnSource::Column(at) | ColumnSource::ShadowColumn(at)) = self.sources[position]
        else {
            return None;
        };
        Some((at, &self.footer.as_ref()?.layout.columns[self.stored[at]]))
    }
}
