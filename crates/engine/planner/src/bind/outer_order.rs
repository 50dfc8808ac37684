//! ORDER BY after a set operation, VALUES or a parenthesis, where the rows are already made.
//!
//! DuckDB looks for a key among the select lists of all branches. So in
//! `SELECT p.k AS n, p.n AS k FROM p UNION ... ORDER BY p.n`, the key is the column named `k`.

use itertools::Itertools;
use planwright_types::{Error, ErrorKind, Expr, Result, refuse};
use sqlparser::ast::{self, Ident, OrderByKind, SetExpr};

use super::calls::sort_key;
use super::expr::{column_name, number};
use super::frame::Frame;
use super::items::Item;
use super::query::{Parts, bare, order_ordinal};
use super::scope::{Entry, Scope, is_main, same};
use super::{Binder, Bound};
use crate::Op;

/// Where the columns of a query come from.
#[derive(Default)]
pub struct Origins {
    /// The items of every branch, from left to right.
    outputs: Vec<Output>,
    /// What each branch's FROM offers, in the order in which a bare name is looked up.
    scopes: Vec<Scope>,
    is_set: bool,
}

struct Output {
    /// Its column in the result.
    at: usize,
    name: String,
    is_aliased: bool,
    /// The table and the name, if it is just a column of FROM.
    source: Option<(String, String)>,
    spelling: Option<String>,
}

impl Origins {
    /// `spellings` has one for each item.
    pub fn of_select(items: &[Item], spellings: Vec<Option<String>>, scope: Scope) -> Origins {
        let entries = (scope.entries.iter())
            .filter_map(|entry| Some((entry.value.as_ref().ok()?, entry)))
            .into_group_map();
        let source = |item: &Item| {
            let table = match item.written.map(column_name) {
                Some(None) => return None,
                Some(Some([.., table, _])) => Some(&table.value),
                _ => None,
            };
            let is_meant = |entry: &&&Entry| table.is_none_or(|it| same(it, &entry.table));
            let entry = entries.get(&item.expr)?.iter().find(is_meant)?;
            Some((entry.table.clone(), entry.name.clone()))
        };
        let outputs = items.iter().zip(spellings).enumerate().map(|(at, (item, spelling))| {
            let (name, is_aliased) = (item.name.clone(), item.is_aliased);
            Output { at, name, is_aliased, source: source(item), spelling }
        });
        Origins { outputs: outputs.collect(), scopes: vec![scope], is_set: false }
    }

    pub fn of_values(names: &[String], scope: Scope) -> Origins {
        let outputs = names.iter().enumerate().map(|(at, name)| {
            let source = Some((scope.entries[at].table.clone(), name.clone()));
            Output { at, name: name.clone(), is_aliased: false, source, spelling: None }
        });
        Origins { outputs: outputs.collect(), scopes: vec![scope], is_set: false }
    }

    pub fn of_set(branches: Vec<Origins>) -> Origins {
        let (mut outputs, mut scopes, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        for branch in branches {
            outputs.extend(branch.outputs);
            if branch.is_set { &mut nested } else { &mut scopes }.extend(branch.scopes);
        }
        scopes.extend(nested);
        Origins { outputs, scopes, is_set: true }
    }

    /// The column that was at each position is now at `places[position]`.
    pub fn moved(mut self, places: &[usize]) -> Origins {
        self.outputs.iter_mut().for_each(|output| output.at = places[output.at]);
        self
    }

    fn named(&self, name: &str) -> Option<usize> {
        let mut named = self.outputs.iter().filter(|output| same(&output.name, name));
        let last_alias = named.clone().rfind(|output| output.is_aliased && !self.is_set);
        last_alias.or_else(|| named.next()).map(|output| output.at)
    }

    /// The columns that select what `path` names in a FROM.
    fn selecting(&self, path: &[Ident]) -> Result<Vec<usize>> {
        let (table, name) = match path {
            [schema @ .., table, name] if is_main(schema) => (table.value.as_str(), &name.value),
            [name] => {
                let mut found = self.scopes.iter().map(|scope| scope.find(None, &name.value));
                let Some(entry) = found.find_map(Result::transpose) else { return Ok(Vec::new()) };
                (entry?.table.as_str(), &name.value)
            }
            _ => return Ok(Vec::new()),
        };
        let is_it = |source: &(String, String)| same(&source.0, table) && same(&source.1, name);
        let outputs = self.outputs.iter().filter(|it| it.source.as_ref().is_some_and(is_it));
        Ok(outputs.map(|output| output.at).collect())
    }

    fn spelled(&self, spelling: &str) -> Vec<usize> {
        let outputs = self.outputs.iter().filter(|it| it.spelling.as_deref() == Some(spelling));
        outputs.map(|output| output.at).collect()
    }

    /// Whether the name is that of a result column, and of another column in the one SELECT's FROM.
    fn is_shadowed(&self, name: &str) -> bool {
        let is_other = |it: &Output| it.source.as_ref().is_none_or(|from| !same(&from.1, name));
        !self.is_set
            && self.outputs.iter().any(|output| same(&output.name, name) && is_other(output))
            && self.scopes.iter().any(|scope| !matches!(scope.find(None, name), Ok(None)))
    }

    /// The result's column that a key stands for as a whole.
    fn find(&self, key: &ast::Expr, spelling: &str) -> Result<Option<usize>> {
        if let Some([name]) = column_name(key)
            && let Some(at) = self.named(&name.value)
        {
            return Ok(Some(at));
        }
        let found = match column_name(key) {
            Some(path) => self.selecting(path)?,
            None => self.spelled(spelling),
        };
        if self.is_set && !found.iter().all_equal() {
            let cause = format!("ORDER BY {spelling} could mean more than one column");
            return Err(Error::invalid(cause, "order by the column's position"));
        }
        if found.is_empty() && column_name(key).is_some() {
            let cause = format!("ORDER BY {spelling} is not a column of the result");
            return Err(Error::invalid(cause, "select it, or sort inside the query that has it"));
        }
        Ok(found.first().copied())
    }
}

impl Binder<'_> {
    /// In `ARRAY(SELECT ... ORDER BY key)`, DuckDB adds the key to the select list. There a name
    /// is a column before it is an alias, and DISTINCT counts the key too.
    pub fn check_array_order(&self, query: &ast::Query, origins: &Origins) -> Result<()> {
        let parts = Parts::new(query)?;
        let (SetExpr::Select(select), Some(OrderByKind::Expressions(terms))) =
            (bare(parts.body), parts.order)
        else {
            return Ok(());
        };
        terms.iter().filter(|term| number(&term.expr).is_none()).try_for_each(|term| {
            let spelling = self.spelling(&term.expr).unwrap_or_default();
            let is_selected = matches!(origins.find(&term.expr, &spelling), Ok(Some(_)));
            let is_shadowed =
                matches!(column_name(&term.expr), Some([name]) if origins.is_shadowed(&name.value));
            refuse(
                is_shadowed,
                "ARRAY(...) ordered by an alias that is also a column of its FROM",
            )?;
            refuse(
                select.distinct == Some(ast::Distinct::Distinct) && !is_selected,
                "ARRAY(SELECT DISTINCT ...) ordered by what it does not select",
            )
        })
    }

    pub fn sorted(&mut self, bound: Bound, order: &OrderByKind) -> Result<Bound> {
        let Bound { rel, names, origins } = bound;
        let columns = rel.columns();
        let value = |name: &str, column: Expr| {
            let cause = || format!("{name} in an ORDER BY after a parenthesis is not supported");
            let next = "give the result's column a name that FROM does not have";
            match origins.is_shadowed(name) {
                true => Err(Error::new(ErrorKind::Unsupported, cause(), next)),
                false => Ok(column),
            }
        };
        let entries =
            names.iter().zip(&columns).map(|(name, it)| (name.clone(), value(name, it.expr())));
        let (keys, mut frame) = self.within(Frame::new(Scope::new("", entries)), |binder| {
            let terms = match order {
                OrderByKind::All(options) => {
                    return Ok(columns.iter().map(|it| sort_key(it.expr(), options)).collect_vec());
                }
                OrderByKind::Expressions(terms) => terms,
            };
            let mut keys = Vec::new();
            for term in terms {
                let spelling = binder.spelling(&term.expr).unwrap_or_default();
                refuse(spelling.is_empty(), "a subquery or a named window in this ORDER BY")?;
                let position = match order_ordinal(&term.expr, columns.len())? {
                    Some(at) => Some(at),
                    None => origins.find(&term.expr, &spelling)?,
                };
                match position {
                    Some(at) => keys.push(sort_key(columns[at].expr(), &term.options)),
                    None => keys.extend(binder.sort_keys(std::slice::from_ref(term))?),
                }
            }
            Ok(keys)
        })?;
        frame.forbid(.., keys.iter().map(|key| &key.expr), "this ORDER BY")?;
        Ok(Bound { rel: frame.stack(rel, Op::Sort(keys)).select(&columns), names, origins })
    }
}
