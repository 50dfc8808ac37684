//! What a calibration found. These are also its JSON, so a field may be added, but never changed.

use std::path::Path;

use planwright_base::files::{FileError, json};
use planwright_base::now;
use planwright_base::problem::{Problem, Warning};
use planwright_base::run_kind::{CALIBRATE_RECORD, RunKind};
use planwright_model::backend::Environment;
use serde::{Deserialize, Serialize};

use crate::Calibration;

const FORMAT: u32 = 1;
/// A statement with a higher rate is worth explaining.
pub const NOISY: f64 = 0.05;

/// What `calibrate --out` keeps.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub started: String,
    pub seconds: f64,
    pub environment: Environment,
    pub result: CalibrationResult,
    /// One for each of the result's queries, without passwords.
    pub sql: Vec<String>,
}

impl Record {
    /// Makes the folder ready, so that a wrong one shows before the work is done.
    pub fn prepare(folder: &Path) -> Result<(), FileError> {
        RunKind::Calibrate.claim(folder)?;
        Record::read(folder).map(drop)
    }

    pub fn read(folder: &Path) -> Result<Option<Record>, FileError> {
        json::read(&folder.join(CALIBRATE_RECORD), FORMAT)
    }

    /// In place of the folder's last.
    pub fn write(&self, folder: &Path) -> Result<(), FileError> {
        json::write_private(&folder.join(CALIBRATE_RECORD), FORMAT, self)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NotResident,
    OtherLoad,
    Jit,
    ParallelWorkers,
    TooShort,
    /// None of the others was seen.
    Machine,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Noise {
    pub name: String,
    pub median_ms: Option<f64>,
    pub noop_error_rate: Option<f64>,
    pub times_ms: Vec<f64>,
    /// What was seen that can make times vary.
    pub causes: Vec<Cause>,
    /// Why it was not measured.
    pub problem: Option<Problem>,
    #[serde(skip)]
    pub is_obstructed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CalibrationResult {
    pub mean_noop_error_rate: Option<f64>,
    pub p90_noop_error_rate: Option<f64>,
    /// Those that a race will take before its first verdict.
    pub pairs: Option<usize>,
    /// For the noisy statements.
    pub causes: Vec<Warning>,
    pub queries: Vec<Noise>,
}

impl CalibrationResult {
    pub fn record(&self, database: &str) -> Option<Calibration> {
        Some(Calibration {
            database: database.to_owned(),
            measured_at: now(),
            mean_noop_error_rate: self.mean_noop_error_rate?,
            p90_noop_error_rate: self.p90_noop_error_rate?,
        })
    }
}

impl Cause {
    pub fn words(self) -> &'static str {
        match self {
            Cause::NotResident => "data larger than shared_buffers",
            Cause::OtherLoad => "other load",
            Cause::Jit => "JIT",
            Cause::ParallelWorkers => "parallel workers",
            Cause::TooShort => "a run under 1 ms",
            Cause::Machine => "the machine itself",
        }
    }
}
