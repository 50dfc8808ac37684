//! The engine as something to tune. Internal to planwright.

mod determinism;
mod facts;
mod program;
mod session;
mod tables;

use std::path::Path;

use planwright_base::problem::Problem;
use planwright_base::short_hash;
use planwright_exec::inspect::{self, Entry, Moment, PreparedQuery, Snapshot};
use planwright_exec::{Cancel, Engine, serving};
use planwright_model::backend::{
    Analysis, Backend, BackendError, Environment, HintComment, Inspection, Session, TableFacts,
};
use planwright_model::statement::{Sample, Statement};
use planwright_plan::hint::Dialect;
use planwright_types::table::{ColumnInfo, TableInfo};
use planwright_types::{Error, ErrorKind};

use crate::program::Program;
use crate::session::{EngineSession, query};

/// The kind of backend, under which the lock keeps the engine's plans.
pub const KIND: &str = "engine";

/// Its clones share the engine.
#[derive(Clone)]
pub struct EngineBackend {
    /// Runs the statements, if this engine is only to read them.
    program: Option<Program>,
    engine: Engine,
    cancel: Cancel,
    environment: Environment,
    steering: HintComment,
}

impl EngineBackend {
    pub fn new(engine: Engine, cancel: Cancel) -> EngineBackend {
        let limits = serving::limits(&engine);
        let path = &limits.folder;
        let spill =
            limits.spill.as_ref().map_or("off".into(), |folder| folder.display().to_string());
        let settings = [
            ("memory", format!("{}MB", limits.memory >> 20)),
            ("threads", limits.threads.to_string()),
            ("spill", spill),
            ("timezone", limits.zone.name().to_owned()),
        ];
        let environment = Environment {
            backend: KIND.to_owned(),
            database: path.canonicalize().as_ref().unwrap_or(path).display().to_string(),
            identity: String::new(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            role: String::new(),
            settings: settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        };
        let settings =
            planwright_planner::SETTINGS.iter().map(|&(name, to)| (name.into(), to.into()));
        let steering = HintComment::new(Dialect::Engine, settings.collect());
        EngineBackend { program: None, engine, cancel, environment, steering }
    }

    /// Has that `planwright` binary run the statements, on this engine's folder and within its limits.
    pub fn through(self, binary: &Path) -> Result<EngineBackend, Problem> {
        let (path, version) = program::identify(binary)?;
        let program = Program { path, engine: self.engine.clone(), cancel: self.cancel.clone() };
        Ok(EngineBackend {
            program: Some(program),
            environment: Environment { version, ..self.environment },
            ..self
        })
    }

    /// The binder refuses whatever is not a query.
    fn analyse(&self, sql: &str, sample: &Sample) -> Result<Analysis, BackendError> {
        let moment = Moment::now(&self.engine);
        let unhinted = query(sql, sample).hint("");
        let prepared =
            PreparedQuery::new(&self.engine, unhinted, moment.clone()).map_err(backend_error)?;
        let types = Vec::from_iter(prepared.types().iter().map(ToString::to_string));
        let analysis = prepared.read(move |root, planned| Analysis {
            graph: planned.graph.clone(),
            order: determinism::order(root),
            may_vary: determinism::may_vary(root),
            volatile: root.is_volatile(),
            columns: planned.names.iter().cloned().zip(types).collect(),
            parameter_types: Vec::new(),
            tables: table_facts(&moment.snapshot),
            hides_queries: false,
        });
        analysis.map_err(backend_error)
    }
}

impl Backend for EngineBackend {
    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn open<'a>(
        &'a mut self,
        statement: &'a Statement,
    ) -> Result<Box<dyn Session + 'a>, BackendError> {
        let analysis = self.analyse(&statement.sql, &statement.samples[0])?;
        Ok(Box::new(EngineSession::new(self, statement, analysis)))
    }

    fn inspect(&mut self, tables: &[String]) -> Result<Inspection, BackendError> {
        let binary = self.program.as_ref().map(|it| it.path.display().to_string());
        let mut found =
            Inspection { instance: binary.unwrap_or_default(), ..Inspection::default() };
        for name in tables {
            if let Some(table) = inspect::table(&self.engine, name).map_err(backend_error)? {
                found.data.insert(name.clone(), table.fingerprint().map_err(backend_error)?);
            }
        }
        Ok(found)
    }
}

fn table_facts(snapshot: &Snapshot) -> Vec<TableFacts> {
    let describe = |column: &ColumnInfo| {
        let ty = column.ty.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("{} {ty}", column.name)
    };
    let facts = |(name, entry): (String, Entry)| {
        let (name, rows, definition) = match entry {
            Entry::Table(table) => {
                let TableInfo { name, rows, columns } = &*table.info;
                (name.clone(), *rows as i64, short_hash(columns.iter().map(describe)))
            }
            Entry::View { sql, .. } => (name, 0, short_hash([sql])),
        };
        TableFacts { name, rows, definition, indexes: Vec::new() }
    };
    let mut all: Vec<TableFacts> = snapshot.entries().into_iter().map(facts).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    all
}

fn backend_error(error: Error) -> BackendError {
    let problem = Problem::new(error.cause(), error.next());
    match error.kind() {
        ErrorKind::Forbidden => BackendError::Refused(problem),
        ErrorKind::Cancelled => BackendError::Interrupted,
        _ => problem.into(),
    }
}
