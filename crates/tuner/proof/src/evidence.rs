//! Sums up a winner's races.

use std::collections::BTreeSet;

use planwright_base::now;
use planwright_measure::{Arm, Race};
use planwright_store::{CaseEvidence, Evidence, RowCheck, ValueCheck};

use crate::episode::{Case, Episode};
use crate::load;
use crate::probing::Gap;

/// How the winner did in one case.
pub struct CaseResult {
    pub case: Case,
    pub(crate) default_ms: f64,
    pub(crate) tuned_ms: f64,
    /// `None` if the hint leaves the plan as it is.
    pub race: Option<Race>,
    /// A second race, if a new connection slows the winner.
    pub on_new_connections: Option<Race>,
}

impl CaseResult {
    pub fn of(episode: &Episode, case: Case, race: Option<Race>) -> CaseResult {
        let full_run_ms = episode.default_ms_in(case);
        let raced_ms = |arm| race.as_ref().and_then(|it| it.median_ms(arm)).unwrap_or(full_run_ms);
        let mut default_ms = raced_ms(Arm::Baseline);
        if race.as_ref().is_some_and(Race::speedup_is_lower_bound) {
            // The race stopped the default early, so its one full run says more.
            default_ms = default_ms.max(full_run_ms);
        }
        let tuned_ms = raced_ms(Arm::Candidate);
        CaseResult { case, default_ms, tuned_ms, race, on_new_connections: None }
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
    pub results: Vec<CaseResult>,
    /// `None` if the default timed out before it gave them, in any case.
    pub rows: Option<u64>,
    /// The samples on which that happened, counted from 0.
    pub uncompared: BTreeSet<usize>,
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
    fn counted(&self) -> impl Iterator<Item = &CaseResult> {
        self.results.iter().filter(|result| result.case.generic == self.results[0].case.generic)
    }

    fn mean(&self, of: impl Fn(&CaseResult) -> f64) -> f64 {
        self.counted().map(of).sum::<f64>() / self.counted().count() as f64
    }

    pub fn overall(&self) -> Overall {
        let combined = |of: fn(&CaseResult) -> f64| {
            self.mean(|it| it.default_ms) / self.mean(|it| it.default_ms / of(it))
        };
        Overall { speedup: combined(CaseResult::speedup), at_least: combined(CaseResult::at_least) }
    }

    pub(crate) fn evidence(&self, episode: &Episode) -> Evidence {
        let rounded = |value: f64| (value * 1000.0).floor() / 1000.0;
        let cases =
            self.results.iter().filter(|_| self.results.len() > 1).map(|result| CaseEvidence {
                sample: result.case.sample + 1,
                generic: result.case.generic,
                default_ms: rounded(result.default_ms),
                tuned_ms: rounded(result.tuned_ms),
                pairs: result.pairs(),
            });
        let mut cases: Vec<CaseEvidence> = cases.collect();
        cases.sort_by_key(|case| (case.generic, case.sample));
        let mut races = self.counted().flat_map(|it| &it.race);
        Evidence {
            proven_at: now(),
            raced: String::new(),
            default_ms: rounded(self.mean(|result| result.default_ms)),
            tuned_ms: rounded(self.mean(|result| result.tuned_ms)),
            speedup: rounded(self.overall().speedup),
            speedup_at_least: rounded(self.overall().at_least),
            speedup_is_lower_bound: races.any(Race::speedup_is_lower_bound),
            pairs: self.results[0].pairs(),
            rows: self.rows.unwrap_or(0),
            row_check: match self.rows {
                None => RowCheck::NotCompared,
                Some(_) if !episode.analysis().may_vary.is_empty() => RowCheck::MayVary,
                Some(_) => RowCheck::Same,
            },
            other_parameters: self.gap.map_or(ValueCheck::Unharmed, |_| ValueCheck::NotJudged),
            // They need a session of their own: see `judge_literals`.
            other_literals: ValueCheck::NotJudged,
            generic: self.results[0].case.generic,
            allow_parallel: episode.options.allow_parallel,
            load: load::typical(&episode.loads),
            cases,
        }
    }
}
