//! The lock and the journal as editors, merges and crashes leave them. `PROPTEST_CASES` runs more.

use std::fs;
use std::path::Path;

use planwright_base::files::FileError;
use planwright_store::{Lock, LockFile, RunFolder};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

const LOCK: &str = include_str!("fixtures/lock-1.toml");
const JOURNAL: &str = include_str!("fixtures/run-2/events.jsonl");
const MANIFEST: &str = include_str!("fixtures/run-2/manifest.json");

fn read_lock(bytes: impl AsRef<[u8]>) -> Result<Lock, FileError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    LockFile::at(file.path()).read().map(Option::unwrap)
}

#[test]
fn a_lock_reads_the_same_however_it_is_saved() {
    let clean = LOCK.replacen("name = \"", "name = \"Zoë ", 1);
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let forms: [Vec<u8>; 5] = [
        marked.clone().into(),
        clean.replace('\n', "\r").into(),
        clean.chars().map(|it| it as u8).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for form in forms {
        assert_eq!(read_lock(form).unwrap(), read_lock(&clean).unwrap());
    }
    let unmarked: Vec<u8> = clean.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert!(read_lock(unmarked).unwrap_err().to_string().contains("without a byte order mark"));
}

#[test]
fn a_slip_in_the_lock_is_named() {
    for (right, wrong, cause) in [
        ("\nkey =", "\nnote = “ok”\nkey =", "curly quote"),
        ("\nkey =", "\nnote = \"C:\\Users\"\nkey =", "Windows path"),
        ("[statement.settings]", "[statement.setings]", "misspelling of `settings`"),
        ("[[statement]]", "[[deployments]]\n[[statement]]", "misspelling of `deployment`"),
    ] {
        let error = read_lock(LOCK.replacen(right, wrong, 1)).expect_err(wrong).to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_lock_has_a_limit_and_is_never_written_over_a_socket() {
    let error = LockFile::at(Path::new("/dev/zero")).read().unwrap_err().to_string();
    assert!(error.contains("limit of 256 MiB"), "{error}");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.lock");
    let _socket = std::os::unix::net::UnixListener::bind(&path).unwrap();
    assert!(LockFile::at(&path).prepare().unwrap_err().to_string().contains("a pipe or a device"));
}

type Damage = Vec<(Index, usize, String)>;

fn damage() -> impl Strategy<Value = Damage> {
    let text = r#"[\x00\n\r"',:=\[\]{}é\\9. -]{0,3}|null|1e999|99999999999999999999"#;
    prop::collection::vec((any::<Index>(), prop_oneof![0..3_usize, 0..300_usize], text), 0..3)
}

fn damaged(text: &str, damage: Damage) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (place, length, text) in damage {
        let start = place.index(bytes.len());
        bytes.splice(start..bytes.len().min(start + length), text.bytes());
    }
    bytes
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 100,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_lock_is_refused_or_holds_only_proven_statements(damage in damage()) {
        let sound = read_lock(LOCK).unwrap().entries;
        match read_lock(damaged(LOCK, damage)) {
            Ok(lock) => {
                prop_assert!(lock.entries.iter().all(|it| sound.iter().any(|own| own.key == it.key)));
            }
            Err(error) => prop_assert!(matches!(error, FileError::BadInput(_)), "{error}"),
        }
    }

    #[test]
    fn a_damaged_journal_loses_only_a_torn_last_line(damage in damage(), cut: Option<Index>) {
        let mut journal = damaged(JOURNAL, damage);
        journal.truncate(cut.map_or(usize::MAX, |cut| cut.index(journal.len())));
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("events.jsonl");
        fs::write(folder.path().join("manifest.json"), MANIFEST).unwrap();
        fs::write(&path, &journal).unwrap();
        let mut manifest: Value = serde_json::from_str(MANIFEST).unwrap();
        let environment = serde_json::from_value(manifest["environment"].take()).unwrap();
        let open = || RunFolder::open(folder.path(), &environment).map(drop);
        let (opened, after) = (open(), fs::read(&path).unwrap());
        if opened.is_ok() {
            let whole = journal.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            prop_assert!(after.starts_with(&journal[..whole]) && after.len() <= journal.len() + 1);
            prop_assert_eq!(open(), Ok(()));
        } else {
            prop_assert!(matches!(opened, Err(FileError::BadInput(_))) && after == journal);
        }
    }
}
