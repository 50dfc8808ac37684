//! Holds a change to what it must gain and what it may cost.
//!
//! A limit on time is met only if the bound proves it, and not met only if the other bound disproves
//! it. Memory, size and build time are one figure each, and are compared as they stand.

use super::ratios::ratio;
use crate::stored::{Condition, Entry, Gate, GateOutcome, Program, Record};

/// Each limit is a fraction of the baseline's figure.
#[derive(Debug, Clone)]
pub struct GateLimits {
    /// The baseline and the candidate, by position.
    pub variants: [usize; 2],
    pub time_down: Option<f64>,
    pub program_time_up: Option<f64>,
    pub memory_up: Option<f64>,
    pub size_up: Option<f64>,
    pub build_time_up: Option<f64>,
}

/// So that a figure exactly on its limit is within it.
const ROUNDING: f64 = 1e-9;

/// The candidate's figure over the baseline's, on one program or on all.
struct Finding {
    outcome: GateOutcome,
    ratio: Option<f64>,
    words: String,
}

impl GateLimits {
    pub fn judge(&self, record: &Record) -> Gate {
        let programs: Vec<&Program> = record.selected_programs().collect();
        let mut conditions = vec![self.answers(record)];
        conditions.extend(self.times(record, &programs));
        type Figure = fn(&Entry) -> Option<f64>;
        let costs: [(_, _, Figure); 3] = [
            ("peak memory", self.memory_up, |it| it.peak_rss_bytes.map(|bytes| bytes as f64)),
            ("size", self.size_up, |it| it.artifact_bytes.map(|bytes| bytes as f64)),
            ("build time", self.build_time_up, |it| it.build_ms),
        ];
        for (name, up, figure) in costs {
            let finding = |program: &Program, limit| {
                let [before, after] = self.variants.map(|it| figure(&program.entries[it]));
                let ratio = before.zip(after).map(|(a, b)| if a == b { 1.0 } else { b / a });
                Finding::of(ratio, [ratio; 2], limit)
            };
            conditions.extend(up.map(|up| on_each(name, up, &programs, finding)));
        }
        let [baseline, candidate] = self.variants.map(|it| record.variants[it].clone());
        let outcome =
            conditions.iter().map(|it| it.outcome).max().unwrap_or(GateOutcome::Inconclusive);
        Gate { baseline, candidate, outcome, conditions }
    }

    /// Whether a limit on time is still open in a judged record, and nothing else has decided.
    pub fn wants_more_rounds(&self, record: &Record) -> bool {
        let programs: Vec<&Program> = record.selected_programs().collect();
        let is_open = |outcome| outcome == GateOutcome::Inconclusive;
        record.gate.as_ref().is_some_and(|gate| is_open(gate.outcome))
            && ratio(&programs, self.variants, record.pass).is_some()
            && self.times(record, &programs).any(|condition| is_open(condition.outcome))
    }

    /// Part of the matrix can refute the gate, but never meet it.
    fn answers(&self, record: &Record) -> Condition {
        let entries = |variant: usize| record.programs.iter().map(move |it| &it.entries[variant]);
        let [_, candidate] = self.variants;
        let is_unmeasured = |entry: &Entry| entry.samples.is_empty();
        let (outcome, found) = if entries(candidate).any(Entry::is_finding) {
            (GateOutcome::NotMet, "the candidate failed or was disqualified")
        } else if self.variants.into_iter().flat_map(entries).any(is_unmeasured) {
            (GateOutcome::Inconclusive, "not all were measured")
        } else if record.programs.iter().any(|program| program.is_silent) {
            // A candidate that does nothing at all would give the same answer.
            let found = "a program prints nothing to compare; end it with && sha256sum FILE";
            (GateOutcome::Inconclusive, found)
        } else {
            (GateOutcome::Met, "")
        };
        Condition { asked: "the same answer on every program".into(), outcome, found: found.into() }
    }

    fn times(&self, record: &Record, programs: &[&Program]) -> impl Iterator<Item = Condition> {
        let finding =
            |programs: &[&Program], limit| match ratio(programs, self.variants, record.pass) {
                Some(it) => Finding::of(Some(it.ratio), [it.at_least, it.at_most], limit),
                None => Finding::of(None, [None; 2], limit),
            };
        let overall = self.time_down.map(|down| {
            let Finding { mut outcome, words, .. } = finding(programs, 1.0 - down);
            // The programs that were left out could move the mean either way.
            if programs.len() < record.programs.len() {
                outcome = GateOutcome::Inconclusive;
            }
            let asked = format!("time down at least {} in the geometric mean", percent(down));
            Condition { asked, outcome, found: words }
        });
        let each = |up| on_each("time", up, programs, |program, limit| finding(&[program], limit));
        overall.into_iter().chain(self.program_time_up.map(each))
    }
}

impl Finding {
    fn of(ratio: Option<f64>, bounds: [Option<f64>; 2], limit: f64) -> Finding {
        let outcome = match bounds {
            [_, Some(at_most)] if at_most <= limit + ROUNDING => GateOutcome::Met,
            [Some(at_least), _] if at_least > limit + ROUNDING => GateOutcome::NotMet,
            _ => GateOutcome::Inconclusive,
        };
        let change = |ratio: f64| format!("{:+.1}%", (ratio - 1.0) * 100.0);
        let words = match (ratio, bounds) {
            (None, _) => "no figure".to_owned(),
            (Some(ratio), [Some(min), Some(max)]) if min < max => {
                format!("{} ({} to {})", change(ratio), change(min), change(max))
            }
            (Some(ratio), [Some(_), Some(_)]) => change(ratio),
            (Some(ratio), _) => format!("{}, from too few runs for a bound", change(ratio)),
        };
        Finding { outcome, ratio, words }
    }
}

/// A limit that every program must keep. It reports the worst.
fn on_each(
    name: &str,
    up: f64,
    programs: &[&Program],
    finding: impl Fn(&Program, f64) -> Finding,
) -> Condition {
    let findings = programs.iter().map(|program| (finding(program, 1.0 + up), &program.name));
    let rank = |finding: &Finding| finding.ratio.unwrap_or(f64::INFINITY);
    let worst = findings
        .max_by(|(a, _), (b, _)| a.outcome.cmp(&b.outcome).then(rank(a).total_cmp(&rank(b))));
    let (outcome, found) = match worst {
        Some((worst, program)) if program.is_empty() => (worst.outcome, worst.words),
        Some((worst, program)) => (worst.outcome, format!("{} on {program}", worst.words)),
        None => (GateOutcome::Inconclusive, String::new()),
    };
    Condition {
        asked: format!("{name} up at most {} on each program", percent(up)),
        outcome,
        found,
    }
}

fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e6).round() / 1e4)
}
