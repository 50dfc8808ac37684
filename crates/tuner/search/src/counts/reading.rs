//! Reads the join keys of a statement's relations, as far as that pays.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use planwright_model::backend::RowSink;
use planwright_model::digest::Row;
use planwright_model::facts::{JoinFacts, Portion, RelationFacts};
use planwright_plan::graph::RelationId;
use planwright_proof::TuneError;
use planwright_proof::episode::Episode;
use planwright_proof::options::{from_ms, ms};

use super::keys::{Builder, KeyRows, KeyValue, NULL, stable_hash};

// These bound the time and memory of reading. The values are guesses.

/// Reading may take as long as this many runs of the default plan, and this share of the search.
const RUNS_OF_READING: f64 = 200.0;
const SHARE_OF_SEARCH: f64 = 1.0 / 3.0;
/// Most tables take no time, so one may have the time left over this many, however many follow.
const MAX_TIME_SHARES: usize = 3;
/// A faster statement has too little to gain.
const MIN_DEFAULT_MS: f64 = 1.0;
/// Turns the time into a limit on rows.
const ROWS_READ_PER_MS: f64 = 2000.0;
/// For one statement, and again for the tables that are kept for later ones.
const MAX_READ_ROWS: usize = 1_500_000;
/// Rows with equal keys are kept as one, and an attempt can be given up, so more are fetched.
const MAX_FETCHED: usize = 5_000_000;
/// The cache is searched from end to end.
const MAX_KEPT_TABLES: usize = 200;
/// Estimates are often far too low, so a table may take this share of the rows that later ones
/// are not expected to need.
const SPARE_SHARE: f64 = 0.5;
/// A sample's size is random, so it aims at this share of the limit on rows.
const HEADROOM: f64 = 0.8;

/// The latest relations that were read, for any statement that has the same ones.
#[derive(Default)]
pub struct KeyCache(VecDeque<(u64, Rc<KeyRows>)>);

impl KeyCache {
    /// There is an entry for each relation.
    pub fn read_all(
        &mut self,
        episode: &mut Episode,
        facts: &JoinFacts,
    ) -> Result<Vec<Option<Rc<KeyRows>>>, TuneError> {
        let default_ms = episode.default_ms();
        let is_wanted = |relation: &RelationFacts| {
            relation.identity.is_some() && !relation.keys.is_empty() && default_ms >= MIN_DEFAULT_MS
        };
        let allowed =
            (RUNS_OF_READING * default_ms).min(SHARE_OF_SEARCH * ms(episode.search_time_left()));
        let end = episode.options.clock.now() + from_ms(allowed);
        let mut rows_left = MAX_READ_ROWS.min((allowed * ROWS_READ_PER_MS) as usize);
        let mut unfetched = MAX_FETCHED;
        let mut read = vec![None; facts.relations.len()];
        let mut wanted: Vec<_> =
            facts.relations.iter().enumerate().filter(|(_, it)| is_wanted(it)).collect();
        // What the small ones leave goes to the large.
        wanted.sort_by(|a, b| b.1.estimated_rows.total_cmp(&a.1.estimated_rows));
        while let Some((id, relation)) = wanted.pop() {
            let keys: Vec<&String> = relation.keys.iter().map(|key| &key.identity).collect();
            let name = stable_hash((&relation.identity, keys));
            read[id] = self.0.iter().find(|(kept, _)| *kept == name).map(|(_, rows)| rows.clone());
            if read[id].is_none() {
                let shares = wanted.len() + 1;

                let expected_later: f64 = wanted.iter().map(|(_, it)| it.estimated_rows).sum();
                let spare = rows_left.saturating_sub(expected_later as usize) as f64;
                let max_rows = (rows_left / shares).max((SPARE_SHARE * spare) as usize);
                // A second attempt fetches as much again.
                let max_rows = max_rows.min(unfetched / 2);
                let limit = episode.options.clock.until(end) / shares.min(MAX_TIME_SHARES) as u32;
                let (rows, fetched) = read_one(episode, id, relation, max_rows, limit)?;
                read[id] = rows.map(Rc::new);
                read[id].iter().for_each(|rows| self.keep(name, rows.clone()));
                unfetched = unfetched.saturating_sub(fetched);
            }
            rows_left = rows_left.saturating_sub(read[id].as_ref().map_or(0, |rows| rows.len()));
        }
        Ok(read)
    }

    fn keep(&mut self, name: u64, rows: Rc<KeyRows>) {
        self.0.push_front((name, rows));
        let sizes = self.0.iter().scan(0, |sum, (_, rows)| {
            *sum += rows.len();
            Some(*sum)
        });
        let fitting = sizes.take_while(|sum| *sum <= MAX_READ_ROWS).count();
        self.0.truncate(fitting.min(MAX_KEPT_TABLES));
    }
}

/// Trusts the estimate first. If that was too low, or the table is slow to scan, it takes a sample
/// that is small enough whatever the filters keep. Also gives the number of rows fetched.
fn read_one(
    episode: &mut Episode,
    id: RelationId,
    relation: &RelationFacts,
    max_rows: usize,
    limit: Duration,
) -> Result<(Option<KeyRows>, usize), TuneError> {
    if max_rows == 0 || limit.is_zero() {
        return Ok((None, 0));
    }
    let share_of = |rows: f64| match max_rows as f64 / rows {
        1.0.. => 1.0,
        share => HEADROOM * share,
    };
    let mut shares = vec![share_of(relation.estimated_rows), share_of(relation.table_rows)];
    shares.dedup();
    let mut fetched = 0;
    for &share in &shares {
        let mut sink = KeySink { built: Builder::default(), weight: 1.0 / share, rows: 0 };
        let portion = Portion { share, max_rows: max_rows + 1 };
        let limit = (limit / shares.len() as u32).min(episode.options.timeout);
        let is_whole = episode.session.read_keys(id, portion, limit, &mut sink)?;
        fetched += sink.rows;
        if is_whole && sink.rows <= max_rows {
            return Ok((Some(sink.built.finish(1.0 / share - 1.0)), fetched));
        }
    }
    Ok((None, fetched))
}

struct KeySink {
    built: Builder,
    weight: f64,
    rows: usize,
}

impl RowSink for KeySink {
    fn begin(&mut self, columns: &[bool]) {
        (self.built, self.rows) = (Builder::new(columns.len()), 0);
    }

    fn row(&mut self, row: &Row) {
        let key = |text: &[u8]| (stable_hash(text) as KeyValue).max(NULL + 1);
        self.built.add(row.iter().map(|value| value.map_or(NULL, key)), self.weight);
        self.rows += 1;
    }
}
