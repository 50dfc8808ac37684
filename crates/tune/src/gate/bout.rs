//! One statement on the two databases: its rows, its times and its plans.

use std::time::{Duration, Instant};

use planwright_measure::{
    Arm, Contest, Footprint, Race, Rules, Run, Tolerance, Verdict, Verification, hold, median,
    percentile, verify, waive_verification, warm,
};
use planwright_plan::backend::{BackendError, RowSink, Session, Variant};
use planwright_plan::problem::Problem;
use planwright_plan::statement::Statement;
use planwright_plan::tree::{Kind, Plan};
use planwright_store::gate::{Compared, Latency, RowsAre};

use super::crowd::Crowd;
use super::{Opener, Terms};
use crate::change;
use crate::compare::{Overrun, compare_fetched};
use crate::options::ms;

/// A statement that looks no slower is let off after this long.
const AMPLE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(1);
/// More than a verdict needs, for the sake of the tail.
const LEAST_PAIRS: usize = 20;

pub(super) struct Bout<'a, 's> {
    pub statement: &'a Statement,
    pub sessions: [&'a mut (dyn Session + 's); 2],
    pub openers: [Opener<'a>; 2],
    pub terms: Terms,
    pub tolerance: Tolerance,
    /// Those whose data is not the same on the two sides.
    pub changed_tables: &'a [&'a str],
}

struct Difference {
    words: String,
    has_same_count: bool,
}

struct Timed {
    race: Race,
    latencies: [Option<Latency>; 2],
}

impl Bout<'_, '_> {
    /// Reports on the sample that did worst.
    pub fn judge(&mut self) -> Result<Compared, BackendError> {
        let mut worst: Option<Compared> = None;
        for sample in 0..self.statement.samples.len() {
            let compared = self.judge_sample(sample)?;
            let gravity = |it: &Compared| (it.fails(), it.rows, it.plan_change.is_some(), it.ratio);
            worst = worst.filter(|worst| gravity(worst) >= gravity(&compared)).or(Some(compared));
        }
        Ok(worst.unwrap_or_default())
    }

    fn judge_sample(&mut self, sample: usize) -> Result<Compared, BackendError> {
        let plans = self.plans(sample)?;
        let mut found = Compared { plan_change: self.plan_change(&plans), ..Compared::default() };
        found.trace.plans = Some(plans);
        found.sample = self.statement.has_parameters().then_some(sample + 1);
        let Some(Timed { race, latencies }) = self.heat(sample, &mut found)? else {
            return Ok(found);
        };
        found.verdict = Some(race.verdict);
        found.ratio = Some(1.0 / race.estimate.speedup);
        [found.baseline, found.candidate] = latencies;
        if race.verdict == Verdict::Slower {
            let again = self.heat(sample, &mut found)?;
            if again.is_some_and(|it| it.race.verdict != Verdict::Slower) {
                found.verdict = Some(Verdict::Inconclusive);
            }
        }
        found.trace.race = Some(race);
        Ok(found)
    }

    /// Compares the rows, and races on new connections. `None` if the rows differ, as `found` then says.
    fn heat(&mut self, sample: usize, found: &mut Compared) -> Result<Option<Timed>, BackendError> {
        let (statement, openers, terms, tolerance) =
            (self.statement, self.openers, self.terms, self.tolerance);
        std::thread::scope(|scope| {
            let [baseline, candidate] =
                openers.map(|open| Crowd::gather(scope, open, statement, terms.clients));
            let crowds = [baseline?, candidate?];
            let (latencies_ms, expected_ms, peak_bytes) = Default::default();
            let heat = &mut Heat {
                bout: self,
                crowds,
                sample,
                latencies_ms,
                expected_ms,
                peak_bytes,
                start: None,
            };
            let verified = match verify(heat)? {
                Verification::Same(verified) => verified,
                Verification::Different(difference) => {
                    let (rows, problem) = heat.bout.explain(sample, &difference)?;
                    (found.rows, found.problem) = (rows, Some(problem));
                    if rows == RowsAre::Different {
                        return Ok(None);
                    }
                    waive_verification(heat)
                }
            };
            let rules =
                Rules { timeout: terms.timeout, patience: PATIENCE, least_pairs: LEAST_PAIRS };
            let race = hold(warm(verified)?, rules, tolerance, &mut rand::rng())?;
            Ok(Some(Timed { race, latencies: Arm::BOTH.map(|arm| heat.latency(arm)) }))
        })
    }

    /// How the rows of the second arm differ from the first's.
    fn difference(
        &mut self,
        sample: usize,
        arms: [Arm; 2],
        took_ms: &mut [f64; 2],
    ) -> Result<Option<Difference>, BackendError> {
        let (variant, values) =
            (Variant::as_written(self.statement), &self.statement.samples[sample]);
        let order = self.sessions[0].analysis().order.clone();
        let mut fetch = |arm: Arm, sink: &mut dyn RowSink| {
            let start = Instant::now();
            let fetched = self.sessions[arm.index()].fetch(
                &mut [(&variant, sink)],
                values,
                self.terms.timeout,
            );
            took_ms[arm.index()] = ms(start.elapsed());
            fetched.map_err(|error| on(arm, error))
        };
        let compared = compare_fetched(&order, |first, second| {
            Ok(if fetch(arms[0], first)? == 0 { 0 } else { 1 + fetch(arms[1], second)? })
        })?;
        compared
            .map(|it| {
                it.difference.map(|words| Difference { words, has_same_count: it.has_same_count })
            })
            .map_err(|overrun| {
                let timed_out = BackendError::Obstructed(Problem::new(
                    "the statement hit the timeout",
                    "raise --timeout",
                ));
                on(arms[usize::from(overrun == Overrun::Later)], timed_out)
            })
    }

    /// That the rows may vary excuses a difference only if it can be nothing else.
    fn explain(
        &mut self,
        sample: usize,
        difference: &Difference,
    ) -> Result<(RowsAre, Problem), BackendError> {
        if self.difference(sample, [Arm::Baseline; 2], &mut [0.0; 2])?.is_some() {
            let cause = "the baseline's own rows differ from run to run";
            let next = "give it fixed values and a total order, to have its rows compared";
            return Ok((RowsAre::Nondeterministic, Problem::new(cause, next)));
        }
        let (analysis, cause) =
            (self.sessions[0].analysis(), format!("the candidate returned {}", difference.words));
        let changed =
            analysis.tables.iter().find(|table| self.changed_tables.contains(&table.name.as_str()));
        Ok(match changed {
            Some(table) => (
                RowsAre::Different,
                Problem::new(cause, format!("compare {} on the two", table.name)),
            ),
            None if analysis.may_vary.is_empty() || !difference.has_same_count => {
                (RowsAre::Different, Problem::new(cause, "run it on both, and compare"))
            }
            None => (RowsAre::Nondeterministic, Problem::new(cause, analysis.may_vary.join(". "))),
        })
    }

    fn plans(&mut self, sample: usize) -> Result<[Plan; 2], BackendError> {
        let (variant, values) =
            (Variant::as_written(self.statement), &self.statement.samples[sample]);
        let [before, after] = Arm::BOTH.map(|arm| {
            self.sessions[arm.index()].explain(&variant, values).map_err(|it| on(arm, it))
        });
        Ok([before?, after?])
    }

    fn plan_change(&self, [before, after]: &[Plan; 2]) -> Option<String> {
        let has_steps = before.nodes().any(|node| matches!(node.kind, Kind::Scan { .. }));
        if before.outline() == after.outline()
            && (has_steps || before.fingerprint() == after.fingerprint())
        {
            return None;
        }
        let [graph, other] = self.sessions.each_ref().map(|session| &session.analysis().graph);
        let is_comparable =
            graph.relations.iter().map(|it| &it.name).eq(other.relations.iter().map(|it| &it.name));
        let change = is_comparable.then(|| change::of_node(graph, before, after)).flatten();
        change.or(Some("another plan".to_owned()))
    }
}

/// Says on which side a statement's error came.
pub(super) fn on(arm: Arm, error: BackendError) -> BackendError {
    let side = ["on the baseline", "on the candidate"][arm.index()];
    match error {
        BackendError::Refused(problem) => BackendError::Refused(problem.at(side)),
        BackendError::Rejected { problem, offset } => {
            BackendError::Rejected { problem: problem.at(side), offset }
        }
        BackendError::Obstructed(problem) => BackendError::Obstructed(problem.at(side)),
        BackendError::Unavailable(problem) => BackendError::Unavailable(problem.at(side)),
        BackendError::Interrupted => error,
    }
}

/// One sample, on one set of connections.
struct Heat<'b, 'a, 's> {
    bout: &'b mut Bout<'a, 's>,
    crowds: [Crowd; 2],
    sample: usize,
    latencies_ms: [Vec<f64>; 2],
    expected_ms: [f64; 2],
    peak_bytes: [Option<u64>; 2],
    start: Option<Instant>,
}

impl Heat<'_, '_, '_> {
    fn latency(&self, arm: Arm) -> Option<Latency> {
        let times = || self.latencies_ms[arm.index()].iter().copied();
        Some(Latency {
            runs: times().len(),
            median_ms: median(times())?,
            p95_ms: percentile(times(), 0.95)?,
            p99_ms: percentile(times(), 0.99)?,
            peak_memory_bytes: self.peak_bytes[arm.index()],
        })
    }
}

impl Contest for Heat<'_, '_, '_> {
    type Error = BackendError;
    type Difference = Difference;

    fn compare(&mut self) -> Result<Option<Difference>, BackendError> {
        let difference = self.bout.difference(self.sample, Arm::BOTH, &mut self.expected_ms)?;
        self.peak_bytes = self.bout.sessions.each_ref().map(|session| session.peak_memory());
        Ok(difference)
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    /// The comparison has warmed the data. This warms the new connections.
    fn rehearse(&mut self, arm: Arm) -> Result<Option<Footprint>, BackendError> {
        self.crowds[arm.index()]
            .run(self.sample, self.bout.terms.timeout)
            .map_err(|it| on(arm, it))?;
        Ok(Some(Footprint { hits: 0, reads: 0, shape: String::new() }))
    }

    /// With several clients, their median.
    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, BackendError> {
        self.start.get_or_insert_with(Instant::now);
        // The first estimate is of one client alone.
        let limit = (limit * self.bout.terms.clients as u32).min(self.bout.terms.timeout);
        let times = self.crowds[arm.index()].run(self.sample, limit).map_err(|it| on(arm, it))?;
        let times_ms = times.iter().map(|time| ms(time.unwrap_or(limit)));
        self.latencies_ms[arm.index()].extend(times_ms.clone());
        Ok(Run { ms: median(times_ms).unwrap_or_default(), cut_off: times.contains(&None) })
    }

    fn out_of_time(&self) -> bool {
        self.start.is_some_and(|start| start.elapsed() > AMPLE)
    }
}
