//! Compares a candidate database with a baseline, before an upgrade, a migration or a release.

mod clients;
mod clock;
mod difference;
mod locked;
mod rows;
mod side_by_side;
mod sides;
mod statement;

use planwright_base::problem::Problem;
use planwright_measure::{Arm, Tolerance};
use planwright_model::backend::{Backend, BackendError};
use planwright_model::statement::Statement;
use planwright_proof::{Options, Stage, TuneError, Watcher};
use planwright_store::gate::{Compared, GateResult, Net, Status};
use planwright_store::{Lock, RewriteIndex};

use self::statement::Judge;

/// The error rate is for the whole workload.
const TOLERANCE: Tolerance = Tolerance { factor: 1.1, ms: 0.5, error_rate: 0.001 };

/// Gives a new connection each time.
pub type Opener<'a> = &'a (dyn Fn() -> Result<Box<dyn Backend>, BackendError> + Sync);

/// What is the same for every statement.
#[derive(Clone, Copy)]
struct Setup<'a> {
    openers: [Opener<'a>; 2],
    options: Options,
    clients: usize,
    tolerance: Tolerance,
    /// Those whose data is not the same on the two sides.
    changed_tables: &'a [&'a str],
}

/// An error, with the side on which it came.
struct SideError {
    arm: Arm,
    error: BackendError,
}

fn on(arm: Arm) -> impl Fn(BackendError) -> SideError {
    move |error| SideError { arm, error }
}

/// Does the work on the baseline, and then on the candidate.
fn on_both<S, T>(
    [baseline, candidate]: [S; 2],
    mut work: impl FnMut(S) -> Result<T, BackendError>,
) -> Result<[T; 2], SideError> {
    Ok([work(baseline).map_err(on(Arm::Baseline))?, work(candidate).map_err(on(Arm::Candidate))?])
}

impl SideError {
    fn timeout(arm: Arm) -> SideError {
        let problem = Problem::new("the statement hit the timeout", "raise --timeout");
        SideError { arm, error: BackendError::Obstructed(problem) }
    }

    /// The problem, if it concerns one statement alone. Any other error ends the command.
    fn into_problem(self) -> Result<Problem, SideError> {
        self.error.clone().of_statement().map(|it| it.at(self.side())).map_err(|_| self)
    }

    fn side(&self) -> &'static str {
        ["on the baseline", "on the candidate"][self.arm.index()]
    }
}

impl From<SideError> for TuneError {
    fn from(failure: SideError) -> TuneError {
        let side = failure.side();
        TuneError::from(match failure.error {
            BackendError::Unavailable(problem) => BackendError::Unavailable(problem.at(side)),
            other => other,
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    /// The two cannot be compared.
    #[error(transparent)]
    Mismatched(Problem),
    /// One changed during the run.
    #[error(transparent)]
    Unsteady(Problem),
    #[error(transparent)]
    Tune(#[from] TuneError),
}

/// The baseline comes first.
pub fn gate(
    openers: [Opener; 2],
    statements: &[Statement],
    lock: Option<&Lock>,
    (options, clients): (Options, usize),
    watcher: &mut dyn Watcher,
) -> Result<GateResult, GateError> {
    let open = |arm: Arm| {
        openers[arm.index()]().map_err(|error| TuneError::from(SideError { arm, error }))
    };
    let survey = |arm| sides::survey(&mut *open(arm)?, statements);
    let before = [survey(Arm::Baseline)?, survey(Arm::Candidate)?];
    sides::require_two(&before).map_err(GateError::Mismatched)?;

    let mut backends = [open(Arm::Baseline)?, open(Arm::Candidate)?];
    let samples: usize = statements.iter().map(|statement| statement.samples.len()).sum();
    let tolerance =
        Tolerance { error_rate: TOLERANCE.error_rate / samples.max(1) as f64, ..TOLERANCE };
    let entries = lock.map(|lock| lock.entries_for(backends[0].environment())).unwrap_or_default();
    let rewrites = lock.map(|lock| lock.all_rewrites_for(backends[0].environment()));
    let rewrites = RewriteIndex::of(&rewrites.unwrap_or_default());
    let changed_tables = &sides::differing(&before[0], &before[1]);
    let setup = Setup { openers, options, clients, tolerance, changed_tables };
    let mut judge = Judge { backends: &mut backends, setup };
    let mut queries = Vec::new();
    for statement in statements {
        watcher.stage(statement, Stage::Verifying);
        let key = statement.key();
        let entry = entries.iter().copied().find(|entry| entry.key == key);
        let compared = judge.statement(statement, entry, &rewrites, watcher)?;
        let outcome = match compared.status() {
            Status::Passed => "passes",
            Status::NotJudged => "is not judged",
            Status::Failed => "fails",
        };
        watcher.passed(&statement.name, outcome);
        let (name, calls) = (statement.name.clone(), statement.traffic.calls);
        queries.push(Compared { name, calls, ..compared });
    }

    for (arm, name) in Arm::BOTH.into_iter().zip(["baseline", "candidate"]) {
        sides::require_unchanged(name, &before[arm.index()], &survey(arm)?)
            .map_err(GateError::Unsteady)?;
    }
    let mut warnings = sides::warnings(&before);
    warnings.extend(sides::lost_hints(&mut backends)?);
    let [baseline, candidate] = before;
    let passed = queries.iter().all(Compared::passes);
    let net = Net::of(queries.iter().map(|query| (query, &query.trace)));
    Ok(GateResult { passed, queries, net, warnings, clients, baseline, candidate })
}
