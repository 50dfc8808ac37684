//! Indexes that may save what a plan wastes: rows discarded, sorts, heap fetches and repeated reads.
//!
//! Up to three plans are read. The one that was seen shows where the work goes. One without index
//! scans shows every filter, join and sort. The generic one tells parameters from constants.

mod access;
mod btree;
mod candidate;
mod catalog;
mod constants;
mod cost;
mod expression;
mod lookup;
mod methods;
mod nodes;
mod operand;
mod order;
mod ranking;
mod source;
mod term;

use itertools::Itertools;
use planwright_model::backend::{BackendError, Variant};
use planwright_model::change::Proposal;

use self::access::Access;
use self::catalog::Catalog;
use self::constants::Constants;
use self::nodes::{Node, Nodes};
use self::operand::Operands;
use self::source::Source;
use super::Seen;
use crate::analysis::joins::PLAIN_SCANS;
use crate::analysis::{Explained, in_catalog};
use crate::link::OWN_LIMIT;
use crate::session::{PostgresSession, slow_planning};

/// In rows read. Less takes no longer than a round trip to the server.
const MIN_WORK: f64 = 500.0;
/// The planner reads a smaller table whole, whatever indexes it has.
const MIN_ROWS: f64 = 200.0;

pub(super) fn propose(
    session: &mut PostgresSession,
    seen: &Seen,
) -> Result<Vec<Proposal>, BackendError> {
    let ran = Nodes::of(&seen.explained[0]["Plan"]);
    let work: f64 = ran.scans().map(|scan| ran.work(scan)).sum();
    if work < MIN_WORK {
        return Ok(Vec::new());
    }
    let plain = plain_plan(session, seen, seen.variant.generic)?;
    let has_parameters = seen.statement.has_parameters();
    let generic = has_parameters.then(|| plain_plan(session, seen, true)).transpose()?;
    let plain = Nodes::of(plain.root());
    let constants = Constants {
        generic: generic.as_ref().map(|it| Nodes::of(it.root())),
        is_captured: seen.statement.traffic.captured,
    };

    let link = &mut session.server.link;
    let scanned = plain.0.iter().filter_map(Node::relation).unique().collect_vec();
    let in_force = seen.variant.changes.iter().map(|it| it.name.as_str()).collect_vec();
    let catalog =
        link.transaction(|db| Ok(in_catalog(db, |db| Catalog::load(db, &scanned, &in_force))?))?;

    let sources = Source::all(&plain, &catalog);
    let mut operands =
        Operands { link, catalog: &catalog, constants: &constants, checked: Default::default() };
    let large = sources.iter().filter(|source| source.rows >= MIN_ROWS);
    let accesses: Vec<Access> =
        large.map(|it| Access::read(it, &plain, &ran, &mut operands)).try_collect()?;
    Ok(ranking::proposals(&accesses, work))
}

fn plain_plan(
    session: &mut PostgresSession,
    seen: &Seen,
    generic: bool,
) -> Result<Explained, BackendError> {
    let mut plain = Variant { generic, ..seen.variant.clone() };
    plain.settings.extend(PLAIN_SCANS.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let json = session.explain_text("VERBOSE, FORMAT JSON", &plain, seen.sample, OWN_LIMIT)?;
    Ok(Explained::parse(&json.ok_or_else(slow_planning)?)?)
}
