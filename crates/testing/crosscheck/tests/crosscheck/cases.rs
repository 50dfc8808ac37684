//! Every statement in `cases/` agrees with DuckDB, with each rewrite on and off, and on workers.

use std::fs;
use std::path::Path;

use planwright_crosscheck::{
    LocalWorkers, Oracle, Tally, ask, cases_in, judge, sample_folder, switched_off,
};
use planwright_engine::{Engine, Options};

#[test]
fn every_case_agrees_with_duckdb_under_every_switch() {
    let folder = sample_folder();
    let mut oracle = Oracle::on(folder.path());
    let switches: [&[&str]; 6] =
        [&[], &["addresses"], &["sealed_integers"], &["sharing"], &["proven_ranges"], &["pruning"]];
    let engines = switches.map(|off| {
        let options = Options::default().threads(2).rewrites(switched_off(off).unwrap());
        (off, Engine::open(&folder, options).unwrap())
    });
    let workers = LocalWorkers::start(2, folder.path(), &Options::default().threads(2)).unwrap();
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")).unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let files = files
        .filter(|it| it.extension().is_some_and(|it| it == "sql") && !it.ends_with("folder.sql"));
    let mut tally = Tally::default();
    for case in files.flat_map(|file| cases_in(&file)) {
        let theirs = oracle.ask(&case.sql);
        let alone =
            engines.iter().map(|(off, it)| (format!("with {off:?} off"), ask(it, &case.sql)));
        let shared = ("on workers".to_owned(), ask(&engines[0].1, workers.query(&case.sql)));
        for (how, ours) in alone.chain([shared]) {
            let verdict = judge(&case.sql, ours, theirs.clone());
            tally.add(&format!("{} {how}", case.place), &case.sql, case.expected, verdict);
        }
    }
    assert!(tally.is_as_marked() && tally.same > 1000, "{tally}");
}
