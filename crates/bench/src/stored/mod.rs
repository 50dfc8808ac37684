//! The folder of `bench`: the last run's record, what was built and verified, and the build logs.

mod record;
mod state;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use planwright_base::files::json::{read, write};
use planwright_base::files::{FileError, write_atomically};
use planwright_base::problem::Problem;
use planwright_base::run_kind::{BENCH_RECORD, BENCH_STATE, RunKind};

pub use record::{
    Attribution, Condition, Entry, Gate, GateOutcome, Machine, Program, Record, Sample, Status,
    Step, Timing,
};
pub use state::{Answer, Build, State, Verification};

const FORMAT: u32 = 1;

/// Held by one process at a time.
pub struct BenchFolder {
    path: PathBuf,
    _held: File,
}

impl BenchFolder {
    /// Creates the folder if need be, and refuses one that a newer release wrote.
    pub fn open(path: &Path) -> Result<(BenchFolder, State), FileError> {
        RunKind::Bench.claim(path)?;
        let held = File::open(path).map_err(|error| FileError::io("open", path, error))?;
        match held.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(FileError::io("lock", path, error)),
            Err(TryLockError::WouldBlock) => {
                return Err(FileError::Unusable(Problem::new(
                    format!("another planwright is using {}", path.display()),
                    "wait for it, or choose another folder with --out",
                )));
            }
        }
        BenchFolder::read_record(path)?;
        let state = read(&path.join(BENCH_STATE), FORMAT)?.unwrap_or_default();
        Ok((BenchFolder { path: path.to_owned(), _held: held }, state))
    }

    /// `None` if the folder has no run that reached the measuring.
    pub fn read_record(path: &Path) -> Result<Option<Record>, FileError> {
        read(&path.join(BENCH_RECORD), FORMAT)
    }

    pub fn write_record(&self, record: &Record) -> Result<(), FileError> {
        write(&self.path.join(BENCH_RECORD), FORMAT, record)
    }

    pub fn write_state(&self, state: &State) -> Result<(), FileError> {
        write(&self.path.join(BENCH_STATE), FORMAT, state)
    }

    pub fn write_log(&self, key: &str, text: &str) -> Result<(), FileError> {
        let logs = self.path.join("logs");
        fs::create_dir_all(&logs).map_err(|error| FileError::io("create", &logs, error))?;
        write_atomically(&self.log(key), text.as_bytes())
    }

    pub fn log(&self, key: &str) -> PathBuf {
        self.path.join(format!("logs/{key}.log"))
    }
}
