//! `planwright export --as migration`

use clap::Args;
use planwright_base::now;
use planwright_deploy::deploy::Request;
use planwright_deploy::deploy::migration::{chosen, refusal, state_of, warnings};
use planwright_glue::migration::{Framework, Migration};
use planwright_model::change_state::Presence;
use planwright_postgres::migration::Partition;
use planwright_store::{Entry, Lock, LockedChange};

use super::{Export, report_refusal};
use crate::arguments::one_of;
use crate::database::Database;
use crate::failure::{Exit, Failure};
use crate::limits::Limits;
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Migrations")]
pub struct MigrationOptions {
    /// Write the migration for a framework, instead of as SQL
    #[arg(long = "for", value_name = "FRAMEWORK", value_parser = one_of([
        ("django", Tool::Django, ""), ("rails", Tool::Rails, ""), ("alembic", Tool::Alembic, ""),
    ]))]
    tool: Option<Tool>,
    /// The migration that it follows: APP.NAME for Django, or a revision for Alembic
    #[arg(long, value_name = "MIGRATION")]
    after: Option<String>,
}

#[derive(Clone, Copy)]
enum Tool {
    Django,
    Rails,
    Alembic,
}

impl MigrationOptions {
    pub fn are_given(&self) -> bool {
        self.tool.is_some() || self.after.is_some()
    }

    fn framework(&self) -> Result<Option<Framework>, Failure> {
        let lacks = |name: &str, next: &str| {
            Failure::bad_input(format!("{name} needs the migration that this one follows"), next)
        };
        Ok(match (self.tool, self.after.as_deref().filter(|it| !it.is_empty())) {
            (None, None) => None,
            (Some(Tool::Rails), None) => Some(Framework::Rails),
            (Some(Tool::Django), after) => {
                let next = "name the app's last one, as in --after shop.0007_order_note; manage.py showmigrations lists them";
                let parts = after.and_then(|it| it.trim_end_matches(".py").split_once('.'));
                let (app, after) = parts.ok_or_else(|| lacks("Django", next))?;
                Some(Framework::Django { app: app.to_owned(), after: after.to_owned() })
            }
            (Some(Tool::Alembic), after) => {
                let next = "give --after the revision that alembic heads prints";
                Some(Framework::Alembic {
                    after: after.ok_or_else(|| lacks("Alembic", next))?.to_owned(),
                })
            }
            (None | Some(Tool::Rails), Some(_)) => {
                return Err(Failure::bad_input(
                    "--after is for --for django and --for alembic",
                    "leave it out",
                ));
            }
        })
    }
}

/// Before the lock is read, since no lock would mend these.
pub fn check_arguments(arguments: &Export) -> Result<(), Failure> {
    let (cause, next) = if arguments.apply {
        (
            "planwright does not run a migration on your database",
            "leave out --apply, review what it prints, and run that with psql or your framework",
        )
    } else if arguments.overwrite || arguments.json {
        ("--overwrite and --json are for the hint table", "leave them out")
    } else if arguments.undo && arguments.migration.tool.is_some() {
        (
            "a framework's migration holds its own undo",
            "leave out --undo, and roll back with the framework",
        )
    } else {
        return arguments.migration.framework().map(drop);
    };
    Err(Failure::bad_input(cause, next))
}

pub fn run(arguments: &Export, lock: &Lock, request: &Request) -> Result<Exit, Failure> {
    let (framework, changes) = (arguments.migration.framework()?, chosen(lock, request));
    let refusals =
        Vec::from_iter(changes.iter().filter_map(|it| Some((it.name(), refusal(lock, it)?))));
    if !refusals.is_empty() {
        refusals.iter().for_each(|(name, problem)| report_refusal(name, problem));
        terminal::note("No migration was written, since the changes were proven together.");
        return Ok(Exit::BadInput);
    }
    for made in lock.changes.iter().filter(|it| request.only.is_empty() && it.is_made) {
        let name = made.name();
        terminal::line(&format!(
            "note: {name} was made earlier, and is left out; --only {name} gives it"
        ));
    }
    terminal::warn(None, &warnings(lock, &changes));
    let changes = on_database(arguments, changes, framework.is_none())?;
    if changes.is_empty() {
        terminal::note(
            "There is nothing to migrate. tune --sandbox looks for indexes and statistics.",
        );
        return Ok(Exit::Done);
    }
    for (private, _) in changes.iter().filter(|it| it.0.is_private && !arguments.undo) {
        terminal::keep_private()?;
        let name = private.name();
        terminal::line(&format!(
            "note: {name} holds a literal of a captured statement; read it before you share it"
        ));
    }
    let migration = Migration::of(lock, &changes);
    match &framework {
        None if arguments.undo => {
            return terminal::print(&migration.undo_sql()).map(|()| Exit::Done);
        }
        None => terminal::print(&migration.sql())?,
        Some(framework) => {
            terminal::print(&migration.code(framework))?;
            terminal::line(&format!("Save it as {}", migration.file_name(framework, &now())));
        }
    }
    let is_served = |fix: &&Entry| changes.iter().any(|it| fix.depends_on(it.0.change()));
    for fix in lock.dependent.iter().filter(is_served) {
        if fix.alters_statement() {
            let (part, form) =
                if fix.rewrite.is_some() { ("rewrite", "patch") } else { ("steering", "sql") };
            terminal::line(&format!(
                "note: {}: it was proven with its {part}; see export --as {form}",
                fix.name
            ));
        }
        terminal::warn(Some(&fix.name), &fix.open_questions(false));
    }
    Ok(Exit::Done)
}

type Located<'a> = (&'a LockedChange, Option<Vec<Partition>>);

/// Leaves out what `--db` has under another name. A framework's migration runs on other databases
/// too, so it looks up the partitions itself.
fn on_database<'a>(
    arguments: &Export,
    changes: Vec<&'a LockedChange>,
    lists_partitions: bool,
) -> Result<Vec<Located<'a>>, Failure> {
    let Some(db) = &arguments.db else {
        return Ok(changes.into_iter().map(|it| (it, None)).collect());
    };
    let Database::Postgres(mut server) = Database::open(db, &arguments.access, &Limits::default())?
    else {
        return Err(Failure::bad_input(
            "a migration is for PostgreSQL",
            "leave out --db, or name a server",
        ));
    };
    let mut located = Vec::new();
    for locked in changes {
        let state = state_of(&mut *server, locked)?;
        if let (Some(other), Presence::Made) = (state.other_name, state.presence) {
            terminal::line(&format!(
                "note: {} is left out, since {other} is the same",
                locked.name()
            ));
        } else {
            located.push((
                locked,
                lists_partitions.then(|| server.partitions(locked.change())).transpose()?,
            ));
        }
    }
    Ok(located)
}
