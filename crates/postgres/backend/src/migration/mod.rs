//! The SQL that makes a change on a database in use, the SQL that undoes it, and whether it is there.
//!
//! planwright runs only the last. Each step may run again, whichever step failed before.

mod index;
mod state;

use planwright_model::change::{Change, Definition, Setting};

pub use self::index::Partition;
pub(crate) use self::state::state;
use crate::quote::literal;

/// For a lock that makes the application wait, even while it is only asked for.
const BRIEF: &str = "SET lock_timeout = '5s'";
/// For a lock that stops no read or write. A concurrent build also waits this long for each older
/// transaction, and giving up would waste the build.
const PATIENT: &str = "SET lock_timeout = '5min'";
pub const OPENING: [&str; 1] = ["SET statement_timeout = 0"];
pub const CLOSING: [&str; 2] = ["RESET lock_timeout", "RESET statement_timeout"];
/// The comment on an extension that a migration made. The undo drops no other.
const OUR_EXTENSION: &str = "made by a migration from planwright";

/// None may run in a transaction.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Run(String),
    /// A query, each of whose rows is a statement to run.
    RunEach(String),
}

/// Without `partitions`, the steps look them up when they run.
pub fn steps(change: &Change, partitions: Option<&[Partition]>) -> Vec<Step> {
    let name = &change.name;
    let all = match &change.definition {
        Definition::Index(index) => return index::steps(name, index, partitions),
        Definition::Extension { .. } => vec![
            BRIEF.to_owned(),
            block(&format!(
                "IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = {}) THEN\n  {};\n  \
                 COMMENT ON EXTENSION {name} IS '{OUR_EXTENSION}';\nEND IF;",
                literal(name),
                change.sql()
            )),
        ],
        Definition::Setting(setting) => vec![set(name, setting, Some(&setting.value))],
        Definition::Extended { .. } => {
            let sql = change.sql().replacen("STATISTICS", "STATISTICS IF NOT EXISTS", 1);
            vec![PATIENT.to_owned(), sql]
        }
        _ => plain_steps(change).into(),
    };
    all.into_iter().map(Step::Run).collect()
}

/// For a change that is one statement, can be repeated, and stops no read or write.
pub fn plain_steps(change: &Change) -> [String; 2] {
    [PATIENT.to_owned(), change.sql()]
}

/// Also clears away what a failed migration left.
pub fn undo(change: &Change) -> Vec<String> {
    let name = &change.name;
    match &change.definition {
        Definition::Index(index) => index::undo(name, index),
        Definition::Extension { .. } => vec![
            BRIEF.to_owned(),
            block(&format!(
                "IF EXISTS (SELECT FROM pg_extension WHERE extname = {}\n           \
                 AND obj_description(oid, 'pg_extension') = '{OUR_EXTENSION}') THEN\n  \
                 DROP EXTENSION {name};\nEND IF;\n\
                 EXCEPTION WHEN dependent_objects_still_exist THEN\n  \
                 RAISE NOTICE '{name} stays, since other objects use it';",
                literal(name)
            )),
        ],
        Definition::Setting(setting) => vec![set(name, setting, setting.before.as_deref())],
        _ => change.undo().into_iter().flat_map(|sql| [PATIENT.to_owned(), sql]).collect(),
    }
}

/// The `ANALYZE` by which a change of statistics, or its undo, takes effect.
pub fn analysis_for(change: &Change) -> Option<Change> {
    let (Definition::Target { table, .. }
    | Definition::Distinct { table, .. }
    | Definition::Extended { table, .. }) = &change.definition
    else {
        return None;
    };
    Some(Change::named(Definition::Analyze { table: table.clone() }))
}

/// It names no database, so that a run on a test database cannot reach another on the same server.
fn set(name: &str, Setting { role, .. }: &Setting, value: Option<&str>) -> String {
    let action =
        value.map_or(format!("RESET {name}"), |it| format!("SET {name} = {}", literal(it)));
    let alter = |whose: &str| {
        let [whose, action] = [whose, &action].map(|it| it.replace('%', "%%"));
        format!(
            "EXECUTE format({}, current_database());",
            literal(&format!("ALTER {whose} %I {action}"))
        )
    };
    block(&match role {
        None => alter("DATABASE"),
        Some(role) => format!(
            "IF to_regrole({0}) IS NULL THEN\n  \
             RAISE WARNING '{name} stays as it is: there is no role %', {0};\nELSE\n  {1}\nEND IF;",
            literal(role),
            alter(&format!("ROLE {role} IN DATABASE"))
        ),
    })
}

/// A `DO` block, in quotes that its body cannot end.
fn block(body: &str) -> String {
    let mut tag = String::new();
    while body.contains(&format!("${tag}$")) {
        tag.push('q');
    }
    format!("DO ${tag}$ BEGIN\n{body}\nEND ${tag}$")
}
