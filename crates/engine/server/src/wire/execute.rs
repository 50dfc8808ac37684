//! Carries out a command, and sends its rows.

use std::rc::Rc;

use pgwire::messages::extendedquery::PortalSuspended;
use pgwire::messages::response::{CommandComplete, EmptyQueryResponse};

use super::command::Command;
use super::error::{PgError, Result};
use super::extended::no_portal;
use super::portal::{Portal, Statement, formats};
use super::results::Results;
use super::session::Session;
use super::values::{self, Column};

impl Session<'_> {
    /// `None` for a command without rows. A query begins here, so it is planned only once.
    pub fn columns(&mut self, portal: &mut Portal) -> Result<Option<Vec<Column>>> {
        let statement = portal.statement.clone();
        let schema = match &statement.command {
            Command::Fetch { name, is_move: false, .. } => {
                self.with_portal(name, |session, cursor| Ok(session.open(cursor)?.schema.clone()))?
            }
            Command::Query(_) | Command::Explain(_) | Command::Show(_) => {
                self.open(portal)?.schema.clone()
            }
            _ => return Ok(None),
        };
        let mut columns = values::columns_of(&schema)?;
        if let Some(described) = statement.described.get() {
            values::conform_to_described(&mut columns, described)?;
        }
        for (is_binary, column) in formats(&portal.formats, columns.len())?.iter().zip(&mut columns)
        {
            column.is_binary = *is_binary;
        }
        Ok(Some(columns))
    }

    /// A portal with more than `max_rows` rows is suspended.
    pub fn execute(&mut self, portal: &mut Portal, max_rows: usize) -> Result<()> {
        let statement = portal.statement.clone();
        if !matches!(statement.command, Command::Transaction(_) | Command::Empty) {
            self.transaction.require_not_failed()?;
        }
        let columns = self.columns(portal)?;
        let columns = columns.as_deref();
        let tag = match &statement.command {
            Command::Empty => return self.connection.send(EmptyQueryResponse::new()),
            command @ (Command::Query(_) | Command::Explain(_) | Command::Show(_)) => {
                let sent = self.send_rows(portal, columns, max_rows)?;
                match command {
                    _ if sent == max_rows => {
                        self.client.end_statement();
                        return self.connection.send(PortalSuspended::new());
                    }
                    Command::Query(_) => format!("SELECT {sent}"),
                    Command::Explain(_) => "EXPLAIN".to_owned(),
                    _ => "SHOW".to_owned(),
                }
            }
            Command::Fetch { count, .. } if *count > max_rows => {
                return Err(PgError::unsupported("a FETCH in parts", "fetch fewer rows at a time"));
            }
            Command::Fetch { name, count, is_move } => {
                let sent =
                    self.with_portal(name, |it, cursor| it.send_rows(cursor, columns, *count))?;
                format!("{} {sent}", if *is_move { "MOVE" } else { "FETCH" })
            }
            Command::Declare { name, with_hold, sql } => {
                self.declare(name, *with_hold, sql, portal)?;
                "DECLARE CURSOR".to_owned()
            }
            Command::Transaction(command) => {
                let tag = self.transaction.apply(command, &mut self.settings)?;
                if !self.transaction.is_open() {
                    self.close_portals_of_transaction();
                }
                tag.to_owned()
            }
            Command::Set { name, value, is_local } => {
                self.settings.set(name, value.as_deref(), *is_local)?;
                "SET".to_owned()
            }
            Command::NoOp(tag) => (*tag).to_owned(),
            Command::Reset(name) => {
                match name {
                    Some(name) => self.settings.set(name, None, false)?,
                    None => self.settings.reset(),
                }
                "RESET".to_owned()
            }
            Command::Deallocate(Some(name)) => {
                self.statement(name)?;
                self.statements.remove(name);
                "DEALLOCATE".to_owned()
            }
            Command::Deallocate(None) => {
                self.statements.retain(|name, _| name.is_empty());
                "DEALLOCATE ALL".to_owned()
            }
            Command::Close(Some(name)) => {
                self.portals.remove(name).ok_or_else(|| no_portal(name))?;
                "CLOSE CURSOR".to_owned()
            }
            Command::Close(None) => {
                self.portals.clear();
                "CLOSE CURSOR ALL".to_owned()
            }
            Command::Discard => {
                self.statements.retain(|name, _| name.is_empty());
                self.portals.clear();
                self.settings.reset();
                "DISCARD ALL".to_owned()
            }
        };
        self.client.end_statement();
        self.connection.send(CommandComplete::new(tag))
    }

    fn declare(&mut self, name: &str, with_hold: bool, sql: &str, from: &Portal) -> Result<()> {
        if !with_hold && !self.transaction.is_open() {
            let next = "BEGIN one, or declare it WITH HOLD";
            return Err(PgError::new("25P01", "a cursor needs a transaction", next));
        }
        self.require_free_portal(name)?;
        let parameter_bytes =
            from.reservation.as_ref().map_or(0, |reservation| reservation.bytes() as usize);
        let statement = Rc::new(Statement::new(Command::Query(sql.to_owned()), Vec::new())?);
        let mut cursor = Portal {
            statement,
            parameters: from.parameters.clone(),
            with_hold,
            reservation: self.reserve(name, sql.len() + parameter_bytes, "the cursor")?,
            ..Portal::default()
        };
        self.open(&mut cursor)?;
        self.portals.insert(name.to_owned(), cursor);
        Ok(())
    }

    /// Without `columns`, the rows are passed over. Gives their number.
    fn send_rows(
        &mut self,
        portal: &mut Portal,
        columns: Option<&[Column]>,
        max_rows: usize,
    ) -> Result<usize> {
        let (results, mut sent) = (self.open(portal)?, 0);
        while sent < max_rows
            && let Some(piece) = results.next(self.client, max_rows - sent)?
        {
            sent += piece.num_rows();
            if let Some(columns) = columns {
                self.connection.send_encoded(&values::data_rows(&piece, columns, results.zone)?);
            }
            if self.connection.is_full() {
                self.flush(Some(results))?;
            }
        }
        Ok(sent)
    }

    fn open<'p>(&mut self, portal: &'p mut Portal) -> Result<&'p mut Results> {
        self.transaction.require_not_failed()?;
        let results = match portal.results.take() {
            Some(results) => results,
            None => self.results(&portal.statement.command, &portal.parameters)?,
        };
        Ok(portal.results.insert(results))
    }
}
