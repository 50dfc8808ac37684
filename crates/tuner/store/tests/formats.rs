//! Every format that was ever written still opens, and no damage loses or invents a plan.

use std::fs;
use std::path::{Path, PathBuf};

use planwright_base::files::FileError;
use planwright_model::backend::Environment;
use planwright_model::workload::split;
use planwright_plan::tree::Plan;
use planwright_store::{Entry, Lock, LockFile, RunFolder, Status, as_sql};
use serde_json::Value;
use tempfile::TempDir;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn fixture_text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

struct Scratch {
    folder: TempDir,
    lock: LockFile,
}

impl Scratch {
    fn with_lock(text: impl AsRef<[u8]>) -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("x.lock"), text).unwrap();
        Scratch { lock: LockFile::at(&folder.path().join("x.lock")), folder }
    }

    fn text(&self) -> String {
        fs::read_to_string(self.folder.path().join("x.lock")).unwrap()
    }
}

fn lock_1() -> Lock {
    LockFile::at(&fixture("lock-1.toml")).read().unwrap().unwrap()
}

#[test]
fn each_format_of_the_lock_opens_whole() {
    for name in ["lock-1.toml", "lock-2.toml"] {
        let (stored, rewritten) =
            (LockFile::at(&fixture(name)).read().unwrap().unwrap(), Scratch::with_lock(""));
        for entry in stored.entries.iter().rev() {
            assert!(entry.other.is_empty(), "{:?} is no longer understood", entry.other);
            rewritten.lock.merge([entry]).unwrap();
        }
        let rest = |lock: &mut Lock| {
            (lock.deployments, lock.calibrations) = (stored.deployments, stored.calibrations);
        };
        rewritten.lock.update(rest).unwrap();
        // Every line is still there, but for those whose values have moved to the private file.
        let text = rewritten.text();
        let moved = ["format =", "samples =", "fingerprint =", "message = 'with $1"];
        for line in fixture_text(name).lines() {
            assert!(text.contains(line) || moved.iter().any(|it| line.starts_with(it)), "{line}");
        }
        let read = rewritten.lock.read().unwrap().unwrap().entries;
        assert!(read.iter().all(|it| it.missing_values.is_none() && !it.samples.is_empty()));
        assert_eq!(read, stored.entries);
    }
}

/// The lock's text, and its private file's.
fn written(lock: &Lock) -> [String; 2] {
    let scratch = Scratch::with_lock("");
    scratch.lock.update(|empty| *empty = lock.clone()).unwrap();
    [scratch.text(), fs::read_to_string(scratch.lock.values_path()).unwrap()]
}

#[test]
fn a_lock_of_format_4_opens_whole_with_both_fixes() {
    let stored = LockFile::at(&fixture("lock-4.toml")).read().unwrap().unwrap();
    assert_eq!((stored.entries.len(), stored.rewrites.len()), (1, 1));
    assert!(stored.fixes().all(|it| it.other.is_empty() && it.why_edited().is_none()));
    assert!(stored.rewrites[0].text().contains("'cancelled'\n  AND NOT EXISTS (SELECT 1"));
    assert_eq!(written(&stored), ["lock-4.toml", "lock-4.toml.private"].map(fixture_text));
}

#[test]
fn a_lock_of_format_3_opens_whole_with_its_private_file() {
    let stored = LockFile::at(&fixture("lock-3.toml")).read().unwrap().unwrap();
    let ([entry], [deployment]) = (&stored.entries[..], &stored.deployments[..]) else {
        panic!("{stored:?}");
    };
    assert!(entry.other.is_empty() && entry.why_edited().is_none() && deployment.is_of(entry));
    assert_eq!(entry.samples, [[Some("1".to_owned())], [Some("2".to_owned())]]);
    assert!(entry.sql.contains("note <> 'cancelled'") && !entry.fingerprint.is_empty());

    let raised = fixture_text("lock-3.toml.private").replace("\"format\": 1", "\"format\": 2");
    assert_eq!(written(&stored), [fixture_text("lock-3.toml"), raised]);

    let alone = Scratch::with_lock(fixture_text("lock-3.toml")).lock.read().unwrap().unwrap();
    assert!(
        alone.entries[0].missing_values.is_some() && alone.entries[0].sql.contains("note <> ?")
    );
    assert_eq!(alone.deployments, stored.deployments);
}

#[test]
fn a_lock_reads_the_same_after_a_windows_checkout() {
    let text = format!("\u{feff}{}", fixture_text("lock-1.toml").replace('\n', "\r\n"));
    assert_eq!(Scratch::with_lock(text).lock.read().unwrap(), Some(lock_1()));
}

#[test]
fn merging_keeps_other_entries_added_fields_and_newer_proofs() {
    let annotated = fixture_text("lock-1.toml").replacen("\nkey =", "\nticket = 7\nkey =", 1);
    let scratch = Scratch::with_lock(annotated);
    let mut entry = lock_1().entries[0].clone();
    for (proven_at, hint) in [("2999-01-01T00:00:00Z", "newer"), ("2000-01-01T00:00:00Z", "older")]
    {
        (entry.evidence.proven_at, entry.hint) = (proven_at.into(), hint.into());
        scratch.lock.merge([&entry]).unwrap();
    }
    let merged = scratch.lock.read().unwrap().unwrap().entries;
    assert_eq!((&*merged[0].hint, merged[0].other["ticket"].as_integer()), ("newer", Some(7)));
    assert_eq!(merged[1..], lock_1().entries[1..]);
}

#[test]
fn the_same_text_under_another_search_path_is_another_entry() {
    let scratch = Scratch::with_lock(fixture_text("lock-1.toml"));
    let mut entry = lock_1().entries[0].clone();
    entry.environment.settings.insert("search_path".into(), "tenant_b".into());
    scratch.lock.merge([&entry]).unwrap();
    assert_eq!(scratch.lock.read().unwrap().unwrap().entries.len(), lock_1().entries.len() + 1);
}

#[test]
fn concurrent_merges_lose_nothing() {
    let (scratch, template) = (Scratch::with_lock(""), &lock_1().entries[0]);
    std::thread::scope(|scope| {
        for n in 0..8 {
            let sql = format!("SELECT {n}");
            let key = planwright_model::statement::statement_key(&sql);
            let (entry, lock) = (Entry { sql, key, ..template.clone() }, &scratch.lock);
            scope.spawn(move || lock.merge([&entry]).unwrap());
        }
    });
    assert_eq!(scratch.lock.read().unwrap().unwrap().entries.len(), 8);
}

#[test]
fn a_damaged_or_newer_lock_is_refused_and_not_rewritten() {
    let sound = fixture_text("lock-1.toml");
    let entries = &sound[sound.find("[[statement]]").unwrap()..];
    for (text, message) in [
        (
            sound.replace("format = 1", "format = 5"),
            "has format 5, and this planwright reads up to 4",
        ),
        (sound.replacen("SELECT", "DELETE", 1), "is not the statement that was proven"),
        (
            sound.replacen("hint = \"", "hint = \"*/ DROP TABLE t; /*", 1),
            "break out of its comment",
        ),
        (sound.replace("nestloop = \"off\"", "nestloop = \"off; DROP\""), "cannot be off; DROP"),
        (sound.replacen("\nkey =", "\nkee =", 1), "missing field `key`"),
        (format!("{sound}{entries}"), "an earlier entry has the same key"),
        (format!("{sound}<<<<<<< ours\n=======\n>>>>>>> theirs\n"), "merge conflict"),
        (sound[..300].to_owned(), "the lock is damaged"),
        (format!("a = {}", "[".repeat(100_000)), "the lock is damaged"),
        ("[[package]]\nname = \"other\"\n".to_owned(), "missing field `format`"),
    ] {
        let scratch = Scratch::with_lock(&text);
        let Err(FileError::BadInput(problem)) = scratch.lock.merge([&lock_1().entries[0]]) else {
            panic!("accepted a lock with: {message}");
        };
        assert!(problem.cause.contains(message), "{problem}");
        assert_eq!(scratch.text(), text);
    }
}

#[test]
fn exported_sql_is_a_workload_and_names_stay_in_their_comments() {
    let mut lock = lock_1();
    lock.entries.retain(|entry| entry.settings.is_empty());
    lock.entries[0].name = "x\nDROP TABLE t;\rDROP TABLE u;".into();
    let statements = split("export.sql", "export", &as_sql(&lock));
    let read: Vec<_> = statements.into_iter().map(|s| (s.sql, s.samples)).collect();
    let locked: Vec<_> = lock.entries.iter().map(|e| (e.tuned_sql(), e.samples.clone())).collect();
    assert_eq!(read, locked);
}

/// A copy of a fixture, with `edit` applied to one file.
fn open_run(
    run: &str,
    file: &str,
    edit: impl Fn(String) -> String,
) -> Result<(RunFolder, TempDir), FileError> {
    let copy = tempfile::tempdir().unwrap();
    for name in ["manifest.json", "events.jsonl"] {
        let text = fixture_text(&format!("{run}/{name}"));
        fs::write(copy.path().join(name), if name == file { edit(text) } else { text }).unwrap();
    }
    let manifest: Value =
        serde_json::from_str(&fixture_text(&format!("{run}/manifest.json"))).unwrap();
    let environment: Environment = serde_json::from_value(manifest["environment"].clone()).unwrap();
    Ok((RunFolder::open(copy.path(), &environment)?, copy))
}

/// Whether `read` has all that was stored.
fn holds(read: &Value, stored: &Value) -> bool {
    match stored.as_object() {
        Some(fields) => fields.iter().all(|(name, stored)| holds(&read[name], stored)),
        None => read == stored,
    }
}

#[test]
fn what_an_older_run_kept_for_lack_of_time_is_unfinished() {
    let late = |text: String| text.replace(r#""obstructed":false"#, r#""obstructed":true"#);
    let (_folder, copy) = open_run("run-1", "events.jsonl", late).unwrap();
    let statements = planwright_store::History::read(copy.path()).unwrap().statements;
    let mut statuses = Vec::from_iter(statements.into_iter().map(|it| it.outcome.unwrap().status));
    statuses.sort();
    assert_eq!(statuses, [Status::Tuned, Status::Unfinished, Status::Refused]);
}

#[test]
fn each_format_of_the_run_folder_opens_whole() {
    let windows = |text: String| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    for (run, expected) in [
        ("run-1", &[None, Some(Status::Kept), Some(Status::Tuned)][..]),
        ("run-2", &[Some(Status::Tuned)]),
        ("run-3", &[Some(Status::Tuned)]),
        ("run-4", &[Some(Status::Tuned)]),
    ] {
        for opened in [open_run(run, "", |text| text), open_run(run, "events.jsonl", windows)] {
            let ((folder, copy), mut statuses) = (opened.unwrap(), Vec::new());
            let journal = fixture_text(&format!("{run}/events.jsonl"));
            for line in journal.lines().filter(|line| !line.is_empty()) {
                let event: Value = serde_json::from_str(line).unwrap();
                if let Some(name) = event["plan"].as_str() {
                    serde_json::from_str::<Plan>(&fixture_text(&format!(
                        "{run}/plans/{name}.json"
                    )))
                    .unwrap();
                }
                if event["event"] == "finished" {
                    let outcome = folder.finished(event["task"].as_str().unwrap());
                    statuses.push(outcome.map(|outcome| outcome.status));
                    assert!(
                        outcome.is_none_or(|it| holds(&serde_json::json!(it), &event["outcome"]))
                    );
                }
            }
            assert_eq!(statuses, expected);
            let manifest = fixture_text(&format!("{run}/manifest.json"));
            let migrated = fs::read_to_string(copy.path().join("manifest.json")).unwrap();
            let raised = ["1", "2", "3"].iter().fold(manifest, |text, old| {
                text.replace(&format!("\"format\": {old}"), "\"format\": 4")
            });
            assert_eq!(migrated, raised);
        }
    }
}

#[test]
fn a_damaged_or_newer_manifest_is_refused() {
    for (from, to, message) in
        [("\"format\": 1", "\"format\": 9", "has format 9"), (",", "", "manifest.json:3: the")]
    {
        let error =
            open_run("run-1", "manifest.json", |text| text.replacen(from, to, 1)).err().unwrap();
        assert!(error.to_string().contains(message), "{error}");
    }
}
