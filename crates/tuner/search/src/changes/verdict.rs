//! Proves a set together, against every statement. A candidate that does harm, or that no proven fix
//! needs, is taken out, and the rest is judged again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use itertools::Itertools;
use planwright_model::change::Change;
use planwright_proof::episode::{Episode, SideEffect};
use planwright_proof::journal::{Journal, Nowhere};
use planwright_proof::options::Deadlines;
use planwright_proof::probing::Gap;
use planwright_proof::proof::{Proof, prove};
use planwright_proof::{TuneError, Watcher};
use planwright_store::Entry;

use super::choose::Obstacle;
use super::lab::{CandidateId, Lab, Set};
use super::pick::{clearly_beats, preferred};
use super::subject::{OWN, Subject};

/// A set that passed.
#[derive(Default)]
pub(super) struct Passed {
    pub set: Set,
    /// By the subject's place.
    pub fixes: BTreeMap<usize, Entry>,
    /// The subjects that it may touch, and that could not be judged in full.
    pub not_judged: BTreeSet<usize>,
}

#[derive(Clone)]
enum Finding {
    Won(Box<Entry>),
    /// How the fix fell short, in words.
    Lost(String),
    Beside(SideEffect),
}

/// A subject's place and text, whether it is to win, its plans, and what other values may feel.
type Question = (usize, usize, bool, Vec<String>, Set);

pub(super) struct Judge<'j, 'a> {
    pub lab: &'j mut Lab<'a>,
    pub subjects: &'j [Subject<'j>],
    pub watcher: &'j mut dyn Watcher,
    pub obstacles: BTreeMap<CandidateId, Obstacle>,
    answers: HashMap<Question, Finding>,
    /// The subjects that wait for their proofs share the time.
    waiting: usize,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(
        lab: &'j mut Lab<'a>,
        subjects: &'j [Subject<'j>],
        watcher: &'j mut dyn Watcher,
    ) -> Self {
        Judge {
            lab,
            subjects,
            watcher,
            obstacles: BTreeMap::new(),
            answers: HashMap::new(),
            waiting: 1,
        }
    }

    /// With `only`, no fix is sought but for that subject, as it is written.
    pub fn judge(&mut self, mut set: Set, only: Option<usize>) -> Result<Passed, TuneError> {
        'again: while !set.is_empty() {
            let mut passed = Passed { set: set.clone(), ..Passed::default() };
            let (mut needed, mut losses) = (Set::new(), BTreeMap::new());
            for (done, subject) in self.subjects.iter().enumerate() {
                self.waiting = self.subjects.len() - done;
                let near = self.lab.near(subject, &set);
                if near.is_empty() {
                    continue;
                }
                let seeks_fix = subject.may_gain && only.is_none_or(|at| at == subject.at);
                let mut won = None;
                for text in self
                    .contenders(subject, &near, only.is_some())?
                    .into_iter()
                    .filter(|_| seeks_fix)
                {
                    let uses = self.lab.uses(subject, text, &near)?;
                    match self.ask(subject, text, &near, true)? {
                        Finding::Won(entry) => {
                            let needs = self.needs(subject, text, &near, &uses)?;
                            passed.fixes.insert(subject.at, Entry { needs, ..*entry });
                            needed.extend(uses);
                            won = Some(text);
                            break;
                        }
                        Finding::Lost(words) => {
                            losses.extend(uses.into_iter().map(|id| (id, words.clone())))
                        }
                        Finding::Beside(_) => {}
                    }
                }
                let standing = if won.is_some() {
                    OWN
                } else {
                    self.lab.pick(subject, &Set::new()).map_or(OWN, |it| it.text)
                };
                for text in [OWN, standing].into_iter().dedup().filter(|&it| Some(it) != won) {
                    match self.ask(subject, text, &near, false)? {
                        Finding::Beside(SideEffect::Harmed(words)) => {
                            let uses = self.lab.uses(subject, text, &near)?;
                            let culprit = self.culprit(
                                subject,
                                text,
                                if uses.is_empty() { &near } else { &uses },
                            )?;
                            self.obstacles.insert(
                                culprit,
                                Obstacle::Harms(subject.statement.name.clone(), words),
                            );
                            set.remove(&culprit);
                            continue 'again;
                        }
                        Finding::Beside(SideEffect::Unharmed) if subject.is_faithful => {}
                        _ => drop(passed.not_judged.insert(subject.at)),
                    }
                }
            }
            if needed == set {
                return Ok(passed);
            }
            let lost = losses.into_iter().filter(|it| !needed.contains(&it.0));
            self.obstacles.extend(lost.map(|(id, words)| (id, Obstacle::Other(words))));
            set = needed;
        }
        Ok(Passed::default())
    }

    /// The texts worth a proof with these changes: the best, and then the text as it is written.
    fn contenders(
        &mut self,
        subject: &Subject,
        near: &Set,
        only_own: bool,
    ) -> Result<Vec<usize>, TuneError> {
        let mut ways = Vec::new();
        if subject.may_gain && self.lab.is_felt(subject, near)? {
            for text in 0..if only_own { 1 } else { subject.texts.len() } {
                ways.push(self.lab.pick_of(subject, text, near)?);
            }
        }
        let (own, best) = (ways.first().cloned(), preferred(ways, |it| (it.ms, it.burden)));
        let mut texts = Vec::new();
        for way in best
            .filter(|it| !it.uses.is_empty())
            .into_iter()
            .flat_map(|it| [Some(it), own.clone()])
            .flatten()
        {
            if !way.uses.is_empty() && clearly_beats(way.ms, self.lab.default_ms(subject)?) {
                texts.push(way.text);
            }
        }
        texts.dedup();
        Ok(texts)
    }

    /// The changes of the candidates that it uses, without any index that its plans do not read.
    fn needs(
        &mut self,
        subject: &Subject,
        text: usize,
        near: &Set,
        uses: &Set,
    ) -> Result<Vec<Change>, TuneError> {
        let (mut needs, plans) = (self.lab.changes(uses), self.lab.plans(subject, text, near)?);
        let is_read = |index: &Change| plans.as_ref().is_some_and(|it| self.lab.is_in(index, it));
        if needs.iter().any(is_read) {
            needs.retain(|it| subject.may_feel(it) && (it.index().is_none() || is_read(it)));
        }
        Ok(needs)
    }

    /// The one that does harm by itself, if there is one. Otherwise the one that was proposed last.
    fn culprit(
        &mut self,
        subject: &Subject,
        text: usize,
        suspects: &Set,
    ) -> Result<CandidateId, TuneError> {
        for &id in suspects.iter().rev().filter(|_| suspects.len() > 1) {
            if let Finding::Beside(SideEffect::Harmed(_)) =
                self.ask(subject, text, &Set::from([id]), false)?
            {
                return Ok(id);
            }
        }
        Ok(suspects.last().copied().unwrap_or_default())
    }

    fn ask(
        &mut self,
        subject: &Subject,
        text: usize,
        near: &Set,
        to_win: bool,
    ) -> Result<Finding, TuneError> {
        let plans = self.lab.plans(subject, text, near)?;
        let shows_all = !subject.statement.has_parameters() && !subject.hides_queries();
        if !to_win && shows_all && plans == self.lab.plans(subject, text, &Set::new())? {
            return Ok(Finding::Beside(SideEffect::Unharmed));
        }
        let felt = if shows_all { self.lab.uses(subject, text, near)? } else { near.clone() };
        let question =
            (subject.at, text, to_win, plans.map_or(Vec::new(), |it| it.fingerprints), felt);
        if let Some(known) = self.answers.get(&question) {
            return Ok(known.clone());
        }
        let finding = match self.run(subject, text, near, to_win) {
            Err(TuneError::OutOfTime) => return Err(TuneError::OutOfTime),
            Err(error) if to_win => Finding::Lost(format!(
                "{}: {}",
                subject.statement.name,
                error.of_statement()?.cause
            )),
            Err(error) => error
                .of_statement()
                .map(|_| Finding::Beside(SideEffect::NotJudged(Gap::Timeout)))?,
            Ok(finding) => finding,
        };
        self.answers.insert(question, finding.clone());
        Ok(finding)
    }

    fn run(
        &mut self,
        subject: &Subject,
        text: usize,
        near: &Set,
        to_win: bool,
    ) -> Result<Finding, TuneError> {
        let (statement, own) = (subject.statement, &subject.texts[text]);
        let (variant, options) = (self.lab.variant(subject, text, near)?, self.lab.options);
        let ms = if to_win { self.lab.estimate(subject, text, near)?.ms } else { 0.0 };
        let environment = self.lab.site.database.environment().clone();
        let tables = self.lab.site.database.open(statement)?.analysis().tables.clone();
        let (clock, end) = (options.clock, self.lab.end);
        let share: Duration = clock.until(end).div_f64(self.waiting as f64);
        let deadlines =
            Deadlines { search: end, turn: Some(clock.now() + share), workload: end, clock };
        let mut journal =
            Journal { statement, task: "", folder: &mut Nowhere, watcher: self.watcher };
        let mut session = subject.open(self.lab.site.backend())?;
        let found = Episode::start(&mut *session, &mut journal, options, deadlines).and_then(|mut episode| {
            if !to_win {
                return Ok(Finding::Beside(episode.side_effect(&variant)?));
            }
            let trial = episode.enter(own.fix(statement, &variant.changes), own.rewrite.clone(), &variant, ms)?;
            let words = match prove(&mut episode, trial)? {
                Proof::Won(win) if win.rows.is_none() && !options.lock_unverified => {
                    "timed out without it, so no rows could be compared; raise --timeout, or pass --lock-unverified".to_owned()
                }
                Proof::Won(win) => {
                    let entry = win.entry(&mut episode, trial, environment)?;
                    return Ok(Finding::Won(Box::new(Entry { tables, ..entry })));
                }
                _ if deadlines.time_left().is_zero() => return Err(TuneError::OutOfTime),
                lost => format!("with it {}", lost.words()),
            };
            Ok(Finding::Lost(format!("{} {words}", statement.name)))
        });
        *self.lab.executions.entry(subject.at).or_default() += session.executions();
        found
    }
}
