//! Checks a file that a command is to write, before the work that would fill it.

use std::path::Path;

use planwright_plan::problem::Problem;
use planwright_store::Run;

use crate::failure::Failure;

/// Refuses a file that cannot be written, a lock, and one that the run in `folder` needs.
pub fn require_output(file: &Path, folder: Option<&Path>) -> Result<(), Failure> {
    let shown = file.display();
    let has_folder = file.parent().is_some_and(|it| it.as_os_str().is_empty() || it.is_dir());
    let problem = if file == Path::new("-") {
        Problem::new("a file cannot be named `-`", "name a file, or /dev/stdout")
    } else if folder.is_some_and(|folder| Run::owns(folder, file)) {
        Problem::new(format!("{shown} belongs to the run itself"), "name another file")
    } else if file.extension().is_some_and(|it| it == "lock") {
        Problem::new(format!("{shown} has the name of a lock"), "name another file")
    } else if !has_folder || file.is_dir() {
        Problem::new(format!("cannot write {shown}"), "name a file in a folder that is there")
    } else {
        return Ok(());
    };
    Err(Failure::bad_input(problem))
}
