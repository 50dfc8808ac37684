//! Tries one seed: makes its schema, data and statement, and judges the statement's rewrites.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_rewrite::{Candidate, Declined, Rewriter};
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

pub struct Trials {
    templates: Templates,
    files: Vec<String>,
    catalog: Catalog,
    judge: Judge,
    /// Each with its seed.
    schema: Option<(u64, Schema)>,
    data: Option<(u64, Data)>,
    pub tally: Tally,
    /// Whether to print every rewrite that is not plainly the same.
    pub is_verbose: bool,
    /// Changes each rewrite's text before it is run, to show that a wrong one is caught.
    pub spoil: fn(String) -> String,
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
            judge: Judge::new(connect(db).1),
            schema: None,
            data: None,
            tally: Tally::default(),
            is_verbose: false,
            spoil: |sql| sql,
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
        if self.data.as_ref().is_none_or(|it| it.0 != data_seed) {
            let mut rng = StdRng::seed_from_u64(data_seed.reverse_bits());
            let data = Data::generate(&self.schema.as_ref().unwrap().1, &mut rng);
            self.judge.load(&data);
            self.judge.set(if rng.random() { random_settings(&mut rng) } else { String::new() });
            self.data = Some((data_seed, data));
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
            Ok(rewriter) => rewriter,
            Err(Declined(why)) => return self.tally.skip(format!("are declined: {why}"), sql),
        };
        self.tally.statements += 1;
        let mut from = rewriter.original();
        let mut case = Case { seed, file, statement, expected, rewriter, fired: BTreeSet::new() };
        for _ in 0..MAX_STEPS {
            let mut found = case.rewriter.expand(&mut self.catalog, &from).unwrap();
            found.shuffle(&mut rng);
            let by_rule = found.into_iter().into_group_map_by(|it| last_rule(it).to_owned());
            let by_rule = by_rule.into_iter().sorted_by(|one, two| one.0.cmp(&two.0));
            let tried = by_rule.flat_map(|it| it.1.into_iter().take(MAX_REWRITES));
            let sound = tried.filter(|it| self.is_same(&mut case, it));
            match sound.collect_vec().choose(&mut rng) {
                Some(next) if rng.random_bool(CHAIN_ODDS) => from = next.clone(),
                _ => break,
            }
        }
    }

    /// Runs the rewrite, and counts what came of it.
    fn is_same(&mut self, case: &mut Case, candidate: &Candidate) -> bool {
        let (rule, printed) = (last_rule(candidate), &candidate.rewrite.sql);
        let (seed, sql, rewriter) = (case.seed, &case.statement.sql, &case.rewriter);
        let text = match self.catalog.compares_trees {
            true => rewriter.finish(&mut self.catalog, candidate).unwrap().map(|it| it.sql),
            false => rewriter.accepts(&mut self.catalog, printed).unwrap().then(|| printed.clone()),
        };
        let note = |what: &str| {
            if self.is_verbose {
                println!("-- seed {seed}, {rule}: {what}\n{sql}\n{printed}\n");
            }
        };
        let counts = self.tally.rule(rule);
        let Some(text) = text.map(self.spoil) else {
            counts.rejected += 1;
            note("rejected");
            return false;
        };
        counts.compared += 1;
        if case.fired.insert(rule.to_owned()) {
            counts.fired += 1;
            counts.with_rows += u64::from(!case.expected.is_empty());
        }
        let data = &self.data.as_ref().unwrap().1;
        match self.judge.compare(data, &case.statement, &case.expected, &text) {
            Verdict::Same => return true,
            Verdict::Undetermined(kind) => {
                counts.undetermined += 1;
                note(&format!("{kind:?} unfixed"));
            }
            Verdict::Different(kind, found) => {
                counts.different += 1;
                let Case { file, expected, statement, .. } = &*case;
                let steps = candidate.rewrite.steps.iter().map(|it| &it.rule).join(", ");
                let values = serde_json::to_string(&statement.values).unwrap();
                self.tally.differences.push(format!(
                    "-- DIFFERENCE ({kind:?}) at seed {seed}, from {file}, after {steps}\n\
                     -- params: {values}\n{sql};\n-- gives {expected:?}\n{text};\n-- gives {found:?}\n{}",
                    self.setup()
                ));
            }
        }
        false
    }

    fn setup(&self) -> String {
        let (schema, data) = (&self.schema.as_ref().unwrap().1, &self.data.as_ref().unwrap().1);
        format!(
            "-- setup\n{}SET session_replication_role = replica; SET TimeZone = '{}'; {}\n{}",
            schema.sql,
            data.zone,
            self.judge.settings,
            data.inserts()
        )
    }
}

fn last_rule(candidate: &Candidate) -> &str {
    &candidate.rewrite.steps.last().unwrap().rule
}
