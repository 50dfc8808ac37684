//! The workload that `tune` takes from `pg_stat_statements` when it is given none.
//!
//! It is kept in the run folder, so that a resumed run has the same statements.

use std::fs;
use std::path::{Path, PathBuf};

use planwright_base::files::{FileError, private};
use planwright_base::run_kind::{CAPTURED, RunKind};
use planwright_capture::{Folder, LeftOut, Live, read_live};
use planwright_model::statement::Statement;
use planwright_model::traffic::Values;
use planwright_report::figures::time;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::database::{DatabaseOptions, is_folder};
use crate::failure::Failure;
use crate::postgres::{Connected, connect};
use crate::{role, terminal};

/// Less is not worth a line, though `--json` has it.
const MIN_SHARE_SHOWN: f64 = 0.005;

pub struct Captured {
    pub folder: PathBuf,
    /// `None` in a resumed run.
    live: Option<Live>,
    /// Holds a dry run's files.
    scratch: Option<TempDir>,
}

/// Without `out`, nothing stays. Also gives the connection, so that a password is asked for once.
pub fn capture(
    DatabaseOptions { db, access, limits }: &DatabaseOptions,
    top: usize,
    out: Option<&Path>,
) -> Result<(Captured, Option<Connected>), Failure> {
    if is_folder(db) {
        let cause = "no workload is named, and the engine keeps no record of its queries";
        return Err(Failure::bad_input(cause, "name SQL files, or a folder of them"));
    }
    if let Some(folder) = out.map(|out| out.join(CAPTURED)).filter(|it| it.is_dir()) {
        terminal::line(&format!("Resuming on the queries in {}.", folder.display()));
        return Ok((Captured { folder, live: None, scratch: None }, None));
    }
    let mut connected = connect(db, limits)?;
    let mut live = read_live(&mut connected.connection, access.role.as_deref(), top)?;
    out.map(|out| RunKind::Tune.claim(out)).transpose()?;
    let parent = out.map_or_else(std::env::temp_dir, Path::to_owned);
    let unwritable = |error| FileError::io("write to", &parent, error);
    // A kill must not leave half a workload to resume on.
    let scratch = private::temporary_folder(&parent, ".planwright-").map_err(unwritable)?;
    let mut folder = scratch.path().join(CAPTURED);
    let files = Folder::open(&folder)?;
    let written = files.write(&mut live.capture).and_then(|_| files.keep_writes(&live.capture));
    written.map_err(Failure::could_not_run)?;
    if let Some(kept) = out.map(|out| out.join(CAPTURED)) {
        fs::rename(&folder, &kept).map_err(unwritable)?;
        folder = kept;
    }
    describe(&live).iter().for_each(|line| terminal::line(line));
    terminal::warn(None, &live.warnings());
    let scratch = out.is_none().then_some(scratch);
    Ok((Captured { folder, live: Some(live), scratch }, Some(connected)))
}

fn percent(ms: f64, live: &Live) -> String {
    format!("{:.1}%", 100.0 * ms / live.read_ms().max(f64::MIN_POSITIVE))
}

fn describe(live: &Live) -> Vec<String> {
    let count = live.capture.queries.len();
    let queries = if count == 1 { "query".to_owned() } else { format!("{count} queries") };
    let of_role = live.role.iter().map(|role| format!(" of the role {role}"));
    let mut lines = vec![format!(
        "Taking the heaviest {queries}{} from pg_stat_statements: {} of {} of read time.",
        String::from_iter(of_role),
        percent(live.covered_ms(), live),
        time(live.read_ms()),
    )];
    let own = live.left_out_ms().map(|(why, ms)| match why {
        LeftOut::BelowTop => (ms, "lighter queries".to_owned()),
        _ => (ms, why.reason().to_owned()),
    });
    let others = live.other_roles.iter().map(|(role, ms)| {
        (*ms, format!("queries of {role}; for those, {}", role::how_to_tune_as(role)))
    });
    let mut left_out = Vec::from_iter(own.chain(others));
    left_out.sort_by(|a, b| b.0.total_cmp(&a.0));
    left_out.retain(|it| it.0 >= MIN_SHARE_SHOWN * live.read_ms());
    lines.extend(
        left_out.iter().map(|(ms, why)| format!("Left out: {}, {why}", percent(*ms, live))),
    );
    if let Some(ms) = live.capture.left_out_ms.get(&LeftOut::Write) {
        lines.push(format!("Writes took another {}, and are not tuned.", time(*ms)));
    }
    lines
}

impl Captured {
    /// Writes made-up values into the files. They are chosen by timing, so they could not be made again.
    pub fn keep_values(&self, statements: &mut [Statement]) -> Result<(), FileError> {
        let mark = format!("-- values: {}", Values::MADE_UP);
        for statement in statements.iter_mut().filter(|it| it.traffic.values == Values::MadeUp) {
            let file = Path::new(&statement.file);
            let text = fs::read_to_string(file).map_err(|it| FileError::io("read", file, it))?;
            let mut lines =
                Vec::from_iter(text.lines().take(statement.line - 1).map(str::to_owned));
            if lines.contains(&mark) {
                continue;
            }
            let samples = statement.samples.iter().filter(|it| !it.is_empty());
            lines.push(mark.clone());
            lines.extend(samples.map(|it| format!("-- params: {}", json!(it))));
            private::write(file, format!("{}\n{};\n", lines.join("\n"), statement.sql).as_bytes())?;
            statement.line = lines.len() + 1;
        }
        Ok(())
    }

    /// Says what could not be tuned for lack of values, and gives all shares for `--json`.
    pub fn account_for(&self, statements: &[Statement]) -> Value {
        let folder = self.folder.to_string_lossy();
        let Some(live) = &self.live else { return json!({"folder": folder}) };
        let lacking =
            Vec::from_iter(statements.iter().filter(|it| it.traffic.values == Values::Missing));
        let recorded = lacking.iter().filter_map(|it| it.traffic.recorded);
        let lacking_ms = recorded.fold(0.0, |sum, it| sum + it.microseconds as f64 / 1000.0);
        if !lacking.is_empty() {
            let (share, count) = (percent(lacking_ms, live), lacking.len());
            terminal::line(&format!("Left out: {share}, {count} for which no values were found"));
        }
        let own = live.left_out_ms().map(|(why, ms)| (json!(why), ms));
        let roles_ms = live.other_roles.iter().fold(0.0, |sum, it| sum + it.1);
        let left_out =
            own.chain([(json!("other_roles"), roles_ms), (json!("no_values"), lacking_ms)]);
        let entry = |(why, ms): (Value, f64)| Some((why.as_str()?.to_owned(), ms));
        json!({
            "folder": self.scratch.is_none().then_some(folder),
            "role": live.role,
            "read_ms": live.read_ms(),
            "covered_ms": (live.covered_ms() - lacking_ms).max(0.0),
            "left_out_ms": left_out.filter_map(entry).collect::<Value>(),
            "warnings": live.warnings(),
        })
    }
}
