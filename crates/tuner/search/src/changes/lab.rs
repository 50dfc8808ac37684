//! What each statement takes under a set of candidates. The planner is asked for every set, but each
//! plan that it gives is timed only once. These times only choose: the proof has runs of its own.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use itertools::Itertools;
use planwright_model::backend::{Session, Variant};
use planwright_model::change::{Change, Proposal};
use planwright_model::statement::Sample;
use planwright_plan::tree::Kind;
use planwright_proof::options::{from_ms, ms};
use planwright_proof::{Options, TuneError};

use super::site::Site;
use super::subject::{OWN, Subject};

/// A run is cut off at this multiple of the same text's time with no change, plus a little for the clock.
const CUT_OFF: f64 = 1.5;
const CLOCK_MS: f64 = 5.0;
/// A plan runs this often, or until it has had this much time. Its shortest run counts.
const MAX_RUNS: usize = 4;
const ENOUGH_MS: f64 = 400.0;
/// A slower time from the database itself is not measured again.
const SLOW_MS: f64 = 2000.0;

/// An index into [`Lab::candidates`].
pub(super) type CandidateId = usize;
pub(super) type Set = BTreeSet<CandidateId>;

/// One text under one set.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Measured {
    /// The mean over the samples. Infinite if it raised an error.
    pub ms: f64,
    /// The candidates that make its plans what they are.
    pub uses: Set,
    /// The fingerprint of each sample's plan.
    pub plans: Vec<String>,
}

/// The plans of one text under one set.
#[derive(Clone, PartialEq)]
pub(super) struct Plans {
    pub fingerprints: Vec<String>,
    indexes: BTreeSet<String>,
}

/// A subject's place in the workload, and one of its texts.
type TextId = (usize, usize);

pub(super) struct Lab<'a> {
    pub site: Site<'a>,
    pub options: Options,
    /// Nothing new is measured from then on.
    pub end: Instant,
    pub candidates: Vec<Proposal>,
    /// By the subject's place.
    pub executions: HashMap<usize, u32>,
    plans: HashMap<(TextId, Set), Option<Plans>>,
    /// By the plans, and by whether they had more memory.
    times: HashMap<(TextId, Vec<String>, bool), f64>,
    pairs: HashMap<(TextId, Vec<String>), [f64; 2]>,
}

impl<'a> Lab<'a> {
    pub fn new(site: Site<'a>, options: Options, end: Instant) -> Lab<'a> {
        let (candidates, executions, plans, times, pairs) = Default::default();
        Lab { site, options, end, candidates, executions, plans, times, pairs }
    }

    pub fn add(&mut self, proposal: Proposal) -> CandidateId {
        let names =
            |it: &Proposal| BTreeSet::from_iter(it.changes.iter().map(|it| it.name.clone()));
        let known = self.candidates.iter().position(|it| names(it) == names(&proposal));
        known.unwrap_or_else(|| {
            self.candidates.push(proposal);
            self.candidates.len() - 1
        })
    }

    /// Each once, in the order to make them.
    pub fn changes(&self, set: &Set) -> Vec<Change> {
        let all = set.iter().flat_map(|&id| &self.candidates[id].changes).unique();
        all.sorted_by_key(|it| it.stage()).cloned().collect()
    }

    pub fn bytes(&self, set: &Set) -> u64 {
        self.site.bytes(&self.changes(set))
    }

    /// The candidates on tables that the subject reads, and the settings.
    pub fn near(&self, subject: &Subject, set: &Set) -> Set {
        let is_near = |changes: &[Change]| {
            changes
                .iter()
                .any(|it| (it.table().is_some() || it.setting().is_some()) && subject.may_feel(it))
        };
        set.iter().copied().filter(|&id| is_near(&self.candidates[id].changes)).collect()
    }

    /// As [`Lab::measure`], but a candidate that does nothing for the text by itself is taken to do
    /// nothing beside others. That spares most of the planning.
    pub fn estimate(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Measured, TuneError> {
        let mut felt = Set::new();
        for id in self.near(subject, set) {
            felt.extend(self.uses(subject, text, &Set::from([id]))?);
        }
        self.measure(subject, text, &felt)
    }

    pub fn measure(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Measured, TuneError> {
        let set = &self.near(subject, set);
        let Some(Plans { fingerprints: plans, .. }) = self.plans(subject, text, set)? else {
            return Ok(Measured { ms: f64::INFINITY, uses: set.clone(), plans: Vec::new() });
        };
        let uses = self.uses(subject, text, set)?;
        let key = ((subject.at, text), plans.clone(), uses.iter().any(|&id| self.takes_memory(id)));
        if let Some(&ms) = self.times.get(&key) {
            return Ok(Measured { ms, uses, plans });
        }
        let proven_ms = subject.texts[text].proven_ms;
        let ms = match proven_ms {
            Some(ms) if set.is_empty() && (ms > SLOW_MS || self.site.sandbox.is_none()) => ms,
            _ if set.is_empty() && text == OWN => self.time(subject, text, set, f64::INFINITY)?,
            // With no change, a text that nobody has proven is no way to run the statement.
            None if uses.is_empty() && text != OWN => {
                return Ok(Measured { ms: f64::INFINITY, uses, plans });
            }
            _ => {
                let is_own_measure = proven_ms.is_some() && !set.is_empty();
                let unchanged =
                    self.measure(subject, if is_own_measure { text } else { OWN }, &Set::new())?;
                match self.times.get(&key) {
                    Some(&ms) => ms,
                    None => self.time(subject, text, set, CUT_OFF * unchanged.ms + CLOCK_MS)?,
                }
            }
        };
        self.times.insert(key, ms);
        Ok(Measured { ms, uses, plans })
    }

    /// The text's times with no change and as it was `measured`, taken one right after the other.
    pub fn side_by_side(
        &mut self,
        subject: &Subject,
        text: usize,
        measured: &Measured,
    ) -> Result<[f64; 2], TuneError> {
        let key = ((subject.at, text), measured.plans.clone());
        if let Some(&known) = self.pairs.get(&key) {
            return Ok(known);
        }
        let before_ms = self.time(subject, text, &Set::new(), f64::INFINITY)?;
        let after_ms = self.time(subject, text, &measured.uses, CUT_OFF * before_ms + CLOCK_MS)?;
        self.pairs.insert(key, [before_ms, after_ms]);
        Ok([before_ms, after_ms])
    }

    /// An index shows in a plan. Other changes show in what the plan would be without them.
    pub fn uses(&mut self, subject: &Subject, text: usize, set: &Set) -> Result<Set, TuneError> {
        let Some(plans) = self.plans(subject, text, set)? else { return Ok(set.clone()) };
        let mut uses = Set::new();
        for &id in set {
            let changes = self.candidates[id].changes.clone();
            let is_used = match changes.iter().any(|it| it.index().is_some()) {
                true => changes.iter().any(|it| self.is_in(it, &plans)),
                false if self.takes_memory(id) => true,
                false => {
                    self.plans(subject, text, &(set - &Set::from([id])))?.as_ref() != Some(&plans)
                }
            };
            uses.extend(is_used.then_some(id));
        }
        if uses.is_empty()
            && !set.is_empty()
            && self.plans(subject, text, &uses)?.as_ref() != Some(&plans)
        {
            uses.clone_from(set);
        }
        Ok(uses)
    }

    pub fn is_in(&self, index: &Change, plans: &Plans) -> bool {
        self.site
            .built(index)
            .is_some_and(|it| it.names.iter().any(|it| plans.indexes.contains(it)))
    }

    fn takes_memory(&self, id: CandidateId) -> bool {
        self.candidates[id].changes.iter().filter_map(Change::setting).any(|it| it.takes_memory)
    }

    /// `None` if the server cannot plan it.
    pub fn plans(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Option<Plans>, TuneError> {
        let key = ((subject.at, text), set.clone());
        if let Some(known) = self.plans.get(&key) {
            return Ok(known.clone());
        }
        let plans = self.plans_anew(subject, text, set)?;
        self.plans.insert(key, plans.clone());
        Ok(plans)
    }

    pub fn plans_anew(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Option<Plans>, TuneError> {
        let variant = self.variant(subject, text, set)?;
        let explained = subject.open(self.site.backend()).and_then(|mut session| {
            subject.samples().iter().map(|it| session.explain(&variant, it)).try_collect()
        });
        let explained = explained.map(Some).or_else(|it| it.of_statement().map(|_| None))?;
        Ok(explained.map(|plans: Vec<_>| {
            let indexes =
                plans.iter().flat_map(|it| it.nodes()).flat_map(|node| match &node.kind {
                    Kind::Scan { indexes, .. } => indexes.clone(),
                    _ => Vec::new(),
                });
            Plans {
                indexes: indexes.collect(),
                fingerprints: plans.iter().map(|it| it.fingerprint()).collect(),
            }
        }))
    }

    /// The text with those of the set's changes that it may feel, ready to run.
    pub fn variant(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
    ) -> Result<Variant, TuneError> {
        let changes = self.changes(set);
        let left = self.options.clock.until(self.end);
        if left.is_zero() || !self.site.prepare(&changes, left)? {
            return Err(TuneError::OutOfTime);
        }
        Ok(subject.texts[text]
            .with(&changes.into_iter().filter(|it| subject.may_feel(it)).collect_vec()))
    }

    /// The mean over the samples, where `limit_ms` is for that mean too. A run that is cut off counts as its limit.
    fn time(
        &mut self,
        subject: &Subject,
        text: usize,
        set: &Set,
        limit_ms: f64,
    ) -> Result<f64, TuneError> {
        let (variant, samples) = (self.variant(subject, text, set)?, subject.samples());
        let (timeout_ms, mut total_ms) = (ms(self.options.timeout), 0.0);
        let mut session = subject.open(self.site.backend())?;
        for sample in samples {
            let left_ms = limit_ms * samples.len() as f64 - total_ms;
            if left_ms > 0.0 {
                total_ms += shortest_run(&mut *session, &variant, sample, left_ms.min(timeout_ms))?;
            }
        }
        *self.executions.entry(subject.at).or_default() += session.executions();
        Ok(total_ms / samples.len() as f64)
    }
}

/// A new index is not yet in the server's cache, so even a first run that was cut off may get a second.
fn shortest_run(
    session: &mut dyn Session,
    variant: &Variant,
    sample: &Sample,
    limit_ms: f64,
) -> Result<f64, TuneError> {
    let (mut shortest_ms, mut spent_ms) = (limit_ms, 0.0);
    for run in 1..=MAX_RUNS {
        let time = match session.time(variant, sample, from_ms(limit_ms)) {
            Ok(time) => time,
            Err(error) => return Ok(error.of_statement().map(|_| f64::INFINITY)?),
        };
        let run_ms = time.map_or(limit_ms, ms);
        (shortest_ms, spent_ms) = (shortest_ms.min(run_ms), spent_ms + run_ms);
        if spent_ms > if run == 1 { SLOW_MS } else { ENOUGH_MS } {
            break;
        }
    }
    Ok(shortest_ms)
}
