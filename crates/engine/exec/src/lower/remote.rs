//! Cuts a plan where workers can take over.
//!
//! Each worker reads a shard of the tables that drive a subtree, and all of those that its joins
//! build on. Together they give the subtree's rows if every row comes from one driving row.
//!
//! Counterexamples: a join that keeps its build side's unmatched rows would give them once for each
//! worker. And a build side with `random()`, a LIMIT or a sum of floats could differ between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::datatypes::SchemaRef;
use planwright_aggregates::{Aggregate, Aggregator};
use planwright_planner::{Op, Rel, Side};
use planwright_types::{Column, Error, Expr, Result};

use super::sequence::is_sequence;
use super::stage::Stage;
use super::{Lowering, Place};
use crate::batching::BatchMeter;
use crate::errors::{external, from_datafusion};
use crate::fragment::{Cut, Form, Fragment, Shard, Statement, Workers};
use crate::grouping::Site;
use crate::join::{Emits, Unpaired};
use crate::operator::{Operator, Plan, schema};

/// Each costs a worker the planning of the whole statement. The rest of a plan runs here.
const MAX_FRAGMENTS: usize = 32;

pub(super) struct Remote {
    pub workers: Arc<dyn Workers>,
    pub statement: Arc<Statement>,
    pub fragments: AtomicUsize,
}

impl Lowering {
    /// `None` if the node itself has to run here.
    pub(super) fn remote(
        &self,
        rel: &Rel,
        place: Place,
        wanted: Option<&[Column]>,
    ) -> Result<Option<Stage>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let run = &self.builder.run;
        let is_mergeable = |(_, call): &(Column, Aggregate)| {
            // A state that keeps its rows would come as one value, of any size.
            let is_small = Aggregator::new(call, &run.context).is_ok_and(|it| !it.keeps_rows);
            is_small && !call.drops_duplicates() && !call.depends_on_input_order()
        };
        let is_aggregate = matches!(&rel.op, Op::Aggregate { aggregates, .. }
            if aggregates.iter().all(is_mergeable) && can_be_sharded(&rel.inputs[0], false));
        if !(is_aggregate || can_be_sharded(rel, place.ordered))
            || remote.fragments.fetch_add(1, Ordering::Relaxed) >= MAX_FRAGMENTS
        {
            return Ok(None);
        }
        let send = |form: Form, schema: SchemaRef| -> Result<Plan> {
            let check_cancelled = || run.check_running().map_err(from_datafusion);
            let digest = Cut::digest(rel, &self.snapshot, &check_cancelled)?;
            let cut = Cut { node: place.node, form, digest };
            let fragment = Fragment { statement: remote.statement.clone(), cut };
            let (workers, run) = (remote.workers.clone(), run.clone());
            Ok(Operator::plan("Workers", Vec::new(), schema.clone(), 1, move |_, _, _| {
                Ok(BatchMeter::watch(
                    &run,
                    workers.run(&fragment, schema.clone()).map_err(external)?,
                ))
            }))
        };
        if is_aggregate {
            let site = Site::Coordinator(&|states| send(Form::States, states));
            return self.local().aggregate(rel, place, site).map(Some);
        }
        let columns = wanted.map_or_else(|| rel.columns(), <[Column]>::to_vec);
        let ids = columns.iter().map(|column| column.id.0).collect();
        let form = Form::Rows { columns: ids, in_order: place.ordered && is_sequence(rel) };
        Ok(Some(Stage { plan: send(form, schema(&columns))?, columns }))
    }

    pub(super) fn local(&self) -> Lowering {
        Lowering { remote: None, ..self.clone() }
    }

    /// A worker's shard of what is below the cut, in one partition.
    pub(super) fn fragment(&self, root: &Rel, cut: &Cut, shard: Shard) -> Result<Stage> {
        let missing = || Error::internal("a fragment is not in its plan");
        let rel = root.nodes().nth(cut.node).ok_or_else(missing)?;
        let Form::Rows { columns: ids, in_order } = &cut.form else {
            let place = Place { node: cut.node, ordered: false, shard };
            return Ok(self.builder.gather(self.aggregate(rel, place, Site::Worker)?));
        };
        let all = rel.columns();
        let column = |&id: &u32| all.iter().find(|it| it.id.0 == id).cloned().ok_or_else(missing);
        let wanted: Vec<Column> = ids.iter().map(column).collect::<Result<_>>()?;
        let place = Place { node: cut.node, ordered: *in_order, shard };
        let stage =
            self.builder.select(self.lower_to(rel, place, Some(wanted.clone()))?, &wanted)?;
        Ok(self.gather(stage, rel, place))
    }
}

fn can_be_sharded(rel: &Rel, ordered: bool) -> bool {
    match &rel.op {
        Op::Scan { .. } | Op::Series { .. } | Op::Values { .. } => true,
        Op::Filter(_) | Op::Project(_) | Op::Unnest(_) | Op::Named(_) => {
            can_be_sharded(&rel.inputs[0], ordered)
        }
        // Shard by shard, its branches would be out of order.
        Op::Union(_) => !ordered && rel.inputs.iter().all(|input| can_be_sharded(input, false)),
        Op::Join { kind, strategy: Some(strategy), .. } => {
            let build = usize::from(strategy.build == Side::Right);
            Emits::of(kind, strategy.build).build == Unpaired::None
                && can_be_sharded(&rel.inputs[1 - build], false)
                && rel.inputs[build].nodes().all(is_repeatable)
        }
        _ => false,
    }
}

fn is_repeatable(node: &Rel) -> bool {
    let is_exact = |(_, call): &(Column, Aggregate)| {
        ["count", "sum", "avg", "sum_by_count", "min", "max"].contains(&call.name)
            && call.args.iter().all(has_one_form)
    };
    !node.op.exprs().into_iter().any(Expr::is_volatile)
        && match &node.op {
            Op::Aggregate { groups, aggregates } => {
                groups.iter().all(|(_, key)| has_one_form(key)) && aggregates.iter().all(is_exact)
            }
            Op::Limit { .. } | Op::Window { .. } | Op::Apply(_) => false,
            Op::With { .. } | Op::Recursive { .. } | Op::Read { .. } => false,
            _ => true,
        }
}

/// Floats round by their order, and of equal floats or intervals any may stand for all.
fn has_one_form(expr: &Expr) -> bool {
    planwright_types::build::key(expr.clone()) == *expr
}
