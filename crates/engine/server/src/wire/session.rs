//! One client's conversation, from its login to its end.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use pgwire::messages::PgWireFrontendMessage as Request;
use pgwire::messages::response::{EmptyQueryResponse, ErrorResponse, ReadyForQuery};
use pgwire::messages::startup::ParameterStatus;

use super::Shared;
use super::clients::Client;
use super::command::{self, Command};
use super::connection::{Connection, Received};
use super::error::{PgError, Result};
use super::portal::{Portal, Statement};
use super::results::Results;
use super::settings::Settings;
use super::transaction::Transaction;

pub struct Session<'a> {
    pub server: &'a Shared,
    pub client: &'a Client,
    pub connection: &'a mut Connection,
    pub settings: Settings,
    pub transaction: Transaction,
    pub statements: HashMap<String, Rc<Statement>>,
    /// Cursors too.
    pub portals: HashMap<String, Portal>,
    reported: HashMap<&'static str, String>,
}

impl<'a> Session<'a> {
    pub fn new(
        server: &'a Shared,
        client: &'a Client,
        connection: &'a mut Connection,
        settings: Settings,
    ) -> Session<'a> {
        let (transaction, statements, portals, reported) = Default::default();
        Session { server, client, connection, settings, transaction, statements, portals, reported }
    }

    pub fn run(mut self) -> Result<()> {
        self.ready()?;
        // After an error in the extended protocol, all is passed over until the next Sync.
        let mut awaits_sync = false;
        loop {
            let Received { tag, message } = self.receive()?;
            match (tag, message) {
                (_, Err(error)) if error.is_fatal => return Err(error),
                (b'X', _) => return Ok(()),
                (b'S', _) => awaits_sync = false,
                _ if awaits_sync => continue,
                (_, message) => {
                    self.client.begin_statement(self.settings.timeout());
                    if let Err(error) = message.and_then(|message| self.handle(message)) {
                        self.report(error)?;
                        awaits_sync = tag != b'Q';
                    }
                }
            }
            if matches!(tag, b'Q' | b'S') {
                self.ready()?;
            } else if awaits_sync || self.connection.is_full() {
                self.flush(None)?;
            }
        }
    }

    fn handle(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Query(query) => self.simple(&query.query),
            Request::Parse(parse) => self.parse(parse),
            Request::Bind(bind) => self.bind(bind),
            Request::Describe(describe) => self.describe(describe),
            Request::Execute(execute) => self.execute_named(execute),
            Request::Close(close) => self.close(close),
            Request::Flush(_) => self.flush(None),
            _ => Err(PgError::protocol("a message is out of place").into_fatal()),
        }
    }

    fn simple(&mut self, text: &str) -> Result<()> {
        self.portals.remove("");
        let mut statements = command::split(text).peekable();
        if statements.peek().is_none() {
            return self.connection.send(EmptyQueryResponse::new());
        }
        statements.try_for_each(|sql| {
            self.client.begin_statement(self.settings.timeout());
            let statement = Statement::new(Command::of(sql)?, Vec::new())?;
            let mut portal = Portal { statement: Rc::new(statement), ..Portal::default() };
            if let Some(columns) = self.columns(&mut portal)? {
                self.connection.send(super::values::description(&columns))?;
            }
            self.execute(&mut portal, usize::MAX)?;
            if self.connection.is_full() { self.flush(None) } else { Ok(()) }
        })
    }

    fn report(&mut self, error: PgError) -> Result<()> {
        if error.is_fatal {
            return Err(error);
        }
        self.client.end_statement();
        self.transaction.fail();
        self.connection.send(ErrorResponse::new(error.fields("ERROR")))
    }

    fn ready(&mut self) -> Result<()> {
        self.client.end_statement();
        if !self.transaction.is_open() {
            self.settings.end_transaction();
            self.close_portals_of_transaction();
        }
        for (name, value) in self.settings.reported() {
            if self.reported.get(name).is_none_or(|told| told != value) {
                self.reported.insert(name, value.to_owned());
                self.connection.send(ParameterStatus::new(name.to_owned(), value.to_owned()))?;
            }
        }
        self.connection.send(ReadyForQuery::new(self.transaction.status()))?;
        self.flush(None)
    }

    pub fn close_portals_of_transaction(&mut self) {
        self.portals.retain(|_, portal| portal.with_hold);
    }

    fn receive(&mut self) -> Result<Received> {
        loop {
            let began = Instant::now();
            let received = self.connection.try_receive()?;
            self.waited(began.elapsed(), None)?;
            if let Some(received) = received {
                return Ok(received);
            }
        }
    }

    /// `sending` is the portal at work, which is out of `portals` meanwhile.
    pub fn flush(&mut self, mut sending: Option<&mut Results>) -> Result<()> {
        loop {
            let began = Instant::now();
            let is_done = self.connection.try_flush()?;
            self.waited(began.elapsed(), sending.as_deref_mut())?;
            if is_done {
                return Ok(());
            }
        }
    }

    fn waited(&mut self, time: Duration, sending: Option<&mut Results>) -> Result<()> {
        let open = self.portals.values_mut().filter_map(|portal| portal.results.as_mut());
        for results in open.chain(sending) {
            results.waited(self.server, self.client, time);
        }
        self.server.require_running()
    }
}
