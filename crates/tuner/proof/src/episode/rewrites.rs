//! Texts that rules have made of the statement.

use planwright_base::problem::Problem;
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_model::statement::Statement;
use planwright_plan::action::PlanAction;
use planwright_plan::hint::with_hint;
use planwright_store::Event;

use super::{Episode, Planned, TrialId};
use crate::{Options, TuneError, rejection};

/// A nested search times out at this multiple of the default's time, since no slower plan can win.
const NESTED_TIMEOUT: f64 = 1.5;
const CLOCK_MS: f64 = 50.0;

impl<'j> Episode<'_, 'j> {
    /// Adds nothing to the action: the planner's own choice of workers is part of a rewrite, and
    /// the proof checks that the win does not rest on it.
    pub fn propose_rewrite(
        &mut self,
        rewrite: &Rewrite,
        action: PlanAction,
    ) -> Result<Result<Planned, Problem>, TuneError> {
        let fix = Fix { sql: rewrite.sql.clone(), action, changes: Vec::new() };
        let explained = self.open(&fix, true).and_then(|graph| self.explain(&fix, &graph));
        let rewrite = Some(rewrite.clone());
        Ok(rejection(explained)?.map(|(variant, plan)| Planned { fix, rewrite, variant, plan }))
    }

    /// Gives `work` an episode whose statement is the trial's text. It has what is left of this
    /// one's budget and time. `None` if that text cannot be tuned by itself.
    pub fn nested<T>(
        &mut self,
        trial: TrialId,
        work: impl FnOnce(&mut Episode<'_, 'j>) -> Result<T, TuneError>,
    ) -> Result<Option<T>, TuneError> {
        let sql = with_hint(&self.trials[trial].planned.fix.sql, "");
        let (statement, text) = (Statement { sql, ..self.statement.clone() }, self.text_of(trial));
        let slowest_ms = self.defaults.iter().map(|it| it.1).fold(0.0, f64::max);
        let timeout = self.limit(NESTED_TIMEOUT * slowest_ms + CLOCK_MS);
        // Its default has run here, and is counted.
        let options = Options { budget: self.plans_left() + 1, timeout, ..self.options };
        let opened = self.session.open_nested(&statement).map_err(TuneError::from);
        let ended = opened.and_then(|mut session| {
            let (journal, deadlines) = (&mut *self.journal, self.deadlines);
            let ended =
                Episode::of_text(text, &statement, &mut *session, journal, options, deadlines)
                    .and_then(|mut nested| {
                        let ended = work(&mut nested);
                        self.plans += nested.plans - 1;
                        ended
                    });
            self.nested_executions += session.executions();
            ended
        });
        ended.map(Some).or_else(|error| error.of_statement().map(|_| None))
    }

    /// The journal's number for the trial's text.
    pub(crate) fn text_of(&self, trial: TrialId) -> usize {
        let rewrite = self.trials[trial].planned.rewrite();
        self.rewrites.iter().position(|it| Some(it) == rewrite).map_or(self.own_text, |at| at + 1)
    }

    pub(super) fn record_if_new_rewrite(&mut self, planned: &Planned) -> Result<(), TuneError> {
        if let Some(rewrite) = planned.rewrite().filter(|it| !self.rewrites.contains(it)) {
            let graph = self.session.open(&planned.fix)?.graph.clone();
            self.rewrites.push(rewrite.clone());
            let (text, rewrite) = (self.rewrites.len(), rewrite.clone());
            self.journal.record(Event::Rewritten { text, rewrite, graph })?;
        }
        Ok(())
    }
}
