//! Samples and captured literals stay out of the lock, and come back from the file beside it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use planwright_base::problem::{Warning, WarningCode};
use planwright_store::{Entry, Lock, LockFile, RowCheck, ValueCheck};
use tempfile::TempDir;

const SQL: &str = "SELECT id, total FROM orders WHERE warehouse_id = $1 ORDER BY id DESC LIMIT 20";

fn fixture(name: &str) -> String {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    fs::read_to_string(fixtures.join(name)).unwrap()
}

struct Scratch {
    folder: TempDir,
    file: LockFile,
}

impl Scratch {
    fn with(text: &str) -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("x.lock"), text).unwrap();
        Scratch { file: LockFile::at(&folder.path().join("x.lock")), folder }
    }

    /// A lock of format 2 whose statement was captured with a literal, raised to format 3.
    fn raised() -> Scratch {
        let key = planwright_model::statement::statement_key;
        let sql = SQL.replace("$1", "$1 AND email <> 'ann@example.org'");
        let text = fixture("lock-2.toml").replace(&key(SQL), &key(&sql)).replace(SQL, &sql);
        let scratch = Scratch::with(&text.replace(r#"["2"]"#, r#"["987654"]"#));
        let before = scratch.read();
        scratch.file.prepare().unwrap();
        let after = scratch.read();
        assert_eq!((&after.entries, &after.deployments), (&before.entries, &before.deployments));
        scratch
    }

    fn read(&self) -> Lock {
        self.file.read().unwrap().unwrap()
    }

    fn entry(&self) -> Entry {
        self.read().entries.remove(0)
    }

    fn text(&self) -> String {
        fs::read_to_string(self.folder.path().join("x.lock")).unwrap()
    }

    fn values(&self) -> String {
        fs::read_to_string(self.file.values_path()).unwrap()
    }
}

#[test]
fn raising_a_lock_moves_its_values_to_a_private_file() {
    let scratch = Scratch::raised();
    for value in ["ann@example.org", "987654", "$1 = \"4\""] {
        assert!(!scratch.text().contains(value), "{}", scratch.text());
        assert!(scratch.values().contains(&value.replace('"', "\\\"")), "{}", scratch.values());
    }
    assert_eq!(scratch.file.values_path().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let lock = scratch.read();
    assert!(lock.deployments[0].is_of(&lock.entries[0]));
    assert_eq!(lock.entries[0].key, lock.entries[0].statement().key());
}

#[test]
fn old_warnings_become_typed_evidence() {
    let evidence = Scratch::with(&fixture("lock-2.toml")).entry().evidence;
    assert_eq!(
        (evidence.row_check, evidence.other_parameters),
        (RowCheck::Same, ValueCheck::Harmed)
    );
    for (code, row_check) in
        [("rows_not_compared", RowCheck::NotCompared), ("rows_may_vary", RowCheck::MayVary)]
    {
        let text = fixture("lock-2.toml").replace("harms_value", code);
        assert_eq!(Scratch::with(&text).entry().evidence.row_check, row_check);
    }
}

#[test]
fn an_edited_hint_loses_its_evidence_in_every_format() {
    for text in [fixture("lock-1.toml"), fixture("lock-2.toml"), Scratch::raised().text()] {
        assert!(Scratch::with(&text).read().entries.iter().all(|it| it.why_edited().is_none()));
        let edited = Scratch::with(&text.replacen("Set(enable_indexscan off)", "SeqScan(o)", 1));
        assert!(edited.entry().why_edited().is_some());
        edited.file.prepare().unwrap();
        assert!(edited.entry().why_edited().is_some());
    }
}

#[test]
fn values_that_are_absent_edited_or_damaged_are_missing_and_nothing_is_lost() {
    let sound = Scratch::raised();
    for (values, cause) in [
        (None, "there is no"),
        (Some(sound.values().replace("987654", "3")), "were edited after its proof"),
        (Some(r#"{"format": 1, "proofs": {}}"#.to_owned()), "lacks the values"),
        (Some(sound.values()[..40].to_owned()), "is damaged"),
    ] {
        let scratch = Scratch::with(&sound.text());
        values.iter().for_each(|it| fs::write(scratch.file.values_path(), it).unwrap());
        let entry = scratch.entry();
        assert!(entry.missing_values.unwrap().cause.contains(cause));
        assert!(entry.samples.is_empty() && entry.sql.contains("email <> ?"));

        scratch.file.update(|lock| lock.deployments.clear()).unwrap();
        assert_eq!(fs::read_to_string(scratch.file.values_path()).ok(), values);
        fs::write(scratch.file.values_path(), sound.values()).unwrap();
        assert_eq!(scratch.entry(), sound.entry());
    }
}

#[test]
fn a_later_proof_takes_its_own_values_and_a_retired_one_leaves_none() {
    let scratch = Scratch::raised();
    let (earlier, mut later) = (scratch.values(), scratch.entry());
    let earlier_lock = scratch.text();
    later.evidence.proven_at = "2999-01-01T00:00:00Z".into();
    later.samples = vec![vec![Some("123456".into())]];
    scratch.file.merge([&later]).unwrap();
    assert_eq!(scratch.entry(), later);

    // Version control brings the earlier proof back.
    let reverted = Scratch::with(&earlier_lock);
    fs::write(reverted.file.values_path(), scratch.values()).unwrap();
    assert_eq!(reverted.entry().missing_values, None);

    // Someone else pulls the new lock, and has the earlier proof's values.
    let pulled = Scratch::with(&scratch.text());
    fs::write(pulled.file.values_path(), earlier).unwrap();
    assert!(pulled.entry().missing_values.is_some());

    scratch.file.update(|lock| lock.entries.clear()).unwrap();
    assert!(!scratch.values().contains("123456") && !scratch.values().contains("987654"));
}

#[test]
fn only_the_last_few_proofs_keep_their_values() {
    let scratch = Scratch::raised();
    let mut later = scratch.entry();
    for year in 2990..2999 {
        later.evidence.proven_at = format!("{year}-01-01T00:00:00Z");
        later.samples = vec![vec![Some(format!("value {year}"))]];
        scratch.file.merge([&later]).unwrap();
    }
    let kept = (2990..2999).filter(|year| scratch.values().contains(&format!("value {year}")));
    assert_eq!(Vec::from_iter(kept), Vec::from_iter(2993..2999));
}

#[test]
fn a_warning_that_someone_else_added_to_the_lock_stays() {
    let scratch = Scratch::raised();
    let (own_values, mut entry) = (scratch.values(), scratch.entry());
    entry.warnings.push(Warning::new(WarningCode::UnderLoad, "the server was busy"));
    scratch.file.merge([&entry]).unwrap();
    fs::write(scratch.file.values_path(), own_values).unwrap();
    assert_eq!(scratch.entry(), entry);
}

#[test]
fn public_warnings_keep_the_advice_and_lose_the_values() {
    let mut entry = Scratch::raised().entry();
    let advice = "run LOAD 'pg_hint_plan'";
    entry.warnings = vec![
        Warning::new(WarningCode::HintsNotEnabled, advice),
        Warning::new(WarningCode::HarmsValue, "it is slower for 'ann@example.org'"),
    ];
    let public = Vec::from_iter(entry.public_warnings(false).into_iter().map(|it| it.message));
    assert_eq!(public[public.len() - 2..], [advice, "it is slower for ?"]);
}

#[test]
fn a_missing_lock_a_misspelt_name_and_another_backend_are_refused() {
    let scratch = Scratch::raised();
    let missing = LockFile::at(&scratch.folder.path().join("y.lock")).require().unwrap_err();
    assert!(missing.to_string().contains("run planwright tune first"));

    let (lock, Entry { name, mut environment, .. }) = (scratch.read(), scratch.entry());
    assert_eq!(lock.require_names(std::slice::from_ref(&name)), Ok(()));
    let misspelt = lock.require_names(&[name, "q7".into()]).unwrap_err();
    assert_eq!(misspelt.cause, "the lock has no statement q7");

    assert_eq!(lock.require_backend(&environment), Ok(()));
    environment.backend = "engine".into();
    let cause = lock.require_backend(&environment).unwrap_err().cause;
    assert_eq!(cause, "the lock's plans are for postgres, not for engine");
}
