//! Why something in the source is not in the workload.

use serde::Serialize;

/// A call that was read, but is in no file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    Write,
    LocksRows,
    Utility,
    Catalog,
    Own,
    Password,
    Failed,
    Nested,
    Hidden,
    Unreadable,
    Filtered,
    UnknownSender,
    BelowTop,
    Rare,
}

impl LeftOut {
    pub fn reason(self) -> &'static str {
        match self {
            LeftOut::Write => "writes",
            LeftOut::LocksRows => "queries that lock rows",
            LeftOut::Utility => "utility statements, such as BEGIN, SET and DDL",
            LeftOut::Catalog => "queries of the system catalogs",
            LeftOut::Own => "planwright's own statements",
            LeftOut::Password => "queries that may hold a password",
            LeftOut::Failed => "statements that ended in an error",
            LeftOut::Nested => "statements inside functions",
            LeftOut::Hidden => "statements whose text this role may not read",
            LeftOut::Unreadable => "texts that are no whole statement, or too large",
            LeftOut::Filtered => "statements of other databases, users or applications",
            LeftOut::UnknownSender => "statements whose log lines lack what the filter needs",
            LeftOut::BelowTop => "queries that rank below --top",
            LeftOut::Rare => "light queries, forgotten to keep memory bounded",
        }
    }
}

/// A part of a log that could not be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skipped {
    StrayLine,
    CutOff,
    TooLong,
    Malformed,
    Orphan,
    Unattributed,
    ShortenedValues,
    RestOfFile,
}

impl Skipped {
    pub fn reason(self) -> &'static str {
        match self {
            Skipped::StrayLine => "lines that belong to no entry, as when a log starts midway",
            Skipped::CutOff => "entries that are cut off",
            Skipped::TooLong => "entries over 2 MiB",
            Skipped::Malformed => "csvlog or jsonlog entries that are damaged",
            Skipped::Orphan => "parameter lists whose statement is missing",
            Skipped::Unattributed => "durations and parameter lists whose lines name no session",
            Skipped::ShortenedValues => "parameter lists cut short, as by log_parameter_max_length",
            Skipped::RestOfFile => "files that break off, from the damage on",
        }
    }
}
