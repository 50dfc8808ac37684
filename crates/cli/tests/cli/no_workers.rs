//! The build with the engine, and without workers.

use crate::support::Desk;

#[test]
fn whatever_needs_workers_says_how_to_get_them() {
    let desk = Desk::with("SELECT 1");
    for line in
        ["worker --db .", "help worker", "query --db . -f q.sql --workers http://127.0.0.1:1"]
    {
        let ended = desk.run(&Vec::from_iter(line.split(' ')));
        ended.exits(2).says("leaves out the feature workers").says("--features workers");
    }
}
