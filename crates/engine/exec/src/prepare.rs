//! From a query to its optimized tree, steered by its hint.

use std::sync::Arc;
use std::time::SystemTime;

use planwright_plan::action::PlanAction;
use planwright_plan::hint;
use planwright_planner::{Planned, bind, optimize};
use planwright_types::{Context, Error, ErrorKind, Result, Type};

use crate::catalog::Snapshot;
use crate::fragment::{Cut, Shard};
use crate::run::Counts;
use crate::{Engine, Parameter, Query, Rewrites};

/// The files, clock and rewrites that a statement sees. Two that share one can be compared.
#[derive(Clone)]
pub struct Moment {
    pub snapshot: Arc<Snapshot>,
    pub context: Context,
    pub rewrites: Rewrites,
}

impl Moment {
    pub fn now(Engine { shared: engine, .. }: &Engine) -> Moment {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64);
        let context = Context { zone: engine.zone, now, max_bytes: engine.budget.batch_bytes };
        Moment {
            snapshot: Snapshot::of(&engine.folder),
            context,
            rewrites: engine.options.rewrites,
        }
    }

    pub fn bind(&self, query: &Query) -> Result<planwright_planner::Query> {
        let literals = query.literals.iter().cloned().map(Ok);
        let parameters: Result<Vec<_>> =
            literals.chain(query.parameters.iter().map(Parameter::literal)).collect();
        bind(&query.sql, &parameters?, &*self.snapshot, &self.context)
    }
}

#[derive(Clone)]
pub(crate) struct Prepared {
    pub query: Arc<Query>,
    pub planned: Arc<Planned>,
    pub types: Vec<Type>,
    pub moment: Moment,
    /// Why the hint is not followed.
    pub misfit: Option<Error>,
    /// On a worker, the part of the plan that it runs.
    pub fragment: Option<(Cut, Shard)>,
    /// Set if each node's rows are to be counted.
    pub counts: Option<Arc<Counts>>,
}

pub(crate) fn prepare(query: Query, mut moment: Moment) -> Result<Prepared> {
    moment.context.zone = query.zone.unwrap_or(moment.context.zone);
    let plan = |action: &PlanAction| {
        optimize(moment.bind(&query)?, action, moment.rewrites, &moment.context)
    };
    let (planned, misfit) = match query.hint.as_deref().or_else(|| hint::find(&query.sql)) {
        None => (plan(&PlanAction::default())?, None),
        Some(text) => {
            let action =
                hint::parse(text).map_err(|problem| Error::invalid(problem.cause, problem.next));
            match action.and_then(|action| plan(&action)) {
                Err(misfit) if misfit.kind() == ErrorKind::Invalid => {
                    (plan(&PlanAction::default())?, Some(misfit))
                }
                steered => (steered?, None),
            }
        }
    };
    let types = planned.root.columns().into_iter().map(|column| column.ty).collect();
    let (query, planned) = (Arc::new(query), Arc::new(planned));
    Ok(Prepared { query, planned, types, moment, misfit, fragment: None, counts: None })
}
