//! The messages of the extended protocol.

use std::rc::Rc;

use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, Close, CloseComplete, Describe, Execute, Parse, ParseComplete,
    TARGET_TYPE_BYTE_STATEMENT,
};

use super::command::{self, Command};
use super::connection::SMALL_BYTES;
use super::error::{PgError, Result};
use super::portal::{Portal, Statement, formats};
use super::quota::Reservation;
use super::session::Session;
use super::values::{self, Column, PgType};

const MAX_STATEMENTS: usize = 1000;
const MAX_PORTALS: usize = 16;
/// About what a statement or a value takes beside its text.
const OVERHEAD_BYTES: usize = 256;

impl Session<'_> {
    pub fn parse(&mut self, parse: Parse) -> Result<()> {
        let name = parse.name.unwrap_or_default();
        self.statements.remove("");
        if self.statements.contains_key(&name) {
            let cause = format!("there is a prepared statement {name} already");
            return Err(PgError::new("42P05", cause, "close it first"));
        }
        if !name.is_empty() && self.statements.len() >= MAX_STATEMENTS {
            let cause = format!("the connection has its {MAX_STATEMENTS} prepared statements");
            return Err(PgError::new("54000", cause, "close some"));
        }
        let mut pieces = command::split(&parse.query);
        let command = Command::of(pieces.next().unwrap_or_default())?;
        if pieces.next().is_some() {
            let cause = "a prepared statement cannot hold several statements";
            return Err(PgError::new("42601", cause, "send them one by one"));
        }
        let mut statement = Statement::new(command, parse.type_oids)?;
        let bytes = parse.query.len() + 8 * statement.declared.len();
        statement.reservation = self.reserve(&name, bytes, "the prepared statement")?;
        self.statements.insert(name, Rc::new(statement));
        self.connection.send(ParseComplete::new())
    }

    pub fn bind(&mut self, bind: Bind) -> Result<()> {
        let statement = self.statement(bind.statement_name.as_deref().unwrap_or_default())?;
        let name = bind.portal_name.unwrap_or_default();
        self.portals.remove("");
        self.require_free_portal(&name)?;
        let (wanted, given) = (statement.declared.len(), bind.parameters.len());
        if wanted != given {
            let cause = format!("the statement takes {wanted} parameters, and was given {given}");
            return Err(PgError::new("08P01", cause, "give one value for each"));
        }
        let bytes =
            bind.parameters.iter().map(|it| OVERHEAD_BYTES + it.as_ref().map_or(0, |it| it.len()));
        let reservation = self.reserve(&name, bytes.sum(), "the parameters")?;

        let are_binary = formats(&bind.parameter_format_codes, given)?;
        let mut parameters = Vec::with_capacity(given);
        for (at, (bytes, is_binary)) in bind.parameters.iter().zip(are_binary).enumerate() {
            let bytes = bytes.as_deref();
            let is_open = values::is_undeclared(statement.declared[at]);
            let ty = match bytes {
                _ if !is_open => PgType::with_oid(statement.declared[at]),
                _ if statement.described.get().is_some() => self.inferred(&statement)?[at],
                Some(_) if is_binary => self.inferred(&statement)?[at],
                Some(text) if values::needs_type(text) => {
                    self.type_of_text(&statement, at, text)?
                }
                _ => None,
            };
            if let Some(bytes) = bytes.filter(|_| !is_open) {
                values::check_declared(statement.declared[at], bytes, is_binary)?;
            }
            let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
            let is_quoted = ty.is_none_or(|ty| ty == PgType::TEXT);
            let literal = match text.filter(|it| is_quoted && values::could_be_misread(it)) {
                Some(_) => {
                    let ty = self.temporal_type(&statement, at)?;
                    values::literal(bytes, ty, false, self.settings.zone())
                }
                None => values::literal(bytes, ty, is_binary, self.settings.zone()),
            };
            let placed = |error: PgError| PgError {
                cause: format!("${}: {}", at + 1, error.cause),
                ..error
            };
            parameters.push(literal.map_err(placed)?);
        }
        let formats = bind.result_column_format_codes;
        let portal = Portal { statement, parameters, formats, reservation, ..Portal::default() };
        self.portals.insert(name, portal);
        self.connection.send(BindComplete::new())
    }

    pub fn describe(&mut self, describe: Describe) -> Result<()> {
        let name = describe.name.unwrap_or_default();
        let columns = match describe.target_type {
            TARGET_TYPE_BYTE_STATEMENT => self.describe_statement(&*self.statement(&name)?)?,
            _ => self.with_portal(&name, Session::columns)?,
        };
        match columns {
            Some(columns) => self.connection.send(values::description(&columns)),
            None => self.connection.send(NoData::new()),
        }
    }

    fn describe_statement(&mut self, statement: &Statement) -> Result<Option<Vec<Column>>> {
        let pairs = statement.declared.iter().zip(self.inferred(statement)?);
        let oids = pairs.map(|(&declared, inferred)| match values::is_undeclared(declared) {
            true => inferred.unwrap_or(PgType::TEXT).oid(),
            false => declared,
        });
        let oids: Vec<u32> = oids.collect();
        let columns = self.describe_columns(statement, &oids)?;
        self.connection.send(ParameterDescription::new(oids))?;
        let Some(mut columns) = columns else { return Ok(None) };
        let described =
            statement.described.get_or_init(|| columns.iter().map(|it| it.ty).collect());
        values::conform_to_described(&mut columns, described)?;
        Ok(Some(columns))
    }

    pub fn execute_named(&mut self, execute: Execute) -> Result<()> {
        let max_rows = usize::try_from(execute.max_rows).ok().filter(|&max_rows| max_rows > 0);
        self.with_portal(&execute.name.unwrap_or_default(), |session, portal| {
            session.execute(portal, max_rows.unwrap_or(usize::MAX))
        })
    }

    pub fn close(&mut self, close: Close) -> Result<()> {
        let name = close.name.unwrap_or_default();
        match close.target_type {
            TARGET_TYPE_BYTE_STATEMENT => drop(self.statements.remove(&name)),
            _ => drop(self.portals.remove(&name)),
        }
        self.connection.send(CloseComplete::new())
    }

    /// A portal that fails is closed, so that its later rows cannot pass for the whole answer.
    pub fn with_portal<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut Self, &mut Portal) -> Result<T>,
    ) -> Result<T> {
        let mut portal = self.portals.remove(name).ok_or_else(|| no_portal(name))?;
        let done = work(self, &mut portal)?;
        self.portals.insert(name.to_owned(), portal);
        Ok(done)
    }

    pub fn require_free_portal(&self, name: &str) -> Result<()> {
        if self.portals.contains_key(name) {
            let cause = format!("there is a cursor {name} already");
            return Err(PgError::new("42P03", cause, "close it first"));
        }
        if !name.is_empty() && self.portals.len() >= MAX_PORTALS {
            let cause = format!("the connection has its {MAX_PORTALS} cursors");
            return Err(PgError::new("54000", cause, "close some"));
        }
        Ok(())
    }

    pub fn statement(&self, name: &str) -> Result<Rc<Statement>> {
        self.statements.get(name).cloned().ok_or_else(|| {
            PgError::new("26000", format!("there is no prepared statement {name:?}"), "prepare it")
        })
    }

    /// A small one without a name is free, so that other clients can never block a plain query.
    pub fn reserve(&self, name: &str, bytes: usize, what: &str) -> Result<Option<Reservation>> {
        if name.is_empty() && bytes <= SMALL_BYTES {
            return Ok(None);
        }
        let reservation = self.server.memory.take(OVERHEAD_BYTES + name.len() + bytes);
        reservation.map(Some).ok_or_else(|| PgError::out_of_memory(what))
    }
}

pub fn no_portal(name: &str) -> PgError {
    let next = "declare it, and use it before its transaction ends";
    PgError::new("34000", format!("there is no cursor {name:?}"), next)
}
