//! The folders of `gate` and `calibrate`, and a resumed run's, as a release wrote them.

use std::fs;
use std::path::{Path, PathBuf};

use planwright_store::Run;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[test]
fn format_1_of_gate_and_calibrate_opens_and_is_written_back_whole() {
    for (folder, file) in [("gate-1", "gate.json"), ("calibrate-1", "calibrate.json")] {
        let copy = tempfile::tempdir().unwrap();
        match Run::read(&fixture(folder)).unwrap() {
            Run::Gate(record) => record.write(copy.path()).unwrap(),
            Run::Calibrate(record) => record.write(copy.path()).unwrap(),
            _ => panic!("{folder} was taken for another kind"),
        }
        let text = |folder: &Path| fs::read_to_string(folder.join(file)).unwrap();
        assert_eq!(text(copy.path()), text(&fixture(folder)));
    }
}

#[test]
fn a_resumed_run_gives_its_last_workload_with_the_last_calls() {
    let Ok(Run::Tune(history)) = Run::read(&fixture("run-2-resumed")) else { panic!("not a run") };
    let statements = history.statements.iter().map(|it| &it.outcome.as_ref().unwrap().statement);
    let found = Vec::from_iter(statements.map(|it| (it.name.as_str(), it.traffic.calls)));
    assert_eq!(found, [("join", Some(700)), ("purge", None)]);
    assert_eq!((history.sittings, history.left_out), (2, 1));
}
