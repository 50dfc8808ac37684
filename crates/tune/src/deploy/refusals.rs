//! Why an entry may not go into the hint table.

use itertools::Itertools;
use planwright_plan::backend::Backend;
use planwright_plan::hint_table::{Rows, Slot};
use planwright_plan::problem::{Problem, WarningCode};
use planwright_store::{Deployment, Entry};

use super::{Request, literals, rests_on_one_sample};
use crate::TuneError;
use crate::staleness::assess;

/// What can be told without a database.
pub fn unfit_for_table(entry: &Entry) -> Option<Problem> {
    if entry.environment.backend != "postgres" {
        return Some(Problem::new(
            "it is a plan for the engine",
            "give the engine the lock, with --lock",
        ));
    }
    let cause = "it was proven with settings, on a server without pg_hint_plan";
    (!entry.settings.is_empty()).then(|| Problem::new(cause, "tune it again where hints work"))
}

/// Whether the proof holds on this database.
pub(super) fn of_proof(
    backend: &mut dyn Backend,
    entry: &Entry,
) -> Result<Option<Problem>, TuneError> {
    if !entry.is_proven_on(backend.environment()) {
        let cause = match &entry.environment.database {
            here if *here == backend.environment().database => {
                "the database was made anew after the proof".to_owned()
            }
            elsewhere => format!("it was proven on another database, {elsewhere}"),
        };
        return Ok(Some(Problem::new(
            cause,
            "run check --race on this one or on its replica first",
        )));
    }
    let found = assess(backend, entry)?;
    let stale = found.stale.into_iter().chain(found.ignored).next();
    Ok(unfit_for_table(entry).or(stale.map(|problem| problem.at("it is stale"))))
}

/// An entry with the rows that it needs.
pub(super) struct Claim<'a> {
    pub entry: &'a Entry,
    pub slots: Vec<Slot>,
}

/// `claims` are all that are asked for now, and `deployed` the lock's records of this database.
pub(super) fn of_rows(
    claim: &Claim,
    claims: &[Claim],
    (rows, deployed): (&Rows, &[&Deployment]),
    request: &Request,
) -> Option<Problem> {
    let Claim { entry, slots } = claim;
    let shares =
        |other: &&Claim| other.slots.iter().any(|it| slots.iter().any(|own| own.key == it.key));
    let sharers = claims.iter().filter(shares).map(|other| other.entry).collect_vec();
    let holds = |record: &Deployment, slot: &Slot| {
        record.row(&slot.key).is_some() && rows.get(&slot.key) == Some(&record.hint)
    };
    let earlier =
        deployed.iter().filter(|it| !it.is_of(entry) && slots.iter().any(|slot| holds(it, slot)));
    let mut others =
        sharers.iter().map(|it| (&it.name, &it.hint)).chain(earlier.map(|it| (&it.name, &it.hint)));
    if let Some((rival, _)) = others.find(|(_, hint)| **hint != entry.hint) {
        return Some(Problem::new(
            format!("{rival} has the same query id, and another hint"),
            "make them one statement with a sample for each, and tune that",
        ));
    }
    let is_alone = sharers.iter().map(|it| (literals(it), &it.samples)).all_equal();
    if is_alone && rests_on_one_sample(entry) && !request.allow_single_sample {
        return Some(Problem::new(
            "it was proven on one set of constants, and a row steers it for every value",
            "tune it with $1 and several '-- params:' samples, or pass --allow-single-sample",
        ));
    }
    let harm = entry.warnings.iter().find(|warning| warning.code == WarningCode::HarmsConstant);
    if let Some(harm) = harm.filter(|_| !request.allow_single_sample) {
        let next =
            "make that constant a parameter with several samples, or pass --allow-single-sample";
        return Some(Problem::new(&harm.message, next));
    }
    let is_ours = |slot: &Slot| deployed.iter().any(|record| holds(record, slot));
    let foreign = slots.iter().filter(|slot| !is_ours(slot)).filter_map(|slot| rows.get(&slot.key));
    let foreign = foreign.filter(|hints| **hints != entry.hint && !request.overwrite).take(1);
    let next = "pass --overwrite; --undo puts the row back";
    foreign
        .map(|hints| Problem::new(format!("a row that is not ours steers it with {hints}"), next))
        .next()
}
