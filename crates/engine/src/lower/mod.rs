//! Turns an optimized tree into DataFusion's physical operators, and some of our own.

mod condition;
mod join;
mod recursion;
mod rowwise;
mod shared;
mod sources;
pub(crate) mod stage;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use datafusion_physical_plan::limit::GlobalLimitExec;
use futures::{StreamExt, TryStreamExt};
use planwright_aggregates::WindowFunction;
use planwright_sql::{Op, Rel, SharedId};
use planwright_values::{Column, Error, Result};

use self::shared::Shared;
use self::stage::{Builder, Stage};
use crate::catalog::Snapshot;
use crate::grouping;
use crate::operator::Operator;

/// Beyond this, a sort that can spill is safer than a heap that cannot.
const MOST_TOP_ROWS: u64 = 20_000;

/// The result, in one partition and in order.
pub(crate) fn lower(builder: &Builder, snapshot: &Arc<Snapshot>, root: &Rel) -> Result<Stage> {
    let lowering =
        Lowering { builder: builder.clone(), snapshot: snapshot.clone(), shared: HashMap::new() };
    lowering.lower(root, Place { node: 0, ordered: true })
}

#[derive(Clone)]
struct Lowering {
    builder: Builder,
    snapshot: Arc<Snapshot>,
    shared: HashMap<SharedId, Arc<Shared>>,
}

#[derive(Clone, Copy)]
struct Place {
    /// The position among the root's `nodes()`, if rows are being counted.
    node: usize,
    /// Whether the order of the rows can be seen above.
    ordered: bool,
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

    /// `wanted` allows the operator to leave out other columns.
    fn lower_to(&self, rel: &Rel, place: Place, wanted: Option<Vec<Column>>) -> Result<Stage> {
        let builder = &self.builder;
        let places = self.input_places(rel, place);
        let at = |side: usize, ordered: bool| Place { node: places[side], ordered };
        let input = |side: usize, ordered: bool| self.lower(&rel.inputs[side], at(side, ordered));
        let output = || wanted.clone().unwrap_or_else(|| rel.columns());
        let stage = match &rel.op {
            Op::Scan { table, columns, filters, .. } => {
                let table = self.snapshot.table(table)?;
                builder.scan(&table, columns, filters, output(), place.ordered)?
            }
            Op::Values { columns, rows } => builder.values(columns, rows),
            Op::Series { column, start, step, count } => {
                builder.series(column, *start, *step, *count)
            }
            Op::Filter(terms) => builder.filter(input(0, place.ordered)?, terms, output())?,
            Op::Project(outputs) => {
                let used: std::collections::BTreeSet<_> =
                    outputs.iter().flat_map(|(_, expr)| expr.columns()).collect();
                let mut needed = rel.inputs[0].columns();
                needed.retain(|column| used.contains(&column.id));
                let stage = self.lower_to(&rel.inputs[0], at(0, place.ordered), Some(needed))?;
                builder.project(stage, outputs.clone())?
            }
            Op::Join { kind, on, strategy } => {
                let strategy = strategy.ok_or_else(|| Error::internal("a join has no strategy"))?;
                builder.join([input(0, false)?, input(1, false)?], kind, on, strategy, output())?
            }
            Op::Apply(_) => return Err(Error::internal("a subquery was left in the plan")),
            Op::Aggregate { groups, aggregates } => {
                let ordered = aggregates.iter().any(|(_, call)| call.depends_on_input_order());
                grouping::aggregate(builder, input(0, ordered)?, groups, aggregates)?
            }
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
                grouping::window(builder, input(0, ordered)?, partition, order, calls)?
            }
            Op::Sort(keys) => builder.sort_all(input(0, false)?, keys, None)?,
            Op::Limit { count, offset } => {
                let first = count.and_then(|count| count.checked_add(*offset));
                let stage = match (&rel.inputs[0].op, first) {
                    (Op::Sort(keys), Some(first @ 1..=MOST_TOP_ROWS))
                        if builder.run.batching.uses_heap =>
                    {
                        let unsorted = Place { node: places[0] + 1, ordered: false };
                        let unsorted = self.lower(&rel.inputs[0].inputs[0], unsorted)?;
                        builder.sort_all(unsorted, keys, Some(first as usize))?
                    }
                    _ => input(0, true)?,
                };
                let count = count.map(|count| count as usize);
                let limit = GlobalLimitExec::new(stage.plan, *offset as usize, count);
                Stage { plan: Arc::new(limit), ..stage }
            }
            Op::Union(columns) => {
                let inputs = (0..rel.inputs.len()).map(|side| input(side, place.ordered));
                builder.union(inputs.collect::<Result<_>>()?, columns)
            }
            Op::Unnest(items) => builder.unnest(input(0, place.ordered)?, items, output())?,
            Op::With { id, .. } => {
                let shared = Arc::new(Shared::new(&builder.run));
                let body = self
                    .knowing(*id, shared.clone())
                    .lower(&rel.inputs[1], at(1, place.ordered))?;
                let source = builder.gather(input(0, shared.ordered.load(Ordering::Relaxed))?);
                shared.source.get_or_init(|| source.plan);
                body
            }
            Op::Recursive { id, columns, distinct } => {
                let step = (&rel.inputs[1], at(1, place.ordered));
                self.recursion(*id, columns, *distinct, input(0, place.ordered)?, step)
            }
            Op::Read { id, columns } => {
                let shared =
                    self.shared.get(id).ok_or_else(|| Error::internal("a CTE is out of reach"))?;
                builder.read(shared.clone(), columns, place.ordered)
            }
            Op::Named(_) => self.lower_to(&rel.inputs[0], at(0, place.ordered), wanted.clone())?,
        };
        let stage = self.counted(stage, place.node);
        Ok(if place.ordered { builder.gather(stage) } else { stage })
    }

    fn input_places(&self, rel: &Rel, place: Place) -> Vec<usize> {
        let counting = self.builder.run.counts.is_some();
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
        let (schema, partitions) = (stage.plan.schema(), stage.partitions());
        let plan = Operator::plan(
            "Count",
            vec![stage.plan],
            schema,
            partitions,
            move |inputs, n, task| {
                let (counts, mut batches) =
                    (counts.clone(), inputs[0].execute(n, task)?.into_stream());
                let counting = futures::stream::poll_fn(move |waker| {
                    let polled = batches.poll_next_unpin(waker);
                    if let std::task::Poll::Ready(next) = &polled {
                        let rows = next.iter().flatten().map(|batch| batch.num_rows() as u64);
                        counts.add(node, rows.sum());
                    }
                    polled
                });
                Ok(counting.boxed())
            },
        );
        Stage { plan, ..stage }
    }
}
