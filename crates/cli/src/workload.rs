//! Reads the files and folders of a workload.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use planwright_base::problem::Problem;
use planwright_base::text;
use planwright_model::statement::Statement;
use planwright_model::workload::{self, MAX_STATEMENTS};

use crate::failure::Failure;
use crate::terminal;

const MAX_FILE_MEBIBYTES: u64 = 64;
const MAX_WORKLOAD_BYTES: usize = 1 << 30;

/// A file that is empty or unreadable is passed over with a warning, unless nothing else is left.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Statement>, Failure> {
    read_files(paths, false)
}

/// For a verdict on the whole workload: a file that cannot be read is an error.
pub fn read_whole(paths: &[PathBuf]) -> Result<Vec<Statement>, Failure> {
    read_files(paths, true)
}

fn read_files(paths: &[PathBuf], needs_all: bool) -> Result<Vec<Statement>, Failure> {
    let (mut statements, mut passed_over) = (Vec::new(), Vec::new());
    let mut bytes = 0;
    for path in paths {
        let files = list(path).map_err(|error| {
            let problem = Problem::new(format!("cannot read it: {error}"), "check the path");
            Failure::bad_input(problem.at(path.display()))
        })?;
        if files.is_empty() {
            let next = "name the files, or the folder that holds them; subfolders are not searched";
            passed_over.push(Problem::new("the folder has no .sql file", next).at(path.display()));
        }
        for file in files {
            // A pipe that nobody named has no writer either, and reading it would never end.
            let found = if file != *path && file.exists() && !file.is_file() {
                Err(Problem::new("it is not a regular file", "move it out of the folder"))
            } else {
                read_file(&file)
            };
            match found {
                Ok(found) if found.is_empty() => {
                    let next = "put a SELECT in it, or leave it out";
                    passed_over
                        .push(Problem::new("the file has no statement", next).at(file.display()));
                }
                Ok(found) => {
                    bytes += found.iter().map(|it| it.sql.len()).sum::<usize>();
                    statements.extend(found);
                }
                Err(problem) if needs_all => {
                    return Err(Failure::bad_input(problem.at(file.display())));
                }
                Err(problem) => passed_over.push(problem.at(file.display())),
            }
            if statements.len() > MAX_STATEMENTS || bytes > MAX_WORKLOAD_BYTES {
                let cause = format!(
                    "the workload is over the limit of {MAX_STATEMENTS} statements or 1 GiB"
                );
                let next = "leave out dumps of data, and keep the queries that take the most time";
                return Err(Failure::bad_input(Problem::new(cause, next).at(file.display())));
            }
        }
    }
    let fatal = if statements.is_empty() { passed_over.pop() } else { None };
    for problem in passed_over {
        terminal::note(&terminal::advice("warning", &problem.cause, &problem.next));
    }
    fatal.map_or(Ok(statements), |problem| Err(Failure::bad_input(problem)))
}

fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.ends_with(".sql") && !name.starts_with('.') && !entry.path().is_dir() {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

pub fn read_text(path: &Path) -> Result<String, Problem> {
    let (name, decoded) = (path.display(), text::read(File::open(path), MAX_FILE_MEBIBYTES)?);
    if decoded.guessed_encoding {
        let cause = format!("{name} is not UTF-8, and was read as Windows-1252");
        terminal::note(&terminal::advice("warning", &cause, "if that is wrong, save it as UTF-8"));
    }
    Ok(decoded.text)
}

fn read_file(path: &Path) -> Result<Vec<Statement>, Problem> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Ok(workload::split(&path.display().to_string(), &stem, &read_text(path)?))
}
