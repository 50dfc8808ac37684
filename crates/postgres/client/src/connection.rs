//! Runs statements on an open connection.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::BytesMut;
use postgres_protocol::message::frontend;

use super::reply::{Column, Description, Error, malformed, tag};
use super::request;
use super::watchdog::{CLEAN_UP_TIME, Canceller, Watchdog};
use super::wire::Wire;

/// Receives a result. Each row has as many values as there are columns.
pub trait Rows {
    fn begin(&mut self, columns: &[Column]);
    fn row(&mut self, values: &[Option<&[u8]>]);
}

pub struct Connection {
    wire: Wire,
    address: String,
    canceller: Canceller,
    interrupt: Arc<AtomicBool>,
    timeout: Option<Duration>,
    in_transaction: bool,
    /// Why the connection can no longer be used.
    lost: Option<String>,
}

/// What the caller wants from a reply.
enum Wanted<'a> {
    Nothing,
    Rows(&'a mut dyn Rows),
    Description(&'a mut Description),
}

impl Connection {
    pub(super) fn new(
        wire: Wire,
        address: String,
        canceller: Canceller,
        interrupt: Arc<AtomicBool>,
    ) -> Connection {
        let (timeout, in_transaction, lost) = (None, false, None);
        Connection { wire, address, canceller, interrupt, timeout, in_transaction, lost }
    }

    /// The `host:port/dbname` that was reached.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// Behind a pooler, this differs from `pg_backend_pid()`.
    pub fn announced_pid(&self) -> i32 {
        self.canceller.pid
    }

    /// True in a failed transaction too.
    pub fn in_transaction(&self) -> bool {
        self.in_transaction
    }

    /// A later call that takes this long is cancelled, which the server reports as error 57014.
    /// If it does not within a few seconds, the connection is lost.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        self.timeout = timeout;
    }

    /// For clean-up that needs more than `batch` allows. An interrupt neither refuses nor cancels it.
    pub fn uninterrupted<T>(&mut self, work: impl FnOnce(&mut Connection) -> T) -> T {
        let interrupt = std::mem::take(&mut self.interrupt);
        let result = work(self);
        self.interrupt = interrupt;
        result
    }

    /// For our own SQL only, as it may hold several statements. Rows are dropped. It runs even
    /// after an interrupt, for a few seconds at most, so that clean-up is possible.
    pub fn batch(&mut self, sql: &str) -> Result<(), Error> {
        self.call(request::simple(sql)?, Wanted::Nothing, CLEAN_UP_TIME)
    }

    /// As `batch`, for one `ROLLBACK` or `ROLLBACK TO`. It aborts the last query's portal, where
    /// `batch` would first close it. `pg_stat_statements` does not count a query that ends so.
    pub fn roll_back(&mut self, sql: &str) -> Result<(), Error> {
        self.call(request::in_named_portal(sql)?, Wanted::Nothing, CLEAN_UP_TIME)
    }

    pub fn query(
        &mut self,
        sql: &str,
        params: &[Option<String>],
    ) -> Result<Vec<Vec<Option<String>>>, Error> {
        let mut rows = Collected(Vec::new());
        self.stream(sql, params, &mut rows).map(|()| rows.0)
    }

    /// As `query`, in constant memory.
    pub fn stream(
        &mut self,
        sql: &str,
        params: &[Option<String>],
        sink: &mut dyn Rows,
    ) -> Result<(), Error> {
        self.call_unless_interrupted(request::execute(sql, params)?, Wanted::Rows(sink))
    }

    /// Plans the statement for `stream_planned`, and runs nothing. It leaves a portal open, so it
    /// may be called once in a transaction or a savepoint.
    pub fn plan(&mut self, sql: &str, params: &[Option<String>]) -> Result<(), Error> {
        self.call_unless_interrupted(request::plan(sql, params)?, Wanted::Nothing)
    }

    /// As `stream`, straight after `plan`. A generic plan is not made again.
    pub fn stream_planned(
        &mut self,
        params: &[Option<String>],
        sink: &mut dyn Rows,
    ) -> Result<(), Error> {
        let request = request::run_unnamed(params, BytesMut::new())?;
        self.call_unless_interrupted(request, Wanted::Rows(sink))
    }

    /// Nothing is planned or run.
    pub fn describe(&mut self, sql: &str) -> Result<Description, Error> {
        let mut found = Description::default();
        self.call_unless_interrupted(request::describe(sql)?, Wanted::Description(&mut found))?;
        Ok(found)
    }

    /// The statement stays until `DEALLOCATE`.
    pub fn prepare(&mut self, name: &str, sql: &str) -> Result<(), Error> {
        self.call_unless_interrupted(request::prepare(name, sql)?, Wanted::Nothing)
    }

    fn call_unless_interrupted(&mut self, request: BytesMut, wanted: Wanted) -> Result<(), Error> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        self.call(request, wanted, Duration::ZERO)
    }

    fn call(&mut self, request: BytesMut, wanted: Wanted, grace: Duration) -> Result<(), Error> {
        if let Some(reason) = &self.lost {
            return Err(Error::Lost(reason.clone()));
        }
        // If the sink panics, the rest of this reply must not pass for the next one.
        self.lost = Some("an earlier reply was left unread".into());
        self.wire.output = request;
        let mut watchdog = Watchdog::start(&self.canceller, &self.interrupt, grace, self.timeout);
        let mut error = None;
        match read_reply(&mut self.wire, &mut watchdog, wanted, &mut error) {
            Ok(in_transaction) => (self.in_transaction, self.lost) = (in_transaction, None),
            Err(failure) => {
                let reason = match error {
                    Some(Error::Server(fatal)) => fatal.message,
                    _ => failure.to_string(),
                };
                self.wire.output.clear();
                self.wire.close();
                self.lost = Some(reason.clone());
                error = Some(Error::Lost(reason));
            }
        }
        if watchdog.interrupted() { Err(Error::Interrupted) } else { error.map_or(Ok(()), Err) }
    }
}

/// Reads up to ReadyForQuery, and tells whether a transaction is open.
fn read_reply(
    wire: &mut Wire,
    watchdog: &mut Watchdog,
    mut wanted: Wanted,
    error: &mut Option<Error>,
) -> io::Result<bool> {
    let mut width = None;
    let mut abandoning_copy = false;
    loop {
        let mut copy_began = false;
        let mut values = Vec::new();
        let mut messages = wire.messages();
        while let Some((tag, body)) = messages.take()? {
            match (tag, &mut wanted) {
                (tag::ROW, Wanted::Rows(sink)) => {
                    body.row_into(&mut values)?;
                    if width != Some(values.len()) {
                        return Err(malformed());
                    }
                    sink.row(&values);
                }
                (tag::COLUMNS | tag::NO_COLUMNS, Wanted::Rows(sink)) if width.is_none() => {
                    let columns = if tag == tag::COLUMNS { body.columns()? } else { Vec::new() };
                    width = Some(columns.len());
                    sink.begin(&columns);
                }
                (tag::COLUMNS, Wanted::Description(found)) => found.columns = body.columns()?,
                (tag::PARAMETERS, Wanted::Description(found)) => {
                    found.parameter_types = body.parameter_types()?;
                }
                (tag::NOTICE, Wanted::Description(found)) => {
                    found.notices.push(body.server_message()?);
                }
                (tag::ERROR, _) => {
                    let message = body.server_message()?;
                    let fatal = matches!(message.severity.as_str(), "FATAL" | "PANIC");
                    *error = Some(Error::Server(Box::new(message)));
                    if fatal {
                        return Err(io::ErrorKind::ConnectionAborted.into());
                    }
                }
                (tag::COPY_IN, _) => (copy_began, abandoning_copy) = (true, true),
                (tag::COPY_OUT, Wanted::Rows(_)) => {
                    *error = Some(Error::refused("0A000", "COPY TO STDOUT is not supported"));
                }
                (tag::EMPTY_QUERY, _) => abandoning_copy = false,
                (tag::READY, _) if abandoning_copy => {}
                (tag::READY, _) => return Ok(body.0 != b"I"),
                (tag::PARSED | tag::BOUND | tag::COMPLETE, _)
                | (tag::PARAMETERS | tag::COLUMNS | tag::NO_COLUMNS | tag::ROW, _)
                | (tag::COPY_OUT | tag::COPY_DATA | tag::COPY_DONE, _)
                | (tag::NOTICE | tag::NOTIFICATION | tag::SETTING, _) => {}
                _ => return Err(malformed()),
            }
        }
        if copy_began {
            wire.output.extend_from_slice(&request::abandon_copy()?);
        }
        watchdog.check()?;
        if watchdog.interrupted() {
            wanted = Wanted::Nothing;
        }
        wire.pump()?;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.lost.is_none() {
            frontend::terminate(&mut self.wire.output);
            self.wire.close();
        }
    }
}

struct Collected(Vec<Vec<Option<String>>>);

impl Rows for Collected {
    fn begin(&mut self, _: &[Column]) {}

    fn row(&mut self, values: &[Option<&[u8]>]) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        self.0.push(values.iter().map(|value| value.map(text)).collect());
    }
}
