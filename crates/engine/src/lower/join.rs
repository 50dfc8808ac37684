//! Joins. DataFusion builds on its left input, so that is where the build side goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::compute::SortOptions;
use datafusion_common::JoinType;
use datafusion_execution::TaskContext;
use datafusion_execution::memory_pool::MemoryConsumer;
use datafusion_physical_plan::ExecutionPlanProperties;
use datafusion_physical_plan::joins::{
    HashJoinExec, JoinOn, NestedLoopJoinExec, PartitionMode, SortMergeJoinExec,
};
use futures::StreamExt;
use planwright_aggregates::SortKey;
use planwright_plan::action::JoinMethod;
use planwright_sql::{JoinKind, Side, Strategy};
use planwright_values::{Column, ColumnId, Error, Expr, Result};

use super::condition::Keys;
use super::stage::{Builder, Stage};
use crate::batching::Width;
use crate::errors::{external, from_datafusion, out_of_memory};
use crate::operator::{Batches, Operator, Plan};
use crate::resources::size::batch_bytes;

impl Builder {
    /// Gives only `output` of the join's columns.
    pub fn join(
        &self,
        [left, right]: [Stage; 2],
        kind: &JoinKind,
        on: &[Expr],
        strategy: Strategy,
        output: Vec<Column>,
    ) -> Result<Stage> {
        let (left, right) = (self.with_a_column(left)?, self.with_a_column(right)?);
        let (build, probe) =
            if strategy.build == Side::Left { (left, right) } else { (right, left) };
        let mut keys = Keys::of(on, &build);
        if strategy.method == JoinMethod::NestLoop {
            (keys.build, keys.probe, keys.rest) = (Vec::new(), Vec::new(), on.to_vec());
        }
        let (build, build_keys) = self.compute(build, std::mem::take(&mut keys.build))?;
        let (probe, probe_keys) = self.compute(probe, std::mem::take(&mut keys.probe))?;
        if strategy.method == JoinMethod::Merge {
            if *kind != JoinKind::Inner || build_keys.is_empty() {
                let cause = "a merge join needs an inner join on an equality";
                return Err(Error::invalid(cause, "ask for a hash join"));
            }
            return self.merge_join([(build, build_keys), (probe, probe_keys)], &keys, output);
        }

        let join_type = join_type(kind, strategy.build);
        let preserved = if strategy.build == Side::Left { &build } else { &probe };
        let all = match kind {
            JoinKind::Semi | JoinKind::Anti => preserved.columns.clone(),
            JoinKind::Mark(mark) => [&preserved.columns[..], std::slice::from_ref(mark)].concat(),
            _ => [&build.columns[..], &probe.columns[..]].concat(),
        };
        let is_kept = |position: &usize| output.is_empty() || output.contains(&all[*position]);
        let kept: Vec<usize> = (0..all.len()).filter(is_kept).take(output.len().max(1)).collect();
        let columns = kept.iter().map(|&position| all[position].clone()).collect();

        let filter = self.join_filter(&keys.rest, [&build, &probe])?;
        let pairs = pairs([(&build, &build_keys), (&probe, &probe_keys)])?;
        let [build, probe] = self.with_room_to_build(self.gather(build), probe);
        let plan: datafusion_common::Result<Plan> = if pairs.is_empty() {
            NestedLoopJoinExec::try_new(build, probe, filter, &join_type, Some(kept))
                .map(|join| Arc::new(join) as Plan)
        } else {
            let mode = PartitionMode::CollectLeft;
            HashJoinExec::try_new(
                build,
                probe,
                pairs,
                filter,
                &join_type,
                Some(kept),
                mode,
                keys.nulls,
                false,
            )
            .map(|join| Arc::new(join) as Plan)
        };
        self.select(self.joined(plan, columns)?, &output)
    }

    fn merge_join(
        &self,
        sides: [(Stage, Vec<ColumnId>); 2],
        keys: &Keys,
        output: Vec<Column>,
    ) -> Result<Stage> {
        let options = SortOptions { descending: false, nulls_first: true };
        let sorted = |(stage, ids): &(Stage, Vec<ColumnId>)| {
            let key = |id: &ColumnId| {
                let expr = stage.columns[stage.position(*id)?].expr();
                Ok(SortKey {
                    expr,
                    descending: options.descending,
                    nulls_first: options.nulls_first,
                })
            };
            self.sort_all(stage.clone(), &ids.iter().map(key).collect::<Result<Vec<_>>>()?, None)
        };
        let (build, probe) = (sorted(&sides[0])?, sorted(&sides[1])?);
        let pairs = pairs([(&probe, &sides[1].1), (&build, &sides[0].1)])?;
        let orders = vec![options; pairs.len()];
        // This operator streams its left input, and buffers its right.
        let join = SortMergeJoinExec::try_new(
            self.join_input("Probe", probe.clone(), Ok),
            self.join_input("Build", build.clone(), Ok),
            pairs,
            None,
            JoinType::Inner,
            orders,
            keys.nulls,
        );
        let columns = [probe.columns, build.columns].concat();
        self.filter(
            self.joined(join.map(|join| Arc::new(join) as Plan), columns)?,
            &keys.rest,
            output,
        )
    }

    /// A join copies its build side into one batch, and does not tell the pool. So room for that
    /// copy is held from the first row built until the first row probed.
    fn with_room_to_build(&self, build: Stage, probe: Stage) -> [Plan; 2] {
        let room = Arc::new(MemoryConsumer::new("a join's build side").register(self.run.pool()));
        let (held, started) = (room.clone(), AtomicBool::new(false));
        let build = self.join_input("Build", build, move |batches| {
            // Short of memory, the nested loop would run its input again, which gives no rows.
            if started.swap(true, Ordering::Relaxed) {
                return Err(external(out_of_memory("a join's build side does not fit in memory")));
            }
            let held = held.clone();
            Ok(batches
                .map(move |batch| held.try_grow(batch.as_ref().map_or(0, batch_bytes)).and(batch))
                .boxed())
        });
        let probe = self.join_input("Probe", probe, move |mut batches| {
            let room = room.clone();
            let polled = futures::stream::poll_fn(move |waker| {
                room.free();
                batches.poll_next_unpin(waker)
            });
            Ok(polled.boxed())
        });
        [build, probe]
    }

    /// Runs with the usual size of batch, not the join's own.
    fn join_input(
        &self,
        name: &'static str,
        stage: Stage,
        wrap: impl Fn(Batches) -> datafusion_common::Result<Batches> + Send + Sync + 'static,
    ) -> Plan {
        let (run, schema, partitions) = (self.run.clone(), stage.plan.schema(), stage.partitions());
        Operator::plan(name, vec![stage.plan], schema, partitions, move |inputs, n, _| {
            let (batches, run) = (inputs[0].execute(n, run.task.clone())?, run.clone());
            wrap(
                batches
                    .map(move |batch| batch.and_then(|it| run.admit_to_join(&it).map(|()| it)))
                    .boxed(),
            )
        })
    }

    /// Gives a join its own size of batch.
    fn joined(&self, join: datafusion_common::Result<Plan>, columns: Vec<Column>) -> Result<Stage> {
        let plan = join.map_err(from_datafusion)?;
        let usual = &self.run.task;
        let config = usual.session_config().clone().with_batch_size(self.run.batching.join_rows);
        let task = Arc::new(
            TaskContext::default().with_session_config(config).with_runtime(usual.runtime_env()),
        );
        let (run, schema, partitions) =
            (self.run.clone(), plan.schema(), plan.output_partitioning().partition_count());
        let plan = Operator::plan("Join", vec![plan], schema, partitions, move |inputs, n, _| {
            let (run, mut width) = (run.clone(), Width::new(&run));
            let batches = inputs[0].execute(n, task.clone())?;
            Ok(batches
                .map(move |batch| batch.and_then(|it| width.admit(&run, &it).map(|_| it)))
                .boxed())
        });
        Ok(Stage { plan, columns })
    }
}

fn pairs(
    [(left, left_keys), (right, right_keys)]: [(&Stage, &Vec<ColumnId>); 2],
) -> Result<JoinOn> {
    let pair = |(a, b): (&ColumnId, &ColumnId)| Ok((left.column(*a)?, right.column(*b)?));
    left_keys.iter().zip(right_keys).map(pair).collect()
}

fn join_type(kind: &JoinKind, build: Side) -> JoinType {
    let with_left_built = match kind {
        JoinKind::Inner => JoinType::Inner,
        JoinKind::Left => JoinType::Left,
        JoinKind::Full => JoinType::Full,
        JoinKind::Semi => JoinType::LeftSemi,
        JoinKind::Anti => JoinType::LeftAnti,
        JoinKind::Mark(_) => JoinType::LeftMark,
    };
    if build == Side::Left { with_left_built } else { with_left_built.swap() }
}
