//! Keeps a password that was given inside a connection string out of the URL that is printed.
//!
//! The URL names a private file instead, in the format of `~/.pgpass`, so psql can use it too.

use std::path::PathBuf;
use std::{env, fs};

use planwright_base::files::private;
use planwright_base::short_hash;
use planwright_postgres_client::Target;

fn folder() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?;
    Some(state.join("planwright/sandboxes"))
}

fn file_name(sandbox: &Target) -> String {
    format!("{}.pgpass", short_hash([sandbox.url()]))
}

/// `None` if the password came from elsewhere, or the file cannot be written.
pub fn write(sandbox: &Target) -> Option<PathBuf> {
    let (line, folder) = (sandbox.passfile_line()?, folder()?);
    private::create_folder(&folder, &["*.pgpass".into()]).ok()?;
    let path = folder.join(file_name(sandbox));
    private::write(&path, line.as_bytes()).ok().map(|()| path)
}

/// Leaves any file but one of our own alone.
pub fn remove(sandbox: &Target) {
    let Some(folder) = folder() else { return };
    let named = sandbox.passfile().filter(|it| it.parent() == Some(&folder));
    // The sandbox is gone either way.
    let _ = fs::remove_file(named.map_or_else(|| folder.join(file_name(sandbox)), PathBuf::from));
}
