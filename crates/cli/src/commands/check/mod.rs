//! `planwright check`

mod changes;

use std::path::PathBuf;

use clap::Args;
use planwright_deploy::check::{self, Checked, Depth, Standing};
use planwright_deploy::deploy::Request;
use planwright_proof::Options;
use planwright_report::figures::{factor, time};
use planwright_report::text;
use planwright_store::LockFile;
use serde_json::json;

use crate::allow::AllowOptions;
use crate::arguments::{DEFAULTS, LOCK, Timeout, path};
use crate::database::{Database, DatabaseOptions};
use crate::failure::{Exit, Failure};
use crate::progress::Progress;
use crate::terminal;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    database: DatabaseOptions,
    /// The plans, rewrites and changes to check
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    lock: PathBuf,
    /// Only this statement or change; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Compare the rows and race again; a winner whose grounds have changed is renewed in the lock
    #[arg(long)]
    race: bool,
    /// Race, and take each plan that no longer wins out of the lock, the hint table and the stash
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
    let DatabaseOptions { db, access, limits } = &arguments.database;
    let mut database = Database::open(db, &access.for_lock(&lock, only), limits)?;
    let backend = database.backend();
    lock.require_backend(backend.environment())?;
    let request = Request { only: only.clone(), ..Request::default() };
    let mut entries = lock.entries_for(backend.environment());
    entries.extend(lock.all_rewrites_for(backend.environment()));
    entries.retain(|entry| request.covers(&entry.name));
    let depth = match (retire, race) {
        (true, _) => Depth::Retire,
        (false, true) => Depth::Race,
        (false, false) => Depth::Look,
    };
    let (file, options) =
        (LockFile::at(&arguments.lock), Options { timeout: *timeout, ..DEFAULTS });
    let progress = || Progress::new(entries.len(), None).without_lines();
    let how = (depth, options, arguments.allow.allowed());
    // First, since a race would count among an index's scans.
    let mut changes = check::changes(backend, &lock, &request, options)?;
    let mut all = check::check(backend, (&lock, &file), &entries, how, &mut progress())?;
    all.extend(check::orphans(backend, &lock).into_iter().filter(|it| request.covers(&it.name)));
    if *retire {
        changes::retire(&lock, &file, only, &mut changes)?;
    }

    if arguments.json {
        terminal::print_json(&json!({"queries": all, "changes": changes}))?;
    } else if all.is_empty() && changes.is_empty() {
        terminal::note(&format!("warning: {} holds no plans", arguments.lock.display()));
    } else {
        let is_advice = entries.iter().any(|it| !it.destination().is_hint_table())
            || all.iter().any(|it| it.in_stash);
        let place = if is_advice { "deployed" } else { "in hint table" };
        let header = ["query", "status", place, "mean before", "mean since", "calls", "speed-up"];
        let plans = (!all.is_empty()).then(|| text::titled(header, all.iter().map(row), 3));
        let changes = (!changes.is_empty()).then(|| changes::table(&changes));
        terminal::print(&Vec::from_iter(plans.into_iter().chain(changes)).join("\n"))?;
    }
    for checked @ Checked { findings, warnings, .. } in &all {
        let name = &label(&checked.name, checked.is_rewrite);
        for finding in findings {
            terminal::explain(&finding.status.to_string(), &finding.problem.clone().at(name));
        }
        terminal::warn(Some(name), warnings);
    }
    changes::explain(&changes);
    let mut statuses = all.iter().map(|it| it.status).chain(changes.iter().map(|it| it.status));
    Ok(if statuses.all(|it| it == Standing::Holds) { Exit::Done } else { Exit::Finding })
}

fn label(name: &str, is_rewrite: bool) -> String {
    format!("{name}{}", if is_rewrite { " (rewrite)" } else { "" })
}

fn row(checked: &Checked) -> [String; 7] {
    let sequel = match (checked.renewed, checked.retired) {
        (true, _) => ", renewed",
        (_, true) => ", retired",
        _ => "",
    };
    [
        match checked.needs.is_empty() {
            true => label(&checked.name, checked.is_rewrite),
            false => format!("{} (rewrite, with {})", checked.name, checked.needs.join(", ")),
        },
        format!("{}{sequel}", checked.status),
        if checked.is_deployed() && !checked.retired { "yes" } else { "no" }.to_owned(),
        checked.before_ms.map(time).unwrap_or_default(),
        checked.since_ms.map(time).unwrap_or_default(),
        checked.calls_since.map(|calls| calls.to_string()).unwrap_or_default(),
        checked.speedup.map(factor).unwrap_or_default(),
    ]
}
