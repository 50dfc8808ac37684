//! `planwright capture`

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Add;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use indicatif::{ProgressBar, ProgressStyle};
use planwright_base::printable;
use planwright_base::problem::Problem;
use planwright_capture::{
    Capture, Filter, Folder, LeftOut, LogOptions, LogReader, Placed, Placement, Query,
    read_statistics,
};
use planwright_model::write;
use planwright_report::figures::time;
use planwright_report::text;
use planwright_store::grouped;
use serde_json::{Value, json};

use crate::arguments::path;
use crate::database::is_folder;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::postgres::{Connected, connect};
use crate::terminal;

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true))]
pub struct Arguments {
    /// Read pg_stat_statements on this server: a PostgreSQL URL or conninfo string
    #[arg(long, group = "source")]
    db: Option<String>,
    /// Read server logs, oldest first: stderr, csvlog or jsonlog, gzipped or not; - is standard input
    #[arg(long, group = "source", value_name = "FILE", num_args = 1.., value_parser = path)]
    log: Vec<PathBuf>,
    /// The folder for the workload; files that you have edited stay
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: PathBuf,
    /// How many queries to keep, by total time, and how many writes, by calls
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    /// Keep only this database's calls; may be repeated [default with --db: the one it names]
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    database: Vec<String>,
    /// Keep only this user's calls; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Filters")]
    user: Vec<String>,
    /// Keep only the calls with this application_name, which only logs have; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "db", help_heading = "Filters")]
    application: Vec<String>,
    /// The server's log_line_prefix, for filters and query ids in an uncommon one
    #[arg(long, value_name = "PREFIX", conflicts_with = "db", help_heading = "Logs")]
    log_line_prefix: Option<String>,
    /// Of entries that are not UTF-8, such as LATIN2 [default: WIN1252, with a warning]
    #[arg(long, value_name = "NAME", conflicts_with = "db", help_heading = "Logs")]
    encoding: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Failure> {
    let filter = Filter {
        databases: arguments.database.clone(),
        users: arguments.user.clone(),
        applications: arguments.application.clone(),
    };
    // The document has each query's text, with its literals.
    if arguments.json {
        terminal::keep_private()?;
    }
    let folder = Folder::open(&arguments.out)?;
    let mut capture = match &arguments.db {
        Some(db) => from_server(db, &filter, arguments.top as usize)?,
        None => from_logs(arguments, &filter)?,
    };
    let placed = folder.write(&mut capture).map_err(Failure::could_not_run)?;
    let writes = folder.keep_writes(&capture).map_err(Failure::could_not_run)?;
    let describe = if arguments.json { as_json } else { as_text };
    terminal::print(&describe(&capture, &placed, &writes, &arguments.out))?;
    terminal::warn(None, &capture.warnings);
    Ok(Exit::Done)
}

fn from_server(db: &str, filter: &Filter, top: usize) -> Result<Capture, Failure> {
    if is_folder(db) {
        return Err(Failure::bad_input(
            "--db names an engine folder, and the engine keeps no log of its traffic",
            "put its queries in .sql files and tune those; capture reads a PostgreSQL server \
             with --db, or its logs with --log",
        ));
    }
    let Connected { mut connection, .. } = connect(db, &Limits::default())?;
    Ok(read_statistics(&mut connection, filter, top)?)
}

fn from_logs(arguments: &Arguments, filter: &Filter) -> Result<Capture, Problem> {
    let options = LogOptions {
        prefix: arguments.log_line_prefix.clone(),
        encoding: arguments.encoding.clone(),
    };
    let mut reader = LogReader::new(&options, filter)?;
    let is_input = |log: &Path| log == Path::new("-");
    let unreadable = |log: &Path, error: io::Error| {
        let next = "check the path and its permissions; often only the server's user may read logs";
        Problem::new(format!("cannot read it: {error}"), next).at(log.display())
    };
    // A mistake in the last name shows before the first file is read. A file counts once.
    let (mut logs, mut seen, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
    for log in &arguments.log {
        if !is_input(log) {
            let found = log.metadata().map_err(|error| unreadable(log, error))?;
            if found.file_type().is_char_device() || found.file_type().is_block_device() {
                let problem =
                    Problem::new("it is a device", "name a file, or - for standard input");
                return Err(problem.at(log.display()));
            }
            if !seen.insert((found.dev(), found.ino())) {
                continue;
            }
            bytes += found.len();
        }
        logs.push(log);
    }
    let template =
        if bytes == 0 { "{bytes}" } else { "{bar:12} {bytes}/{total_bytes}, about {eta} left" };
    let bar = ProgressBar::new(bytes)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    for log in logs {
        if is_input(log) {
            reader.read("standard input", bar.wrap_read(io::stdin().lock()))?;
        } else {
            let file = File::open(log).map_err(|error| unreadable(log, error))?;
            reader.read(&log.display().to_string(), bar.wrap_read(file))?;
        }
    }
    reader.finish(arguments.top as usize)
}

fn as_text(capture: &Capture, placed: &[Placed], writes: &[Placed], out: &Path) -> String {
    let mut rows = vec![["file", "calls", "total", "share", "mean", "samples"].map(String::from)];
    for (query, Placed { file, placement }) in capture.queries.iter().zip(placed) {
        let share = query.total_ms.filter(|&ms| ms > 0.0).map(|ms| 100.0 * ms / capture.total_ms);
        rows.push([
            file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            grouped(query.calls as f64),
            query.total_ms.map(time).unwrap_or_default(),
            share.map(|share| format!("{share:.1}%")).unwrap_or_default(),
            query.mean_ms().map(time).unwrap_or_default(),
            match query.samples.len() {
                _ if *placement == Placement::Kept => "file kept".to_owned(),
                _ if query.needs_values => "to supply".to_owned(),
                0 => "-".to_owned(),
                count => count.to_string(),
            },
        ]);
    }
    let table = text::lines(text::aligned(&rows, 1).iter().map(|it| it.trim_end().to_owned()));
    let mut text = if placed.is_empty() { String::new() } else { table + "\n" };
    let calls = capture.queries.iter().fold(0.0, |sum, query| sum + query.calls as f64);
    let share = |ms: f64| match capture.total_ms > 0.0 {
        true => format!("{:.1}%", 100.0 * ms / capture.total_ms),
        false => String::new(),
    };
    let of_time =
        match share(capture.queries.iter().filter_map(|it| it.total_ms).fold(0.0, Add::add)) {
            share if share.is_empty() => share,
            share => format!(" and {share} of the time"),
        };
    text += &format!(
        "{} {} in {}, for {} of {} calls{of_time}.\n",
        placed.len(),
        if placed.len() == 1 { "query" } else { "queries" },
        printable(&out.display().to_string()),
        grouped(calls),
        grouped(capture.calls as f64),
    );
    if !writes.is_empty() {
        text += &format!(
            "{} {} in {}, for {} calls. Only tune --sandbox runs these, to measure what an index adds.\n",
            writes.len(),
            if writes.len() == 1 { "write" } else { "writes" },
            printable(&out.join(write::FOLDER).display().to_string()),
            grouped(capture.writes.iter().map(|it| it.calls as f64).sum()),
        );
    }
    let ms = |why: &LeftOut| capture.left_out_ms.get(why).copied();
    let mut left_out = Vec::from_iter(&capture.left_out);
    left_out.sort_by(|a, b| ms(b.0).unwrap_or(0.0).total_cmp(&ms(a.0).unwrap_or(0.0)));
    if !left_out.is_empty() {
        text += &format!("Left out:\n{:>11}{:>8}{:>11}\n", "time", "share", "calls");
    }
    for (why, calls) in left_out {
        let (total, share) = ms(why).map(|ms| (time(ms), share(ms))).unwrap_or_default();
        text += &format!("{total:>11}{share:>8}{:>11}  {}\n", grouped(*calls as f64), why.reason());
    }
    text + &counts("Skipped", capture.skipped.iter().map(|(why, n)| (why.reason(), *n)))
}

fn counts(title: &str, rows: impl Iterator<Item = (&'static str, u64)>) -> String {
    let lines: String =
        rows.map(|(reason, count)| format!("{:>11}  {reason}\n", grouped(count as f64))).collect();
    if lines.is_empty() { lines } else { format!("{title}:\n{lines}") }
}

fn as_json(capture: &Capture, placed: &[Placed], writes: &[Placed], out: &Path) -> String {
    let query = |(query, placed): (&Query, &Placed)| {
        // As text, because many JSON readers round a 64-bit number.
        let id = |(id, calls): &(i64, u64)| json!({"query_id": id.to_string(), "calls": calls});
        json!({
            "name": query.name,
            "file": placed.file.to_string_lossy(),
            "status": placed.placement,
            "sql": query.sql,
            "calls": query.calls,
            "total_ms": query.total_ms,
            "mean_ms": query.mean_ms(),
            "query_ids": query.query_ids.iter().map(id).collect::<Value>(),
            "sent": query.sent,
            "roles": query.roles,
            "samples": query.samples.len(),
            "needs_values": query.needs_values,
            "notes": query.notes,
        })
    };
    let document = json!({
        "queries": capture.queries.iter().zip(placed).map(query).collect::<Value>(),
        "writes": capture.writes.iter().zip(writes).map(query).collect::<Value>(),
        "summary": {"calls": capture.calls, "total_ms": capture.total_ms},
        "left_out": capture.left_out,
        "left_out_ms": capture.left_out_ms,
        "skipped": capture.skipped,
        "warnings": capture.warnings,
        "out": out.to_string_lossy(),
        "error": null,
    });
    format!("{document:#}\n")
}
