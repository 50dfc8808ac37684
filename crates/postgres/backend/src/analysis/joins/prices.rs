//! What PostgreSQL's work takes before any run has shown otherwise.

use planwright_model::work::Work;

/// Nanoseconds on one x86-64 core, with the data in `shared_buffers`.
pub const PRICES: [(Work, f64); Work::COUNT] = [
    (Work::Statement, 6e5),
    (Work::Send, 300.0),
    (Work::Compile, 5e7),
    (Work::Launch, 5e6),
    (Work::ScanPage, 500.0),
    (Work::ScanRow, 25.0),
    (Work::Test, 9.0),
    (Work::Descend, 900.0),
    (Work::IndexRow, 30.0),
    (Work::Fetch, 90.0),
    (Work::Scatter, 70.0),
    (Work::BitmapRow, 120.0),
    (Work::HashBuild, 115.0),
    (Work::HashProbe, 50.0),
    (Work::HashMatch, 34.0),
    (Work::HashMiss, 11.0),
    (Work::Spill, 60.0),
    (Work::MergeStep, 35.0),
    (Work::MergeMatch, 36.0),
    (Work::Compare, 8.0),
    (Work::Rescan, 95.0),
    (Work::Pair, 12.0),
    (Work::MemoProbe, 170.0),
    (Work::Store, 35.0),
    (Work::Replay, 9.0),
    (Work::Accumulate, 11.0),
    (Work::Step, 50.0),
];
