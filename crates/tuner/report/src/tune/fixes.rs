//! A statement's text and its fixes, ready to be copied.

use planwright_base::problem::WarningCode;
use planwright_base::secrets::without_passwords;
use planwright_plan::settings::set_local;
use planwright_store::{CaseEvidence, Entry, Outcome, ValueCheck};

use super::changes::page::Changes;
use super::{alternatives, rewrite};
use crate::Values;
use crate::figures::{counted, time};
use crate::page::{Block, Section};

const NO_HINTS: &str = "The server takes no hints. Run this first, in the statement's transaction.";

/// The recommended fix comes first.
pub(super) fn sections(
    outcome: &Outcome,
    changes: &Changes,
    values: Values,
) -> Vec<Option<Section>> {
    let fix = |entry: &Entry| match entry.rewrite {
        _ if outcome.changed.contains(entry) => changed(outcome, entry, changes, values),
        Some(_) => rewritten(outcome, entry, values),
        None if outcome.alternatives().len() > 1 => {
            let words = format!("{}: {}", rewrite::gain(entry), entry.change);
            let blocks = [Block::text(words)].into_iter().chain(hint(entry));
            Section::of("Hint alone", blocks)
        }
        None => Section::of("Hint", hint(entry)),
    };
    let fixes = outcome.alternatives().into_iter().map(fix);
    [alternatives::section(outcome)]
        .into_iter()
        .chain(fixes)
        .chain([sql(outcome, values)])
        .collect()
}

/// The journal has no events of such a fix, so its evidence is all that there is to show.
fn changed(outcome: &Outcome, entry: &Entry, changes: &Changes, values: Values) -> Option<Section> {
    let mut blocks = vec![Block::text(format!("With this, it is {}.", rewrite::gain(entry)))];
    blocks.extend(changes.needed(&entry.needs));
    if let Some(own) = &entry.rewrite {
        blocks.push(Block::Diff { lines: rewrite::diff(outcome, entry, values) });
        blocks.extend(rewrite::steps(own).into_iter().map(Block::facts));
    } else if !entry.hint.is_empty() {
        blocks.extend(hint(entry));
    }
    blocks.extend(
        settings(entry, "Run this first, in the statement's transaction.").into_iter().flatten(),
    );
    let evidence = &entry.evidence;
    let (before, after) = (time(evidence.default_ms), time(evidence.tuned_ms));
    let place = if alternatives::is_from_sandbox(entry) { "the sandbox" } else { "the database" };
    let pairs = counted(evidence.pairs as usize, "pair");
    let other_values = match evidence.other_parameters {
        _ if !outcome.statement.has_parameters() => String::new(),
        ValueCheck::Unharmed => "none that was tried got slower".to_owned(),
        ValueCheck::Harmed => format!("harmed{}", entry.detail(WarningCode::HarmsValue)),
        ValueCheck::NotJudged => "not judged".to_owned(),
    };
    blocks.push(Block::facts([
        ("Plan", entry.change.clone()),
        ("Race", format!("from {before} to {after}, over {pairs} of runs on {place}")),
        ("Rows", rewrite::rows_compared(entry)),
        ("Rests on", entry.rewrite.as_ref().map(rewrite::rests_on).unwrap_or_default()),
        ("Other values", other_values),
    ]));
    blocks.extend(Block::list(evidence.cases.iter().map(case)));
    Section::of(format!("Fix: {}", alternatives::means(entry)), blocks)
}

fn case(case: &CaseEvidence) -> String {
    let plan = if case.generic { ", as a generic plan" } else { "" };
    let found = match case.pairs {
        0 => "the plan stays as it is, so there was no race".to_owned(),
        _ => format!("from {} to {}", time(case.default_ms), time(case.tuned_ms)),
    };
    format!("Sample {}{plan}: {found}", case.sample)
}

fn rewritten(outcome: &Outcome, entry: &Entry, values: Values) -> Option<Section> {
    let own = entry.rewrite.as_ref()?;
    let mut blocks = vec![
        Block::text(format!("With this change of its text, it is {}.", rewrite::gain(entry))),
        Block::Diff { lines: rewrite::diff(outcome, entry, values) },
    ];
    let facts = rewrite::steps(own).into_iter().chain([rewrite::grounds(outcome, entry, own)]);
    blocks.extend(facts.map(Block::facts));
    blocks.extend(settings(entry, NO_HINTS).into_iter().flatten());
    Section::of("Rewrite", blocks)
}

fn hint(entry: &Entry) -> Vec<Block> {
    match (entry.hint.as_str(), settings(entry, NO_HINTS)) {
        ("", None) => {
            vec![Block::text("Take the statement's own hint out. It is faster with none.")]
        }
        ("", Some(settings)) => settings.into(),
        (hint, _) => vec![Block::to_copy(&format!("/*+ {hint} */"), "Copy hint")],
    }
}

pub(super) fn settings_sql(entry: &Entry) -> String {
    Vec::from_iter(entry.settings.iter().map(|(name, value)| set_local(name, value))).join("\n")
}

fn settings(entry: &Entry, words: &str) -> Option<[Block; 2]> {
    let lines = settings_sql(entry);
    (!lines.is_empty()).then(|| [Block::text(words), Block::to_copy(&lines, "Copy settings")])
}

fn sql(outcome: &Outcome, values: Values) -> Option<Section> {
    let statement = &outcome.statement;
    let is_hidden = values == Values::Hidden && statement.has_private_values();
    // In `password = $1`, the sample is the password.
    let may_show = !is_hidden
        && without_passwords(&statement.sql) == statement.sql
        && !statement.sql.contains("***");
    let samples = statement.samples.iter().zip(1..).filter(|it| may_show && !it.0.is_empty());
    let samples = samples.map(|(sample, n)| format!("Sample {n}: {}", serde_json::json!(sample)));
    let is_in_text = |entry: &&Entry| {
        let is_hinted = entry.settings.is_empty() && (entry.needs.is_empty() || entry.is_steered());
        is_hinted || entry.rewrite.is_some()
    };
    let (title, code) = match outcome.first_choice().filter(is_in_text) {
        _ if is_hidden && statement.traffic.captured => {
            ("SQL", Block::code(&statement.public_sql()))
        }
        Some(entry) => ("SQL as tuned", Block::to_copy(&entry.tuned_sql(), "Copy SQL")),
        None => ("SQL", Block::code(&statement.sql)),
    };
    let place = Block::text(format!("From {}", statement.place(None)));
    let hidden =
        is_hidden.then(|| Block::text("Its values are left out; --show-values shows them."));
    Section::of(
        title,
        [Some(code), Some(place), hidden, Block::list(samples)].into_iter().flatten(),
    )
}
