//! Changes to the database that may save what a plan wastes. Nothing here makes one.

mod hypothetical;
mod index;
pub(crate) mod settings;
mod statistics;

use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, Variant, Wanted};
use planwright_model::change::Proposal;
use planwright_model::statement::{Sample, Statement};
use serde_json::Value;

use crate::link::OWN_LIMIT;
use crate::session::{PostgresSession, slow_planning};

const OBSERVED: &str = "ANALYZE, TIMING OFF, BUFFERS, VERBOSE, FORMAT JSON";
const ESTIMATED: &str = "VERBOSE, FORMAT JSON";

/// One plan, as the proposers read it.
pub(crate) struct Seen<'a> {
    pub statement: &'a Statement,
    pub variant: &'a Variant,
    pub sample: &'a Sample,
    pub wanted: Wanted,
    /// EXPLAIN's whole document, with true rows if it was run.
    pub explained: Value,
}

type Proposer = fn(&mut PostgresSession, &Seen) -> Result<Vec<Proposal>, BackendError>;

pub(crate) fn propose(
    session: &mut PostgresSession,
    variant: &Variant,
    sample: &Sample,
    wanted: Wanted,
) -> Result<Vec<Proposal>, BackendError> {
    let observed = wanted.limit.map(|limit| session.explain_text(OBSERVED, variant, sample, limit));
    let json = match observed.transpose()?.flatten() {
        Some(json) => json,
        None => session
            .explain_text(ESTIMATED, variant, sample, OWN_LIMIT)?
            .ok_or_else(slow_planning)?,
    };
    let explained = serde_json::from_str(&json).map_err(|error| {
        Problem::new(
            format!("its plan cannot be read: {error}"),
            "join fewer tables in one statement",
        )
    })?;
    let seen = Seen { statement: session.statement, variant, sample, wanted, explained };
    let proposers: &[(bool, Proposer)] = &[
        (wanted.kinds.statistics, statistics::propose),
        (wanted.kinds.setting, settings::propose),
        (wanted.kinds.index, index::propose),
    ];
    let mut proposals = Vec::new();
    for (_, propose) in proposers.iter().filter(|(is_wanted, _)| *is_wanted) {
        proposals.extend(propose(session, &seen)?);
    }
    hypothetical::reorder(session, &seen, &mut proposals)?;
    Ok(proposals)
}
