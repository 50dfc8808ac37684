//! Finds a named group of settings in the user's service file, or else in the system's.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use planwright_base::problem::Problem;
use planwright_base::text::{self, Decoded};

use super::environment::Environment;
use super::keywords::Settings;

const MAX_MEBIBYTES: u64 = 16;
/// libpq has one compiled in: these are Debian's, Red Hat's and the PGDG RPMs'.
const SYSTEM_FOLDERS: [&str; 3] = ["/etc/postgresql-common", "/etc", "/etc/sysconfig/pgsql"];

/// `file` is the one that the connection string names.
pub fn find(
    name: &str,
    file: Option<&str>,
    environment: &Environment,
) -> Result<Settings, Problem> {
    let named = file.or(environment.get("PGSERVICEFILE")).map(PathBuf::from);
    let own = named.clone().or_else(|| environment.in_home(".pg_service.conf"));
    let folders = environment.get("PGSYSCONFDIR").map_or(SYSTEM_FOLDERS.to_vec(), |it| vec![it]);
    let system = folders.into_iter().map(|folder| Path::new(folder).join("pg_service.conf"));
    let files: Vec<PathBuf> = own.into_iter().chain(system).collect();
    for file in &files {
        let opened = File::open(file);
        let is_missing = opened.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        if is_missing && named.as_ref() != Some(file) {
            continue;
        }
        let Decoded { text, .. } = text::read(opened, MAX_MEBIBYTES).map_err(|problem| {
            let cause = format!("the service file {}: {}", file.display(), problem.cause);
            Problem::new(cause, "mend that, or point servicefile or PGSERVICEFILE at another")
        })?;
        if let Some(settings) = section(&text, name, file)? {
            return Ok(settings);
        }
    }
    Err(Problem::new(
        format!(
            "the service is not defined in {}",
            files.iter().map(|it| it.display()).join(" or ")
        ),
        "check the name in service or PGSERVICE, or point servicefile or PGSERVICEFILE at its file",
    ))
}

fn section(text: &str, name: &str, file: &Path) -> Result<Option<Settings>, Problem> {
    let heading = format!("[{name}]");
    let mut lines = text.lines().map(str::trim).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut settings = Settings::default();
    for (line, number) in lines.take_while(|(line, _)| !line.starts_with('[')) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let mut one = Settings::default();
        line.split_once('=')
            .filter(|(keyword, _)| !matches!(*keyword, "service" | "servicefile"))
            .and_then(|(keyword, value)| one.set(keyword, value).ok())
            .ok_or_else(|| {
                Problem::new(
                    format!("{}:{number}: this line is not a connection setting", file.display()),
                    "write keyword=value with no spaces around the =; services cannot be nested",
                )
            })?;
        // As in libpq, the first of two values wins.
        settings.fill_from(one);
    }
    Ok(Some(settings))
}
