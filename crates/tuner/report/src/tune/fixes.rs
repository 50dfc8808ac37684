//! A statement's text and its fixes, ready to be copied.

use planwright_base::secrets::without_passwords;
use planwright_store::{Entry, Outcome};

use super::rewrite;
use crate::Values;
use crate::page::{Block, Section};

/// The recommended fix comes first.
pub(super) fn sections(outcome: &Outcome, values: Values) -> Vec<Option<Section>> {
    let fix = |entry: &Entry| match entry.rewrite {
        Some(_) => rewritten(outcome, entry, values),
        None if outcome.rewritten.is_some() => {
            let words = format!("{}: {}", rewrite::gain(entry), entry.change);
            let blocks = [Block::text(words)].into_iter().chain(hint(entry));
            Section::of("Hint, with no change of code", blocks)
        }
        None => Section::of("Hint", hint(entry)),
    };
    outcome.fixes().into_iter().map(fix).chain([sql(outcome, values)]).collect()
}

fn rewritten(outcome: &Outcome, entry: &Entry, values: Values) -> Option<Section> {
    let own = entry.rewrite.as_ref()?;
    let mut blocks = vec![
        Block::text(format!("With this change of its text, it is {}.", rewrite::gain(entry))),
        Block::Diff { lines: rewrite::diff(outcome, entry, values) },
    ];
    let facts = rewrite::steps(own).into_iter().chain([rewrite::grounds(outcome, entry, own)]);
    blocks.extend(facts.map(Block::facts));
    blocks.extend(settings(entry).into_iter().flatten());
    Section::of("Rewrite", blocks)
}

fn hint(entry: &Entry) -> Vec<Block> {
    match (entry.hint.as_str(), settings(entry)) {
        ("", None) => {
            vec![Block::text("Take the statement's own hint out. It is faster with none.")]
        }
        ("", Some(settings)) => settings.into(),
        (hint, _) => vec![Block::to_copy(&format!("/*+ {hint} */"), "Copy hint")],
    }
}

fn settings(entry: &Entry) -> Option<[Block; 2]> {
    let lines = entry.settings.iter().map(|(name, value)| format!("SET LOCAL {name} = {value};"));
    let words = "The server takes no hints. Run this first, in the statement's transaction.";
    let lines = Vec::from_iter(lines).join("\n");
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
    let is_in_text = |entry: &&Entry| entry.settings.is_empty() || entry.rewrite.is_some();
    let (title, code) = match outcome.recommended().filter(is_in_text) {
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
