//! From a query to its optimized tree, steered by its hint.

use std::sync::Arc;
use std::time::SystemTime;

use planwright_plan::action::PlanAction;
use planwright_plan::hint;
use planwright_planner::{Planned, bind, optimize};
use planwright_types::{Context, Error, ErrorKind, Result, Type};

use crate::catalog::Snapshot;
use crate::engine::Shared;
use crate::fragment::Role;
use crate::{Parameter, Query};

/// The files and the clock that a statement sees. Two that share one can be compared.
#[derive(Clone)]
pub struct Moment {
    pub snapshot: Arc<Snapshot>,
    pub context: Context,
}

impl Moment {
    pub(crate) fn now(engine: &Shared) -> Moment {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_micros() as i64);
        let context = Context { zone: engine.zone, now, max_bytes: engine.budget.batch_bytes };
        Moment { snapshot: Snapshot::of(&engine.folder), context }
    }

    pub fn bind(&self, query: &Query) -> Result<planwright_planner::Query> {
        let parameters: Result<Vec<_>> = query
            .literals
            .iter()
            .cloned()
            .map(Ok)
            .chain(query.parameters.iter().map(Parameter::literal))
            .collect();
        bind(&query.sql, &parameters?, &*self.snapshot, &self.context)
    }
}

#[derive(Clone)]
pub(crate) struct Prepared {
    pub planned: Arc<Planned>,
    pub types: Vec<Type>,
    pub moment: Moment,
    /// Why the hint is not followed.
    pub misfit: Option<Error>,
    pub role: Role,
}

pub(crate) fn prepare(engine: &Shared, query: &Query, mut moment: Moment) -> Result<Prepared> {
    moment.context.zone = query.zone.unwrap_or(moment.context.zone);
    let plan = |action: &PlanAction| {
        optimize(moment.bind(query)?, action, engine.options.rewrites, &moment.context)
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
    let role = Role::of(engine, query, &moment);
    Ok(Prepared { planned: Arc::new(planned), types, moment, misfit, role })
}
