//! A join's condition as DataFusion wants it: pairs of keys, and a filter for the rest.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use datafusion_common::{JoinSide, NullEquality};
use datafusion_expr::ColumnarValue;
use datafusion_physical_expr::PhysicalExpr;
use datafusion_physical_plan::joins::utils::{ColumnIndex, JoinFilter};
use planwright_values::{Column, ColumnId, CompareOp, Evaluator, Expr, Kind, Result, build};

use super::stage::{Builder, Stage};
use crate::errors::external;
use crate::operator::schema;
use crate::run::Run;

pub(super) struct Keys {
    pub build: Vec<Expr>,
    pub probe: Vec<Expr>,
    pub nulls: NullEquality,
    pub rest: Vec<Expr>,
}

impl Keys {
    pub fn of(on: &[Expr], build_side: &Stage) -> Keys {
        let built: BTreeSet<ColumnId> = build_side.layout().into_iter().collect();
        let is_built = |expr: &Expr| {
            let columns = expr.columns();
            let one_sided = columns.is_subset(&built) || columns.is_disjoint(&built);
            (one_sided && !columns.is_empty()).then(|| columns.is_subset(&built))
        };
        let mut keys = Keys {
            build: Vec::new(),
            probe: Vec::new(),
            nulls: NullEquality::NullEqualsNothing,
            rest: Vec::new(),
        };
        let mut never_null = Vec::new();
        for term in on {
            let sides = match (&term.kind, term.args.as_slice()) {
                (Kind::Compare(CompareOp::Eq | CompareOp::NotDistinct), [a, b])
                    if !term.is_volatile() =>
                {
                    match (is_built(a), is_built(b)) {
                        (Some(true), Some(false)) => Some((a, b)),
                        (Some(false), Some(true)) => Some((b, a)),
                        _ => None,
                    }
                }
                _ => None,
            };
            let Some((build, probe)) = sides else {
                keys.rest.push(term.clone());
                continue;
            };
            match term.kind {
                Kind::Compare(CompareOp::Eq) => {
                    never_null.push(build::not(build::is_null(build.clone())))
                }
                _ => keys.nulls = NullEquality::NullEqualsNull,
            }
            keys.build.push(build::key(build.clone()));
            keys.probe.push(build::key(probe.clone()));
        }
        // DataFusion has one rule on NULLs for all keys.
        if keys.nulls == NullEquality::NullEqualsNull {
            keys.rest.splice(..0, never_null);
        }
        keys
    }
}

impl Builder {
    pub(super) fn join_filter(
        &self,
        terms: &[Expr],
        sides: [&Stage; 2],
    ) -> Result<Option<JoinFilter>> {
        if terms.is_empty() {
            return Ok(None);
        }
        let condition = build::and(terms.to_vec());
        let used = condition.columns();
        let (mut columns, mut indices) = (Vec::<Column>::new(), Vec::new());
        for (stage, side) in sides.into_iter().zip([JoinSide::Left, JoinSide::Right]) {
            for (index, column) in stage.columns.iter().enumerate() {
                // Without any column, the filter's batch would not know its number of rows.
                if used.contains(&column.id) || (used.is_empty() && index == 0) {
                    columns.push(column.clone());
                    indices.push(ColumnIndex { index, side });
                }
            }
        }
        let layout: Vec<ColumnId> = columns.iter().map(|column| column.id).collect();
        let evaluator = Evaluator::new(&condition, &layout)?;
        let filter = Arc::new(Condition { condition, evaluator, run: self.run.clone() });
        Ok(Some(JoinFilter::new(filter, indices, schema(&columns))))
    }
}

struct Condition {
    condition: Expr,
    evaluator: Evaluator,
    run: Arc<Run>,
}

impl PhysicalExpr for Condition {
    fn data_type(&self, _: &Schema) -> datafusion_common::Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> datafusion_common::Result<bool> {
        Ok(false)
    }

    fn evaluate(&self, batch: &RecordBatch) -> datafusion_common::Result<ColumnarValue> {
        // A nested loop that matches nothing can run for long without yielding.
        self.run.check_running()?;
        let chosen = self.evaluator.select(batch, &self.run.one_row_context()).map_err(external)?;
        Ok(ColumnarValue::Array(Arc::new(chosen)))
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        Vec::new()
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn PhysicalExpr>>,
    ) -> datafusion_common::Result<Arc<dyn PhysicalExpr>> {
        Ok(self)
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.condition)
    }
}

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Condition) -> bool {
        self.condition == other.condition
    }
}

impl Eq for Condition {}

impl Hash for Condition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.condition.hash(state);
    }
}
