//! For the commands that print users' values.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;

use planwright_base::problem::Problem;

use crate::failure::Failure;

/// If standard output is a file, makes it private. A shell's `>` creates one that anyone may read.
pub fn keep_private() -> Result<(), Failure> {
    let restrict = || -> io::Result<()> {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let found = output.metadata()?;
        if found.is_file() && found.permissions().mode() & 0o077 != 0 {
            output.set_permissions(Permissions::from_mode(0o600))?;
        }
        Ok(())
    };
    restrict().map_err(|error| {
        let cause =
            format!("the output holds values, and its file cannot be made private: {error}");
        Failure::could_not_run(Problem::new(cause, "send it to a file of your own, or to a pipe"))
    })
}
