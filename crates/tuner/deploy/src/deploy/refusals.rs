//! Why an entry that the [rules](super::Rules) allow may still not go into one server's hint table or stash.

use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_base::problem::Problem;
use planwright_model::backend::Backend;
use planwright_model::constant::Class;
use planwright_model::hint_table::{Rows, Slot, is_keyed_on_text, key_may_keep_literals};
use planwright_model::pattern::Pattern;
use planwright_proof::TuneError;
use planwright_proof::staleness::assess;
use planwright_store::{Deployment, Entry, Lock};

use super::Request;

const MAX_TABLES_NAMED: usize = 5;

/// Why printed SQL cannot stand in for the server's checks.
pub fn without_server(entry: &Entry) -> Option<Problem> {
    let cause = if entry.traffic.captured && entry.statement().has_private_values() {
        "the SQL would hold its captured values"
    } else if entry.environment.identity.is_empty() {
        "the lock does not say which database it was proven on"
    } else if is_keyed_on_text(&entry.environment.version) && key_may_keep_literals(&entry.sql) {
        "on this version only the server can tell which of its literals stay in its row's key"
    } else {
        return None;
    };
    Some(Problem::new(cause, "name the server with --db; without --apply, that only prints SQL"))
}

/// A key that is a text keeps its comments, and a literal that GROUP BY or ORDER BY only repeats. It
/// goes into the lock, and into a table that anyone may read.
pub(super) fn of_text_keys(entry: &Entry, slots: &[Slot]) -> Option<Problem> {
    let has_literal = |slot: &Slot| {
        Pattern::of(&slot.key).constants.iter().any(|it| it.class != Class::Parameter)
    };
    let what = if !entry.traffic.captured {
        return None;
    } else if tokens(&entry.sql).any(|token| token.is_comment()) {
        "comment, which may have someone's values"
    } else if slots.iter().any(has_literal) {
        "literal, which may be someone's value"
    } else {
        return None;
    };
    let next = "if it has none, copy the statement and its samples to a new file, and tune that";
    Some(Problem::new(format!("its row's key would hold a captured {what}"), next))
}

/// `tables` are those that the entry's rows reach besides its own.
pub(crate) fn reaching(tables: &[String]) -> Option<Problem> {
    let more = match tables.len().saturating_sub(MAX_TABLES_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let cause = format!(
        "on this version a row also steers statements of the same shape on {}{more}, where nothing \
         was proven",
        tables.iter().take(MAX_TABLES_NAMED).format(", ")
    );
    let next = "deploy it as a comment, or pass --allow-other-tables if no such statement is sent";
    (!tables.is_empty()).then(|| Problem::new(cause, next))
}

/// Whether the proof holds on this database.
pub(super) fn of_proof(
    backend: &mut dyn Backend,
    lock: &Lock,
    entry: &Entry,
) -> Result<Option<Problem>, TuneError> {
    if !entry.is_proven_on(backend.environment()) {
        let cause = match &entry.environment.database {
            here if *here == backend.environment().database => {
                "the database was made anew after the proof".to_owned()
            }
            elsewhere => format!("it was proven on another database, {elsewhere}"),
        };
        let next = "run check --race on this one or on its replica first";
        return Ok(Some(Problem::new(cause, next)));
    }
    let found = assess(backend, entry, &lock.changes_apart_from(entry))?;
    let stale = found.stale.into_iter().chain(found.ignored).next();
    Ok(stale.map(|problem| entry.without_captured_values(problem).at("it is stale")))
}

/// An entry with the rows that it needs.
pub(super) struct Claim<'a> {
    pub entry: &'a Entry,
    pub slots: Vec<Slot>,
    pub other_tables: Vec<String>,
}

/// `claims` are all that are asked for now, and `deployed` the lock's records of this database.
pub(super) fn of_rows(
    claim: &Claim,
    claims: &[Claim],
    (rows, deployed): (&Rows, &[&Deployment]),
    request: &Request,
) -> Option<Problem> {
    let Claim { entry, slots, .. } = claim;
    let shares =
        |other: &&Claim| other.slots.iter().any(|it| slots.iter().any(|own| own.key == it.key));
    let sharers = claims.iter().filter(shares).map(|other| other.entry).collect_vec();
    let holds = |record: &Deployment, slot: &Slot| {
        record.row(&slot.key).is_some() && rows.get(&slot.key) == Some(&record.hint)
    };
    let earlier =
        deployed.iter().filter(|it| !it.is_of(entry) && slots.iter().any(|slot| holds(it, slot)));
    let mut others = sharers
        .iter()
        .map(|it| (&it.name, it.row_text()))
        .chain(earlier.map(|it| (&it.name, &it.hint)));
    if let Some((rival, _)) = others.find(|(_, hint)| *hint != entry.row_text()) {
        return Some(Problem::new(
            format!("{rival} has the same query id, and another hint"),
            "make them one statement with a sample for each, and tune that",
        ));
    }
    let is_ours = |slot: &Slot| deployed.iter().any(|record| holds(record, slot));
    let mut foreign =
        slots.iter().filter(|slot| !is_ours(slot)).filter_map(|slot| rows.get(&slot.key));
    let hints = foreign.find(|hints| *hints != entry.row_text() && !request.overwrite)?;
    let next = "pass --overwrite; --undo puts the row back";
    Some(Problem::new(format!("a row that is not ours steers it with {hints}"), next))
}
