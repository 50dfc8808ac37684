//! Adds up the work of a plan that the backend made, with our counts in place of its estimates.

use std::hash::Hash;

use hashbrown::HashMap;
use planwright_model::work::{Prices, Work};
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::enumerate::Set;
use planwright_plan::tree::{Kind, Node, Plan, Step};

use super::node_sets::{self, NodeSets};
use super::operators::{self, Amounts, Input, Lookups};
use crate::counts::{Count, Counts, MAX_ROWS, stable_hash};

// The values are guesses. The fitted prices make up for part of their error.

/// What a parallel worker adds, as a share of one process. It competes for cores, and passes rows on.
const WORKER_ADDS: f64 = 0.5;
/// A limit that keeps a share of the rows reads that share to this power. With matches spread evenly
/// it would be 1, but they often cluster late.
const LIMIT_EXPONENT: f64 = 0.7;
/// About a page of results.
const USUAL_LIMIT: f64 = 50.0;
/// Under a limit, a bitmap scan still reads all of its index, so it saves less.
const BITMAP_LIMIT_EXPONENT: f64 = 0.5;
/// Groups grow more slowly than rows do, since further rows mostly fall into known groups.
const GROUPS_EXPONENT: f64 = 0.5;
/// Hashed grouping, in plain steps: a row is hashed and added, and a group made, finished and given.
const STEPS_PER_GROUPED_ROW: f64 = 2.0;
const STEPS_PER_GROUP: f64 = 3.0;
/// For an index whose correlation with its table is not known: halfway.
const UNKNOWN_SCATTER: f64 = 0.5;

// Standard errors of the logarithm of an amount, where more than a row count is uncertain.

/// The round trip depends on the network.
const ROUND_TRIP_ERROR: f64 = 0.5;
/// Sending depends on the rows' width, and compiling on the expressions. The model sees neither.
const SEND_AND_COMPILE_ERROR: f64 = 1.0;
/// Starting workers depends on the server's load.
const LAUNCH_ERROR: f64 = 0.7;
/// A subquery may be cached, or skipped for many rows.
const SUBPLAN_ERROR: f64 = 0.7;
/// Of a table that is not in the join graph, only the planner's estimate of the result is known.
const UNKNOWN_TABLE_ERROR: f64 = 1.5;
/// The index entries that a filter drops after a lookup are inferred, not counted.
const FILTERED_LOOKUP_ERROR: f64 = 0.3;
/// The range from the rows that a scan keeps to its whole table spans this many standard errors.
const ERRORS_IN_INDEX_RANGE: f64 = 4.0;
/// And the range from a limit's rows to its whole input, this many, up to the largest error.
const ERRORS_IN_LIMIT_RANGE: f64 = 3.0;
const MAX_LIMIT_ERROR: f64 = 1.5;

/// These keep divisions and logarithms finite.
const MIN_ROWS: f64 = 1e-3;
const MIN_SHARE: f64 = 1e-9;

#[derive(Debug, Clone, Default)]
pub struct PlanCost {
    pub terms: Vec<CostTerm>,
}

#[derive(Debug, Clone, Copy)]
pub struct CostTerm {
    pub operator: Operator,
    pub work: Work,
    pub amount: f64,
    /// The standard error of the amount's logarithm.
    pub log_std_error: f64,
}

#[derive(Debug, Clone, Copy)]
pub struct Operator {
    /// Equal where two plans have the same operator on the same rows.
    pub id: u64,
    pub relations: Set,
}

impl Operator {
    fn new(kind: impl Hash, relations: Set) -> Operator {
        Operator { id: stable_hash(kind), relations }
    }
}

impl PlanCost {
    /// With every table and join `growth` times its size.
    pub fn of(plan: &Plan, counts: &mut Counts, growth: f64) -> PlanCost {
        let node_sets = node_sets::of(&counts.query.graph, plan);
        let mut walk = Walk { counts, node_sets, growth, terms: Vec::new() };
        let start = Demand { runs: 1.0, fraction: 1.0, error: 0.0, outer: None };
        walk.node(&plan.root, start);
        let rows = walk.rows(&plan.root, None);
        let compiled = f64::from(u8::from(plan.jit));
        let mut fixed = |work: Work, amount, error| {
            walk.charge(Operator::new(work, Set::EMPTY), [(work, amount)], 1.0, error);
        };
        fixed(Work::Statement, 1.0, ROUND_TRIP_ERROR);
        fixed(Work::Send, rows.rows, SEND_AND_COMPILE_ERROR);
        fixed(Work::Compile, compiled, SEND_AND_COMPILE_ERROR);
        PlanCost { terms: walk.terms }
    }

    pub fn ms(&self, prices: &Prices) -> f64 {
        self.terms.iter().map(|term| term.ms(prices)).sum()
    }
}

impl CostTerm {
    pub fn ms(&self, prices: &Prices) -> f64 {
        self.amount * prices.of(self.work)
    }
}

/// What a node is asked for by those above it.
#[derive(Clone, Copy)]
struct Demand {
    /// How often the node runs, less what parallel workers take over.
    runs: f64,
    /// The share of its rows that are asked for.
    fraction: f64,
    /// The standard error of the logarithm of the two together.
    error: f64,
    outer: Option<Outer>,
}

/// The outer side of the nested loop that the node runs in.
#[derive(Clone, Copy)]
struct Outer {
    set: Set,
    /// Each run of the node gives this multiple of its mean rows for one outer row.
    weight: f64,
}

struct Walk<'a, 'k> {
    counts: &'a mut Counts<'k>,
    node_sets: HashMap<*const Node, NodeSets>,
    growth: f64,
    terms: Vec<CostTerm>,
}

impl Walk<'_, '_> {
    /// Adds the work, done so many `times`.
    fn charge<const N: usize>(&mut self, by: Operator, work: Amounts<N>, times: f64, error: f64) {
        let terms = work.into_iter().map(|(work, amount)| {
            let amount = (amount * times).min(MAX_ROWS);
            CostTerm { operator: by, work, amount, log_std_error: error }
        });
        self.terms.extend(terms.filter(|it| it.amount > 0.0));
    }

    fn count(&mut self, set: Set) -> Count {
        let count = self.counts.of(set);
        Count { rows: count.rows * self.growth, ..count }
    }

    fn sets_of(&self, node: &Node) -> NodeSets {
        self.node_sets[&std::ptr::from_ref(node)]
    }

    /// For one run.
    fn rows(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        let NodeSets { subject: set, parameters, portion, .. } = self.sets_of(node);
        match (set, outer.map(|it| (it, self.is_lookup(node, it)))) {
            (Some(set), Some((outer, true))) => {
                let (joined, each) = (self.count(set | outer.set), self.count(outer.set));
                let rows = portion * outer.weight * joined.rows / each.rows.max(MIN_ROWS);
                Count { rows, ..joined }
            }
            (Some(set), _) if parameters.is_empty() => {
                let count = self.count(set);
                Count { rows: count.rows * portion, ..count }
            }
            _ if set.is_some() || node.inputs.is_empty() => Count::guessed(node.estimated_rows),
            _ => self.rows_of_step(node, outer),
        }
    }

    fn is_lookup(&self, node: &Node, outer: Outer) -> bool {
        self.sets_of(node).parameters.meets(outer.set)
    }

    fn rows_in(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        node.inputs.iter().fold(Count { rows: 0.0, log_std_error: 0.0 }, |sum, input| {
            let count = self.rows(input, outer);
            let log_std_error = sum.log_std_error.max(count.log_std_error);
            Count { rows: sum.rows + count.rows, log_std_error }
        })
    }

    /// Scales the planner's estimate for the step by its error on the step's input.
    fn rows_of_step(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        let input = self.rows_in(node, outer);
        let expected_in = node.inputs.iter().map(|it| it.estimated_rows).sum::<f64>().max(1.0);
        let (expected, factor) = (node.estimated_rows, input.rows / expected_in);
        let rows = match (&node.kind, node.properties.step) {
            (Kind::Gather { .. }, _) => input.rows,
            (Kind::Limit, _) if expected < expected_in => expected.min(input.rows),
            // The planner expects no more rows than the limit, so its plan does not show the limit.
            (Kind::Limit, _) => expected.max(USUAL_LIMIT).min(input.rows),
            (_, Step::Aggregate) if expected <= 1.0 => 1.0,
            (_, Step::Aggregate | Step::Group) => {
                (expected * factor.max(1.0).powf(GROUPS_EXPONENT)).min(input.rows)
            }
            _ => expected * factor,
        };
        Count { rows, ..input }
    }

    fn node(&mut self, node: &Node, demand: Demand) {
        let relations = self.sets_of(node).relations;
        let handled = match node.kind {
            Kind::Scan { method, .. } => self.scan(node, method, relations, demand),
            Kind::Join(method) if node.inputs.len() == 2 => self.join(node, method, demand),
            _ => self.step(node, relations, demand),
        };
        for subplan in &node.subplans {
            let is_correlated = !self.sets_of(subplan).parameters.is_empty();
            let runs = if is_correlated { demand.runs * handled } else { 1.0 };
            let error = demand.error.max(SUBPLAN_ERROR);
            self.node(subplan, Demand { runs, fraction: 1.0, error, outer: None });
        }
    }

    /// Like the next two, gives the rows that one run handles.
    fn scan(&mut self, node: &Node, method: ScanMethod, set: Set, demand: Demand) -> f64 {
        let (query, terms) = (self.counts.query.clone(), node.properties.filter_terms);
        let kept = self.rows(node, demand.outer);
        let outer = demand.outer.filter(|outer| self.is_lookup(node, *outer));
        let operator = Operator::new((&node.label, outer.map(|it| it.set)), set);
        let times = demand.runs * demand.fraction;
        let Some(id) = set.only() else {
            self.charge(operator, [(Work::IndexRow, kept.rows)], times, UNKNOWN_TABLE_ERROR);
            return kept.rows;
        };
        let (relation, share) =
            (&query.facts.relations[id], self.sets_of(node).portion * self.growth);
        if method == ScanMethod::Seq {
            let work = operators::whole_scan(relation, terms, kept.rows / share.max(MIN_SHARE));
            self.charge(operator, work, times * share, demand.error);
            return kept.rows * demand.fraction;
        }
        let used = if let Kind::Scan { indexes, .. } = &node.kind { indexes.first() } else { None };
        let index = relation.indexes.iter().find(|index| Some(&index.name) == used);
        let (least, whole) = (kept.rows.max(1.0), (relation.table_rows * share).max(kept.rows));
        let (entries, error) = match outer {
            _ if !node.properties.seeks => (whole, 0.0),
            _ if terms == 0 => (kept.rows, kept.log_std_error),
            Some(outer) => {
                let class = index.and_then(|it| it.class).or(query.shared(outer.set, set).next());
                let count = demand.runs.max(1.0);
                let lookups = Lookups { count, rows: count * kept.rows };
                let all = operators::entries_found(self.counts, id, class, lookups);
                (all / count, kept.log_std_error.max(FILTERED_LOOKUP_ERROR))
            }
            // The index finds anything from the rows that are kept to the whole table.
            None => ((whole * least).sqrt(), (whole / least).ln() / ERRORS_IN_INDEX_RANGE),
        };
        let exponent = if method == ScanMethod::Bitmap { BITMAP_LIMIT_EXPONENT } else { 1.0 };
        let entries = entries * demand.fraction.powf(exponent);
        let scatter = index.map_or(UNKNOWN_SCATTER, |it| it.scatter);
        let work = operators::index_scan(method, scatter, 1.0, entries, terms);
        self.charge(operator, work, demand.runs, demand.error.hypot(error));
        kept.rows * demand.fraction
    }

    fn join(&mut self, node: &Node, method: JoinMethod, demand: Demand) -> f64 {
        let query = self.counts.query.clone();
        let sets = self.sets_of(node).sides;
        let class = sets.and_then(|(probe, build)| query.shared(probe, build).next());
        let (probe_set, build_set) = sets.unwrap_or_default();
        let (probe, build) = (&node.inputs[0], &node.inputs[1]);
        let (given, probed) = (self.rows(node, demand.outer), self.rows(probe, demand.outer));
        let left = Input::of(self.counts, probe_set, class, probed.rows, probe.properties.width);
        let operator = Operator::new((method as u8, sets), probe_set | build_set);
        let error = demand.error.hypot(given.log_std_error.max(probed.log_std_error));
        let times = demand.runs * demand.fraction;
        if method == JoinMethod::NestLoop {
            self.node(probe, demand);
            let outer = sets.map(|_| Outer { set: probe_set, weight: 1.0 });
            let pairs = left.rows * self.rows(build, outer).rows;
            let work = operators::nested_loop(left.rows, pairs, node.properties.filter_terms);
            self.charge(operator, work, times, error);
            let error = demand.error.hypot(probed.log_std_error);
            let inner = Demand { runs: times, fraction: 1.0, error, outer };
            let operator = Operator::new((operator.id, &build.label), build_set);
            self.inner_side(build, operator, left, pairs, inner);
            return given.rows * demand.fraction;
        }
        let built = self.rows(build, demand.outer);
        let right = Input::of(self.counts, build_set, class, built.rows, build.properties.width);
        let error = error.max(built.log_std_error);
        if method == JoinMethod::Hash {
            self.charge(operator, operators::hash_build(right), demand.runs, error);
            let work = operators::hash_probe(left, right, given.rows, query.facts.hash_bytes);
            self.charge(operator, work, times, error);
            self.node(probe, demand);
            self.node(build, Demand { fraction: 1.0, ..demand });
        } else {
            let mut rescanned = operators::rescanned(right, given.rows);
            if let Kind::Scan { method, .. } = build.kind {
                // No buffer holds them, so they come from the index again.
                let terms = build.properties.filter_terms;
                let work = operators::index_scan(method, 0.0, 0.0, rescanned, terms);
                self.charge(operator, work, times, error);
                rescanned = 0.0;
            }
            let work = operators::merge_join(left, right, given.rows, rescanned);
            self.charge(operator, work, times, error);
            // NULLs sort last, and the join ends at the first.
            for (input, side) in [(probe, left), (build, right)] {
                if input.properties.step == Step::Sort {
                    self.sort(input, side, demand);
                } else {
                    let fraction = demand.fraction * side.non_null_share();
                    self.node(input, Demand { fraction, ..demand });
                }
            }
        }
        given.rows * demand.fraction
    }

    /// `demand` is for one pass over the outer side.
    fn inner_side(
        &mut self,
        node: &Node,
        operator: Operator,
        outer: Input,
        pairs: f64,
        demand: Demand,
    ) {
        let set = operator.relations;
        let each = |runs: f64, rows: f64| {
            let weight =
                if pairs > 0.0 { (rows / runs.max(MIN_ROWS)) / (pairs / outer.rows) } else { 1.0 };
            let outer = demand.outer.map(|it| Outer { weight, ..it });
            Demand { runs: demand.runs * runs, outer, ..demand }
        };
        if node.kind == Kind::Memoize {
            let inner_rows = if set.is_empty() { pairs } else { self.count(set).rows };
            let misses = operators::misses(outer, pairs, inner_rows);
            let work = operators::memoize(outer, pairs, misses);
            self.charge(operator, work, demand.runs, demand.error);
            node.inputs.iter().for_each(|input| self.node(input, each(misses.count, misses.rows)));
        } else if node.properties.step == Step::Materialize
            && self.sets_of(node).parameters.is_empty()
        {
            self.charge(operator, [(Work::Replay, pairs)], demand.runs, demand.error);
            self.node(node, Demand { runs: 1.0, error: 0.0, outer: None, ..demand });
        } else if node.nodes().any(|it| it.properties.seeks) {
            self.node(node, each(outer.non_null, pairs));
        } else if self.counts.query.facts.has_lookups {
            self.node(node, each(outer.rows, pairs));
        } else {
            self.node(node, Demand { outer: None, ..demand });
        }
    }

    fn sort(&mut self, node: &Node, input: Input, demand: Demand) {
        let relations = self.sets_of(node).relations;
        let error = demand.error.hypot(self.rows_in(node, demand.outer).log_std_error);
        let work = operators::sort(input, self.counts.query.facts.hash_bytes);
        self.charge(Operator::new((&node.label, relations), relations), work, demand.runs, error);
        node.inputs.iter().for_each(|input| self.node(input, Demand { fraction: 1.0, ..demand }));
    }

    fn step(&mut self, node: &Node, relations: Set, demand: Demand) -> f64 {
        let (given, input) = (self.rows(node, demand.outer), self.rows_in(node, demand.outer));
        let step = node.properties.step;
        if step == Step::Sort {
            // Under a limit, only the rows that are asked for are kept in order.
            let distinct = input.rows * demand.fraction;
            let input = Input { distinct, ..Input::plain(input.rows, node.properties.width) };
            self.sort(node, input, demand);
            return given.rows;
        }
        let mut below = demand;
        if step.reads_all_first() {
            (below.fraction, below.error) =
                (1.0, if demand.fraction < 1.0 { 0.0 } else { demand.error });
        }
        let operator = Operator::new((&node.label, relations), relations);
        let rows = input.rows.max(given.rows);
        let work = match (&node.kind, step) {
            (Kind::Limit, _) => {
                // The rows that it wants may come early or late.
                let share = (given.rows / input.rows.max(1.0)).clamp(MIN_SHARE, 1.0);
                below.fraction *= share.powf(LIMIT_EXPONENT);
                below.error =
                    demand.error.hypot((-share.ln() / ERRORS_IN_LIMIT_RANGE).min(MAX_LIMIT_ERROR));
                (Work::Replay, given.rows)
            }
            (Kind::Gather { workers }, _) => {
                self.charge(operator, [(Work::Launch, 1.0)], demand.runs, LAUNCH_ERROR);
                below.runs /= 1.0 + WORKER_ADDS * f64::from(*workers);
                (Work::Step, rows)
            }
            (_, Step::Hash) => (Work::Step, 0.0),
            (_, Step::Materialize) => (Work::Store, rows),
            (_, Step::Aggregate) if node.estimated_rows <= 1.0 => (Work::Accumulate, rows),
            (_, Step::Aggregate) => {
                (Work::Step, STEPS_PER_GROUPED_ROW * rows + STEPS_PER_GROUP * given.rows)
            }
            _ => (Work::Step, rows),
        };
        let error = below.error.hypot(input.log_std_error);
        self.charge(operator, [work], demand.runs * below.fraction, error);
        node.inputs.iter().for_each(|input| self.node(input, below));
        given.rows * demand.fraction
    }
}
