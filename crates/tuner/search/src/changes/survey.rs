//! Finds the statements that changes can be judged against.

use itertools::Itertools;
use planwright_base::lexer::code_tokens;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::pattern::Pattern;
use planwright_model::statement::Statement;
use planwright_model::text::spliced;
use planwright_model::write::Write;
use planwright_proof::TuneError;
use planwright_store::{Lock, Outcome, Status};

use super::lab::Lab;
use super::subject::{OWN, Subject};

pub(super) struct Survey<'a> {
    /// The costliest first.
    pub subjects: Vec<Subject<'a>>,
    /// Those that cannot be run, other than writes.
    pub left_out: Vec<&'a Statement>,
    pub warning: Option<Warning>,
}

/// What runs for each outcome. A queue's `FOR UPDATE` is refused, but an index can slow it like any
/// other statement, so it is judged without that clause.
pub(super) fn stand_ins(outcomes: &[Outcome]) -> Vec<Statement> {
    let stand_in = |Outcome { statement, status, .. }: &Outcome| match status {
        Status::Refused => {
            Statement { sql: without_row_locks(&statement.sql), ..statement.clone() }
        }
        _ => statement.clone(),
    };
    outcomes.iter().map(stand_in).collect()
}

fn without_row_locks(sql: &str) -> String {
    let tokens = code_tokens(sql).collect_vec();
    let is = |at: usize, words: &[&str]| {
        tokens.get(at).is_some_and(|it| words.iter().any(|word| it.text.eq_ignore_ascii_case(word)))
    };
    let starts = (0..tokens.len())
        .filter(|&at| is(at, &["for"]) && is(at + 1, &["update", "share", "no", "key"]));
    let clauses = starts.map(|at| {
        let end =
            (at + 1..tokens.len()).find(|&it| is(it, &[")", "limit", "offset", "fetch", "for"]));
        (tokens[at].start..end.map_or(sql.len(), |it| tokens[it].start), "")
    });
    spliced(sql, clauses)
}

/// `lock` is as it was before this run.
pub(super) fn survey<'a>(
    lab: &mut Lab,
    statements: &'a [Statement],
    outcomes: &[Outcome],
    lock: &Lock,
) -> Result<Survey<'a>, TuneError> {
    let (mut subjects, mut left_out, mut unfaithful) = (Vec::new(), Vec::new(), Vec::new());
    for (at, (statement, outcome)) in statements.iter().zip(outcomes).enumerate() {
        if lab.options.clock.now() >= lab.end {
            return Err(TuneError::OutOfTime);
        } else if Write::of(Pattern::of(&statement.sql).code()).is_some() {
            continue;
        }
        let was_refused = outcome.status == Status::Refused;
        let is_broken = outcome.status == Status::Failed && !outcome.obstructed;
        if is_broken
            || statement.defect.is_some()
            || (was_refused && statement.sql == outcome.statement.sql)
        {
            left_out.push(statement);
            continue;
        }
        let locked = lock.find(lab.site.database.environment(), &statement.key());
        let mut look = || {
            let mut subject = Subject::new(lab.site.database, (at, statement), outcome, locked)?;
            if let Some(sandbox) = &mut lab.site.sandbox {
                let there = subject
                    .default_plans(sandbox.backend())
                    .or_else(|it| it.of_statement().map(|_| Vec::new()))?;
                subject.is_faithful = subject.default_plans(lab.site.database)? == there;
            }
            subject.may_gain &=
                subject.is_faithful && !was_refused && outcome.status != Status::Nondeterministic;
            Ok(subject)
        };
        match look().map(Some).or_else(|it: TuneError| it.of_statement().map(|_| None))? {
            Some(subject) => {
                unfaithful.extend((!subject.is_faithful).then_some(&statement.name));
                subjects.push(subject);
            }
            None => left_out.push(statement),
        }
    }
    let warning = (!unfaithful.is_empty()).then(|| {
        let message = format!(
            "the sandbox does not plan {} as the database does, so no change is proven for them; \
             make a new sandbox, on a server with the same settings",
            unfaithful.iter().join(", ")
        );
        Warning::new(WarningCode::SandboxDiffers, message)
    });
    let cost = |it: &Subject| it.weight() * it.texts[OWN].proven_ms.unwrap_or(f64::INFINITY);
    subjects.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    Ok(Survey { subjects, left_out, warning })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_locking_clauses_are_taken_out() {
        for (sql, expected) in [
            (
                "SELECT 1 FROM t FOR NO KEY UPDATE OF t SKIP LOCKED LIMIT 1",
                "SELECT 1 FROM t LIMIT 1",
            ),
            ("SELECT * FROM (TABLE t for share) s FOR UPDATE", "SELECT * FROM (TABLE t ) s "),
            ("SELECT substring('FOR UPDATE' FOR 2)", "SELECT substring('FOR UPDATE' FOR 2)"),
        ] {
            assert_eq!(without_row_locks(sql), expected);
        }
    }
}
