//! Holds one text with a set's changes against the statement without them, and remembers the answer.

use std::collections::HashMap;
use std::time::Instant;

use planwright_model::change::Change;
use planwright_proof::episode::{Episode, SideEffect};
use planwright_proof::journal::{Journal, Nowhere};
use planwright_proof::options::Deadlines;
use planwright_proof::probing::Gap;
use planwright_proof::proof::{Proof, prove};
use planwright_proof::{TuneError, Watcher};
use planwright_store::Entry;

use super::lab::{Lab, Set};
use super::subject::Subject;

/// `ANALYZE` samples at random, so a plan counts as settled only after this many.
const ANALYSES: usize = 6;

/// A subject's place and text, its plans, and the candidates that its runs may feel.
type Question = (usize, usize, Vec<String>, Set);

pub(super) struct Races<'w> {
    pub watcher: &'w mut dyn Watcher,
    /// The subjects that share the time that is left.
    pub waiting: usize,
    /// No new proof of a fix goes on from then on.
    pub proofs_end: Instant,
    proofs: HashMap<Question, Result<Entry, String>>,
    side_effects: HashMap<Question, SideEffect>,
}

impl<'w> Races<'w> {
    pub fn new(watcher: &'w mut dyn Watcher, proofs_end: Instant) -> Races<'w> {
        Races {
            watcher,
            waiting: 1,
            proofs_end,
            proofs: HashMap::new(),
            side_effects: HashMap::new(),
        }
    }

    /// The fix, or else how it fell short.
    pub fn prove(
        &mut self,
        lab: &mut Lab,
        subject: &Subject,
        text: usize,
        near: &Set,
    ) -> Result<Result<Entry, String>, TuneError> {
        let question = question(lab, subject, text, near)?;
        if let Some(known) = self.proofs.get(&question) {
            return Ok(known.clone());
        }
        let (statement, own) = (subject.statement, &subject.texts[text]);
        let (variant, ms) =
            (lab.variant(subject, text, near)?, lab.estimate(subject, text, near)?.ms);
        let environment = lab.site.database.environment().clone();
        let tables = lab.site.database.open(statement)?.analysis().tables.clone();
        let proven = self.in_episode(lab, subject, self.proofs_end, |episode| {
            let fix = own.fix(statement, &variant.changes);
            let trial = episode.enter(fix, own.rewrite.clone(), &variant, ms)?;
            Ok(Err(match prove(episode, trial)? {
                Proof::Won(win) => {
                    return Ok(Ok(Entry { tables, ..win.entry(episode, trial, environment)? }));
                }
                _ if episode.deadlines.time_left().is_zero() => return Err(TuneError::OutOfTime),
                lost => format!("with it, {} {}", statement.name, lost.words()),
            }))
        })?;
        let proven = proven.unwrap_or_else(|cause| Err(format!("{}: {cause}", statement.name)));
        self.proofs.insert(question, proven.clone());
        Ok(proven)
    }

    pub fn side_effect(
        &mut self,
        lab: &mut Lab,
        subject: &Subject,
        text: usize,
        near: &Set,
    ) -> Result<SideEffect, TuneError> {
        let is_sampled = |it: &Change| it.kind() == "statistics" && subject.may_feel(it);
        let analyses = if lab.changes(near).iter().any(is_sampled) { ANALYSES } else { 1 };
        let mut question = question(lab, subject, text, near)?;
        question.3.extend(near.iter().filter(|_| analyses > 1));
        if let Some(known) = self.side_effects.get(&question) {
            return Ok(known.clone());
        }
        let (plans, variant) = (lab.plans(subject, text, near)?, lab.variant(subject, text, near)?);
        let mut is_settled = plans.is_some();
        for _ in 1..analyses {
            is_settled = is_settled && lab.plans_anew(subject, text, near)? == plans;
        }
        let mut found = SideEffect::Unharmed;
        if !(is_settled
            && subject.shows_all_plans()
            && plans == lab.plans(subject, text, &Set::new())?)
        {
            let judged = self.in_episode(lab, subject, lab.end, |episode| {
                let mut found = episode.side_effect(&variant)?;
                for _ in (1..analyses).filter(|_| !is_settled) {
                    if found == SideEffect::Unharmed {
                        found = episode.side_effect(&variant)?;
                    }
                }
                Ok(found)
            })?;
            found = judged.unwrap_or(SideEffect::NotJudged(Gap::Timeout));
        }
        self.side_effects.insert(question, found.clone());
        Ok(found)
    }

    /// An error that concerns this statement alone comes as its cause.
    fn in_episode<T>(
        &mut self,
        lab: &mut Lab,
        subject: &Subject,
        end: Instant,
        work: impl FnOnce(&mut Episode) -> Result<T, TuneError>,
    ) -> Result<Result<T, String>, TuneError> {
        let (options, clock) = (lab.options, lab.options.clock);
        if clock.now() >= end {
            return Err(TuneError::OutOfTime);
        }
        let turn = Some(clock.now() + clock.until(end).div_f64(self.waiting as f64));
        let deadlines = Deadlines { search: end, turn, workload: end, clock };
        let mut journal = Journal {
            statement: subject.statement,
            task: "",
            folder: &mut Nowhere,
            watcher: self.watcher,
        };
        let opened = subject.open(lab.site.backend()).map_err(TuneError::from);
        let ended = opened.and_then(|mut session| {
            let ended = Episode::start(&mut *session, &mut journal, options, deadlines)
                .and_then(|mut it| work(&mut it));
            *lab.executions.entry(subject.at).or_default() += session.executions();
            ended
        });
        match ended {
            // What the clock cut short was not judged.
            _ if deadlines.time_left().is_zero() => {
                Err(ended.err().unwrap_or(TuneError::OutOfTime))
            }
            Ok(value) => Ok(Ok(value)),
            Err(error) => Ok(Err(error.of_statement()?.cause)),
        }
    }
}

fn question(
    lab: &mut Lab,
    subject: &Subject,
    text: usize,
    near: &Set,
) -> Result<Question, TuneError> {
    let plans = lab.plans(subject, text, near)?.map_or(Vec::new(), |it| it.fingerprints);
    let felt =
        if subject.shows_all_plans() { lab.uses(subject, text, near)? } else { near.clone() };
    Ok((subject.at, text, plans, felt))
}
