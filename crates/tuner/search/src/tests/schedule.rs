//! How a workload's time is shared, and what becomes of statements when it runs out.

use std::time::Duration;

use planwright_model::backend::Backend;
use planwright_model::clock::Clock;
use planwright_model::statement::Statement;
use planwright_proof::options::ms;
use planwright_proof::{Stage, Watcher};
use planwright_scripted::Effect::{Fails, TakesMs};
use planwright_scripted::{Query, Scripted, Table, Trace, number};
use planwright_store::{LockFile, Outcome, RunFolder, Status};

use super::assert_golden;
use crate::schedule::{Schedule, Waiting};
use crate::tune_with;

/// Shows the backend's calls only between the statements' turns.
struct Turns(Trace);

impl Watcher for Turns {
    fn stage(&mut self, statement: &Statement, stage: Stage) {
        let step = match stage {
            Stage::Surveying => "has its first run",
            Stage::Checking => "has its turn",
            _ => return,
        };
        self.0.line(format!("{} {step} at {}", statement.name, self.0.now()));
        self.0.show_calls(stage == Stage::Surveying);
    }

    fn finished(&mut self, outcome: &Outcome, resumed: bool) {
        // Those that never began would only repeat each other.
        if outcome.status != Status::Unfinished || outcome.executions > 0 {
            self.0.finished(outcome, resumed);
        }
        self.0.show_calls(true);
    }
}

/// A merge join takes a fifth of the default's time. Only a few of the first table's rows find a match.
fn query(name: &'static str, default_ms: f64) -> Query {
    with_matches(name, default_ms, 100)
}

fn with_matches(name: &'static str, default_ms: f64, rows: usize) -> Query {
    let tables =
        [Table::new("a", 400).key("k", |row| row), Table::new("b", rows).key("k", |row| row)];
    let query = Query::new(name, tables).slowdown(20.0 * default_ms);
    query.when("", TakesMs(default_ms)).when("merge", TakesMs(default_ms / 5.0))
}

fn tune(golden: &str, seconds: u64, queries: &[Query]) -> Vec<Status> {
    let (mut server, scratch) = (Scripted::new(queries.to_vec()), tempfile::tempdir().unwrap());
    server.options.time = Duration::from_secs(seconds);
    let statements: Vec<Statement> = queries.iter().map(Query::statement).collect();
    let lock = LockFile::at(&scratch.path().join("planwright.lock"));
    let folder = &mut RunFolder::open(&scratch.path().join("run"), server.environment()).unwrap();
    let (options, turns) = (server.options, &mut Turns(server.trace.clone()));
    let report = tune_with(None, &mut server, &statements, options, &lock, folder, turns);
    assert_eq!(report.stopped, None);
    assert_golden(&server.trace, &format!("schedule_{golden}"));
    report.outcomes.iter().map(|outcome| outcome.status).collect()
}

fn lookup(name: &'static str) -> Query {
    Query::new(name, [Table::new("a", 1)]).when("", TakesMs(0.2))
}

#[test]
fn even_with_time_for_all_the_likeliest_gain_goes_first() {
    let queries = [
        lookup("lookup").calls(1_000_000),
        query("broken", 10.0).when("", Fails),
        with_matches("frugal", 200.0, 400),
        query("slow", 1500.0).calls(10),
        query("wasteful", 100.0),
        query("best_as_it_is", 50.0).when("merge", TakesMs(90.0)),
    ];
    use Status::{Failed, Kept, Tuned};
    assert_eq!(tune("ample", 1800, &queries), [Kept, Failed, Tuned, Tuned, Tuned, Kept]);
}

#[test]
fn the_first_look_takes_the_most_called_first_and_leaves_time_to_judge() {
    let names = (0..40).map(|number| &*format!("q{number}").leak());
    let queries = Vec::from_iter(names.zip(1..).map(|(name, calls)| query(name, 8.0).calls(calls)));
    let statuses = tune("many", 1, &queries);
    assert_eq!((statuses[0], statuses[39]), (Status::Unfinished, Status::Tuned));
}

#[test]
fn scarce_time_goes_to_the_costliest_that_can_be_proven() {
    let queries = [
        query("rare", 100.0),
        query("too_slow", 9000.0),
        query("slow", 900.0),
        query("frequent", 20.0).calls(100),
    ];
    use Status::{Tuned, Unfinished};
    assert_eq!(tune("scarce", 40, &queries), [Tuned, Unfinished, Tuned, Tuned]);
}

#[test]
fn statements_that_the_time_does_not_reach_are_unfinished() {
    let queries = [query("a", 100.0), query("b", 100.0), query("c", 100.0), lookup("d")];
    assert_eq!(
        tune("out_of_time", 3, &queries),
        [Status::Tuned, Status::Unfinished, Status::Unfinished, Status::Kept]
    );
}

#[test]
fn shares_follow_a_statements_time_and_calls() {
    let trace = Scripted::new([]).trace;
    for seconds in [3600, 100, 10] {
        trace.line(format!("== {seconds} s, each statement using all of its share"));
        let waiting =
            [(10.0, 1.0), (2000.0, 1.0), (100.0, 1.0), (10.0, 500.0)].into_iter().enumerate();
        let waiting = waiting.map(|(at, (default_ms, weight))| Waiting {
            at,
            default_ms,
            weight,
            saving_ms: default_ms / 2.0,
            ..Waiting::default()
        });
        let end = trace.clock.now() + Duration::from_secs(seconds);
        for (turn, deadlines) in Schedule::new(waiting.collect(), end, trace.clock) {
            let search = trace.clock.until(deadlines.search);
            let Waiting { default_ms, weight, .. } = turn;
            trace.line(format!(
                "{default_ms} ms, {weight} calls: {} ms to search",
                number(ms(search))
            ));
            trace.clock.advance(2 * search);
        }
    }
    assert_golden(&trace, "schedule_shares");
}
