//! Why the default plan lost, and what would probably mend that for good.

use itertools::Itertools;
use planwright_plan::action::PlanAction;
use planwright_plan::enumerate::Set;
use planwright_plan::settings::suits_whole_server;
use planwright_plan::tree::Plan;
use planwright_store::Misestimate;

use crate::counts::{Counts, set_of};

/// A smaller error in an estimate is no news.
const NOTABLE_ERROR: f64 = 4.0;
const MAX_NAMED: usize = 3;

/// The estimates where an error starts, not those that inherit it, and their cures.
pub(crate) fn misestimates(default: &Plan, counts: &mut Counts) -> (Vec<Misestimate>, Vec<String>) {
    let shape = counts.shape.clone();
    let (facts, relations) = (&shape.facts.relations, &shape.graph.relations);
    let joins = default.joins(&shape.graph);
    // Other estimates are for one outer row, or for one process.
    let joins =
        joins.iter().filter(|it| !it.node.properties.is_partial && it.node.parameters().is_empty());
    let joins = joins.filter_map(|it| Some((set_of(&it.probe)?, set_of(&it.build)?, it.node)));
    let scans =
        shape.links.inputs().iter().map(|id| {
            (Set::of(id), facts[id].estimated_rows, None, Vec::from_iter(&facts[id].cure))
        });
    let estimates = scans.chain(joins.map(|(probe, build, node)| {
        let keys =
            shape.shared(probe, build).cartesian_product((probe | build).iter().collect_vec());
        let cures = keys.filter_map(|(class, id)| shape.key(id, class)?.cure.as_ref());
        (probe | build, node.estimated_rows, Some([probe, build]), cures.collect())
    }));
    let estimates = estimates.collect_vec();
    let mut error = |set: Set| {
        let (found, (_, expected, ..)) = (counts.of(set), estimates.iter().find(|it| it.0 == set)?);
        found.is_known().then(|| (found, (found.rows.max(1.0) / expected.max(1.0)).ln()))
    };
    let notable = estimates.iter().filter_map(|(set, expected, sides, cures)| {
        let (found, whole) = error(*set)?;
        let inherited =
            sides.iter().flatten().map(|side| Some(error(*side)?.1)).sum::<Option<f64>>()?;
        // No estimate falls under one row, so a join can be less wrong than its inputs together.
        let is_explained = inherited * whole > 0.0 && inherited.abs() >= whole.abs();
        let own = if is_explained { 0.0 } else { (whole - inherited).abs().min(whole.abs()) };
        // A subquery's error is that of something inside it.
        let is_derived = sides.is_none() && set.iter().any(|id| relations[id].table.is_none());
        let misestimate = Misestimate {
            relations: shape.names(*set),
            expected: *expected,
            found: found.rows.round(),
            is_exact: found.doubt == 0.0,
        };
        (own >= NOTABLE_ERROR.ln()).then_some((
            if is_derived { -1.0 / own } else { own },
            misestimate,
            cures,
        ))
    });
    let worst = notable.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(MAX_NAMED);
    let (misestimates, cures): (Vec<_>, Vec<_>) = worst.map(|(_, it, cures)| (it, cures)).unzip();
    (misestimates, cures.into_iter().flatten().unique().map(|it| it.to_string()).collect())
}

/// Of the actions that give the winning plan, one that could serve as the server's own setting.
pub(crate) fn setting<'a>(ways: impl Iterator<Item = &'a PlanAction>) -> Option<String> {
    let general = ways.filter(|way| {
        way.is_settings_only() && way.settings.keys().all(|it| suits_whole_server(it))
    });
    let fewest = general.filter(|way| !way.settings.is_empty()).min_by_key(|way| way.hints())?;
    let commands = fewest.settings.iter().map(|(name, value)| format!("SET {name} = {value};"));
    Some(format!(
        "{} -- for the role or the server; it steers other statements too",
        commands.format(" ")
    ))
}
