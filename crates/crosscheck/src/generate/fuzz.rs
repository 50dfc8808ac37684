//! Runs generated statements on the engine and on DuckDB.

use std::collections::BTreeMap;
use std::fmt;

use clap::Args;
use itertools::Itertools;
use planwright_engine::{Engine, Options};
use rand::Rng;

use super::draw::Draw;
use super::grammar::Grammar;
use crate::{Oracle, Verdict, ask, judge, sample_folder, switched_off};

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

#[derive(Default)]
pub struct Tally {
    pub same: usize,
    pub both_fail: usize,
    /// The seeds of the refused statements, by cause.
    pub refused: BTreeMap<String, Vec<u64>>,
    pub different: Vec<String>,
}

impl Fuzz {
    /// Prints the tally, and says whether all agree.
    pub fn report(&self) -> bool {
        let tally = self.run();
        println!("{tally}");
        tally.different.is_empty()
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
            match judge(&sql, ask(engine, &sql), oracle.ask(&sql)) {
                Verdict::Same => tally.same += 1,
                Verdict::BothFail => tally.both_fail += 1,
                Verdict::Refused(error) => {
                    tally.refused.entry(error.cause().to_owned()).or_default().push(seed)
                }
                Verdict::Different(how) => {
                    tally.different.push(format!(
                        "DIFFERENT seed {seed}, off [{off}]:\n{sql};\n    {how:.600}"
                    ));
                }
            }
        }
        tally
    }
}

impl Tally {
    pub fn refusals(&self) -> usize {
        self.refused.values().map(Vec::len).sum()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for difference in self.different.iter().sorted_by_key(|it| it.len()) {
            writeln!(out, "{difference}")?;
        }
        for (cause, seeds) in self.refused.iter().sorted_by_key(|(_, seeds)| seeds.len()) {
            writeln!(out, "REFUSED {} (seed {}): {cause:.200}", seeds.len(), seeds[0])?;
        }
        let (refused, different) = (self.refusals(), self.different.len());
        write!(
            out,
            "{} same, {} fail on both, {refused} refused, {different} different",
            self.same, self.both_fail
        )
    }
}
