//! What each database really is, and what that means for comparing them.

use std::collections::BTreeMap;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_base::short_hash;
use planwright_model::backend::{Backend, TableFacts};
use planwright_model::statement::Statement;
use planwright_proof::{TuneError, rejection};
use planwright_store::gate::Side;

pub(super) fn survey(
    backend: &mut dyn Backend,
    statements: &[Statement],
) -> Result<Side, TuneError> {
    let mut tables: BTreeMap<String, TableFacts> = BTreeMap::new();
    for statement in statements.iter().filter(|it| it.defect.is_none()) {
        match backend.open(statement) {
            Ok(session) => tables
                .extend(session.analysis().tables.iter().map(|it| (it.name.clone(), it.clone()))),
            // Its own turn reports that.
            Err(error) => drop(error.of_statement()?),
        }
    }
    let inspection = backend.inspect(&tables.keys().cloned().collect_vec())?;
    let definitions =
        tables.values().flat_map(|it| [&it.name, &it.definition].into_iter().chain(&it.indexes));
    Ok(Side {
        environment: backend.environment().clone(),
        data_fingerprint: short_hash(inspection.data.iter().flat_map(|(name, hash)| [name, hash])),
        schema_fingerprint: short_hash(definitions),
        inspection,
    })
}

/// One database under two sets of settings may be compared with itself.
pub(super) fn require_two([baseline, candidate]: &[Side; 2]) -> Result<(), Problem> {
    let (ours, theirs) = (&baseline.environment, &candidate.environment);
    if ours.backend != theirs.backend {
        let cause = "one side is a server, and the other a folder";
        return Err(Problem::new(cause, "name two of a kind"));
    }
    let is_same = baseline.inspection.instance == candidate.inspection.instance
        && ours.is_at(&theirs.database, &theirs.identity)
        && ours.settings == theirs.settings;
    let next = "name the database or the binary as it is before the change with --baseline";
    if is_same { Err(Problem::new("the baseline is the candidate itself", next)) } else { Ok(()) }
}

pub(super) fn require_unchanged(name: &str, before: &Side, after: &Side) -> Result<(), Problem> {
    let what = if before.environment != after.environment
        || before.inspection.instance != after.inspection.instance
    {
        "it was restarted, replaced or set up anew".to_owned()
    } else if before.schema_fingerprint != after.schema_fingerprint {
        "a table or an index was redefined".to_owned()
    } else if before.data_fingerprint != after.data_fingerprint {
        format!("the data of {} is not what it was", differing(before, after).join(", "))
    } else {
        return Ok(());
    };
    let cause = format!("the {name} changed during the run: {what}");
    Err(Problem::new(cause, "gate on copies that take no writes"))
}

/// An update of pg_hint_plan can empty its table.
pub(super) fn lost_hints(
    backends: &mut [Box<dyn Backend>; 2],
) -> Result<Option<Warning>, TuneError> {
    let count = |backend: &mut Box<dyn Backend>| {
        let rows = backend.hint_table().map(|mut table| rejection(table.rows())).transpose()?;
        Ok::<_, TuneError>(rows.and_then(|rows| rows.ok()?.ok()).map_or(0, |rows| rows.len()))
    };
    let (before, after) = (count(&mut backends[0])?, count(&mut backends[1])?);
    let message = format!(
        "the hint table has {after} rows, and had {before}; deploy the lock again after the change"
    );
    Ok((after < before).then(|| Warning::new(WarningCode::HintsLost, message)))
}

pub(super) fn differing<'a>(one: &'a Side, other: &Side) -> Vec<&'a str> {
    let (ours, theirs) = (&one.inspection.data, &other.inspection.data);
    ours.keys().filter(|&name| ours.get(name) != theirs.get(name)).map(String::as_str).collect()
}

pub(super) fn warnings([baseline, candidate]: &[Side; 2]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (name, side) in [("baseline", baseline), ("candidate", candidate)] {
        let placed = |it: &Warning| Warning::new(it.code, format!("on the {name}: {}", it.message));
        warnings.extend(side.inspection.warnings.iter().map(placed));
    }
    let [old, new] = [baseline, candidate].map(|side| {
        let collations = side.inspection.collations.iter();
        collations
            .map(|(name, version)| format!("{name} {version}").trim_end().to_owned())
            .join(", ")
    });
    if old != new {
        let message = format!(
            "the collations were {old}, and are {new}; text may sort differently, so rebuild any index that is carried over"
        );
        warnings.push(Warning::new(WarningCode::CollationVersion, message));
    }
    let tables = differing(baseline, candidate);
    if !tables.is_empty() {
        let message = format!("the data or the layout of {} differs", tables.join(", "));
        warnings.push(Warning::new(WarningCode::DataDiffers, message));
    }
    warnings
}
