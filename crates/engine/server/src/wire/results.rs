//! Rows that a client has yet to read.
//!
//! A running query holds a turn and memory. If its client keeps it waiting while others queue, it
//! is run to its end at full speed, and its rows are set aside on disk.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;
use planwright_exec::Rows;
use planwright_types::Zone;

use super::Shared;
use super::clients::Client;
use super::fault::{Fault, Result};
use super::queue::Turn;
use super::quota::Share;
use super::spool::Spool;

const PIECE_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_millis(250);
/// Where losing patience means losing the rows.
const PATIENCE_WITHOUT_SPILL: Duration = Duration::from_secs(5);

pub struct Results {
    pub schema: SchemaRef,
    pub zone: Zone,
    source: Source,
    /// What is left of a batch, and how many of its rows make a piece.
    begun: Option<(RecordBatch, usize)>,
    kept_waiting: Duration,
}

enum Source {
    /// The rows are dropped first, so that the next turn finds their memory free.
    Running {
        rows: Box<Rows>,
        _turn: Turn,
    },
    SetAside(Box<Spool>),
    /// Nothing follows the batch that is begun.
    Last {
        _share: Option<Share>,
    },
    Failed(Fault),
}

impl Results {
    pub fn running(first: Option<RecordBatch>, rows: Rows, turn: Turn, zone: Zone) -> Results {
        let schema = rows.schema();
        let source = match first {
            Some(_) => Source::Running { rows: Box::new(rows), _turn: turn },
            None => Source::Last { _share: None },
        };
        Results { schema, zone, source, begun: first.map(begin), kept_waiting: Duration::ZERO }
    }

    pub fn whole(server: &Shared, batch: RecordBatch, zone: Zone) -> Result<Results> {
        let bytes = bytes_of(&batch);
        let share = server.memory.take(if bytes > PIECE_BYTES { bytes } else { 0 });
        let source =
            Source::Last { _share: Some(share.ok_or_else(|| Fault::no_room("the rows"))?) };
        let schema = batch.schema();
        Ok(Results {
            schema,
            zone,
            source,
            begun: Some(begin(batch)),
            kept_waiting: Duration::ZERO,
        })
    }

    pub fn of_texts(server: &Shared, columns: Vec<(&str, Vec<&str>)>) -> Result<Results> {
        let array = |texts: Vec<&str>| Arc::new(StringArray::from(texts)) as ArrayRef;
        let columns = columns.into_iter().map(|(name, texts)| (name, array(texts)));
        Results::whole(server, RecordBatch::try_from_iter(columns)?, Zone::UTC)
    }

    /// The next few rows: `most` at most.
    pub fn next(&mut self, client: &Client, most: usize) -> Result<Option<RecordBatch>> {
        let piece = client.go_on().and_then(|()| self.piece(most));
        // The engine knows that it was cancelled, but not why.
        let piece = piece.map_err(|fault| client.go_on().err().unwrap_or(fault));
        match &piece {
            Ok(Some(_)) => {}
            Ok(None) => self.source = Source::Last { _share: None },
            Err(fault) => self.fail(fault.clone()),
        }
        piece
    }

    fn piece(&mut self, most: usize) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((batch, piece)) = self.begun.take().filter(|it| it.0.num_rows() > 0) {
                let count = batch.num_rows().min(piece).min(most);
                self.begun = Some((batch.slice(count, batch.num_rows() - count), piece));
                return Ok(Some(batch.slice(0, count)));
            }
            let batch = match &mut self.source {
                Source::Running { rows, .. } => rows.next().transpose()?,
                Source::SetAside(spool) => spool.read()?,
                Source::Last { .. } => None,
                Source::Failed(fault) => return Err(fault.clone()),
            };
            let Some(batch) = batch else { return Ok(None) };
            self.begun = Some(begin(batch));
        }
    }

    /// The server has waited this much longer for the client.
    pub fn waited(&mut self, server: &Shared, client: &Client, time: Duration) {
        if !matches!(self.source, Source::Running { .. }) {
            return;
        }
        self.kept_waiting += time;
        let patience = server.limits.spill.as_ref().map_or(PATIENCE_WITHOUT_SPILL, |_| PATIENCE);
        if let Err(fault) = client.go_on() {
            self.fail(fault);
        } else if self.kept_waiting > patience && server.running.is_wanted() {
            client.watched(|| self.set_aside(server, client));
        }
    }

    /// Gives up the turn. A failure shows when the rows are next read.
    pub fn set_aside(&mut self, server: &Shared, client: &Client) {
        if matches!(self.source, Source::Running { .. }) {
            let schema = self.schema.clone();
            let pieces = std::iter::from_fn(|| self.next(client, usize::MAX).transpose());
            match Spool::of(server, &schema, pieces) {
                Ok(spool) => self.source = Source::SetAside(Box::new(spool)),
                Err(fault) => self.fail(fault),
            }
        }
    }

    fn fail(&mut self, fault: Fault) {
        (self.source, self.begun) = (Source::Failed(fault), None);
    }
}

fn begin(batch: RecordBatch) -> (RecordBatch, usize) {
    let piece = batch.num_rows() * PIECE_BYTES / bytes_of(&batch).max(1);
    (batch, piece.max(1))
}

/// Of its own rows, whatever larger buffers they lie in.
pub fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |array: &ArrayRef| {
        array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_array_memory_size())
    };
    batch.columns().iter().map(bytes).sum()
}
