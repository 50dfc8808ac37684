//! Constants in GROUP BY, as in `SELECT 1 AS level, ... GROUP BY level`.
//!
//! Outside WHERE and aggregates, DuckDB takes whatever is written as a key for that key. So there
//! `1` is an INTEGER that does not adapt to its context, and is NULL in a grouping set that lacks
//! it. A SELECT with such a key is bound a second time, with a column in the constant's place.

use planwright_types::{Column, Expr, Result};
use sqlparser::ast;

use super::Binder;
use super::expr::unparenthesized;

#[derive(Default)]
pub struct ConstantKeys {
    /// Every key as it is written, with the column that stands for it if it is a constant.
    written: Vec<(ast::Expr, Option<Column>)>,
    pub definitions: Vec<(Column, Expr)>,
    is_hidden: bool,
}

impl Binder<'_> {
    /// From the keys as they are written and as they were first bound.
    pub fn constant_keys(&mut self, keys: Vec<(ast::Expr, Expr)>) -> ConstantKeys {
        let mut found = ConstantKeys::default();
        for (written, key) in keys {
            let definition = key.is_constant().then(|| self.ids.define(key));
            found.written.push((written, definition.as_ref().map(|it| it.0.clone())));
            found.definitions.extend(definition);
        }
        found
    }

    /// Runs `bind` where constants are just constants.
    pub fn without_keys<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let was_hidden = std::mem::replace(&mut self.frame().constant_keys.is_hidden, true);
        let bound = bind(self);
        self.frame().constant_keys.is_hidden = was_hidden;
        bound
    }

    /// `bind` binds `written` by its form.
    pub fn key_or(
        &mut self,
        written: &ast::Expr,
        bind: impl FnOnce(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let keys = &self.frame().constant_keys;
        if keys.is_hidden {
            // An alias can still bring a key's column in.
            let bound = bind(self)?;
            let mut definitions = self.frame().constant_keys.definitions.iter();
            let constant = definitions.find(|it| bound.as_column() == Some(it.0.id));
            return Ok(constant.map_or(bound, |it| it.1.clone()));
        }
        match keys.written.iter().find(|key| key.0 == *unparenthesized(written)) {
            Some((_, Some(column))) => Ok(column.expr()),
            Some((_, None)) => self.without_keys(bind),
            None => bind(self),
        }
    }
}
