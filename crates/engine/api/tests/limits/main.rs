//! The engine's API, and what it does at its limits.

use std::time::Duration;

use planwright_engine::arrow::array::AsArray;
use planwright_engine::arrow::datatypes::DataType;
use planwright_engine::{Cancel, Engine, Error, ErrorKind, Options, Query};
use tempfile::TempDir;

const MB: usize = 1 << 20;
const BUDGET: usize = 32 * MB;
/// About 40 MB, in no order.
const WIDE: &str = "SELECT n, repeat('x', 180) || n * 7919 % 200003 AS s FROM range(200000) t(n)";
const ENDLESS: &str = "SELECT count(*) FROM (SELECT repeat('x', 200) || n AS s FROM range(1000000000000) t(n) GROUP BY s)";

struct Small {
    engine: Engine,
    folder: TempDir,
}

impl Small {
    fn with(change: impl FnOnce(Options) -> Options) -> Small {
        let folder = tempfile::tempdir().unwrap();
        let options =
            Options::default().memory(BUDGET).threads(2).spill(folder.path().join("_spill"));
        Small { engine: Engine::open(&folder, change(options)).unwrap(), folder }
    }

    fn new() -> Small {
        Small::with(|options| options)
    }

    /// The last row, with `|` between its values.
    fn last_row(&self, query: impl Into<Query>) -> Result<String, Error> {
        let mut last = String::new();
        for batch in self.engine.query(query.into().as_text())? {
            let batch = batch?;
            let values =
                batch.columns().iter().map(|it| it.as_string::<i32>().value(batch.num_rows() - 1));
            last = values.collect::<Vec<_>>().join("|");
        }
        Ok(last)
    }

    #[track_caller]
    fn assert_idle_and_usable(&self) {
        let usage = self.engine.usage();
        assert_eq!((usage.memory, usage.spill), (0, 0));
        assert!(usage.peak_memory <= BUDGET, "{usage:?}");
        assert_eq!(self.folder.path().join("_spill").read_dir().into_iter().flatten().count(), 0);
        assert_eq!(self.last_row("SELECT 6 * 7").unwrap(), "42");
    }
}

fn too_big_for_memory() -> [(String, &'static str); 4] {
    [
        (format!("SELECT count(*) FROM ({WIDE}) a JOIN ({WIDE} WHERE n > 0) b USING (s)"), "199999"),
        (format!("SELECT n FROM (SELECT n, s FROM ({WIDE}) ORDER BY s DESC)"), "0"),
        (format!("SELECT count(*) FROM (SELECT s FROM ({WIDE}) GROUP BY s)"), "200000"),
        (
            format!(
                "WITH w AS MATERIALIZED ({WIDE})
                 SELECT (SELECT count(s) FROM w), (SELECT sum(length(s)) > 0 FROM w), (SELECT n FROM w LIMIT 1)"
            ),
            "200000|true|0",
        ),
    ]
}

#[test]
fn what_does_not_fit_spills() {
    for (sql, expected) in too_big_for_memory() {
        let small = Small::new();
        assert_eq!(small.last_row(&sql).unwrap(), expected, "{sql}");
        assert!(small.engine.usage().total_spilled > 0, "{sql}");
        small.assert_idle_and_usable();
    }
}

#[test]
fn without_spill_it_is_refused_with_what_it_needed() {
    let small = Small::with(Options::no_spill);
    for (sql, _) in too_big_for_memory() {
        let error = small.last_row(&sql).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Resources);
        assert!(error.cause().contains("needed at least"), "{sql}: {error}");
        small.assert_idle_and_usable();
    }
}

#[test]
fn the_spill_limit_holds() {
    let small = Small::with(|options| options.spill_limit(MB as u64));
    for (sql, _) in too_big_for_memory() {
        let error = small.last_row(&sql).unwrap_err();
        assert!(error.cause().contains("spill limit of 1.0 MB"), "{sql}: {error}");
        small.assert_idle_and_usable();
    }
}

#[test]
fn what_cannot_spill_is_refused() {
    let small = Small::new();
    for sql in [
        format!("SELECT length(string_agg(s)) FROM ({WIDE})"),
        "SELECT repeat('x', 1000000000)".to_owned(),
    ] {
        assert_eq!(small.last_row(&sql).unwrap_err().kind(), ErrorKind::Resources, "{sql}");
        small.assert_idle_and_usable();
    }
    let collected = small.engine.query(WIDE).unwrap().into_batches().unwrap_err();
    assert!(collected.cause().contains("the collected result"), "{collected}");
}

#[test]
fn batches_are_bounded_in_bytes() {
    let small = Small::new();
    let wide = "SELECT n, repeat('A', 100000 + n % 2) AS s FROM range(500) t(n)";
    for sql in [
        wide.to_owned(),
        format!("SELECT s FROM ({wide}) ORDER BY s, n"),
        format!("SELECT s, m FROM ({wide} LIMIT 1) JOIN range(500) u(m) ON m // 1000 = n"),
        format!("SELECT s, unnest(range(10)) FROM ({wide} LIMIT 50)"),
    ] {
        let mut rows = 0;
        for batch in small.engine.query(&sql).unwrap_or_else(|error| panic!("{sql}: {error}")) {
            let batch = batch.unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert!(batch.column(0).to_data().get_slice_memory_size().unwrap() < 2 * MB, "{sql}");
            rows += batch.num_rows();
        }
        assert_eq!(rows, 500, "{sql}");
    }
}

#[test]
fn a_few_wide_values_do_not_fail_a_query() {
    let small = Small::new();
    let sparse = "SELECT n, repeat('x', CASE n WHEN 50000 THEN 40000 ELSE 1 END) AS s FROM range(60000) t(n)";
    let joined = format!("SELECT s <> '' FROM ({sparse}) JOIN range(10) u(m) ON m = n % 10");
    assert_eq!(small.last_row(joined).unwrap(), "true");
    let top = "SELECT n, left(s, 1) FROM (SELECT n, repeat('x', 5000) || n AS s FROM range(9000) t(n) ORDER BY n DESC, s LIMIT 8000)";
    assert_eq!(small.last_row(top).unwrap(), "1000|x");
}

#[test]
fn a_query_can_be_cancelled_timed_out_or_dropped() {
    let small = Small::new();
    let cancel = Cancel::default();
    std::thread::scope(|scope| {
        let running = scope.spawn(|| small.last_row(Query::new(ENDLESS).cancel_by(cancel.clone())));
        while small.engine.usage().spill == 0 && !running.is_finished() {
            std::thread::sleep(Duration::from_millis(5));
        }
        cancel.cancel();
        assert_eq!(running.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
    small.assert_idle_and_usable();

    for sql in [
        ENDLESS,
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r",
        "SELECT count(*) FROM range(100000) a(x), range(100000000) b(y) WHERE x + y < 0",
    ] {
        let error =
            small.last_row(Query::new(sql).timeout(Duration::from_millis(100))).unwrap_err();
        assert_eq!(error.cause(), "the query timed out");
        small.assert_idle_and_usable();
    }

    let mut rows = small.engine.query(format!("{WIDE} ORDER BY s")).unwrap();
    rows.next().unwrap().unwrap();
    drop(rows);
    small.assert_idle_and_usable();
}

#[test]
fn concurrent_queries_share_the_budget() {
    let small = Small::new();
    let answers: Vec<_> = std::thread::scope(|scope| {
        let queries = too_big_for_memory().map(|(sql, expected)| {
            let small = &small;
            scope.spawn(move || small.last_row(sql).map(|row| assert_eq!(row, expected)))
        });
        queries.map(|query| query.join().unwrap()).into()
    });
    assert_eq!(answers, [Ok(()), Ok(()), Ok(()), Ok(())]);
    small.assert_idle_and_usable();
}

#[test]
fn a_reader_that_stops_early_neither_starves_nor_runs_on() {
    let endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)
                   SELECT (SELECT n FROM r LIMIT 1), (SELECT max(n) FROM (FROM r LIMIT 50))";
    assert_eq!(Small::new().last_row(endless).unwrap(), "1|50");
}

#[test]
fn large_statements_answer_or_are_refused_on_a_small_stack() {
    let run = || {
        let small = Small::with(|options| options.memory(512 * MB));
        let terms: Vec<String> = (0..5000).map(|n| format!("n = {}", 2 * n)).collect();
        let any = format!("SELECT count(*) FROM range(100) t(n) WHERE {}", terms.join(" OR "));
        assert_eq!(small.last_row(any).unwrap(), "50");
        let union =
            format!("SELECT count(*) FROM ({})", vec!["SELECT 1"; 2000].join(" UNION ALL "));
        assert_eq!(small.last_row(union).unwrap(), "2000");
        for sql in [
            format!("SELECT {}1{}", "(".repeat(100_000), ")".repeat(100_000)),
            format!("SELECT 1{}", "+1".repeat(400_000)),
            format!("SELECT '{}'", "x".repeat(2 * MB)),
        ] {
            assert_ne!(small.last_row(sql).unwrap_err().kind(), ErrorKind::Internal);
        }
    };
    std::thread::Builder::new().stack_size(MB / 2).spawn(run).unwrap().join().unwrap();
}

#[test]
fn wide_integers_are_extension_types() {
    let rows = Small::new().engine.query("SELECT 1::HUGEINT, 1::UHUGEINT, 1::BIGNUM").unwrap();
    let schema = rows.schema();
    let fields: Vec<_> = schema
        .fields()
        .iter()
        .map(|it| (it.extension_type_name().unwrap(), it.data_type()))
        .collect();
    let digits = DataType::Decimal256(39, 0);
    let expected = [
        ("planwright.hugeint", &digits),
        ("planwright.uhugeint", &digits),
        ("planwright.bignum", &DataType::Utf8),
    ];
    assert_eq!(fields, expected);
    assert_eq!(rows.into_batches().unwrap()[0].schema(), schema);
}

#[test]
fn a_hint_steers_the_plan_and_one_that_does_not_fit_is_a_warning() {
    let small = Small::new();
    let sql =
        "SELECT count(*) FROM (FROM range(10) t(x)) a JOIN (FROM range(900) t(y)) b ON x = y % 20";
    let mut plans = vec![small.engine.explain(sql).unwrap()];
    for hint in ["Leading((a b))", "MergeJoin(a b)", "NestLoop(a b)"] {
        let hinted = format!("/*+ {hint} */ {sql}");
        let plan = small.engine.explain(&hinted).unwrap();
        assert!(!plans.contains(&plan), "{hint} gave\n{plan}");
        plans.push(plan);
        assert_eq!(small.last_row(hinted).unwrap(), "450");
    }
    let rows = small.engine.query(Query::new(sql).hint("HashJoin(a z)")).unwrap();
    assert!(rows.warnings()[0].contains("no alias z"), "{:?}", rows.warnings());
}
