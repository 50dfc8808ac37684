//! On tables large enough for threads, runtime filters and spilling, every way to run agrees with DuckDB.

use std::path::Path;

use planwright_crosscheck::{
    LocalWorkers, Oracle, Verdict, ask, cases_in, judge, switched_off, written_by_duckdb,
};
use planwright_engine::{Engine, Options, Query};

const MB: usize = 1 << 20;

#[test]
fn joins_and_groups_agree_with_duckdb_however_they_run() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/large");
    let folder = written_by_duckdb(include_str!("../../cases/large/folder.sql"));
    let mut oracle = Oracle::on(folder.path());
    // With more threads, its aggregates would not see the rows in order.
    oracle.set_up("SET threads = 1");

    let options = Options::default().threads(2);
    let open = |options: Options| Engine::open(&folder, options).unwrap();
    let roomy = open(options.clone());
    let unfiltered = open(options.clone().rewrites(switched_off(&["sieves"]).unwrap()));
    let [tiny, tight] = [16, 128].map(|budget| open(options.clone().memory(budget * MB)));
    let workers = LocalWorkers::start(3, folder.path(), &options).unwrap();
    let mut failures = Vec::new();
    for case in cases_in(&cases.join("statements.sql")) {
        let (sql, theirs) = (case.sql.as_str(), oracle.ask(&case.sql));
        let mut ways = vec![
            ("as it is", &roomy, Query::new(sql)),
            ("without runtime filters", &unfiltered, Query::new(sql)),
            ("in 16 MB", &tiny, Query::new(sql)),
            ("in 128 MB", &tight, Query::new(sql)),
            ("on workers", &roomy, workers.query(sql)),
        ];
        // Each side of a join of `a` and `b` is built in turn.
        for hint in
            ["Leading((a b))", "Leading((b a))"].into_iter().filter(|_| sql.contains(" b ON "))
        {
            let hinted = Query::new(sql).hint(hint);
            assert_eq!(roomy.query(hinted.clone()).unwrap().warnings(), [""; 0], "{}", case.place);
            ways.extend([&roomy, &tiny, &tight].map(|engine| (hint, engine, hinted.clone())));
        }
        for (how, engine, query) in ways {
            match judge(sql, ask(engine, query), theirs.clone()) {
                Verdict::Same => {}
                verdict => failures.push(format!("{} {how}: {verdict:?}", case.place)),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(roomy.usage().total_spilled, 0);
    for usage in [tiny.usage(), tight.usage()] {
        assert!(usage.total_spilled > 0 && (usage.memory, usage.spill) == (0, 0), "{usage:?}");
    }
}
