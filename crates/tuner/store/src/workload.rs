//! Reads the files and folders of a workload.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::text;
use planwright_model::pattern::Pattern;
use planwright_model::statement::Statement;
use planwright_model::workload::{self, MAX_STATEMENTS};
use planwright_model::write::{self, Write};

pub(crate) const MAX_FILE_MEBIBYTES: u64 = 64;
const MAX_WORKLOAD_BYTES: usize = 1 << 30;

/// What becomes of a file that cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unreadable {
    Skip,
    /// For a verdict on the whole workload.
    Refuse,
}

/// A file that is empty or skipped gets a warning, which is the error if nothing else is left.
pub fn read(
    paths: &[PathBuf],
    unreadable: Unreadable,
    warn: &mut dyn FnMut(Problem),
) -> Result<Vec<Statement>, Problem> {
    let (mut statements, mut skipped) = (Vec::new(), Vec::new());
    let (mut bytes, mut only_writes) = (0, None);
    for path in paths {
        let files = files_of(path)?;
        // The shell's `workload/*` names the folder of writes too.
        if files.is_empty() && list(path, write::EXTENSION).is_ok_and(|it| !it.is_empty()) {
            let next = "name the workload's own folder; tune --sandbox finds its writes";
            let problem = Problem::new("the folder has only writes", next);
            only_writes = Some(problem.at(path.display()));
        } else if files.is_empty() {
            let next = "name the files, or the folder that holds them; subfolders are not searched";
            skipped.push(Problem::new("the folder has no .sql file", next).at(path.display()));
        }
        for file in files {
            // A pipe that nobody named has no writer either, and reading it would never end.
            let found = if file != *path && file.exists() && !file.is_file() {
                Err(Problem::new("it is not a regular file", "move it out of the folder"))
            } else {
                read_file(&file, warn)
            };
            match found {
                Ok(found) if found.is_empty() => {
                    let next = "put a SELECT in it, or leave it out";
                    skipped
                        .push(Problem::new("the file has no statement", next).at(file.display()));
                }
                Ok(found) => {
                    bytes += found.iter().map(|it| it.sql.len()).sum::<usize>();
                    statements.extend(found);
                }
                Err(problem) if unreadable == Unreadable::Refuse => {
                    return Err(problem.at(file.display()));
                }
                Err(problem) => skipped.push(problem.at(file.display())),
            }
            if statements.len() > MAX_STATEMENTS || bytes > MAX_WORKLOAD_BYTES {
                let cause = format!(
                    "the workload is over the limit of {MAX_STATEMENTS} statements or 1 GiB"
                );
                let next = "leave out dumps of data, and keep the queries that take the most time";
                return Err(Problem::new(cause, next).at(file.display()));
            }
        }
    }
    let fatal = if statements.is_empty() { skipped.pop().or(only_writes) } else { None };
    skipped.into_iter().for_each(warn);
    fatal.map_or(Ok(statements), Err)
}

/// The writes among a workload's `statements`, then those that `capture` put beside its files.
/// `statements` are what [`read`] gave for `paths`. A file that cannot be read gets a warning.
///
/// Only a sandbox may run them. One that lacks values has a `defect`.
pub fn writes(
    paths: &[PathBuf],
    statements: &[Statement],
    warn: &mut dyn FnMut(Problem),
) -> Vec<Statement> {
    let captured = statements.iter().filter(|it| it.traffic.captured);
    let homes = captured.filter_map(|it| Path::new(&it.file).parent());
    let folders = paths.iter().map(PathBuf::as_path).chain(homes).unique();
    let folders = folders.map(|it| it.join(write::FOLDER)).filter(|it| it.is_dir());
    let is_write = |it: &Statement| Write::of(Pattern::of(&it.sql).code()).is_some();
    let mut found = Vec::from_iter(statements.iter().filter(|it| is_write(it)).cloned());
    for folder in folders.unique_by(|it| it.canonicalize().ok()) {
        let files = list(&folder, write::EXTENSION).map_err(|error| unreadable(&folder, error));
        // Reading a pipe would never end.
        let files = files.map(|all| all.into_iter().filter(|it| it.is_file()).collect_vec());
        match files.and_then(|files| read(&files, Unreadable::Skip, warn)) {
            Ok(read) => found.extend(read.into_iter().filter(is_write)),
            Err(problem) => warn(problem),
        }
    }
    found
}

/// The file itself, or a folder's SQL files.
pub(crate) fn files_of(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    list(path, "sql").map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Path, error: io::Error) -> Problem {
    Problem::new(format!("cannot read it: {error}"), "check the path").at(path.display())
}

fn list(path: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let counts = name.rsplit_once('.').is_some_and(|it| it.1 == extension);
        if counts && !name.starts_with('.') && !entry.path().is_dir() {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

pub fn read_text(path: &Path, warn: &mut dyn FnMut(Problem)) -> Result<String, Problem> {
    let (name, decoded) = (path.display(), text::read(File::open(path), MAX_FILE_MEBIBYTES)?);
    if decoded.guessed_encoding {
        let cause = format!("{name} is not UTF-8, and was read as Windows-1252");
        warn(Problem::new(cause, "if that is wrong, save it as UTF-8"));
    }
    Ok(decoded.text)
}

fn read_file(path: &Path, warn: &mut dyn FnMut(Problem)) -> Result<Vec<Statement>, Problem> {
    Ok(split(path, &read_text(path, warn)?))
}

pub(crate) fn split(path: &Path, text: &str) -> Vec<Statement> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    workload::split(&path.display().to_string(), &stem, text)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        folder
    }

    /// The statements' names or the error's cause, and the warnings' causes.
    fn names(path: &Path, unreadable: Unreadable) -> (Result<Vec<String>, String>, Vec<String>) {
        let short = |it: Problem| it.cause.replace(&path.display().to_string(), ".");
        let mut warnings = Vec::new();
        let found = read(&[path.to_owned()], unreadable, &mut |it| warnings.push(short(it)));
        (found.map(|all| all.into_iter().map(|it| it.name).collect()).map_err(short), warnings)
    }

    #[test]
    fn a_folder_gives_its_own_visible_sql_files_in_order() {
        let files = ["b.SQL", "a.sql", ".hidden.sql", "notes.txt"].map(|it| (it, &b"SELECT 1"[..]));
        let folder = folder_with(&files);
        fs::create_dir(folder.path().join("inner.sql")).unwrap();
        let expected = (Ok(vec!["a".to_owned(), "b".to_owned()]), vec![]);
        assert_eq!(names(folder.path(), Unreadable::Refuse), expected);
    }

    #[test]
    fn writes_are_found_beside_the_queries_and_never_among_them() {
        let captured = b"-- captured by planwright\nSELECT 1";
        let folder = folder_with(&[("a.sql", captured), ("b.sql", b"SELECT 2; DELETE FROM t")]);
        let [a, b, inner] = ["a.sql", "b.sql", "writes"].map(|it| folder.path().join(it));
        fs::create_dir(&inner).unwrap();
        fs::write(inner.join("c.dml"), "UPDATE t SET a = 1; DROP TABLE t").unwrap();
        let found = |paths: &[PathBuf]| {
            let warn = &mut |it| panic!("{it}");
            let statements = read(paths, Unreadable::Refuse, warn).unwrap();
            [&statements, &writes(paths, &statements, warn)]
                .map(|all| all.iter().map(|it| &it.name).join(" "))
        };
        assert_eq!(found(&[folder.path().to_owned()]), ["a b:1 b:2", "b:2 c:1"]);
        assert_eq!(found(&[a, inner.clone()]), ["a", "c:1"]);
        assert_eq!(found(&[b]), ["b:1 b:2", "b:2"]);
        assert_eq!(names(&inner, Unreadable::Skip).0.unwrap_err(), ".: the folder has only writes");
    }

    #[test]
    fn an_unreadable_file_is_skipped_unless_all_are_needed() {
        let folder =
            folder_with(&[("a.sql", b"SELECT 1"), ("b.sql", b"PK\x03\x04\0"), ("c.sql", b"")]);
        let (found, warnings) = names(folder.path(), Unreadable::Skip);
        assert_eq!((found.unwrap(), warnings.len()), (vec!["a".to_owned()], 2));
        assert_eq!(warnings[1], "./c.sql: the file has no statement");
        assert_eq!(names(folder.path(), Unreadable::Refuse).0.unwrap_err(), warnings[0]);
    }

    #[test]
    fn a_workload_without_a_statement_is_an_error() {
        let error = |path: &Path| names(path, Unreadable::Skip).0.unwrap_err();
        let (empty, comment) = (folder_with(&[]), folder_with(&[("q.sql", b"-- later\n")]));
        assert_eq!(error(empty.path()), ".: the folder has no .sql file");
        assert_eq!(error(comment.path()), "./q.sql: the file has no statement");
        assert!(error(&empty.path().join("gone.sql")).starts_with(".: cannot read it"));
    }

    #[test]
    fn every_saved_form_gives_the_clean_one_s_statements() {
        let first =
            "-- name: größe\n-- params: [\"Zoë\"]\nSELECT 1 / (length($1 || 'Zoë') = 6)::int";
        let second = "SELECT 'a;\nb'\nFROM generate_series(1, 3)";
        let clean = format!("{first};\n{second};\n");
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let mut forms: Vec<Vec<u8>> = vec![
            marked.clone().into(),
            clean.replace('\n', "\r").into(),
            clean.chars().map(|it| it as u8).collect(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        forms.extend(
            [
                format!(
                    "\\c shop\n\\timing on\n\\set x 'it''s'\n{first} \\g\n\\x\n{second} \\gx\n\\q\n"
                ),
                format!(";\n{first};;\n ; \n{second};\n;\n-- the end"),
                format!("{first};\n\u{feff}{second}"),
            ]
            .map(String::into_bytes),
        );
        let statements = |bytes: &[u8]| {
            let folder = folder_with(&[("año 1.SQL", bytes)]);
            let found = read(&[folder.path().to_owned()], Unreadable::Refuse, &mut drop).unwrap();
            Vec::from_iter(found.into_iter().map(|it| (it.name, it.sql, it.samples, it.defect)))
        };
        let expected = statements(clean.as_bytes());
        assert_eq!(Vec::from_iter(expected.iter().map(|it| &it.0)), ["größe", "año 1:2"]);
        assert_eq!(expected[0].2, [[Some("Zoë".to_owned())]]);
        for (index, form) in forms.iter().enumerate() {
            assert_eq!(statements(form), expected, "{index}");
        }
    }

    #[test]
    fn a_guessed_encoding_is_a_warning() {
        let folder = folder_with(&[("q.sql", b"SELECT 'Zo\xeb'")]);
        let warnings = names(folder.path(), Unreadable::Refuse).1;
        assert_eq!(warnings, ["./q.sql is not UTF-8, and was read as Windows-1252"]);
    }
}
