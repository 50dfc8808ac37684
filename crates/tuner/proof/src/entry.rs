//! Turns a win into the lock's entry.

use planwright_base::problem::Problem;
use planwright_measure::TIE;
use planwright_model::backend::{BackendError, Environment, Variant};
use planwright_plan::hint::with_hint;
use planwright_plan::steps::steps;
use planwright_store::{Entry, TrialResult};

use crate::change::{Timed, credited};
use crate::episode::{DEFAULT, Episode, Planned, TrialId};
use crate::evidence::Win;
use crate::{TuneError, caveats, change, validity};

/// A slower winner is not run again to count its rows, so `check` allows it no change at all.
const MAX_COUNTED_MS: f64 = 750.0;

impl Win {
    pub fn entry(
        &self,
        episode: &mut Episode,
        winner: TrialId,
        environment: Environment,
    ) -> Result<Entry, TuneError> {
        let [default, trial] = [DEFAULT, winner].map(|it| episode.trials()[it].planned.clone());
        if !trial.variant().has_text_of(default.variant()) && trial.rewrite().is_none() {
            let cause = "the lock holds no text but a rule's";
            return Err(BackendError::from(Problem::new(cause, "make the fix by hand")).into());
        }
        let evidence = self.evidence(episode);
        let warnings = caveats::of_win(episode, winner, self, evidence.load)?;
        let after = Timed { plan: &trial, ms: self.results[0].tuned_ms };
        let change = match trial.rewrite() {
            Some(_) => steering_of_rewrite(episode, after)?,
            // More memory can speed the same plan up.
            None if !trial.variant().changes.is_empty()
                && trial.plan().fingerprint() == default.plan().fingerprint() =>
            {
                String::new()
            }
            None if !trial.variant().changes.is_empty() => {
                let graph = &episode.analysis().graph;
                change::of_plans(graph, default.plan(), trial.plan(), trial.action())
            }
            None => {
                let graph = episode.analysis().graph.clone();
                let before = Timed { plan: default.plan(), ms: self.results[0].default_ms };
                change::of_steering(credited(episode, &graph, before, after)?, trial.action())
            }
        };
        if after.ms < MAX_COUNTED_MS {
            episode.observe(winner)?;
        }
        let observed = episode.trials()[winner].planned.plan().clone();
        let steps = steps(&episode.session.open(trial.fix())?.graph, &observed);
        let (statement, analysis) = (episode.statement, episode.analysis());
        let entry = Entry {
            name: statement.name.clone(),
            key: statement.key(),
            sql: statement.sql.clone(),
            hint: trial.variant().hint.clone(),
            change,
            action: trial.action().clone(),
            fingerprint: trial.plan().fingerprint(),
            steps,
            parameter_types: analysis.parameter_types.clone(),
            samples: statement.samples.clone(),
            missing_values: None,
            rewrite: trial.rewrite().cloned(),
            needs: trial.variant().changes.clone(),
            traffic: statement.traffic.clone(),
            settings: trial.variant().settings.clone(),
            warnings,
            evidence,
            environment,
            tables: analysis.tables.clone(),
            files: Default::default(),
            column_types: Default::default(),
            other: Default::default(),
        };
        let column_types = validity::column_types(episode.session.semantics(), &entry)?;
        Ok(Entry { column_types, ..entry }.with_checksum())
    }
}

/// What the steering does to the rewrite's own plan, in words. Empty if there is none.
fn steering_of_rewrite(episode: &mut Episode, after: Timed<&Planned>) -> Result<String, TuneError> {
    let steered = after.plan;
    if steered.action().hints() == 0 {
        return Ok(String::new());
    }
    let Variant { sql, generic, changes, .. } = steered.variant().clone();
    let bare = Variant { sql: with_hint(&sql, ""), generic, changes, ..Variant::default() };
    let before = episode.session.explain(&bare, episode.sample())?;
    let graph = episode.session.open(steered.fix())?.graph.clone();
    let ms = episode.result_of(&bare, &before).and_then(TrialResult::ms);
    credited(
        episode,
        &graph,
        Timed { plan: &before, ms: ms.unwrap_or(TIE * TIE * after.ms) },
        after,
    )
}
