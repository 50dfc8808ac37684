//! Something done to the database, such as making an index. It touches every statement.
//!
//! Each name and expression here is SQL, quoted as the server prints it. Names of functions,
//! operator classes and types have their schema, unless that is `pg_catalog`.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    /// Of the index, the statistics, the extension or the setting. It needs no quotes, and two
    /// changes with the same name are the same change.
    pub name: String,
    #[serde(flatten)]
    pub definition: Definition,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Definition {
    Extension {
        schema: String,
    },
    Index(Index),
    /// A column's statistics target. Like the next two, it takes effect at the next `ANALYZE`.
    Target {
        table: TableName,
        column: String,
        target: i32,
        /// -1 for the default.
        before: i32,
    },
    Distinct {
        table: TableName,
        column: String,
        /// The option and its value, such as `n_distinct` and `-0.02`.
        option: String,
        value: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        before: Option<String>,
    },
    Extended {
        table: TableName,
        /// Columns, and expressions in parentheses.
        on: Vec<String>,
    },
    Analyze {
        table: TableName,
    },
    Setting(Setting),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Index {
    pub table: TableName,
    /// Such as `btree` or `gin`.
    pub method: String,
    /// Each is a column or an expression in parentheses, with any operator class and direction.
    pub keys: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub predicate: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partitioned: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setting {
    /// Without one, it is for every role in the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    pub database: String,
    /// A number, or a word such as `off` or `64MB`.
    pub value: String,
    /// Whether it lets a plan take more memory. The same plan may then be faster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_memory: bool,
    /// What was set in the same place, if anything was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
}

/// Changes that are only of use together, such as an extension and its index, in the order to make them.
#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub changes: Vec<Change>,
    /// What the plan wastes, such as "the scan of orders discards 99% of its rows". It quotes no value.
    pub why: String,
    /// What to know before making it, such as the memory that it takes.
    pub caveats: Vec<String>,
    /// The share of the statement's work that it may save, from 0 to 1. It only orders the trials.
    pub promise: f64,
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

impl Index {
    /// All that follows the table's name in `CREATE INDEX`.
    pub fn body(&self) -> String {
        let mut body = format!("USING {} ({})", self.method, self.keys.join(", "));
        if !self.include.is_empty() {
            body += &format!(" INCLUDE ({})", self.include.join(", "));
        }
        body.extend(self.predicate.iter().map(|it| format!(" WHERE {it}")));
        body
    }
}

impl Change {
    /// Names a change to a table after that table, its first words and its whole definition.
    pub fn named(definition: Definition) -> Change {
        let (table, parts, ending) = match &definition {
            Definition::Index(index) => (&index.table, index.keys.clone(), "idx"),
            Definition::Extended { table, on } => (table, on.clone(), "stat"),
            Definition::Target { table, column, .. } => (table, vec![column.clone()], "target"),
            Definition::Distinct { table, column, .. } => (table, vec![column.clone()], "distinct"),
            Definition::Analyze { table } => (table, Vec::new(), "analyze"),
            Definition::Extension { .. } | Definition::Setting(_) => {
                unreachable!("an extension or a setting has a name of its own")
            }
        };
        let hash = planwright_base::short_hash([serde_json::json!(definition).to_string()]);
        let stem = stem(&table.name, &parts);
        Change { name: format!("{stem}_{}_{ending}", &hash[..HASH_DIGITS]), definition }
    }

    /// As `--fixes` names it. An extension is only ever made for an index.
    pub fn kind(&self) -> &'static str {
        match self.definition {
            Definition::Extension { .. } | Definition::Index(_) => "index",
            Definition::Setting(_) => "setting",
            _ => "statistics",
        }
    }

    pub fn index(&self) -> Option<&Index> {
        if let Definition::Index(index) = &self.definition { Some(index) } else { None }
    }

    pub fn setting(&self) -> Option<&Setting> {
        if let Definition::Setting(setting) = &self.definition { Some(setting) } else { None }
    }

    /// What to `SET LOCAL` for the same effect.
    pub fn as_setting(&self) -> Option<(String, String)> {
        Some((self.name.clone(), self.setting()?.value.clone()))
    }

    pub fn table(&self) -> Option<&TableName> {
        match &self.definition {
            Definition::Index(Index { table, .. })
            | Definition::Target { table, .. }
            | Definition::Distinct { table, .. }
            | Definition::Extended { table, .. }
            | Definition::Analyze { table } => Some(table),
            Definition::Extension { .. } | Definition::Setting(_) => None,
        }
    }

    /// Changes are made in this order.
    pub fn stage(&self) -> u8 {
        match self.definition {
            Definition::Extension { .. } => 0,
            Definition::Index(_) => 1,
            Definition::Target { .. }
            | Definition::Distinct { .. }
            | Definition::Extended { .. } => 2,
            Definition::Analyze { .. } => 3,
            Definition::Setting(_) => 4,
        }
    }

    /// One statement. The server cannot build a partitioned table's index concurrently in one.
    pub fn sql(&self) -> String {
        let name = &self.name;
        match &self.definition {
            Definition::Extension { schema } => {
                format!("CREATE EXTENSION IF NOT EXISTS {name} SCHEMA {schema}")
            }
            Definition::Index(index) => {
                format!(
                    "CREATE INDEX {}{name} ON {} {}",
                    concurrently(index),
                    index.table,
                    index.body()
                )
            }
            Definition::Target { table, column, target, .. } => {
                format!("ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS {target}")
            }
            Definition::Distinct { table, column, option, value, .. } => {
                format!("ALTER TABLE {table} ALTER COLUMN {column} SET ({option} = {value})")
            }
            Definition::Extended { table, on } => {
                format!(
                    "CREATE STATISTICS {}.{name} ON {} FROM {table}",
                    table.schema,
                    on.join(", ")
                )
            }
            Definition::Analyze { table } => format!("ANALYZE {table}"),
            Definition::Setting(setting) => {
                format!("{} SET {name} = '{}'", alter(setting), setting.value.replace('\'', "''"))
            }
        }
    }

    /// One statement. Nothing undoes an `ANALYZE`.
    pub fn undo(&self) -> Option<String> {
        let name = &self.name;
        let back = |definition| Change { name: name.clone(), definition }.sql();
        Some(match self.definition.clone() {
            Definition::Extension { .. } => format!("DROP EXTENSION IF EXISTS {name}"),
            Definition::Index(index) => {
                format!(
                    "DROP INDEX {}IF EXISTS {}.{name}",
                    concurrently(&index),
                    index.table.schema
                )
            }
            Definition::Target { table, column, before, .. } => {
                back(Definition::Target { table, column, target: before, before })
            }
            Definition::Distinct { table, column, option, before: Some(value), .. } => {
                back(Definition::Distinct { table, column, option, value, before: None })
            }
            Definition::Distinct { table, column, option, .. } => {
                format!("ALTER TABLE {table} ALTER COLUMN {column} RESET ({option})")
            }
            Definition::Extended { table, .. } => {
                format!("DROP STATISTICS IF EXISTS {}.{name}", table.schema)
            }
            Definition::Analyze { .. } => return None,
            Definition::Setting(setting) => match setting.before.clone() {
                Some(value) => back(Definition::Setting(Setting { value, ..setting })),
                None => format!("{} RESET {name}", alter(&setting)),
            },
        })
    }
}

const HASH_DIGITS: usize = 6;
/// With the hash and the ending, a name then fits the 30 characters that Django allows an index.
const MAX_STEM: usize = 19;

/// A literal in an expression is left out, since it may be someone's data.
fn stem(table: &str, parts: &[String]) -> String {
    let words = parts.iter().filter_map(|part| {
        planwright_base::lexer::code_tokens(part).find_map(|token| token.name())
    });
    let text = [table.to_owned()].into_iter().chain(words.map(|it| it.to_string())).join("_");
    let plain = text.to_ascii_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let joined = plain.split('_').filter(|it| !it.is_empty()).join("_");
    let stem = joined.trim_start_matches(|it: char| !it.is_ascii_alphabetic());
    match stem[..stem.len().min(MAX_STEM)].trim_end_matches('_') {
        "" => "t".to_owned(),
        stem => stem.to_owned(),
    }
}

fn concurrently(index: &Index) -> &'static str {
    if index.is_partitioned { "" } else { "CONCURRENTLY " }
}

fn alter(Setting { role, database, .. }: &Setting) -> String {
    match role {
        Some(role) => format!("ALTER ROLE {role} IN DATABASE {database}"),
        None => format!("ALTER DATABASE {database}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(table: &str, keys: &[&str]) -> Change {
        Change::named(Definition::Index(Index {
            table: TableName { schema: "shop".into(), name: table.into() },
            method: "btree".into(),
            keys: keys.iter().map(|it| it.to_string()).collect(),
            include: Vec::new(),
            predicate: None,
            is_partitioned: false,
        }))
    }

    #[test]
    fn a_name_needs_no_quotes_and_tells_definitions_apart() {
        let [up, down] = [index("orders", &["sku"]), index("orders", &["sku DESC"])];
        assert!(up.name.starts_with("orders_sku_") && up.name != down.name);
        for table in ["\"Größe; --\"", "\"注文\"", "\"2024\"", &"long_".repeat(12)] {
            let name = index(table, &["\"a b\""]).name;
            let is_plain = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '_';
            assert!(name.chars().all(is_plain) && name.len() <= 30, "{name}");
            assert!(name.starts_with(|it: char| it.is_ascii_lowercase()), "{name}");
        }
    }

    #[test]
    fn a_setting_s_undo_brings_back_what_was_set() {
        let setting = |before: Option<&str>| {
            let (role, before) = (Some("app".to_owned()), before.map(String::from));
            let (database, value) = ("shop".into(), "8".into());
            let setting = Setting { role, database, value, takes_memory: false, before };
            Change { name: "cost".into(), definition: Definition::Setting(setting) }.undo().unwrap()
        };
        assert_eq!(setting(None), "ALTER ROLE app IN DATABASE shop RESET cost");
        assert_eq!(setting(Some("2")), "ALTER ROLE app IN DATABASE shop SET cost = '2'");
    }
}
