//! One statement's search: the budget, validation, deduplication, execution and journal.
//!
//! A proposer can only offer actions and read what came of them, so it cannot report its own result.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use planwright_measure::TIE;
use planwright_plan::action::PlanAction;
use planwright_plan::backend::{Analysis, BackendError, Session, Variant};
use planwright_plan::effect;
use planwright_plan::problem::Problem;
use planwright_plan::statement::{Sample, Statement};
use planwright_plan::tree::Plan;
use planwright_store::{Event, TrialResult};

use crate::journal::{Journal, Stage};
use crate::options::{Deadlines, from_ms, ms};
use crate::{Options, TuneError};

/// A default plan faster than this is timed again, because its first run may have been cold.
const RETIME_UNDER_MS: f64 = 2000.0;
const WORKERS_SETTING: &str = "max_parallel_workers_per_gather";

/// An index into [`Episode::trials`].
pub(crate) type TrialId = usize;
pub(crate) const DEFAULT: TrialId = 0;

/// A distinct plan that was run.
pub(crate) struct Trial {
    /// Empty for the default, even if the statement has a hint of its own.
    pub action: PlanAction,
    pub variant: Variant,
    /// Has observed rows once [`Episode::observe`] has succeeded.
    pub plan: Plan,
    pub result: TrialResult,
    observed: bool,
}

pub(crate) enum Evaluation {
    /// The action is invalid, cannot be planned, or asks for more than the user allows. The
    /// journal has the reason.
    Declined,
    /// The plan ran, now or earlier. `unmet` is what it does not follow of the action.
    Planned {
        trial: TrialId,
        unmet: Vec<String>,
    },
    BudgetSpent,
}

pub(crate) struct Episode<'a, 'j> {
    pub statement: &'a Statement,
    pub(crate) session: &'a mut dyn Session,
    pub(crate) journal: &'a mut Journal<'j>,
    pub options: Options,
    pub deadlines: Deadlines,
    /// The sample on which plans are compared: the one that is slowest by default.
    pub sample: usize,
    /// The default's time for each sample.
    pub default_ms: Vec<f64>,
    trials: Vec<Trial>,
    by_fingerprint: HashMap<String, TrialId>,
    best: TrialId,
}

impl<'a, 'j> Episode<'a, 'j> {
    /// Measures the default plan.
    pub fn start(
        session: &'a mut dyn Session,
        journal: &'a mut Journal<'j>,
        options: Options,
        deadlines: Deadlines,
    ) -> Result<Episode<'a, 'j>, TuneError> {
        let statement = journal.statement;
        let graph = session.analysis().graph.clone();
        journal.record(Event::Started { name: statement.name.clone(), graph })?;
        journal.stage(Stage::MeasuringDefault);
        let mut episode = Episode {
            statement,
            session,
            journal,
            options,
            deadlines,
            sample: 0,
            default_ms: Vec::new(),
            trials: Vec::new(),
            by_fingerprint: HashMap::new(),
            best: DEFAULT,
        };
        let variant = Variant::as_written(statement);
        for (index, sample) in statement.samples.iter().enumerate() {
            let time = episode.time_default(&variant, sample).map_err(|error| match error {
                TuneError::Backend(BackendError::Rejected { problem, offset })
                    if !sample.is_empty() =>
                {
                    let problem = problem.at(format_args!("sample {}", index + 1));
                    BackendError::Rejected { problem, offset }.into()
                }
                other => other,
            })?;
            episode.default_ms.push(time);
            if time > episode.default_ms[episode.sample] {
                episode.sample = index;
            }
        }
        let plan = episode.session.explain(&variant, episode.sample())?;
        let result = TrialResult::Ms(episode.default_ms[episode.sample]);
        let action = PlanAction::default();
        episode.add("default", Trial { action, variant, plan, result, observed: false })?;
        Ok(episode)
    }

    pub fn analysis(&self) -> &Analysis {
        self.session.analysis()
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    pub fn best(&self) -> TrialId {
        self.best
    }

    pub fn best_ms(&self) -> f64 {
        self.trials[self.best].result.ms().unwrap_or(f64::INFINITY)
    }

    pub fn is_spent(&self) -> bool {
        self.trials.len() >= self.options.budget || Instant::now() >= self.deadlines.search
    }

    /// Plans the action and, if the plan is new, runs it once under a limit near the best time.
    pub fn evaluate(
        &mut self,
        proposer: &str,
        action: &PlanAction,
    ) -> Result<Evaluation, TuneError> {
        if self.is_spent() {
            return Ok(Evaluation::BudgetSpent);
        }
        let (action, variant, plan) = match self.plan_within_means(action)? {
            Ok(planned) => planned,
            Err(problem) => {
                let (proposer, action) = (proposer.to_owned(), action.clone());
                self.journal.record(Event::Declined { proposer, action, problem })?;
                return Ok(Evaluation::Declined);
            }
        };
        let unmet = effect::unmet(&action, &self.analysis().graph, &plan);
        if let Some(&trial) = self.by_fingerprint.get(&plan.fingerprint()) {
            return Ok(Evaluation::Planned { trial, unmet });
        }
        let limit = self.limit(1.2 * self.best_ms() + 5.0);
        let result = match rejection(self.session.time(&variant, self.sample(), limit))? {
            Ok(Some(time)) => TrialResult::Ms(ms(time)),
            Ok(None) => TrialResult::CutOffAtMs(ms(limit)),
            Err(problem) => TrialResult::Error(problem.cause),
        };
        let trial = self.add(proposer, Trial { action, variant, plan, result, observed: false })?;
        Ok(Evaluation::Planned { trial, unmet })
    }

    /// The trial's plan with the rows that each node saw. `None` if it is too slow to find out.
    pub fn observe(&mut self, trial: TrialId) -> Result<Option<&Plan>, TuneError> {
        if !self.trials[trial].observed {
            self.trials[trial].observed = true;
            let limit = self.limit(3.0 * self.best_ms() + 50.0);
            let seen = self.session.observe(&self.trials[trial].variant, self.sample(), limit);
            let fingerprint = self.trials[trial].plan.fingerprint();
            if let Ok(Some(plan)) = rejection(seen)?
                && plan.fingerprint() == fingerprint
            {
                let name = self.journal.save_plan(&plan)?;
                self.journal.record(Event::Observed { fingerprint, plan: name })?;
                self.trials[trial].plan = plan;
            }
        }
        Ok(Some(&self.trials[trial].plan).filter(|plan| plan.root.observed.is_some()))
    }

    fn sample(&self) -> &'a Sample {
        &self.statement.samples[self.sample]
    }

    fn limit(&self, wanted_ms: f64) -> Duration {
        from_ms(wanted_ms.min(ms(self.options.timeout))).min(self.deadlines.time_left())
    }

    fn time_default(&mut self, variant: &Variant, sample: &Sample) -> Result<f64, TuneError> {
        let Some(first) = self.session.time(variant, sample, self.limit(f64::INFINITY))? else {
            return Err(self.timed_out("on its default plan, so there is no baseline"));
        };
        if ms(first) > RETIME_UNDER_MS {
            return Ok(ms(first));
        }
        let second = self.session.time(variant, sample, self.limit(ms(first) + 50.0))?;
        Ok(ms(second.map_or(first, |second| second.min(first))))
    }

    pub fn timed_out(&self, when: &str) -> TuneError {
        if self.deadlines.time_left().is_zero() {
            return TuneError::OutOfTime;
        }
        let seconds = self.options.timeout.as_secs_f64();
        TuneError::Backend(BackendError::Obstructed(Problem::new(
            format!("the statement hit the {seconds} s timeout {when}"),
            format!(
                "rerun with --timeout {}s, or tune against a smaller copy of the data",
                (4.0 * seconds).ceil()
            ),
        )))
    }

    /// Plans the action, adding the settings that keep it to the default's means.
    fn plan_within_means(
        &mut self,
        action: &PlanAction,
    ) -> Result<Result<(PlanAction, Variant, Plan), Problem>, TuneError> {
        let default = &self.trials[DEFAULT].plan;
        let (most_workers, default_has_jit) = (default.workers(), default.jit);
        let mut action = action.clone();
        loop {
            let planned = match self.session.steer(&action) {
                Ok(variant) => rejection(self.session.explain(&variant, self.sample()))?
                    .map(|plan| (variant, plan)),
                Err(problem) => Err(problem),
            };
            let (variant, plan) = match planned {
                Ok(planned) => planned,
                Err(problem) => return Ok(Err(problem)),
            };
            let is_open = |setting: &str| !action.settings.contains_key(setting);
            if plan.workers() > most_workers && !self.options.allow_parallel {
                if !is_open(WORKERS_SETTING) {
                    let cause = "the plan uses more parallel workers than the default";
                    return Ok(Err(Problem::new(cause, "ask for fewer, or pass --allow-parallel")));
                }
                action = action.with_setting(WORKERS_SETTING, f64::from(most_workers));
            } else if plan.jit && !default_has_jit && is_open("jit") {
                // A hint's penalty inflates the cost, which sets off a compilation of no use.
                action = action.with_setting("jit", false);
            } else {
                return Ok(Ok((action, variant, plan)));
            }
        }
    }

    fn add(&mut self, proposer: &str, trial: Trial) -> Result<TrialId, TuneError> {
        let id = self.trials.len();
        let plan = self.journal.save_plan(&trial.plan)?;
        self.journal.record(Event::Tried {
            proposer: proposer.to_owned(),
            action: (id != DEFAULT).then(|| trial.action.clone()),
            plan,
            result: trial.result.clone(),
        })?;
        self.by_fingerprint.insert(trial.plan.fingerprint(), id);
        // In a tie the earlier plan stays, since simpler actions are proposed first.
        let leads = id != DEFAULT && trial.result.ms().is_some_and(|ms| ms * TIE < self.best_ms());
        self.trials.push(trial);
        if leads {
            self.best = id;
        }
        let best_speedup = self.default_ms[self.sample] / self.best_ms();
        self.journal.stage(Stage::Searching { plans: self.trials.len(), best_speedup });
        Ok(id)
    }
}

/// An error that one plan raises rules out that plan, not the statement.
fn rejection<T>(result: Result<T, BackendError>) -> Result<Result<T, Problem>, TuneError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(BackendError::Rejected { problem, .. }) => Ok(Err(problem)),
        Err(other) => Err(other.into()),
    }
}
