//! The bench folder's formats, as a release wrote them.

use std::fs;

use planwright_base::files::FileError;
use planwright_bench::stored::{BenchFolder, GateOutcome, Status};
use planwright_measure::Verdict;
use tempfile::TempDir;

fn fixture() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bench.json"), include_str!("fixtures/bench-1/bench.json"))
        .unwrap();
    fs::write(folder.path().join("state.json"), include_str!("fixtures/bench-1/state.json"))
        .unwrap();
    folder
}

#[test]
fn format_1_opens_and_is_written_back_whole() {
    let folder = fixture();
    let record = BenchFolder::read_record(folder.path()).unwrap().unwrap();
    let entries = &record.programs[0].entries;
    let statuses: Vec<Status> = entries.iter().map(|entry| entry.status).collect();
    assert_eq!(statuses, [Status::Measured, Status::Measured, Status::Disqualified]);
    assert_eq!(
        (entries[1].median_ms(), entries[1].ratio.unwrap().verdict),
        (Some(1.0), Verdict::Faster)
    );
    assert_eq!(record.gate.as_ref().unwrap().outcome, GateOutcome::Met);

    let (open, state) = BenchFolder::open(folder.path()).unwrap();
    assert_eq!((state.builds.len(), state.verifications.len()), (3, 2));
    open.write_record(&record).unwrap();
    assert_eq!(BenchFolder::read_record(folder.path()), Ok(Some(record)));
    assert!(matches!(BenchFolder::open(folder.path()), Err(FileError::Unusable(_))));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    for file in ["bench.json", "state.json"] {
        let folder = fixture();
        fs::write(folder.path().join(file), r#"{"format": 2}"#).unwrap();
        let error = BenchFolder::open(folder.path()).err().unwrap().to_string();
        assert!(error.contains(&format!("{file} has format 2")), "{error}");
    }
}
