//! Plans a spelling as a client's prepared statement, to learn its query id and its plan.

use planwright_base::short_hash;
use planwright_model::backend::BackendError;
use planwright_model::hint_table::Spelling;
use planwright_plan::hint::with_hint;
use serde_json::Value;

use super::layout::Layout;
use crate::analysis::{Explained, children};
use crate::link::{Link, OWN_LIMIT, limited};
use crate::prepared::{ALWAYS_CUSTOM, ALWAYS_GENERIC, PLAN_CACHE_MODE, Prepared, Source};
use crate::survey::HINT_TABLE;

const STEP: [&str; 6] =
    ["Node Type", "Join Type", "Strategy", "Relation Name", "Alias", "Index Name"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HintFrom<'a> {
    Nowhere,
    Comment(&'a str),
    Table,
}

pub struct Planned {
    pub query_id: i64,
    /// Equal for the same steps, whatever the values.
    pub outline: String,
}

pub fn plan(
    link: &mut Link,
    layout: Layout,
    spelling: &Spelling,
    (from, generic): (HintFrom, bool),
) -> Result<Planned, BackendError> {
    let (sql, hint) = match from {
        HintFrom::Comment(hint) => (with_hint(&spelling.sql, ""), hint),
        _ => (spelling.sql.clone(), ""),
    };
    let is_verbatim = layout == Layout::ByText && from == HintFrom::Table;
    let source = Source { sql: &sql, hint, types: &spelling.types, is_verbatim };
    let mode = if generic { ALWAYS_GENERIC } else { ALWAYS_CUSTOM };
    let settings = [(PLAN_CACHE_MODE.to_owned(), mode.to_owned())];
    let json = link.transaction(|connection| {
        // Switching the table on is also what makes the server compute ids.
        let state = if from == HintFrom::Table { "on" } else { "off" };
        connection
            .batch(&format!("SET LOCAL {HINT_TABLE} = on; SET LOCAL {HINT_TABLE} = {state}"))?;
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
