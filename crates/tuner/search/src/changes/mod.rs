//! The advisor: finds indexes, statistics and settings for a workload, by making them and measuring.
//!
//! It screens each statement's proposals, chooses a set for the workload, and proves that set
//! against every statement.

mod choose;
mod findings;
mod lab;
mod merge;
mod pick;
mod races;
mod screen;
mod site;
mod subject;
mod survey;
mod verdict;
mod writes;

use std::collections::BTreeMap;
use std::time::Instant;

use planwright_base::problem::{Warning, WarningCode};
use planwright_model::backend::{Backend, Wanted};
use planwright_model::change::Change;
use planwright_model::sandbox::Sandbox;
use planwright_model::statement::Statement;
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_store::{ChangeSet, Entry, Lock, Outcome, ProvenChange};

use self::choose::Chooser;
use self::lab::{Lab, Set};
use self::screen::{Screen, Screened};
use self::site::Site;
use self::subject::Subject;
use self::survey::{Survey, stand_ins, survey};
use self::verdict::{Judge, Passed};
use self::writes::Writes;

/// The shares of the advisor's time after which screening and choosing end. The proof has the rest. Guesses.
const SCREENING_SHARE: f64 = 0.35;
const CHOOSING_SHARE: f64 = 0.5;

#[derive(Default)]
pub struct Advisor<'a> {
    /// Without one, only settings are tried, and the other proposals are listed as untested.
    pub sandbox: Option<&'a mut dyn Sandbox>,
    /// They run on the sandbox alone.
    pub writes: &'a [Statement],
    pub max_index_bytes: Option<u64>,
    pub max_work_memory: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Advice {
    pub set: ChangeSet,
    /// The recommended set and its fixes, without what only an unverified fix needs. The fixes go by the statement's place.
    pub lockable_changes: Vec<ProvenChange>,
    pub lockable_fixes: BTreeMap<usize, Entry>,
    /// Those that were measured to do harm, which an earlier run may have locked.
    pub harmful: Vec<Change>,
    /// What ended the search for other fixes, after the recommended set was proven.
    pub stopped: Option<TuneError>,
    /// The fixes that need the recommended set, by the statement's place.
    recommended: BTreeMap<usize, Entry>,
    others: BTreeMap<usize, Entry>,
}

impl Advisor<'_> {
    /// Adds to each outcome the fixes that need changes. `lock` is as it was before this run.
    pub(crate) fn advise(
        mut self,
        database: &mut dyn Backend,
        outcomes: &mut [Outcome],
        lock: &Lock,
        (options, end): (Options, Instant),
        watcher: &mut dyn Watcher,
    ) -> Result<Advice, TuneError> {
        let site = Site::new(database, self.sandbox.take().map(|it| it as _));
        let (mut lab, statements) = (Lab::new(site, options, end), stand_ins(outcomes));
        if let Some(first) = statements.first().filter(|_| lab.site.sandbox.is_some()) {
            watcher.stage(first, Stage::EnteringSandbox);
        }
        let (mut advice, is_complete) =
            match in_time(survey(&mut lab, &statements, outcomes, lock))? {
                Some(survey) => self.find(&mut lab, survey, outcomes, watcher)?,
                None => (Advice::default(), false),
            };
        if let Some(sandbox) = &mut lab.site.sandbox {
            advice.set.sandbox = Some(sandbox.backend().environment().database.clone());
            let message = "the search for changes was cut short, and only what was proven is offered; raise --time";
            advice
                .set
                .warnings
                .extend((!is_complete).then(|| Warning::new(WarningCode::OutOfTime, message)));
        }
        for (at, outcome) in outcomes.iter_mut().enumerate() {
            let fixes = [advice.recommended.remove(&at), advice.others.remove(&at)];
            outcome.executions += lab.executions.get(&at).unwrap_or(&0);
            findings::conclude(&lab, outcome, fixes);
        }
        Ok(advice)
    }

    /// Also tells whether there was time for all of it.
    fn find(
        &self,
        lab: &mut Lab,
        mut survey: Survey,
        outcomes: &[Outcome],
        watcher: &mut dyn Watcher,
    ) -> Result<(Advice, bool), TuneError> {
        let (clock, end) = (lab.options.clock, lab.end);
        let (start, time) = (clock.now(), clock.until(end));
        lab.end = start + time.mul_f64(SCREENING_SHARE);
        let (mut screened, mut is_complete) = self.screen(lab, &mut survey.subjects, watcher)?;

        lab.end = start + time.mul_f64(CHOOSING_SHARE);
        let (subjects, max_bytes) = (&survey.subjects, self.max_index_bytes.unwrap_or(u64::MAX));
        subjects.iter().take(1).for_each(|it| watcher.stage(it.statement, Stage::Choosing));
        let mut chooser =
            Chooser { lab, subjects, max_bytes, set: Set::new(), obstacles: BTreeMap::new() };
        is_complete &= in_time(chooser.choose(&screened.useful()))?.is_some();
        let Chooser { set, obstacles, .. } = chooser;

        lab.end = end;
        let mut writes = Writes { statements: self.writes, ..Writes::default() };
        let mut judge = Judge::new(lab, subjects, obstacles, watcher);
        let proven = in_time(prove(&mut judge, &mut writes, &survey, set, None))?;
        is_complete &= proven.is_some() && !judge.was_cut_short;
        let (changes, passed) = proven.unwrap_or_default();
        judge.announce(&passed);
        let mut advice = Advice::default();
        let mut lockable = (changes.clone(), passed.fixes.clone());
        if !judge.lab.options.lock_unverified && passed.fixes.values().any(|it| !it.is_verified()) {
            // What is left must do no harm by itself.
            let obstacles = judge.obstacles.clone();
            judge.takes_unverified = false;
            let verified =
                in_time(prove(&mut judge, &mut writes, &survey, passed.set.clone(), None))?;
            lockable =
                verified.map(|(changes, passed)| (changes, passed.fixes)).unwrap_or_default();
            (judge.takes_unverified, judge.obstacles) = (true, obstacles);
        }
        (advice.lockable_changes, advice.lockable_fixes) = lockable;
        for subject in subjects.iter().filter(|it| it.may_gain) {
            let open = judge.open_to(subject, &screened.useful(), &passed);
            let other = judge
                .lab
                .alternative(subject, &open, max_bytes)
                .and_then(|set| prove(&mut judge, &mut writes, &survey, set, Some(subject.at)));
            match other {
                Ok((more, other)) => {
                    judge.announce(&other);
                    advice.others.extend(other.fixes);
                    findings::add_others(&mut advice.set.other_changes, more, &changes);
                }
                Err(error) => {
                    advice.stopped = error.of_statement().err();
                    break;
                }
            }
        }

        let obstacles = judge.obstacles;
        advice.set.changes = changes;
        (advice.set.rejected, advice.harmful) =
            findings::rejected(lab, &screened, &obstacles, &advice.set, subjects);
        if !is_complete {
            let unproven = screened.gains.iter().filter(|it| !obstacles.contains_key(&it.1));
            screened.untested.extend(unproven.map(|&(at, id)| (at, lab.candidates[id].clone())));
        }
        advice.set.untested = findings::untested(&screened, outcomes, &passed);
        advice.set.effects = findings::effects(subjects, outcomes, &passed);
        advice.set.warnings.extend(survey.warning.clone());
        advice.recommended = passed.fixes;
        Ok((advice, is_complete))
    }

    /// Also tells whether every statement had its turn.
    fn screen(
        &self,
        lab: &mut Lab,
        subjects: &mut [Subject],
        watcher: &mut dyn Watcher,
    ) -> Result<(Screened, bool), TuneError> {
        let (mut found, clock, count) = (Screened::default(), lab.options.clock, subjects.len());
        let wanted =
            Wanted { kinds: lab.options.fixes, max_work_memory: self.max_work_memory, limit: None };
        for (done, subject) in subjects.iter_mut().enumerate().filter(|it| it.1.may_gain) {
            watcher.stage(subject.statement, Stage::TryingChanges);
            // The costliest come first, and get twice an equal share.
            let until = clock.now() + clock.until(lab.end).mul_f64(2.0 / (count - done + 1) as f64);
            in_time(Screen { lab, found: &mut found, wanted, until }.statement(subject))?;
            if clock.now() >= lab.end {
                return Ok((found, false));
            }
        }
        Ok((found, true))
    }
}

/// Against the statements, and then against the writes, which leave dead rows behind.
fn prove(
    judge: &mut Judge,
    writes: &mut Writes,
    survey: &Survey,
    set: Set,
    only: Option<usize>,
) -> Result<(Vec<ProvenChange>, Passed), TuneError> {
    let mut passed = judge.judge(set, only)?;
    writes.measure(judge.lab, &passed.set)?;
    let too_dear = writes.too_dear(judge.lab, &survey.subjects, &passed.set)?;
    if !too_dear.is_empty() {
        passed.set.retain(|id| !too_dear.contains_key(id));
        judge.obstacles.extend(too_dear);
        passed = judge.judge(passed.set, only)?;
    }
    Ok((findings::proven(judge.lab, survey, &passed, &writes.costs)?, passed))
}

/// `None` if the time ran out, or if the server stood in the way.
fn in_time<T>(result: Result<T, TuneError>) -> Result<Option<T>, TuneError> {
    result.map(Some).or_else(|error| error.of_statement().map(|_| None))
}
