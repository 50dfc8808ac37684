//! The folders of `gate` and `calibrate`, and a resumed run's, as a release wrote them.

use std::fs;
use std::path::{Path, PathBuf};

use planwright_store::{History, calibrate, gate};
use serde_json::{Value, json};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

#[test]
fn the_newest_formats_of_gate_and_calibrate_open_and_are_written_back_whole() {
    let copy = tempfile::tempdir().unwrap();
    gate::Record::read(&fixture("gate-2")).unwrap().unwrap().write(copy.path()).unwrap();
    calibrate::Record::read(&fixture("calibrate-1")).unwrap().unwrap().write(copy.path()).unwrap();
    for (folder, file) in [("gate-2", "gate.json"), ("calibrate-1", "calibrate.json")] {
        let text = |folder: &Path| fs::read_to_string(folder.join(file)).unwrap();
        assert_eq!(text(copy.path()), text(&fixture(folder)));
    }
}

/// Reads a gate's record, and gives what is written back.
fn rewritten(record: &Value) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("gate.json");
    fs::write(&file, record.to_string()).unwrap();
    let record = gate::Record::read(folder.path()).unwrap().unwrap();
    record.write(folder.path()).unwrap();
    serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn format_1_of_gate_opens_whole_and_gains_its_statuses() {
    let text = fs::read_to_string(fixture("gate-1/gate.json")).unwrap();
    let mut old: Value = serde_json::from_str(&text).unwrap();
    let mut expected = old.clone();
    expected["format"] = json!(2);
    for (at, status) in ["passed", "failed", "failed"].into_iter().enumerate() {
        expected["result"]["queries"][at]["status"] = json!(status);
        for new in ["not_judged", "calls", "difference"] {
            expected["result"]["queries"][at][new] = Value::Null;
        }
    }
    let mut found = rewritten(&old);
    let net = found["result"].as_object_mut().unwrap().remove("net").unwrap();
    assert_eq!(found, expected);
    let timed = old["result"]["queries"].as_array().unwrap().iter();
    let medians = Vec::from_iter(timed.filter_map(|it| it["baseline"]["median_ms"].as_f64()));
    assert_eq!(net["baseline_ms"], medians.iter().sum::<f64>());

    // Format 1 let such rows pass.
    old["result"]["passed"] = json!(true);
    old["result"]["queries"] = json!([{"name": "q", "rows": "nondeterministic"}]);
    let result = &rewritten(&old)["result"];
    assert_eq!(
        json!([result["passed"], result["queries"][0]["status"]]),
        json!([false, "not_judged"])
    );
}

#[test]
fn a_resumed_run_gives_its_last_workload_with_the_last_calls() {
    let history = History::read(&fixture("run-2-resumed")).unwrap();
    let statements = history.statements.iter().map(|it| &it.outcome.as_ref().unwrap().statement);
    let found = Vec::from_iter(statements.map(|it| (it.name.as_str(), it.traffic.calls)));
    assert_eq!(found, [("join", Some(700)), ("purge", None)]);
    assert_eq!((history.sittings, history.left_out), (2, 1));
}
