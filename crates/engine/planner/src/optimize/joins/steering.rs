//! What an action asks of the engine.

use itertools::Itertools;
use planwright_plan::action::{CorrectionMode, JoinMethod, PlanAction, RowCorrection, ScanMethod};
use planwright_plan::graph::JoinGraph;
use planwright_plan::validate::validate;
use planwright_types::{Error, Result};

use crate::optimize::estimate::MAX_ROWS;

/// The settings that an action may change, with their defaults.
///
/// A method that is switched off is still used where no other can do the join. A block of up to
/// `join_collapse_limit` relations (14 at most) is searched in full, and a larger one greedily;
/// 1 keeps the written order.
pub const SETTINGS: &[(&str, &str)] = &[
    ("enable_hashjoin", "on"),
    ("enable_mergejoin", "on"),
    ("enable_nestloop", "on"),
    ("join_collapse_limit", "12"),
];

/// Each further relation triples the time of a full search.
const MAX_SEARCHED: usize = 14;

pub struct Settings {
    pub disabled: Vec<JoinMethod>,
    pub join_collapse_limit: usize,
}

impl Settings {
    pub fn of(action: &PlanAction) -> Settings {
        let value = |(name, default): (&str, &str)| {
            action.settings.get(name).map_or_else(|| default.to_owned(), ToString::to_string)
        };
        let methods = [JoinMethod::Hash, JoinMethod::Merge, JoinMethod::NestLoop];
        let is_off = |setting| ["off", "false"].contains(&value(setting).as_str());
        let disabled = methods.into_iter().zip(SETTINGS).filter(|(_, setting)| is_off(**setting));
        Settings {
            disabled: disabled.map(|(method, _)| method).collect(),
            join_collapse_limit: value(SETTINGS[3])
                .parse()
                .unwrap_or(MAX_SEARCHED)
                .min(MAX_SEARCHED),
        }
    }
}

pub fn check(action: &PlanAction, graph: &JoinGraph) -> Result<()> {
    let known = || SETTINGS.iter().map(|(name, _)| *name);
    if let Some(name) = action.settings.keys().find(|name| !known().contains(&name.as_str())) {
        let next = format!("use one of {}", known().join(", "));
        return Err(Error::invalid(format!("settings: the engine has no setting {name}"), next));
    }
    if !action.parallel.is_empty() {
        let cause = "parallel: the engine has no workers for a single relation";
        return Err(Error::invalid(cause, "drop the entry, and set the number of threads"));
    }
    if action.joins.iter().any(|join| join.memoize == Some(true)) {
        return Err(Error::invalid("joins: the engine cannot memoize", "drop memoize"));
    }
    validate(action, graph).map_err(|problem| Error::invalid(problem.cause, problem.next))?;
    match action.scans.iter().find(|scan| !scan.allowed().contains(&ScanMethod::Seq)) {
        Some(scan) => Err(Error::invalid(
            format!("scans: the engine can read {} only by a sequential scan", scan.relation),
            "drop the entry",
        )),
        None => Ok(()),
    }
}

pub fn corrected(rows: f64, correction: &RowCorrection) -> f64 {
    let rows = match correction.mode {
        CorrectionMode::Absolute => correction.value,
        CorrectionMode::Add => rows + correction.value,
        CorrectionMode::Subtract => rows - correction.value,
        CorrectionMode::Multiply => rows * correction.value,
    };
    if rows >= 1.0 { rows.min(MAX_ROWS) } else { 1.0 }
}
