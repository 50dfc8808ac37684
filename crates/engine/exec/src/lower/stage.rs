//! A physical plan with its columns, and the steps that every operator is built from.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::compute::SortOptions;
use datafusion_physical_expr::expressions::Column as PhysicalColumn;
use datafusion_physical_expr::{LexOrdering, Partitioning, PhysicalExpr, PhysicalSortExpr};
use datafusion_physical_plan::ExecutionPlanProperties;
use datafusion_physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion_physical_plan::repartition::RepartitionExec;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use planwright_aggregates::SortKey;
use planwright_types::{Column, ColumnId, Error, Expr, Result, Type, build};

use crate::errors::from_datafusion;
use crate::operator::Plan;
use crate::run::Run;

/// The plan's fields are these columns, by position. Their names mean nothing.
#[derive(Clone)]
pub(crate) struct Stage {
    pub plan: Plan,
    pub columns: Vec<Column>,
}

impl Stage {
    pub fn partitions(&self) -> usize {
        self.plan.output_partitioning().partition_count()
    }

    pub fn layout(&self) -> Vec<ColumnId> {
        self.columns.iter().map(|column| column.id).collect()
    }

    pub fn position(&self, id: ColumnId) -> Result<usize> {
        let position = self.columns.iter().position(|column| column.id == id);
        position.ok_or_else(|| Error::internal(format!("column #{} is out of reach", id.0)))
    }

    pub fn column(&self, id: ColumnId) -> Result<Arc<dyn PhysicalExpr>> {
        let position = self.position(id)?;
        Ok(Arc::new(PhysicalColumn::new(self.plan.schema().field(position).name(), position)))
    }
}

#[derive(Clone)]
pub(crate) struct Builder {
    pub run: Arc<Run>,
}

impl Builder {
    /// How many partitions are worth having.
    pub fn partitions(&self) -> usize {
        if self.run.batching.is_low_memory { 1 } else { self.run.budget.partitions }
    }

    /// How many row groups there is room to read at once, of the scans that are lowered so far.
    pub fn scan_partitions(&self) -> usize {
        let each = self.run.largest_scan.load(Ordering::Relaxed).max(1);
        (self.run.budget.pool / 4 * 3 / each).clamp(1, self.partitions())
    }

    /// A column that the statement does not have.
    pub fn scratch(&self, ty: Type) -> Column {
        let number = self.run.scratch_columns.fetch_add(1, Ordering::Relaxed);
        Column { id: ColumnId(u32::MAX - number), ty }
    }

    pub fn select(&self, stage: Stage, columns: &[Column]) -> Result<Stage> {
        self.project(stage, columns.iter().map(|it| (it.clone(), it.expr())).collect())
    }

    /// Adds a column for each expression that is not one already, and tells which holds each.
    pub fn compute(
        &self,
        stage: Stage,
        exprs: impl IntoIterator<Item = Expr>,
    ) -> Result<(Stage, Vec<ColumnId>)> {
        let mut outputs: Vec<_> = stage.columns.iter().map(|it| (it.clone(), it.expr())).collect();
        let mut column_for = |expr: Expr| {
            expr.as_column().unwrap_or_else(|| {
                let column = self.scratch(expr.ty.clone());
                outputs.push((column.clone(), expr));
                column.id
            })
        };
        let ids = exprs.into_iter().map(&mut column_for).collect();
        Ok((self.project(stage, outputs)?, ids))
    }

    /// Into one partition, in any order.
    pub fn gather(&self, stage: Stage) -> Stage {
        match stage.partitions() {
            1 => stage,
            _ => Stage { plan: Arc::new(CoalescePartitionsExec::new(stage.plan)), ..stage },
        }
    }

    /// Brings rows that are equal in `keys` into the same partition. One partition stays one.
    pub fn distribute(&self, stage: Stage, keys: &[Expr]) -> Result<Stage> {
        if keys.is_empty() || stage.partitions() == 1 {
            return Ok(self.gather(stage));
        }
        let columns = stage.columns.clone();
        let (stage, keys) = self.compute(stage, keys.iter().cloned().map(build::key))?;
        let keys = keys.into_iter().map(|id| stage.column(id)).collect::<Result<_>>()?;
        let plan =
            RepartitionExec::try_new(stage.plan, Partitioning::Hash(keys, self.partitions()));
        self.select(Stage { plan: Arc::new(plan.map_err(from_datafusion)?), ..stage }, &columns)
    }

    /// Sorts each partition by itself.
    pub fn sort(&self, stage: Stage, keys: &[SortKey]) -> Result<Stage> {
        let columns = stage.columns.clone();
        self.select(self.sort_partitions(stage, keys, None)?.0, &columns)
    }

    /// Sorts all rows into one partition, keeping only the `first` if that is given.
    pub fn sort_all(&self, stage: Stage, keys: &[SortKey], first: Option<usize>) -> Result<Stage> {
        let columns = stage.columns.clone();
        let stage = match self.sort_partitions(stage, keys, first)? {
            (stage, Some(order)) if stage.partitions() > 1 => {
                let merge = SortPreservingMergeExec::new(order, stage.plan).with_fetch(first);
                Stage { plan: Arc::new(merge), ..stage }
            }
            (stage, _) => self.gather(stage),
        };
        self.select(stage, &columns)
    }

    fn sort_partitions(
        &self,
        stage: Stage,
        keys: &[SortKey],
        first: Option<usize>,
    ) -> Result<(Stage, Option<LexOrdering>)> {
        let keys: Vec<SortKey> = keys.iter().flat_map(SortKey::for_arrow).collect();
        let (stage, ids) = self.compute(stage, keys.iter().map(|key| key.expr.clone()))?;
        let sort_expr = |(key, id): (&SortKey, ColumnId)| {
            let options = SortOptions { descending: key.descending, nulls_first: key.nulls_first };
            Ok(PhysicalSortExpr::new(stage.column(id)?, options))
        };
        let order: Vec<_> = keys.iter().zip(ids).map(sort_expr).collect::<Result<_>>()?;
        let Some(order) = LexOrdering::new(order) else { return Ok((stage, None)) };
        let sort = SortExec::new(order.clone(), stage.plan).with_preserve_partitioning(true);
        Ok((Stage { plan: Arc::new(sort.with_fetch(first)), ..stage }, Some(order)))
    }
}
