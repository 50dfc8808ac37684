//! The step that makes indexes, statistics or settings, and what they cost.

use itertools::Itertools;
use planwright_model::change::{Change, Definition};
use planwright_store::ProvenChange;

use super::{MAX_LINKS, Routes, Win};
use crate::figures::{amount, size, some_of, span};
use crate::page::{Block, NextStep};
use crate::text::sentence;
use crate::tune::alternatives::means;
use crate::tune::changes::page::Changes;
use crate::tune::statement::speedup;

const MAX_NAMES: usize = 3;

/// `number` is this step's, and `all` has those of all steps that make changes.
pub(super) fn step(
    wins: &[Win],
    (number, all): (usize, &[usize]),
    changes: &Changes,
    routes: &Routes,
) -> NextStep {
    let is_needed = |it: &&ProvenChange| wins.iter().any(|win| win.fix.needs.contains(&it.change));
    let proven = changes.set.changes.iter().filter(is_needed).collect_vec();
    let needs = wins.iter().flat_map(|win| &win.fix.needs);
    let needs = proven.iter().map(|it| &it.change).chain(needs).unique().collect_vec();
    let names = wins.iter().map(|win| win.attempt.name.as_str()).collect_vec();
    let export = || Block::to_copy(&routes.export("migration", &names), "Copy");
    let mut blocks = vec![changes.to_copy(&needs).unwrap_or_else(export)];
    let mut costs = costs(&proven);
    for win in wins.iter().filter(|win| win.fix.alters_statement()) {
        let step = routes.step(win.attempt, win.fix);
        blocks.push(Block::note("Then", format!("{}, for {}.", step.title, win.attempt.name)));
        blocks.extend(step.blocks);
    }
    let caveats = proven.iter().flat_map(|it| &it.caveats).unique();
    costs.extend(caveats.map(|it| sentence(it)));
    blocks.insert(1, Block::note("Cost", costs.join(" ")));
    if wins.len() > MAX_LINKS {
        let more = amount((wins.len() - MAX_LINKS) as f64, "more statement");
        blocks.push(Block::note("Also for", format!("{more}.")));
    }
    let others = all.iter().filter(|&&it| it != number).collect_vec();
    if !others.is_empty() {
        let noun = if others.len() > 1 { "steps" } else { "step" };
        blocks.push(Block::note(
            "Proven together with",
            format!("{noun} {}.", others.iter().join(", ")),
        ));
    }
    // One migration holds them all.
    if all.first() == Some(&number) {
        blocks.push(Block::note("As a migration", routes.export("migration", &[])));
    }
    if let [win] = wins {
        let own = win.attempt.outcome.iter().flat_map(|it| it.proven());
        blocks.extend(own.map(|fix| {
            Block::note("With no migration", format!("{}, {}.", means(fix), speedup(fix)))
        }));
    }
    NextStep { title: title(&needs), blocks, ..NextStep::default() }
}

fn title(changes: &[&Change]) -> String {
    let tables = |kind: &str| {
        let tables = changes.iter().filter(|it| it.kind() == kind).filter_map(|it| it.table());
        some_of(&tables.map(|it| it.name.clone()).unique().collect_vec(), MAX_NAMES)
    };
    let indexes = match changes.iter().filter(|it| it.index().is_some()).count() {
        0 => None,
        1 => Some(format!("create an index on {}", tables("index"))),
        count => Some(format!("create {count} indexes on {}", tables("index"))),
    };
    let statistics = changes.iter().filter(|it| it.kind() == "statistics").collect_vec();
    let is_analyze =
        statistics.iter().all(|it| matches!(it.definition, Definition::Analyze { .. }));
    let verb = if is_analyze { "analyze" } else { "add statistics for" };
    let statistics = statistics.first().map(|_| format!("{verb} {}", tables("statistics")));
    let settings = changes.iter().filter_map(|it| it.as_setting());
    let settings = settings.map(|(name, value)| format!("set {name} = {value}"));
    let title = sentence(&indexes.into_iter().chain(statistics).chain(settings).join(", and "));
    title.trim_end_matches('.').to_owned()
}

fn costs(changes: &[&ProvenChange]) -> Vec<String> {
    let indexes = changes.iter().copied().filter(|it| it.change.index().is_some()).collect_vec();
    let others = changes.iter().filter_map(|it| match &it.change.definition {
        Definition::Index(_) => None,
        Definition::Extension { .. } => Some(format!("It needs the extension {}.", it.change.name)),
        Definition::Setting(setting) => Some(match &setting.role {
            Some(role) => format!(
                "It holds for every statement of the role {role}, from its next connection."
            ),
            None => {
                "It holds for every statement in the database, from the next connection.".to_owned()
            }
        }),
        _ => Some("One ANALYZE of each table, and nothing on writes.".to_owned()),
    });
    let of_indexes = (!indexes.is_empty()).then(|| [space(&indexes), writes(&indexes)]);
    of_indexes.into_iter().flatten().chain(others.unique()).collect()
}

fn space(indexes: &[&ProvenChange]) -> String {
    let bytes = indexes.iter().try_fold(0_u64, |sum, it| Some(sum.saturating_add(it.bytes?)));
    let build_ms: Option<f64> = indexes.iter().map(|it| it.build_ms).sum();
    let built = build_ms.map(|ms| format!(", built in {} on the sandbox", span(ms)));
    let bytes =
        bytes.map_or("Its size was not measured".to_owned(), |it| format!("{} of disk", size(it)));
    format!("{bytes}{}.", built.unwrap_or_default())
}

fn writes(indexes: &[&ProvenChange]) -> String {
    let ratios = indexes.iter().flat_map(|it| &it.writes).map(|it| it.after_ms / it.before_ms);
    let each = if indexes.len() > 1 { ", for each index" } else { "" };
    match ratios.filter(|it| it.is_finite()).reduce(f64::max) {
        Some(_) if indexes.iter().any(|it| it.writes.is_empty()) => {
            "Not every cost to writes was measured.".to_owned()
        }
        None => "Its cost to writes was not measured.".to_owned(),
        Some(..=1.0) => "No write was measured to take longer.".to_owned(),
        Some(worst) => {
            format!("Writes take up to {}% longer{each}.", (100.0 * (worst - 1.0)).ceil())
        }
    }
}
