//! Carries out a command, and sends its rows.

use std::rc::Rc;

use datafusion_postgres::pgwire::messages::extendedquery::PortalSuspended;
use datafusion_postgres::pgwire::messages::response::{CommandComplete, EmptyQueryResponse};

use super::command::Command;
use super::extended::no_portal;
use super::fault::{Fault, Result};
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
        if let Some(promised) = statement.promised.get() {
            values::keep_promise(&mut columns, promised)?;
        }
        for (is_binary, column) in formats(&portal.formats, columns.len())?.iter().zip(&mut columns)
        {
            column.is_binary = *is_binary;
        }
        Ok(Some(columns))
    }

    /// A portal with more than `most` rows is suspended.
    pub fn execute(&mut self, portal: &mut Portal, most: usize) -> Result<()> {
        let statement = portal.statement.clone();
        if !matches!(statement.command, Command::Transaction(_) | Command::Empty) {
            self.transaction.require_sound()?;
        }
        let columns = self.columns(portal)?;
        let columns = columns.as_deref();
        let tag = match &statement.command {
            Command::Empty => return self.link.send(EmptyQueryResponse::new()),
            command @ (Command::Query(_) | Command::Explain(_) | Command::Show(_)) => {
                let sent = self.send_rows(portal, columns, most)?;
                match command {
                    _ if sent == most => {
                        self.client.rest();
                        return self.link.send(PortalSuspended::new());
                    }
                    Command::Query(_) => format!("SELECT {sent}"),
                    Command::Explain(_) => "EXPLAIN".to_owned(),
                    _ => "SHOW".to_owned(),
                }
            }
            Command::Fetch { count, .. } if *count > most => {
                return Err(Fault::unsupported("a FETCH in parts", "fetch fewer rows at a time"));
            }
            Command::Fetch { name, count, is_move } => {
                let sent =
                    self.with_portal(name, |it, cursor| it.send_rows(cursor, columns, *count))?;
                format!("{} {sent}", if *is_move { "MOVE" } else { "FETCH" })
            }
            Command::Declare { name, outlives_transaction, sql } => {
                self.declare(name, *outlives_transaction, sql, portal)?;
                "DECLARE CURSOR".to_owned()
            }
            Command::Transaction(boundary) => {
                let tag = self.transaction.cross(boundary, &mut self.settings)?;
                if !self.transaction.is_open() {
                    self.close_portals_of_transaction();
                }
                tag.to_owned()
            }
            Command::Set { name, value, is_local } => {
                self.settings.set(name, value.as_deref(), *is_local)?;
                "SET".to_owned()
            }
            Command::Needless(tag) => (*tag).to_owned(),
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
        self.client.rest();
        self.link.send(CommandComplete::new(tag))
    }

    fn declare(&mut self, name: &str, outlives: bool, sql: &str, from: &Portal) -> Result<()> {
        if !outlives && !self.transaction.is_open() {
            let next = "BEGIN one, or declare it WITH HOLD";
            return Err(Fault::new("25P01", "a cursor needs a transaction", next));
        }
        self.require_free_portal(name)?;
        let parameter_bytes = from.share.as_ref().map_or(0, |share| share.bytes() as usize);
        let statement = Rc::new(Statement::new(Command::Query(sql.to_owned()), Vec::new())?);
        let mut cursor = Portal {
            outlives_transaction: outlives,
            share: self.hold(name, sql.len() + parameter_bytes, "the cursor")?,
            ..Portal::new(statement, from.parameters.clone())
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
        most: usize,
    ) -> Result<usize> {
        let (results, mut sent) = (self.open(portal)?, 0);
        while sent < most
            && let Some(piece) = results.next(self.client, most - sent)?
        {
            sent += piece.num_rows();
            if let Some(columns) = columns {
                self.link.send_encoded(&values::data_rows(&piece, columns, results.zone)?);
            }
            if self.link.is_full() {
                self.flush(Some(results))?;
            }
        }
        Ok(sent)
    }

    fn open<'p>(&mut self, portal: &'p mut Portal) -> Result<&'p mut Results> {
        self.transaction.require_sound()?;
        let results = match portal.results.take() {
            Some(results) => results,
            None => self.results(&portal.statement.command, &portal.parameters)?,
        };
        Ok(portal.results.insert(results))
    }
}
