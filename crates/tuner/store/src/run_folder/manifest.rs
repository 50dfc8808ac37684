//! What a run folder says of itself: where it ran, on which statements, and for how long.

use std::path::Path;

use planwright_base::files::json::{Format, without_position};
use planwright_base::files::{FileError, check_format, private, read_stored};
use planwright_base::problem::{Problem, Warning};
use planwright_base::run_kind::MANIFEST;
use planwright_model::backend::Environment;
use planwright_model::traffic::Traffic;
use serde::{Deserialize, Serialize};
use serde_json::from_str;

use super::START_AFRESH;

/// Format 2 adds causes and advice to an outcome, and winners whose rows were not compared, which a
/// reader of format 1 would lock. Format 3 has typed evidence, and its files are private.
/// Format 4 adds rewrites and changes, and says which text an event is for.
pub(super) const FORMAT: u32 = 4;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format: u32,
    pub planwright: String,
    pub started_at: String,
    pub environment: Environment,
    /// Only reports read this and the workload, and they do without.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sittings: Vec<Sitting>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<Workload>,
}

/// One process's time in the folder.
#[derive(Serialize, Deserialize)]
pub(super) struct Sitting {
    pub started_at: String,
    /// `None` while it runs, and if it was killed.
    pub seconds: Option<f64>,
}

/// What the last sitting was asked to tune.
#[derive(Serialize, Deserialize)]
pub(super) struct Workload {
    pub environment: Environment,
    pub warnings: Vec<Warning>,
    pub tasks: Vec<Task>,
    /// As the user named it, for the commands that a report gives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    /// As the journal's lines give it.
    pub task: String,
    pub name: String,
    /// It is no part of the task, so an outcome that is reused may have an older count.
    #[serde(default, skip_serializing_if = "Traffic::is_unknown")]
    pub traffic: Traffic,
    /// Whether an earlier outcome stands.
    pub reused: bool,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Option<Manifest>, FileError> {
        let path = folder.join(MANIFEST);
        let Some(text) = read_stored(&path, MAX_BYTES)? else { return Ok(None) };
        let damaged = |error: serde_json::Error| {
            let cause = format!("the manifest is damaged: {}", without_position(&error));
            let place = format!("{}:{}", path.display(), error.line());
            FileError::BadInput(Problem::new(cause, START_AFRESH).at(place))
        };
        check_format(&path, from_str::<Format>(&text).map_err(damaged)?.format, FORMAT)?;
        from_str(&text).map(Some).map_err(damaged)
    }

    pub fn missing(folder: &Path) -> FileError {
        let cause = format!("{} is missing", folder.join(MANIFEST).display());
        FileError::bad_input(cause, START_AFRESH)
    }

    pub fn write(&self, folder: &Path) -> Result<(), FileError> {
        let path = folder.join(MANIFEST);
        let json = serde_json::to_vec_pretty(self)
            .map_err(|error| FileError::io("write", &path, error.into()))?;
        private::write(&path, &json)
    }
}
