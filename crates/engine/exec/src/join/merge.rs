//! The merge join, which is DataFusion's. Only a hint asks for it.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion_common::{JoinType, NullEquality};
use datafusion_execution::TaskContext;
use datafusion_physical_plan::joins::SortMergeJoinExec;
use futures::StreamExt;
use planwright_aggregates::SortKey;
use planwright_types::{Column, ColumnId, Expr, Result, build};

use super::Condition;
use crate::batching::BatchMeter;
use crate::errors::from_datafusion;
use crate::lower::stage::{Builder, Stage};
use crate::operator::{Operator, Plan};

const ORDER: SortOptions = SortOptions { descending: false, nulls_first: true };

impl Builder {
    /// Each side comes with its keys.
    pub(super) fn merge_join(
        &self,
        [(build, build_keys), (probe, probe_keys)]: [(Stage, Vec<ColumnId>); 2],
        condition: &Condition,
        output: Vec<Column>,
    ) -> Result<Stage> {
        let keys = |ids: &[ColumnId]| -> Vec<Expr> {
            let key =
                |(&id, key): (_, &super::condition::Key)| Column { id, ty: key.build.ty.clone() };
            ids.iter().zip(&condition.keys).map(key).map(|it| it.expr()).collect()
        };
        // DataFusion has one rule on NULLs for all keys, so those that match nothing go first.
        let strict = keys(&build_keys).into_iter().zip(&condition.keys).filter(|it| it.1.is_strict);
        let present: Vec<Expr> = strict.map(|(key, _)| build::not(build::is_null(key))).collect();
        let columns = build.columns.clone();
        let build = self.sorted(self.filter(build, &present, columns)?, keys(&build_keys))?;
        let probe = self.sorted(probe, keys(&probe_keys))?;

        let pair = |(a, b): (&ColumnId, &ColumnId)| Ok((probe.column(*a)?, build.column(*b)?));
        // This operator streams its left input, and buffers its right.
        let join = SortMergeJoinExec::try_new(
            probe.plan.clone(),
            build.plan.clone(),
            probe_keys.iter().zip(&build_keys).map(pair).collect::<Result<_>>()?,
            None,
            JoinType::Inner,
            vec![ORDER; probe_keys.len()],
            NullEquality::NullEqualsNull,
        );
        let plan = self.with_own_batch_size(Arc::new(join.map_err(from_datafusion)?));
        let columns = [probe.columns, build.columns].concat();
        self.filter(Stage { plan, columns }, &condition.residual, output)
    }

    /// It runs with the usual size of batch, and tells the join how wide its rows are.
    fn sorted(&self, stage: Stage, keys: Vec<Expr>) -> Result<Stage> {
        let SortOptions { descending, nulls_first } = ORDER;
        let keys: Vec<_> =
            keys.into_iter().map(|expr| SortKey { expr, descending, nulls_first }).collect();
        let (stage, run) = (self.sort_all(stage, &keys, None)?, self.run.clone());
        let schema = stage.plan.schema();
        let plan = Operator::plan("Sorted", vec![stage.plan], schema, 1, move |inputs, n, _| {
            let (batches, run) = (inputs[0].execute(n, run.task.clone())?, run.clone());
            Ok(batches.map(move |it| run.check_merge_join_width(it?)).boxed())
        });
        Ok(Stage { plan, ..stage })
    }

    fn with_own_batch_size(&self, join: Plan) -> Plan {
        let (run, schema) = (self.run.clone(), join.schema());
        let config = run.task.session_config().clone().with_batch_size(run.batching.merge_rows);
        let task = TaskContext::default().with_session_config(config);
        let task = Arc::new(task.with_runtime(run.task.runtime_env()));
        Operator::plan("MergeJoin", vec![join], schema, 1, move |inputs, n, _| {
            Ok(BatchMeter::watch(&run, inputs[0].execute(n, task.clone())?.boxed()))
        })
    }
}
