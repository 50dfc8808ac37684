//! The advisor: finds indexes, statistics and settings for a workload, by making them and measuring.
//!
//! It screens each statement's proposals, chooses a set for the workload, and proves that set
//! against every statement.

mod choose;
mod findings;
mod lab;
mod merge;
mod pick;
mod screen;
mod site;
mod subject;
mod verdict;
mod writes;

use std::collections::BTreeMap;
use std::time::Instant;

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_model::backend::{Backend, Wanted};
use planwright_model::change::Change;
use planwright_model::fix::Kinds;
use planwright_model::sandbox::Sandbox;
use planwright_model::statement::Statement;
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_store::{ChangeSet, Entry, Outcome, Status};

use self::choose::Chooser;
use self::lab::{Lab, Set};
use self::pick::{Burden, preferred};
use self::screen::{Screen, Screened};
use self::site::Site;
use self::subject::{OWN, Subject};
use self::verdict::{Judge, Passed};
use self::writes::Writes;

/// The shares of the advisor's time after which screening and choosing end. The proof has the rest. Guesses.
const SCREENING_SHARE: f64 = 0.4;
const CHOOSING_SHARE: f64 = 0.6;
/// A change outside the recommended set is proven only if it gains this much.
const ALTERNATIVE_GAIN: f64 = 1.5;

#[derive(Default)]
pub struct Advisor<'a> {
    /// Without one, only settings are tried, and the other proposals are listed as untested.
    pub sandbox: Option<&'a mut dyn Sandbox>,
    /// They run on the sandbox alone.
    pub writes: &'a [Statement],
    pub max_index_bytes: Option<u64>,
    pub max_work_memory: Option<u64>,
}

/// The fixes that need changes, by the statement's place. The recommended set's come first.
type Fixes = BTreeMap<usize, Vec<Entry>>;

impl Advisor<'_> {
    /// Adds to each outcome the fixes that need changes.
    pub(crate) fn advise(
        mut self,
        database: &mut dyn Backend,
        outcomes: &mut [Outcome],
        options: Options,
        end: Instant,
        watcher: &mut dyn Watcher,
    ) -> Result<ChangeSet, TuneError> {
        let site = Site::new(database, self.sandbox.take().map(|it| it as _));
        let mut lab = Lab::new(site, options, end);
        let (set, fixes) = self.find(&mut lab, outcomes, watcher)?;
        // What was tried is no longer untested advice.
        let tried = lab
            .candidates
            .iter()
            .filter_map(|it| it.changes.first())
            .map(Change::sql)
            .collect_vec();
        for outcome in outcomes.iter_mut() {
            outcome.advice.retain(|line| !tried.iter().any(|sql| line.starts_with(sql)));
        }
        let Kinds { steering, rewrite, .. } = options.fixes;
        for outcome in
            outcomes.iter_mut().filter(|it| it.status == Status::Kept && it.next.is_none())
        {
            let own = outcome.reason.take().filter(|_| steering || rewrite);
            let is_told = lab.site.sandbox.is_some() || own.is_none();
            outcome.reason = Some(
                own.iter()
                    .map(String::as_str)
                    .chain(is_told.then_some("no change is proven for it"))
                    .join("; "),
            );
        }
        for (at, executions) in lab.executions {
            outcomes[at].executions += executions;
        }
        for (at, mut fixes) in fixes {
            let outcome = &mut outcomes[at];
            let is_in_set = |fix: &Entry| {
                fix.needs.iter().all(|it| set.changes.iter().any(|made| made.change == *it))
            };
            let ways = options
                .lockable_fixes(outcome)
                .into_iter()
                .chain(fixes.first().filter(|it| is_in_set(it)));
            let best = preferred(ways.collect(), |it| {
                (
                    1.0 / it.evidence.speedup,
                    Burden::of(it.is_steered(), it.rewrite.is_some(), &it.needs),
                )
            });
            let mut is_preferred = best.is_some_and(|it| !it.needs.is_empty());
            if let Some(own) =
                fixes.iter().find_map(findings::as_own_settings).filter(|_| outcome.entry.is_none())
            {
                // The recommended fix must need nothing outside the recommended set.
                let leads = !is_preferred && outcome.rewritten.is_none();
                fixes.insert(if leads { 0 } else { fixes.len() }, own);
                is_preferred |= leads;
            }
            if is_preferred || outcome.status == Status::Tuned {
                outcome.add_changed(fixes, is_preferred);
            }
        }
        Ok(set)
    }

    fn find(
        &self,
        lab: &mut Lab,
        outcomes: &[Outcome],
        watcher: &mut dyn Watcher,
    ) -> Result<(ChangeSet, Fixes), TuneError> {
        let (clock, end) = (lab.options.clock, lab.end);
        let (start, time) = (clock.now(), clock.until(end));
        let mut found = ChangeSet::default();
        let Some(mut subjects) = in_time(subjects(lab, outcomes, &mut found.warnings))? else {
            found.warnings.extend(lab.site.sandbox.is_some().then(out_of_time));
            return Ok((found, Fixes::new()));
        };
        lab.end = start + time.mul_f64(CHOOSING_SHARE);
        let (screened, mut is_complete) =
            self.screen(lab, &mut subjects, start + time.mul_f64(SCREENING_SHARE), watcher)?;
        let (subjects, max_bytes) = (&subjects, self.max_index_bytes.unwrap_or(u64::MAX));
        subjects.iter().take(1).for_each(|it| watcher.stage(it.statement, Stage::Choosing));
        let mut chooser =
            Chooser { lab, subjects, max_bytes, set: Set::new(), obstacles: BTreeMap::new() };
        is_complete &= in_time(chooser.choose(&screened.useful))?.is_some();
        let Chooser { set, mut obstacles, .. } = chooser;
        lab.end = end;
        let mut writes = Writes { statements: self.writes, ..Writes::default() };
        let mut judge = Judge::new(lab, subjects, watcher);
        let mut prove = |judge: &mut Judge, set: Set, only| {
            let mut passed = judge.judge(set, only)?;
            // After the proof, since a write leaves dead rows behind.
            writes.measure(judge.lab, &passed.set)?;
            let too_dear = writes.too_dear(judge.lab, subjects, &passed.set)?;
            if !too_dear.is_empty() {
                passed.set.retain(|id| !too_dear.contains_key(id));
                judge.obstacles.extend(too_dear);
                passed = judge.judge(passed.set, only)?;
            }
            Ok((findings::proven(judge.lab, subjects, &passed, &writes.costs)?, passed))
        };
        let proven = in_time(prove(&mut judge, set, None))?;
        is_complete &= proven.is_some();
        let (changes, passed): (_, Passed) = proven.unwrap_or_default();
        let mut fixes =
            Fixes::from_iter(passed.fixes.iter().map(|(&at, fix)| (at, vec![fix.clone()])));
        for subject in subjects.iter().filter(|it| it.may_gain) {
            let has_fix = outcomes[subject.at].status == Status::Tuned
                || passed.fixes.contains_key(&subject.at);
            let is_as_written = passed
                .fixes
                .get(&subject.at)
                .is_some_and(|it| it.rewrite.is_none() && !it.is_steered());
            let open = screened
                .useful
                .iter()
                .filter(|id| !obstacles.contains_key(id) && !judge.obstacles.contains_key(id));
            let open = Set::from_iter(open.copied().filter(|_| has_fix && !is_as_written));
            let other = alternative(judge.lab, subject, &outcomes[subject.at], &open, max_bytes)
                .and_then(|set| prove(&mut judge, set, Some(subject.at)));
            let Some((more, other)) = in_time(other)? else { break };
            other.fixes.into_iter().for_each(|(at, fix)| fixes.entry(at).or_default().push(fix));
            for new in
                more.into_iter().filter(|new| changes.iter().all(|it| it.change != new.change))
            {
                match found.other_changes.iter_mut().find(|it| it.change == new.change) {
                    Some(known) => known.statements.extend(new.statements),
                    None => found.other_changes.push(new),
                }
            }
        }
        obstacles.append(&mut judge.obstacles);
        let offered = changes.iter().chain(&found.other_changes).map(|it| &it.change).collect_vec();
        found.rejected = findings::rejected(lab, &screened, &obstacles, &offered, subjects);
        found.untested = findings::untested(&screened, outcomes, &passed);
        found.effects = findings::effects(subjects, outcomes, &passed);
        found.warnings.extend((!is_complete && lab.site.sandbox.is_some()).then(out_of_time));
        let fixes = fixes
            .into_iter()
            .map(|(at, own)| (at, own.into_iter().map(Entry::with_checksum).collect()));
        Ok((ChangeSet { changes, ..found }, fixes.collect()))
    }

    /// Also tells whether every statement had its turn.
    fn screen(
        &self,
        lab: &mut Lab,
        subjects: &mut [Subject],
        end: Instant,
        watcher: &mut dyn Watcher,
    ) -> Result<(Screened, bool), TuneError> {
        let (mut found, clock, count) = (Screened::default(), lab.options.clock, subjects.len());
        let wanted =
            Wanted { kinds: lab.options.fixes, max_work_memory: self.max_work_memory, limit: None };
        for (done, subject) in subjects.iter_mut().enumerate().filter(|it| it.1.may_gain) {
            if clock.now() >= end {
                return Ok((found, false));
            }
            watcher.stage(subject.statement, Stage::TryingChanges);
            // The costliest come first, and get twice an equal share.
            let until = clock.now() + clock.until(end).mul_f64(2.0 / (count - done + 1) as f64);
            if let Err(error) =
                (Screen { lab, found: &mut found, wanted, until }).statement(subject)
            {
                error.of_statement()?;
            }
        }
        Ok((found, true))
    }
}

/// The statements that can be run, the costliest first.
fn subjects<'a>(
    lab: &mut Lab,
    outcomes: &'a [Outcome],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Subject<'a>>, TuneError> {
    let (mut subjects, mut unfaithful) = (Vec::new(), Vec::new());
    let runs = |it: &Outcome| {
        it.status != Status::Refused && (it.status != Status::Failed || it.obstructed)
    };
    for (at, outcome) in outcomes.iter().enumerate().filter(|it| runs(it.1)) {
        if lab.options.clock.now() >= lab.end {
            return Err(TuneError::OutOfTime);
        }
        let mut look = || {
            let mut subject = Subject::new(lab.site.database, at, outcome, lab.options)?;
            if let Some(sandbox) = &mut lab.site.sandbox {
                subject.is_faithful = subject.default_plans(lab.site.database)?
                    == subject.default_plans(sandbox.backend())?;
            }
            subject.may_gain &= subject.is_faithful && outcome.status != Status::Nondeterministic;
            Ok(subject)
        };
        let subject = look().map(Some).or_else(|it: TuneError| it.of_statement().map(|_| None))?;
        unfaithful.extend(
            subject.as_ref().is_none_or(|it| !it.is_faithful).then_some(&outcome.statement.name),
        );
        subjects.extend(subject);
    }
    if !unfaithful.is_empty() && lab.site.sandbox.is_some() {
        let message = format!(
            "the sandbox does not plan {} as the database does, so no change is proven for them; make a new \
             sandbox, on a server with the same settings",
            unfaithful.iter().join(", ")
        );
        warnings.push(Warning::new(WarningCode::SandboxDiffers, message));
    }
    let cost = |it: &Subject| it.weight() * it.texts[OWN].proven_ms.unwrap_or(f64::INFINITY);
    subjects.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    Ok(subjects)
}

/// The candidate that does most for the text as it is written, for those who cannot change their code.
/// Empty if steering, which is cheaper to live with, does as well as an index.
fn alternative(
    lab: &mut Lab,
    subject: &Subject,
    outcome: &Outcome,
    open: &Set,
    max_bytes: u64,
) -> Result<Set, TuneError> {
    let mut ways = Vec::new();
    for id in lab.near(subject, open) {
        let set = Set::from([id]);
        if lab.bytes(&set) <= max_bytes && !lab.uses(subject, OWN, &set)?.is_empty() {
            let (way, default_ms) = (lab.pick_of(subject, OWN, &set)?, lab.default_ms(subject)?);
            let steered = outcome.entry.as_ref().filter(|_| lab.bytes(&set) > 0);
            let gain = steered.map_or(1.0, |it| it.evidence.speedup);
            ways.extend((ALTERNATIVE_GAIN * gain * way.ms <= default_ms).then_some(way));
        }
    }
    Ok(preferred(ways, |it| (it.ms, it.burden)).map(|it| it.uses).unwrap_or_default())
}

/// `None` if the time ran out, or if the server stood in the way.
fn in_time<T>(result: Result<T, TuneError>) -> Result<Option<T>, TuneError> {
    result.map(Some).or_else(|error| error.of_statement().map(|_| None))
}

fn out_of_time() -> Warning {
    let message =
        "the search for changes was cut short, and only what was proven is shown; raise --time";
    Warning::new(WarningCode::OutOfTime, message)
}
