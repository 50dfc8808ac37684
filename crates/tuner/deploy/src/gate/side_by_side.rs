//! One statement on the two databases: its rows, its times and its plans.

use std::time::{Duration, Instant};

use planwright_base::problem::Problem;
use planwright_measure::{
    Arm, Contest, Footprint, Pair, Race, Rules, Run, Verdict, Verification, median, percentile,
    race_with_tolerance, verify, waive_verification, warm,
};
use planwright_model::backend::{Session, Variant};
use planwright_model::statement::Statement;
use planwright_plan::tree::{Kind, Plan};
use planwright_proof::change;
use planwright_proof::compare::Comparison;
use planwright_proof::options::ms;
use planwright_store::gate::{Compared, Latency, NotJudged, RowComparison};

use super::clients::Clients;
use super::rows::Fetcher;
use super::{Setup, SideError, on, on_both};

/// A statement that looks no slower is let off after this long.
const ENOUGH: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(1);
/// More than a verdict needs, for the sake of the tail.
const MIN_PAIRS: usize = 20;
/// Below this, a table's size hardly bears on a time.
const SMALL_TABLE_ROWS: i64 = 1_000;

pub(super) struct SideBySide<'a> {
    pub statement: &'a Statement,
    pub variant: &'a Variant,
    pub sessions: [Box<dyn Session + 'a>; 2],
    pub setup: Setup<'a>,
}

struct Timed {
    race: Race,
    latencies: [Option<Latency>; 2],
}

impl<'a> SideBySide<'a> {
    /// Reports on the sample that did worst.
    pub fn judge(&mut self) -> Result<Compared, SideError> {
        let mut worst: Option<Compared> = None;
        for sample in 0..self.statement.samples.len() {
            let compared = self.judge_sample(sample)?;
            let severity =
                |it: &Compared| (it.status(), it.rows, it.plan_change.is_some(), it.ratio);
            worst = worst.filter(|worst| severity(worst) >= severity(&compared)).or(Some(compared));
        }
        Ok(worst.unwrap_or_default())
    }

    fn judge_sample(&mut self, sample: usize) -> Result<Compared, SideError> {
        let values = &self.statement.samples[sample];
        let plans = on_both(self.sessions.each_mut(), |it| it.explain(self.variant, values))?;
        let mut found = Compared { plan_change: self.plan_change(&plans), ..Compared::default() };
        found.trace.plans = Some(plans);
        found.sample = self.statement.has_parameters().then_some(sample + 1);
        let Some(Timed { race, latencies }) = self.race(sample, &mut found)? else {
            return Ok(found);
        };
        found.verdict = Some(race.verdict);
        found.ratio = Some(1.0 / race.estimate.speedup);
        [found.baseline, found.candidate] = latencies;
        if self.looks_slower(&race) {
            if let Some(Timed { race: again, .. }) = self.race(sample, &mut found)? {
                settle(&mut found, again.verdict, self.looks_slower(&again));
            }
        } else if in_most_pairs(&race, |pair| pair.baseline.cut_off && pair.candidate.cut_off) {
            let problem =
                Problem::new("most timed runs hit the timeout on both sides", "raise --timeout");
            found.leave_unjudged(NotJudged::TimedOut, problem);
        }
        if let Some(problem) = self.shrunken_table() {
            found.leave_unjudged(NotJudged::LessData, problem);
        }
        found.trace.race = Some(race);
        Ok(found)
    }

    /// Compares the rows, and races on new connections. `None` if the rows differ, as `found` then says.
    fn race(&mut self, sample: usize, found: &mut Compared) -> Result<Option<Timed>, SideError> {
        let SideBySide { statement, variant, setup, .. } = *self;
        let (timeout, tolerance) = (setup.options.timeout, setup.tolerance);
        std::thread::scope(|scope| {
            let connect = |open| Clients::connect(scope, open, statement, variant, setup.clients);
            let clients = on_both(setup.openers, connect)?;
            let (latencies_ms, expected_ms, peak_bytes) = Default::default();
            let contest = &mut SampleContest {
                sides: self,
                clients,
                sample,
                latencies_ms,
                expected_ms,
                peak_bytes,
                start: None,
            };
            let verified = match verify(contest)? {
                Verification::Same(verified) => verified,
                Verification::Different(difference) => {
                    let finding = contest.sides.fetcher(sample).explain(&difference)?;
                    if finding.rows > found.rows {
                        (found.rows, found.problem) = (finding.rows, finding.problem);
                        found.difference = finding.difference;
                    }
                    if found.rows == RowComparison::Different {
                        return Ok(None);
                    }
                    waive_verification(contest)
                }
            };
            let rules = Rules { timeout, patience: PATIENCE, min_pairs: MIN_PAIRS };
            let race = race_with_tolerance(warm(verified)?, rules, tolerance, &mut rand::rng())?;
            Ok(Some(Timed { race, latencies: Arm::BOTH.map(|arm| contest.latency(arm)) }))
        })
    }

    fn fetcher(&mut self, sample: usize) -> Fetcher<'_, 'a> {
        let SideBySide { statement, variant, setup, .. } = *self;
        let sessions = &mut self.sessions;
        Fetcher { statement, variant, sample, sessions, setup, took_ms: [0.0; 2] }
    }

    /// Whether most pairs passed the tolerance, be that proven or not.
    fn looks_slower(&self, race: &Race) -> bool {
        let is_over = |pair: &Pair| {
            !pair.baseline.cut_off
                && self.setup.tolerance.is_exceeded(pair.baseline.ms, pair.candidate.ms)
        };
        in_most_pairs(race, is_over)
    }

    /// A table that has lost most of its rows makes any plan look fast.
    fn shrunken_table(&self) -> Option<Problem> {
        let [before, after] = self.sessions.each_ref().map(|session| &session.analysis().tables);
        let changed =
            before.iter().filter(|it| self.setup.changed_tables.contains(&it.name.as_str()));
        let mut pairs =
            changed.filter_map(|old| Some((old, after.iter().find(|it| it.name == old.name)?)));
        let (old, new) =
            pairs.find(|(old, new)| old.rows >= SMALL_TABLE_ROWS && 2 * new.rows < old.rows)?;
        Some(Problem::new(
            format!(
                "{} has about {} rows on the candidate and {} on the baseline, so their times cannot be compared",
                old.name, new.rows, old.rows
            ),
            "give the candidate the baseline's data, and ANALYZE it",
        ))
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

/// Adds a second race to a first in which the candidate looked slower. Noise alone can make it look
/// so in both, so only a proof keeps it from passing.
fn settle(found: &mut Compared, second: Verdict, second_looks_slower: bool) {
    let proofs = [found.verdict, Some(second)].map(|it| it == Some(Verdict::Slower));
    if proofs == [true; 2] {
        return;
    }
    found.verdict = Some(Verdict::Inconclusive);
    if proofs.contains(&true) && second_looks_slower {
        let cause = "the candidate is slower in one race, and only looks so in the other";
        found.leave_unjudged(NotJudged::Noisy, Problem::new(cause, "run it on quieter machines"));
    }
}

fn in_most_pairs(race: &Race, holds: impl Fn(&Pair) -> bool) -> bool {
    2 * race.pairs.iter().filter(|pair| holds(pair)).count() > race.pairs.len()
}

/// One sample, on one set of connections.
struct SampleContest<'b, 'a> {
    sides: &'b mut SideBySide<'a>,
    clients: [Clients; 2],
    sample: usize,
    latencies_ms: [Vec<f64>; 2],
    expected_ms: [f64; 2],
    peak_bytes: [Option<u64>; 2],
    start: Option<Instant>,
}

impl SampleContest<'_, '_> {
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

impl Contest for SampleContest<'_, '_> {
    type Error = SideError;
    type Difference = Comparison;

    fn compare(&mut self) -> Result<Option<Comparison>, SideError> {
        let mut fetcher = self.sides.fetcher(self.sample);
        let difference = fetcher.difference()?;
        self.expected_ms = fetcher.took_ms;
        self.peak_bytes = self.sides.sessions.each_ref().map(|session| session.peak_memory());
        Ok(difference)
    }

    fn expected_ms(&self, arm: Arm) -> f64 {
        self.expected_ms[arm.index()]
    }

    /// The comparison has warmed the data. This warms the new connections.
    fn warm_up(&mut self, arm: Arm) -> Result<Option<Footprint>, SideError> {
        let timeout = self.sides.setup.options.timeout;
        self.clients[arm.index()].run(self.sample, timeout).map_err(on(arm))?;
        Ok(Some(Footprint { hits: 0, reads: 0, shape: String::new() }))
    }

    /// With several clients, their median.
    fn run(&mut self, arm: Arm, limit: Duration) -> Result<Run, SideError> {
        self.start.get_or_insert_with(Instant::now);
        // The first estimate is of one client alone.
        let limit = (limit * self.sides.setup.clients as u32).min(self.sides.setup.options.timeout);
        let times = self.clients[arm.index()].run(self.sample, limit).map_err(on(arm))?;
        let times_ms = times.iter().map(|time| ms(time.unwrap_or(limit)));
        self.latencies_ms[arm.index()].extend(times_ms.clone());
        Ok(Run { ms: median(times_ms).unwrap_or_default(), cut_off: times.contains(&None) })
    }

    fn out_of_time(&self) -> bool {
        self.start.is_some_and(|start| start.elapsed() > ENOUGH)
    }
}

#[cfg(test)]
mod tests {
    use planwright_measure::Verdict::{Equivalent, Inconclusive, Slower};
    use planwright_store::gate::Status;

    use super::*;

    #[test]
    fn noise_without_a_proof_does_not_stop_the_gate() {
        for (first, second, second_looks_slower, status) in [
            (Inconclusive, Inconclusive, true, Status::Passed),
            (Slower, Equivalent, false, Status::Passed),
            (Slower, Inconclusive, true, Status::NotJudged),
            (Inconclusive, Slower, true, Status::NotJudged),
            (Slower, Slower, true, Status::Failed),
        ] {
            let mut found = Compared { verdict: Some(first), ..Compared::default() };
            settle(&mut found, second, second_looks_slower);
            assert_eq!(found.status(), status, "{first:?} {second:?}");
        }
    }
}
