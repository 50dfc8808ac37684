//! Tries one seed: makes its schema, data and statement, and judges the statement's rewrites.

use std::collections::BTreeSet;

use itertools::Itertools;
use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_rewrite::{Candidate, Declined, Rewriter};
use planwright_testbed::Database;
use rand::prelude::*;

use crate::catalog::Catalog;
use crate::data::Data;
use crate::judge::{Judge, Verdict, random_settings};
use crate::schema::Schema;
use crate::statement::Statement;
use crate::tally::Tally;
use crate::template::Templates;

/// Neighbouring seeds share a schema and its rows, which take longer to make than a statement.
const SEEDS_A_SCHEMA: u64 = 100;
const SEEDS_A_DATA_SET: u64 = 10;

/// The chance of a second step, and then of a third.
const CHAIN_ODDS: f64 = 0.3;
/// How many rewrites of each rule are run at each step.
const MAX_REWRITES: usize = 3;
/// The share of rewrites that are run in the user's spelling.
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

    /// `spoil` may change each rewrite's text before it is judged.
    pub fn run(&mut self, seed: u64, spoil: fn(String) -> String) {
        self.prepare(seed);
        let mut rng = StdRng::seed_from_u64(seed);
        let file = self.files.choose(&mut rng).expect("no template has such a name").clone();
        let statement = Statement::generate(&self.templates, &file, &mut rng);
        let Statement { sql, values } = &statement;
        let expected = match self.judge.run(sql, values) {
            Ok(rows) => rows,
            Err(error) => {
                let why = match self.is_verbose {
                    true => format!("fail, from {file}: {}", error.split('"').step_by(2).join("_")),
                    false => "are rejected by the server, or fail".to_owned(),
                };
                return self.tally.skip(why, sql);
            }
        };
        let rewriter = match Rewriter::new(&mut self.catalog, sql).unwrap() {
            Ok(rewriter) => rewriter,
            Err(Declined(why)) => return self.tally.skip(format!("are declined: {why}"), sql),
        };
        self.tally.statements += 1;
        let (mut fired, mut from) = (BTreeSet::new(), Some(rewriter.original()));
        for _ in 0..3 {
            let Some(last) = from.take() else { break };
            let mut found = rewriter.expand(&mut self.catalog, &last).unwrap();
            found.shuffle(&mut rng);
            let (mut tried, mut sound) = (Vec::new(), Vec::new());
            for candidate in found {
                let rule = candidate.rewrite.steps.last().unwrap().rule.clone();
                tried.push(rule.clone());
                if tried.iter().filter(|it| **it == rule).count() > MAX_REWRITES {
                    continue;
                }
                let Some(text) = self.accepted(&rewriter, &candidate, &mut rng).map(spoil) else {
                    self.tally.rule(&rule).rejected += 1;
                    if self.is_verbose {
                        println!(
                            "-- seed {seed}, {rule}: rejected\n{sql}\n{}\n",
                            candidate.rewrite.sql
                        );
                    }
                    continue;
                };
                let data = &self.data.as_ref().unwrap().1;
                let verdict = self.judge.compare(data, &statement, &expected, &text);
                let counts = self.tally.rule(&rule);
                counts.compared += 1;
                if fired.insert(rule.clone()) {
                    counts.fired += 1;
                    counts.with_rows += u64::from(!expected.is_empty());
                }
                match verdict {
                    Verdict::Same => sound.push(candidate),
                    Verdict::Undetermined(kind) => {
                        counts.undetermined += 1;
                        if self.is_verbose {
                            println!("-- seed {seed}, {rule}: {kind:?} not fixed\n{sql}\n{text}\n");
                        }
                    }
                    Verdict::Different(kind, found) => {
                        counts.different += 1;
                        let steps = candidate.rewrite.steps.iter().map(|it| &it.rule).join(", ");
                        let values = serde_json::to_string(values).unwrap();
                        return self.tally.differences.push(format!(
                            "-- DIFFERENCE ({kind:?}) at seed {seed}, from {file}, after {steps}\n\
                             -- params: {values}\n{sql};\n-- gives {expected:?}\n{text};\n-- gives {found:?}\n{}",
                            self.setup()
                        ));
                    }
                }
            }
            from = sound.into_iter().choose(&mut rng).filter(|_| rng.random_bool(CHAIN_ODDS));
        }
    }

    fn accepted(
        &mut self,
        rewriter: &Rewriter,
        it: &Candidate,
        rng: &mut StdRng,
    ) -> Option<String> {
        if rng.random_bool(FINISH_ODDS) {
            return rewriter.finish(&mut self.catalog, it).unwrap().map(|it| it.sql);
        }
        rewriter
            .accepts(&mut self.catalog, &it.rewrite.sql)
            .unwrap()
            .then(|| it.rewrite.sql.clone())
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
