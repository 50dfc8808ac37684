//! The two layouts of `hint_plan.hints`, and the SQL that changes a row of each.

use planwright_model::constant::Class;
use planwright_model::hint_table::{RowChange, major_version};
use planwright_model::pattern::Pattern;
use planwright_model::text::spliced;

use crate::quote::literal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Up to PostgreSQL 16.
    ByText,
    ById,
}

impl Layout {
    pub fn of_version(version: &str) -> Layout {
        let is_older = major_version(version).is_some_and(|major| major < 17);
        if is_older { Layout::ByText } else { Layout::ById }
    }

    pub fn column(self) -> &'static str {
        match self {
            Layout::ByText => "norm_query_string",
            Layout::ById => "query_id",
        }
    }

    /// Touches no row if the row is not as the change expects.
    pub fn script(self, change: &RowChange) -> String {
        let (column, key) = (self.column(), literal(&change.key));
        let row = |hints: &str| {
            format!("{column} = {key} AND application_name = '' AND hints = {}", literal(hints))
        };
        match (&change.from, change.to.as_deref().map(literal)) {
            (Some(from), Some(to)) => {
                format!("UPDATE hint_plan.hints SET hints = {to} WHERE {}", row(from))
            }
            (Some(from), None) => format!("DELETE FROM hint_plan.hints WHERE {}", row(from)),
            (None, to) => self.insert(&key, to.as_deref().unwrap_or("NULL")),
        }
    }

    /// `key` and `hints` are SQL.
    pub fn insert(self, key: &str, hints: &str) -> String {
        format!(
            "INSERT INTO hint_plan.hints ({0}, application_name, hints) VALUES ({key}, '', {hints}) \
             ON CONFLICT ({0}, application_name) DO NOTHING",
            self.column()
        )
    }
}

/// The text as the extension looks it up: every byte stays, but for a `?` in place of each literal.
pub fn text_key(sql: &str) -> String {
    let pattern = Pattern::of(sql);
    let literals = pattern.constants.iter().filter(|it| it.class != Class::Parameter);
    spliced(sql, literals.map(|it| (pattern.code().bytes(&it.core), "?")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_key_keeps_all_but_the_literals() {
        assert_eq!(
            text_key(
                "SELECT a /* 1 */ FROM t\n WHERE b = -5 AND c > date '2020-01-01' AND d IN ($1, 'x'::text) ORDER BY 1 LIMIT 3;"
            ),
            "SELECT a /* 1 */ FROM t\n WHERE b = ? AND c > date ? AND d IN ($1, ?::text) ORDER BY 1 LIMIT ?;"
        );
    }

    #[test]
    fn the_layout_changes_at_17() {
        assert_eq!(Layout::of_version("16.9 (Debian 16.9-1)"), Layout::ByText);
        assert_eq!(["17.1", "18beta1"].map(Layout::of_version), [Layout::ById; 2]);
    }
}
