//! A PostgreSQL database, set up as the application sees it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use planwright_base::problem::{Problem, Warning};
use planwright_base::secrets::{names_a_secret, without_passwords};
use planwright_model::backend::{
    Backend, BackendError, Environment, Inspection, Sampler, Session, Steering, Variant,
};
use planwright_model::change::Change;
use planwright_model::change_state::ChangeState;
use planwright_model::hint_table::HintTable;
use planwright_model::semantics::Semantics;
use planwright_model::statement::Statement;
use planwright_postgres_client::{Connection, Target};

use crate::advice::{self, Advice};
use crate::analysis::{self, Reading};
use crate::application::{self, stand_in, try_setting};
use crate::errors::{Attempt, AttemptError};
use crate::hint_table::Table;
use crate::link::Link;
use crate::proposals::settings::Scope;
use crate::session::PostgresSession;
use crate::survey::{self, Hints};
use crate::trials::OnSandbox;
use crate::{inspection, load, steering};

/// Prefixes of the settings that safety and the proof rest on, each with what to do instead.
const RESERVED: [(&str, &str); 12] = [
    ("statement_timeout", "use --timeout"),
    ("role", "use --role"),
    ("session_authorization", "use --role"),
    ("transaction_read_only", "leave it out; every transaction is read-only"),
    ("transaction_isolation", "leave it out; every transaction is repeatable read"),
    ("transaction_deferrable", "leave it out"),
    ("default_transaction_", "leave it out; every transaction is read-only"),
    ("client_encoding", "leave it out; planwright speaks UTF-8"),
    ("standard_conforming_strings", "leave it out, and write E'...' strings"),
    ("client_min_messages", "leave it out"),
    ("debug_", "leave it out"),
    ("pg_hint_plan.", "leave it out"),
];

#[derive(Debug, Clone, Default)]
pub struct Config {
    /// As the user named it.
    pub role: Option<String>,
    /// The application's, by a capture or a lock. It applies unless `role` names another, and a user
    /// who may not `SET ROLE` to it stands in for it where that is safe.
    pub recorded_role: Option<String>,
    pub settings: Vec<(String, String)>,
    /// Functions and foreign tables that the user vouches for.
    pub trusted: Vec<String>,
}

#[derive(Debug)]
pub enum SetupError {
    /// The role or a setting is wrong.
    BadConfig(Problem),
    Backend(BackendError),
}

impl From<BackendError> for SetupError {
    fn from(error: BackendError) -> SetupError {
        SetupError::Backend(error)
    }
}

pub struct Postgres {
    pub(crate) link: Link,
    pub(crate) hints: Option<Hints>,
    pub(crate) advice: Option<Advice>,
    environment: Environment,
    pub(crate) steering: Box<dyn Steering + Send>,
    pub(crate) trusted: Vec<String>,
    /// What keeps the application from getting a hint, and from getting advice.
    hint_warnings: Vec<Warning>,
    advice_warnings: Vec<Warning>,
    /// Where the sessions of the application's role could not be matched in full.
    pub role_warnings: Vec<Warning>,
    /// Only [`Trials`](crate::trials::Trials) sets this, which takes a claim on a sandbox.
    pub(crate) sandbox: Option<OnSandbox>,
    pub(crate) stands_in_for: Option<Scope>,
}

impl Postgres {
    /// `target` serves to connect again if `connection` is lost.
    pub fn new(
        connection: Connection,
        target: Target,
        config: Config,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Postgres, SetupError> {
        let mut link = Link::new(connection, target, interrupt);
        let mut hint_warnings = Vec::new();
        survey::add_guards(&mut link)?;
        let hints = survey::enable_hints(&mut link, &mut hint_warnings)?;
        for (name, value) in &config.settings {
            let flag = format!("--set {name}");
            check_not_reserved(name).map_err(|problem| SetupError::BadConfig(problem.at(&flag)))?;
            if let Some(Problem { cause, .. }) = try_setting(&mut link, name, value)? {
                let problem = Problem::new(cause, "check the setting's name and value");
                return Err(SetupError::BadConfig(problem.at(&flag)));
            }
        }
        // After the settings above, which may name the application's stash.
        let (advice, advice_warnings) = advice::enable(&mut link)?;
        let mut role_warnings = Vec::new();
        application::adopt(&mut link, &config, &mut role_warnings)?;
        let recorded = config.settings.iter().map(|(name, value)| {
            let value =
                if names_a_secret(name) { "***".to_owned() } else { without_passwords(value) };
            (name.to_lowercase(), value)
        });
        let (mut environment, planner_settings) =
            survey::environment(&mut link, recorded.collect())?;
        // The proof is for the application's role and path, whoever stands in for it.
        if let Some(application) = &link.application {
            environment.role.clone_from(&application.role);
        }
        stand_in::match_search_path(&mut link)?;
        let steering = steering::choose(&link, hints.as_ref(), advice.as_ref(), planner_settings);
        let (trusted, sandbox, stands_in_for) = (config.trusted, None, None);
        Ok(Postgres {
            link,
            hints,
            advice,
            environment,
            steering,
            trusted,
            hint_warnings,
            advice_warnings,
            role_warnings,
            sandbox,
            stands_in_for,
        })
    }

    /// The safety check, and what it learns.
    pub(crate) fn read(&mut self, sql: &str) -> Result<Reading, BackendError> {
        analysis::refuse_by_text(sql).map_err(BackendError::Refused)?;
        if let Some(known) = self.sandbox.as_ref().and_then(|it| it.readings.get(sql)) {
            return Ok(known.clone());
        }
        let reading = self.link.transaction(|connection| {
            analysis::read(connection, sql, &self.trusted)
                .map_err(|error| AttemptError::in_analysis(error, sql))
        })?;
        stand_in::check(&mut self.link, sql, &reading.analysis)?;
        if let Some(sandbox) = &mut self.sandbox {
            sandbox.readings.insert(sql.to_owned(), reading.clone());
        }
        Ok(reading)
    }

    /// For a body that runs the workload through [`Run`](crate::run::Run) alone.
    pub(crate) fn running<T>(
        &mut self,
        body: impl FnMut(&mut Connection) -> Attempt<T>,
    ) -> Result<T, BackendError> {
        match self.sandbox {
            Some(_) => self.link.transaction_on_sandbox(body),
            None => self.link.transaction(body),
        }
    }

    /// What holds for every statement on this server.
    pub fn warnings(&self) -> &[Warning] {
        // A server that can have advice needs no extension, so that is the way to point to.
        let lacks_both = self.hints.is_none() && !self.advice_warnings.is_empty();
        match self.steering.abilities().advice || lacks_both {
            true => &self.advice_warnings,
            false => &self.hint_warnings,
        }
    }

    /// As [`Postgres::warnings`], for a variant that may have been proven with another way to steer.
    pub(crate) fn warnings_for(&self, variant: &Variant) -> &[Warning] {
        match variant.advice() {
            Some(_) => &self.advice_warnings,
            None if !variant.hint.is_empty() => &self.hint_warnings,
            None => self.warnings(),
        }
    }
}

pub(crate) fn check_not_reserved(name: &str) -> Result<(), Problem> {
    let name = name.to_lowercase();
    let covers = |reserved: &str| {
        name == reserved || (reserved.ends_with(['_', '.']) && name.starts_with(reserved))
    };
    match RESERVED.iter().find(|(reserved, _)| covers(reserved)) {
        Some((_, next)) => Err(Problem::new("planwright makes this setting itself", *next)),
        None => Ok(()),
    }
}

impl Backend for Postgres {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn open<'a>(
        &'a mut self,
        statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError> {
        let reading = self.read(&statement.sql)?;
        let lacks_tables =
            self.sandbox.as_ref().is_some_and(|it| !it.tables.contains_key(&statement.sql));
        let mut session = PostgresSession::new(self, statement, reading);
        if lacks_tables {
            let tables = session.tables_read()?;
            session
                .server
                .sandbox
                .iter_mut()
                .for_each(|it| drop(it.tables.insert(statement.sql.clone(), tables.clone())));
        }
        Ok(Box::new(session))
    }

    fn make_up_values(
        &mut self,
        statement: &Statement,
        time: Duration,
    ) -> Result<Statement, BackendError> {
        crate::made_up::with_values(self, statement, time)
    }

    fn inspect(&mut self, tables: &[String]) -> Result<Inspection, BackendError> {
        inspection::inspect(&mut self.link, tables)
    }

    fn other_load(&mut self) -> Result<Option<u32>, BackendError> {
        self.link.transaction(|db| Ok(load::other_sessions(db)?))
    }

    fn why_role_matters(&mut self, sql: &str) -> Result<Option<String>, BackendError> {
        let reading = self.read(sql)?;
        stand_in::why_role_matters(&mut self.link, sql, &reading.analysis)
    }

    fn semantics(&mut self) -> Option<&mut dyn Semantics> {
        Some(self)
    }

    fn change_state(
        &mut self,
        change: &Change,
        proven_at: &str,
    ) -> Result<ChangeState, BackendError> {
        crate::migration::state(&mut self.link, change, proven_at)
    }

    fn hint_table(&mut self) -> Option<Box<dyn HintTable + '_>> {
        Some(Box::new(Table::of(self)))
    }

    fn advice_stash(&mut self) -> Result<Option<Box<dyn HintTable + '_>>, BackendError> {
        Ok(Some(Box::new(Table::of_stash(self)?)))
    }
}
