//! Judges one statement as the application runs it: as written, and with its locked fixes.

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_measure::Arm;
use planwright_model::backend::{Backend, Variant};
use planwright_model::statement::Statement;
use planwright_proof::validity::{unread, why_invalid};
use planwright_proof::{TuneError, Watcher};
use planwright_store::gate::{Advice, Compared, LockAdvice, NotJudged, RowComparison, Status};
use planwright_store::{Entry, RewriteIndex};

use super::side_by_side::SideBySide;
use super::{Setup, SideError, locked, on, on_both};

pub(super) struct Judge<'a> {
    pub backends: &'a mut [Box<dyn Backend>; 2],
    pub setup: Setup<'a>,
}

impl Judge<'_> {
    pub fn statement(
        &mut self,
        statement: &Statement,
        steering: Option<&Entry>,
        rewrites: &RewriteIndex,
        watcher: &mut dyn Watcher,
    ) -> Result<Compared, TuneError> {
        let variant = Variant::as_written(statement);
        let mut compared = self.variant(statement, &variant)?;
        if compared.rows == RowComparison::Error {
            return Ok(compared);
        }
        if steering.is_none()
            && let Some(problem) = self.steering(statement, &variant)?
        {
            compared.leave_unjudged(NotJudged::HintTable, problem);
        }
        let mut advice = Vec::new();
        // Their text has just been compared, as the statement's own.
        for entry in rewrites.applied(statement) {
            let reason = "what its rewrite rests on holds on the candidate".to_owned();
            advice.extend(match self.if_invalid(entry, &mut compared)? {
                None if is_edited(entry, &mut compared) => None,
                None => Some(LockAdvice { advice: Advice::Keep, reason }),
                invalid => invalid,
            });
        }
        for entry in steering.into_iter().chain(rewrites.pending(statement)) {
            advice.extend(match self.if_invalid(entry, &mut compared)? {
                None => self.with_fix(statement, entry, &mut compared, watcher)?,
                invalid => invalid,
            });
        }
        Ok(Compared { lock: advice.into_iter().reduce(locked::together), ..compared })
    }

    /// Equal rows today do not clear a rewrite whose constraint the candidate lacks.
    fn if_invalid(
        &mut self,
        entry: &Entry,
        compared: &mut Compared,
    ) -> Result<Option<LockAdvice>, TuneError> {
        let found = match why_invalid(&mut *self.backends[1], entry) {
            Ok(found) => found,
            Err(error) => {
                compared.leave_unjudged(NotJudged::LockEntry, unread(error)?);
                let reason = "its rewrite was not checked".to_owned();
                return Ok(Some(LockAdvice { advice: Advice::Retune, reason }));
            }
        };
        let Some(first) = found.first() else { return Ok(None) };
        let cause = "its locked rewrite is not valid on the candidate";
        compared.leave_unjudged(NotJudged::LockEntry, Problem::new(cause, &first.next));
        let reason = found.iter().map(|it| &it.cause).join("; ");
        Ok(Some(LockAdvice { advice: Advice::Retire, reason }))
    }

    fn with_fix(
        &mut self,
        statement: &Statement,
        entry: &Entry,
        compared: &mut Compared,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<LockAdvice>, TuneError> {
        if is_edited(entry, compared) {
            return Ok(None);
        } else if let Some(problem) = entry.missing_values.clone() {
            compared.leave_unjudged(NotJudged::LockEntry, problem.at("its locked plan"));
            return Ok(None);
        }
        let (advice, differs) = locked::advise(self.backends, entry, self.setup, watcher)?;
        let fix = locked::noun(entry);
        if differs {
            let next = format!("take the {fix} out before the change");
            compared.rows = RowComparison::Different;
            compared.problem = Some(Problem::new(&advice.reason, next));
        } else if compared.status() != Status::Failed {
            let sql = entry.rewrite.as_ref().map_or(&statement.sql, |it| &it.sql).clone();
            let sent = Statement { sql, ..statement.clone() };
            let mut fixed = self.variant(&sent, &entry.variant_for(statement))?;
            fixed.problem = Some(match fixed.problem {
                Some(problem) => problem.at(format!("with its locked {fix}")),
                None => Problem::new(
                    format!("these times are with its locked {fix}"),
                    "follow the advice on that",
                ),
            });
            if fixed.status() > compared.status() {
                *compared = fixed;
            }
        }
        Ok(Some(advice))
    }

    fn variant(&mut self, statement: &Statement, variant: &Variant) -> Result<Compared, TuneError> {
        let error = |problem, arm| Compared {
            rows: RowComparison::Error,
            problem: Some(problem),
            not_judged: (arm == Arm::Baseline).then_some(NotJudged::NoBaseline),
            ..Compared::default()
        };
        let mut compared = match statement.defect.clone() {
            Some(defect) => error(defect, Arm::Baseline),
            None => match self.compare(statement, variant) {
                Ok(compared) => compared,
                Err(failure @ SideError { arm, .. }) => error(failure.into_problem()?, arm),
            },
        };
        compared.trace.sql.clone_from(&variant.sql);
        Ok(compared)
    }

    fn compare(&mut self, statement: &Statement, variant: &Variant) -> Result<Compared, SideError> {
        let sessions = on_both(self.backends.each_mut(), |it| it.open(statement))?;
        SideBySide { statement, variant, sessions, setup: self.setup }.judge()
    }

    /// Statements run without the hint table, so a row of it makes their plans beside the point.
    fn steering(
        &mut self,
        statement: &Statement,
        variant: &Variant,
    ) -> Result<Option<Problem>, SideError> {
        let session = self.backends[0].open(statement);
        let is_steered =
            session.and_then(|mut it| it.is_overridden(variant, &statement.samples[0]));
        let cause =
            "on the baseline the hint table gives it another plan than the one that was timed";
        let next =
            "pass the lock that holds that plan with --lock, or put the hint in the statement";
        match is_steered {
            Ok(is_steered) => Ok(is_steered.then(|| Problem::new(cause, next))),
            Err(error) => on(Arm::Baseline)(error).into_problem().map(Some),
        }
    }
}

fn is_edited(entry: &Entry, compared: &mut Compared) -> bool {
    let Some(problem) = entry.why_edited() else { return false };
    compared.leave_unjudged(NotJudged::LockEntry, problem.at("its locked plan"));
    true
}
