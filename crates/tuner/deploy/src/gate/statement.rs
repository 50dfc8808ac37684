//! Judges one statement as the application runs it: as written, and with its locked plan.

use planwright_base::problem::Problem;
use planwright_measure::Arm;
use planwright_model::backend::{Backend, Variant};
use planwright_model::statement::Statement;
use planwright_proof::{TuneError, Watcher};
use planwright_store::Entry;
use planwright_store::gate::{Compared, NotJudged, RowComparison, Status};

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
        entry: Option<&Entry>,
        watcher: &mut dyn Watcher,
    ) -> Result<Compared, TuneError> {
        let variant = Variant::as_written(statement);
        let mut compared = self.variant(statement, &variant)?;
        if compared.rows == RowComparison::Error {
            return Ok(compared);
        }
        let Some(entry) = entry else {
            if let Some(problem) = self.steering(statement, &variant)? {
                compared.leave_unjudged(NotJudged::HintTable, problem);
            }
            return Ok(compared);
        };
        if let Some(problem) = entry.why_edited().or(entry.missing_values.clone()) {
            compared.leave_unjudged(NotJudged::LockEntry, problem.at("its locked plan"));
            return Ok(compared);
        }
        let (advice, differs) = locked::advise(self.backends, entry, self.setup, watcher)?;
        if differs {
            compared.rows = RowComparison::Different;
            compared.problem =
                Some(Problem::new(&advice.reason, "take the hint out before the change"));
        } else if compared.status() != Status::Failed {
            let mut hinted = self.variant(statement, &entry.variant().for_statement(statement))?;
            hinted.problem = Some(match hinted.problem {
                Some(problem) => problem.at("with its locked hint"),
                None => Problem::new(
                    "these times are with its locked hint",
                    "follow the advice on that",
                ),
            });
            compared = if hinted.status() > compared.status() { hinted } else { compared };
        }
        Ok(Compared { lock: Some(advice), ..compared })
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
