//! A statement's default plan, beside that of each fix.

use planwright_model::redact::Redactor;
use planwright_plan::graph::JoinGraph;
use planwright_plan::tree::{Kind, Node, Plan};
use planwright_store::{Attempt, Event, History, Outcome};

use super::search::{self, Winner};
use crate::page::{Block, Section, trees, unrelated_trees};

pub(super) fn section(
    history: &History,
    attempt: &Attempt,
    winners: &[Winner],
    redactor: Option<&Redactor>,
) -> Option<Section> {
    let shown = |text: usize, plan: &Plan| {
        let mut plan = observed(history, attempt, text, plan);
        redactor.inspect(|redactor| redactor.plan(&mut plan));
        plan
    };
    let default = match history.plan(search::trials(attempt).next()?.plan) {
        Ok(plan) => shown(0, &plan),
        Err(why) => return Section::of("Plans", [Block::text(format!("Not shown: {why}."))]),
    };
    let counted = |node: &Node| counted_rows(attempt.outcome.as_ref()?, graph(attempt)?, node);
    let default = ("Default plan", &default);
    let mut blocks = Vec::from_iter(winners.iter().map(|winner| {
        let plan = shown(winner.text, &winner.plan);
        match winner.text {
            0 => trees(&[default, ("With the hint", &plan)], &counted),
            _ => unrelated_trees(&[default, ("Rewritten", &plan)], &counted),
        }
    }));
    if winners.is_empty() {
        blocks.push(trees(&[default], &counted));
    }
    let is_lost = attempt.outcome.as_ref().is_some_and(|it| it.fixes().len() > winners.len());
    blocks.extend(is_lost.then(|| Block::text("The winning plan's file is missing or damaged.")));
    Section::of("Plans", blocks)
}

/// Where the default plan's time goes. An outcome says so only if its statement stays as it is.
pub(super) fn bottleneck(history: &History, attempt: &Attempt) -> Option<String> {
    attempt.outcome.as_ref().and_then(|it| it.bottleneck.clone()).or_else(|| {
        let plan = history.plan(search::trials(attempt).next()?.plan).ok()?;
        planwright_search::bottleneck(&observed(history, attempt, 0, &plan), graph(attempt)?)
    })
}

fn graph(attempt: &Attempt) -> Option<&JoinGraph> {
    attempt.events.iter().find_map(|event| match event {
        Event::Started { graph, .. } => Some(graph),
        _ => None,
    })
}

/// The same plan with the rows that it saw, if it was run to count them.
fn observed(history: &History, attempt: &Attempt, own: usize, plan: &Plan) -> Plan {
    let wanted = plan.fingerprint();
    let found = attempt.events.iter().rev().find_map(|event| match event {
        Event::Observed { text, fingerprint, plan } if (*text, fingerprint) == (own, &wanted) => {
            history.plan(plan).ok()
        }
        _ => None,
    });
    found.unwrap_or_else(|| plan.clone())
}

/// What the search counted for the node, if it named its estimate as a cause.
fn counted_rows(outcome: &Outcome, graph: &JoinGraph, node: &Node) -> Option<f64> {
    let relations =
        matches!(node.kind, Kind::Scan { .. } | Kind::Join(_)).then(|| node.relations())??;
    let mut causes = outcome.misestimates.iter();
    // A scan that runs for each outer row has an estimate of its own.
    let cause = causes
        .find(|it| it.expected == node.estimated_rows && graph.set(&it.relations) == relations);
    cause.map(|it| it.found)
}
