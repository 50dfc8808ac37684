//! Whether what a proof rested on is still so. Nothing is run.

use std::collections::BTreeSet;

use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::backend::{Backend, BackendError, Environment, Session, TableFacts};
use planwright_model::change::Change;
use planwright_model::hint_table::major_version;
use planwright_model::statement::Statement;
use planwright_plan::effect::unmet;
use planwright_plan::steps::does_same_work;
use planwright_store::{Entry, grouped};

use crate::validity::{unread, why_invalid};
use crate::{TuneError, rejection};

/// A table may grow or shrink by this factor.
const MAX_GROWTH: f64 = 3.0;
/// Added to both sizes, so that a tiny table may change by more.
const SLACK_ROWS: f64 = 20.0;
pub const RETUNE: &str = "run check --race to see whether the plan still wins, or tune again";

#[derive(Default)]
pub struct Assessment {
    /// Why a rewrite may now return wrong rows. No race can clear these.
    pub invalid: Vec<Problem>,
    pub stale: Vec<Problem>,
    /// Why the hint does not take effect.
    pub ignored: Vec<Problem>,
    pub warnings: Vec<Warning>,
    /// False if the statement itself has an error here, or lacks its values.
    pub runs: bool,
}

/// The first reason not to use the entry's plan now, if there is one.
pub fn why_stale(backend: &mut dyn Backend, entry: &Entry) -> Result<Option<Problem>, TuneError> {
    let Assessment { invalid, stale, ignored, .. } = assess(backend, entry, &[])?;
    Ok(invalid
        .into_iter()
        .chain(stale)
        .chain(ignored)
        .next()
        .or_else(|| entry.missing_values.clone()))
}

/// `expected` are changes that were proven for other statements, and against this one. They count
/// only if they change its plan.
pub fn assess(
    backend: &mut dyn Backend,
    entry: &Entry,
    expected: &[&Change],
) -> Result<Assessment, TuneError> {
    let mut found = Assessment {
        stale: of_environment(
            &with_settings(&entry.environment, backend.environment(), expected),
            backend.environment(),
        ),
        ..Assessment::default()
    };
    found.stale.splice(..0, of_role(backend, entry)?);
    match why_invalid(backend, entry) {
        Ok(invalid) => found.invalid = invalid,
        Err(error) => {
            found.stale.push(unread(error)?);
            return Ok(found);
        }
    }
    if entry.missing_values.is_some() {
        found.stale.extend(of_tables_alone(backend, entry, expected)?);
        return Ok(found);
    }
    let statement = entry.statement();
    let assessed = backend.open(&statement).map_err(TuneError::from).and_then(|mut session| {
        found.stale.extend(of_tables(&entry.tables, &session.analysis().tables, expected));
        of_plan(&mut *session, entry, &mut found)
    });
    match assessed {
        Ok(()) => found.runs = true,
        Err(error) => found.stale.push(error.of_statement()?.at("the statement cannot be planned")),
    }
    Ok(found)
}

/// A proof holds for any role that gets the same tables, settings and plan, unless the rows depend
/// on the role itself.
fn of_role(backend: &mut dyn Backend, entry: &Entry) -> Result<Option<Problem>, TuneError> {
    let (then, now) = (&entry.environment.role, backend.environment().role.clone());
    if *then == now {
        return Ok(None);
    }
    let why = match backend.why_role_matters(&entry.sql) {
        Ok(why) => why,
        Err(error) => Some(error.of_statement().map(|_| "it cannot be read as this role".into())?),
    };
    Ok(why.map(|why| {
        let cause = format!("it was proven for the role {then}, not for {now}, and {why}");
        Problem::new(cause, format!("tune it with --role {now}, or give --role {then} here"))
    }))
}

/// For a statement that cannot be opened for lack of its values.
fn of_tables_alone(
    backend: &mut dyn Backend,
    entry: &Entry,
    expected: &[&Change],
) -> Result<Vec<Problem>, TuneError> {
    let mut found = Vec::new();
    for old in &entry.tables {
        let (sql, samples) = (format!("SELECT 1 FROM {}", old.name), vec![Vec::new()]);
        let statement = Statement { sql, samples, defect: None, ..entry.statement() };
        match backend.open(&statement) {
            Ok(session) => {
                let mut now = session.analysis().tables.clone();
                now.retain(|table| table.name == old.name);
                found.extend(of_tables(std::slice::from_ref(old), &now, expected));
            }
            // The entry is unchecked in any case, and this error is not its statement's.
            Err(error) => drop(error.of_statement()?),
        }
    }
    Ok(found)
}

fn of_plan(
    session: &mut dyn Session,
    entry: &Entry,
    found: &mut Assessment,
) -> Result<(), TuneError> {
    let (variant, mut plans) = (entry.variant(), Vec::new());
    let graph = session.open(&entry.fix())?.graph.clone();
    for sample in &entry.samples {
        match rejection(session.explain(&variant, sample))? {
            Ok(plan) => plans.push(plan),
            Err(problem) if variant.hint.is_empty() => {
                return Err(BackendError::from(problem).into());
            }
            Err(Problem { cause, .. }) => {
                found.ignored.push(Problem::new(cause, "tune again").at("the hint does not fit"));
                return Ok(());
            }
        }
    }
    let needs_no_hints = entry.rewrite.is_some() && !entry.is_steered();
    let warnings = session.deployment_warnings(&variant, &entry.samples[0])?;
    for warning in warnings.into_iter().filter(|_| !needs_no_hints) {
        let is_new = entry.warnings.iter().all(|old| old.code != warning.code);
        match warning.code {
            WarningCode::NoPgHintPlan | WarningCode::HintsNotEnabled
                if is_new && entry.settings.is_empty() =>
            {
                let next =
                    "see that the application's role loads pg_hint_plan, and has its hints on";
                found.ignored.push(Problem::new("sessions here ignore hints", next));
            }
            WarningCode::HintsNotEnabled => found.warnings.push(warning),
            _ => {}
        }
    }
    if plans.iter().any(|plan| plan.fingerprint() == entry.fingerprint) {
        return Ok(());
    }
    let (mut first_unmet, mut is_followed) = (None, false);
    for (sample, plan) in entry.samples.iter().zip(&plans) {
        // Advice is trimmed after the search, so it may ask for less than the action did.
        let unmet = match entry.advice() {
            None => unmet(&entry.action, &graph, plan)
                .first()
                .map(|it| format!("the hint is not followed: {it}")),
            Some(_) => {
                let is_obeyed =
                    session.explain_advice(&variant, sample)?.is_some_and(|it| it.is_obeyed);
                (!is_obeyed).then(|| "the advice is not followed".to_owned())
            }
        };
        if unmet.is_none() && does_same_work(&entry.steps, &graph, plan) {
            return Ok(());
        }
        is_followed |= unmet.is_none();
        first_unmet = first_unmet.or(unmet);
    }
    let cause = match (&entry.rewrite, entry.advice()) {
        (Some(_), _) => "the rewritten text now gets another plan",
        (None, Some(_)) => "the advice now gives another plan",
        (None, None) => "the hint now gives another plan",
    };
    match first_unmet.filter(|_| !is_followed) {
        Some(unmet) => found.ignored.push(Problem::new(unmet, "tune again")),
        None => found.stale.push(Problem::new(cause, RETUNE)),
    }
    Ok(())
}

/// `then`, with each expected setting that has been made since.
fn with_settings(then: &Environment, now: &Environment, expected: &[&Change]) -> Environment {
    let mut then = then.clone();
    for (name, setting) in expected.iter().filter_map(|it| Some((&it.name, it.setting()?))) {
        if now.settings.get(name) == Some(&setting.value) {
            then.settings.insert(name.clone(), setting.value.clone());
        }
    }
    then
}

fn of_environment(then: &Environment, now: &Environment) -> Vec<Problem> {
    let mut found = Vec::new();
    if major_version(&then.version) != major_version(&now.version) {
        let cause = format!("the version is {}, and was {}", now.version, then.version);
        found.push(Problem::new(cause, RETUNE));
    }
    for name in then.settings.keys().chain(now.settings.keys()).collect::<BTreeSet<_>>() {
        let [old, new] =
            [then, now].map(|it| it.settings.get(name).map_or("the default", String::as_str));
        if old != new {
            let next = format!("give the options that tune had, or {RETUNE}");
            found.push(Problem::new(format!("{name} is {new}, and was {old}"), next));
        }
    }
    found
}

fn of_tables(then: &[TableFacts], now: &[TableFacts], expected: &[&Change]) -> Vec<Problem> {
    let find = |all: &[TableFacts], name: &str| all.iter().position(|table| table.name == name);
    let added = now.iter().filter(|table| find(then, &table.name).is_none());
    let mut causes: Vec<String> =
        added.map(|table| format!("the statement now reads {}", table.name)).collect();
    for old in then {
        let name = &old.name;
        let Some(new) = find(now, name).map(|at| &now[at]) else {
            causes.push(format!("the statement no longer reads {name}"));
            continue;
        };
        let gone = old.indexes.iter().filter(|index| !new.indexes.contains(index));
        causes.extend(gone.map(|index| format!("an index is gone: {index}")));
        let made = new.indexes.iter().filter(|index| !old.indexes.contains(index));
        let made = made.filter(|index| !expected.iter().any(|it| it.is_index(index)));
        causes.extend(made.map(|index| format!("an index is new: {index}")));
        if old.definition != new.definition {
            causes.push(format!("the definition of {name} has changed"));
        }
        let (before, after) = (old.rows as f64, new.rows as f64);
        let growth = (after + SLACK_ROWS) / (before + SLACK_ROWS);
        if growth.max(1.0 / growth) > MAX_GROWTH {
            let how = if growth > 1.0 { "grown" } else { "shrunk" };
            let [before, after] = [before, after].map(grouped);
            causes.push(format!("{name} has {how} from about {before} to {after} rows"));
        }
    }
    causes.into_iter().map(|cause| Problem::new(cause, RETUNE)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_may_change_threefold_and_a_tiny_one_more() {
        let table =
            |rows| [TableFacts { name: "t".into(), rows, definition: "".into(), indexes: vec![] }];
        let is_stale = |(then, now)| !of_tables(&table(then), &table(now), &[]).is_empty();
        assert_eq!([(1000, 2900), (0, 30), (1000, 400)].map(is_stale), [false; 3]);
        assert_eq!([(1000, 3100), (1, 100), (1000, 300)].map(is_stale), [true; 3]);
    }

    #[test]
    fn a_minor_version_is_no_change_but_a_setting_is() {
        let server = |version: &str, settings: &[(&str, &str)]| Environment {
            version: version.into(),
            settings: settings.iter().map(|it| (it.0.into(), it.1.into())).collect(),
            ..Environment::default()
        };
        let causes = |now| {
            Vec::from_iter(
                of_environment(&server("17.1", &[]), &now).into_iter().map(|it| it.cause),
            )
        };
        assert_eq!(causes(server("17.9 (Debian)", &[])), [""; 0]);
        assert_eq!(
            causes(server("18.0", &[("jit", "off")])),
            ["the version is 18.0, and was 17.1", "jit is off, and was the default"]
        );
    }
}
