//! `planwright check`

use std::path::PathBuf;

use clap::Args;
use planwright_deploy::check::{self, Checked, Depth, Standing};
use planwright_proof::Options;
use planwright_report::figures::{factor, time};
use planwright_store::LockFile;
use serde_json::json;

use crate::allowances::Allowances;
use crate::arguments::{DEFAULTS, LOCK, Timeout, path};
use crate::database::{self, Access, Database};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::progress::Progress;
use crate::{table, terminal};

#[derive(Args)]
pub struct Check {
    #[arg(long, help = database::HELP)]
    db: String,
    /// The plans to check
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
    allowances: Allowances,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

pub fn check(arguments: &Check) -> Result<Exit, Failure> {
    let Check { only, race, retire, timeout: Timeout { timeout }, .. } = arguments;
    let lock = super::read_lock(&arguments.lock)?;
    super::require_names(&lock, only)?;
    let mut database = Database::open(&arguments.db, &arguments.access, &arguments.limits)?;
    let backend = database.backend();
    super::require_backend(&lock, backend.environment())?;
    let is_wanted = |name: &String| only.is_empty() || only.contains(name);
    let mut entries = lock.entries_for(backend.environment());
    entries.retain(|entry| is_wanted(&entry.name));
    let depth = match (retire, race) {
        (true, _) => Depth::Retire,
        (false, true) => Depth::Race,
        (false, false) => Depth::Look,
    };
    let (file, options) =
        (LockFile::at(&arguments.lock), Options { timeout: *timeout, ..DEFAULTS });
    let progress = || Progress::unlimited(entries.len()).without_lines();
    let how = (depth, options, arguments.allowances.allowed());
    let mut all = check::check(backend, (&lock, &file), &entries, how, &mut progress())?;
    all.extend(check::orphans(backend, &lock).into_iter().filter(|it| is_wanted(&it.name)));

    if arguments.json {
        terminal::print_json(&json!({"queries": all}))?;
    } else if all.is_empty() {
        terminal::note(&format!("warning: {} holds no plans", arguments.lock.display()));
    } else {
        let header =
            ["query", "status", "in hint table", "mean before", "mean since", "calls", "speed-up"];
        terminal::print(&table::plain(
            [header.map(String::from)].into_iter().chain(all.iter().map(row)),
            3,
        ))?;
    }
    for Checked { name, findings, warnings, .. } in &all {
        for finding in findings {
            let cause = format!("{name}: {}", finding.problem.cause);
            terminal::note(&terminal::advice(
                &finding.status.to_string(),
                &cause,
                &finding.problem.next,
            ));
        }
        warnings.iter().for_each(|warning| terminal::warn(Some(name), warning));
    }
    Ok(if all.iter().all(|it| it.status == Standing::Holds) { Exit::Done } else { Exit::Finding })
}

fn row(checked: &Checked) -> [String; 7] {
    let sequel = match (checked.renewed, checked.retired) {
        (true, _) => ", renewed",
        (_, true) => ", retired",
        _ => "",
    };
    [
        checked.name.clone(),
        format!("{}{sequel}", checked.status),
        if checked.in_hint_table && !checked.retired { "yes" } else { "no" }.to_owned(),
        checked.before_ms.map(time).unwrap_or_default(),
        checked.since_ms.map(time).unwrap_or_default(),
        checked.calls_since.map(|calls| calls.to_string()).unwrap_or_default(),
        checked.speedup.map(factor).unwrap_or_default(),
    ]
}
