//! Writes a workload as a folder, one file a statement. They hold values, so they are private.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::Path;

use planwright_base::files::{FileError, private};
use planwright_base::problem::Problem;

/// A file's name may have 255 bytes.
const MAX_STEM_CHARACTERS: usize = 50;

/// Statements left from another time would end up in the wrong part of a split.
pub fn require_unused(folder: &Path) -> Result<(), FileError> {
    let is_sql = |entry: fs::DirEntry| {
        entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("sql"))
    };
    let cause = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten().any(is_sql).then_some("already holds SQL"),
        Err(_) => folder.is_file().then_some("is a file"),
    };
    cause.map_or(Ok(()), |cause| {
        let cause = format!("{} {cause}", folder.display());
        Err(FileError::bad_input(cause, "name a new folder with --out"))
    })
}

/// Each statement is its name and its text.
pub fn write<Name: AsRef<str>, Sql: Display>(
    folder: &Path,
    statements: impl IntoIterator<Item = (Name, Sql)>,
) -> Result<(), FileError> {
    let mut taken = HashSet::new();
    let write = |(name, sql): (Name, Sql)| {
        let plain = name
            .as_ref()
            .chars()
            .map(|it| if it.is_alphanumeric() || it == '-' { it } else { '_' });
        let stem: String = plain.take(MAX_STEM_CHARACTERS).collect();
        let mut stems = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}-{n}")));
        let stem = stems.find(|stem| taken.insert(stem.to_lowercase())).unwrap_or_default();
        let file = folder.join(format!("{stem}.sql"));
        let mut file = private::options().write(true).create_new(true).open(file)?;
        file.write_all(format!("{sql}\n").as_bytes())
    };
    fs::create_dir_all(folder).and_then(|()| statements.into_iter().try_for_each(write)).map_err(
        |error| {
            let cause = format!("cannot write in {}: {error}", folder.display());
            FileError::Unusable(Problem::new(cause, "check its permissions and the free space"))
        },
    )
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn each_name_gets_a_private_file_of_its_own_inside_the_folder() {
        let (parent, long) = (tempfile::tempdir().unwrap(), "é".repeat(300));
        let folder = parent.path().join("train");
        require_unused(&folder).unwrap();
        write(&folder, [("../q", "A"), ("___Q", "B"), (&long, "C")]).unwrap();
        for (stem, text) in [("___q", "A\n"), ("___Q-2", "B\n"), (&long[..100], "C\n")] {
            let file = folder.join(format!("{stem}.sql"));
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
            assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
        }
        assert!(require_unused(&folder).unwrap_err().to_string().contains("already holds SQL"));
    }
}
