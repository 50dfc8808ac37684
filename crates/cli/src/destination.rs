//! Checks a file that a command is to write, before the work that would fill it.

use std::path::Path;

use planwright_base::files::destination;
use planwright_base::problem::Problem;
use planwright_base::run_kind::RunKind;
use planwright_store::LockFile;

use crate::failure::Failure;

/// A larger file is not read to see whether it is a lock.
const MAX_SNIFFED_BYTES: u64 = 16 << 20;

/// Refuses a file that cannot be written, a lock, a folder's settings, and a run's own files.
/// `folder` is that of the command's run, which may not be there yet.
pub fn require_output(file: &Path, folder: Option<&Path>) -> Result<(), Failure> {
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
    checked.map_err(Failure::bad_input)
}

/// Or that of the private file beside one.
fn has_lock_name(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "lock" || it == "private")
}

fn is_lock(file: &Path) -> bool {
    file.metadata().is_ok_and(|it| it.is_file() && (1..=MAX_SNIFFED_BYTES).contains(&it.len()))
        && matches!(LockFile::at(file).read(), Ok(Some(_)))
}

/// A run keeps its files in its folder, or one folder down.
fn is_part_of_a_run(file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).take(2);
    folders.any(|folder| RunKind::owns(folder, file) && RunKind::of(folder).is_some())
}
