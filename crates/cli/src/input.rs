//! Reads the files that the user names, and prints the warnings that come of it.

use std::path::{Path, PathBuf};

use planwright_base::problem::Problem;
use planwright_model::statement::Statement;
use planwright_store::workload::{self, Unreadable};

use crate::failure::Failure;
use crate::terminal;

pub fn workload(paths: &[PathBuf]) -> Result<Vec<Statement>, Failure> {
    workload::read(paths, Unreadable::Skip, &mut warn).map_err(Failure::from)
}

pub fn whole_workload(paths: &[PathBuf]) -> Result<Vec<Statement>, Failure> {
    workload::read(paths, Unreadable::Refuse, &mut warn).map_err(Failure::from)
}

pub fn writes(paths: &[PathBuf], statements: &[Statement]) -> Vec<Statement> {
    workload::writes(paths, statements, &mut warn)
}

pub fn text(path: &Path) -> Result<String, Problem> {
    workload::read_text(path, &mut warn).map_err(|problem| problem.at(path.display()))
}

pub fn warn(problem: Problem) {
    terminal::explain("warning", &problem);
}
