//! One episode whose proposer is the client.

use planwright_plan::backend::BackendError;
use planwright_plan::problem::{Problem, Warning};
use planwright_plan::statement::Statement;
use planwright_store::{Entry, Outcome, Status};
use planwright_tune::driven::{Choice, DrivenEpisode, Driver};
use planwright_tune::{Report, TuneError};
use serde_json::json;

use super::transport::Call;
use super::{Inbox, Request, Server};
use crate::problems::problem_of;
use crate::tools::{Reply, Toolbox, opening, without_comments};

pub(super) struct Client<'a> {
    server: &'a Server<'a>,
    inbox: &'a Inbox<'a>,
    /// The call that the episode's end answers: its start, `finish`, or one that ran into an error.
    waiting: Option<Call>,
    /// A start that cut this episode short.
    pub successor: Option<(Call, Statement)>,
}

impl<'a> Client<'a> {
    pub fn new(server: &'a Server, inbox: &'a Inbox, start: Call) -> Client<'a> {
        Client { server, inbox, waiting: Some(start), successor: None }
    }

    pub fn conclude(&mut self, report: &Report) {
        let Some(call) = self.waiting.take() else { return };
        match (&report.stopped, report.outcomes.first()) {
            (None, Some(outcome)) => self.tell(call, outcome),
            (stopped, _) => {
                call.refuse(&problem_of(stopped.clone().unwrap_or(TuneError::OutOfTime)))
            }
        }
    }

    fn tell(&self, call: Call, outcome: &Outcome) {
        let withhold_values = self.server.withhold_values;
        if withhold_values && may_quote_a_value(outcome) {
            let cause = "failed: the error is withheld, since it may quote a value";
            return call.refuse(&Problem::new(cause, "have the user read it in the run folder"));
        }
        let tuned_sql = |entry: &Entry| match withhold_values {
            true => without_comments(&entry.tuned_sql()),
            false => entry.tuned_sql(),
        };
        let reason = outcome.reason.clone().unwrap_or_default();
        if let Some(next) = outcome.next.as_ref().filter(|_| outcome.status != Status::Tuned) {
            return call.refuse(&Problem::new(format!("{}: {reason}", outcome.status), next));
        }
        let (entry, is_locked) = (&outcome.entry, self.server.options.lockable(outcome).is_some());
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
        // A warning may quote a value that the plan harms.
        let told = |warning: &Warning| match withhold_values {
            true => Warning::new(warning.code, warning.code.to_string()),
            false => warning.clone(),
        };
        let warnings: Vec<Warning> = outcome.warnings.iter().map(told).collect();
        text.extend(warnings.iter().map(|it| format!("\nWarning: {}", it.message)));
        let structured = json!({
            "name": outcome.statement.name,
            "status": outcome.status,
            "reason": outcome.reason,
            "warnings": warnings,
            "locked": is_locked,
            "speedup": outcome.speedup(),
            "speedup_at_least": entry.as_ref().map(|entry| entry.evidence.speedup_at_least),
            "tuned_sql": entry.as_deref().map(tuned_sql),
            "settings": entry.as_ref().map(|entry| &entry.settings),
        });
        call.answer(Reply { text, is_error: false }, Some(structured));
    }

    fn answer(&mut self, reply: Reply) {
        if let Some(call) = self.waiting.take() {
            call.answer(reply, None);
        }
    }
}

/// The database's own error, once it has had a row or a sample to read.
fn may_quote_a_value(outcome: &Outcome) -> bool {
    let has_values = outcome.statement.samples.iter().any(|sample| !sample.is_empty());
    outcome.status == Status::Failed
        && !outcome.obstructed
        && (outcome.executions > 0 || has_values)
}

impl Driver for Client<'_> {
    /// A client that starts a statement again wants a new episode, not the last one's result.
    fn identity(&self) -> String {
        format!("client {:x}", rand::random::<u128>())
    }

    fn drive(&mut self, episode: &mut DrivenEpisode) -> Result<Choice, TuneError> {
        let Server { options, withhold_values, .. } = *self.server;
        let candidates = options.budget.saturating_sub(1);
        let text =
            format!("{}\nUp to {candidates} candidates.", opening(episode, withhold_values)?);
        self.answer(Reply { text, is_error: false });
        let mut toolbox = Toolbox::new("client", candidates, withhold_values);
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
