//! Turns a win into the lock's entry.

use planwright_base::problem::Problem;
use planwright_model::backend::{BackendError, Environment};
use planwright_store::Entry;

use crate::episode::{DEFAULT, Episode, TrialId};
use crate::evidence::Win;
use crate::{TuneError, caveats, change};

impl Win {
    pub fn entry(
        &self,
        episode: &mut Episode,
        winner: TrialId,
        environment: Environment,
    ) -> Result<Entry, TuneError> {
        let [default, trial] = [DEFAULT, winner].map(|it| episode.trials()[it].planned.clone());
        if !trial.variant().differs_only_in_steering(default.variant()) {
            let cause =
                "the lock holds plans alone, and this fix has another text or needs changes";
            return Err(BackendError::from(Problem::new(cause, "make the fix by hand")).into());
        }
        let evidence = self.evidence(episode);
        let warnings = caveats::of_win(episode, winner, self, evidence.load)?;
        let (statement, analysis) = (episode.statement, episode.analysis());
        Ok(Entry {
            name: statement.name.clone(),
            key: statement.key(),
            sql: statement.sql.clone(),
            hint: trial.variant().hint.clone(),
            change: change::describe(&analysis.graph, default.plan(), trial.plan(), trial.action()),
            action: trial.action().clone(),
            fingerprint: trial.plan().fingerprint(),
            parameter_types: analysis.parameter_types.clone(),
            samples: statement.samples.clone(),
            missing_values: None,
            rewrite: None,
            traffic: statement.traffic.clone(),
            settings: trial.variant().settings.clone(),
            warnings,
            evidence,
            environment,
            tables: analysis.tables.clone(),
            files: Default::default(),
            column_types: Default::default(),
            other: Default::default(),
        }
        .with_checksum())
    }
}
