//! The comparison itself can fail.

use std::time::Duration;

use planwright_crosscheck::{Expected, Failure, Oracle, Tally, Verdict, ask, cases_in, judge};
use planwright_engine::{Engine, Options};

const MARKS: [Expected; 4] =
    [Expected::Answer, Expected::Refusal, Expected::Error, Expected::AnswerOrError];

struct Pair {
    engine: Engine,
    oracle: Oracle,
    folder: tempfile::TempDir,
}

impl Pair {
    fn new() -> Pair {
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::open(&folder, Options::default()).unwrap();
        Pair { engine, oracle: Oracle::default(), folder }
    }

    fn verdict(&mut self, ours: &str, theirs: &str) -> Verdict {
        judge(theirs, ask(&self.engine, ours), self.oracle.ask(theirs))
    }
}

/// The marks under which the verdict passes.
fn passing(verdict: &Verdict) -> Vec<Expected> {
    let passes = |mark: &Expected| {
        let mut tally = Tally::default();
        tally.add("here", "", *mark, verdict.clone());
        tally.is_as_marked()
    };
    MARKS.into_iter().filter(passes).collect()
}

#[test]
fn a_verdict_passes_only_under_its_own_mark() {
    let mut pair = Pair::new();
    let cases: [(&str, &[Expected]); 5] = [
        ("SELECT 1", &[Expected::Answer, Expected::AnswerOrError]),
        ("SELECT {'a': 1}", &[Expected::Refusal]),
        ("SELECT 'a'::INT", &[Expected::Error, Expected::AnswerOrError]),
        ("SELECT 1 +", &[Expected::Error]),
        ("FROM missing", &[Expected::Error]),
    ];
    for (sql, marks) in cases {
        assert_eq!(passing(&pair.verdict(sql, sql)), marks, "{sql}");
    }
}

#[test]
fn no_difference_passes() {
    let mut pair = Pair::new();
    std::fs::write(pair.folder.path().join("damaged.parquet"), "PAR1").unwrap();
    let cases = [
        ("SELECT 1 x", "SELECT 2 x"),
        ("SELECT 1 x", "SELECT 1 y"),
        ("SELECT 1 x", "SELECT 1::BIGINT x"),
        ("SELECT 1 x", "SELECT 1 x, 1 y"),
        ("SELECT 'NULL' x", "SELECT NULL::VARCHAR x"),
        ("FROM range(2)", "FROM range(3)"),
        ("FROM range(2) ORDER BY 1", "FROM range(2) ORDER BY 1 DESC"),
        ("SELECT 1 x", "SELECT 'a'::INT x"),
        ("FROM damaged", "FROM damaged"),
    ];
    for (ours, theirs) in cases {
        let verdict = pair.verdict(ours, theirs);
        assert!(matches!(verdict, Verdict::Different(_)), "{theirs}: {verdict:?}");
        assert_eq!(passing(&verdict), []);
    }
}

#[test]
fn nothing_passes_when_duckdb_breaks_down() {
    let Pair { engine, mut oracle, folder: _folder } = Pair::new();
    oracle
        .set_up("CREATE TABLE t AS SELECT 1 x; SET memory_limit = '20MB'; SET temp_directory = ''");
    let endless = "SELECT sum(range % 7) FROM range(1000000000000000)";
    let late = oracle.ask_within(endless, Duration::from_millis(500));
    let too_large = oracle.ask("SELECT list(range) FROM range(100000000)");
    oracle.crash();
    let crashed = oracle.ask("SELECT 1 x");
    for theirs in [late, too_large, crashed] {
        assert!(matches!(theirs, Err(Failure::Broke(_))), "{theirs:?}");
        for ours in ["SELECT 1 x", "SELECT 'a'::INT", "SELECT {'a': 1}"] {
            assert_eq!(passing(&judge(ours, ask(&engine, ours), theirs.clone())), []);
        }
    }
    // The next statement gets a new DuckDB with the same tables.
    assert_eq!(judge("", ask(&engine, "SELECT 1 x"), oracle.ask("FROM t")), Verdict::Same);
}

#[test]
fn a_mark_holds_for_the_next_statement_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let text = "-- error\na;\nb;\n-- refused: why\nc\nd;\n-- errors are rare\ne;\n-- error\n\nf;";
    std::fs::write(&file, text).unwrap();
    let marks: Vec<_> = cases_in(file.path()).iter().map(|case| case.expected).collect();
    use Expected::{Answer, Error, Refusal};
    assert_eq!(marks, [Error, Answer, Refusal, Answer, Answer]);
}

#[test]
fn the_outermost_order_counts_even_in_brackets() {
    let rows = |values: [&str; 2]| {
        let rows = values.map(|value| vec![Some(value.to_owned())]).into();
        planwright_crosscheck::Answer {
            names: vec!["a".into()],
            types: vec!["INTEGER".into()],
            rows,
        }
    };
    let is_same = |sql| judge(sql, Ok(rows(["1", "2"])), Ok(rows(["2", "1"]))) == Verdict::Same;
    assert!(!is_same("FROM t ORDER BY a") && !is_same("((FROM t ORDER BY a));"));
    assert!(is_same("(FROM t ORDER BY a) UNION (FROM t)") && is_same("FROM (FROM t ORDER BY a)"));
}
