//! What the backend tells the tuner about a query without running it.

use itertools::Itertools;
use planwright_model::backend::{Abilities, Analysis};
use planwright_model::digest::RowOrder;
use planwright_model::facts::{IndexFacts, JoinFacts, Key, RelationFacts};
use planwright_model::work::{Prices, Work};
use planwright_plan::enumerate::Set;
use planwright_plan::graph::{JoinGraph, Table};

use crate::cardinality::Cardinality;
use crate::planner::FILTER;

const SWITCHES: [&str; 7] = [
    "enable_bitmapscan",
    "enable_hashjoin",
    "enable_indexscan",
    "enable_memoize",
    "enable_mergejoin",
    "enable_nestloop",
    "enable_seqscan",
];
const ROWS_PER_PAGE: f64 = 100.0;
/// Small, so that small tables spill.
const HASH_BYTES: f64 = 4e5;
/// Nanoseconds, of the same order as the toy planner's, but not the same.
#[rustfmt::skip]
const PRICES: [(Work, f64); Work::COUNT] = [
    (Work::Statement, 1e4), (Work::Send, 300.0), (Work::Compile, 5e7), (Work::Launch, 5e6),
    (Work::ScanPage, 500.0), (Work::ScanRow, 25.0), (Work::Test, 9.0), (Work::Descend, 900.0),
    (Work::IndexRow, 30.0), (Work::Fetch, 90.0), (Work::Scatter, 70.0), (Work::BitmapRow, 120.0),
    (Work::HashBuild, 115.0), (Work::HashProbe, 50.0), (Work::HashMatch, 34.0),
    (Work::HashMiss, 11.0), (Work::Spill, 60.0), (Work::MergeStep, 35.0), (Work::MergeMatch, 36.0),
    (Work::Compare, 8.0), (Work::Rescan, 95.0), (Work::Pair, 12.0), (Work::MemoProbe, 170.0),
    (Work::Store, 35.0), (Work::Replay, 9.0), (Work::Accumulate, 11.0), (Work::Step, 50.0),
];

pub(crate) fn abilities() -> Abilities {
    let settings = SWITCHES.map(|name| (name, "on")).into_iter().chain([("random_page_cost", "4")]);
    let settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    Abilities { relations: true, advice: false, settings }
}

pub(crate) fn analysis(counts: &Cardinality) -> Analysis {
    let mut graph = JoinGraph::default();
    for (id, table) in counts.query.tables.iter().enumerate() {
        let indexes = indexes(counts, id).into_iter().map(|index| index.name).collect();
        graph.add(table.name, 0, None, Some(Table { name: table.name.to_owned(), indexes }));
        let joined = (0..id).filter(|&it| counts.shared_keys(id, Set::of(it)).next().is_some());
        joined.for_each(|other| graph.connect(id, other));
    }
    Analysis {
        graph,
        order: RowOrder::Columns(Vec::new()),
        may_vary: Vec::new(),
        volatile: false,
        columns: Vec::new(),
        parameter_types: Vec::new(),
        tables: Vec::new(),
        hides_queries: false,
    }
}

pub(crate) fn join_facts(counts: &Cardinality) -> JoinFacts {
    let relations = counts.query.tables.iter().enumerate().map(|(id, table)| {
        let keys = table.keys.iter().map(|key| Key {
            class: class(counts, key.name),
            identity: key.name.to_owned(),
            distinct: counts.statistics[id][key.name].distinct,
            null_share: counts.statistics[id][key.name].null_share,
            cure: None,
        });
        // A function cannot be compared, so the rows that it keeps stand for the filter.
        let kept: usize = table.kept(counts.parameter).sum();
        RelationFacts {
            estimated_rows: counts.estimated(Set::of(id)),
            table_rows: table.rows as f64,
            pages: (table.rows as f64 / ROWS_PER_PAGE).ceil(),
            filter_terms: usize::from(table.filter.is_some()),
            identity: Some(format!("{} {kept}", table.name)),
            keys: keys.collect(),
            indexes: indexes(counts, id),
            cure: table.estimate.map(|_| format!("ANALYZE {}", table.name)),
        }
    });
    let prices = PRICES.map(|(work, price)| (work, price * counts.query.slowdown));
    JoinFacts {
        relations: relations.collect(),
        hash_bytes: HASH_BYTES,
        prices: Prices::in_nanoseconds(&prices),
        has_lookups: true,
        ..JoinFacts::default()
    }
}

fn class(counts: &Cardinality, key: &str) -> usize {
    let names = counts.query.tables.iter().flat_map(|table| &table.keys).map(|key| key.name);
    names.unique().take_while(|name| *name != key).count()
}

fn indexes(counts: &Cardinality, id: usize) -> Vec<IndexFacts> {
    let table = &counts.query.tables[id];
    let index = |name: &str, class: Option<usize>| IndexFacts {
        name: name.to_owned(),
        class,
        is_ordered: class.is_some(),
        narrows: class.is_none(),
        covers: false,
        scatter: 1.0,
    };
    let on_keys = table.keys.iter().filter(|key| key.is_indexed);
    let on_keys = on_keys.map(|key| index(key.name, Some(class(counts, key.name))));
    on_keys.chain(table.has_filter_index.then(|| index(FILTER, None))).collect()
}
