//! The name of a result column that has no alias: its expression as DuckDB prints it.
//!
//! Names can change an answer, through UNION BY NAME, COLUMNS and UNPIVOT. So a form whose name is
//! not known here needs an alias.

mod calls;
mod exprs;
mod queries;

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use planwright_types::{Error, Result};
use sqlparser::ast::{self, Ident, WindowSpec};

use super::Binder;
use super::limits::MAX_DEPTH;
use super::parse::Notes;

/// What `duckdb_keywords()` lists. DuckDB quotes each, reserved or not.
static KEYWORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("keywords.txt").split_whitespace().collect());

/// Each method gives `None` for a form that it cannot print.
#[derive(Clone, Copy)]
struct Printer<'a> {
    depth: usize,
    notes: &'a Notes,
    windows: &'a [(Ident, WindowSpec)],
    /// For `Binder::spelling`.
    is_spelling: bool,
}

impl Binder<'_> {
    pub fn name_of(&self, expr: &ast::Expr) -> Result<String> {
        self.printer(false).expr(expr).ok_or_else(|| {
            Error::unsupported("a column of this form without an alias")
                .with_next("name it with AS")
        })
    }

    /// Equal for expressions that are written alike, but for letter case and parentheses.
    /// `None` if there is a subquery.
    pub fn spelling(&self, expr: &ast::Expr) -> Option<String> {
        self.printer(true).expr(expr)
    }

    fn printer(&self, is_spelling: bool) -> Printer<'_> {
        let windows = self.text.frames.last().map_or(&[][..], |frame| &frame.named_windows);
        Printer { depth: 0, notes: &self.text.notes, windows, is_spelling }
    }
}

impl Printer<'_> {
    /// Binding refuses what is this deep.
    fn inner(self) -> Option<Self> {
        (self.depth <= 2 * MAX_DEPTH).then_some(Printer { depth: self.depth + 1, ..self })
    }

    fn name(self, name: &str) -> String {
        let lower = name.to_ascii_lowercase();
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !name.starts_with(|first: char| first.is_ascii_digit())
            && !KEYWORDS.contains(lower.as_str());
        let name = if self.is_spelling { &lower } else { name };
        if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    }

    fn names<'n>(self, names: impl IntoIterator<Item = &'n Ident>, between: &str) -> String {
        names.into_iter().map(|name| self.name(&name.value)).join(between)
    }

    fn list<'e>(self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Option<String> {
        commas(exprs.into_iter().map(|expr| self.expr(expr)))
    }

    /// The expression after `before`, or nothing if there is none.
    fn clause(self, before: &str, expr: Option<&ast::Expr>) -> Option<String> {
        expr.map_or(Some(String::new()), |expr| Some(format!("{before}{}", self.expr(expr)?)))
    }

    fn sort_keys(self, keys: &[ast::OrderByExpr]) -> Option<String> {
        commas(keys.iter().map(|key| Some(format!("{}{}", self.expr(&key.expr)?, key.options))))
    }
}

fn commas(texts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    Some(texts.into_iter().collect::<Option<Vec<_>>>()?.join(", "))
}

/// Nothing, if `text` is empty.
fn around(before: &str, text: String, after: &str) -> String {
    if text.is_empty() { text } else { format!("{before}{text}{after}") }
}
