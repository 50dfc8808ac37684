//! Every statement in `cases/` agrees with DuckDB, with each rewrite on and off, and on workers.

use std::fs;
use std::path::Path;

use planwright_crosscheck::{
    LocalWorkers, Oracle, Verdict, ask, cases_in, judge, sample_folder, switched_off,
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
    let (mut answered, mut failures) = (0, Vec::new());
    for case in files.flat_map(|file| cases_in(&file)) {
        let theirs = oracle.ask(&case.sql);
        let alone =
            engines.iter().map(|(off, it)| (format!("with {off:?} off"), ask(it, &case.sql)));
        let shared = ("on workers".to_owned(), ask(&engines[0].1, workers.query(&case.sql)));
        for (how, ours) in alone.chain([shared]) {
            match (judge(&case.sql, ours, theirs.clone()), case.is_refused) {
                (Verdict::Same, false) => answered += 1,
                (Verdict::BothFail, _) | (Verdict::Refused(_), true) => {}
                (verdict, _) => failures.push(format!("{} {how}: {verdict:?}", case.place)),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(answered > 1000, "only {answered} statements were answered");
}
