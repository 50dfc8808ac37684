//! `planwright export`

mod migration;
mod patch;
mod rows;

use std::path::PathBuf;

use clap::Args;
use planwright_base::problem::{Problem, Warning, WarningCode};
use planwright_deploy::deploy::{self, Form, Request, Rules};
use planwright_glue::hint_rows;
use planwright_report::figures::factor;
use planwright_store::{Allowed, Entry, Lock, LockFile, as_sql};

use self::migration::MigrationOptions;
use crate::allow::AllowOptions;
use crate::arguments::{LOCK, one_of, path};
use crate::database::{Access, Database};
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Fixes(Form),
    Migration,
}

#[derive(Args)]
pub struct Export {
    /// What to print
    #[arg(long = "as", value_parser = one_of([
        ("sql", Output::Fixes(Form::Comment), "The statements, each with its recommended hint or rewrite"),
        ("hint-table", Output::Fixes(Form::HintTable), "Rows for pg_hint_plan's table, which steer statements that stay as they are"),
        ("advice", Output::Fixes(Form::Advice), "Plan advice for a stash, which does the same from PostgreSQL 19"),
        ("patch", Output::Fixes(Form::Patch), "A unified diff that puts the rewrites into the workload's files"),
        ("migration", Output::Migration, "The recommended indexes, statistics and settings, for you to run"),
    ]))]
    output: Output,
    /// The SQL files and folders to patch [default: those that were tuned]
    workload: Vec<PathBuf>,
    /// The lock to read; --apply records there what it wrote
    #[arg(long, value_name = "FILE", default_value = LOCK, value_parser = path)]
    lock: PathBuf,
    /// Only this statement or change; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// The PostgreSQL server whose hint table or stash it is for, on which to check a patch's constraints, or whose partitions a migration lists
    #[arg(long)]
    db: Option<String>,
    /// Change the hint table or the stash, instead of printing the SQL
    #[arg(long)]
    apply: bool,
    /// Take our rows out, and put back what they replaced; or print a migration's undo
    #[arg(long)]
    undo: bool,
    /// Change rows that the lock has no record of
    #[arg(long, requires = "db")]
    overwrite: bool,
    /// Print one JSON document instead
    #[arg(long, requires = "db")]
    pub json: bool,
    #[command(flatten)]
    migration: MigrationOptions,
    #[command(flatten)]
    allow: AllowOptions,
    /// Accept rows whose key also fits statements on other tables or databases
    #[arg(long, help_heading = "Without proof")]
    allow_other_tables: bool,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: &Export) -> Result<Exit, Failure> {
    let Export { only, allow, allow_other_tables, overwrite, .. } = arguments;
    let destination = match arguments.output {
        Output::Fixes(form) => form.destination(),
        Output::Migration => None,
    };
    let request = Request {
        destination: destination.unwrap_or_default(),
        only: only.clone(),
        allowed: allow.allowed(),
        allow_other_tables: *allow_other_tables,
        overwrite: *overwrite,
    };
    check_arguments(arguments)?;
    let lock = LockFile::at(&arguments.lock).require()?;
    lock.require_names(only)?;
    let Output::Fixes(form) = arguments.output else {
        return migration::run(arguments, &lock, &request);
    };
    if lock.all_fixes().next().is_none() && !arguments.undo {
        terminal::note(&format!("warning: {} holds no plans", arguments.lock.display()));
    }
    if form == Form::Patch {
        return patch::run(arguments, &lock, &request);
    } else if destination.is_some() && !arguments.undo {
        note_rewrites(&lock, &request);
        note_changes(&lock, &request);
    }
    let Some(db) = &arguments.db else { return print(form, lock, &request) };
    if form == Form::Comment {
        let next = "leave it out, or use --as hint-table or --as advice";
        return Err(Failure::bad_input("--as sql takes no --db", next));
    }
    let mut database =
        Database::open(db, &arguments.access.for_lock(&lock, only), &Limits::default())?;
    if database.backend().hint_table().is_none() {
        let next = "give it the lock instead, as in planwright query --lock FILE";
        return Err(Failure::bad_input("the engine has no hint table", next));
    }
    let act = if arguments.undo { rows::undo } else { rows::deploy };
    act(arguments, database.backend(), &lock, &request)
}

fn check_arguments(arguments: &Export) -> Result<(), Failure> {
    if !arguments.workload.is_empty() && arguments.output != Output::Fixes(Form::Patch) {
        let next = "leave it out, and name a lock with --lock or a statement with --only";
        Err(Failure::bad_input("only --as patch takes a workload", next))
    } else if arguments.output == Output::Migration {
        migration::check_arguments(arguments)
    } else if arguments.migration.are_given() {
        Err(Failure::bad_input("--for and --after are for --as migration", "leave them out"))
    } else if (arguments.apply || arguments.undo) && arguments.db.is_none() {
        Err(Failure::bad_input("--apply and --undo need a server", "name it with --db"))
    } else {
        Ok(())
    }
}

/// Without a server.
fn print(form: Form, mut lock: Lock, request: &Request) -> Result<Exit, Failure> {
    lock.entries.retain(|entry| request.covers(&entry.name));
    lock.rewrites.retain(|entry| request.covers(&entry.name) && form == Form::Comment);
    lock.dependent.retain(|entry| request.covers(&entry.name) && form == Form::Comment);
    let (asked, rules) = (lock.all_fixes().count(), Rules::among(&Vec::from_iter(&lock.entries)));
    let may_print = |entry: &Entry| {
        let needs_server =
            || deploy::without_server(entry).filter(|_| form.destination().is_some());
        // A statement that stays as it is written deploys nothing that could choose other rows.
        let is_untouched = !entry.needs.is_empty() && !entry.alters_statement();
        let allowed = request.allowed.or(Allowed { varying_rows: is_untouched, unjudged: false });
        let refusal = rules.refusal(entry, form, allowed).or_else(needs_server);
        match (&refusal, &entry.missing_values) {
            (Some(refusal), _) => report_refusal(&entry.name, refusal),
            (None, Some(missing)) => {
                let message = format!("its samples were not checked, and are left out: {missing}");
                terminal::warn(
                    Some(&entry.name),
                    &[Warning::new(WarningCode::NotChecked, message)],
                );
            }
            (None, None) => {}
        }
        refusal.is_none()
    };
    lock.entries.retain(may_print);
    lock.rewrites.retain(may_print);
    lock.dependent.retain(may_print);
    // Only the statements of --as sql can hold captured literals.
    if lock.all_fixes().any(|it| it.statement().public_sql() != it.sql) {
        terminal::keep_private()?;
    }
    terminal::print(&match form {
        Form::HintTable | Form::Advice => {
            hint_rows::portable(&lock, request.destination, request.allow_other_tables)
        }
        _ => as_sql(&lock),
    })?;
    Ok(exit(asked - lock.all_fixes().count(), asked))
}

/// A row can only steer, so it says what the hint table misses.
fn note_rewrites(lock: &Lock, request: &Request) {
    for rewrite in lock.rewrites.iter().filter(|it| request.covers(&it.name)) {
        let (name, speedup) = (&rewrite.name, factor(rewrite.evidence.speedup));
        let words = match lock.steering_beside(rewrite) {
            None => format!("it has no row, since only a rewrite made it faster ({speedup})"),
            Some(steering) if rewrite.is_preferred_to(steering) => {
                let own = factor(steering.evidence.speedup);
                format!("a rewrite is faster than its row ({speedup}, against {own})")
            }
            Some(_) => continue,
        };
        // A captured file is not where the application has its SQL.
        let form = if rewrite.traffic.captured { "sql" } else { "patch" };
        terminal::line(&format!("note: {name}: {words}; see export --as {form}"));
    }
}

/// A row would hold the statement to its plan even after a migration.
fn note_changes(lock: &Lock, request: &Request) {
    let is_latest = |it: &&Entry| request.covers(&it.name) && lock.dependent_beside(it) == Some(it);
    for fix in lock.dependent.iter().filter(is_latest) {
        let (names, speedup) = (fix.names_of_needs().join(", "), factor(fix.evidence.speedup));
        let name = &fix.name;
        terminal::line(&format!(
            "note: {name}: its recommended fix ({speedup}) needs {names}, and takes no row; see export --as migration"
        ));
    }
}

fn report_refusal(name: &str, refusal: &Problem) {
    terminal::explain("refused", &refusal.clone().at(name));
}

fn exit(refused: usize, asked: usize) -> Exit {
    match refused {
        0 => Exit::Done,
        _ if refused < asked => Exit::Finding,
        _ => Exit::BadInput,
    }
}
