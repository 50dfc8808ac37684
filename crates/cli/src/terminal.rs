//! Writing to standard output and standard error.

use std::io::{self, ErrorKind, Write};

use planwright_base::problem::{Problem, Warning};

use crate::failure::Failure;

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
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

/// `name` is the statement's, if the warning is about one.
pub fn warn(name: Option<&str>, warning: &Warning) {
    let name = name.map(|name| format!("{name}: ")).unwrap_or_default();
    note(&inert(&format!("warning: {name}{}", warning.message)));
}

pub fn print_json(document: &serde_json::Value) -> Result<(), Failure> {
    print(&format!("{document:#}\n"))
}

pub fn advice(label: &str, cause: &str, next: &str) -> String {
    let width = label.len() + 1;
    format!("{label}: {}\n{:width$} {}", inert(cause), "next:", inert(next))
}

/// Names and messages come from files and servers, and must not steer the terminal.
pub fn inert(text: &str) -> String {
    text.replace(char::is_control, " ")
}
