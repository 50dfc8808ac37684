//! What there is to say of changes to the database, for a terminal and for a page alike.

pub(super) mod page;
#[cfg(test)]
mod tests;
pub(super) mod text;
mod totals;

use itertools::Itertools;
use planwright_base::secrets::without_passwords;
use planwright_model::change::{Change, Definition};
use planwright_model::sandbox::WriteCost;
use planwright_store::{ChangeSet, Outcome, ProvenChange, Untested};

pub(super) use self::totals::Totals;
use super::rewrite::Facts;
use crate::figures::{amount, size, some_of, span, time};
use crate::redact::ChangeRedactor;

const UNTESTED: &str = "They were not tried, so they may gain nothing, or do harm.";
const OTHERS: &str =
    "Each was proven against the whole workload, but not beside the recommended changes.";

/// A group of changes, as it may be shown.
struct Listing {
    /// One statement each.
    sql: Vec<String>,
    /// Whether a literal was left out.
    is_blanked: bool,
    facts: Facts,
}

impl Listing {
    fn new<'a>(
        changes: impl IntoIterator<Item = &'a Change>,
        facts: Facts,
        redactor: &ChangeRedactor,
    ) -> Listing {
        let mut listing = Listing { sql: Vec::new(), is_blanked: false, facts };
        for change in changes {
            let blanked = redactor.blanked(change);
            listing.is_blanked |= blanked.is_some();
            listing.sql.push(blanked.unwrap_or_else(|| change.sql()) + ";");
        }
        listing.facts.retain(|fact| !fact.1.is_empty());
        listing
    }

    /// At most `max_names` statements, and as many writes, are named.
    fn proven(proven: &ProvenChange, max_names: usize, redactor: &ChangeRedactor) -> Listing {
        let mut facts =
            vec![("For", some_of(&proven.statements, max_names)), ("Why", proven.why.clone())];
        if proven.change.index().is_some() {
            let bytes = proven.bytes.map_or("not measured".to_owned(), size);
            let built = proven.build_ms.map(|ms| format!(", built in {}", span(ms)));
            facts.push(("Size", bytes + &built.unwrap_or_default()));
            facts.extend(writes(&proven.writes, max_names).into_iter().map(|it| ("Writes", it)));
        }
        if !proven.makes_redundant.is_empty() {
            let names = proven.makes_redundant.join(", ");
            facts.push(("Redundant", format!("{names}; planwright drops no index")));
        }
        facts.extend(proven.caveats.iter().map(|it| ("Caveat", it.clone())));
        Listing::new([&proven.change], facts, redactor)
    }

    fn untested(untested: &Untested, max_names: usize, redactor: &ChangeRedactor) -> Listing {
        let names = some_of(&untested.statements, max_names);
        let facts = vec![("For", names), ("Why", untested.why.clone())];
        Listing::new(&untested.changes, facts, redactor)
    }

    fn rejected(set: &ChangeSet, redactor: &ChangeRedactor) -> Vec<Listing> {
        let each =
            set.rejected.iter().map(|it| (&it.changes, ("Rejected", redactor.prose(&it.reason))));
        each.map(|(changes, reason)| Listing::new(changes, vec![reason], redactor)).collect()
    }
}

/// The costliest first.
fn writes(costs: &[WriteCost], max: usize) -> Vec<String> {
    let added = |it: &WriteCost| it.calls.unwrap_or(1) as f64 * (it.after_ms - it.before_ms);
    let line = |it: &WriteCost| {
        let calls = it.calls.map_or("generated".to_owned(), |calls| amount(calls as f64, "call"));
        format!("{} ({calls}): from {} to {}", it.write, time(it.before_ms), time(it.after_ms))
    };
    let sorted = costs.iter().sorted_by(|a, b| added(b).total_cmp(&added(a)));
    let last = match costs.len() {
        0 => Some("not measured".to_owned()),
        all => (all > max).then(|| format!("the report has {} more", all - max)),
    };
    sorted.take(max).map(line).chain(last).collect()
}

/// Whether it can only be tried on a sandbox.
pub(super) fn needs_sandbox(change: &Change) -> bool {
    change.setting().is_none()
}

/// Where the recommended set was proven.
fn proven_together(set: &ChangeSet) -> String {
    let place = match &set.sandbox {
        _ if !set.changes.iter().any(|it| needs_sandbox(&it.change)) => String::new(),
        Some(sandbox) => format!(", on the sandbox {sandbox}"),
        None => ", on the sandbox".to_owned(),
    };
    format!("proven together against {}{place}", amount(set.effects.len() as f64, "statement"))
}

/// The commands that would prove the untested candidates. `db` is what `--db` was given, if that is
/// known. `...` stands for the user's own arguments.
pub(super) fn commands_to_prove(set: &ChangeSet, db: Option<&str>) -> Vec<String> {
    let db = db.filter(|db| without_passwords(db) == *db).unwrap_or("DB");
    let mut changes = set.untested.iter().flat_map(|it| &it.changes);
    match set.sandbox.is_none() && changes.any(needs_sandbox) {
        true => vec![
            format!("planwright sandbox create --from {}", shell_words::quote(db)),
            "planwright tune ... --sandbox URL".to_owned(),
        ],
        false => vec!["planwright tune ... --time LONGER".to_owned()],
    }
}

/// A statement's advice, but for what the set has already tried or listed.
pub(super) fn further_advice<'a>(outcome: &'a Outcome, set: &ChangeSet) -> Vec<&'a str> {
    let name = &outcome.statement.name;
    let untested = set.untested.iter().filter(|it| it.statements.contains(name));
    let known = (outcome.changed.iter().flat_map(|it| &it.needs))
        .chain(untested.flat_map(|it| &it.changes))
        .chain(set.rejected.iter().flat_map(|it| &it.changes));
    let commands = known.filter_map(|change| match &change.definition {
        Definition::Analyze { .. } => Some(change.sql() + ";"),
        Definition::Setting(_) => Some(format!("SET {} =", change.name)),
        _ => None,
    });
    let commands = commands.collect_vec();
    let is_new = |advice: &&str| !commands.iter().any(|command| advice.contains(command));
    outcome.advice.iter().map(String::as_str).filter(is_new).collect()
}
