//! Reads a table's row groups, with filters.

mod budget;
mod columns;
mod decode;
mod plan;
mod predicate;
mod prune;
mod row_group;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema, SchemaRef};
use planwright_types::table::ScanColumn;
use planwright_types::{ColumnId, Context, Error, Evaluator, Expr, Result};
use predicate::{Predicate, Test};
use prune::Pruner;

use crate::table::Table;
pub use predicate::RuntimeFilterSlot;
pub use row_group::RowGroupReader;

#[derive(Clone)]
pub struct ScanRequest {
    pub columns: Vec<ScanColumn>,
    /// One that can fail sees only the rows that passed those before it.
    pub filters: Vec<Expr>,
    /// Each with a position in `columns`. A row that fails one may be left out, or not.
    pub runtime_filters: Vec<(usize, RuntimeFilterSlot)>,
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
    /// The filters, then the runtime filters.
    predicates: Vec<Predicate>,
    output: Projected,
    parts: Vec<RowGroup>,
}

/// Some of the request's columns.
struct Projected {
    columns: Vec<usize>,
    schema: SchemaRef,
}

struct RowGroup {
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
            let (condition, is_volatile) = (Evaluator::new(filter, &ids)?, filter.is_volatile());
            Ok(Predicate::new(request.project(columns), Test::Filter { condition, is_volatile }))
        });
        let runtime_filters = request.runtime_filters.iter().map(|(position, slot)| {
            Ok(Predicate::new(request.project(vec![*position]), Test::RuntimeFilter(slot.clone())))
        });
        let predicates: Vec<_> = filters.chain(runtime_filters).collect::<Result<_>>()?;
        let filters = &request.filters;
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
                parts.extend(open.map(|filters| RowGroup { segment: number, group, filters }));
            }
        }
        let output = request.project(request.output.clone());
        Ok(Scan { table: self.clone(), request, predicates, output, parts })
    }
}

impl ScanRequest {
    fn position(&self, id: ColumnId) -> Result<usize> {
        let position = self.columns.iter().position(|it| it.column.id == id);
        position.ok_or_else(|| Error::internal("a filter names a column that its scan lacks"))
    }

    fn project(&self, columns: Vec<usize>) -> Projected {
        let fields = columns.iter().map(|&position| &self.columns[position].column);
        let fields: Vec<Field> =
            fields.map(|it| Field::new(format!("c{}", it.id.0), it.ty.arrow(), true)).collect();
        Projected { columns, schema: Arc::new(Schema::new(fields)) }
    }
}

impl Scan {
    /// The row groups that pruning left.
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// Takes little memory until its first batch is asked for.
    pub fn read(self: &Arc<Scan>, part: usize) -> Result<RowGroupReader> {
        RowGroupReader::open(self.clone(), part)
    }

    /// Positions in `predicates`.
    fn ready_runtime_filters(&self) -> impl Iterator<Item = usize> {
        let runtime_filters = (self.request.filters.len()..).zip(&self.request.runtime_filters);
        runtime_filters
            .filter(|(_, (_, slot))| slot.get().is_some())
            .map(|(predicate, _)| predicate)
    }
}
