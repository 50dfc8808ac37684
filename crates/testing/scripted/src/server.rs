//! Plans and runs the declared queries on the fake clock, and writes each run into the trace.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use planwright_base::problem::Problem;
use planwright_model::backend::{Abilities, Backend, BackendError, Environment, RowSink, Variant};
use planwright_model::clock::Clock;
use planwright_model::facts::Portion;
use planwright_model::fix::Kinds;
use planwright_model::statement::Sample;
use planwright_plan::action::PlanAction;
use planwright_plan::tree::{Buffers, Plan};
use planwright_proof::Options;
use planwright_proof::episode::Episode;
use planwright_proof::journal::Journal;
use planwright_proof::options::{Deadlines, from_ms, ms};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::cardinality::Cardinality;
use crate::explain::Explainer;
use crate::facts;
use crate::planner::{Planner, Tree};
use crate::query::{Effect, NULL, Query, parameter};
use crate::trace::{Trace, number};

/// Sending one row of keys to the tuner.
const KEY_ROW_MS: f64 = 0.0002;

pub struct Scripted {
    pub trace: Trace,
    /// The defaults of `tune`, with the trace's clock and a fixed seed.
    pub options: Options,
    /// Each run's time is multiplied by e to a random power up to this, either way.
    pub noise: f64,
    pub abilities: Abilities,
    pub(crate) environment: Environment,
    pub(crate) queries: Vec<Query>,
    /// By the hints that they were compiled to, so that no hint need be parsed.
    pub(crate) actions: RefCell<HashMap<String, PlanAction>>,
    counts: HashMap<(usize, usize), Rc<Cardinality>>,
    rng: StdRng,
}

/// A plan of one query, for one value of `$1`.
pub(crate) struct Prepared {
    pub plan: Plan,
    tree: Rc<Tree>,
    counts: Rc<Cardinality>,
    effects: Vec<Effect>,
    text: String,
}

impl Scripted {
    pub fn new(queries: impl IntoIterator<Item = Query>) -> Scripted {
        let trace = Trace::new();
        let options = Options {
            budget: 40,
            time: Duration::from_secs(30 * 60),
            timeout: Duration::from_secs(30),
            allow_parallel: false,
            lock_unverified: false,
            min_pairs: 0,
            without: None,
            fixes: Kinds::STEERING,
            clock: trace.clock,
            seed: Some(0),
        };
        Scripted {
            trace,
            options,
            noise: 0.0,
            abilities: facts::abilities(),
            environment: Environment { backend: "scripted".to_owned(), ..Environment::default() },
            queries: queries.into_iter().collect(),
            actions: RefCell::new([Default::default()].into()),
            counts: HashMap::new(),
            rng: StdRng::seed_from_u64(0),
        }
    }

    /// Measures the default plan of the query with this name, and hands the episode to `work`.
    pub fn episode<T>(&mut self, name: &str, work: impl FnOnce(&mut Episode) -> T) -> T {
        let query = self.queries.iter().find(|query| query.name == name);
        let statement = &query.expect("the query is declared").statement();
        let (options, clock) = (self.options, self.trace.clock);
        let (folder, watcher) = (&mut self.trace.clone(), &mut self.trace.clone());
        let journal = &mut Journal { statement, task: "", folder, watcher };
        let end = clock.now() + options.time;
        let deadlines = Deadlines { search: end, turn: None, workload: end, clock };
        let mut session = self.open(statement).unwrap();
        work(&mut Episode::start(&mut *session, journal, options, deadlines).unwrap())
    }

    pub(crate) fn counts(&mut self, query: usize, parameter: usize) -> Rc<Cardinality> {
        let new = || Rc::new(Cardinality::new(self.queries[query].clone(), parameter));
        self.counts.entry((query, parameter)).or_insert_with(new).clone()
    }

    /// Takes no time. With `has_run`, the plan has its true rows.
    pub(crate) fn prepare(
        &mut self,
        query: usize,
        variant: &Variant,
        sample: &Sample,
        has_run: bool,
    ) -> Prepared {
        let counts = self.counts(query, parameter(sample));
        let action = &self.actions.borrow()[&variant.hint];
        let planner = Planner { counts: &counts, action };
        let tree = planner.plan();
        let plan = Plan {
            root: Explainer { planner, has_run }.root(&tree),
            jit: false,
            buffers: has_run.then_some(Buffers { hits: 100, reads: 0 }),
            planning_ms: counts.query.planning_ms,
        };
        let mut text = tree.text(&counts);
        self.trace.name_plan(&plan, &text);
        variant.changes.iter().for_each(|change| text += &format!(" after {}", change.sql()));
        let effects = counts.query.effects(&text, counts.parameter);
        if !sample.is_empty() {
            text += &format!(" with {}", counts.parameter);
        }
        Prepared { plan, tree, counts, effects, text }
    }

    /// Lets the time pass, up to the limit. `None` if that is too short.
    pub(crate) fn spend(&self, time_ms: f64, limit: Duration) -> Option<Duration> {
        let time = from_ms(time_ms);
        self.trace.clock.advance(time.min(limit));
        (time <= limit).then_some(time)
    }

    pub(crate) fn run(
        &mut self,
        verb: &str,
        prepared: &Prepared,
        limit: Duration,
    ) -> Result<Option<Duration>, BackendError> {
        let Prepared { tree, counts, effects, text, plan } = prepared;
        if effects.iter().any(|effect| matches!(effect, Effect::Fails)) {
            self.trace.call(format!("{verb} {text}: fails"));
            let problem = Problem::new("division by zero", "mend the statement");
            return Err(problem.into());
        }
        let scripted = effects.iter().find_map(|effect| match effect {
            Effect::TakesMs(ms) => Some(*ms),
            _ => None,
        });
        let modelled = || plan.planning_ms + counts.query.slowdown * tree.true_ms(counts);
        let noise = (self.noise * self.rng.random_range(-1.0..1.0)).exp();
        let time = self.spend(noise * scripted.unwrap_or_else(modelled), limit);
        let end = if time.is_some() { "" } else { "cut off at " };
        self.trace.call(format!("{verb} {text}: {end}{} ms", number(ms(time.unwrap_or(limit)))));
        Ok(time)
    }

    /// A sample takes evenly spaced rows.
    pub(crate) fn read_keys(
        &mut self,
        counts: &Cardinality,
        relation: usize,
        portion: Portion,
        limit: Duration,
        sink: &mut dyn RowSink,
    ) -> bool {
        let table = &counts.query.tables[relation];
        // Multiples of the golden ratio spread evenly, and keep in step with no key.
        let is_drawn = |row: &usize| (*row as f64 * 0.618_033_988_749_895).fract() < portion.share;
        let rows: Vec<usize> =
            table.kept(counts.parameter).filter(is_drawn).take(portion.max_rows).collect();
        let is_in_time = self.spend(KEY_ROW_MS * rows.len() as f64, limit).is_some();
        self.trace.call(format!(
            "read keys of {} (share {}, at most {} rows and {} ms): {}",
            table.name,
            number(portion.share),
            portion.max_rows,
            number(ms(limit)),
            if is_in_time { format!("{} rows", rows.len()) } else { "cut off".to_owned() },
        ));
        sink.begin(&vec![false; table.keys.len()]);
        for row in rows.into_iter().filter(|_| is_in_time) {
            let values =
                table.keys.iter().map(|key| Some((key.value)(row)).filter(|&it| it != NULL));
            let values: Vec<_> = values.map(|it| it.map(|it| (it as u64).to_le_bytes())).collect();
            sink.row(&values.iter().map(|it| it.as_ref().map(|it| &it[..])).collect::<Vec<_>>());
        }
        is_in_time
    }
}

impl Prepared {
    /// The count, unless a rule gives other rows.
    pub fn send_rows(&self, sink: &mut dyn RowSink) {
        let scripted = self.effects.iter().find_map(|effect| match effect {
            Effect::Returns(rows) => Some(*rows),
            _ => None,
        });
        let count = self.counts.actual(self.counts.all()).to_string();
        let count = [count.as_str()];
        let rows = scripted.unwrap_or(&count);
        sink.begin(&[rows.first().is_some_and(|row| row.contains('.'))]);
        rows.iter().for_each(|row| sink.row(&[Some(row.as_bytes())]));
    }
}
