//! Judges one statement as the application runs it: as written, and with its locked plan.

use planwright_base::problem::Problem;
use planwright_measure::{Arm, Tolerance};
use planwright_model::backend::{Backend, Variant};
use planwright_model::statement::Statement;
use planwright_plan::hint::with_hint;
use planwright_proof::{Options, TuneError, Watcher};
use planwright_store::Entry;
use planwright_store::gate::{Compared, NotJudged, RowComparison, Status};

use super::side_by_side::SideBySide;
use super::{Limits, Opener, SideError, locked, on};

pub(super) struct Judge<'a> {
    pub backends: [&'a mut dyn Backend; 2],
    pub openers: [Opener<'a>; 2],
    pub options: Options,
    pub limits: Limits,
    pub tolerance: Tolerance,
    /// Those whose data is not the same on the two sides.
    pub changed_tables: &'a [&'a str],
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
        let [baseline, candidate] = &mut self.backends;
        let backends = [&mut **baseline as &mut dyn Backend, &mut **candidate];
        let (advice, differs) =
            locked::advise(backends, entry, (self.options, self.tolerance), watcher)?;
        if differs {
            compared.rows = RowComparison::Different;
            compared.problem =
                Some(Problem::new(&advice.reason, "take the hint out before the change"));
        } else if compared.status() != Status::Failed {
            let variant =
                Variant { sql: with_hint(&statement.sql, &entry.hint), ..entry.variant() };
            let mut hinted = self.variant(statement, &variant)?;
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
        let Judge { openers, limits, tolerance, changed_tables, .. } = *self;
        let [baseline, candidate] = &mut self.backends;
        let mut first = baseline.open(statement).map_err(on(Arm::Baseline))?;
        let mut second = candidate.open(statement).map_err(on(Arm::Candidate))?;
        let sessions = [&mut *first, &mut *second];
        SideBySide { statement, variant, sessions, openers, limits, tolerance, changed_tables }
            .judge()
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
        let is_steered = match is_steered {
            Ok(is_steered) => is_steered,
            Err(error) => return on(Arm::Baseline)(error).into_problem().map(Some),
        };
        Ok(is_steered.then(|| {
            Problem::new(
                "on the baseline the hint table gives it another plan than the one that was timed",
                "pass the lock that holds that plan with --lock, or put the hint in the statement",
            )
        }))
    }
}
