//! `planwright profile`

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use planwright_base::printable;
use planwright_base::problem::Problem;
use planwright_bench::profile::{self, Job, Rules, Sampler};
use planwright_report::profile::{buckets, context_lines};
use planwright_report::text;
use planwright_store::output_file;
use serde_json::json;

use super::bench::working_folder;
use super::replay::Replay;
use crate::arguments::{duration, one_of, path};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;
use crate::{input, signals};

const FLAME_GRAPH: &str = "planwright-runs/profile.svg";

#[derive(Args)]
pub struct Profile {
    /// SQL files, and folders of them, for the engine to run
    #[arg(requires = "db")]
    workload: Vec<PathBuf>,
    /// A program and its arguments
    #[arg(last = true, required_unless_present = "db", conflicts_with_all = ["db", "workload"])]
    command: Vec<String>,
    /// The folder with the tables and views
    #[arg(long, value_name = "DIR", requires = "workload", value_parser = path)]
    db: Option<PathBuf>,
    /// Repeat the workload until this has passed
    #[arg(long, default_value = "3s", value_parser = duration, conflicts_with = "command")]
    time: Duration,
    /// Buckets and their symbols, as TOML [default: the engine's, or one bucket a function]
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// [default: perf where it works]
    #[arg(long, value_parser = one_of([
        ("perf", Sampler::Perf, ""), ("ptrace", Sampler::Ptrace, "Needs no privileges"),
    ]))]
    sampler: Option<Sampler>,
    /// Samples a second, of each running thread
    #[arg(long, value_name = "HZ", default_value_t = 499, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    frequency: u32,
    /// End the command after this, and keep its samples
    #[arg(long, default_value = "10m", value_parser = duration)]
    timeout: Duration,
    /// Where to write the flame graph [default: planwright-runs/profile.svg]
    #[arg(long, value_name = "FILE", value_parser = path)]
    flamegraph: Option<PathBuf>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: &Profile) -> Result<Exit, Failure> {
    arguments.flamegraph.iter().try_for_each(|file| output_file::check(file, None))?;
    let replay = replay(arguments)?;
    let command = replay.as_ref().map_or_else(|| Ok(arguments.command.clone()), Replay::command)?;
    let rules = rules(arguments)?;
    let interrupt = signals::catch_every()?;
    let profile = profile::run(Job {
        command: &command,
        folder: &working_folder()?,
        rules: &rules,
        sampler: arguments.sampler,
        frequency: arguments.frequency,
        timeout: arguments.timeout,
        interrupt: &interrupt,
    })?;
    if let Some(failure) = replay.as_ref().and_then(|_| Replay::failure(&profile)) {
        return Err(failure);
    }

    let subject = replay.as_ref().map_or(profile.command.clone(), Replay::describe);
    let written = write_flame_graph(&profile, &subject, arguments.flamegraph.as_deref());
    let flame_graph =
        written.as_ref().ok().and_then(|file| Some(file.as_ref()?.display().to_string()));
    if arguments.json {
        let mut document = json!(profile);
        document["engine"] = replay.as_ref().map(Replay::as_json).into();
        document["flamegraph"] = json!(flame_graph);
        document["error"] = json!(null);
        terminal::print_json(&document)?;
    } else {
        let mut lines = context_lines(&profile);
        lines.extend(flame_graph.map(|file| format!("The flame graph is {file}")));
        let lines = text::lines(lines);
        terminal::print(&format!(
            "{}\n\n{}\n{lines}",
            printable(&subject),
            buckets(&profile.summary)
        ))?;
    }
    if replay.is_some() || profile.exit_code != Some(0) {
        profile.stderr.lines().for_each(terminal::line);
    }
    terminal::warn(None, &profile.warnings);
    Ok(match (written, profile.exit_code) {
        (Err(failure), _) => failure.report(),
        _ if profile.interrupted => Exit::Interrupted,
        (_, Some(0)) => Exit::Done,
        _ => Exit::Finding,
    })
}

fn replay(arguments: &Profile) -> Result<Option<Replay>, Failure> {
    let Profile { db, workload, time, limits, .. } = arguments;
    if db.is_none() && *limits != Limits::default() {
        let next = "give them to the command itself, after --";
        return Err(Failure::bad_input("the engine's options need --db", next));
    }
    Ok(db.as_ref().map(|db| Replay::new(db, workload, *time, limits)))
}

fn rules(arguments: &Profile) -> Result<Rules, Problem> {
    let Some(file) = &arguments.rules else {
        return Ok(if arguments.db.is_some() { Rules::of_engine() } else { Rules::default() });
    };
    let text = input::text(file)?;
    Rules::parse(&file.display().to_string(), &text)
}

fn write_flame_graph(
    profile: &profile::Profile,
    title: &str,
    file: Option<&Path>,
) -> Result<Option<PathBuf>, Failure> {
    let Some(svg) = profile.flame_graph(title)? else { return Ok(None) };
    let file = file.unwrap_or(Path::new(FLAME_GRAPH));
    // If this fails, so does the writing, which says why.
    let _ = file.parent().map(std::fs::create_dir_all);
    planwright_base::files::write_atomically(file, &svg)?;
    Ok(Some(file.to_owned()))
}
