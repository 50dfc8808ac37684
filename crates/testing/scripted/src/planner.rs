//! A toy planner. It obeys an action, and is greedy where the action leaves a choice.
//!
//! One cost function serves twice: on estimated rows it picks the plan, and on true rows it gives
//! the time of a run. It shares nothing with the tuner's cost model, which must learn its errors.

use std::rc::Rc;

use itertools::Itertools;
use planwright_plan::action::{
    CorrectionMode, JoinMethod, JoinTree, PlanAction, ScanMethod, SettingValue,
};
use planwright_plan::enumerate::Set;

use crate::cardinality::Cardinality;

/// The name of the index that serves a table's filter.
pub(crate) const FILTER: &str = "filter";

// Nanoseconds for one row.
const SCAN: f64 = 40.0;
const DESCEND: f64 = 700.0;
const FETCH: f64 = 180.0;
const BITMAP: f64 = 130.0;
const BUILD: f64 = 140.0;
const PROBE: f64 = 45.0;
const COMPARE: f64 = 12.0;
const PAIR: f64 = 25.0;
const MEMOIZE: f64 = 120.0;
const EMIT: f64 = 40.0;
/// For what an action rules out, so that there is always a plan.
const PENALTY: f64 = 1e13;

pub(crate) enum Tree {
    Scan { id: usize, method: ScanMethod, index: Option<&'static str> },
    Join { method: JoinMethod, probe: Rc<Tree>, build: Rc<Tree>, memoizes: bool },
}

impl Tree {
    pub fn set(&self) -> Set {
        match self {
            Tree::Scan { id, .. } => Set::of(*id),
            Tree::Join { probe, build, .. } => probe.set() | build.set(),
        }
    }

    /// The table and the key, if this is a nested loop that looks rows up in an index.
    pub fn lookup(&self, counts: &Cardinality) -> Option<(usize, &'static str)> {
        let Tree::Join { method: JoinMethod::NestLoop, probe, build, .. } = self else {
            return None;
        };
        let Tree::Scan { id, index: Some(key), .. } = **build else { return None };
        counts.shared_keys(id, probe.set()).contains(&key).then_some((id, key))
    }

    /// In nanoseconds, without the inputs'. `random` multiplies the cost of an index.
    fn own_cost(&self, counts: &Cardinality, rows: &dyn Fn(Set) -> f64, random: f64) -> f64 {
        let out = rows(self.set());
        let (method, left, right, memoizes) = match *self {
            Tree::Scan { id, method, index } => {
                let whole = counts.query.tables[id].rows as f64;
                let entries = if index == Some(FILTER) { out } else { whole };
                return match method {
                    ScanMethod::Seq => SCAN * whole,
                    ScanMethod::Bitmap => random * (3.0 * DESCEND + BITMAP * entries),
                    _ => random * (DESCEND + FETCH * entries),
                };
            }
            Tree::Join { method, ref probe, ref build, memoizes } => {
                (method, rows(probe.set()), rows(build.set()), memoizes)
            }
        };
        let sort = |rows: f64| COMPARE * rows * rows.max(2.0).log2();
        let work = match (method, self.lookup(counts)) {
            (_, Some((id, key))) => {
                let (whole, key) =
                    (counts.query.tables[id].rows as f64, counts.statistics[id][key]);
                let entries = (whole / key.distinct).max(out / left.max(1.0));
                let lookups = if memoizes { left.min(key.distinct) } else { left };
                let cache = if memoizes { MEMOIZE * left } else { 0.0 };
                cache + random * lookups * (DESCEND + FETCH * entries)
            }
            (JoinMethod::NestLoop, _) => PAIR * left * right,
            (JoinMethod::Hash, _) => PROBE * left + BUILD * right,
            (JoinMethod::Merge, _) => sort(left) + sort(right),
        };
        work + EMIT * out
    }

    /// The sum of `own` over the nodes that run by themselves.
    fn total(&self, counts: &Cardinality, own: &dyn Fn(&Tree) -> f64) -> f64 {
        own(self)
            + match self {
                Tree::Scan { .. } => 0.0,
                Tree::Join { probe, .. } if self.lookup(counts).is_some() => {
                    probe.total(counts, own)
                }
                Tree::Join { probe, build, .. } => {
                    probe.total(counts, own) + build.total(counts, own)
                }
            }
    }

    pub fn true_ms(&self, counts: &Cardinality) -> f64 {
        self.total(counts, &|node| node.own_cost(counts, &|set| counts.actual(set), 1.0)) / 1e6
    }

    /// Such as `hash(a, loop(b, c[key]))`, with the index of a scan in brackets.
    pub fn text(&self, counts: &Cardinality) -> String {
        match self {
            Tree::Scan { id, method, index } => {
                let bitmap = if *method == ScanMethod::Bitmap { "bitmap " } else { "" };
                let index = index.map(|name| format!("[{bitmap}{name}]")).unwrap_or_default();
                format!("{}{index}", counts.query.tables[*id].name)
            }
            Tree::Join { method, probe, build, memoizes } => {
                let name = match method {
                    JoinMethod::Hash => "hash",
                    JoinMethod::Merge => "merge",
                    JoinMethod::NestLoop if *memoizes => "memo",
                    JoinMethod::NestLoop => "loop",
                };
                format!("{name}({}, {})", probe.text(counts), build.text(counts))
            }
        }
    }
}

/// A tree with its estimated cost.
type Costed = (f64, Rc<Tree>);

pub(crate) struct Planner<'a> {
    pub counts: &'a Cardinality,
    pub action: &'a PlanAction,
}

impl Planner<'_> {
    pub fn plan(&self) -> Rc<Tree> {
        let (all, counts) = (self.counts.all(), self.counts);
        let smallest = || cheapest(all.iter().map(|id| (self.rows(Set::of(id)), id))).1;
        let mut best = match self.action.leading.first() {
            Some(order) => self.in_order(order),
            None => self.scan(smallest()),
        };
        while best.1.set() != all {
            let (joined, mut next) = (best.1.set(), (all - best.1.set()).iter().collect_vec());
            next.retain(|&id| counts.shared_keys(id, joined).next().is_some());
            let scans = next.into_iter().map(|id| self.scan(id));
            best = cheapest(scans.flat_map(|it| [self.join(&best, &it), self.join(&it, &best)]));
        }
        best.1
    }

    pub fn rows(&self, set: Set) -> f64 {
        let corrections = self.action.row_corrections.iter();
        let corrections = corrections.filter(|it| self.set(&it.relations) == set);
        let rows = corrections.fold(self.counts.estimated(set), |rows, it| match it.mode {
            CorrectionMode::Absolute => it.value,
            CorrectionMode::Add => rows + it.value,
            CorrectionMode::Subtract => rows - it.value,
            CorrectionMode::Multiply => rows * it.value,
        });
        rows.max(1.0)
    }

    fn id(&self, name: &str) -> usize {
        let mut tables = self.counts.query.tables.iter();
        tables.position(|table| table.name == name).expect("the action is valid")
    }

    fn set(&self, names: &[String]) -> Set {
        names.iter().map(|name| self.id(name)).collect()
    }

    fn is_on(&self, setting: &str) -> bool {
        self.action.settings.get(setting).is_none_or(|value| value.to_string() != "off")
    }

    /// Like PostgreSQL's, the planner overrates the cost of an index on data that is in memory.
    fn cost(&self, node: &Tree, is_allowed: bool) -> f64 {
        let setting = self.action.settings.get("random_page_cost").map(SettingValue::to_string);
        let random = setting.and_then(|it| it.parse().ok()).unwrap_or(4.0);
        let penalty = if is_allowed { 0.0 } else { PENALTY };
        penalty + node.own_cost(self.counts, &|set| self.rows(set), random)
    }

    fn in_order(&self, order: &JoinTree) -> Costed {
        match order {
            JoinTree::Relation(name) => self.scan(self.id(name)),
            JoinTree::Join { probe, build } => {
                self.join(&self.in_order(probe), &self.in_order(build))
            }
        }
    }

    fn allows_scan(&self, id: usize, method: ScanMethod, index: Option<&str>) -> bool {
        match self.action.scans.iter().find(|it| self.id(&it.relation) == id) {
            Some(choice) => {
                let is_named = choice.indexes.iter().any(|it| Some(it.as_str()) == index);
                choice.allowed().contains(&method) && (is_named || choice.indexes.is_empty())
            }
            None => self.is_on(match method {
                ScanMethod::Seq => "enable_seqscan",
                ScanMethod::Bitmap => "enable_bitmapscan",
                _ => "enable_indexscan",
            }),
        }
    }

    fn scan(&self, id: usize) -> Costed {
        let table = &self.counts.query.tables[id];
        let mut paths = vec![(ScanMethod::Seq, None)];
        if table.has_filter_index {
            paths.extend([ScanMethod::Index, ScanMethod::Bitmap].map(|it| (it, Some(FILTER))));
        }
        let indexed = table.keys.iter().filter(|key| key.is_indexed);
        paths.extend(indexed.map(|key| (ScanMethod::Index, Some(key.name))));
        cheapest(paths.into_iter().map(|(method, index)| {
            let scan = Tree::Scan { id, method, index };
            (self.cost(&scan, self.allows_scan(id, method, index)), Rc::new(scan))
        }))
    }

    fn join(&self, probe: &Costed, build: &Costed) -> Costed {
        let set = probe.1.set() | build.1.set();
        let choice = self.action.joins.iter().find(|it| self.set(&it.relations) == set);
        let allows = |method| match choice.filter(|it| it.allowed() != JoinMethod::ALL) {
            Some(choice) => choice.allowed().contains(&method),
            None => self.is_on(match method {
                JoinMethod::Hash => "enable_hashjoin",
                JoinMethod::Merge => "enable_mergejoin",
                JoinMethod::NestLoop => "enable_nestloop",
            }),
        };
        let may_memoize = choice.and_then(|it| it.memoize).unwrap_or(self.is_on("enable_memoize"));
        let join = |method, build: &Costed, memoizes, is_allowed| {
            let tree =
                Tree::Join { method, probe: probe.1.clone(), build: build.1.clone(), memoizes };
            (probe.0 + build.0 + self.cost(&tree, is_allowed && allows(method)), Rc::new(tree))
        };
        let mut joins = JoinMethod::ALL.map(|method| join(method, build, false, true)).to_vec();
        if let Some(id) = build.1.set().only() {
            let table = &self.counts.query.tables[id];
            let keys =
                self.counts.shared_keys(id, probe.1.set()).filter_map(|it| table.key_named(it));
            for key in keys.filter(|key| key.is_indexed) {
                let (method, index) = (ScanMethod::Index, Some(key.name));
                let lookup = (0.0, Rc::new(Tree::Scan { id, method, index }));
                let is_allowed = self.allows_scan(id, method, index);
                joins.push(join(JoinMethod::NestLoop, &lookup, false, is_allowed));
                joins.push(join(JoinMethod::NestLoop, &lookup, true, is_allowed && may_memoize));
            }
        }
        cheapest(joins)
    }
}

fn cheapest<T>(choices: impl IntoIterator<Item = (f64, T)>) -> (f64, T) {
    choices.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("the tables are connected")
}
