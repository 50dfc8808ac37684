//! Orders proposed indexes by the planner's cost with each, where the database has HypoPG.
//!
//! A hypothetical index writes nothing, but lives in the server's process and survives ROLLBACK.
//! So none is made behind a pooler, where another client would get that process, and a connection
//! that cannot be shown to be free of them is closed.

use itertools::Itertools;
use planwright_model::backend::{BackendError, Variant};
use planwright_model::change::Proposal;

use super::Seen;
use crate::analysis::{Explained, Only, select};
use crate::link::OWN_LIMIT;
use crate::session::PostgresSession;
use crate::survey::{BUILT_INS_ONLY, if_permitted, is_direct};

/// Its schema, if this role may also remove what it makes.
const SCHEMA: &str = "SELECT extnamespace::regnamespace::text AS value
    FROM pg_extension JOIN pg_proc p ON pronamespace = extnamespace
    WHERE extname = 'hypopg' AND proname = 'hypopg_reset' AND pronargs = 0
      AND has_schema_privilege(extnamespace, 'USAGE') AND has_function_privilege(p.oid, 'EXECUTE')";
/// Real ids would be drawn from the server's counter.
const FAKE_IDS: &str = "SET LOCAL hypopg.use_real_oids = off";

/// The proposals that HypoPG can stand in for swap their places and promises. The rest keep theirs.
pub(super) fn reorder(
    session: &mut PostgresSession,
    seen: &Seen,
    proposals: &mut [Proposal],
) -> Result<(), BackendError> {
    let is_indexes = |it: &Proposal| it.changes.iter().all(|change| change.index().is_some());
    let places = proposals.iter().positions(is_indexes).collect_vec();
    if places.len() < 2 {
        return Ok(());
    }
    let schema = session.server.link.transaction(|db| {
        db.batch(BUILT_INS_ONLY)?;
        let schema = select::<Only<String>>(db, SCHEMA, &[])?.pop();
        Ok(if schema.is_some() && is_direct(db)? { schema } else { None })
    })?;
    let Some(Only { value: schema }) = schema else { return Ok(()) };
    // Each would cost an ANALYZE, whose random sample would blur the comparison.
    let mut variant = seen.variant.clone();
    variant.changes.retain(|change| change.kind() != "statistics");
    let mut costed = Vec::new();
    for place in places {
        let cost = cost(session, seen, &variant, &schema, &proposals[place]);
        let reset = format!("SELECT {schema}.hypopg_reset()");
        if session.server.link.transaction(|db| Ok(db.batch(&reset)?)).is_err() {
            session.server.link.disconnect();
        }
        costed.extend(if_permitted(cost)?.flatten().map(|cost| (place, cost)));
    }
    let slots = costed.iter().map(|&(place, _)| (place, proposals[place].promise));
    let slots = slots.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec();
    let promise = |place: usize| proposals[place].promise;
    costed.sort_by(|a, b| a.1.total_cmp(&b.1).then(promise(b.0).total_cmp(&promise(a.0))));
    let ranked = costed.iter().map(|&(place, _)| proposals[place].clone()).collect_vec();
    for ((place, promise), proposal) in slots.into_iter().zip(ranked) {
        proposals[place] = Proposal { promise, ..proposal };
    }
    Ok(())
}

/// Leaves the indexes in the session. The server rejects a type that HypoPG lacks, such as GIN.
fn cost(
    session: &mut PostgresSession,
    seen: &Seen,
    variant: &Variant,
    schema: &str,
    proposal: &Proposal,
) -> Result<Option<f64>, BackendError> {
    let create = format!("SELECT {schema}.hypopg_create_index($1::pg_catalog.text)");
    session.server.link.transaction(|db| {
        db.batch(FAKE_IDS)?;
        for index in proposal.changes.iter().filter_map(|change| change.index()) {
            let definition = format!("CREATE INDEX ON {} {}", index.table, index.body());
            db.query(&create, &[Some(definition)])?;
        }
        Ok(())
    })?;
    let Some(json) = session.explain_text("FORMAT JSON", variant, seen.sample, OWN_LIMIT)? else {
        return Ok(None);
    };
    Ok(Explained::parse(&json)?.root()["Total Cost"].as_f64())
}
