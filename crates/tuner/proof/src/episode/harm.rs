//! Keeps plans that harm some values from winning. Such values join the samples: each later leader
//! must pass them first.

use planwright_model::backend::Variant;
use planwright_model::statement::Sample;

use super::{Case, DEFAULT, Episode, TrialId};
use crate::TuneError;
use crate::probing::{Finding, Harm, Pairing, Probed, Prober, Scope};
use crate::workers::rests_on_workers;

/// Values that some plan has harmed.
#[derive(Clone, PartialEq)]
pub(super) struct Guarded {
    values: Sample,
    /// Whether each arm runs as a generic plan.
    generic: [bool; 2],
}

impl Episode<'_, '_> {
    /// Tries the variant on other values for the parameters, once however often it is asked.
    pub fn probe(&mut self, variant: &Variant) -> Result<Probed, TuneError> {
        let candidate = variant.with_generic(false);
        if let Some((_, probed)) = self.probed.iter().find(|it| it.0 == candidate) {
            return Ok(probed.clone());
        }
        let mut arms = vec![self.arms(variant, false)?];
        arms.extend(Some(self.arms(variant, true)?).filter(|it| it.iter().any(|arm| arm.generic)));
        let (sample, expected_ms) = (self.sample(), self.default_ms());
        let Episode { statement, options, .. } = *self;
        let end = self.deadlines.workload;
        let prober = Prober { session: self.session, statement, arms, expected_ms, options, end };
        let probed = prober.probe(sample, &Scope::PARAMETERS)?;
        if matches!(probed, Probed::NotJudged(_)) && self.deadlines.time_left().is_zero() {
            return Err(TuneError::OutOfTime);
        }
        self.probed.push((candidate, probed.clone()));
        Ok(probed)
    }

    pub fn rests_on_workers(&mut self, variant: &Variant, case: Case) -> Result<bool, TuneError> {
        let (arms, values) = (self.arms(variant, case.generic)?, self.values(case));
        rests_on_workers(self.session, &arms, values, self.options)
    }

    /// Whether the variant rests on other workers, or harms another sample or a probe, whose values
    /// are then guarded. Other rows are no reason to look for another plan: the proof reports them.
    pub fn does_harm(&mut self, variant: &Variant) -> Result<bool, TuneError> {
        if self.rests_on_workers(variant, self.case)? {
            return Ok(true);
        }
        for (case, _) in self.defaults.clone() {
            let generic = self.arms(variant, case.generic)?.map(|arm| arm.generic);
            let guarded = Guarded { values: self.values(case).clone(), generic };
            if case != self.case && !self.spares(variant, &guarded)? {
                self.guard(guarded);
                return Ok(true);
            }
        }
        match self.probe(variant)? {
            Probed::Harmed(harmed) if !matches!(harmed.harm, Harm::Rows(_)) => {
                self.guard(Guarded { values: harmed.values, generic: harmed.generic });
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// How the variant harms a sample or a probe, in words, if a race shows that it does.
    pub fn measured_harm(&mut self, variant: &Variant) -> Result<Option<String>, TuneError> {
        for (case, expected_ms) in self.defaults.clone() {
            let (arms, values) = (&self.arms(variant, case.generic)?, self.values(case));
            let (options, end) = (self.options, self.deadlines.workload);
            let pairing =
                Pairing { session: self.session, arms, values, expected_ms, options, end };
            if let Finding::Harmed(harm @ Harm::Slower(_)) = pairing.judge(&mut 0.0)? {
                return Ok(Some(format!("{harm} on {case}")));
            }
        }
        Ok(match self.probe(variant)? {
            Probed::Harmed(harmed) if harmed.harm != Harm::Workers => Some(harmed.to_string()),
            _ => None,
        })
    }

    pub fn has_guarded_values(&self) -> bool {
        !self.guarded.is_empty()
    }

    fn guard(&mut self, guarded: Guarded) {
        if !self.guarded.contains(&guarded) {
            self.guarded.push(guarded);
        }
    }

    /// A quick look at the values that other plans have harmed.
    pub fn spares_guarded(&mut self, variant: &Variant) -> Result<bool, TuneError> {
        for guarded in self.guarded.clone() {
            if !self.spares(variant, &guarded)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn spares(&mut self, variant: &Variant, guarded: &Guarded) -> Result<bool, TuneError> {
        let Guarded { values, generic } = guarded;
        let arms = &[self.variant(DEFAULT, generic[0]), variant.with_generic(generic[1])];
        let (expected_ms, options, end) =
            (self.default_ms(), self.options, self.deadlines.workload);
        let pairing = Pairing { session: self.session, arms, values, expected_ms, options, end };
        Ok(!matches!(pairing.screen()?, Finding::Harmed(_)))
    }

    /// The trial can no longer lead or be chosen.
    pub fn bar(&mut self, trial: TrialId) {
        self.trials[trial].is_barred = true;
        let timed = self.contenders().filter(|it| it.1 < self.default_ms());
        self.best = timed.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(DEFAULT, |it| it.0);
    }

    /// The trials that finished and are not barred, with their times.
    pub fn contenders(&self) -> impl Iterator<Item = (TrialId, f64)> {
        let open = self.trials.iter().enumerate().filter(|(_, trial)| !trial.is_barred);
        open.filter_map(|(id, trial)| Some((id, trial.result.ms()?)))
    }
}
