//! `planwright prove`

use std::path::{Path, PathBuf};

use clap::Args;
use planwright_base::problem::{Problem, WarningCode};
use planwright_model::backend::BackendError;
use planwright_model::redact::Redactor;
use planwright_model::statement::{Sample, Statement};
use planwright_model::workload::split_with;
use planwright_proof::Options;
use planwright_proof::before_after::{Judgement, Rows, Status, judge};
use planwright_report::prove as report;

use crate::arguments::{DEFAULTS, Timeout, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::{input, terminal};

#[derive(Args)]
pub struct Prove {
    /// A file with the original statement
    #[arg(value_parser = path)]
    before: PathBuf,
    /// A file with its rewrite, which may have a hint
    #[arg(value_parser = path)]
    after: PathBuf,
    #[command(flatten)]
    database: DatabaseOptions,
    #[command(flatten)]
    timeout: Timeout,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Prove) -> Result<Exit, Failure> {
    let statements = read(&arguments.before, &arguments.after)?;
    let redactors = Vec::from_iter(statements.iter().filter_map(Redactor::if_captured));
    let redact = |problem: &mut Problem| redactors.iter().for_each(|it| it.problem(problem));
    let mut database = arguments.database.open()?;
    let mut warnings = database.warnings();
    // Without a hint, it does not matter whether the server would follow one.
    let is_about_hints = [WarningCode::NoPgHintPlan, WarningCode::HintsNotEnabled];
    warnings.retain(|it| statements[1].has_hint() || !is_about_hints.contains(&it.code));

    let options = Options { timeout: arguments.timeout.timeout, ..DEFAULTS };
    let progress = || Progress::new(1, None).without_lines();
    let judged = judge(database.backend(), statements.each_ref(), options, &mut progress());
    let mut found = judged.map_err(|error| {
        let mut failure: Failure = match error {
            BackendError::Refused(it) | BackendError::Rejected { problem: it, .. } => it.into(),
            other => other.into(),
        };
        redact(&mut failure.problem);
        failure
    })?;
    found.warnings.extend(warnings);
    for sample in &mut found.samples {
        match &mut sample.rows {
            Rows::Failed(problem) => redact(problem),
            Rows::Different(_) => terminal::keep_private()?,
            _ => {}
        }
    }
    present(&found, statements.each_ref().map(|it| it.file.as_str()), arguments.json)
}

fn present(found: &Judgement, files: [&str; 2], as_json: bool) -> Result<Exit, Failure> {
    let error = (found.status() == Status::NotCompared).then(|| {
        let next = "raise --timeout, or use a smaller copy of the data";
        Problem::new("a statement timed out before its rows could be compared", next)
    });
    let document = report::as_json(found, files, error.as_ref());
    terminal::print_results(as_json, document, &report::as_text(found, files))?;
    terminal::warn(None, &found.warnings);
    Ok(match error {
        Some(problem) => Failure::could_not_run(problem).report(),
        None if found.status() == Status::Different || found.is_slower() => Exit::Finding,
        None => Exit::Done,
    })
}

/// A statement without samples takes those of the other.
fn read(before: &Path, after: &Path) -> Result<[Statement; 2], Problem> {
    let files = [(before, input::text(before)?), (after, input::text(after)?)];
    let read = |at: usize, spare: &[Sample]| only_statement(files[at].0, &files[at].1, spare);
    let alone = [read(0, &[])?, read(1, &[])?];
    // One with a defect has a single empty sample, so this leaves only the other kinds of defect.
    let both = [read(0, &alone[1].samples)?, read(1, &alone[0].samples)?];
    let both_lack_samples = alone[0].defect.clone().filter(|_| alone[1].defect.is_some());
    both.iter().find_map(|it| it.defect.clone()).or(both_lack_samples).map_or(Ok(both), Err)
}

fn only_statement(path: &Path, text: &str, spare: &[Sample]) -> Result<Statement, Problem> {
    let file = path.display().to_string();
    match <[Statement; 1]>::try_from(split_with(&file, &file, text, spare)) {
        Ok([statement]) => Ok(statement),
        Err(all) => Err(match all.get(1) {
            None => Problem::new("the file has no statement", "put a SELECT in it").at(file),
            Some(second) => Problem::new(
                "a second statement starts here, and prove compares one with one",
                "keep one statement in each file, and give any setting with --set",
            )
            .at(second.place(None)),
        }),
    }
}
