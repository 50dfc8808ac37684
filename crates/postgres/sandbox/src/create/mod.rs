//! Making a copy of a database, and marking it.

mod access;
mod columns;
mod database;
mod dump;
mod programs;
mod settings;
mod statistics;
mod template;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use planwright_base::problem::{Warning, WarningCode};
use planwright_postgres_client::{Connection, Target};
use serde::Serialize;

use self::database::Source;
use self::programs::Programs;
use crate::error::{Result, SandboxError, first_few};
use crate::mark::{Database, Origin};
use crate::server::{self, Server};
use crate::sql::{self, RELATIONS, identifier};
use crate::{password_file, reach, remove};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Template,
    Dump,
}

#[derive(Debug, Serialize)]
pub struct Created {
    /// It holds no password.
    pub url: String,
    pub database: String,
    pub method: Method,
    pub source_bytes: u64,
    pub warnings: Vec<Warning>,
}

/// One copy in the making.
struct Job<'a> {
    from: Target,
    from_server: Server,
    source: Source,
    to: Target,
    to_server: Server,
    interrupt: &'a Arc<AtomicBool>,
    tell: &'a dyn Fn(&str),
    /// Whether the copy may exist, and must be deleted after a failure.
    is_begun: bool,
    /// Whether every object in the copy has the owner and the privileges that it has in the source.
    has_privileges: bool,
    cut_off: Vec<String>,
    warnings: Vec<Warning>,
}

/// Copies `from` to its own server, or to that of `on`. `tell` gets a sentence before each long step.
pub fn create(
    from: &Target,
    on: Option<&Target>,
    interrupt: &Arc<AtomicBool>,
    tell: &dyn Fn(&str),
) -> Result<Created> {
    let mut db = server::connect(from, interrupt)?;
    let from_server = Server::identify_direct(&mut db)?;
    let from = from.pinned_to(&db);
    let on = on.unwrap_or(&from);
    // `--on` names a server, so its database need not exist.
    let mut admin = server::connect(on, interrupt)
        .or_else(|error| server::connect_beside(on, interrupt).map_err(|_| error))?;
    let to_server = Server::identify_direct(&mut admin)?;
    database::require_creatable(&mut admin, &from_server, &to_server)?;
    let source = Source::read(&mut db, &from_server)?;
    let name = database::free_name(&mut admin, &from_server.database)?;
    tell(&format!(
        "Copying {} to {name}. That needs about {} on its server, up to as much again for WAL, \
         and later room for the indexes that are tried.",
        db.address(),
        source.size
    ));
    let mut job = Job {
        to: on.pinned_to(&admin).with_database(&name),
        from,
        from_server,
        source,
        to_server,
        interrupt,
        tell,
        is_begun: false,
        has_privileges: true,
        cut_off: Vec::new(),
        warnings: Vec::new(),
    };
    match job.run(db, &mut admin) {
        Ok(method) => {
            let (url, source_bytes) = (job.usable_url(), job.source.bytes);
            Ok(Created { url, database: name, method, source_bytes, warnings: job.warnings })
        }
        Err(error) => {
            if job.is_begun && job.delete_copy(&mut admin).is_err() {
                let url = job.to.url();
                tell(&format!(
                    "The copy could not be deleted. Run: planwright sandbox drop '{url}'"
                ));
            }
            Err(error)
        }
    }
}

impl Job<'_> {
    fn run(&mut self, mut db: Connection, admin: &mut Connection) -> Result<Method> {
        prepare_for_long_work(admin)?;
        let may_use_template = template::is_allowed(self, &mut db, admin)?;
        // Even this session would keep the source from serving as a template.
        drop(db);
        let (method, mut copy) = if may_use_template && template::copy(self, admin)? {
            let mut copy = self.enter(admin)?;
            self.isolate(&mut copy)?;
            (Method::Template, copy)
        } else {
            let programs = Programs::find(self.from_server.version)?;
            self.create_database(admin, &self.source.like_it_but_empty(&self.to_server))?;
            let mut copy = self.enter(admin)?;
            dump::fill(self, &programs, &mut copy)?;
            (Method::Dump, copy)
        };
        if !self.cut_off.is_empty() {
            let names = first_few(&Vec::from_iter(self.cut_off.iter().unique().cloned()));
            self.warn(WarningCode::SandboxCutOff, format!("cut off in the copy: {names}"));
        }
        if sql::holds(admin, "EXISTS (SELECT FROM pg_stat_replication)", &[])? {
            let message = "the copy's server has replicas, and standbys get all that is tried on \
                           the copy; tune refuses it if --db is one of them";
            self.warn(WarningCode::SandboxReplicated, message);
        }
        settings::carry_over(self, &mut copy)?;
        access::carry_over(self, admin)?;
        self.set_mark(admin, Origin::Created).map(|()| method)
    }

    fn is_on_same_server(&self) -> bool {
        self.from_server.is(&self.to_server)
    }

    fn warn(&mut self, code: WarningCode, message: impl Into<String>) {
        self.warnings.push(Warning::new(code, message));
    }

    fn set_mark(&self, admin: &mut Connection, origin: Origin) -> Result<()> {
        Database::named(admin, self.to.database())?.set_mark(admin, Some(origin))
    }

    /// Marks the new database, and opens it to its creator alone.
    fn enter(&mut self, admin: &mut Connection) -> Result<Connection> {
        self.set_mark(admin, Origin::Unfinished)?;
        let name = identifier(self.to.database());
        let revoke = format!("REVOKE ALL ON DATABASE {name} FROM PUBLIC");
        let allow = format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true CONNECTION LIMIT -1");
        sql::execute_all(admin, &[revoke, allow])?;
        let mut copy = server::connect(&self.to, self.interrupt)?;
        server::lock(&mut copy)?;
        prepare_for_long_work(&mut copy).map(|()| copy)
    }

    /// Keeps the copy from reaching out, and autovacuum from changing its statistics.
    fn isolate(&mut self, copy: &mut Connection) -> Result<()> {
        self.cut_off.extend(reach::cut_off(copy)?);
        let statements = format!(
            "SELECT format('ALTER TABLE %s SET (autovacuum_enabled = off)', name) FROM {RELATIONS} AS r
             WHERE relkind IN ('r', 'm') AND pg_has_role(relowner, 'USAGE')
                 AND 'autovacuum_enabled=off' <> ALL (coalesce(reloptions, '{{}}'))
             UNION ALL
             SELECT format('DROP PUBLICATION %I', pubname) FROM pg_publication
             WHERE pg_has_role(pubowner, 'USAGE')"
        );
        let statements = sql::column(copy, &statements, &[])?;
        sql::execute_all(copy, &statements)
    }

    fn delete_copy(&self, admin: &mut Connection) -> Result<()> {
        let delete = |admin: &mut Connection| match Database::find(admin, self.to.database())? {
            Some(copy) => remove::drop_database(admin, &copy.name, Origin::Unfinished),
            None => Ok(()),
        };
        admin.uninterrupted(delete).or_else(|_: SandboxError| {
            delete(&mut server::connect_beside(&self.to, &Arc::default())?)
        })
    }

    /// Tries the URL as the user's next command will.
    fn usable_url(&mut self) -> String {
        let fault = |url: &str| match Target::parse(url) {
            Ok(target) => Connection::open(&target, Arc::default()).err().map(|it| it.problem),
            Err(problem) => Some(problem),
        };
        let plain = self.to.url();
        let Some(problem) = fault(&plain) else { return plain };
        if let Some(file) = password_file::write(&self.to) {
            let with_file = self.to.clone().with_passfile(&file);
            if fault(&with_file.url()).is_none() {
                (self.tell)(&format!(
                    "The URL has no password. It names {}, which only you can read, and which \
                     `sandbox drop` deletes.",
                    file.display()
                ));
                return with_file.url();
            }
            password_file::remove(&with_file);
        }
        let message = format!("the URL does not work as it stands: {problem}");
        self.warn(WarningCode::SandboxNeedsPassword, message);
        plain
    }
}

/// For `CREATE DATABASE` and `VACUUM`, which cannot run in a transaction.
fn prepare_for_long_work(db: &mut Connection) -> Result<()> {
    server::tie_to_client(db)?;
    Ok(db.batch("SET statement_timeout = 0; SET default_transaction_read_only = off")?)
}
