//! Reads a table's row groups, with filters.

mod budget;
mod cursor;
mod part;
mod prune;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use planwright_values::table::ScanColumn;
use planwright_values::{ColumnId, Context, Error, Evaluator, Expr, Result};

use crate::table::Table;
use part::PartReader;
use prune::Pruner;

#[derive(Debug, Clone)]
pub struct ScanRequest {
    pub columns: Vec<ScanColumn>,
    /// Applied in order.
    pub filters: Vec<Expr>,
    /// Positions in `columns` of those that the batches have.
    pub output: Vec<usize>,
    pub prune: bool,
    pub batch_rows: usize,
    pub batch_bytes: usize,
    pub context: Context,
}

/// `Send` and `Sync`. Its parts can be read at the same time; in order, they are the table's rows.
pub struct Scan {
    table: Arc<Table>,
    request: ScanRequest,
    filters: Vec<Projected<Evaluator>>,
    output: Projected<()>,
    parts: Vec<Part>,
}

/// Something that takes a batch of some of the request's columns.
struct Projected<T> {
    columns: Vec<usize>,
    schema: SchemaRef,
    consumer: T,
}

struct Part {
    segment: usize,
    group: usize,
    /// The filters that statistics did not prove true of every row.
    filters: Vec<usize>,
}

impl Table {
    pub fn scan(self: &Arc<Table>, request: ScanRequest) -> Result<Scan> {
        for column in &request.columns {
            let info = self.info.columns.get(column.index);
            info.ok_or_else(|| Error::internal("a scan names a column that the table lacks"))?
                .ty
                .clone()?;
        }
        let filters = request.filters.iter().map(|filter| {
            let ids: Vec<ColumnId> = filter.columns().into_iter().collect();
            let columns = ids.iter().map(|id| request.position(*id)).collect::<Result<_>>()?;
            Ok(request.project(columns, Evaluator::new(filter, &ids)?))
        });
        let filters: Vec<_> = filters.collect::<Result<_>>()?;
        let pruner = (request.prune && !filters.is_empty())
            .then(|| Pruner::new(self, &request))
            .transpose()?;
        let mut parts = Vec::new();
        for (number, segment) in self.segments.iter().enumerate() {
            let pruning = pruner
                .as_ref()
                .map(|it| self.footers.get(&segment.file).map(|footer| (it, footer)));
            let pruning = pruning.transpose()?;
            for group in (0..segment.rows.len()).filter(|&group| segment.rows[group] > 0) {
                let open = match &pruning {
                    Some((pruner, footer)) => pruner.open_filters(segment, footer, group)?,
                    None => Some((0..filters.len()).collect()),
                };
                parts.extend(open.map(|filters| Part { segment: number, group, filters }));
            }
        }
        let output = request.project(request.output.clone(), ());
        Ok(Scan { table: self.clone(), request, filters, output, parts })
    }
}

impl ScanRequest {
    fn position(&self, id: ColumnId) -> Result<usize> {
        let position = self.columns.iter().position(|it| it.column.id == id);
        position.ok_or_else(|| Error::internal("a filter names a column that its scan lacks"))
    }

    fn project<T>(&self, columns: Vec<usize>, consumer: T) -> Projected<T> {
        let fields = columns.iter().map(|&position| &self.columns[position].column);
        let fields: Vec<Field> =
            fields.map(|it| Field::new(format!("c{}", it.id.0), it.ty.arrow(), true)).collect();
        Projected { columns, schema: Arc::new(Schema::new(fields)), consumer }
    }
}

impl Scan {
    /// The row groups that pruning left.
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// The most memory that reading a part holds at once. A single row that is larger than
    /// `batch_bytes` comes as a batch of its own, which is the caller's to account for.
    pub fn bytes_needed(&self, part: usize) -> usize {
        // What cannot be measured cannot be read either, and `read` says why.
        part::plan(self, part).map_or(0, |plan| plan.budget.bytes)
    }

    /// Arrays have the types of `Type::arrow`. A batch may be empty, so that no call takes long.
    pub fn read(
        self: &Arc<Scan>,
        part: usize,
    ) -> Result<Box<dyn Iterator<Item = Result<RecordBatch>> + Send>> {
        Ok(Box::new(PartReader::open(self.clone(), part)?))
    }
}
