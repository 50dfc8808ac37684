//! Whether a database has a change.

use planwright_base::lexer::{Token, code_tokens};

use crate::change::{Change, Index};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangeState {
    pub presence: Presence,
    /// Of an index or statistics with the same definition, if none has the change's own name.
    pub other_name: Option<String>,
    /// An index's own and those of its partitions, as a plan names them.
    pub index_names: Vec<String>,
    /// Of an index, with its partitions. Scans count from the last reset of the server's counters.
    pub bytes: Option<u64>,
    pub scans: Option<u64>,
}

/// Each cause is in words, and quotes no value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Presence {
    Made,
    #[default]
    Missing,
    /// It is there, and the planner cannot use it.
    Invalid(String),
    /// Something else has its name.
    Differs(String),
    Unknown(String),
}

impl ChangeState {
    pub fn may_be_made(&self) -> bool {
        matches!(self.presence, Presence::Made | Presence::Unknown(_))
    }
}

impl Change {
    /// Whether the `CREATE INDEX` that a server printed is this change, by name or by definition.
    pub fn is_index(&self, printed: &str) -> bool {
        let name = code_tokens(printed).nth(2).and_then(|it| it.name());
        self.index()
            .is_some_and(|it| name.as_ref() == Some(&self.name) || it.is_printed_as(printed))
    }
}

impl Index {
    /// Whether a server's `CREATE INDEX` has this table and this definition.
    pub fn is_printed_as(&self, printed: &str) -> bool {
        let (table, body) = (&self.table, self.body());
        [format!(" ON {table} "), format!(" ON ONLY {table} ")]
            .iter()
            .any(|on| printed.split_once(on).is_some_and(|(_, rest)| terms(rest) == terms(&body)))
    }
}

/// The tokens of a definition, less what a server adds or leaves out in printing it: parentheses,
/// quotes, schemas, `ASC`, and casts to text.
pub fn terms(sql: &str) -> Vec<String> {
    let word = |it: Token| it.name().unwrap_or_else(|| it.text.to_owned());
    let mut kept = Vec::<String>::new();
    for term in code_tokens(sql).map(word) {
        match term.as_str() {
            "(" | ")" | "asc" => {}
            "." => drop(kept.pop()),
            "text" if kept.last().is_some_and(|it| it.ends_with(':')) => {
                while kept.pop_if(|it| it.ends_with(':')).is_some() {}
            }
            _ => kept.push(term),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::TableName;

    #[test]
    fn an_index_is_known_however_the_server_prints_it() {
        let index = Index {
            table: TableName { schema: "shop".into(), name: "orders".into() },
            method: "gin".into(),
            keys: vec!["(lower(note)) public.gin_trgm_ops".into()],
            include: Vec::new(),
            predicate: Some("state = 'new'".into()),
            is_partitioned: false,
        };
        let printed = "CREATE INDEX i ON shop.orders USING gin (lower((note)::text) gin_trgm_ops) \
                       WHERE (state = 'new'::text)";
        assert!(index.is_printed_as(printed));
        for (from, to) in [("shop.", "old."), ("'new'", "'New'"), ("lower", "upper"), ("=", "<>")] {
            assert!(!index.is_printed_as(&printed.replace(from, to)), "{to}");
        }
    }
}
