//! Joins. A nested loop is a hash join without keys.

mod build_side;
mod condition;
mod grace;
mod hashed;
mod merge;
mod pairs;
mod probe;
mod spec;

use datafusion_execution::memory_pool::MemoryConsumer;
use planwright_plan::action::JoinMethod;
use planwright_planner::{JoinKind, Strategy};
use planwright_types::{Column, ColumnId, Error, Evaluator, Result, build};

pub(crate) use self::condition::Condition;
use self::spec::{Columns, Join, NAME, Origin, Residual};
pub(crate) use self::spec::{Emits, Unpaired};
use crate::lower::runtime_filters::RuntimeFilterTarget;
use crate::lower::stage::{Builder, Stage};
use crate::operator::schema;

impl Builder {
    /// Gives only `output` of the join's columns.
    pub fn join(
        &self,
        [build, probe]: [Stage; 2],
        kind: &JoinKind,
        strategy: Strategy,
        condition: Condition,
        filter_targets: Vec<RuntimeFilterTarget>,
        output: Vec<Column>,
    ) -> Result<Stage> {
        let Condition { keys, residual } = &condition;
        let build = self.compute(build, keys.iter().map(|key| key.build.clone()))?;
        let probe = self.compute(probe, keys.iter().map(|key| key.probe.clone()))?;
        if strategy.method == JoinMethod::Merge {
            if *kind != JoinKind::Inner || keys.is_empty() {
                let cause = "a merge join needs an inner join on an equality";
                return Err(Error::invalid(cause, "ask for a hash join"));
            }
            return self.merge_join([build, probe], &condition, output);
        }

        let ((build, build_keys), (probe, probe_keys)) = (build, probe);
        let columns = |wanted: &[Column]| {
            let origin = |column: &Column| match (build.position(column.id), kind) {
                (Ok(position), _) => Ok(Origin::Build(position)),
                (_, JoinKind::Mark(mark)) if mark == column => Ok(Origin::Mark),
                _ => probe.position(column.id).map(Origin::Probe),
            };
            let origins = wanted.iter().map(origin).collect::<Result<_>>()?;
            Ok::<_, Error>(Columns { origins, schema: schema(wanted) })
        };
        let residual = (!residual.is_empty()).then(|| {
            let residual = build::and(residual.clone());
            let used = residual.columns();
            let both = build.columns.iter().chain(&probe.columns);
            let used: Vec<Column> = both.filter(|it| used.contains(&it.id)).cloned().collect();
            let layout: Vec<ColumnId> = used.iter().map(|column| column.id).collect();
            let condition = Evaluator::new(&residual, &layout)?;
            Ok::<_, Error>(Residual { columns: columns(&used)?, condition })
        });
        let positions = |stage: &Stage, ids: &[ColumnId]| -> Result<Vec<usize>> {
            ids.iter().map(|&id| stage.position(id)).collect()
        };
        let join = Join {
            run: self.run.clone(),
            emits: Emits::of(kind, strategy.build),
            build_schema: build.plan.schema(),
            build_keys: positions(&build, &build_keys)?,
            probe_keys: positions(&probe, &probe_keys)?,
            strict: keys.iter().map(|key| key.is_strict).collect(),
            layout: planwright_hashing::Layout::new(keys.iter().map(|key| key.build.ty.arrow()))?,
            residual: residual.transpose()?,
            output: columns(&output)?,
            filter_targets,
            filters_held: MemoryConsumer::new(NAME).register(self.run.pool()),
        };
        Ok(Stage { plan: hashed::plan(join, build.plan, probe.plan), columns: output })
    }
}
