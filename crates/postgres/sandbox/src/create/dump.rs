//! Fills an empty copy with `pg_dump` and `pg_restore`.
//!
//! The schema is restored in parts, so that nothing can reach outside once rows or refreshed views
//! start to run code. The rows go through a pipe, and touch no disk of this machine.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use itertools::Itertools;
use planwright_base::problem::WarningCode;
use planwright_postgres_client::Connection;
use serde::Deserialize;

use super::programs::{self, OnError, Programs, Running, rewound, scratch_failed, scratch_file};
use super::{Job, statistics};
use crate::error::{Result, SandboxError, first_few};
use crate::reach::ACTIVE_EXTENSIONS;
use crate::sql::{self, RELATIONS, identifier};
use crate::{drift, server};

const DUMP_OPTIONS: [&str; 8] = [
    "--format=custom",
    "--compress=0",
    "--lock-wait-timeout=15000",
    "--no-blobs",
    "--no-comments",
    "--no-publications",
    "--no-security-labels",
    "--no-subscriptions",
];

#[derive(Deserialize)]
struct Extension {
    oid: u32,
    name: String,
    /// Those whose rows pg_dump would copy, as its patterns.
    tables: Vec<String>,
}

const EXTENSIONS: &str = r#"
    SELECT e.oid::int8, extname AS name, ARRAY(
        SELECT format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""'))
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ANY (extconfig)) AS tables
    FROM pg_extension e WHERE extname <> 'plpgsql' ORDER BY 2"#;

/// When an entry of the archive is restored.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Definitions,
    Privileges,
    Refreshes,
    Never,
}

/// The schema, as pg_dump wrote it.
struct Archive<'a> {
    programs: &'a Programs,
    file: File,
    /// The number of each, as `pg_restore --list` writes it.
    entries: Vec<(Pass, String)>,
    keeps_owners: bool,
}

pub fn fill(job: &mut Job, programs: &Programs, copy: &mut Connection) -> Result<()> {
    let db = &mut server::connect(&job.from, job.interrupt)?;
    server::tie_to_client(db)?;
    let left_out = extensions_left_out(job, db, copy)?;
    let keeps_owners = can_keep_owners(job, db, copy)?;
    let archive = sql::reading(db, |db| {
        // The schema and the rows are read by two processes, and must be of one moment.
        let snapshot = sql::column::<String>(db, "SELECT pg_export_snapshot()", &[])?.concat();
        let from = job.from.clone();
        let dump = |sections: &[&str]| {
            let mut dump = programs.dump(&from);
            dump.args(DUMP_OPTIONS).arg(format!("--snapshot={snapshot}")).args(sections);
            let tables = left_out.iter().flat_map(|it| &it.tables);
            dump.args(tables.map(|table| format!("--exclude-table-data={table}")));
            dump
        };
        let file = output_of(job, dump(&["--section=pre-data", "--section=post-data"]))?;
        let entries = list(job, programs, &file, &left_out)?;
        let archive = Archive { programs, file, entries, keeps_owners };
        archive.restore(job, Pass::Definitions, &["--section=pre-data"], OnError::Stop)?;
        job.isolate(copy)?;
        (job.tell)("Copying the rows.");
        let mut pipe = Running::pipe(dump(&["--section=data"]), programs.restore(Some(&job.to)))?;
        programs::wait(&mut pipe, OnError::Stop, job.interrupt).map(|_| archive)
    })?;

    (job.tell)("Building the indexes, and carrying over the statistics.");
    archive.restore(job, Pass::Definitions, &["--section=post-data"], OnError::Stop)?;
    job.isolate(copy)?;
    // One that fails may be a REVOKE, so the copy then stays closed.
    job.has_privileges =
        archive.restore(job, Pass::Privileges, &[], OnError::GoOn)? && keeps_owners;
    // The views' queries need the tables' statistics.
    let mut is_exact = statistics::carry_over(job, db, copy, "{r,p}")?;
    if !archive.restore(job, Pass::Refreshes, &[], OnError::GoOn)? {
        let empty =
            format!("SELECT name FROM {RELATIONS} AS r WHERE NOT relispopulated ORDER BY 1");
        let empty = first_few(&sql::column(copy, &empty, &[])?);
        job.warn(
            WarningCode::SandboxDiffers,
            format!("these views could not be refreshed: {empty}"),
        );
    }
    is_exact &= statistics::carry_over(job, db, copy, "{m}")?;
    if !is_exact {
        let message = "the copy's statistics come from a new ANALYZE, so some plans may differ; \
                       copying them takes PostgreSQL 18, or a superuser and one version on both sides";
        job.warn(WarningCode::SandboxDiffers, message);
    }
    let differences =
        drift::differences(db, copy, job.from_server.version == job.to_server.version)?;
    if !differences.is_empty() {
        let message = format!("tune will refuse the copy, since {}", first_few(&differences));
        job.warn(WarningCode::SandboxDiffers, message);
    }
    Ok(())
}

/// Most, such as pg_stat_statements, are not needed by any table. If one is, the restore fails.
fn extensions_left_out(
    job: &mut Job,
    db: &mut Connection,
    copy: &mut Connection,
) -> Result<Vec<Extension>> {
    let mut left_out = Vec::new();
    for extension in sql::select::<Extension>(db, EXTENSIONS, &[])? {
        let name = &extension.name;
        if ACTIVE_EXTENSIONS.split(' ').contains(&name.as_str()) {
            job.cut_off.push(format!("the extension {name}"));
        } else {
            let create = format!("CREATE EXTENSION {} CASCADE", identifier(name));
            let Some(reason) = sql::objection(copy, &create)? else { continue };
            // Said now as well, since it explains a restore that then fails.
            (job.tell)(&format!("Leaving out the extension {name}."));
            job.warn(WarningCode::SandboxDiffers, format!("the copy lacks {name}: {reason}"));
        }
        left_out.push(extension);
    }
    Ok(left_out)
}

/// No role is ever created, since it would belong to the whole server.
fn can_keep_owners(job: &Job, db: &mut Connection, copy: &mut Connection) -> Result<bool> {
    let mut roles_of = |query: &str| sql::column::<String>(db, query, &[]);
    let owners = roles_of(include_str!("owners.sql"))?;
    let in_policies = roles_of(
        "SELECT rolname FROM pg_roles WHERE oid IN (SELECT unnest(polroles) FROM pg_policy)",
    )?;
    let present: Vec<String> = sql::column(copy, "SELECT rolname FROM pg_roles", &[])?;
    let missing = Vec::from_iter(in_policies.into_iter().filter(|it| !present.contains(it)));
    if !missing.is_empty() {
        return Err(SandboxError::could_not_run(
            format!("the source's policies name roles that --on lacks: {}", first_few(&missing)),
            "create them there; they need no password and no rights",
        ));
    }
    let possible = match job.to_server.is_superuser {
        true => present,
        false => sql::column(copy, "VALUES (current_user), ('pg_database_owner')", &[])?,
    };
    Ok(owners.iter().all(|owner| possible.contains(owner)))
}

fn output_of(job: &Job, mut command: Command) -> Result<File> {
    let output = scratch_file()?;
    command.stdout(rewound(&output)?);
    programs::wait(&mut [Running::start(command)?], OnError::Stop, job.interrupt)?;
    rewound(&output)
}

fn list(
    job: &Job,
    programs: &Programs,
    archive: &File,
    left_out: &[Extension],
) -> Result<Vec<(Pass, String)>> {
    let mut command = programs.restore(None);
    command.arg("--list").stdin(rewound(archive)?);
    let mut listing = Vec::new();
    output_of(job, command)?.read_to_end(&mut listing).map_err(scratch_failed)?;
    // A line reads `12; 3079 16385 EXTENSION - dblink`: its number, two OIDs, its kind and its name.
    let entry = |line: &str| {
        let (number, _, oid, rest) = line.splitn(4, ' ').collect_tuple()?;
        let is = |kind| rest.strip_prefix(kind).is_some_and(|it| it.starts_with(' '));
        let is_left_out = is("EXTENSION") && left_out.iter().any(|it| it.oid.to_string() == oid);
        let pass = if is_left_out || is("USER MAPPING") || is("EVENT TRIGGER") {
            Pass::Never
        } else if is("ACL") || is("DEFAULT ACL") {
            Pass::Privileges
        } else if is("MATERIALIZED VIEW DATA") {
            Pass::Refreshes
        } else {
            Pass::Definitions
        };
        (!number.starts_with(';')).then(|| (pass, number.to_owned()))
    };
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(entry).collect())
}

impl Archive<'_> {
    /// Tells whether all went without an error.
    fn restore(&self, job: &Job, pass: Pass, options: &[&str], on_error: OnError) -> Result<bool> {
        let numbers = self.entries.iter().filter(|it| it.0 == pass).map(|it| &it.1).join("\n");
        if numbers.is_empty() {
            return Ok(true);
        }
        let mut list = tempfile::NamedTempFile::new().map_err(scratch_failed)?;
        writeln!(list, "{numbers}").map_err(scratch_failed)?;
        let mut restore = self.programs.restore(Some(&job.to));
        restore.args(options).arg("--no-tablespaces").arg("--use-list").arg(list.path());
        restore.args((!self.keeps_owners).then_some("--no-owner")).stdin(rewound(&self.file)?);
        programs::wait(&mut [Running::start(restore)?], on_error, job.interrupt)
    }
}
