//! For the commands that print users' values.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use planwright_base::files::private::close_to_others;
use planwright_base::problem::Problem;

use crate::failure::Failure;

/// If standard output is a file, makes it private. A shell's `>` creates one that anyone may read.
pub fn keep_private() -> Result<(), Failure> {
    let output = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    output.and_then(|output| close_to_others(&output)).map_err(|error| {
        let cause =
            format!("the output holds values, and its file cannot be made private: {error}");
        Failure::could_not_run(Problem::new(cause, "send it to a file of your own, or to a pipe"))
    })
}
