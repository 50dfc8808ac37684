//! Finds advice's name for each relation of the join graph.
//!
//! Those names depend on what the planner flattens and on how it numbers its subplans, so they are
//! taken from the advice that the server generates. A wrong match costs a plan, never a wrong result.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use planwright_model::backend::{BackendError, Variant};
use planwright_model::statement::Sample;
use planwright_plan::advice::{Address, Item, Partition, Target};
use planwright_plan::graph::{JoinGraph, RelationId};
use planwright_plan::settings::Knob;
use serde::Deserialize;

use crate::analysis::Reading;
use crate::analysis::layout::{Layout, Role};
use crate::link::{Link, NO_JIT};
use crate::session::PostgresSession;

pub(crate) type Addresses = BTreeMap<RelationId, Address>;

/// The server numbers the plans of sublinks by their kind, as in `any_1`.
const SUBLINKS: [&str; 7] =
    ["all", "any", "array", "exists", "exists_to_any", "expr", "rowcompare"];
/// Its name for a subquery without an alias, such as that of an `IN` that became a join.
const UNNAMED: &str = "unnamed_subquery";

/// For the text of `unsteered`.
pub(crate) fn addresses(
    session: &mut PostgresSession,
    unsteered: &Variant,
    sample: &Sample,
) -> Result<Addresses, BackendError> {
    // In a plan without workers, NO_GATHER lists every relation.
    let settings = [(Knob::MaxWorkers.name().to_owned(), "0".to_owned())].into();
    let items =
        super::explain(session, &Variant { settings, ..unsteered.clone() }, sample)?.generated;
    let targets = |keep: fn(&&Item) -> bool| -> BTreeSet<Target> {
        items.iter().filter(keep).flat_map(Item::targets).filter_map(Target::parse).collect()
    };
    let mut tables = targets(|_| true);
    tables.retain(|it| it.partition.is_none());
    let Reading { names, analysis } = session.readings.of(unsteered)?;
    let matched = match_blocks(&analysis.graph, names.layout(), tables);

    let scanned = targets(|it| it.is_scan()).into_iter().filter(|it| it.partition.is_some());
    let partitions = with_indexes(&mut session.server.link, scanned.collect())?;
    let mut of_table = partitions
        .into_iter()
        .into_group_map_by(|it| Target { partition: None, ..it.target.clone() });
    let address = |(id, target)| {
        let partitions = of_table.remove(&target).unwrap_or_default();
        (id, Address { target, partitions })
    };
    Ok(matched.into_iter().map(address).collect())
}

/// Gives each block the plan that fits it best, and then pairs off their equal aliases in order.
fn match_blocks(
    graph: &JoinGraph,
    layout: &Layout,
    targets: BTreeSet<Target>,
) -> BTreeMap<RelationId, Target> {
    let mut open: BTreeMap<Option<String>, Vec<Target>> = BTreeMap::new();
    targets.into_iter().for_each(|it| open.entry(it.plan.clone()).or_default().push(it));
    let alias = |id: RelationId| match graph.relations[id].alias.as_str() {
        "ANY_subquery" => UNNAMED,
        alias => alias,
    };
    let mut matched = BTreeMap::new();
    for (at, block) in layout.blocks.iter().enumerate() {
        let members = (0..graph.relations.len()).filter(|&id| graph.relations[id].block == at);
        // A query's own relations are numbered before those that are pulled up into it.
        let members = members.sorted_by_key(|&id| layout.origins[id].pulled_up).collect_vec();
        let fits = |plan: &str| {
            let is_named = |name: &str| plan == name || numbered(plan).0 == name;
            match &block.role {
                Role::Statement => false,
                Role::Subquery => block.inside.is_some_and(|id| is_named(alias(id))),
                Role::Cte(name) => is_named(name),
                Role::SetOperationArm => is_named("setop") || is_named(UNNAMED),
                Role::Sublink { .. } => SUBLINKS.into_iter().any(is_named),
            }
        };
        let best = open.iter_mut().filter_map(|(plan, targets)| {
            let has = |id: &&RelationId| targets.iter().any(|it| it.alias == alias(**id));
            let shared = members.iter().filter(has).count();
            let fits = plan.as_deref().map_or(block.role == Role::Statement, fits);
            let number = plan.as_deref().map_or(0, |it| numbered(it).1);
            (shared > 0).then_some(((Reverse(fits), Reverse(shared), number), targets))
        });
        let Some((_, targets)) = best.min_by_key(|(rank, _)| *rank) else { continue };
        for id in members {
            let first = targets.iter().position(|it| it.alias == alias(id));
            matched.extend(first.map(|first| (id, targets.remove(first))));
        }
    }
    matched
}

/// A plan's name without the number that makes it unique, and that number.
fn numbered(plan: &str) -> (&str, u32) {
    let split = plan.rsplit_once('_').and_then(|(stem, number)| Some((stem, number.parse().ok()?)));
    split.unwrap_or((plan, 0))
}

fn with_indexes(link: &mut Link, targets: Vec<Target>) -> Result<Vec<Partition>, BackendError> {
    #[derive(Deserialize)]
    struct Row {
        indexes: BTreeMap<String, String>,
    }
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let names = serde_json::json!(targets.iter().map(|it| &it.partition).collect_vec());
    let rows: Vec<Row> = link.select(NO_JIT, include_str!("indexes.sql"), &[names.to_string()])?;
    let partition = |(target, Row { indexes })| Partition { target, indexes };
    Ok(targets.into_iter().zip(rows).map(partition).collect())
}
