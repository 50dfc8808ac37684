//! The build for PostgreSQL alone.

use crate::support::Desk;

#[test]
fn whatever_needs_the_engine_says_that_it_is_left_out() {
    let lines = [
        "demo",
        "demo --db .",
        "doctor --db .",
        "tune q.sql --db .",
        "calibrate q.sql --db .",
        "gate q.sql --baseline . --candidate .",
        "profile --db . q.sql",
        "query --db . SELECT",
        "seal a.csv --db . --table a",
        "serve --db .",
        "worker",
        "help query",
    ];
    let desk = Desk::with("SELECT 1");
    for line in lines {
        let ended = desk.run(&Vec::from_iter(line.split(' ')));
        ended.exits(2).says("this build has no engine").says("install");
    }
}
