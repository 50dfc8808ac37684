//! Why the default plan lost, and what would probably mend that for good.

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::enumerate::Set;
use planwright_plan::settings::suits_whole_server;
use planwright_plan::tree::Plan;
use planwright_store::Misestimate;

use crate::counts::{Counts, sides_of};

/// Planners cope with estimates that are off by a smaller factor. A guess.
const NOTABLE_ERROR: f64 = 4.0;
/// As many as a reader will act on.
const MAX_NAMED: usize = 3;

/// The planner's, for a scan or a join.
struct Estimate<'a> {
    set: Set,
    expected: f64,
    sides: Option<[Set; 2]>,
    cures: Vec<&'a String>,
}

/// The estimates where an error starts, not those that inherit it, and their cures.
pub(crate) fn misestimates(default: &Plan, counts: &mut Counts) -> (Vec<Misestimate>, Vec<String>) {
    let query = counts.query.clone();
    let (facts, relations) = (&query.facts.relations, &query.graph.relations);
    let joins = default.joins(&query.graph);
    // Other estimates are for one outer row, or for one process.
    let joins =
        joins.iter().filter(|it| !it.node.properties.is_partial && it.node.parameters().is_empty());
    let joins = joins.filter_map(|it| Some((sides_of(it)?, it.node)));
    let scans = query.links.inputs().iter().map(|id| {
        let (expected, cures) = (facts[id].estimated_rows, Vec::from_iter(&facts[id].cure));
        Estimate { set: Set::of(id), expected, sides: None, cures }
    });
    let estimates = scans.chain(joins.map(|((probe, build), node)| {
        let keys =
            query.shared(probe, build).cartesian_product((probe | build).iter().collect_vec());
        let cures = keys.filter_map(|(class, id)| query.key(id, class)?.cure.as_ref());
        let (expected, sides) = (node.estimated_rows, Some([probe, build]));
        Estimate { set: probe | build, expected, sides, cures: cures.collect() }
    }));
    let estimates = estimates.collect_vec();
    let mut error = |set: Set| {
        let (found, expected) =
            (counts.of(set), estimates.iter().find(|it| it.set == set)?.expected);
        found.is_known().then(|| (found, (found.rows.max(1.0) / expected.max(1.0)).ln()))
    };
    let notable = estimates.iter().filter_map(|Estimate { set, expected, sides, cures }| {
        let (found, whole) = error(*set)?;
        let inherited =
            sides.iter().flatten().map(|side| Some(error(*side)?.1)).sum::<Option<f64>>()?;
        // No estimate falls under one row, so a join can be less wrong than its inputs together.
        let is_explained = inherited * whole > 0.0 && inherited.abs() >= whole.abs();
        let own = if is_explained { 0.0 } else { (whole - inherited).abs().min(whole.abs()) };
        // A subquery's error is that of something inside it.
        let is_derived = sides.is_none() && set.iter().any(|id| relations[id].table.is_none());
        let misestimate = Misestimate {
            relations: query.names(*set),
            expected: *expected,
            found: found.rows.round(),
            is_exact: found.log_std_error == 0.0,
        };
        let rank = if is_derived { -1.0 / own } else { own };
        (own >= NOTABLE_ERROR.ln()).then_some((rank, misestimate, cures))
    });
    let worst = notable.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(MAX_NAMED);
    let (misestimates, cures): (Vec<_>, Vec<_>) = worst.map(|(_, it, cures)| (it, cures)).unzip();
    (misestimates, cures.into_iter().flatten().unique().map(|it| it.to_string()).collect())
}

/// Of the actions that give the winning plan, one that could serve as the server's own setting.
pub(crate) fn setting<'a>(actions: impl Iterator<Item = &'a PlanAction>) -> Option<String> {
    let general = actions.filter(|action| {
        action.is_settings_only() && action.settings.keys().all(|it| suits_whole_server(it))
    });
    let fewest =
        general.filter(|action| !action.settings.is_empty()).min_by_key(|action| action.hints())?;
    let commands = fewest.settings.iter().map(|(name, value)| format!("SET {name} = {value};"));
    Some(format!(
        "{} -- for the role or the server; it steers other statements too",
        commands.format(" ")
    ))
}
