//! Checks a file that a command is to write, before the work that would fill it.

use std::path::Path;

use planwright_base::files::{FileError, destination, head};
use planwright_base::problem::Problem;
use planwright_base::run_kind::RunKind;

use crate::LockFile;

/// A lock states its format within so many bytes, after any comments.
const HEAD_BYTES: u64 = 64 << 10;
const MAX_PARSED_BYTES: u64 = 16 << 20;

/// Refuses a file that cannot be written, a lock, a folder's settings, and a run's own files.
/// `folder` is that of the command's run, which may not be there yet.
pub fn check(file: &Path, folder: Option<&Path>) -> Result<(), FileError> {
    let shown = file.display();
    let refuse = |why| Err(Problem::new(format!("{shown} {why}"), "name another file"));
    let checked = match destination(file) {
        _ if file == Path::new("-") => {
            Err(Problem::new("a file cannot be named `-`", "name a file, or /dev/stdout"))
        }
        _ if folder.is_some_and(|folder| RunKind::owns(folder, file)) => {
            refuse("belongs to the run itself")
        }
        Ok(target) if has_lock_name(file) || has_lock_name(&target) => {
            refuse("has the name of a lock")
        }
        Ok(target) if is_lock(&target) => refuse("is a lock"),
        Ok(target) if target.ends_with("planwright.toml") => {
            refuse("has the name of a folder's settings")
        }
        Ok(target) if is_part_of_a_run(&target) => refuse("belongs to a run"),
        Ok(target) if !target.is_dir() => Ok(()),
        _ => Err(Problem::new(
            format!("cannot write {shown}"),
            "name a file in a folder that is there",
        )),
    };
    checked.map_err(FileError::BadInput)
}

/// Or that of the private file beside one.
fn has_lock_name(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "lock" || it == "private")
}

/// By its `format` key, so that a damaged lock and one of a newer release count too.
fn is_lock(file: &Path) -> bool {
    let head = head(file, HEAD_BYTES);
    // Without spaces, a byte order mark or the zero bytes of UTF-16.
    let lines = head
        .split(|byte| b"\r\n".contains(byte))
        .map(|line| Vec::from_iter(line.iter().copied().filter(u8::is_ascii_graphic)));
    let keys = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"));
    let states_format = keys.take_while(|line| line.contains(&b'=')).any(|line| {
        line.strip_prefix(b"format=").and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit)
    });
    // A note of several lines may stand above that key.
    let is_small = file.metadata().is_ok_and(|it| it.len() <= MAX_PARSED_BYTES);
    let has_text = head.iter().any(u8::is_ascii_graphic);
    states_format || (is_small && has_text && matches!(LockFile::at(file).read(), Ok(Some(_))))
}

/// A run keeps its files in its folder, or one folder down.
fn is_part_of_a_run(file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).take(2);
    folders.any(|folder| RunKind::owns(folder, file) && RunKind::of(folder).is_some())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_lock_is_told_by_its_content_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("plans");
        let is_refused = |content: &[u8]| {
            fs::write(&file, content).unwrap();
            check(&file, None).is_err_and(|it| it.into_problem().cause.ends_with("is a lock"))
        };
        let lock = include_str!("../tests/fixtures/lock-3.toml");
        let utf16 =
            Vec::from_iter(format!("\u{feff}{lock}").encode_utf16().flat_map(u16::to_le_bytes));
        assert!(is_refused(lock.as_bytes()) && is_refused(&utf16));
        assert!(is_refused(b"owner = 'ann'\nformat = 99\n<<<<<<< HEAD\n"));
        assert!(is_refused(format!("owners = [\n'ann',\n]\n{lock}").as_bytes()));
        for other in ["", " \n\n", "note\nformat=1\n", "format = 'csv'", "[a]\nformat = 1"] {
            assert!(!is_refused(other.as_bytes()), "{other:?}");
        }
    }

    #[test]
    fn no_file_of_ours_is_written_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("run/plans")).unwrap();
        fs::create_dir(path("new")).unwrap();
        // The journal is not read, so a damaged run is safe too.
        fs::write(path("run/manifest.json"), r#"{"format": 3}"#).unwrap();
        symlink("planwright.lock", path("linked")).unwrap();
        let check = |name| check(&path(name), Some(&path("new")));
        for (name, why) in [
            ("planwright.lock.private", "the name of a lock"),
            ("linked", "the name of a lock"),
            ("planwright.toml", "settings"),
            ("run/events.jsonl", "belongs to a run"),
            ("run/plans/a.json", "belongs to a run"),
            ("new/gate.json", "belongs to the run itself"),
            ("gone/x.csv", "cannot write"),
            ("run", "cannot write"),
        ] {
            assert!(check(name).unwrap_err().into_problem().cause.contains(why), "{name}");
        }
        for name in ["run/x.csv", "new/x.csv", "manifest.json"] {
            assert_eq!(check(name), Ok(()), "{name}");
        }
    }
}
