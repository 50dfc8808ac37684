//! One episode whose proposer is the client.

use planwright_base::problem::{Problem, Warning};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_proof::TuneError;
use planwright_search::Report;
use planwright_search::driven::{Choice, DrivenEpisode, Driver};
use planwright_store::{Entry, Outcome, Status};
use serde_json::json;

use super::transport::Call;
use super::{Inbox, Request, Server};
use crate::problems::problem_of;
use crate::tools::{Disclosure, Reply, Toolbox, opening};

pub(super) struct Client<'a> {
    server: &'a Server<'a>,
    inbox: &'a Inbox<'a>,
    /// The call that the episode's end answers: its start, `finish`, or one that ran into an error.
    waiting: Option<Call>,
    /// Known once the episode has begun.
    disclosure: Option<Disclosure>,
    /// A start that cut this episode short.
    pub successor: Option<(Call, Box<Statement>)>,
}

impl<'a> Client<'a> {
    pub fn new(server: &'a Server, inbox: &'a Inbox, start: Call) -> Client<'a> {
        Client { server, inbox, waiting: Some(start), disclosure: None, successor: None }
    }

    pub fn conclude(&mut self, report: &Report, backend: &mut dyn Backend) {
        let Some(call) = self.waiting.take() else { return };
        match (&report.stopped, report.outcomes.first()) {
            (None, Some(outcome)) => self.tell(call, outcome, backend),
            (stopped, _) => {
                call.refuse(&problem_of(stopped.clone().unwrap_or(TuneError::OutOfTime)))
            }
        }
    }

    fn tell(&self, call: Call, outcome: &Outcome, backend: &mut dyn Backend) {
        let statement = &outcome.statement;
        let from_text = || Disclosure::of_text(statement, self.server.withhold_values);
        let disclosure = self.disclosure.clone().unwrap_or_else(from_text);
        let is_clients_own = self.server.statements.iter().all(|it| it.sql != statement.sql);
        let hides_a_literal = !is_clients_own && disclosure.hides_a_literal(&statement.sql);
        if may_quote_a_value(outcome, hides_a_literal, backend) {
            let cause = "failed: the error is withheld, since it may quote a value";
            return call.refuse(&Problem::new(cause, "have the user read it in the run folder"));
        }
        let tuned_sql = |entry: &Entry| match is_clients_own {
            true => entry.tuned_sql(),
            false => disclosure.sql(&entry.tuned_sql()),
        };
        let reason = outcome.reason.clone().unwrap_or_default();
        if let Some(next) = outcome.next.as_ref().filter(|_| outcome.status != Status::Tuned) {
            return call.refuse(&Problem::new(format!("{}: {reason}", outcome.status), next));
        }
        let (entry, is_locked) =
            (outcome.fastest(), self.server.options.lockable(outcome).is_some());
        let mut text = match entry {
            Some(entry) => format!(
                "Proven: tuned, {:.2}x faster and at least {:.2}x. {}\n{}",
                entry.evidence.speedup,
                entry.evidence.speedup_at_least,
                if is_locked { "Locked:" } else { "Not locked:" },
                tuned_sql(entry)
            ),
            None => format!("The default is kept: {reason}."),
        };
        // A warning's message may quote a value.
        let told = |warning: &Warning| Warning::new(warning.code, warning.code.to_string());
        let warnings: Vec<Warning> = outcome.warnings.iter().map(told).collect();
        text.extend(warnings.iter().map(|it| format!("\nWarning: {}", it.message)));
        let structured = json!({
            "name": outcome.statement.name,
            "status": outcome.status,
            "reason": outcome.reason,
            "warnings": warnings,
            "locked": is_locked,
            "speedup": outcome.speedup(),
            "speedup_at_least": entry.map(|entry| entry.evidence.speedup_at_least),
            "tuned_sql": entry.map(tuned_sql),
            "settings": entry.map(|entry| &entry.settings),
        });
        call.answer(Reply { text, is_error: false }, Some(structured));
    }

    fn answer(&mut self, reply: Reply) {
        if let Some(call) = self.waiting.take() {
            call.answer(reply, None);
        }
    }
}

/// The database's error can quote a sample, or any row once it plans: it calls stable functions then.
/// Only one that the statement's text alone raises is free of both.
fn may_quote_a_value(outcome: &Outcome, hides_a_literal: bool, backend: &mut dyn Backend) -> bool {
    let is_from_database = outcome.status == Status::Failed
        && !outcome.obstructed
        && outcome.statement.defect.is_none();
    let mut is_from_text = || {
        outcome.executions == 0
            && matches!(backend.open(&outcome.statement), Err(BackendError::Rejected { .. }))
    };
    is_from_database && (hides_a_literal || !is_from_text())
}

impl Driver for Client<'_> {
    /// A client that starts a statement again wants a new episode, not the last one's result.
    fn identity(&self) -> String {
        format!("client {:x}", rand::random::<u128>())
    }

    fn drive(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError> {
        let Server { options, withhold_values, .. } = *self.server;
        let candidates = options.budget.saturating_sub(1);
        let disclosure = self.disclosure.insert(Disclosure::of(episode, withhold_values)?).clone();
        let text = format!("{}\nUp to {candidates} candidates.", opening(episode, &disclosure)?);
        self.answer(Reply { text, is_error: false });
        let mut toolbox = Toolbox::new("client", candidates, disclosure);
        loop {
            let call = match self.inbox.next() {
                Request::Tool(call) => self.waiting.insert(call),
                Request::Start(call, statement) => {
                    self.successor = Some((call, statement));
                    break;
                }
                Request::Closed => break,
                Request::Interrupted => return Err(BackendError::Interrupted.into()),
            };
            let reply = toolbox.call(episode, &call.name, Ok(call.arguments.take()))?;
            if toolbox.has_ended() {
                let pick = toolbox.pick(episode);
                let reason = pick.reason("the client");
                return Ok(Choice { plans: vec![pick.plan()], reason, ..Choice::default() });
            }
            self.answer(reply);
        }
        Ok(Choice { reason: Some("the client did not finish".to_owned()), ..Choice::default() })
    }
}
