//! Tries one seed: makes its schema, data and statement, and judges the statement's rewrites.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_model::rewrite::Rewrite;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_rewrite::{Candidate, Declined, KeySize, Rewriter, Sizes};
use planwright_testbed::Database;
use rand::prelude::*;

use crate::catalog::Catalog;
use crate::data::{Data, Row};
use crate::judge::{Judge, Verdict, random_settings};
use crate::schema::Schema;
use crate::statement::Statement;
use crate::tally::Tally;
use crate::template::Templates;

/// Neighbouring seeds share a schema and its rows, which take longer to make than a statement.
const SEEDS_A_SCHEMA: u64 = 100;
const SEEDS_A_DATA_SET: u64 = 10;

const MAX_STEPS: usize = 3;
/// The chance of each further step.
const CHAIN_ODDS: f64 = 0.3;
/// How many rewrites of each rule are run at each step.
const MAX_REWRITES: usize = 3;
/// The share of statements whose rewrites are run in the user's spelling.
const FINISH_ODDS: f64 = 0.05;
/// The share of rewrites that are also run on rows that obey only the constraints that they record.
const BARE_ODDS: f64 = 0.08;

pub struct Trials {
    templates: Templates,
    files: Vec<String>,
    catalog: Catalog,
    judge: Judge,
    /// Its tables have no constraints.
    bare_judge: Judge,
    /// With its seed.
    schema: Option<(u64, Schema)>,
    data_seed: Option<u64>,
    pub tally: Tally,
    /// Whether to print every rewrite that is not plainly the same.
    pub is_verbose: bool,
    /// Changes each rewrite before it is run, to show that a wrong one is caught.
    pub spoil: fn(&mut Rewrite),
}

struct Case {
    seed: u64,
    /// Of its template.
    file: String,
    statement: Statement,
    expected: Vec<Row>,
    rewriter: Rewriter,
    fired: BTreeSet<String>,
}

/// The tables are too small for a rule to see a gain, and no size may make a rewrite wrong.
struct AnySizes(StdRng);

impl Sizes for AnySizes {
    fn rows(&mut self, aliases: &[&str]) -> Option<f64> {
        Some(10_f64.powf(aliases.len() as f64 + self.0.random_range(3.0..6.0)))
    }

    fn key(&mut self, _: &[&str], _: &str, _: &str) -> Option<KeySize> {
        Some(KeySize { non_null_share: 1.0, distinct: 10_f64.powf(self.0.random_range(0.0..4.0)) })
    }
}

fn connect(db: &Database) -> (Target, Connection) {
    let (folder, port) = (db.server.folder.display(), db.server.port);
    let socket = format!("host={folder} port={port} user=postgres dbname={}", db.name);
    let target = Target::parse(&socket).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    (target, connection)
}

impl Trials {
    /// It uses the template files whose names contain one of `wanted`.
    pub fn new(db: &Database, wanted: &[&str]) -> Trials {
        let templates = Templates::read();
        let files = templates.names().filter(|name| wanted.iter().any(|it| name.contains(it)));
        let (target, connection) = connect(db);
        let server = Postgres::new(connection, target, Config::default(), Default::default());
        Trials {
            files: files.map(str::to_owned).collect(),
            templates,
            catalog: Catalog::new(server.unwrap(), connect(db).1),
            judge: Judge::new(connect(db).1, "public"),
            bare_judge: Judge::new(connect(db).1, "bare"),
            schema: None,
            data_seed: None,
            tally: Tally::default(),
            is_verbose: false,
            spoil: |_| (),
        }
    }

    fn prepare(&mut self, seed: u64) {
        let (schema_seed, data_seed) = (seed / SEEDS_A_SCHEMA, seed / SEEDS_A_DATA_SET);
        if self.schema.as_ref().is_none_or(|it| it.0 != schema_seed) {
            let mut rng = StdRng::seed_from_u64(!schema_seed);
            let view = self.templates.expand("shared", "@view", &mut rng).0;
            let schema = Schema::generate(&view, &mut rng);
            self.judge.create(&schema);
            self.catalog.forget_schema(schema_seed);
            self.schema = Some((schema_seed, schema));
        }
        if self.data_seed.replace(data_seed) != Some(data_seed) {
            let mut rng = StdRng::seed_from_u64(data_seed.reverse_bits());
            let data = Data::generate(&self.schema.as_ref().unwrap().1, &mut rng);
            self.judge.load(data);
            self.judge.set(if rng.random() { random_settings(&mut rng) } else { String::new() });
        }
    }

    pub fn run(&mut self, seed: u64) {
        self.prepare(seed);
        let mut rng = StdRng::seed_from_u64(seed);
        let file = self.files.choose(&mut rng).expect("no template has such a name").clone();
        let statement = Statement::generate(&self.templates, &file, &mut rng);
        let sql = &statement.sql;
        let expected = match self.judge.run(sql, &statement.values) {
            Ok(rows) => rows,
            Err(error) if self.is_verbose => {
                let error = error.split('"').step_by(2).join("_");
                return self.tally.skip(format!("fail, from {file}: {error}"), sql);
            }
            Err(_) => return self.tally.skip("are rejected by the server, or fail".into(), sql),
        };
        self.catalog.compares_trees = rng.random_bool(FINISH_ODDS);
        let rewriter = match Rewriter::new(&mut self.catalog, sql).unwrap() {
            Ok(rewriter) => rewriter.replacing_hints(true),
            Err(Declined(why)) => return self.tally.skip(format!("are declined: {why}"), sql),
        };
        self.tally.statements += 1;
        let mut from = rewriter.original();
        let mut case = Case { seed, file, statement, expected, rewriter, fired: BTreeSet::new() };
        for _ in 0..MAX_STEPS {
            let mut sizes = AnySizes(StdRng::seed_from_u64(seed));
            let found = case.rewriter.expand_with_sizes(&mut self.catalog, &mut sizes, &from);
            let mut found = found.unwrap();
            found.iter_mut().for_each(|it| (self.spoil)(&mut it.rewrite));
            found.shuffle(&mut rng);
            let by_rule = found.into_iter().into_group_map_by(|it| last_rule(it).to_owned());
            let by_rule = by_rule.into_iter().sorted_by(|one, two| one.0.cmp(&two.0));
            let tried = by_rule.flat_map(|it| it.1.into_iter().take(MAX_REWRITES));
            let sound = tried.filter(|it| self.is_same(&mut case, it, &mut rng));
            match sound.collect_vec().choose(&mut rng) {
                Some(next) if rng.random_bool(CHAIN_ODDS) => from = next.clone(),
                _ => break,
            }
        }
    }

    /// Runs the rewrite, and counts what came of it.
    fn is_same(&mut self, case: &mut Case, candidate: &Candidate, rng: &mut StdRng) -> bool {
        let (rule, printed) = (last_rule(candidate), &candidate.rewrite.sql);
        let (seed, statement, rewriter) = (case.seed, &case.statement, &case.rewriter);
        let text = match self.catalog.compares_trees {
            true => rewriter.finish(&mut self.catalog, candidate).unwrap().map(|it| it.sql),
            false => rewriter.accepts(&mut self.catalog, printed).unwrap().then(|| printed.clone()),
        };
        let Statement { sql, values } = statement;
        let note = |what: &str| {
            if self.is_verbose {
                println!("-- seed {seed}, {rule}: {what}\n{sql}\n{printed}\n");
            }
        };
        let counts = self.tally.rule(rule);
        let Some(text) = text else {
            counts.rejected += 1;
            note("rejected");
            return false;
        };
        counts.compared += 1;
        if case.fired.insert(rule.to_owned()) {
            counts.fired += 1;
            counts.with_rows += u64::from(!case.expected.is_empty());
        }
        let (mut judge, mut expected) = (&mut self.judge, case.expected.clone());
        let mut verdict = judge.compare(statement, &expected, &text);
        if verdict == Verdict::Same && rng.random_bool(BARE_ODDS) {
            let schema = self.schema.as_ref().unwrap().1.with_only(&candidate.rewrite.rests_on);
            judge = &mut self.bare_judge;
            judge.create(&schema);
            judge.load(Data::generate(&schema, rng));
            // Only a declared key lets a statement group by it and show the table's other columns.
            if let (Ok(rows), true) = (judge.run(sql, values), judge.accepts(&text)) {
                verdict = judge.compare(statement, &rows, &text);
                expected = rows;
            }
        }
        match verdict {
            Verdict::Same => return true,
            Verdict::Different(..) if self.catalog.declines(sql) => counts.rejected += 1,
            Verdict::Undetermined(kind) => {
                counts.undetermined += 1;
                note(&format!("{kind:?} unfixed"));
            }
            Verdict::Different(kind, found) => {
                counts.different += 1;
                let steps = candidate.rewrite.steps.iter().map(|it| &it.rule).join(", ");
                let rests_on = candidate.rewrite.rests_on.iter().join(", ");
                self.tally.differences.push(format!(
                    "-- DIFFERENCE ({kind:?}) at seed {seed}, from {}, after {steps}, resting on [{rests_on}]\n\
                     -- params: {}\n{sql};\n-- gives {expected:?}\n{text};\n-- gives {found:?}\n-- setup\n{}\n",
                    case.file,
                    serde_json::to_string(values).unwrap(),
                    judge.setup()
                ));
            }
        }
        false
    }
}

fn last_rule(candidate: &Candidate) -> &str {
    &candidate.rewrite.steps.last().unwrap().rule
}
