//! Writing to standard output and standard error.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;

use planwright_base::files::private::close_to_others;
use planwright_base::printable;
use planwright_base::problem::{Problem, Warning};
use planwright_report::text;

use crate::failure::Failure;

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<(), Failure> {
    print_bytes(text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(unwritable(&error)),
        _ => Ok(()),
    }
}

pub fn unwritable(error: &io::Error) -> Failure {
    let cause = format!("cannot write the output: {error}");
    Failure::could_not_run(Problem::new(cause, "send it somewhere else"))
}

pub fn note(text: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{text}");
}

/// A note that quotes text from outside, and stays on one line.
pub fn line(text: &str) {
    note(&printable(text));
}

/// `name` is the statement's, if the warnings are about one.
pub fn warn(name: Option<&str>, warnings: &[Warning]) {
    let name = name.map(|name| format!("{name}: ")).unwrap_or_default();
    warnings.iter().for_each(|warning| line(&format!("warning: {name}{}", warning.message)));
}

pub fn print_json(document: &serde_json::Value) -> Result<(), Failure> {
    print(&format!("{document:#}\n"))
}

/// A command's results, in the form that `--json` chooses.
pub fn print_results(
    is_json: bool,
    document: serde_json::Value,
    text: &str,
) -> Result<(), Failure> {
    if is_json { print_json(&document) } else { print(text) }
}

/// Tells a cause and its next step, under a label such as `error`.
pub fn explain(label: &str, problem: &Problem) {
    note(&text::labelled(label, problem));
}

/// For output that holds users' values: if it goes to a file, makes that private. A shell's `>`
/// creates one that anyone may read.
pub fn keep_private() -> Result<(), Failure> {
    let output = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    output.and_then(|output| close_to_others(&output)).map_err(|error| {
        let cause =
            format!("the output holds values, and its file cannot be made private: {error}");
        Failure::could_not_run(Problem::new(cause, "send it to a file of your own, or to a pipe"))
    })
}
