//! The report on a run of `tune`.

mod alternatives;
mod answer;
mod changes;
mod fixes;
mod json;
mod plans;
mod proof;
mod rewrite;
mod search;
mod statement;
mod steps;
#[cfg(test)]
mod tests;
mod text;

use planwright_store::History;

use self::changes::Totals;
use self::changes::page::Changes;
pub use self::changes::text::{likeliest_index, warnings as change_warnings};
pub use self::json::{Results, as_json};
use self::statement::Gain;
use self::steps::Routes;
pub use self::text::{as_text, notes, proven, untested_advice};
use crate::Values;
use crate::figures::{counted, span};
use crate::page::{Block, CHARTED, Chart, Page, Section, Unit};

pub(crate) fn page(history: &History, values: Values) -> Page {
    let took = format!(
        "Tuning took {}, in {}. Each bound is wrong with a chance of 1% at most.",
        span(1000.0 * history.seconds),
        counted(history.sittings, "sitting"),
    );
    let facts = [Block::environment(&history.environment), Block::text(took)];
    let outcomes = Vec::from_iter(history.statements.iter().filter_map(|it| it.outcome.clone()));
    let (changes, totals) = (Changes::of(history, values), Totals::of(&history.changes, &outcomes));
    let findings = [totals.as_ref().and_then(|it| changes.recommended(it)), changes.untested()];
    let closing =
        [changes.others(), changes.rejected(), Section::of("Where it was measured", facts)];
    let routes = Routes::of(history, values);
    let item = |attempt| statement::item(history, attempt, &changes, &routes, values);
    let mut opening = answer::opening(history, &outcomes, totals.as_ref());
    opening
        .caveats
        .extend(changes.warnings().filter(|it| !opening.caveats.contains(it)).collect::<Vec<_>>());
    Page {
        command: "tune",
        subject: history.environment.database.clone(),
        started: history.started_at.clone(),
        steps: steps::all(history, &changes, &routes),
        overview: Vec::from_iter(Section::of("Before and after", chart(history))),
        findings: findings.into_iter().flatten().collect(),
        noun: "Statements",
        columns: statement::columns(),
        items: history.statements.iter().map(item).collect(),
        closing: closing.into_iter().flatten().collect(),
        ..opening
    }
}

fn chart(history: &History) -> Option<Block> {
    let gains = history.statements.iter().map(Gain::of).enumerate();
    let mut gains = Vec::from_iter(gains.filter_map(|(index, gain)| Some((index, gain?))));
    gains.sort_by(|(_, a), (_, b)| {
        b.saved_ms().total_cmp(&a.saved_ms()).then(b.spent_ms().total_cmp(&a.spent_ms()))
    });
    let mut caption = "The time of one call: grey with the default plan, coloured with the fix. \
                       The band shows the bounds that the race proved."
        .to_owned();
    if gains.len() > CHARTED {
        caption += &format!(" These are the {CHARTED} of {} that gain or cost most.", gains.len());
    }
    let lines = gains.iter().take(CHARTED).map(|(index, gain)| gain.line(*index));
    Chart::block(&caption, Unit::Milliseconds, None, lines.collect())
}
