//! Fixes that need changes to the database, and the harm that changes do to other statements.

use itertools::Itertools;
use planwright_model::backend::Variant;
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_store::TrialResult;

use super::{Case, Episode, Planned, TrialId};
use crate::TuneError;
use crate::options::from_ms;
use crate::probing::{Finding, Gap, Harm, Pairing, Probed, Prober, Scope};

/// The time for one sample: this many runs of the default, and at least the minimum.
const RACE_RUNS: f64 = 50.0;
const MIN_RACE_MS: f64 = 20_000.0;

/// What a variant's changes do to a statement that they were not made for.
#[derive(Debug, Clone, PartialEq)]
pub enum SideEffect {
    Unharmed,
    NotJudged(Gap),
    /// In words that follow the statement's name.
    Harmed(String),
}

impl Episode<'_, '_> {
    /// Adds a trial for a variant that took `ms` elsewhere, so that it can be proven.
    pub fn enter(
        &mut self,
        fix: Fix,
        rewrite: Option<Rewrite>,
        variant: &Variant,
        ms: f64,
    ) -> Result<TrialId, TuneError> {
        self.open(&fix, rewrite.is_some())?;
        let variant = variant.with_generic(self.case.generic);
        let plan = self.session.explain(&variant, self.sample())?;
        let result = TrialResult::Ms(ms);
        self.add("change", Planned { fix, rewrite, variant, plan }, result.clone(), result)
    }

    /// Holds the variant against itself with no changes, on each sample and each probe that gets another plan.
    pub fn side_effect(&mut self, variant: &Variant) -> Result<SideEffect, TuneError> {
        let unchanged = Variant { changes: Vec::new(), ..variant.clone() };
        let mut arms = vec![[unchanged, variant.clone()]];
        if self.turns_generic.is_some() {
            let mut prepared = arms[0].clone();
            for arm in &mut prepared {
                arm.generic = self.session.turns_generic(arm)? == Some(true);
            }
            arms.extend(Some(prepared).filter(|it| it.iter().any(|arm| arm.generic)));
        }
        // Such a statement asks for any of several answers. Other rows must not hide that it is slower.
        let scope =
            if self.analysis().rows_may_vary() { Scope::TIMES_ALONE } else { Scope::PARAMETERS };
        let Episode { statement, options, .. } = *self;
        let (end, mut gap) = (self.deadlines.workload, None);
        for (arms, (sample, values)) in
            arms.iter().cartesian_product(statement.samples.iter().enumerate())
        {
            let case = Case { sample, generic: arms[1].generic };
            let expected_ms = self.default_ms_in(case);
            // A race near the margin could go on for a hundred pairs.
            let enough = from_ms((RACE_RUNS * expected_ms).max(MIN_RACE_MS));
            let end = end.min(options.clock.now() + enough);
            let pairing =
                Pairing { session: self.session, arms, values, expected_ms, options, end };
            match pairing.judge(&mut if scope.compares_rows { f64::INFINITY } else { 0.0 })? {
                Finding::Harmed(Harm::Workers) | Finding::Unharmed | Finding::Unsuitable => {}
                Finding::Harmed(harm) if values.is_empty() => {
                    return Ok(SideEffect::Harmed(harm.to_string()));
                }
                Finding::Harmed(harm) => {
                    return Ok(SideEffect::Harmed(format!("{harm} on {case}")));
                }
                Finding::NotJudged(cause) => gap = Some(cause),
            }
        }
        let (sample, expected_ms) = (self.sample(), self.default_ms());
        let prober = Prober { session: self.session, statement, arms, expected_ms, options, end };
        Ok(match prober.probe(sample, &scope)? {
            Probed::Harmed(harmed) if harmed.harm != Harm::Workers => {
                SideEffect::Harmed(harmed.to_string())
            }
            Probed::NotJudged(cause) => SideEffect::NotJudged(gap.unwrap_or(cause)),
            _ => gap.map_or(SideEffect::Unharmed, SideEffect::NotJudged),
        })
    }
}
