//! `planwright bench`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgAction, Args};
use indicatif::ProgressBar;
use planwright_base::files::write_atomically;
use planwright_base::printable;
use planwright_base::problem::Problem;
use planwright_bench::bench::{self, Job, MAX_RUNS, Matrix, Options, Phase, Quick, Step, Stream};
use planwright_bench::stored::{GateOutcome, Record, Timing};
use planwright_report::bench as report;
use planwright_store::output_file;

use super::report::suggest;
use crate::arguments::{count_up_to, duration, one_of, path};
use crate::failure::{Exit, Failure};
use crate::terminal;
use crate::{input, signals};

#[derive(Args)]
pub struct Bench {
    /// Each in quotes; the first is the reference, whose output the others must give
    #[arg(value_name = "COMMAND", required_unless_present = "file")]
    commands: Vec<String>,
    /// A matrix of programs and variants, such as bench.toml
    #[arg(short, long, conflicts_with_all = ["commands", "prepare", "setup", "cleanup", "filter", "input", "parameter_list", "parameter_scan", "command_name"])]
    file: Option<PathBuf>,
    /// Timed runs of each variant [default: 8 to 100, until every verdict is clear]
    #[arg(short, long, value_name = "N", value_parser = count_up_to(MAX_RUNS))]
    runs: Option<usize>,
    /// Untimed runs of each variant, after the one that verifies it [default: 0]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16))]
    warmup: Option<u16>,
    /// Without --runs, start no round after this, once there are 8 [default: 2m]
    #[arg(long, value_parser = duration)]
    time: Option<Duration>,
    /// For one run [default: 10m]
    #[arg(long, value_parser = duration)]
    timeout: Option<Duration>,
    /// Leave matching lines out when outputs are compared; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    ignore_lines: Vec<String>,
    /// Compare what this command makes of each output, untimed; once, or once for each command
    #[arg(long, value_name = "COMMAND")]
    filter: Vec<String>,
    /// Do not compare exit statuses; a crash still fails
    #[arg(short, long)]
    ignore_failure: bool,
    /// Give each run this file as standard input [default: null]
    #[arg(long, value_name = "FILE")]
    input: Option<String>,
    /// Print what the commands print, which takes time; with --json, all to standard error
    #[arg(long)]
    show_output: bool,
    /// Which time to compare [default: wall]
    #[arg(long, value_parser = one_of([
        ("wall", Timing::Wall, "From start to exit"),
        ("own", Timing::Own, "What the program prints as `elapsed_ns: N`"),
    ]))]
    timing: Option<Timing>,
    /// Run the commands without a shell
    #[arg(short = 'N', long)]
    no_shell: bool,
    /// Run this, untimed, before each run; give it once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    prepare: Vec<String>,
    /// Run this, untimed, before a command's series of runs; once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    setup: Vec<String>,
    /// Run this after that series, and after Ctrl-C; once, or once for each command
    #[arg(short, long, value_name = "COMMAND")]
    cleanup: Vec<String>,
    /// Put each number from MIN to MAX in place of {NAME}
    #[arg(short = 'P', long, num_args = 3, value_names = ["NAME", "MIN", "MAX"], allow_hyphen_values = true, action = ArgAction::Set)]
    parameter_scan: Vec<String>,
    /// The step of that scan [default: 1]
    #[arg(
        short = 'D',
        long,
        value_name = "STEP",
        requires = "parameter_scan",
        allow_negative_numbers = true
    )]
    parameter_step_size: Option<String>,
    /// Put each of the values, which have commas between them, in place of {NAME}
    #[arg(short = 'L', long, num_args = 2, value_names = ["NAME", "VALUES"], allow_hyphen_values = true)]
    parameter_list: Vec<String>,
    /// A name for the next command
    #[arg(short = 'n', long, value_name = "NAME")]
    command_name: Vec<String>,
    /// Keep the run, the builds and their logs here [default with -f: a folder in planwright-runs]
    #[arg(long, value_name = "DIR", value_parser = path)]
    out: Option<PathBuf>,
    /// Print one JSON document instead of the table
    #[arg(long)]
    pub json: bool,
    /// Also write that document here; it has hyperfine's fields too
    #[arg(long, value_name = "FILE", value_parser = path)]
    export_json: Option<PathBuf>,
    /// Also write the tables as Markdown
    #[arg(long, value_name = "FILE", value_parser = path)]
    export_markdown: Option<PathBuf>,
    /// Also write a row for each variant
    #[arg(long, value_name = "FILE", value_parser = path)]
    export_csv: Option<PathBuf>,
    #[command(flatten)]
    part: Part,
}

#[derive(Args)]
#[command(next_help_heading = "With -f")]
struct Part {
    /// Run only these phases
    #[arg(long, value_delimiter = ',', conflicts_with = "commands", value_parser = one_of([
        ("build", Phase::Build, ""), ("verify", Phase::Verify, ""), ("measure", Phase::Measure, ""),
    ]))]
    phase: Vec<Phase>,
    /// Run only this program; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "commands")]
    program: Vec<String>,
    /// Run only this variant, and the reference; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "commands", allow_hyphen_values = true)]
    variant: Vec<String>,
    /// Remove all but the artifact from each build's folder
    #[arg(long, conflicts_with = "commands")]
    purge: bool,
}

pub fn run(arguments: &Bench) -> Result<Exit, Failure> {
    let Bench { export_json, export_markdown, export_csv, part, .. } = arguments;
    let exports = [export_json, export_markdown, export_csv];
    let out = arguments.out.clone().or_else(|| arguments.file.as_deref().map(default_out));
    for file in exports.into_iter().flatten() {
        check_export(file, arguments, out.as_deref())?;
    }
    let matrix = matrix(arguments, out.as_deref())?;
    let phases = part.phases();
    let interrupt = signals::catch_every()?;
    let shows_output = arguments.show_output;
    let spinner = if shows_output { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    let record = bench::run(Job {
        matrix: &matrix,
        phases: &phases,
        out: out.as_deref(),
        purge: part.purge,
        interrupt: &interrupt,
        progress: &|step| show(step, &spinner),
        echo: shows_output.then_some(&|stream, bytes| echo(stream, bytes, arguments.json)),
    });
    spinner.finish_and_clear();
    let record = record?;
    // A closed terminal must not cost the exports.
    let printed = print(&record, arguments.json, out.as_deref());
    let exported = export(arguments, &record);
    printed?;
    out.iter().filter(|_| phases.contains(&Phase::Measure)).for_each(|out| suggest(out));
    Ok(exported.map_or_else(|it| it.report(), |()| exit(&record, &phases)))
}

fn check_export(file: &Path, arguments: &Bench, out: Option<&Path>) -> Result<(), Failure> {
    let real = |file: &Path| file.canonicalize().ok();
    if real(file).is_some() && real(file) == arguments.file.as_deref().and_then(real) {
        let cause = format!("an export would overwrite {}", file.display());
        return Err(Failure::bad_input(cause, "name another file"));
    }
    Ok(output_file::check(file, out)?)
}

impl Part {
    fn phases(&self) -> Vec<Phase> {
        let all = [Phase::Build, Phase::Verify, Phase::Measure];
        all.into_iter().filter(|it| self.phase.is_empty() || self.phase.contains(it)).collect()
    }
}

/// The same each time, so that one phase finds what another left.
fn default_out(file: &Path) -> PathBuf {
    let file = file.canonicalize().unwrap_or(file.to_owned());
    let parts = [file.parent().and_then(Path::file_name), file.file_stem()];
    let parts: Vec<_> = parts.into_iter().flatten().map(|part| part.to_string_lossy()).collect();
    Path::new("planwright-runs").join(parts.join("-"))
}

pub fn working_folder() -> Result<PathBuf, Problem> {
    std::env::current_dir().map_err(|error| {
        Problem::new(format!("cannot read the working folder: {error}"), "change to another")
    })
}

fn matrix(arguments: &Bench, out: Option<&Path>) -> Result<Matrix, Problem> {
    let options = Options {
        runs: arguments.runs,
        warmup: arguments.warmup.map(usize::from),
        time: arguments.time,
        timeout: arguments.timeout,
        timing: arguments.timing,
        shell: arguments.no_shell.then_some(false),
        ignore_lines: arguments.ignore_lines.clone(),
        ignore_failure: arguments.ignore_failure.then_some(true),
    };
    let Some((file, out)) = arguments.file.as_deref().zip(out) else {
        let quick = Quick {
            commands: &arguments.commands,
            names: &arguments.command_name,
            prepare: &arguments.prepare,
            setup: &arguments.setup,
            cleanup: &arguments.cleanup,
            filter: &arguments.filter,
            input: arguments.input.as_ref(),
            parameter_lists: &arguments.parameter_list,
            parameter_scan: &arguments.parameter_scan,
            parameter_step: arguments.parameter_step_size.as_deref(),
        };
        return quick.matrix(&working_folder()?, &options);
    };
    let text = input::text(file)?;
    let mut matrix = Matrix::parse(file, &text, out, &options)?;
    matrix.select(&arguments.part.program, &arguments.part.variant)?;
    Ok(matrix)
}

/// The spinner has no thread of its own, which would run beside what is being timed.
fn show(step: Step, spinner: &ProgressBar) {
    match step {
        Step::TakingTurns => spinner.suspend(|| {
            terminal::note(
                "The setups differ and may overwrite each other, so each runs again whenever its \
                 command has a turn. To save that time, keep their results apart in one setup.",
            );
        }),
        Step::Building(name) if spinner.is_hidden() => terminal::line(&format!("building {name}")),
        _ if spinner.is_hidden() => {}
        Step::Building(name) => spinner.set_message(printable(&format!("building {name}"))),
        Step::Verifying(name) => spinner.set_message(printable(&format!("verifying {name}"))),
        Step::Round(round) => spinner.set_message(format!("measuring, round {round}")),
    }
}

/// A closed terminal must not end the measuring.
fn echo(stream: Stream, bytes: &[u8], json: bool) {
    match stream {
        Stream::Stdout if !json => drop(terminal::print_bytes(bytes)),
        _ => drop(io::stderr().write_all(bytes)),
    }
}

fn print(record: &Record, json: bool, out: Option<&Path>) -> Result<(), Failure> {
    if json {
        let mut document = report::as_json(record);
        document["out"] = out.map(Path::to_string_lossy).into();
        terminal::print_json(&document)?;
        report::notes_as_text(record).lines().for_each(terminal::note);
    } else {
        terminal::print(&report::as_text(record, out))?;
    }
    terminal::warn(None, &record.warnings);
    Ok(())
}

fn export(arguments: &Bench, record: &Record) -> Result<(), Failure> {
    if let Some(file) = &arguments.export_json {
        write_atomically(file, format!("{:#}\n", report::as_json(record)).as_bytes())?;
    }
    if let Some(file) = &arguments.export_markdown {
        write_atomically(file, report::as_markdown(record).as_bytes())?;
    }
    if let Some(file) = &arguments.export_csv {
        write_atomically(file, &report::as_csv(record).map_err(Failure::bug)?)?;
    }
    Ok(())
}

fn exit(record: &Record, phases: &[Phase]) -> Exit {
    let gate = record.gate.as_ref().map(|gate| gate.outcome);
    let ran_nothing = phases != [Phase::Build] && record.entries().all(|(_, it)| !it.verified);
    if record.interrupted {
        Exit::Interrupted
    } else if gate == Some(GateOutcome::NotMet)
        || record.entries().any(|(_, entry)| entry.is_finding())
    {
        Exit::Finding
    } else if gate == Some(GateOutcome::Inconclusive) || ran_nothing {
        Exit::CouldNotRun
    } else {
        Exit::Done
    }
}
