//! The work that each operator does, for the enumeration and for whole plans alike.

use planwright_model::facts::RelationFacts;
use planwright_model::work::Work;
use planwright_plan::action::ScanMethod;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use crate::counts::Counts;

// The values are guesses. The fitted prices make up for part of their error.

/// What the processor's caches hold of a hash table: about one core's L2.
const CACHED_BYTES: f64 = 1e6;
/// What a row takes in memory beside its columns: headers, and a pointer to it.
const ENTRY_BYTES: f64 = 40.0;
/// A row whose key is NULL is dropped at this share of the cost.
const NULL_COSTS: f64 = 0.3;
/// A sort has this share of a hash table's memory, as under PostgreSQL's default settings.
const SORT_MEMORY: f64 = 0.5;
/// Setting up a bitmap is charged as a second descent.
const BITMAP_DESCENTS: f64 = 2.0;
/// The rows that a filter keeps stand for those that it drops if they are this share of the table.
const REPRESENTATIVE_SHARE: f64 = 0.2;
/// If they are a smaller share, and fewer than this, they say nothing of those.
const REPRESENTATIVE_ROWS: f64 = 10.0;

/// Amounts of work.
pub type Amounts<const N: usize> = [(Work, f64); N];

/// One input of a join.
#[derive(Debug, Clone, Copy)]
pub struct Input {
    pub rows: f64,
    /// The rows whose key is not NULL, and how many keys they have.
    pub non_null: f64,
    pub distinct: f64,
    pub width: f64,
}

impl Input {
    pub fn of(counts: &mut Counts, set: Set, class: Option<usize>, rows: f64, width: f64) -> Input {
        let Some(class) = class else { return Input::plain(rows, width) };
        let key = counts.key_statistics(set, class);
        Input { rows, non_null: rows * key.non_null_share, distinct: key.distinct, width }
    }

    pub fn plain(rows: f64, width: f64) -> Input {
        Input { rows, non_null: rows, distinct: rows, width }
    }

    pub fn non_null_share(self) -> f64 {
        if self.rows > 0.0 { self.non_null / self.rows } else { 1.0 }
    }

    fn handled(self) -> f64 {
        self.non_null + NULL_COSTS * (self.rows - self.non_null)
    }

    fn share_past(self, bytes: f64) -> f64 {
        (1.0 - bytes / (self.non_null * (self.width + ENTRY_BYTES)).max(1.0)).max(0.0)
    }
}

/// The first term sees every row, and a later one on average half of those that are dropped.
fn tests(terms: usize, rows: f64, kept: f64) -> f64 {
    let keeps = (kept / rows.max(1.0)).min(1.0);
    rows * (terms.min(1) as f64 + terms.saturating_sub(1) as f64 * (1.0 + keeps) / 2.0)
}

pub fn whole_scan(relation: &RelationFacts, terms: usize, kept: f64) -> Amounts<3> {
    let rows = relation.table_rows.max(kept);
    [
        (Work::ScanPage, relation.pages),
        (Work::ScanRow, rows),
        (Work::Test, tests(terms, rows, kept)),
    ]
}

pub fn index_scan(
    method: ScanMethod,
    scatter: f64,
    descents: f64,
    entries: f64,
    terms: usize,
) -> Amounts<5> {
    let (descents, heap) = match method {
        ScanMethod::IndexOnly => (descents, (Work::Fetch, 0.0)),
        ScanMethod::Bitmap => (BITMAP_DESCENTS * descents, (Work::BitmapRow, entries)),
        _ => (descents, (Work::Fetch, entries)),
    };
    let scattered =
        (Work::Scatter, if method == ScanMethod::Index { scatter * entries } else { 0.0 });
    let tested = (Work::Test, tests(terms, entries, entries));
    [(Work::Descend, descents), (Work::IndexRow, entries), heap, scattered, tested]
}

/// The index entries that `lookups` on a key find, if the rows given are those that pass the filters.
pub fn entries_found(
    counts: &mut Counts,
    id: RelationId,
    class: Option<usize>,
    Lookups { count: lookups, rows: kept }: Lookups,
) -> f64 {
    let query = counts.query.clone();
    let table_rows = query.facts.relations[id].table_rows.max(1.0);
    let keeps = (counts.of(Set::of(id)).rows.max(1.0) / table_rows).min(1.0);
    let Some(key) = class.and_then(|class| query.key(id, class)) else { return kept / keeps };
    let each = table_rows * (1.0 - key.null_share) / key.distinct.max(1.0);
    let (even, by_filter) = (lookups * each, kept / keeps);
    let entries = match () {
        _ if each <= 1.0 => even.min(by_filter.max(even * (1.0 - keeps))),
        _ if keeps > REPRESENTATIVE_SHARE => by_filter,
        _ if kept < REPRESENTATIVE_ROWS => even,
        _ => (even * by_filter).sqrt(),
    };
    entries.max(kept)
}

pub fn hash_build(build: Input) -> Amounts<1> {
    [(Work::HashBuild, build.handled())]
}

/// The part of a hash join that a limit can cut short.
pub fn hash_probe(probe: Input, build: Input, rows: f64, hash_bytes: f64) -> Amounts<4> {
    let inputs = probe.non_null + build.non_null;
    [
        (Work::HashProbe, probe.handled()),
        (Work::HashMatch, rows),
        (Work::HashMiss, build.share_past(CACHED_BYTES) * (inputs + rows)),
        (Work::Spill, build.share_past(hash_bytes) * inputs),
    ]
}

/// `replayed` rows of the inner side are read again from a buffer.
pub fn merge_join(outer: Input, inner: Input, rows: f64, replayed: f64) -> Amounts<3> {
    let steps = outer.non_null + inner.non_null;
    [(Work::MergeStep, steps), (Work::MergeMatch, rows), (Work::Replay, replayed)]
}

/// The inner rows that a merge join reads again, for outer rows with equal keys.
pub fn rescanned(inner: Input, rows: f64) -> f64 {
    (rows - inner.non_null).max(0.0)
}

pub fn sort(input: Input, hash_bytes: f64) -> Amounts<3> {
    let whole = Input::plain(input.rows, input.width);
    [
        (Work::Compare, input.handled() * input.distinct.max(2.0).log2()),
        (Work::Store, input.rows),
        (Work::Spill, whole.share_past(SORT_MEMORY * hash_bytes).ceil() * input.rows),
    ]
}

pub fn nested_loop(outer_rows: f64, pairs: f64, terms: usize) -> Amounts<3> {
    [(Work::Rescan, outer_rows), (Work::Pair, pairs), (Work::Test, terms as f64 * pairs)]
}

/// Lookups in an index, and the rows that they give.
#[derive(Clone, Copy)]
pub struct Lookups {
    pub count: f64,
    pub rows: f64,
}

/// Those that miss a cache of inner rows.
pub fn misses(outer: Input, pairs: f64, inner_rows: f64) -> Lookups {
    let count = outer.distinct.min(outer.non_null);
    Lookups { count, rows: (pairs * count / outer.non_null.max(1.0)).min(inner_rows) }
}

pub fn memoize(outer: Input, pairs: f64, Lookups { count, rows }: Lookups) -> Amounts<3> {
    [(Work::MemoProbe, outer.rows), (Work::Store, count + rows), (Work::Replay, pairs - rows)]
}
