//! Runs a few candidates, and keeps those that resemble the application's calls.
//!
//! Work is compared in pages, not in time. They move together, but pages are the same in every run
//! and under any load, so the choice is too.

use std::time::{Duration, Instant};

use itertools::Itertools;
use planwright_model::backend::{BackendError, Runner, Variant};
use planwright_model::statement::Sample;
use planwright_model::traffic::Traffic;

use super::candidates::{Candidates, Choice};
use crate::session::PostgresSession;

/// A candidate is cut off at this many times the recorded mean, and all together soon after.
const MEANS_A_RUN: f64 = 4.0;
const MIN_RUN: Duration = Duration::from_millis(250);
const MAX_RUN: Duration = Duration::from_secs(1);
/// Reached only where the pages say little of the time, as under load or with slow planning.
const MAX_SEARCH: Duration = Duration::from_secs(4);
/// Distances are sums of natural logarithms of ratios. This one ends the search.
const CLOSE: f64 = 0.4;
/// A further sample may be this much further off than the best: about ten times.
const SIMILAR: f64 = 2.3;
/// For a result that is empty where the application's are not.
const EMPTY: f64 = 3.0;
/// For a run that was cut off long after the recorded mean. If it was sooner, it counts as close.
const TOO_SLOW: f64 = 10.0;
/// So few pages say little, as the catalog's and an index's upper levels vary by as much.
const FEW_PAGES: f64 = 10.0;

/// What the application's calls took on average.
#[derive(Clone, Copy)]
pub struct Means {
    pub rows: f64,
    pages: f64,
    time: Duration,
}

impl Means {
    pub fn of(traffic: &Traffic) -> Option<Means> {
        let (recorded, calls) = (traffic.recorded?, traffic.calls.filter(|it| *it > 0)?);
        Some(Means {
            rows: recorded.rows as f64 / calls as f64,
            pages: recorded.pages as f64 / calls as f64,
            time: Duration::from_micros(recorded.microseconds / calls),
        })
    }
}

pub struct Chosen {
    /// The closest first, then one with common values and one with rare ones.
    pub samples: Vec<Sample>,
    /// Of the first, if it ran to its end.
    pub rows: Option<f64>,
}

struct Trial {
    choice: Choice,
    sample: Sample,
    /// Infinite if it raised an error.
    distance: f64,
    rows: Option<f64>,
}

pub fn choose(
    session: &mut PostgresSession,
    candidates: &Candidates,
    time: Duration,
) -> Result<Chosen, BackendError> {
    let means = Means::of(&session.statement.traffic);
    let limit = means.map_or(MIN_RUN, |it| it.time.min(MAX_RUN).mul_f64(MEANS_A_RUN));
    let limit = limit.clamp(MIN_RUN, MAX_RUN).min(time);
    let end = Instant::now() + time.min(MAX_SEARCH);
    let mut search = Search {
        session,
        candidates,
        means,
        limit,
        end,
        spent: Duration::ZERO,
        trials: Vec::new(),
    };
    let [rows, widths, offsets] = candidates.extent();
    search.run(candidates.usual())?;
    // One thing is varied at a time, from the best so far. A row may fit only at another width.
    for (varied, count) in [(1, widths), (0, rows), (2, offsets), (1, widths)] {
        for value in 0..count {
            let Some(best) = search.best().filter(|it| it.distance > CLOSE) else { break };
            let mut choice = best.choice;
            choice[varied] = value;
            search.run(choice)?;
        }
    }
    let Some([_, width, offset]) = search.best().map(|it| it.choice) else {
        return Ok(Chosen { samples: vec![candidates.sample(candidates.usual())], rows: None });
    };
    // A slow statement gets no further sample, which would also double the time to tune it.
    for row in [0, rows - 1].into_iter().filter(|_| means.is_none_or(|it| it.time < MIN_RUN)) {
        search.run([row, width, offset])?;
    }
    Ok(search.chosen())
}

struct Search<'a, 's> {
    session: &'a mut PostgresSession<'s>,
    candidates: &'a Candidates<'a>,
    means: Option<Means>,
    limit: Duration,
    end: Instant,
    /// Reckoned from the pages, so that the search stops at the same candidate in every run.
    spent: Duration,
    trials: Vec<Trial>,
}

impl Search<'_, '_> {
    fn best(&self) -> Option<&Trial> {
        self.trials.iter().min_by(|a, b| a.distance.total_cmp(&b.distance))
    }

    fn chosen(&self) -> Chosen {
        let best = self.best();
        let is_similar = |it: &&Trial| {
            it.rows.is_some() && best.is_some_and(|best| it.distance <= best.distance + SIMILAR)
        };
        let ends = self.trials.iter().filter(is_similar).minmax_by_key(|it| it.choice[0]);
        let ends = ends.into_option().into_iter().flat_map(|(common, rare)| [common, rare]);
        let samples = best.into_iter().chain(ends).map(|it| it.sample.clone()).unique().collect();
        Chosen { samples, rows: best.and_then(|it| it.rows) }
    }

    fn run(&mut self, choice: Choice) -> Result<(), BackendError> {
        let sample = self.candidates.sample(choice);
        let is_over = self.spent >= 2 * self.limit || Instant::now() >= self.end;
        if is_over || self.trials.iter().any(|it| it.sample == sample) {
            return Ok(());
        }
        let observed = self.observe(&sample);
        self.spent += match (&observed, self.means) {
            (Ok(None), _) => self.limit,
            (Ok(Some([_, pages])), Some(means)) => {
                let share = (pages + FEW_PAGES) / (means.pages + FEW_PAGES);
                means.time.min(MAX_SEARCH).mul_f64(share.min(MEANS_A_RUN))
            }
            _ => Duration::ZERO,
        };
        let (distance, rows) = match observed {
            Ok(Some([rows, pages])) => (self.distance(rows, pages), Some(rows)),
            Ok(None) if self.means.is_some_and(|it| 2 * it.time > self.limit) => (CLOSE, None),
            Ok(None) => (TOO_SLOW, None),
            Err(BackendError::Rejected { .. }) => (f64::INFINITY, None),
            Err(error) => return Err(error),
        };
        self.trials.push(Trial { choice, sample, distance, rows });
        Ok(())
    }

    /// The rows and the pages, unless it was cut off.
    fn observe(&mut self, sample: &Sample) -> Result<Option<[f64; 2]>, BackendError> {
        let variant = Variant::as_written(self.session.statement);
        // Only a timed run notices a lock that a trusted function leaves behind.
        if !self.session.may_evaluate_filters()
            && self.session.time(&variant, sample, self.limit)?.is_none()
        {
            return Ok(None);
        }
        let plan = self.session.observe(&variant, sample, self.limit)?;
        Ok(plan.map(|plan| {
            let pages = plan.buffers.map_or(0, |it| it.hits + it.reads);
            [plan.root.observed.map_or(0.0, |it| it.rows), pages as f64]
        }))
    }

    fn distance(&self, rows: f64, pages: f64) -> f64 {
        let is_empty = rows == 0.0 && self.means.is_none_or(|it| it.rows >= 0.5);
        let off = |found: f64, mean: f64, few: f64| ((found + few) / (mean + few)).ln().abs();
        let of_means = |it: Means| off(rows, it.rows, 1.0) + off(pages, it.pages, FEW_PAGES);
        self.means.map_or(0.0, of_means) + if is_empty { EMPTY } else { 0.0 }
    }
}
