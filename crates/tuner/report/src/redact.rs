//! Takes the values out of a run, so that its report can be passed around.

use std::collections::HashSet;

use planwright_base::lexer::{Kind, tokens};
use planwright_model::change::{Change, Definition};
use planwright_model::redact::{Redactor, without_values};
use planwright_model::statement::Statement;
use planwright_store::gate::GateResult;
use planwright_store::{Attempt, Event, Outcome, TrialResult};

use crate::Run;

/// Whether a report shows samples, captured literals, and what plans and messages quote of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Shown,
    Hidden,
}

/// The plans of `tune` are read as they are needed, and go through [`redactor`] then.
pub(crate) fn run(run: &mut Run) {
    match run {
        Run::Tune(history) => history.statements.iter_mut().for_each(attempt),
        // These do not record which statements were captured, so each is taken to be.
        Run::Gate(record) => {
            let of = |it: &planwright_store::gate::Trace| Redactor::of_captured(&it.sql);
            let redactors = Vec::from_iter(record.traces.iter().map(of));
            gate(&mut record.result, &redactors);
            for (trace, redactor) in record.traces.iter_mut().zip(&redactors) {
                trace.sql = redactor.sql().to_owned();
                trace.plans.iter_mut().flatten().for_each(|plan| redactor.plan(plan));
            }
        }
        Run::Calibrate(record) => {
            for (noise, sql) in record.result.queries.iter_mut().zip(&mut record.sql) {
                let redactor = Redactor::of_captured(sql);
                noise.problem.iter_mut().for_each(|it| redactor.problem(it));
                *sql = redactor.sql().to_owned();
            }
        }
        Run::Bench(_) => {}
    }
}

/// A server's error quotes the value that it fails on.
pub fn without_captured_values(outcome: &Outcome) -> Outcome {
    let mut shown = outcome.clone();
    if let Some(redactor) = Redactor::if_captured(&outcome.statement) {
        shown.reason.iter_mut().chain(&mut shown.next).for_each(|it| *it = redactor.prose(it));
    }
    shown
}

/// `redactors` has one for each of the gate's statements.
pub fn gate(result: &mut GateResult, redactors: &[Redactor]) {
    gate_rows(result);
    for (query, redactor) in result.queries.iter_mut().zip(redactors) {
        query.problem.iter_mut().for_each(|it| redactor.problem(it));
        let reasons = query.lock.iter_mut().map(|it| &mut it.reason);
        // The engine names a column after its expression, with the literals.
        let columns = query.difference.iter_mut().flat_map(|it| &mut it.columns);
        reasons
            .chain(&mut query.plan_change)
            .chain(columns)
            .for_each(|it| *it = redactor.prose(it));
    }
}

/// Takes out the rows that were read from the tables.
pub fn gate_rows(result: &mut GateResult) {
    let differences = result.queries.iter_mut().flat_map(|query| &mut query.difference);
    differences.for_each(|difference| difference.examples = None);
}

/// `None` if the statement has nothing to hide. Of an unfinished one that is not known.
pub(crate) fn redactor(attempt: &Attempt) -> Option<Redactor> {
    match attempt.outcome.as_ref().map(|it| &it.statement) {
        None => Some(Redactor::of_captured("")),
        Some(statement) => for_report(statement),
    }
}

/// A report is passed around, so it also hides the samples that the user wrote.
pub(crate) fn for_report(statement: &Statement) -> Option<Redactor> {
    (statement.has_private_values() || statement.traffic.captured).then(|| Redactor::of(statement))
}

/// A change is for the whole workload, so it may hold any statement's values.
#[derive(Default)]
pub(crate) struct ChangeRedactor {
    redactors: Vec<Redactor>,
    public_literals: HashSet<String>,
}

impl ChangeRedactor {
    /// `redactor` gives `None` for a statement with nothing to hide.
    pub fn new<'a>(
        outcomes: impl IntoIterator<Item = &'a Outcome>,
        redactor: fn(&Statement) -> Option<Redactor>,
    ) -> ChangeRedactor {
        let mut all = ChangeRedactor::default();
        for Outcome { statement, .. } in outcomes {
            all.redactors.extend(redactor(statement));
            all.public_literals.extend(literals(&statement.public_sql()));
        }
        all
    }

    /// The change's SQL without its literals, if one of them may be someone's data.
    pub fn blanked(&self, change: &Change) -> Option<String> {
        let sql = change.sql();
        let has_expressions =
            matches!(change.definition, Definition::Index(_) | Definition::Extended { .. });
        let is_private = has_expressions
            && !self.redactors.is_empty()
            && literals(&sql).any(|it| !self.public_literals.contains(&it));
        is_private.then(|| without_values(&sql)).filter(|blanked| *blanked != sql)
    }

    pub fn prose(&self, message: &str) -> String {
        self.redactors.iter().fold(message.to_owned(), |text, redactor| redactor.prose(&text))
    }
}

fn literals(sql: &str) -> impl Iterator<Item = String> {
    let literals = tokens(sql).filter(|it| matches!(it.kind, Kind::String | Kind::Number));
    literals.map(|it| it.text.to_owned())
}

fn attempt(attempt: &mut Attempt) {
    // A warning may quote a value from the statistics of any statement's tables.
    if let Some(outcome) = &mut attempt.outcome {
        let redactor = Redactor::of(&outcome.statement);
        outcome.warnings.iter_mut().for_each(|it| redactor.warning(it));
    }
    let Some(redactor) = redactor(attempt) else { return };
    for event in &mut attempt.events {
        match event {
            Event::Tried { result: TrialResult::Error(text), .. }
            | Event::Compared { difference: Some(text), .. } => *text = redactor.prose(text),
            Event::Declined { problem: it, .. } => redactor.problem(it),
            _ => {}
        }
    }
    if let Some(outcome) = &mut attempt.outcome {
        let texts = outcome.reason.iter_mut().chain(&mut outcome.next).chain(&mut outcome.advice);
        let own = outcome.entry.iter_mut().chain(&mut outcome.rewritten).map(|it| &mut **it);
        let change = own.chain(&mut outcome.changed).map(|entry| &mut entry.change);
        texts.chain(change).for_each(|it| *it = redactor.prose(it));
    }
}
