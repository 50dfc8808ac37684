//! Advice beside a result. What was verified, harmed or not judged is evidence, never a warning.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Warning {
        Warning { code, message: message.into() }
    }
}

/// Stored files and JSON hold these names, so none may be renamed or removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    // `bench` and `profile`
    BusyMachine,
    DidNotSucceed,
    FewSamples,
    Inconclusive,
    KernelUnseen,
    LargeOutput,
    NoOutput,
    NonzeroExit,
    ReferenceVaries,
    ShellOverhead,
    TimingLineUnused,
    TooFewRuns,
    TooManySamples,
    Unattributed,
    VerifiedAgain,

    // `calibrate`
    Jit,
    Machine,
    OtherLoad,
    ParallelWorkers,
    TooShort,

    // `capture`
    DamagedFile,
    FilesKept,
    GuessedEncoding,
    HiddenText,
    NeedsValues,
    NoDurations,
    NoEntries,
    OtherFiles,
    PersonalData,
    SeveralDatabases,
    SeveralFormats,
    SharedQueryId,
    UnknownSessions,
    TooManyStatements,

    // `export` and `check`
    ExactText,
    HintTableOff,
    HintTablePreload,
    HintTableReaders,
    LowCoverage,
    NoStatistics,
    NotChecked,
    NotOurs,
    NotProvenTogether,
    OwnRunsCounted,
    ProvenElsewhere,
    RewriteInvalid,
    RecordKept,
    SettingKept,
    Shadowed,
    StashNotSaved,
    Superseded,

    // `gate`
    CollationVersion,
    DataDiffers,
    HintsLost,
    MissingStatistics,

    // `sandbox`, and `tune --sandbox`
    SandboxClosed,
    SandboxCutOff,
    SandboxDiffers,
    SandboxLooksLive,
    SandboxNeedsPassword,
    SandboxNotOwned,
    SandboxReachesOut,
    SandboxReplicated,

    // `tune`
    ApplicationRole,
    FewerCores,
    GenericPlan,
    HarmsConstant,
    HarmsValue,
    HintTableOverrides,
    HintsNotEnabled,
    LockNotConfirmed,
    LockReplaced,
    MadeUpValues,
    ModelCutShort,
    MoreCores,
    NoPgHintPlan,
    NoRows,
    NotResident,
    OutOfTime,
    RewriteDiffers,
    RowsMayVary,
    RowsNotCompared,
    SingleSample,
    SteersFunctions,
    UnderLoad,
    Unsettled,
    ValuesNotJudged,
}

impl fmt::Display for WarningCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
