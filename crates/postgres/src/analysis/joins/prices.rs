//! What PostgreSQL's work takes before any run has shown otherwise.

use planwright_plan::work::{Prices, Work};

/// Nanoseconds on one x86-64 core, with the data in `shared_buffers`.
const PRICES: [(Work, f64); Work::COUNT] = [
    (Work::Statement, 2e5),
    (Work::Send, 300.0),
    (Work::Compile, 5e7),
    (Work::Launch, 5e6),
    (Work::ScanPage, 500.0),
    (Work::ScanRow, 40.0),
    (Work::Test, 10.0),
    (Work::Descend, 600.0),
    (Work::IndexRow, 45.0),
    (Work::Fetch, 120.0),
    (Work::BitmapRow, 100.0),
    (Work::HashBuild, 100.0),
    (Work::HashProbe, 50.0),
    (Work::HashMatch, 35.0),
    (Work::HashMiss, 20.0),
    (Work::Spill, 100.0),
    (Work::MergeStep, 50.0),
    (Work::MergeMatch, 35.0),
    (Work::Compare, 8.0),
    (Work::Rescan, 80.0),
    (Work::Pair, 20.0),
    (Work::MemoProbe, 80.0),
    (Work::Store, 60.0),
    (Work::Replay, 20.0),
    (Work::Accumulate, 15.0),
    (Work::Step, 50.0),
];

pub fn starting() -> Prices {
    Prices::in_nanoseconds(&PRICES)
}
