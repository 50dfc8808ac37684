//! Sums up a winner's races, and turns them into the lock's entry.

use planwright_base::now;
use planwright_measure::{Arm, Race};
use planwright_model::backend::Environment;
use planwright_store::{CaseEvidence, Entry, Evidence, RowCheck, ValueCheck};

use crate::episode::{Case, DEFAULT, Episode, TrialId};
use crate::probing::Gap;
use crate::{TuneError, caveats, change, load};

/// How the winner did in one case.
pub struct Heat {
    pub case: Case,
    default_ms: f64,
    tuned_ms: f64,
    /// `None` if the hint leaves the plan as it is.
    pub race: Option<Race>,
    /// A second race, if a new connection slows the winner.
    pub on_new_connections: Option<Race>,
}

impl Heat {
    pub fn of(episode: &Episode, case: Case, race: Option<Race>) -> Heat {
        let full_run_ms = episode.default_ms_in(case);
        let raced_ms = |arm| race.as_ref().and_then(|it| it.median_ms(arm)).unwrap_or(full_run_ms);
        let mut default_ms = raced_ms(Arm::Baseline);
        if race.as_ref().is_some_and(Race::speedup_is_lower_bound) {
            // The race stopped the default early, so its one full run says more.
            default_ms = default_ms.max(full_run_ms);
        }
        Heat {
            case,
            default_ms,
            tuned_ms: raced_ms(Arm::Candidate),
            race,
            on_new_connections: None,
        }
    }

    fn speedup(&self) -> f64 {
        self.race.as_ref().map_or(1.0, |race| race.estimate.speedup)
    }

    /// For a client that keeps its connection, and for one that does not.
    fn at_least(&self) -> f64 {
        let races = self.race.iter().chain(&self.on_new_connections);
        races.map(|race| race.estimate.at_least).reduce(f64::min).unwrap_or(1.0)
    }

    fn pairs(&self) -> u32 {
        self.race.as_ref().map_or(0, |race| race.pairs.len() as u32)
    }
}

pub struct Win {
    /// The episode's own case comes first.
    pub heats: Vec<Heat>,
    /// `None` if the default timed out before it gave them, in any case.
    pub rows: Option<u64>,
    /// Why some values of the parameters were not judged. None that was is harmed.
    pub gap: Option<Gap>,
}

/// For one run of each sample.
#[derive(Clone, Copy)]
pub struct Overall {
    pub speedup: f64,
    pub at_least: f64,
}

impl Win {
    /// Those of the kind of plan that was searched on.
    fn counted(&self) -> impl Iterator<Item = &Heat> {
        self.heats.iter().filter(|heat| heat.case.generic == self.heats[0].case.generic)
    }

    fn mean(&self, of: impl Fn(&Heat) -> f64) -> f64 {
        self.counted().map(of).sum::<f64>() / self.counted().count() as f64
    }

    pub fn overall(&self) -> Overall {
        let combined = |of: fn(&Heat) -> f64| {
            self.mean(|it| it.default_ms) / self.mean(|it| it.default_ms / of(it))
        };
        Overall { speedup: combined(Heat::speedup), at_least: combined(Heat::at_least) }
    }

    fn evidence(&self, episode: &Episode) -> Evidence {
        let rounded = |value: f64| (value * 1000.0).floor() / 1000.0;
        let cases = self.heats.iter().filter(|_| self.heats.len() > 1).map(|heat| CaseEvidence {
            sample: heat.case.sample + 1,
            generic: heat.case.generic,
            default_ms: rounded(heat.default_ms),
            tuned_ms: rounded(heat.tuned_ms),
            pairs: heat.pairs(),
        });
        let mut cases: Vec<CaseEvidence> = cases.collect();
        cases.sort_by_key(|case| (case.generic, case.sample));
        Evidence {
            proven_at: now(),
            raced: String::new(),
            default_ms: rounded(self.mean(|heat| heat.default_ms)),
            tuned_ms: rounded(self.mean(|heat| heat.tuned_ms)),
            speedup: rounded(self.overall().speedup),
            speedup_at_least: rounded(self.overall().at_least),
            speedup_is_lower_bound: self
                .counted()
                .flat_map(|it| &it.race)
                .any(Race::speedup_is_lower_bound),
            pairs: self.heats[0].pairs(),
            rows: self.rows.unwrap_or(0),
            row_check: match self.rows {
                None => RowCheck::NotCompared,
                Some(_) if !episode.analysis().may_vary.is_empty() => RowCheck::MayVary,
                Some(_) => RowCheck::Same,
            },
            other_parameters: self.gap.map_or(ValueCheck::Unharmed, |_| ValueCheck::NotJudged),
            // They need a session of their own: see `judge_literals`.
            other_literals: ValueCheck::NotJudged,
            generic: self.heats[0].case.generic,
            allow_parallel: episode.options.allow_parallel,
            load: load::typical(&episode.loads),
            cases,
        }
    }

    pub fn entry(
        &self,
        episode: &mut Episode,
        winner: TrialId,
        environment: Environment,
    ) -> Result<Entry, TuneError> {
        let evidence = self.evidence(episode);
        let warnings = caveats::of_win(episode, winner, self, evidence.load)?;
        let (statement, analysis) = (episode.statement, episode.analysis());
        let (default, trial) =
            (&episode.trials()[DEFAULT].planned, &episode.trials()[winner].planned);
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
            traffic: statement.traffic.clone(),
            settings: trial.variant().settings.clone(),
            warnings,
            evidence,
            environment,
            tables: analysis.tables.clone(),
            other: Default::default(),
        }
        .sealed())
    }
}
