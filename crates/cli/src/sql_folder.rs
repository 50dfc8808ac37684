//! Writes a workload as a folder, one file a statement. They hold values, so they are private.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use planwright_base::files::private;
use planwright_base::problem::Problem;

use crate::failure::Failure;

/// A file's name may have 255 bytes.
const LONGEST_STEM: usize = 50;

/// Statements left from another time would end up in the wrong part of a split.
pub fn require_unused(folder: &Path) -> Result<(), Failure> {
    let is_sql = |entry: fs::DirEntry| {
        entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("sql"))
    };
    let cause = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().any(is_sql).then_some("already holds SQL"),
        Err(_) => folder.is_file().then_some("is a file"),
    };
    cause.map_or(Ok(()), |cause| {
        let cause = format!("{} {cause}", folder.display());
        Err(Failure::bad_input(Problem::new(cause, "name a new folder with --out")))
    })
}

/// Each statement is its name and its text.
pub fn write<'a>(
    folder: &Path,
    statements: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<(), Failure> {
    let mut taken = HashSet::new();
    let write = |(name, sql): (&str, &str)| {
        let plain = name.chars().map(|it| if it.is_alphanumeric() || it == '-' { it } else { '_' });
        let stem: String = plain.take(LONGEST_STEM).collect();
        let mut stems = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
        let stem = stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
        let file = folder.join(format!("{stem}.sql"));
        let mut file = private::options().write(true).create_new(true).open(file)?;
        file.write_all(format!("{sql}\n").as_bytes())
    };
    fs::create_dir_all(folder).and_then(|()| statements.into_iter().try_for_each(write)).map_err(
        |error| {
            let cause = format!("cannot write in {}: {error}", folder.display());
            Failure::could_not_run(Problem::new(cause, "check its permissions and the free space"))
        },
    )
}
