//! Adds up the work of a plan that the backend made, with our counts in place of its estimates.

use planwright_model::work::{Prices, Work};
use planwright_plan::action::{JoinMethod, ScanMethod};
use planwright_plan::enumerate::Set;
use planwright_plan::tree::{Kind, Node, Plan, Step};

use super::operators::{self, Side};
use super::place::{Place, Places, places};
use crate::counts::{Count, Counts, stable_hash};

/// What a parallel worker adds, as a share of one process.
const WORKER_ADDS: f64 = 0.5;

#[derive(Debug, Clone, Default)]
pub struct Tally(pub Vec<Charge>);

#[derive(Debug, Clone, Copy)]
pub struct Charge {
    /// Equal where two plans have the same operator on the same rows.
    pub operator: u64,
    pub relations: Set,
    pub work: Work,
    pub amount: f64,
    /// The standard error of the amount's logarithm.
    pub doubt: f64,
}

impl Tally {
    /// With every table and join `growth` times its size.
    pub fn of(plan: &Plan, counts: &mut Counts, growth: f64) -> Tally {
        let places = places(&counts.shape.graph, plan);
        let mut walk = Walk { counts, places, growth, charges: Vec::new() };
        let start = Context { runs: 1.0, drawn: 1.0, doubt: 0.0, outer: None };
        walk.node(&plan.root, start);
        let rows = walk.rows(&plan.root, None);
        let compiled = f64::from(u8::from(plan.jit));
        let fixed = [(Work::Statement, 1.0), (Work::Send, rows.rows), (Work::Compile, compiled)];
        for work in fixed {
            let doubt = if work.0 == Work::Statement { 0.5 } else { 1.0 };
            walk.charge((work.0 as u64, Set::EMPTY), [work], 1.0, doubt);
        }
        Tally(walk.charges)
    }

    pub fn ms(&self, prices: &Prices) -> f64 {
        self.0.iter().map(|charge| charge.ms(prices)).sum()
    }
}

impl Charge {
    pub fn ms(&self, prices: &Prices) -> f64 {
        self.amount * prices.of(self.work)
    }
}

#[derive(Clone, Copy)]
struct Context {
    /// How often the node runs, less what parallel workers take over.
    runs: f64,
    /// The share of its rows that are asked for.
    drawn: f64,
    doubt: f64,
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
    places: Places,
    growth: f64,
    charges: Vec<Charge>,
}

impl Walk<'_, '_> {
    fn charge<const N: usize>(
        &mut self,
        (operator, relations): (u64, Set),
        work: [(Work, f64); N],
        times: f64,
        doubt: f64,
    ) {
        let charge = |(work, amount): (Work, f64)| Charge {
            operator,
            relations,
            work,
            amount: (amount * times).min(1e30),
            doubt,
        };
        self.charges.extend(work.into_iter().map(charge).filter(|it| it.amount > 0.0));
    }

    fn count(&mut self, set: Set) -> Count {
        let count = self.counts.of(set);
        Count { rows: count.rows * self.growth, ..count }
    }

    fn place(&self, node: &Node) -> Place {
        self.places[&std::ptr::from_ref(node)]
    }

    /// For one run.
    fn rows(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        let Place { subject: set, parameters, portion, .. } = self.place(node);
        match (set, outer.map(|it| (it, self.is_lookup(node, it)))) {
            (Some(set), Some((outer, true))) => {
                let (joined, each) = (self.count(set | outer.set), self.count(outer.set));
                let rows = portion * outer.weight * joined.rows / each.rows.max(1e-3);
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
        self.place(node).parameters.meets(outer.set)
    }

    fn rows_in(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        node.inputs.iter().fold(Count { rows: 0.0, doubt: 0.0 }, |sum, input| {
            let count = self.rows(input, outer);
            Count { rows: sum.rows + count.rows, doubt: sum.doubt.max(count.doubt) }
        })
    }

    /// Keeps the planner's idea of what the step does to its input.
    fn rows_of_step(&mut self, node: &Node, outer: Option<Outer>) -> Count {
        let input = self.rows_in(node, outer);
        let expected_in = node.inputs.iter().map(|it| it.estimated_rows).sum::<f64>().max(1.0);
        let (expected, error) = (node.estimated_rows, input.rows / expected_in);
        let rows = match (&node.kind, node.properties.step) {
            (Kind::Gather { .. }, _) => input.rows,
            (Kind::Limit, _) if expected < expected_in => expected.min(input.rows),
            (_, Step::Aggregate) if expected <= 1.0 => 1.0,
            (_, Step::Aggregate | Step::Group) => {
                (expected * error.max(1.0).sqrt()).min(input.rows)
            }
            _ => expected * error,
        };
        Count { rows, ..input }
    }

    fn node(&mut self, node: &Node, context: Context) {
        let relations = self.place(node).relations;
        let handled = match node.kind {
            Kind::Scan { method, .. } => self.scan(node, method, relations, context),
            Kind::Join(method) if node.inputs.len() == 2 => self.join(node, method, context),
            _ => self.step(node, relations, context),
        };
        for subplan in &node.subplans {
            let runs = if self.place(subplan).parameters.is_empty() {
                1.0
            } else {
                context.runs * handled
            };
            self.node(
                subplan,
                Context { runs, drawn: 1.0, doubt: context.doubt.max(0.7), outer: None },
            );
        }
    }

    /// Like the next two, gives the rows that one run handles.
    fn scan(&mut self, node: &Node, method: ScanMethod, set: Set, context: Context) -> f64 {
        let (shape, terms) = (self.counts.shape.clone(), node.properties.filter_terms);
        let kept = self.rows(node, context.outer);
        let outer = context.outer.filter(|outer| self.is_lookup(node, *outer));
        let name = (stable_hash((&node.label, outer.map(|it| it.set))), set);
        let Some(id) = set.only() else {
            self.charge(name, [(Work::IndexRow, kept.rows)], context.runs * context.drawn, 1.5);
            return kept.rows;
        };
        let (relation, share) =
            (&shape.facts.relations[id], self.place(node).portion * self.growth);
        if method == ScanMethod::Seq {
            let work = operators::whole_scan(relation, terms, kept.rows / share.max(1e-9));
            self.charge(name, work, context.runs * context.drawn * share, context.doubt);
            return kept.rows * context.drawn;
        }
        let used = if let Kind::Scan { indexes, .. } = &node.kind { indexes.first() } else { None };
        let index = relation.indexes.iter().find(|index| Some(&index.name) == used);
        let whole = (relation.table_rows * share).max(kept.rows);
        let (entries, doubt) = match outer {
            _ if !node.properties.seeks => (whole, 0.0),
            _ if terms == 0 => (kept.rows, kept.doubt),
            Some(outer) => {
                let class = index.and_then(|it| it.class).or(shape.shared(outer.set, set).next());
                let lookups = context.runs.max(1.0);
                let all =
                    operators::entries_found(self.counts, id, class, lookups, lookups * kept.rows);
                (all / lookups, kept.doubt.max(0.3))
            }
            // The index finds anything from the rows that are kept to the whole table.
            None => ((whole * kept.rows.max(1.0)).sqrt(), (whole / kept.rows.max(1.0)).ln() / 4.0),
        };
        let drawn = if method == ScanMethod::Bitmap { context.drawn.sqrt() } else { context.drawn };
        let work = operators::index_scan(
            (method, index.map_or(0.5, |it| it.scatter)),
            1.0,
            entries * drawn,
            terms,
        );
        self.charge(name, work, context.runs, context.doubt.hypot(doubt));
        kept.rows * context.drawn
    }

    fn join(&mut self, node: &Node, method: JoinMethod, context: Context) -> f64 {
        let shape = self.counts.shape.clone();
        let sets = self.place(node).sides;
        let class = sets.and_then(|(probe, build)| shape.shared(probe, build).next());
        let (probe_set, build_set) = sets.unwrap_or_default();
        let (probe, build) = (&node.inputs[0], &node.inputs[1]);
        let (given, probed) = (self.rows(node, context.outer), self.rows(probe, context.outer));
        let left = Side::of(self.counts, probe_set, class, probed.rows, probe.properties.width);
        let name = (stable_hash((method as u8, sets)), probe_set | build_set);
        let doubt = context.doubt.hypot(given.doubt.max(probed.doubt));
        let times = context.runs * context.drawn;
        if method == JoinMethod::NestLoop {
            self.node(probe, context);
            let outer = sets.map(|_| Outer { set: probe_set, weight: 1.0 });
            let pairs = left.rows * self.rows(build, outer).rows;
            let work = operators::nested_loop(left.rows, pairs, node.properties.filter_terms);
            self.charge(name, work, times, doubt);
            let doubt = context.doubt.hypot(probed.doubt);
            let inner = Context { runs: times, drawn: 1.0, doubt, outer };
            self.inner_side(build, (name.0, build_set), left, pairs, inner);
            return given.rows * context.drawn;
        }
        let built = self.rows(build, context.outer);
        let right = Side::of(self.counts, build_set, class, built.rows, build.properties.width);
        let doubt = doubt.max(built.doubt);
        if method == JoinMethod::Hash {
            let work = operators::hash_join(left, right, given.rows, shape.facts.hash_bytes);
            self.charge(name, [work[0]], context.runs, doubt);
            self.charge(name, [work[1], work[2], work[3], work[4]], times, doubt);
            self.node(probe, context);
            self.node(build, Context { drawn: 1.0, ..context });
        } else {
            let mut work = operators::merge_join(left, right, given.rows);
            if let Kind::Scan { method, .. } = build.kind {
                let again = operators::index_scan(
                    (method, 0.0),
                    0.0,
                    work[2].1,
                    build.properties.filter_terms,
                );
                self.charge(name, again, times, doubt);
                work[2].1 = 0.0;
            }
            self.charge(name, work, times, doubt);
            // NULLs sort last, and the join ends at the first.
            for (input, side) in [(probe, left), (build, right)] {
                if input.properties.step == Step::Sort {
                    self.sort(input, side, context);
                } else {
                    self.node(input, Context { drawn: context.drawn * side.valued(), ..context });
                }
            }
        }
        given.rows * context.drawn
    }

    /// `context` is for one pass over the outer side.
    fn inner_side(
        &mut self,
        node: &Node,
        (join, set): (u64, Set),
        outer: Side,
        pairs: f64,
        context: Context,
    ) {
        let name = (stable_hash((join, &node.label)), set);
        let each = |runs: f64, rows: f64| {
            let weight =
                if pairs > 0.0 { (rows / runs.max(1e-3)) / (pairs / outer.rows) } else { 1.0 };
            let outer = context.outer.map(|it| Outer { weight, ..it });
            Context { runs: context.runs * runs, outer, ..context }
        };
        if node.kind == Kind::Memoize {
            let inner_rows = if set.is_empty() { pairs } else { self.count(set).rows };
            let (lookups, stored) = operators::misses(outer, pairs, inner_rows);
            let work = operators::memoize(outer, pairs, (lookups, stored));
            self.charge(name, work, context.runs, context.doubt);
            node.inputs.iter().for_each(|input| self.node(input, each(lookups, stored)));
        } else if node.properties.step == Step::Materialize
            && self.place(node).parameters.is_empty()
        {
            self.charge(name, [(Work::Replay, pairs)], context.runs, context.doubt);
            self.node(node, Context { runs: 1.0, doubt: 0.0, outer: None, ..context });
        } else if node.nodes().any(|it| it.properties.seeks) {
            self.node(node, each(outer.keyed, pairs));
        } else if self.counts.shape.facts.has_lookups {
            self.node(node, each(outer.rows, pairs));
        } else {
            self.node(node, Context { outer: None, ..context });
        }
    }

    fn sort(&mut self, node: &Node, input: Side, context: Context) {
        let relations = self.place(node).relations;
        let doubt = context.doubt.hypot(self.rows_in(node, context.outer).doubt);
        let work = operators::sort(input, self.counts.shape.facts.hash_bytes);
        self.charge((stable_hash((&node.label, relations)), relations), work, context.runs, doubt);
        node.inputs.iter().for_each(|input| self.node(input, Context { drawn: 1.0, ..context }));
    }

    fn step(&mut self, node: &Node, relations: Set, context: Context) -> f64 {
        let (given, input) = (self.rows(node, context.outer), self.rows_in(node, context.outer));
        let step = node.properties.step;
        if step == Step::Sort {
            // Under a limit, only the rows that are asked for are kept in order.
            let distinct = input.rows * context.drawn;
            self.sort(
                node,
                Side { distinct, ..Side::plain(input.rows, node.properties.width) },
                context,
            );
            return given.rows;
        }
        let mut below = context;
        if step.reads_all_first() {
            (below.drawn, below.doubt) =
                (1.0, if context.drawn < 1.0 { 0.0 } else { context.doubt });
        }
        let name = (stable_hash((&node.label, relations)), relations);
        let rows = input.rows.max(given.rows);
        let work = match (&node.kind, step) {
            (Kind::Limit, _) => {
                // The rows that it wants may come early or late.
                let share = (given.rows / input.rows.max(1.0)).clamp(1e-9, 1.0);
                below.drawn *= share.powf(0.7);
                below.doubt = context.doubt.hypot((-share.ln() / 3.0).min(1.5));
                (Work::Replay, given.rows)
            }
            (Kind::Gather { workers }, _) => {
                self.charge(name, [(Work::Launch, 1.0)], context.runs, 0.7);
                below.runs /= 1.0 + WORKER_ADDS * f64::from(*workers);
                (Work::Step, rows)
            }
            (_, Step::Hash) => (Work::Step, 0.0),
            (_, Step::Materialize) => (Work::Store, rows),
            (_, Step::Aggregate) if node.estimated_rows <= 1.0 => (Work::Accumulate, rows),
            (_, Step::Aggregate) => (Work::Step, 2.0 * rows + 3.0 * given.rows),
            _ => (Work::Step, rows),
        };
        self.charge(name, [work], context.runs * below.drawn, below.doubt.hypot(input.doubt));
        node.inputs.iter().for_each(|input| self.node(input, below));
        given.rows * context.drawn
    }
}
