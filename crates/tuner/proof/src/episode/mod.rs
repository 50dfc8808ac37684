//! One statement's search: the budget, validation, deduplication, execution and journal.
//!
//! A proposer can only offer fixes and read what came of them, so it cannot report its own result.

mod advice;
mod alone;
mod cases;
mod changes;
mod harm;
mod lane;
mod observed;
mod planned;
mod planning;
mod rewrites;
mod timing;

use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{Abilities, Analysis, BackendError, Session, Variant};
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_model::statement::Statement;
use planwright_plan::action::PlanAction;
use planwright_plan::tree::Plan;
use planwright_store::{Entry, Event, Load, TrialResult};

pub use self::alone::{Unwatched, alone};
pub use self::cases::Case;
pub use self::changes::SideEffect;
use self::harm::Guarded;
pub use self::lane::{Lane, Limits};
pub use self::planned::Planned;
use crate::journal::Journal;
use crate::options::{Deadlines, ms};
use crate::probing::Probed;
use crate::{Options, Stage, TuneError, rejection};

/// An index into [`Episode::trials`].
pub type TrialId = usize;
pub const DEFAULT: TrialId = 0;
/// Where runs have a ceiling, a plan's true rows are worth this many of them. A guess.
const OBSERVING_RUNS: f64 = 3.0;

/// A fix that was run. No other has the same text, changes and plan.
#[derive(Clone)]
pub struct Trial {
    pub planned: Planned,
    /// Its time as if the machine had been as fast as when the default ran.
    pub result: TrialResult,
    /// Whether it harms some values, or rests on another number of workers.
    pub is_barred: bool,
    observed: bool,
    fingerprint: String,
}

pub struct Episode<'a, 'j> {
    pub statement: &'a Statement,
    pub session: &'a mut dyn Session,
    pub journal: &'a mut Journal<'j>,
    pub options: Options,
    pub deadlines: Deadlines,
    /// The case in which plans are compared: the one that is slowest by default.
    pub case: Case,
    /// The default's time in each case that the server uses, or the timeout if it ran into that.
    pub defaults: Vec<(Case, f64)>,
    /// What the backend's `turns_generic` says of the default.
    pub turns_generic: Option<bool>,
    /// Taken during the proof's races.
    pub loads: Vec<Load>,
    guarded: Vec<Guarded>,
    probed: Vec<(Variant, Probed)>,
    trials: Vec<Trial>,
    best: TrialId,
    /// What explaining the default took beyond planning it. With a hundred relations, that is seconds.
    printing_ms: f64,
    /// The trials of all lanes, and those of nested episodes.
    plans: usize,
    nested_executions: u32,
    /// No trial runs longer.
    ceiling_ms: f64,
    /// The journal's number for the statement's text. Only in a nested episode is it not 0.
    own_text: usize,
    /// Those that have run. The journal numbers them from 1.
    rewrites: Vec<Rewrite>,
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
        Episode::of_text(0, statement, session, journal, options, deadlines)
    }

    fn of_text(
        own_text: usize,
        statement: &'a Statement,
        session: &'a mut dyn Session,
        journal: &'a mut Journal<'j>,
        options: Options,
        deadlines: Deadlines,
    ) -> Result<Episode<'a, 'j>, TuneError> {
        let mut episode = Episode {
            statement,
            session,
            journal,
            options,
            deadlines,
            case: Case::default(),
            defaults: Vec::new(),
            turns_generic: None,
            loads: Vec::new(),
            guarded: Vec::new(),
            probed: Vec::new(),
            trials: Vec::new(),
            best: DEFAULT,
            printing_ms: 0.0,
            plans: 0,
            nested_executions: 0,
            ceiling_ms: f64::INFINITY,
            own_text,
            rewrites: Vec::new(),
        };
        episode.time_cases()?;
        let variant = Variant::as_written(statement).with_generic(episode.case.generic);
        let start = options.clock.now();
        let plan = episode.session.explain(&variant, episode.sample())?;
        episode.printing_ms = (ms(options.clock.since(start)) - plan.planning_ms).max(0.0);
        let fix = Fix::steering(statement, PlanAction::default());
        let planned = Planned { fix, rewrite: None, variant, plan };
        let result = match episode.default_ms() {
            time if episode.default_timed_out(episode.case) => TrialResult::CutOffAtMs(time),
            time => TrialResult::Ms(time),
        };
        episode.add("default", planned, result.clone(), result)?;
        Ok(episode)
    }

    pub fn analysis(&self) -> &Analysis {
        self.session.analysis()
    }

    pub fn abilities(&self) -> &Abilities {
        self.session.steering().abilities()
    }

    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The plans that have run for the statement, whatever their text. The budget limits these.
    pub fn plans(&self) -> usize {
        self.plans
    }

    /// Those that the session does not count.
    pub fn nested_executions(&self) -> u32 {
        self.nested_executions
    }

    pub fn best(&self) -> TrialId {
        self.best
    }

    /// The next plan is timed beside the default, as if no other had run.
    pub fn forget_leader(&mut self) {
        self.best = DEFAULT;
    }

    /// The timeout, while no plan has finished.
    pub fn best_ms(&self) -> f64 {
        self.trials[self.best].result.ms().unwrap_or(self.default_ms())
    }

    pub fn search_time_left(&self) -> Duration {
        self.options.clock.until(self.deadlines.search)
    }

    pub fn is_spent(&self) -> bool {
        self.plans >= self.options.budget || self.search_time_left().is_zero()
    }

    /// Runs the plan if it is new, under a limit near the best time. `None` if the budget is spent.
    pub fn run(&mut self, proposer: &str, planned: Planned) -> Result<Option<TrialId>, TuneError> {
        let known = (self.trial_of(&planned.variant, &planned.plan))
            .filter(|&it| !planned.plans_sooner_than(&self.trials[it].planned, self.best_ms()));
        if known.is_some() || self.is_spent() {
            return Ok(known);
        }
        let (measured, result) = self.time_new(&planned.variant)?;
        self.add(proposer, planned, measured, result).map(Some)
    }

    fn trial_of(&self, variant: &Variant, plan: &Plan) -> Option<TrialId> {
        let fingerprint = plan.fingerprint();
        self.trials.iter().rposition(|trial| {
            trial.fingerprint == fingerprint
                && trial.planned.variant.differs_only_in_steering(variant)
        })
    }

    /// If that plan has run for the variant's text and changes.
    pub(crate) fn result_of(&self, variant: &Variant, plan: &Plan) -> Option<&TrialResult> {
        self.trial_of(variant, plan).map(|trial| &self.trials[trial].result)
    }

    /// The trial's plan with the rows that each node saw, the first time that they are found out.
    pub fn observe(&mut self, trial: TrialId) -> Result<Option<&Plan>, TuneError> {
        let longest_ms = OBSERVING_RUNS * self.ceiling_ms;
        let is_too_slow = self.trials[trial].result.ms().is_some_and(|ms| ms > longest_ms);
        if is_too_slow || std::mem::replace(&mut self.trials[trial].observed, true) {
            return Ok(None);
        } else if self.trials[trial].planned.plan.root.observed.is_some() {
            return Ok(Some(&self.trials[trial].planned.plan));
        }
        let (limit, sample) = (self.limit(3.0 * self.best_ms() + 50.0), self.sample());
        let variant = &self.trials[trial].planned.variant;
        if let Ok(Some(plan)) = rejection(self.session.observe(variant, sample, limit))? {
            self.keep_observed(trial, &plan)?;
        }
        Ok(Some(&self.trials[trial].planned.plan).filter(|plan| plan.root.observed.is_some()))
    }

    /// Runs the lock's fix exactly as it is.
    pub fn adopt(&mut self, entry: &Entry) -> Result<Option<TrialId>, TuneError> {
        let (fix, variant) = (entry.fix(), entry.variant().with_generic(self.case.generic));
        if entry.rewrite.is_some() {
            self.session.open(&fix)?;
        }
        let plan = self.session.explain(&variant, self.sample())?;
        self.run("locked", Planned { fix, rewrite: entry.rewrite.clone(), variant, plan })
    }

    /// Without the default's rows, only reading the statement can show that a plan cannot change them.
    /// A rule's text gives one of the answers that the statement allows, even if there are several.
    pub fn go_on_without_rows(&self, when: &str, is_by_rule: bool) -> Result<(), TuneError> {
        let analysis = self.analysis();
        let may_differ = if is_by_rule { analysis.volatile } else { analysis.rows_may_vary() };
        if self.deadlines.time_left().is_zero() || may_differ {
            return Err(self.timed_out(&format!("{when}, and its rows may depend on the plan")));
        }
        Ok(())
    }

    pub fn timed_out(&self, when: &str) -> TuneError {
        if self.deadlines.time_left().is_zero() {
            return TuneError::OutOfTime;
        }
        let seconds = self.options.timeout.as_secs_f64();
        let cause = format!("the statement hit the {seconds} s timeout {when}");
        let longer = (4.0 * seconds).ceil();
        let next =
            format!("rerun with --timeout {longer}s, or tune against a smaller copy of the data");
        BackendError::Obstructed(Problem::new(cause, next)).into()
    }

    fn add(
        &mut self,
        proposer: &str,
        planned: Planned,
        measured: TrialResult,
        result: TrialResult,
    ) -> Result<TrialId, TuneError> {
        let (id, fingerprint) = (self.trials.len(), planned.plan.fingerprint());
        self.record_if_new_rewrite(&planned)?;
        let leads = id != DEFAULT && result.ms().is_some_and(|ms| ms < self.best_ms());
        self.trials.push(Trial { planned, result, is_barred: false, observed: false, fingerprint });
        self.plans += 1;
        if leads {
            self.best = id;
        }
        let is_nested = self.own_text != 0;
        // A nested episode's default is a trial of the outer one.
        if !is_nested || id != DEFAULT {
            let planned = &self.trials[id].planned;
            let event = Event::Tried {
                text: self.text_of(id),
                proposer: proposer.to_owned(),
                action: (id != DEFAULT).then(|| planned.action().clone()),
                plan: self.journal.save_plan(&planned.plan)?,
                result: measured,
            };
            self.journal.record(event)?;
        }
        if !is_nested {
            let best_speedup = self.default_ms() / self.best_ms();
            self.journal.stage(Stage::Searching { plans: self.plans, best_speedup });
        }
        Ok(id)
    }
}
