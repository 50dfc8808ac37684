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

const LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(super) struct Writes<'a> {
    pub statements: &'a [Statement],
    /// By the index's name.
    pub costs: BTreeMap<String, Vec<WriteCost>>,
    /// How each of these indexes makes a write fail.
    pub broken: BTreeMap<String, String>,
}

impl Writes<'_> {
    pub fn measure(&mut self, lab: &mut Lab, set: &Set) -> Result<(), TuneError> {
        for index in lab.changes(set).iter().filter(|it| it.index().is_some()) {
            let limit = LIMIT.min(lab.options.clock.until(lab.end));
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
            self.costs.insert(index.name.clone(), costs);
        }
        Ok(())
    }

    /// The candidates that make a write fail, or cost the captured writes more than they save the
    /// reads. Without calls on both sides, the two cannot be compared.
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
                found.insert(id, Obstacle::Other(cause.clone()));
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
                    saved_ms += subject
                        .statement
                        .traffic
                        .calls
                        .map_or(f64::INFINITY, |calls| calls as f64 * each_ms);
                }
            }
            if lost_ms > saved_ms.max(0.0) {
                let words = format!(
                    "by their calls, it costs the writes at least {lost_ms:.0} ms and saves the reads {saved_ms:.0} ms"
                );
                found.insert(id, Obstacle::Other(words));
                left = without;
            }
        }
        Ok(found)
    }
}
