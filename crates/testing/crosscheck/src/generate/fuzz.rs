//! Runs generated statements on the engine and on DuckDB.

use clap::Args;
use itertools::Itertools;
use planwright_engine::{Engine, Options};
use rand::Rng;

use super::draw::Draw;
use super::grammar::Grammar;
use crate::{Failure, Oracle, Tally, ask, judge, sample_folder, switched_off};

const REWRITES: [&str; 5] = ["addresses", "sealed_integers", "sharing", "proven_ranges", "pruning"];

#[derive(Args)]
pub struct Fuzz {
    /// The first seed. Each seed gives one statement
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// How many statements to run
    #[arg(long, default_value_t = 1000)]
    pub count: usize,
    /// Print each statement before it runs
    #[arg(long)]
    pub show: bool,
}

impl Fuzz {
    /// Prints the tally, and says whether all agree.
    pub fn report(&self) -> bool {
        let tally = self.run();
        println!("{tally}");
        tally.agrees()
    }

    pub fn run(&self) -> Tally {
        let (grammar, folder) = (Grammar::read(), sample_folder());
        let mut oracle = Oracle::on(folder.path());
        let settings = REWRITES.chunks(1).chain([&REWRITES[..], &[]]);
        let engines = settings.map(|off| {
            let options = Options::default()
                .threads(2)
                .rewrites(switched_off(off).expect("names of rewrites"));
            (off.join(","), Engine::open(&folder, options).expect("an engine"))
        });
        let (engines, mut tally) = (engines.collect_vec(), Tally::default());
        for seed in (self.seed..=u64::MAX).take(self.count) {
            let mut draw = Draw::new(&grammar, seed);
            let sql = draw.statement();
            // Half of the statements get the last setting, which has every rewrite on.
            let (off, engine) =
                &engines[draw.rng.random_range(0..2 * engines.len()).min(engines.len() - 1)];
            if self.show {
                println!("-- seed {seed}\n{sql};");
            }
            // A breakdown stands unless the second try gives rows to compare.
            let theirs = oracle.ask(&sql).or_else(|failure| match failure {
                Failure::Broke(_) => oracle.ask_unoptimized(&sql).map_err(|_| failure),
                _ => Err(failure),
            });
            let verdict = judge(&sql, ask(engine, &sql), theirs);
            tally.add(&format!("seed {seed}, off [{off}]"), &sql, draw.expected, verdict);
        }
        tally
    }
}
