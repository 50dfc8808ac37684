//! The work that each operator does, for the enumeration and for whole plans alike.

use planwright_model::facts::RelationFacts;
use planwright_model::work::Work;
use planwright_plan::action::ScanMethod;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use crate::counts::Counts;

/// What the processor's caches hold of a hash table.
const CACHED_BYTES: f64 = 1e6;
const ENTRY_BYTES: f64 = 40.0;
/// A row whose key is NULL is dropped at this share of the cost.
const NULL_COSTS: f64 = 0.3;

/// One input of a join.
#[derive(Debug, Clone, Copy)]
pub struct Side {
    pub rows: f64,
    /// The rows whose key is not NULL, and how many keys they have.
    pub keyed: f64,
    pub distinct: f64,
    pub width: f64,
}

impl Side {
    pub fn of(counts: &mut Counts, set: Set, class: Option<usize>, rows: f64, width: f64) -> Side {
        match class.map(|class| counts.spread(set, class)) {
            Some(it) => Side { rows, keyed: rows * it.valued, distinct: it.distinct, width },
            None => Side::plain(rows, width),
        }
    }

    pub fn plain(rows: f64, width: f64) -> Side {
        Side { rows, keyed: rows, distinct: rows, width }
    }

    pub fn valued(self) -> f64 {
        if self.rows > 0.0 { self.keyed / self.rows } else { 1.0 }
    }

    fn handled(self) -> f64 {
        self.keyed + NULL_COSTS * (self.rows - self.keyed)
    }

    fn share_past(self, bytes: f64) -> f64 {
        (1.0 - bytes / (self.keyed * (self.width + ENTRY_BYTES)).max(1.0)).max(0.0)
    }
}

/// A later term sees only the rows that the earlier ones kept.
fn tests(terms: usize, rows: f64, kept: f64) -> f64 {
    let keeps = (kept / rows.max(1.0)).min(1.0);
    rows * (terms.min(1) as f64 + terms.saturating_sub(1) as f64 * (1.0 + keeps) / 2.0)
}

pub fn whole_scan(relation: &RelationFacts, terms: usize, kept: f64) -> [(Work, f64); 3] {
    let rows = relation.table_rows.max(kept);
    [
        (Work::ScanPage, relation.pages),
        (Work::ScanRow, rows),
        (Work::Test, tests(terms, rows, kept)),
    ]
}

pub fn index_scan(
    (method, scatter): (ScanMethod, f64),
    descents: f64,
    entries: f64,
    terms: usize,
) -> [(Work, f64); 5] {
    let (descents, heap) = match method {
        ScanMethod::IndexOnly => (descents, (Work::Fetch, 0.0)),
        ScanMethod::Bitmap => (2.0 * descents, (Work::BitmapRow, entries)),
        _ => (descents, (Work::Fetch, entries)),
    };
    let scattered =
        (Work::Scatter, if method == ScanMethod::Index { scatter * entries } else { 0.0 });
    let tested = (Work::Test, tests(terms, entries, entries));
    [(Work::Descend, descents), (Work::IndexRow, entries), heap, scattered, tested]
}

/// The index entries that `lookups` on a key find, if `kept` of their rows pass the filters.
pub fn entries_found(
    counts: &mut Counts,
    id: RelationId,
    class: Option<usize>,
    lookups: f64,
    kept: f64,
) -> f64 {
    /// Fewer rows say too little about those that the filters dropped.
    const TELLING_ROWS: f64 = 10.0;
    let shape = counts.shape.clone();
    let table_rows = shape.facts.relations[id].table_rows.max(1.0);
    let keeps = (counts.of(Set::of(id)).rows.max(1.0) / table_rows).min(1.0);
    let Some(key) = class.and_then(|class| shape.key(id, class)) else { return kept / keeps };
    let each = table_rows * (1.0 - key.null_share) / key.distinct.max(1.0);
    let (even, by_filter) = (lookups * each, kept / keeps);
    let entries = match () {
        _ if each <= 1.0 => even.min(by_filter.max(even * (1.0 - keeps))),
        _ if keeps > 0.2 => by_filter,
        _ if kept < TELLING_ROWS => even,
        _ => (even * by_filter).sqrt(),
    };
    entries.max(kept)
}

pub fn hash_join(probe: Side, build: Side, rows: f64, hash_bytes: f64) -> [(Work, f64); 5] {
    let inputs = probe.keyed + build.keyed;
    [
        (Work::HashBuild, build.handled()),
        (Work::HashProbe, probe.handled()),
        (Work::HashMatch, rows),
        (Work::HashMiss, build.share_past(CACHED_BYTES) * (inputs + rows)),
        (Work::Spill, build.share_past(hash_bytes) * inputs),
    ]
}

pub fn merge_join(outer: Side, inner: Side, rows: f64) -> [(Work, f64); 3] {
    let read_again = (rows - inner.keyed).max(0.0);
    [
        (Work::MergeStep, outer.keyed + inner.keyed),
        (Work::MergeMatch, rows),
        (Work::Replay, read_again),
    ]
}

pub fn sort(input: Side, hash_bytes: f64) -> [(Work, f64); 3] {
    let whole = Side::plain(input.rows, input.width);
    [
        (Work::Compare, input.handled() * input.distinct.max(2.0).log2()),
        (Work::Store, input.rows),
        (Work::Spill, whole.share_past(hash_bytes / 2.0).ceil() * input.rows),
    ]
}

pub fn nested_loop(outer_rows: f64, pairs: f64, terms: usize) -> [(Work, f64); 3] {
    [(Work::Rescan, outer_rows), (Work::Pair, pairs), (Work::Test, terms as f64 * pairs)]
}

/// The lookups that miss a cache of inner rows, and the rows that they give.
pub fn misses(outer: Side, pairs: f64, inner_rows: f64) -> (f64, f64) {
    let lookups = outer.distinct.min(outer.keyed);
    (lookups, (pairs * lookups / outer.keyed.max(1.0)).min(inner_rows))
}

pub fn memoize(outer: Side, pairs: f64, (lookups, stored): (f64, f64)) -> [(Work, f64); 3] {
    [(Work::MemoProbe, outer.rows), (Work::Store, lookups + stored), (Work::Replay, pairs - stored)]
}
