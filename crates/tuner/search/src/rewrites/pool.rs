//! Every text that the rules have reached, and what is known of it.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Instant;

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens};
use planwright_model::rewrite::Rewrite;
use planwright_model::statement::{Statement, statement_key};
use planwright_model::traffic::Values;
use planwright_plan::action::PlanAction;
use planwright_proof::TuneError;
use planwright_proof::episode::{DEFAULT, Episode, Planned, TrialId};
use planwright_rewrite::{Candidate, Sizes};

use super::rank::{self, Promise};
use super::rules::{Rules, or_default};

/// A beam search: of each level's new texts, this many are expanded for the next.
const BEAM: [usize; 4] = [8, 4, 2, 1];
/// Texts that are planned at a time, and those of them that are planned even if the time is up.
const SHORTLIST: usize = 12;
const MIN_PLANNED: usize = 3;
/// With those that are dropped.
const MAX_EXPLAINED: usize = 2 * SHORTLIST;

/// A text that lost to the default says this much more against its rules than one that a leader beat.
const FAILURE_WEIGHT: f64 = 2.0;

pub(super) const ORIGINAL: usize = 0;

pub(super) struct Text {
    candidate: Candidate,
    promise: Promise,
    /// Present once it is expanded.
    children: Option<Range<usize>>,
    pub state: State,
}

pub(super) enum State {
    Unplanned,
    /// The server declines it, or runs it as it does another text.
    Dropped,
    /// `gain` is the logarithm of the speed-up that is expected.
    Planned {
        planned: Box<Planned>,
        gain: f64,
        trial: Option<TrialId>,
    },
}

pub(super) struct Pool<'r> {
    rules: &'r dyn Rules,
    sizes: &'r mut dyn Sizes,
    pub texts: Vec<Text>,
    known: HashSet<String>,
    work_keys: HashSet<String>,
}

impl Text {
    pub fn trial(&self) -> Option<TrialId> {
        match self.state {
            State::Planned { trial, .. } => trial,
            _ => None,
        }
    }

    pub fn steps(&self) -> usize {
        self.candidate.rewrite.steps.len()
    }
}

impl<'r> Pool<'r> {
    pub fn new(episode: &Episode, rules: &'r dyn Rules, sizes: &'r mut dyn Sizes) -> Pool<'r> {
        let candidate = rules.original();
        Pool {
            rules,
            sizes,
            known: [candidate.rewrite.sql.clone()].into(),
            work_keys: [rank::work_key(&episode.trials()[DEFAULT].planned)].into(),
            texts: vec![Text {
                candidate,
                promise: Promise::default(),
                children: None,
                state: State::Dropped,
            }],
        }
    }

    /// Adds the texts that are some steps from this one. The first step is taken whatever the time.
    pub fn explore(
        &mut self,
        episode: &mut Episode,
        from: usize,
        end: Instant,
    ) -> Result<(), TuneError> {
        let mut level = Vec::from_iter(self.expand(episode, from)?);
        for width in BEAM {
            let mut next = Vec::new();
            for at in self.most_promising(level, width) {
                if episode.options.clock.now() < end {
                    next.extend(self.expand(episode, at)?);
                }
            }
            level = next;
        }
        Ok(())
    }

    /// Gives the texts that were first reached from this one.
    fn expand(&mut self, episode: &mut Episode, at: usize) -> Result<Range<usize>, TuneError> {
        if let Some(children) = &self.texts[at].children {
            return Ok(children.clone());
        }
        let (first, from) = (self.texts.len(), &self.texts[at].candidate);
        let found = or_default(self.rules.expand(episode.session, self.sizes, from))?;
        let sound =
            found.into_iter().filter(|it| keeps_guesses(episode.statement, &it.rewrite.sql));
        let new = sound.filter(|it| self.known.insert(it.rewrite.sql.clone()));
        let before = self.texts[at].promise.clone();
        let text = |candidate| Text {
            promise: before.then(&candidate),
            candidate,
            children: None,
            state: State::Unplanned,
        };
        self.texts.extend(new.map(text));
        let children = first..self.texts.len();
        Ok(self.texts[at].children.insert(children).clone())
    }

    /// By the rules' promise, with room for each rule.
    fn most_promising(&self, among: Vec<usize>, count: usize) -> Vec<usize> {
        let promise = |at: usize| &self.texts[at].promise;
        let mut open = Vec::from_iter(among.into_iter().map(|at| (at, promise(at).gain())));
        let next = || {
            let (chosen, _) = open.remove(open.iter().position_min_by(|a, b| b.1.total_cmp(&a.1))?);
            for (at, worth) in &mut open {
                *worth -= promise(*at).repetition(promise(chosen));
            }
            Some(chosen)
        };
        std::iter::from_fn(next).take(count).collect()
    }

    /// Plans the most promising of the texts that have no plan yet.
    pub fn plan_some(&mut self, episode: &mut Episode, end: Instant) -> Result<(), TuneError> {
        let unplanned = self.texts.iter().positions(|it| matches!(it.state, State::Unplanned));
        let mut planned = 0;
        for at in self.most_promising(unplanned.collect(), MAX_EXPLAINED) {
            if planned < MIN_PLANNED || (planned < SHORTLIST && episode.options.clock.now() < end) {
                planned += usize::from(self.plan(episode, at)?);
            }
        }
        Ok(())
    }

    /// False if the text is dropped. Of two that run alike, the one with fewer steps stays.
    pub fn plan(&mut self, episode: &mut Episode, at: usize) -> Result<bool, TuneError> {
        if !matches!(self.texts[at].state, State::Unplanned) {
            return Ok(matches!(self.texts[at].state, State::Planned { .. }));
        }
        self.texts[at].state = State::Dropped;
        let Some(rewrite) = self.finished(episode, at)? else { return Ok(false) };
        let planned = episode.propose_rewrite(&rewrite, PlanAction::default());
        let Ok(planned) = planned.or_else(|error| error.of_statement().map(Err))? else {
            return Ok(false);
        };
        let key = rank::work_key(&planned);
        let is_longer = |other: &Text| {
            other.steps() > self.texts[at].steps()
                && matches!(&other.state, State::Planned { planned, .. } if rank::work_key(planned) == key)
        };
        let longer = self.texts.iter().position(is_longer);
        if !self.work_keys.insert(key) && longer.is_none() {
            return Ok(false);
        }
        let default = episode.trials()[DEFAULT].planned.plan();
        let mut gain = self.texts[at].promise.gain() + rank::of_plan(default, planned.plan());
        if let Some(longer) = longer.map(|it| &mut self.texts[it])
            && let State::Planned { gain: its_gain, trial: None, .. } = longer.state
        {
            (gain, longer.state) = (gain.max(its_gain), State::Dropped);
        }
        self.texts[at].state = State::Planned { planned: Box::new(planned), gain, trial: None };
        Ok(true)
    }

    fn finished(&self, episode: &mut Episode, at: usize) -> Result<Option<Rewrite>, TuneError> {
        or_default(self.rules.finish(episode.session, &self.texts[at].candidate))
    }

    /// Takes the steps of an earlier rewrite again, and finds its text if they still give it.
    pub fn follow(
        &mut self,
        episode: &mut Episode,
        earlier: &Rewrite,
    ) -> Result<Option<usize>, TuneError> {
        let mut at = ORIGINAL;
        while at < self.texts.len() {
            let steps = &self.texts[at].candidate.rewrite.steps;
            if *steps == earlier.steps {
                let key = self.finished(episode, at)?.map(|it| statement_key(&it.sql));
                if key == Some(statement_key(&earlier.sql)) {
                    return Ok(Some(at));
                }
            } else if earlier.steps.starts_with(steps) && !episode.is_spent() {
                self.expand(episode, at)?;
            }
            at += 1;
        }
        Ok(None)
    }

    /// The planned text to run next. Those that ran and do not lead count against their rules.
    pub fn next(&self, leader: TrialId) -> Option<usize> {
        let beaten = || self.texts.iter().filter(|it| it.trial().is_some_and(|it| it != leader));
        let weight = if leader == DEFAULT { FAILURE_WEIGHT } else { 1.0 };
        let worth = |(at, text): (usize, &Text)| match text.state {
            State::Planned { gain, trial: None, .. } => Some((
                at,
                gain - weight
                    * beaten().map(|it| text.promise.repetition(&it.promise)).sum::<f64>(),
            )),
            _ => None,
        };
        let open = self.texts.iter().enumerate().filter_map(worth);
        open.min_by(|a, b| b.1.total_cmp(&a.1)).map(|it| it.0)
    }

    /// The texts that take only some of this one's steps, the most promising first.
    pub fn simpler_than(&self, at: usize) -> Vec<usize> {
        let steps = &self.texts[at].candidate.rewrite.steps;
        let is_simpler = |it: &Text| {
            (1..steps.len()).contains(&it.steps())
                && it.candidate.rewrite.steps.iter().all(|step| steps.contains(step))
        };
        self.most_promising(self.texts.iter().positions(is_simpler).collect(), SHORTLIST)
    }

    pub fn of_trial(&self, trial: TrialId) -> Option<usize> {
        self.texts.iter().position(|it| it.trial() == Some(trial))
    }

    /// For a new lane.
    pub fn forget_runs(&mut self) {
        for text in &mut self.texts {
            if let State::Planned { trial, .. } = &mut text.state {
                *trial = None;
            }
        }
    }
}

/// A made-up string, such as a unit or a time zone, is a guess. A rule that uses it up is valid for
/// the guess, but maybe not for the application's own.
fn keeps_guesses(statement: &Statement, rewritten: &str) -> bool {
    let strings = |sql| code_tokens(sql).filter(|it| it.kind == Kind::String).map(|it| it.text);
    statement.traffic.values != Values::MadeUp
        || strings(&statement.sql).all(|guess| strings(rewritten).contains(&guess))
}

#[cfg(test)]
mod tests {
    use planwright_scripted::{Query, Table};

    use super::*;

    #[test]
    fn no_rule_may_use_up_a_guessed_string() {
        let mut statement = Query::new("q", [Table::new("t", 1)]).statement();
        statement.sql = "SELECT FROM t WHERE date_trunc('day', at) = $1".to_owned();
        let range = "SELECT FROM t WHERE at >= $1 AND at < $1 + interval '1 day'";
        assert!(keeps_guesses(&statement, range));
        statement.traffic.values = Values::MadeUp;
        assert!(!keeps_guesses(&statement, range) && keeps_guesses(&statement, &statement.sql));
    }
}
