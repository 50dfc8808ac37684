//! Runs a rule's cases on a real server. A file is a list of blocks, each after one of these lines:
//!
//! - `-- setup`: statements to run.
//! - `-- fires`: the rule gives rewrites, all with the query's result. They are kept in `NAME.golden`.
//! - `-- declines`: it gives none.
//! - `-- needs CONDITION`: it gives a wrong result or an error only once that condition is removed.
//!
//! A query's first line may be `-- params: ["1", null]`. Its `ORDER BY`, if any, must leave no ties.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use planwright_postgres::{Config, Postgres};
use planwright_postgres_client::{Connection, Target};
use planwright_testbed::{Database, Server};

use crate::context::Context;
use crate::rules::RULES;
use crate::{Candidate, Rewriter, bind, compose};

pub fn connect(db: &Database) -> (Postgres, Connection) {
    let target = Target::parse(&db.url()).unwrap();
    let open = || Connection::open(&target, Default::default()).unwrap();
    (Postgres::new(open(), target.clone(), Config::default(), Default::default()).unwrap(), open())
}

type Rows = Result<Vec<Vec<Option<String>>>, String>;

pub fn check(rule: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("cases");
    let text =
        format!("\n{}", std::fs::read_to_string(folder.join(format!("{rule}.sql"))).unwrap());
    let marks = ["setup", "fires", "declines", "needs"];
    let text = marks
        .iter()
        .fold(text, |text, mark| text.replace(&format!("\n-- {mark}"), &format!("\0{mark}")));
    let db = Server::shared().database("");
    let (mut server, mut client) = connect(&db);
    let rules = Vec::from_iter(RULES.iter().copied().filter(|it| it.0 == rule));
    let (mut golden, mut faults) = (String::new(), Vec::new());
    let (mut asked, mut shown) = (BTreeSet::new(), BTreeSet::new());
    for block in text.split('\0').skip(1) {
        let (mark, sql) =
            block.split_once('\n').map(|(mark, sql)| (mark.trim(), sql.trim())).unwrap();
        if mark == "setup" {
            client.batch(sql).unwrap();
            continue;
        }
        let values = sql.strip_prefix("-- params:").and_then(|it| it.lines().next());
        let values: Vec<Option<String>> =
            values.map_or(Vec::new(), |it| serde_json::from_str(it).unwrap());
        let mut fault = |what: String| faults.push(format!("-- {mark}\n{sql}\n=> {what}\n"));
        let mut rewriter = match Rewriter::new(&mut server, sql).unwrap() {
            Ok(rewriter) => rewriter,
            Err(why) => {
                fault(format!("{why:?}: {:?}", client.describe(sql).err()));
                continue;
            }
        };
        let root = Context::with(&mut server, &rewriter.memory, |cx| bind::statement(cx, sql));
        let is_ordered = !root.unwrap().unwrap().order.is_empty();
        let mut run = |sql: &str| -> Rows {
            let mut rows = client.query(sql, &values).map_err(|error| format!("{error:?}"))?;
            if !is_ordered {
                rows.sort();
            }
            Ok(rows)
        };
        let expand = |server: &mut Postgres, rewriter: &Rewriter| -> Vec<Candidate> {
            Context::with(server, &rewriter.memory, |cx| {
                compose::expand(cx, &rewriter.original(), &rules)
            })
            .unwrap()
        };
        let (expected, found) = (run(sql), expand(&mut server, &rewriter));
        if expected.is_err()
            || (mark == "fires" && found.is_empty())
            || (mark == "declines" && !found.is_empty())
        {
            fault(format!("{} rewrites, and {expected:?}", found.len()));
        }
        if !found.is_empty() {
            writeln!(golden, "{sql}").unwrap();
        }
        for Candidate { rewrite, .. } in &found {
            let rows = run(&rewrite.sql);
            if rows != expected || !rewriter.accepts(&mut server, &rewrite.sql).unwrap() {
                fault(format!(
                    "other columns or rows: {}\n{rows:?}, not {expected:?}",
                    rewrite.sql
                ));
            }
            rewrite.steps.iter().for_each(|it| writeln!(golden, "  -- {}", it.change).unwrap());
            rewrite.rests_on.iter().for_each(|it| writeln!(golden, "  -- while {it}").unwrap());
            writeln!(golden, "  {}\n", rewrite.sql).unwrap();
        }
        if let Some(condition) = mark.strip_prefix("needs ") {
            rewriter.memory.waived = Some(condition.to_owned());
            let unsound = expand(&mut server, &rewriter);
            let is_wrong =
                |sql: &str| rewriter.accepts(&mut server, sql).unwrap() && run(sql) != expected;
            if !unsound.iter().map(|it| it.rewrite.sql.as_str()).any(is_wrong) {
                fault(format!(
                    "nothing goes wrong without it: {:?}",
                    Vec::from_iter(unsound.iter().map(|it| &it.rewrite.sql))
                ));
            }
            shown.insert(condition);
        }
        asked.extend(rewriter.memory.conditions.take());
    }
    faults
        .extend(asked.difference(&shown).map(|it| format!("no case needs the condition \"{it}\"")));
    assert!(faults.is_empty() && !golden.is_empty(), "\n{}", faults.join("\n"));
    expect_test::expect_file![folder.join(format!("{rule}.golden"))].assert_eq(&golden);
}

/// Prints the rewrites of each statement in a folder, for work on a rule:
/// `REWRITE_DB=URL REWRITE_SQL=FILE_OR_FOLDER cargo test -p planwright-rewrite -- --ignored --nocapture`.
#[test]
#[ignore = "a tool, which needs a database"]
fn show() {
    let target = Target::parse(&std::env::var("REWRITE_DB").unwrap()).unwrap();
    let connection = Connection::open(&target, Default::default()).unwrap();
    let mut server =
        Postgres::new(connection, target, Config::default(), Default::default()).unwrap();
    let path = std::path::PathBuf::from(std::env::var("REWRITE_SQL").unwrap());
    let files = path
        .read_dir()
        .map_or(BTreeSet::from([path]), |all| all.map(|it| it.unwrap().path()).collect());
    let wanted = std::env::var("REWRITE_RULES").unwrap_or_default();
    let rules = Vec::from_iter(
        RULES
            .iter()
            .copied()
            .filter(|it| wanted.is_empty() || wanted.split(',').any(|name| name == it.0)),
    );
    for file in files {
        let name = file.file_stem().unwrap().to_string_lossy();
        for statement in planwright_model::workload::split(
            &name,
            &name,
            &std::fs::read_to_string(&file).unwrap(),
        ) {
            let rewriter = match Rewriter::new(&mut server, &statement.sql).unwrap() {
                Ok(rewriter) => rewriter,
                Err(why) => {
                    println!("-- {}: {why:?}", statement.name);
                    continue;
                }
            };
            let found = Context::with(&mut server, &rewriter.memory, |cx| {
                compose::expand(cx, &rewriter.original(), &rules)
            });
            for candidate in found.unwrap() {
                let steps = Vec::from_iter(
                    candidate.rewrite.steps.iter().map(|it| format!("{}: {}", it.rule, it.change)),
                );
                println!("-- {} {:.1} {}", statement.name, candidate.promise, steps.join("; "));
                match rewriter.finish(&mut server, &candidate).unwrap() {
                    Some(rewrite) => println!("{};", rewrite.sql),
                    None => println!("-- REJECTED {}", candidate.rewrite.sql),
                }
            }
        }
    }
}
