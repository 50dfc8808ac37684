//! What indexes cost the workload's writes.

use std::collections::BTreeMap;
use std::time::Duration;

use planwright_model::backend::BackendError;
use planwright_model::sandbox::WriteCost;
use planwright_model::statement::Statement;
use planwright_proof::TuneError;

use super::choose::Obstacle;
use super::lab::{CandidateId, Lab, Set};
use super::pick::MARGIN;
use super::subject::Subject;

/// For one index. It may pass the end of the time, since an index must not go unchecked.
const MIN_LIMIT: Duration = Duration::from_secs(3);
const LIMIT: Duration = Duration::from_secs(20);
/// Keeping an index up to date does not slow a write by both of these. A worse plan does.
const HARM_FACTOR: f64 = 3.0;
const HARM_MS: f64 = 1.0;

#[derive(Default)]
pub(super) struct Writes<'a> {
    pub statements: &'a [Statement],
    /// By the index's name.
    pub costs: BTreeMap<String, Vec<WriteCost>>,
    /// How each of these indexes makes a write fail, or far slower.
    pub broken: BTreeMap<String, String>,
}

impl Writes<'_> {
    pub fn measure(&mut self, lab: &mut Lab, set: &Set) -> Result<(), TuneError> {
        for index in lab.changes(set).iter().filter(|it| it.index().is_some()) {
            let limit = lab.options.clock.until(lab.end).clamp(MIN_LIMIT, LIMIT);
            let Some(sandbox) =
                lab.site.sandbox.as_mut().filter(|_| !self.costs.contains_key(&index.name))
            else {
                continue;
            };
            let costs = match sandbox.write_costs(index, self.statements, limit) {
                Err(BackendError::Rejected { problem, .. }) => {
                    self.broken.insert(index.name.clone(), problem.cause);
                    Vec::new()
                }
                costs => costs.or_else(|it| it.of_statement().map(|_| Vec::new()))?,
            };
            let is_harm = |it: &&WriteCost| {
                it.calls.is_some()
                    && it.after_ms > (HARM_FACTOR * it.before_ms).max(it.before_ms + HARM_MS)
            };
            if let Some(WriteCost { write, before_ms, after_ms, .. }) = costs.iter().find(is_harm) {
                let words = format!("with it, {write} is {:.2}x slower", after_ms / before_ms);
                self.broken.insert(index.name.clone(), words);
            }
            self.costs.insert(index.name.clone(), costs);
        }
        Ok(())
    }

    /// The candidates that break a write, or cost the workload's writes more than they save its reads.
    pub fn too_dear(
        &self,
        lab: &mut Lab,
        subjects: &[Subject],
        set: &Set,
    ) -> Result<BTreeMap<CandidateId, Obstacle>, TuneError> {
        let (mut found, mut left) = (BTreeMap::new(), set.clone());
        for &id in set {
            let (own, without) = (Set::from([id]), &left - &Set::from([id]));
            if let Some(cause) =
                lab.candidates[id].changes.iter().find_map(|it| self.broken.get(&it.name))
            {
                found.insert(id, Obstacle::Harm(cause.clone()));
                left = without;
                continue;
            }
            let costs = lab.candidates[id]
                .changes
                .iter()
                .filter_map(|it| self.costs.get(&it.name))
                .flatten();
            // Calls multiply the noise too, so only what is beyond it counts.
            let lost_ms: f64 = costs
                .filter_map(|it| {
                    Some(it.calls? as f64 * (it.after_ms - MARGIN * it.before_ms).max(0.0))
                })
                .sum();
            let mut saved_ms = 0.0;
            for subject in subjects.iter().filter(|it| it.may_gain && lost_ms > 0.0) {
                if lab.is_felt(subject, &own)? {
                    let each_ms = lab.pick(subject, &without)?.ms - lab.pick(subject, &left)?.ms;
                    saved_ms += subject.weight() * each_ms;
                }
            }
            if lost_ms > saved_ms.max(0.0) {
                let words = format!(
                    "by their calls, it costs the writes at least {lost_ms:.0} ms and saves the reads {saved_ms:.0} ms"
                );
                found.insert(id, Obstacle::Harm(words));
                left = without;
            }
        }
        Ok(found)
    }
}
