//! What lets the phases run apart. Each fingerprint is a hash of all that its fact depends on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Both maps are keyed on a program and a variant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub builds: BTreeMap<String, Build>,
    pub verifications: BTreeMap<String, Verification>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// Of the command, its folder, its environment and the toolchain.
    pub fingerprint: String,
    pub ms: f64,
    /// The digest of what the build left.
    pub artifact: Option<String>,
    pub failure: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// Of the artifact, the way to run it, and the lines that are ignored.
    pub fingerprint: String,
    pub answer: Answer,
    pub peak_rss_bytes: u64,
}

/// What two runs must agree on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Of standard output, without the ignored lines.
    pub digest: String,
    pub bytes: u64,
    pub exit_code: i32,
}
