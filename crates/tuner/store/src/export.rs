//! The lock as SQL that any client can run.

use itertools::Itertools;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_model::redact::{Redactor, without_values_of};
use planwright_model::traffic::Values;
use planwright_plan::settings::set_local;

use crate::{Entry, Evidence, Lock, RowCheck, ValueCheck};

const UNKNOWN_CONSTANTS: &str =
    "pg_stat_statements keeps no constants: put the application's own in place of each ?";

impl Entry {
    /// What the proof left open, from its evidence. Other literals matter only to a hint table.
    pub fn open_questions(&self, in_hint_table: bool) -> Vec<Warning> {
        let Evidence { row_check, other_parameters, other_literals, .. } = self.evidence;
        let plain = |code, text: &str| Some(Warning::new(code, text));
        let detailed = |code, text: &str| plain(code, &format!("{text}{}", self.detail(code)));
        let rows = match row_check {
            RowCheck::Same => None,
            RowCheck::MayVary => {
                detailed(WarningCode::RowsMayVary, "its rows may depend on the plan")
            }
            RowCheck::NotCompared if self.rewrite.is_some() => {
                detailed(WarningCode::RowsNotCompared, "not all of its rows were compared")
            }
            RowCheck::NotCompared => plain(
                WarningCode::RowsNotCompared,
                "the default plan timed out, so the rows were not compared",
            ),
        };
        let parameters = match other_parameters {
            ValueCheck::NotJudged => detailed(
                WarningCode::ValuesNotJudged,
                "other values of its parameters were not judged",
            ),
            _ => None,
        };
        let literals = match other_literals {
            ValueCheck::NotJudged if in_hint_table => plain(
                WarningCode::ValuesNotJudged,
                "other values of its literals were not judged, and a row steers them too",
            ),
            ValueCheck::Harmed if in_hint_table => {
                detailed(WarningCode::HarmsConstant, "its row harms other values of its literals")
            }
            _ => None,
        };
        [rows, parameters, literals].into_iter().flatten().collect()
    }

    /// The open questions, then the proof's other warnings. None quotes a value.
    pub fn public_warnings(&self, in_hint_table: bool) -> Vec<Warning> {
        let (questions, mut others) = (self.open_questions(in_hint_table), self.warnings.clone());
        others.retain(|it| questions.iter().all(|question| question.code != it.code));
        self.redact(&mut others);
        [questions, others].concat()
    }

    /// What must be done to the database before the fix holds, if anything must.
    pub fn prerequisite(&self) -> Option<String> {
        let names = self.names_of_needs().join(", ");
        (!names.is_empty()).then(|| {
            format!(
                "make these first: {names} (export --as migration); it is not proven without them"
            )
        })
    }

    /// Takes this entry's values out of warnings. Most entries have none, and need no lexing.
    pub(crate) fn redact(&self, warnings: &mut [Warning]) {
        if !warnings.is_empty() {
            let redactor = Redactor::of(&self.statement());
            warnings.iter_mut().for_each(|it| redactor.warning(it));
        }
    }

    /// A server's error quotes the value that it fails on.
    pub fn without_captured_values(&self, mut problem: Problem) -> Problem {
        Redactor::if_captured(&self.statement()).inspect(|it| it.problem(&mut problem));
        problem
    }

    /// A colon and what the warning with this code says, without values, or else nothing.
    pub fn detail(&self, code: WarningCode) -> String {
        let warning = self.warnings.iter().find(|warning| warning.code == code);
        let public = |it: &Warning| Redactor::of(&self.statement()).prose(&it.message);
        warning.map(|it| format!(": {}", public(it))).unwrap_or_default()
    }
}

/// Each statement with its recommended fix. Comments give its name and samples, as in a workload,
/// but no captured sample.
pub fn as_sql(lock: &Lock) -> String {
    let mut by_statement = lock.all_fixes().into_group_map_by(|fix| fix.identity());
    let each = lock.all_fixes().filter_map(|fix| by_statement.remove(&fix.identity()));
    let chosen = each.map(|fixes| match fixes[..] {
        [first, ..] if lock.dependent_beside(first).is_some() => (
            lock.dependent_beside(first).unwrap_or(first),
            Some(first).filter(|it| it.needs.is_empty()),
        ),
        [steering, rewrite] if rewrite.is_preferred_to(steering) => (rewrite, Some(steering)),
        _ => (fixes[0], fixes.get(1).copied()),
    });
    let in_order = chosen.sorted_by_key(|(fix, _)| &fix.name);
    in_order.map(|(fix, other)| statement(fix, other)).join("\n")
}

fn statement(entry: &Entry, other: Option<&Entry>) -> String {
    let evidence = &entry.evidence;
    let mut notes = vec![
        format!("name: {}", entry.name),
        format!(
            "{}x faster (at least {}x): {}",
            evidence.speedup,
            evidence.speedup_at_least,
            Some(entry.description())
                .filter(|it| !it.is_empty())
                .unwrap_or("as it is written".into())
        ),
    ];
    notes.extend(entry.prerequisite());
    if let Some(rewrite) = &entry.rewrite {
        let steps = rewrite.steps.iter().map(|it| format!("rule {}: {}", it.rule, it.why_valid));
        notes.extend(steps.unique());
        notes.extend(rewrite.rests_on.iter().map(|it| format!("valid only while {it}")));
    }
    notes.extend(other.map(|other| {
        let (what, form) = match other.rewrite {
            Some(_) => ("a rewrite", "export --as patch"),
            None => ("steering alone, with no change of code,", other.destination().export()),
        };
        format!("{what} is {}x faster: see {form}", other.evidence.speedup)
    }));
    notes.extend(entry.public_warnings(false).iter().map(|it| format!("warning: {}", it.message)));
    let samples =
        entry.samples.iter().filter(|it| !it.is_empty() && !entry.traffic.has_captured_values());
    notes.extend(samples.map(|sample| format!("params: {}", serde_json::json!(sample))));
    // Pasted as it is, a guess would change the application's rows.
    let mut sql = entry.tuned_sql();
    if entry.traffic.values == Values::MadeUp {
        let unguessed = without_values_of(&entry.sql, &sql);
        notes.extend((unguessed != sql).then(|| UNKNOWN_CONSTANTS.to_owned()));
        sql = unguessed;
    }
    let mut text: String =
        notes.iter().map(|note| format!("-- {}\n", note.replace(['\n', '\r'], " "))).collect();

    if entry.settings.is_empty() {
        return format!("{text}{sql};\n");
    }
    text.push_str("BEGIN;\n");
    text.extend(entry.settings.iter().map(|(name, value)| set_local(name, value) + "\n"));
    format!("{text}{sql};\nCOMMIT;\n")
}
