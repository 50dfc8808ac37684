//! A run's results for programs. Fields may be added, but never removed or changed.

use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning};
use planwright_base::secrets::without_passwords;
use planwright_model::change::Change;
use planwright_proof::Summary;
use planwright_store::{ChangeSet, Entry, Outcome, ProvenChange, Status};
use serde_json::{Value, json};

use super::changes::{Totals, commands_to_prove};
use super::rewrite;
use crate::diff;

#[derive(Default)]
pub struct Results<'a> {
    pub outcomes: &'a [Outcome],
    pub changes: ChangeSet,
    /// What `--db` was given, for the command that makes a sandbox. It is left out if it has a password.
    pub db: Option<&'a str>,
    pub elapsed: Duration,
    pub warnings: &'a [Warning],
    pub out: Option<&'a Path>,
    pub error: Option<&'a Problem>,
    /// What a model did, if one proposed.
    pub model: Value,
}

pub fn as_json(run: Results) -> Value {
    let Summary { geomean, total } = Summary::of(run.outcomes);
    let (set, commands) = (&run.changes, commands_to_prove(&run.changes, run.db));
    let all = |changes: &[Change]| changes.iter().map(change).collect_vec();
    let rejected =
        set.rejected.iter().map(|it| json!({"changes": all(&it.changes), "reason": it.reason}));
    let untested = set.untested.iter().map(|it| {
        let (changes, why, statements) = (all(&it.changes), &it.why, &it.statements);
        json!({"changes": changes, "why": why, "statements": statements, "prove_with": commands})
    });
    let more_warnings = set.warnings.iter().filter(|it| !run.warnings.contains(it));
    json!({
        "queries": run.outcomes.iter().map(query).collect::<Vec<_>>(),
        "changes": set.changes.iter().map(proven).collect_vec(),
        "other_changes": set.other_changes.iter().map(proven).collect_vec(),
        "rejected": rejected.collect_vec(),
        "untested": untested.collect_vec(),
        "effects": set.effects,
        "with_changes": Totals::of(set, run.outcomes),
        "sandbox": set.sandbox,
        "summary": {"geomean": geomean, "total": total, "seconds": run.elapsed.as_secs_f64()},
        "warnings": run.warnings.iter().chain(more_warnings).collect_vec(),
        "model": run.model,
        "out": run.out.map(Path::to_string_lossy),
        "error": run.error,
    })
}

fn query(outcome: &Outcome) -> Value {
    let entry = outcome.fastest();
    let evidence = entry.map(|entry| &entry.evidence);
    let reason = match (&outcome.reason, &outcome.next) {
        (Some(cause), Some(next)) => Some(format!("{cause}; {next}")),
        (cause, _) => cause.clone(),
    };
    // Such as a stray ALTER ROLE.
    let sql = &outcome.statement.sql;
    let sql = if outcome.status == Status::Refused { without_passwords(sql) } else { sql.clone() };
    let mut query = json!({
        "name": outcome.statement.name,
        "file": outcome.statement.file,
        "line": outcome.statement.line,
        "sql": sql,
        "status": outcome.status,
        "reason": reason,
        "bottleneck": outcome.bottleneck,
        "warnings": outcome.warnings,
        "fixes": Vec::from_iter(outcome.alternatives().into_iter().map(fix)),
        "tuned_sql": entry.map(|entry| entry.tuned_sql()),
        "action": entry.map(|entry| &entry.action),
        "change": entry.map(Entry::description),
        "misestimates": outcome.misestimates,
        "advice": outcome.advice,
        "default_ms": outcome.default_ms,
        "tuned_ms": evidence.map(|evidence| evidence.tuned_ms),
        "speedup": outcome.speedup(),
        "speedup_at_least": evidence.map(|evidence| evidence.speedup_at_least),
        "speedup_is_lower_bound": evidence.is_some_and(|evidence| evidence.speedup_is_lower_bound),
        "row_check": evidence.map(|evidence| evidence.row_check),
        "other_parameters": evidence.map(|evidence| evidence.other_parameters),
        "other_literals": evidence.map(|evidence| evidence.other_literals),
        "load": evidence.and_then(|evidence| evidence.load),
        "cases": evidence.map(|evidence| &evidence.cases),
        "calls": outcome.statement.traffic.calls,
        "plans": outcome.plans,
        "executions": outcome.executions,
    });
    if let Some(entry) = entry.filter(|entry| !entry.settings.is_empty()) {
        query["settings"] = json!(entry.settings);
    }
    query
}

fn fix(entry: &Entry) -> Value {
    let evidence = &entry.evidence;
    let mut fix = json!({
        "kinds": entry.kinds(),
        "sql": entry.tuned_sql(),
        "needs": entry.needs.iter().map(|it| &it.name).collect_vec(),
        "action": entry.action,
        "change": entry.description(),
        "default_ms": evidence.default_ms,
        "tuned_ms": evidence.tuned_ms,
        "speedup": evidence.speedup,
        "speedup_at_least": evidence.speedup_at_least,
        "speedup_is_lower_bound": evidence.speedup_is_lower_bound,
        "row_check": evidence.row_check,
        "other_parameters": evidence.other_parameters,
        "warnings": entry.warnings,
    });
    if !entry.settings.is_empty() {
        fix["settings"] = json!(entry.settings);
    }
    if let Some(own) = &entry.rewrite {
        fix["steps"] = json!(own.steps);
        fix["rests_on"] = json!(own.rests_on);
        fix["diff"] = json!(diff::unified(&entry.sql, &entry.tuned_sql()));
        fix["rows_compared"] = json!(rewrite::rows_compared(entry));
    }
    fix
}

fn change(change: &Change) -> Value {
    let (name, kind) = (&change.name, change.kind());
    let mut fields =
        json!({"name": name, "kind": kind, "sql": change.sql(), "undo": change.undo()});
    if let Some(setting) = change.setting() {
        fields["settings"] = json!({name: setting.value});
    }
    fields
}

fn proven(proven: &ProvenChange) -> Value {
    let mut fields = change(&proven.change);
    fields["why"] = json!(proven.why);
    fields["statements"] = json!(proven.statements);
    fields["bytes"] = json!(proven.bytes);
    fields["build_ms"] = json!(proven.build_ms);
    fields["writes"] = json!(proven.writes);
    fields["makes_redundant"] = json!(proven.makes_redundant);
    fields["caveats"] = json!(proven.caveats);
    fields
}
