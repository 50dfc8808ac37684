//! `planwright check`

use std::path::PathBuf;

use clap::Args;
use planwright_deploy::check::{self, Checked, Depth, Standing};
use planwright_proof::Options;
use planwright_report::figures::{factor, time};
use planwright_report::text;
use planwright_store::LockFile;
use serde_json::json;

use crate::allow::AllowOptions;
use crate::arguments::{DEFAULTS, LOCK, Timeout, path};
use crate::database::DatabaseOptions;
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::terminal;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    database: DatabaseOptions,
    /// The plans and rewrites to check
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    lock: PathBuf,
    /// Only this statement; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Compare the rows and race again; a winner whose grounds have changed is renewed in the lock
    #[arg(long)]
    race: bool,
    /// Race, and take each plan that no longer wins out of the lock and the hint table
    #[arg(long)]
    retire: bool,
    #[command(flatten)]
    timeout: Timeout,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    allow: AllowOptions,
}

pub fn run(arguments: &Check) -> Result<Exit, Failure> {
    let Check { only, race, retire, timeout: Timeout { timeout }, .. } = arguments;
    let lock = LockFile::at(&arguments.lock).require()?;
    lock.require_names(only)?;
    let mut database = arguments.database.open()?;
    let backend = database.backend();
    lock.require_backend(backend.environment())?;
    let is_wanted = |name: &String| only.is_empty() || only.contains(name);
    let mut entries = lock.entries_for(backend.environment());
    entries.extend(lock.rewrites_for(backend.environment()));
    entries.retain(|entry| is_wanted(&entry.name));
    let depth = match (retire, race) {
        (true, _) => Depth::Retire,
        (false, true) => Depth::Race,
        (false, false) => Depth::Look,
    };
    let (file, options) =
        (LockFile::at(&arguments.lock), Options { timeout: *timeout, ..DEFAULTS });
    let progress = || Progress::new(entries.len(), None).without_lines();
    let how = (depth, options, arguments.allow.allowed());
    let mut all = check::check(backend, (&lock, &file), &entries, how, &mut progress())?;
    all.extend(check::orphans(backend, &lock).into_iter().filter(|it| is_wanted(&it.name)));

    if arguments.json {
        terminal::print_json(&json!({"queries": all}))?;
    } else if all.is_empty() {
        terminal::note(&format!("warning: {} holds no plans", arguments.lock.display()));
    } else {
        let header =
            ["query", "status", "in hint table", "mean before", "mean since", "calls", "speed-up"];

        terminal::print(&text::titled(header, all.iter().map(row), 3))?;
    }
    for checked @ Checked { findings, warnings, .. } in &all {
        let name = &label(checked);
        for finding in findings {
            terminal::explain(&finding.status.to_string(), &finding.problem.clone().at(name));
        }
        terminal::warn(Some(name), warnings);
    }
    Ok(if all.iter().all(|it| it.status == Standing::Holds) { Exit::Done } else { Exit::Finding })
}

fn label(checked: &Checked) -> String {
    format!("{}{}", checked.name, if checked.is_rewrite { " (rewrite)" } else { "" })
}

fn row(checked: &Checked) -> [String; 7] {
    let sequel = match (checked.renewed, checked.retired) {
        (true, _) => ", renewed",
        (_, true) => ", retired",
        _ => "",
    };
    [
        label(checked),
        format!("{}{sequel}", checked.status),
        if checked.in_hint_table && !checked.retired { "yes" } else { "no" }.to_owned(),
        checked.before_ms.map(time).unwrap_or_default(),
        checked.since_ms.map(time).unwrap_or_default(),
        checked.calls_since.map(|calls| calls.to_string()).unwrap_or_default(),
        checked.speedup.map(factor).unwrap_or_default(),
    ]
}
