//! The two layouts of `hint_plan.hints`, and the SQL that changes a row of each.

use planwright_model::hint_table::{RowChange, is_keyed_on_text};

use crate::quote::literal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Up to PostgreSQL 16.
    ByText,
    ById,
}

impl Layout {
    pub fn of_version(version: &str) -> Layout {
        if is_keyed_on_text(version) { Layout::ByText } else { Layout::ById }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_changes_at_17() {
        assert_eq!(Layout::of_version("16.9 (Debian 16.9-1)"), Layout::ByText);
        assert_eq!(["17.1", "18beta1"].map(Layout::of_version), [Layout::ById; 2]);
    }
}
