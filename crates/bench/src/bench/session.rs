//! What the phases share: the record as it grows, and the folder.

use planwright_base::problem::{Warning, WarningCode};

use super::Job;
use super::matrix::{self, Cell, CellIndex};
use crate::stored::{BenchFolder, Entry, Program, Record, State, Status};
use crate::{BenchError, machine};

pub struct Session<'a> {
    pub job: Job<'a>,
    pub record: Record,
    pub folder: Option<BenchFolder>,
    pub state: State,
    /// The cells that have run under the setup that is in place.
    pub set_up: Vec<CellIndex>,
    pub setups_differ: bool,
}

/// Why one cell gets no figures.
#[derive(Debug, Clone)]
pub struct CellError {
    pub status: Status,
    pub reason: String,
    pub detail: Option<String>,
}

impl CellError {
    pub fn not_run(reason: impl Into<String>) -> CellError {
        CellError { status: Status::NotRun, reason: reason.into(), detail: None }
    }

    pub fn failed(reason: impl Into<String>, detail: Option<String>) -> CellError {
        CellError { status: Status::Failed, reason: reason.into(), detail }
    }
}

/// The outer error ends the bench, and the inner one only this cell.
pub type CellResult<T> = Result<Result<T, CellError>, BenchError>;

impl<'a> Session<'a> {
    pub fn open(job: Job<'a>) -> Result<Session<'a>, BenchError> {
        let (folder, state) = job.out.map(BenchFolder::open).transpose()?.unzip();
        let (matrix, secrets) = (job.matrix, &job.matrix.secrets);
        let entry = |cell: &Cell| Entry {
            variant: secrets.redact(&cell.label),
            command: secrets.redact(&cell.run.text),
            env: secrets.redact_env(&cell.env),
            left_out: cell.left_out,
            ..Entry::default()
        };
        let program = |program: &matrix::Program| Program {
            name: secrets.redact(&program.name),
            entries: program.cells.iter().map(entry).collect(),
            is_silent: false,
        };
        let record = Record {
            started: planwright_base::now(),
            environment: machine::describe(&matrix.folder, job.interrupt),
            timing: matrix.settings.timing,
            variants: matrix.variants.iter().map(|name| secrets.redact(name)).collect(),
            programs: matrix.programs.iter().map(program).collect(),
            ..Record::default()
        };
        Ok(Session {
            job,
            record,
            folder,
            state: state.unwrap_or_default(),
            set_up: Vec::new(),
            setups_differ: false,
        })
    }

    pub fn entry(&mut self, place: CellIndex) -> &mut Entry {
        &mut self.record.programs[place.program].entries[place.variant]
    }

    /// Takes back every figure that the cell had.
    pub fn record_error(&mut self, place: CellIndex, error: CellError) {
        let secrets = &self.job.matrix.secrets;
        let entry = self.entry(place);
        let Entry { variant, command, env, build_log, .. } = std::mem::take(entry);
        *entry = Entry {
            variant,
            command,
            env,
            build_log,
            status: error.status,
            reason: Some(secrets.redact(&error.reason)),
            detail: error.detail.map(|detail| secrets.redact(&detail)),
            ..Entry::default()
        };
    }

    pub fn forget_verification(&mut self, place: CellIndex) {
        self.state.verifications.remove(&self.job.matrix.cell(place).key);
    }

    pub fn save(&self) -> Result<(), BenchError> {
        Ok(self.folder.iter().try_for_each(|folder| folder.write_state(&self.state))?)
    }

    /// `message` follows the name of the program.
    pub fn warn(&mut self, program: usize, code: WarningCode, message: &str) {
        let name = &self.record.programs[program].name;
        let message =
            if name.is_empty() { message.to_owned() } else { format!("{name}: {message}") };
        self.warn_of_all(code, &message);
    }

    pub fn warn_of_all(&mut self, code: WarningCode, message: &str) {
        let warning = Warning::new(code, message);
        if !self.record.warnings.contains(&warning) {
            self.record.warnings.push(warning);
        }
    }
}
