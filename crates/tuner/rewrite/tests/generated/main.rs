//! Runs every rule's rewrites against the original on a real server, for generated schemas, rows and
//! statements. `templates/README.md` says how to run more of them, and how to add templates.

mod catalog;
mod data;
mod judge;
mod schema;
mod statement;
mod tally;
mod template;
mod trial;

use std::sync::LazyLock;

use planwright_rewrite::rule_names;
use planwright_testbed::Server;

use self::trial::Trials;

const DEFAULT_STATEMENTS: u64 = 3000;

/// Each rule must fire in one statement of this many.
const STATEMENTS_A_FIRING: u64 = 400;

/// A run stops after this many.
const MAX_DIFFERENCES: usize = 30;

static SERVER: LazyLock<Server> =
    LazyLock::new(|| Server::start(&["jit=off", "log_min_messages=fatal"]));

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|it| it.parse().expect(variable))
}

#[test]
fn rewrites_give_the_result_of_the_original() {
    let count = number("REWRITE_COUNT").unwrap_or(DEFAULT_STATEMENTS);
    let wanted = std::env::var("REWRITE_TEMPLATES").unwrap_or_default();
    let db = SERVER.database(schema::PRELUDE);
    let mut trials = Trials::new(&db, &Vec::from_iter(wanted.split(',')));
    trials.is_verbose = number("REWRITE_VERBOSE").is_some();
    // Some seeds give no statement that counts.
    for seed in (number("REWRITE_SEED").unwrap_or(0)..).take(count as usize * 10) {
        let known = trials.tally.differences.len();
        if trials.tally.statements == count || known >= MAX_DIFFERENCES {
            break;
        }
        trials.run(seed);
        trials.tally.differences[known..].iter().for_each(|it| println!("{it}"));
    }
    let mut tally = trials.tally;
    println!("{tally}");
    assert!(tally.differences.is_empty(), "a rewrite differs from its original");
    assert_eq!(tally.statements, count, "most statements fail or are declined");
    if wanted.is_empty() && count >= DEFAULT_STATEMENTS {
        let is_rare = |name: &&str| tally.rule(name).fired < count / STATEMENTS_A_FIRING;
        let rare = Vec::from_iter(rule_names().filter(is_rare));
        assert!(rare.is_empty(), "these rules need templates that make them fire: {rare:?}");
    }
}

#[test]
fn wrong_rows_a_wrong_order_and_a_new_error_are_each_caught() {
    let db = SERVER.database(schema::PRELUDE);
    let mut trials = Trials::new(&db, &["not_in_to_not_exists"]);
    let mut is_caught = |kind: &str, spoil: fn(String) -> String| {
        trials.spoil = spoil;
        (0..1000).any(|seed| {
            trials.run(seed);
            trials.tally.differences.pop().is_some_and(|it| it.contains(kind))
        })
    };
    assert!(is_caught("(Rows)", |sql| sql.replace("NOT EXISTS", "EXISTS")));
    assert!(is_caught("(Order)", |sql| sql.replace(" DESC", "")));
    assert!(is_caught("(Error)", |sql| sql.replace("NOT EXISTS", "1 / 0 = 1 AND NOT EXISTS")));
}
