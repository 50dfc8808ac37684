//! Tries changes on a sandbox.

mod arm;

use std::collections::HashMap;

use planwright_model::change::Change;

pub(crate) use self::arm::Arm;
use crate::analysis::Reading;

/// What a backend on a sandbox knows beside the rest.
#[derive(Default)]
pub(crate) struct OnSandbox {
    /// The indexes and extensions that are there on trial.
    pub built: Vec<Change>,
    /// By text. Each is opened hundreds of times, and nobody else changes a sandbox.
    pub readings: HashMap<String, Reading>,
}
