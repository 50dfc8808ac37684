//! `export --as hint-table` and `export --as advice`, with a server.

use planwright_base::printable;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_deploy::deploy::{Request, Rollout, Undo};
use planwright_glue::hint_rows;
use planwright_model::backend::Backend;
use planwright_model::hint_table::{Need, Stops};
use planwright_store::{Lock, LockFile};
use serde_json::json;

use super::{Export, exit, report_refusal};
use crate::failure::{Exit, Failure};
use crate::terminal;

const NEW_SESSIONS: &str =
    "A role's settings reach only the connections that it opens from now on.";

pub fn deploy(
    arguments: &Export,
    backend: &mut dyn Backend,
    lock: &Lock,
    request: &Request,
) -> Result<Exit, Failure> {
    lock.require_backend(backend.environment())?;
    let rollout = match arguments.apply {
        true => Rollout::apply(backend, &LockFile::at(&arguments.lock), request),
        false => Rollout::plan(backend, lock, request),
    }?;
    let report_steps = || {
        for step in &rollout.steps {
            terminal::warn(Some(&step.name), &step.warnings);
            step.refusal.iter().for_each(|refusal| report_refusal(&step.name, refusal));
        }
    };
    if rollout.is_stopped {
        report_steps();
        return Err(stopped(&rollout, request, arguments.json));
    }
    let (met, left): (Vec<&Need>, Vec<_>) = rollout.needs.iter().partition(|it| it.is_automatic);
    let unread = left.iter().filter(|it| it.stops == Stops::Application);
    let unread = unread.map(|it| Warning::new(WarningCode::HintTableOff, it.problem().to_string()));
    let warnings = Vec::from_iter(rollout.warnings.iter().cloned().chain(unread));
    let refused = rollout.steps.iter().filter(|step| step.refusal.is_some()).count();
    let is_applied = arguments.apply && refused < rollout.steps.len();
    match (arguments.json, arguments.apply) {
        (true, _) => terminal::print_json(
            &json!({"applied": is_applied, "queries": rollout.steps, "setup": rollout.needs, "warnings": warnings}),
        ),
        (false, true) => terminal::print(&hint_rows::applied(&rollout, request.destination)),
        (false, false) => terminal::print(&hint_rows::for_review(
            &rollout,
            request.destination,
            backend.environment(),
        )),
    }?;
    report_steps();
    terminal::warn(None, &rollout.warnings);
    if is_applied {
        let lock = arguments.lock.display();
        terminal::note(&format!("{lock} records the rows, for check and --undo: keep it."));
        terminal::note(hint_rows::CACHED_PLANS);
        if met.iter().any(|it| it.setting.is_some()) {
            terminal::note(NEW_SESSIONS);
        }
    }
    if !left.is_empty() {
        let sql = hint_rows::setup(left);
        let lead = "Before the application can get its plans, have a superuser run this:";
        terminal::note(&format!("\n{lead}\n\n{}", sql.trim_end()));
    }
    Ok(exit(refused, rollout.steps.len()))
}

pub fn undo(
    arguments: &Export,
    backend: &mut dyn Backend,
    lock: &Lock,
    request: &Request,
) -> Result<Exit, Failure> {
    let undo = match arguments.apply {
        true => Undo::apply(backend, &LockFile::at(&arguments.lock), request),
        false => Undo::plan(backend, lock, request),
    }?;
    let queries = Vec::from_iter(undo.names.iter().map(|name| json!({"name": name})));
    match (arguments.json, arguments.apply) {
        (true, applied) => terminal::print_json(
            &json!({"applied": applied, "queries": queries, "sql": undo.script, "warnings": undo.warnings}),
        ),
        (false, true) => terminal::print(&String::from_iter(
            undo.names
                .iter()
                .map(|name| format!("{}: undone\n", printable(name)))
                .chain([hint_rows::also_ran(&undo.resets)]),
        )),
        (false, false) => terminal::print(&hint_rows::transaction(
            request.destination,
            undo.script.iter().map(|sql| format!("{sql};\n")),
        )),
    }?;
    terminal::warn(None, &undo.warnings);
    match (undo.names.is_empty(), arguments.apply) {
        (true, _) => terminal::note("The lock records nothing to undo on this database."),
        (false, true) => terminal::note(hint_rows::CACHED_PLANS),
        (false, false) => terminal::note("Nothing was changed. Add --apply to run this."),
    }
    Ok(Exit::Done)
}

/// All that is missing, at once.
fn stopped(rollout: &Rollout, request: &Request, is_json: bool) -> Failure {
    let causes =
        rollout.needs.iter().filter(|it| it.stops < Stops::Application).map(|it| it.cause.as_str());
    let cause = format!(
        "{} cannot be used yet: {}",
        request.destination.noun(),
        Vec::from_iter(causes).join("; ")
    );
    let next = match &rollout.needs[..] {
        needs if is_json || needs.iter().all(|it| it.sql.is_empty()) => {
            Vec::from_iter(needs.iter().map(|it| it.problem().next)).join("; ")
        }
        needs => {
            terminal::note(&hint_rows::setup(needs));
            "have a superuser run the SQL above, then run this command again".to_owned()
        }
    };
    Failure::could_not_run(Problem::new(cause, next))
}
