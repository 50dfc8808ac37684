//! Whether the role sees the tables as the application does, and the planner knows them.

use itertools::Itertools;
use planwright_model::checkup::{Finding, Purpose, Topic};
use serde::Deserialize;

use super::Findings;
use super::facts::Facts;
use crate::survey::BUILT_INS_ONLY;
use crate::{Postgres, quote};

pub const TABLES: Topic = Topic(Purpose::Tune, "tables");
const ROW_SECURITY: Topic = Topic(Purpose::Tune, "row_security");
const STATISTICS: Topic = Topic(Purpose::Tune, "statistics");

const MAX_NAMED: usize = 5;
/// Beyond this, the advice is to analyse the whole database.
const MAX_ANALYSED: usize = 20;

#[derive(Deserialize)]
struct Table {
    schema: String,
    name: String,
    is_partition: bool,
    is_readable: bool,
    skips_policies: bool,
    lacks_statistics: bool,
}

pub fn examine(server: &mut Postgres, facts: &Facts) -> Findings {
    let tables: Vec<Table> = server.link.select(BUILT_INS_ONLY, include_str!("tables.sql"), &[])?;
    if tables.is_empty() {
        return Ok(vec![TABLES.warning(
            format!("the database {} has no tables", facts.database),
            "only demo has something to tune here",
            "name the application's database with --db",
        )]);
    }
    let always = [rights(&tables, facts), statistics(&tables)];
    Ok(always.into_iter().chain(policies(&tables, facts)).collect())
}

fn rights(tables: &[Table], facts: &Facts) -> Finding {
    // A partition is read through its parent.
    let closed = tables.iter().filter(|it| !it.is_readable && !it.is_partition).collect_vec();
    if closed.is_empty() {
        return TABLES.ok(format!("{} may read every table and view", facts.role));
    }
    let found = format!("{} may not read {}", facts.role, listed(&closed));
    if tables.iter().any(|it| it.is_readable) {
        let next = "if the workload needs one of them, have its owner grant SELECT on it";
        return TABLES.warning(found, "a statement that names one of them fails", next);
    }
    let next = "tune as the application's role, with --role; or, if this role may see all the \
                data, have the owner run";
    let role = quote::name(&facts.role);
    let grants = closed.iter().map(|it| quote::name(&it.schema)).dedup().flat_map(|schema| {
        ["USAGE ON", "SELECT ON ALL TABLES IN"]
            .map(|it| format!("GRANT {it} SCHEMA {schema} TO {role}"))
    });
    TABLES.blocks(found, next).with_sql(grants)
}

fn statistics(tables: &[Table]) -> Finding {
    let unknown = tables.iter().filter(|it| it.lacks_statistics).collect_vec();
    let quoted = |it: &&Table| format!("{}.{}", quote::name(&it.schema), quote::name(&it.name));
    let analyse = match unknown.len() {
        0 => return STATISTICS.ok("no table lacks statistics"),
        1..=MAX_ANALYSED => format!("ANALYZE {}", unknown.iter().map(quoted).join(", ")),
        _ => "ANALYZE".to_owned(),
    };
    STATISTICS
        .warning(
            format!("there are no statistics for {}", listed(&unknown)),
            "default plans are guesses, so a win over them may vanish at the next ANALYZE",
            "have the owner run",
        )
        .with_sql([analyse])
}

fn policies(tables: &[Table], facts: &Facts) -> Option<Finding> {
    let skipped = tables.iter().filter(|it| it.skips_policies && it.is_readable).collect_vec();
    (!skipped.is_empty()).then(|| {
        ROW_SECURITY.warning(
            format!("{} bypasses the row security of {}", facts.role, listed(&skipped)),
            "if the application does not, it gets other rows and plans than those that are proven",
            "give the application's role with --role, and what its policies read with --set",
        )
    })
}

fn listed(tables: &[&Table]) -> String {
    let mut names = tables.iter().take(MAX_NAMED).map(|it| format!("{}.{}", it.schema, it.name));
    match tables.len().saturating_sub(MAX_NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
