//! Generated statements get DuckDB's answer or a refusal, and refusals are few.

use planwright_crosscheck::Fuzz;

#[test]
fn generated_statements_agree_with_duckdb() {
    let count = 1500;
    let tally = Fuzz { seed: 0, count, show: false }.run();
    let answered = tally.same + tally.refusals();
    assert!(tally.different.is_empty(), "{tally}");
    assert!(answered * 4 >= count * 3, "DuckDB fails on too many statements: {tally}");
    assert!(tally.same * 10 >= answered * 9, "too many statements are refused: {tally}");
}
