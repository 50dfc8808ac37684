//! Plans and times a statement with the changes that it needs.
//!
//! This is no race. The earlier time is the proof's, mostly from a sandbox, and a change that is made
//! cannot be taken away again for a second arm.

use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_measure::median;
use planwright_model::backend::{Backend, BackendError, Session, Variant};
use planwright_model::change::Change;
use planwright_model::fix::Fix;
use planwright_plan::tree::Kind;
use planwright_proof::Options;
use planwright_proof::options::ms;
use planwright_store::Entry;
use serde::Serialize;

use super::Standing;

/// For each sample. The first warms the caches, and counts only if it is the only one.
const MAX_RUNS: usize = 6;
/// No further run of a sample starts after this.
const SAMPLE_TIME: Duration = Duration::from_secs(1);
/// Times from two machines must differ by this factor, and this much, to say anything.
const CLEAR_FACTOR: f64 = 1.5;
const CLEAR_MS: f64 = 0.5;

/// Of one call, as means over the samples.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Saving {
    /// In the proof, without the changes and with them.
    pub before_ms: f64,
    pub before_is_lower_bound: bool,
    pub proven_ms: f64,
    /// `None` until all of its changes are made.
    pub now_ms: Option<f64>,
    pub saved_ms: Option<f64>,
}

impl Saving {
    pub(super) fn is_clear(&self) -> bool {
        let expected = (CLEAR_FACTOR * self.proven_ms).max(self.before_ms / CLEAR_FACTOR);
        self.now_ms.is_some_and(|now| now < expected.min(self.before_ms))
    }

    fn worst_ms(&self) -> f64 {
        (CLEAR_FACTOR * self.before_ms).max(self.before_ms + CLEAR_MS)
    }
}

pub(super) struct Seen {
    pub plans: Option<Plans>,
    pub saving: Saving,
    pub finding: Option<(Standing, Problem)>,
}

#[derive(Default)]
pub(super) struct Plans {
    pub indexes: Vec<String>,
    pub has_proven_plan: bool,
}

/// `made` are those of the fix's changes that the database has.
pub(super) fn observe(
    backend: &mut dyn Backend,
    fix: &Entry,
    made: &[&Change],
    options: Options,
) -> Result<Seen, BackendError> {
    let saving = Saving {
        before_ms: fix.evidence.default_ms,
        before_is_lower_bound: fix.evidence.speedup_is_lower_bound,
        proven_ms: fix.evidence.tuned_ms,
        now_ms: None,
        saved_ms: None,
    };
    let mut seen = Seen { plans: None, saving, finding: None };
    let problem = match &fix.missing_values {
        _ if made.is_empty() => None,
        Some(missing) => Some(missing.clone()),
        None => match run(backend, fix, made, options, &mut seen) {
            Ok(()) => None,
            Err(error) => Some(fix.without_captured_values(error.of_statement()?)),
        },
    };
    let unchecked = problem.map(|it| (Standing::Unchecked, it.at("it was not timed")));
    Ok(Seen { finding: unchecked.or(seen.finding), ..seen })
}

fn run(
    backend: &mut dyn Backend,
    fix: &Entry,
    made: &[&Change],
    options: Options,
    seen: &mut Seen,
) -> Result<(), BackendError> {
    let statement = fix.statement();
    let mut session = backend.open(&statement)?;
    session.open(&Fix { changes: Vec::new(), ..fix.fix() })?;
    let mut variant = Variant { changes: Vec::new(), ..fix.variant() };
    // A role's settings reach only the sessions that log in as that role.
    for (change, setting) in made.iter().filter_map(|it| Some((it, it.setting()?))) {
        variant.settings.entry(change.name.clone()).or_insert_with(|| setting.value.clone());
    }
    let mut plans = Plans::default();
    for sample in &fix.samples {
        let plan = session.explain(&variant, sample)?;
        plans.has_proven_plan |= plan.fingerprint() == fix.fingerprint;
        for node in plan.nodes() {
            if let Kind::Scan { indexes, .. } = &node.kind {
                plans.indexes.extend(indexes.iter().cloned());
            }
        }
    }
    seen.plans = Some(plans);
    if made.len() < fix.needs.len() {
        return Ok(());
    }

    let saving = &mut seen.saving;
    let now_ms = mean_ms(&mut *session, fix, &variant, options.timeout)?;
    (saving.now_ms, saving.saved_ms) = (Some(now_ms), Some(saving.before_ms - now_ms));
    if now_ms > saving.worst_ms() && !saving.before_is_lower_bound {
        let before_ms = saving.before_ms;
        let cause = format!(
            "it takes {now_ms:.2} ms now, and took {before_ms:.2} ms in the proof without its changes"
        );
        let next = "that was no race, so check again at a quiet hour; if it stays so, tune again";
        seen.finding = Some((Standing::Regressed, Problem::new(cause, next)));
    }
    Ok(())
}

fn mean_ms(
    session: &mut dyn Session,
    fix: &Entry,
    variant: &Variant,
    limit: Duration,
) -> Result<f64, BackendError> {
    let mut total_ms = 0.0;
    for sample in &fix.samples {
        let mut runs = Vec::new();
        while runs.len() < MAX_RUNS && runs.iter().sum::<Duration>() < SAMPLE_TIME {
            let timed_out = || Problem::new("it timed out", "raise --timeout, or tune again");
            runs.push(session.time(variant, sample, limit)?.ok_or_else(timed_out)?);
        }
        let warm = runs.iter().skip(usize::from(runs.len() > 1));
        total_ms += median(warm.map(|it| ms(*it)).collect::<Vec<_>>()).unwrap_or_default();
    }
    Ok(total_ms / fix.samples.len() as f64)
}
