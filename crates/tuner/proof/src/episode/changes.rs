//! Fixes that need changes to the database, and the harm that changes do to other statements.

use planwright_model::backend::Variant;
use planwright_model::fix::Fix;
use planwright_model::rewrite::Rewrite;
use planwright_store::TrialResult;

use super::{Episode, Planned, TrialId};
use crate::TuneError;
use crate::probing::{Finding, Gap, Harm, Pairing, Probed};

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

    /// Holds the variant against the default, on each sample and each probe that gets another plan.
    pub fn side_effect(&mut self, variant: &Variant) -> Result<SideEffect, TuneError> {
        // Such a statement asked for any of several answers.
        let may_vary = self.analysis().rows_may_vary();
        let mut gap = None;
        for (case, expected_ms) in self.defaults.clone() {
            let (arms, values) = (&self.arms(variant, case.generic)?, self.values(case));
            let (options, end) = (self.options, self.deadlines.workload);
            let pairing =
                Pairing { session: self.session, arms, values, expected_ms, options, end };
            match pairing.judge(&mut if may_vary { 0.0 } else { f64::INFINITY })? {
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
        Ok(match self.probe(variant)? {
            Probed::Harmed(harmed) => match harmed.harm {
                Harm::Workers => gap.map_or(SideEffect::Unharmed, SideEffect::NotJudged),
                Harm::Rows(_) if may_vary => SideEffect::NotJudged(Gap::RowsNotCompared),
                _ => SideEffect::Harmed(harmed.to_string()),
            },
            Probed::NotJudged(cause) => SideEffect::NotJudged(gap.unwrap_or(cause)),
            Probed::Unharmed => gap.map_or(SideEffect::Unharmed, SideEffect::NotJudged),
        })
    }
}
