use std::fs;
use std::path::PathBuf;
use std::process::Command;

use planwright_store::patch::Patch;
use planwright_store::{Entry, LockFile};
use tempfile::TempDir;

use crate::rewrite;

const OLD: &str = "SELECT 'Zoë;'\nFROM t\nWHERE b = $1 AND a NOT IN (SELECT a FROM u)";
const NEW: &str =
    "SELECT 'Zoë;'\nFROM t\nWHERE b = $1 AND NOT EXISTS (SELECT FROM u WHERE u.a = t.a)";
const SAMPLE: &str = "-- params: [1]\n";

struct Folder(TempDir);

impl Folder {
    fn with(name: &str, bytes: impl AsRef<[u8]>) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        fs::write(folder.path(name), bytes).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn patch(&self, rewrites: &[&Entry], workload: &[PathBuf]) -> Patch {
        Patch::of(rewrites, &LockFile::at(&self.path("x.lock")), workload).unwrap()
    }
}

fn entry(file: &str, hint: &str) -> Entry {
    Entry { files: [file.to_owned()].into(), ..rewrite(&format!("{SAMPLE}{OLD}"), NEW, hint) }
}

/// With both programs. A second patch must then be empty.
#[track_caller]
fn assert_patched(name: &str, hint: &str, before: &[u8], after: &[u8]) {
    for command in ["git apply x.patch", "patch --batch -p1 -i x.patch"] {
        let (folder, entry) = (Folder::with(name, before), entry(name, hint));
        let patch = folder.patch(&[&entry], &[]);
        assert_eq!(patch.placements[0].problem, None);
        fs::write(folder.path("x.patch"), &patch.diff).unwrap();
        let mut shell = Command::new("sh");
        let ran = shell.args(["-c", command]).current_dir(patch.folder.unwrap()).output().unwrap();
        assert!(ran.status.success(), "{ran:?} on {}", patch.diff.escape_ascii());
        let patched = fs::read(folder.path(name)).unwrap();
        assert_eq!(patched.escape_ascii().to_string(), after.escape_ascii().to_string());
        let again = folder.patch(&[&entry], &[]);
        assert!(again.diff.is_empty() && again.placements[0].was_patched);
    }
}

#[test]
fn only_the_statement_changes_however_its_file_was_saved() {
    let layouts = [
        format!("{SAMPLE}@"),
        format!("-- name: größe\n{SAMPLE}@;  -- the end\n\n\n"),
        format!(
            "SELECT 'é';  \n{SAMPLE}@; SELECT 2;\n\n\n\n\n\n\n\n{SAMPLE}\t@ /* again */;\nSELECT 3"
        ),
        format!("\\timing on\n;\n{SAMPLE}@ \\g\n\\q\n"),
    ];
    let forms: [fn(String) -> Vec<u8>; 6] = [
        String::into_bytes,
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}\x1a", text.replace('\n', "\r\n")).into(),
        |text| text.replace("\n-- params", "\n\u{feff}-- params").into(),
        |text| text.chars().map(|it| it as u8).collect(),
    ];
    for layout in &layouts {
        for form in forms {
            let [before, after] = [OLD, &format!("/*+ SeqScan(u) */ {NEW}")];
            let [before, after] = [before, after].map(|sql| form(layout.replace('@', sql)));
            assert_patched("q.sql", "SeqScan(u)", &before, &after);
        }
    }
}

#[test]
fn any_file_name_will_do() {
    for name in ["año 1.SQL", "a\"b\\c.sql", "-x\ty\n+++ z.sql"] {
        let [before, after] = [OLD, NEW].map(|sql| format!("{SAMPLE}{sql};\n"));
        assert_patched(name, "", before.as_bytes(), after.as_bytes());
    }
}

#[test]
fn comments_stay_and_the_new_hint_replaces_the_old() {
    let inner = OLD.replace("\nFROM t", &format!(" /* why */\n{SAMPLE}from t"));
    let before = format!("/* head */\n/*+ SeqScan(t) */\n{inner};\n");
    let after = format!("{SAMPLE}/*+ SeqScan(u) */ /* head */\n{NEW} /* why */;\n");
    assert_patched("q.sql", "SeqScan(u)", before.as_bytes(), after.as_bytes());
}

#[test]
fn a_comment_that_the_file_lacks_does_not_come_back() {
    let commented = |sql: &str| sql.replace("\nFROM t", " /* user=ann */ -- old\nFROM t /* why */");
    let entry = rewrite(&format!("{SAMPLE}{}", commented(OLD)), &commented(NEW), "");
    let folder =
        Folder::with("q.sql", format!("{SAMPLE}{}", OLD.replace("FROM t", "FROM t /* why */")));
    let diff = String::from_utf8(folder.patch(&[&entry], &[folder.path("q.sql")]).diff).unwrap();
    let changed = Vec::from_iter(diff.lines().skip(2).filter(|it| it.starts_with('+')));
    assert_eq!(changed, [format!("+{}", NEW.lines().last().unwrap())]);
}

#[test]
fn a_statement_that_cannot_be_patched_says_why() {
    let (sound, entry) = (format!("{SAMPLE}{OLD}"), entry("q.sql", ""));
    let wide = Vec::from_iter(format!("\u{feff}{sound}").encode_utf16().flat_map(u16::to_le_bytes));
    for (name, bytes, cause) in [
        ("q.sql", sound.replace("Zoë", "Ann").into(), "it is no longer in q.sql"),
        ("moved.sql", sound.clone().into(), "it is no longer in q.sql"),
        ("q.sql", wide, "cannot be written as UTF-16LE"),
        ("q.sql", sound.replace("\nFROM", "\n\\x\nFROM").into(), "a psql command stands amid"),
        ("q.sql", b"PK\x03\x04".into(), "a zip archive"),
    ] {
        let patch = Folder::with(name, bytes).patch(&[&entry], &[]);
        let problem = patch.placements[0].problem.as_ref().unwrap();
        assert!(patch.diff.is_empty() && problem.cause.contains(cause), "{problem}");
    }

    let folder = Folder::with("moved.sql", &sound);
    assert!(folder.patch(&[&entry], &[folder.path("")]).diff.starts_with(b"--- a/moved.sql\n"));
    let rival = Entry { hint: "SeqScan(t)".into(), ..entry.clone() };
    let patch = folder.patch(&[&entry, &rival], &[folder.path("")]);
    assert!(patch.diff.is_empty() && patch.placements.iter().all(|it| it.problem.is_some()));
}

#[test]
fn a_captured_statement_with_other_literals_is_not_patched() {
    let old = format!("-- query_id: 1\n{SAMPLE}{OLD}");
    let entry = Entry { files: ["q.sql".to_owned()].into(), ..rewrite(&old, NEW, "") };
    assert!(Folder::with("q.sql", &old).patch(&[&entry], &[]).is_private);
    assert!(Folder::with("q.sql", old.replace("Zoë", "Ann")).patch(&[&entry], &[]).diff.is_empty());
}
