//! Plans a spelling as a client's prepared statement, to learn its query id and its plan.

use planwright_base::short_hash;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::Spelling;
use planwright_plan::advice::SETTING as ADVICE;
use planwright_plan::hint::with_hint;
use serde_json::Value;

use super::Lookup;
use crate::advice::STASH_NAME;
use crate::analysis::{Explained, children};
use crate::link::{Link, OWN_LIMIT, limited};
use crate::prepared::{ALWAYS_CUSTOM, ALWAYS_GENERIC, PLAN_CACHE_MODE, Prepared, Source};
use crate::survey::HINT_TABLE;

const STEP: [&str; 6] =
    ["Node Type", "Join Type", "Strategy", "Relation Name", "Alias", "Index Name"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HintFrom<'a> {
    Nowhere,
    /// A hint in a comment, or advice in the session's setting.
    Client(&'a str),
    Table,
}

pub struct Planned {
    pub query_id: i64,
    /// Equal for the same steps, whatever the values.
    pub outline: String,
}

pub fn plan(
    link: &mut Link,
    lookup: &Lookup,
    spelling: &Spelling,
    (from, generic): (HintFrom, bool),
) -> Result<Planned, BackendError> {
    let mode = if generic { ALWAYS_GENERIC } else { ALWAYS_CUSTOM };
    let mut settings = vec![(PLAN_CACHE_MODE.to_owned(), mode.to_owned())];
    let (mut sql, mut hint) = (spelling.sql.clone(), "");
    match (lookup, from) {
        (Lookup::Table(_), HintFrom::Client(own)) => (sql, hint) = (with_hint(&sql, ""), own),
        (Lookup::Stash(_), HintFrom::Client(advice)) => {
            settings.push((ADVICE.into(), advice.into()))
        }
        (Lookup::Stash(stash), HintFrom::Table) => {
            settings.push((STASH_NAME.into(), stash.name.clone()))
        }
        _ => {}
    }
    // Loading the stash's library, or switching the table on, also makes the server compute ids.
    let state = if from == HintFrom::Table { "on" } else { "off" };
    let prelude = match lookup {
        Lookup::Table(_) => {
            format!("SET LOCAL {HINT_TABLE} = on; SET LOCAL {HINT_TABLE} = {state}")
        }
        Lookup::Stash(stash) => stash.prelude.clone(),
    };
    let is_verbatim = lookup.is_by_text() && from == HintFrom::Table;
    let source = Source { sql: &sql, hint, types: &spelling.types, is_verbatim };
    let json = link.transaction(|connection| {
        connection.batch(&prelude)?;
        let json = Prepared::with(connection, source, |db, prepared| {
            limited(db, &settings, OWN_LIMIT, |db| {
                prepared.explain(db, "VERBOSE, FORMAT JSON", &spelling.values)
            })
        })?;
        Ok(json.unwrap_or_default())
    })?;
    let explained = Explained::parse(&json)?;
    Ok(Planned { query_id: explained.query_id().unwrap_or(0), outline: outline(explained.root()) })
}

fn outline(node: &Value) -> String {
    let own = STEP.iter().map(|&field| node[field].to_string());
    short_hash(own.chain(children(node).iter().map(outline)))
}
