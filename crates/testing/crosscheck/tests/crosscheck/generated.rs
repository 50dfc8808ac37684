//! Generated statements get DuckDB's answer or a refusal, and refusals are few.

use planwright_crosscheck::Fuzz;

#[test]
fn generated_statements_agree_with_duckdb() {
    let count = 1500;
    let tally = Fuzz { seed: 0, count, show: false }.run();
    assert!(tally.agrees(), "{tally}");
    assert!(tally.both_fail * 10 <= count, "too many statements are errors: {tally}");
    assert!(tally.refused * 100 <= count, "too many statements are refused: {tally}");
}
