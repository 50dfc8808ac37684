//! Rows that a client has yet to read.
//!
//! A running query holds a permit and memory. If its client keeps it waiting while others queue, it
//! is run to its end at full speed, and its rows are spooled to disk.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;
use planwright_exec::Rows;
use planwright_types::Zone;

use super::Shared;
use super::clients::Client;
use super::error::{PgError, Result};
use super::queue::Permit;
use super::quota::Reservation;
use super::spool::Spool;

const CHUNK_BYTES: usize = 64 << 10;
const MAX_STALL: Duration = Duration::from_millis(250);
/// Longer, since rows that cannot be spooled are lost.
const MAX_STALL_WITHOUT_SPILL: Duration = Duration::from_secs(5);

pub struct Results {
    pub schema: SchemaRef,
    pub zone: Zone,
    source: Source,
    /// What is left of a batch, and how many of its rows make a chunk.
    current: Option<(RecordBatch, usize)>,
    stalled: Duration,
}

enum Source {
    /// The rows are dropped first, so that the next query finds their memory free.
    Running {
        rows: Box<Rows>,
        _permit: Permit,
    },
    Spooled(Box<Spool>),
    /// Nothing follows the current batch.
    Last {
        _reservation: Option<Reservation>,
    },
    Failed(PgError),
}

impl Results {
    pub fn running(first: Option<RecordBatch>, rows: Rows, permit: Permit, zone: Zone) -> Results {
        let schema = rows.schema();
        let source = match first {
            Some(_) => Source::Running { rows: Box::new(rows), _permit: permit },
            None => Source::Last { _reservation: None },
        };
        Results { schema, zone, source, current: first.map(begin), stalled: Duration::ZERO }
    }

    pub fn of_texts(server: &Shared, columns: Vec<(&str, Vec<&str>)>) -> Result<Results> {
        let array = |texts: Vec<&str>| Arc::new(StringArray::from(texts)) as ArrayRef;
        let batch = RecordBatch::try_from_iter(
            columns.into_iter().map(|(name, texts)| (name, array(texts))),
        )?;
        let bytes = bytes_of(&batch);
        let reservation = server.memory.take(if bytes > CHUNK_BYTES { bytes } else { 0 });
        let reservation = reservation.ok_or_else(|| PgError::out_of_memory("the rows"))?;
        let (schema, source) = (batch.schema(), Source::Last { _reservation: Some(reservation) });
        let current = Some(begin(batch));
        Ok(Results { schema, zone: Zone::UTC, source, current, stalled: Duration::ZERO })
    }

    /// The next few rows: `max_rows` at most.
    pub fn next(&mut self, client: &Client, max_rows: usize) -> Result<Option<RecordBatch>> {
        let chunk = client.check_interrupt().and_then(|()| self.chunk(max_rows));
        // The engine knows that it was cancelled, but not why.
        let chunk = chunk.map_err(|error| client.check_interrupt().err().unwrap_or(error));
        match &chunk {
            Ok(Some(_)) => {}
            Ok(None) => self.source = Source::Last { _reservation: None },
            Err(error) => self.fail(error.clone()),
        }
        chunk
    }

    fn chunk(&mut self, max_rows: usize) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((batch, chunk)) = self.current.take().filter(|it| it.0.num_rows() > 0) {
                let count = batch.num_rows().min(chunk).min(max_rows);
                self.current = Some((batch.slice(count, batch.num_rows() - count), chunk));
                return Ok(Some(batch.slice(0, count)));
            }
            let batch = match &mut self.source {
                Source::Running { rows, .. } => rows.next().transpose()?,
                Source::Spooled(spool) => spool.read()?,
                Source::Last { .. } => None,
                Source::Failed(error) => return Err(error.clone()),
            };
            let Some(batch) = batch else { return Ok(None) };
            self.current = Some(begin(batch));
        }
    }

    /// The server has waited this much longer for the client.
    pub fn waited(&mut self, server: &Shared, client: &Client, time: Duration) {
        if !matches!(self.source, Source::Running { .. }) {
            return;
        }
        self.stalled += time;
        let max_stall = server.limits.spill.as_ref().map_or(MAX_STALL_WITHOUT_SPILL, |_| MAX_STALL);
        if let Err(error) = client.check_interrupt() {
            self.fail(error);
        } else if self.stalled > max_stall && server.running.has_waiters() {
            client.interruptibly(|| self.spool(server, client));
        }
    }

    /// Releases the permit. A failure shows when the rows are next read.
    pub fn spool(&mut self, server: &Shared, client: &Client) {
        if matches!(self.source, Source::Running { .. }) {
            let schema = self.schema.clone();
            let chunks = std::iter::from_fn(|| self.next(client, usize::MAX).transpose());
            match Spool::of(server, &schema, chunks) {
                Ok(spool) => self.source = Source::Spooled(Box::new(spool)),
                Err(error) => self.fail(error),
            }
        }
    }

    fn fail(&mut self, error: PgError) {
        (self.source, self.current) = (Source::Failed(error), None);
    }
}

fn begin(batch: RecordBatch) -> (RecordBatch, usize) {
    let chunk = batch.num_rows() * CHUNK_BYTES / bytes_of(&batch).max(1);
    (batch, chunk.max(1))
}

/// Of its own rows, whatever larger buffers they lie in.
fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |array: &ArrayRef| {
        array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
    };
    batch.columns().iter().map(bytes).sum()
}
