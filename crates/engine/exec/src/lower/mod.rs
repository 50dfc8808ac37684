//! Turns an optimized tree into physical operators: our own, and DataFusion's for sorting.

mod recursion;
mod remote;
mod rowwise;
pub(crate) mod runtime_filters;
mod sequence;
mod shared;
mod sources;
pub(crate) mod stage;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion_physical_plan::limit::GlobalLimitExec;
use futures::StreamExt;
use planwright_aggregates::WindowFunction;
use planwright_base::locked;
use planwright_planner::{JoinKind, Op, Rel, SharedId, Side, Strategy};
use planwright_types::{Column, Error, Expr, Result};

use self::remote::Remote;
use self::runtime_filters::RuntimeFilters;
use self::sequence::is_sequence;
use self::shared::Shared;
use self::stage::{Builder, Stage};
use crate::catalog::Snapshot;
use crate::fragment::{Shard, Statement};
use crate::grouping::{self, Site};
use crate::join::{Condition, Emits};
use crate::operator::Operator;
use crate::prepare::Prepared;

/// Beyond this, a sort that can spill is safer than a heap that cannot.
const MAX_TOP_ROWS: u64 = 20_000;

/// The result, in one partition and in order. `finish` works on its rows while they are in several.
pub(crate) fn lower(
    builder: &Builder,
    Prepared { query, planned, moment, fragment, .. }: &Prepared,
    finish: impl FnOnce(Stage) -> Result<Stage>,
) -> Result<Stage> {
    let remote = query.workers.clone().map(|workers| {
        let statement = Arc::new(Statement::new(query, moment));
        Arc::new(Remote { workers, statement, fragments: 0.into() })
    });
    let lowering = Lowering {
        builder: builder.clone(),
        snapshot: moment.snapshot.clone(),
        shared: HashMap::new(),
        runtime_filters: RuntimeFilters::default(),
        remote,
    };
    if let Some((cut, shard)) = fragment {
        return lowering.fragment(&planned.root, cut, *shard);
    }
    let (root, place) = (&planned.root, Place { node: 0, ordered: true, shard: Shard::WHOLE });
    Ok(lowering.gather(finish(lowering.lower(root, place)?)?, root, place))
}

#[derive(Clone)]
struct Lowering {
    builder: Builder,
    snapshot: Arc<Snapshot>,
    shared: HashMap<SharedId, Arc<Shared>>,
    runtime_filters: RuntimeFilters,
    remote: Option<Arc<Remote>>,
}

#[derive(Clone, Copy)]
struct Place {
    /// The position among the root's `nodes()`, if rows are counted or workers are used.
    node: usize,
    /// Whether the order of the rows can be seen above.
    ordered: bool,
    /// The part of its rows that is wanted.
    shard: Shard,
}

impl Lowering {
    fn knowing(&self, id: SharedId, shared: Arc<Shared>) -> Lowering {
        let mut lowering = self.clone();
        lowering.shared.insert(id, shared);
        lowering
    }

    fn lower(&self, rel: &Rel, place: Place) -> Result<Stage> {
        self.lower_to(rel, place, None)
    }

    /// In one partition.
    fn single(&self, rel: &Rel, place: Place) -> Result<Stage> {
        Ok(self.gather(self.lower(rel, place)?, rel, place))
    }

    fn gather(&self, stage: Stage, rel: &Rel, place: Place) -> Stage {
        match place.ordered && is_sequence(rel) {
            true => self.builder.gather_in_order(stage),
            false => self.builder.gather(stage),
        }
    }

    /// `wanted` allows the operator to leave out other columns.
    fn lower_to(&self, rel: &Rel, place: Place, wanted: Option<Vec<Column>>) -> Result<Stage> {
        if let Some(stage) = self.remote(rel, place, wanted.as_deref())? {
            return Ok(stage);
        }
        let builder = &self.builder;
        let places = self.input_places(rel, place);
        let at = |side: usize, ordered: bool| Place { node: places[side], ordered, ..place };
        let input = |side: usize, ordered: bool| self.lower(&rel.inputs[side], at(side, ordered));
        let single = |side: usize, ordered: bool| self.single(&rel.inputs[side], at(side, ordered));
        let in_order_if = |ordered: bool| if ordered { single(0, true) } else { input(0, false) };
        let output = || wanted.clone().unwrap_or_else(|| rel.columns());
        let stage = match &rel.op {
            Op::Scan { table, columns, filters, .. } => {
                let table = self.snapshot.table(table)?;
                let runtime_filters =
                    self.runtime_filters.take(columns.iter().map(|it| &it.column));
                builder.scan(&table, columns, filters, runtime_filters, output(), place)?
            }
            Op::Values { columns, rows } => {
                builder.values(columns, if place.shard.number == 0 { rows } else { &[] })
            }
            Op::Series { column, start, step, count } => {
                builder.series(column, *start, *step, place.shard.of_rows(*count))
            }
            Op::Filter(terms) => builder.filter(input(0, place.ordered)?, terms, output())?,
            Op::Project(outputs) => {
                let needed = columns_for(&rel.inputs[0], outputs.iter().map(|(_, expr)| expr));
                let stage = self.lower_to(&rel.inputs[0], at(0, place.ordered), Some(needed))?;
                builder.project(stage, outputs.clone())?
            }
            Op::Join { kind, on, strategy } => {
                let strategy = strategy.ok_or_else(|| Error::internal("a join has no strategy"))?;
                self.join(rel, kind, strategy, on, [at(0, false), at(1, false)], output())?
            }
            Op::Apply(_) => return Err(Error::internal("a subquery was left in the plan")),
            Op::Aggregate { .. } => self.aggregate(rel, place, Site::Local)?,
            Op::Window { partition, order, calls } => {
                let ordered = order.is_empty()
                    && calls.iter().any(|(_, call)| match &call.function {
                        WindowFunction::Aggregate(it)
                            if call.frame == planwright_aggregates::Frame::DEFAULT =>
                        {
                            partition.is_empty() || it.depends_on_input_order()
                        }
                        _ => true,
                    });
                grouping::window(builder, in_order_if(ordered)?, partition, order, calls)?
            }
            Op::Sort(keys) => builder.sort_all(input(0, false)?, keys, None)?,
            Op::Limit { count, offset } => {
                let first = count.and_then(|count| count.checked_add(*offset));
                let stage = match (&rel.inputs[0].op, first) {
                    (Op::Sort(keys), Some(first @ 1..=MAX_TOP_ROWS))
                        if !builder.run.batching.is_low_memory =>
                    {
                        let unsorted = Place { node: places[0] + 1, ..at(0, false) };
                        let unsorted = self.lower(&rel.inputs[0].inputs[0], unsorted)?;
                        builder.sort_all(unsorted, keys, Some(first as usize))?
                    }
                    _ => single(0, true)?,
                };
                let count = count.map(|count| count as usize);
                let limit = GlobalLimitExec::new(stage.plan, *offset as usize, count);
                Stage { plan: Arc::new(limit), ..stage }
            }
            Op::Union(columns) if place.ordered => {
                let sequence = |side: usize| match is_sequence(&rel.inputs[side]) {
                    true => input(side, true),
                    false => single(side, true),
                };
                builder.chain((0..rel.inputs.len()).map(sequence).collect::<Result<_>>()?, columns)
            }
            Op::Union(columns) => {
                let inputs = (0..rel.inputs.len()).map(|side| input(side, false));
                builder.union(inputs.collect::<Result<_>>()?, columns)
            }
            Op::Unnest(items) => builder.unnest(input(0, place.ordered)?, items, output())?,
            Op::With { id, .. } => {
                let shared = Arc::new(Shared::new(&builder.run));
                let body = self
                    .knowing(*id, shared.clone())
                    .lower(&rel.inputs[1], at(1, place.ordered))?;
                let source = single(0, shared.ordered.load(Ordering::Relaxed))?;
                shared.source.get_or_init(|| source.plan);
                body
            }
            Op::Recursive { id, columns, distinct } => {
                let step = (&rel.inputs[1], at(1, place.ordered));
                self.local().recursion(*id, columns, *distinct, single(0, place.ordered)?, step)
            }
            Op::Read { id, columns } => {
                let shared =
                    self.shared.get(id).ok_or_else(|| Error::internal("a CTE is out of reach"))?;
                builder.read(shared.clone(), columns, place.ordered)
            }
            Op::Named(_) => self.lower_to(&rel.inputs[0], at(0, place.ordered), wanted.clone())?,
        };
        Ok(self.counted(stage, place.node))
    }

    fn aggregate(&self, rel: &Rel, place: Place, site: Site) -> Result<Stage> {
        let (Op::Aggregate { groups, aggregates }, [input]) = (&rel.op, &rel.inputs[..]) else {
            return Err(Error::internal("a node is not an aggregate"));
        };
        let ordered = aggregates.iter().any(|(_, call)| call.depends_on_input_order());
        let place = Place { node: place.node + 1, ordered, ..place };
        let calls = aggregates.iter().flat_map(|(_, call)| call.exprs());
        let needed = columns_for(input, groups.iter().map(|it| &it.1).chain(calls));
        let mut rows = self.lower_to(input, place, Some(needed))?;
        if ordered {
            rows = self.gather(rows, input, place);
        }
        let stage = grouping::aggregate(&self.builder, rows, groups, aggregates, site)?;
        let runtime_filters = self.runtime_filters.take(stage.columns.iter());
        Ok(runtime_filters
            .into_iter()
            .fold(stage, |stage, filter| self.builder.apply_runtime_filter(stage, filter)))
    }

    fn join(
        &self,
        rel: &Rel,
        kind: &JoinKind,
        strategy: Strategy,
        on: &[Expr],
        places: [Place; 2],
        output: Vec<Column>,
    ) -> Result<Stage> {
        let (run, build) = (&self.builder.run, usize::from(strategy.build == Side::Right));
        let condition = Condition::of(on, &rel.inputs[build].column_ids(), strategy.method);
        // Counted rows are compared with estimates, which know nothing of runtime filters.
        let may_filter = run.rewrites.sieves
            && run.counts.is_none()
            && !Emits::of(kind, strategy.build).probe.includes(false);
        let keys = condition.keys.iter().enumerate().filter(|(_, key)| may_filter && key.is_strict);
        let probe = &rel.inputs[1 - build];
        let targets = keys
            .filter_map(|(at, key)| self.runtime_filters.push_down(probe, at, &key.probe))
            .collect();
        let given: Vec<Expr> = output.iter().map(Column::expr).collect();
        let side = |side: usize| {
            let needed = columns_for(&rel.inputs[side], on.iter().chain(&given));
            let shard = if side == build { Shard::WHOLE } else { places[side].shard };
            self.lower_to(&rel.inputs[side], Place { shard, ..places[side] }, Some(needed))
        };
        let sides = [side(build)?, side(1 - build)?];
        self.builder.join(sides, kind, strategy, condition, targets, output)
    }

    fn input_places(&self, rel: &Rel, place: Place) -> Vec<usize> {
        let counting = self.builder.run.counts.is_some() || self.remote.is_some();
        let mut next = place.node + 1;
        let place_of = |input: &Rel| {
            let size = if counting { input.nodes().count() } else { 0 };
            next += size;
            next - size
        };
        rel.inputs.iter().map(place_of).collect()
    }

    fn counted(&self, stage: Stage, node: usize) -> Stage {
        let Some(counts) = self.builder.run.counts.clone() else { return stage };
        let schema = stage.plan.schema();
        let plan = Operator::pipe("Count", stage.plan, schema, move |mut batches| {
            let counts = counts.clone();
            let counting = futures::stream::poll_fn(move |waker| {
                let next = std::task::ready!(batches.poll_next_unpin(waker));
                let rows: u64 = next.iter().flatten().map(|batch| batch.num_rows() as u64).sum();
                *locked(&counts)[node].get_or_insert(0) += rows;
                next.into()
            });
            Ok(counting.boxed())
        });
        Stage { plan, ..stage }
    }
}

/// Those of `rel` that the expressions use.
fn columns_for<'a>(rel: &Rel, exprs: impl Iterator<Item = &'a Expr>) -> Vec<Column> {
    let used: std::collections::BTreeSet<_> = exprs.flat_map(Expr::columns).collect();
    rel.columns().into_iter().filter(|column| used.contains(&column.id)).collect()
}
