//! The state of one SELECT while its expressions are bound, and how names are found in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use planwright_aggregates::Aggregate;
use planwright_types::{Column, ColumnId, Error, Expr, Result, refuse};
use sqlparser::ast::{self, Ident};

use super::constant_keys::ConstantKeys;
use super::parse::located;
use super::scope::{Entry, Scope, is_main, same, unknown};
use super::window::Window;
use super::{Binder, items};
use crate::{Apply, Op, Rel};

#[derive(Default)]
pub struct Frame {
    pub scope: Scope,
    /// It holds what stands to the left in a FROM clause, for the right side to use.
    pub is_lateral: bool,
    /// How often a name was found here.
    pub uses: usize,
    pub aliases: Vec<(String, Expr)>,
    pub alias_rule: AliasRule,
    pub named_windows: Vec<(Ident, ast::WindowSpec)>,
    pub groups: Vec<Expr>,
    /// The groups, each as GROUP BY or the select list writes it.
    pub written_keys: Vec<(ast::Expr, Expr)>,
    pub constant_keys: ConstantKeys,
    pub aggregates: Vec<(Column, Aggregate)>,
    /// Calls of `grouping()`.
    pub groupings: Vec<(Column, Vec<Expr>)>,
    pub windows: Vec<Window>,
    pub unnests: Vec<(Column, Expr)>,
    /// Which operator defines each column of the four lists above.
    pub stages: HashMap<ColumnId, Stage>,
    pub pending: BTreeMap<ColumnId, Pending>,
    pub expansion: Option<items::Expansion>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum AliasRule {
    #[default]
    Unseen,
    /// After the columns of FROM, and not if it has a subquery.
    Select,
    /// After the columns of FROM.
    Filter,
    /// After the columns that are grouped, and before the others.
    Having,
}

/// In the order in which they are computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Aggregate,
    Window,
    Unnest,
}

/// A column that is added under the first operator that uses it.
pub struct Pending {
    pub source: Source,
    /// Every column that it mentions.
    pub uses: BTreeSet<ColumnId>,
}

pub enum Source {
    Subquery(Apply, Rel),
    /// A volatile value that its expression reads twice.
    Value(Column, Expr),
}

impl Source {
    pub fn for_each_expr(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        match self {
            Source::Value(_, expr) => visit(expr),
            Source::Subquery(apply, rel) => {
                if let Apply::Any { test, .. } = apply {
                    visit(test);
                }
                let mut left = vec![rel];
                while let Some(Rel { op, inputs }) = left.pop() {
                    op.exprs_mut().into_iter().for_each(&mut *visit);
                    left.extend(inputs);
                }
            }
        }
    }
}

impl Frame {
    pub fn new(scope: Scope) -> Frame {
        Frame { scope, ..Frame::default() }
    }

    pub fn defer(&mut self, column: &Column, mut source: Source) -> Expr {
        let mut uses = BTreeSet::new();
        source.for_each_expr(&mut |expr| uses.extend(expr.columns()));
        self.pending.insert(column.id, Pending { source, uses });
        column.expr()
    }

    /// The columns that these use, themselves or through their subqueries.
    pub fn needs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<ColumnId> {
        let mut left = exprs.into_iter().flat_map(Expr::columns).collect_vec();
        let mut needed = BTreeSet::new();
        while let Some(id) = left.pop() {
            if let (true, Some(pending)) = (needed.insert(id), self.pending.get(&id)) {
                left.extend(&pending.uses);
            }
        }
        needed
    }

    /// Adds to `rel` the pending columns among `needed`. Those made first have the lower ids.
    pub fn attach(&mut self, mut rel: Rel, needed: BTreeSet<ColumnId>) -> Rel {
        for pending in needed.iter().filter_map(|id| self.pending.remove(id)) {
            rel = match pending.source {
                Source::Subquery(apply, inner) => Rel::new(Op::Apply(apply), vec![rel, inner]),
                Source::Value(column, expr) => rel.extend(vec![(column, expr)]),
            };
        }
        rel
    }

    /// Puts `op` on `rel`, with the subqueries that it needs in between.
    pub fn stack(&mut self, rel: Rel, op: Op) -> Rel {
        let needed = self.needs(op.exprs());
        self.attach(rel, needed).then(op)
    }

    /// The terms that have no subquery are applied first, so that fewer rows reach the others.
    pub fn filter(&mut self, rel: Rel, terms: Vec<Expr>) -> Rel {
        let (late, early): (Vec<_>, _) = terms.into_iter().partition(|term| self.is_pending(term));
        let rel = rel.filter(early);
        late.into_iter().fold(rel, |rel, term| self.stack(rel, Op::Filter(vec![term])))
    }

    pub fn is_pending(&self, expr: &Expr) -> bool {
        expr.nodes().filter_map(Expr::as_column).any(|id| self.pending.contains_key(&id))
    }

    pub fn stages_of<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> BTreeSet<Stage> {
        self.needs(exprs).iter().filter_map(|id| self.stages.get(id).copied()).collect()
    }

    /// Fails if `exprs` have any of these stages, which are not yet computed at `place`.
    pub fn forbid<'e>(
        &self,
        stages: impl std::ops::RangeBounds<Stage>,
        exprs: impl IntoIterator<Item = &'e Expr>,
        place: &str,
    ) -> Result<()> {
        let what = match self.stages_of(exprs).into_iter().find(|stage| stages.contains(stage)) {
            None => return Ok(()),
            Some(Stage::Aggregate) => "an aggregate",
            Some(Stage::Window) => "a window function",
            Some(Stage::Unnest) => "UNNEST",
        };
        Err(Error::invalid(format!("{place} cannot contain {what}"), "compute it in a subquery"))
    }

    /// The last alias of this name.
    pub fn alias(&self, name: &str) -> Option<&Expr> {
        self.aliases.iter().rev().find(|(alias, _)| same(alias, name)).map(|(_, expr)| expr)
    }

    fn find(&self, table: Option<&str>, name: &str) -> Result<Option<Expr>> {
        let column = self.scope.find(table, name)?;
        // In some places DuckDB reads `alias.x` as the alias `x`, even beside a table of that name.
        let may_be_alias = table.is_some_and(|it| same(it, "alias")) && self.alias(name).is_some();
        refuse(may_be_alias, "alias.name, where the select list has that alias,")?;
        let is_seen = table.is_none() && self.alias_rule != AliasRule::Unseen;
        let is_grouped =
            |entry: &Entry| entry.value.as_ref().is_ok_and(|it| self.groups.contains(it));
        let alias_wins =
            column.is_none_or(|it| self.alias_rule == AliasRule::Having && !is_grouped(it));
        let Some(alias) = self.alias(name).filter(|_| is_seen && alias_wins) else {
            return column.map(|entry| entry.value.clone()).transpose();
        };
        if alias.is_volatile() || (self.alias_rule == AliasRule::Select && self.is_pending(alias)) {
            let cause =
                format!("the alias {name} has a subquery or is volatile, so it cannot be reused");
            return Err(Error::invalid(cause, "compute it in a subquery in FROM"));
        }
        Ok(Some(alias.clone()))
    }
}

impl Binder<'_> {
    pub fn frame(&mut self) -> &mut Frame {
        self.text.frames.last_mut().expect("expressions are bound within a frame")
    }

    /// Runs `bind` with `frame` innermost, and gives the frame back.
    pub fn within<T>(
        &mut self,
        frame: Frame,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Frame)> {
        self.text.frames.push(frame);
        let result = bind(self);
        let frame = self.text.frames.pop().unwrap_or_default();
        Ok((result?, frame))
    }

    /// Makes `expr` safe to repeat.
    pub fn once(&mut self, expr: Expr) -> Expr {
        if !expr.is_volatile() {
            return expr;
        }
        let (column, expr) = self.ids.define(expr);
        self.frame().defer(&column, Source::Value(column.clone(), expr))
    }

    pub fn column(&mut self, parts: &[Ident]) -> Result<Expr> {
        let span = parts.first().map_or(sqlparser::tokenizer::Span::empty(), |first| first.span);
        self.find_column(parts).map_err(|error| located(error, span))
    }

    fn find_column(&mut self, parts: &[Ident]) -> Result<Expr> {
        let path = || parts.iter().map(|part| &part.value).join(".");
        let (table, name) = match parts {
            [name] => (None, &name.value),
            [schema @ .., table, name] if is_main(schema) => {
                (Some(table.value.as_str()), &name.value)
            }
            _ => return Err(unknown("column", &path(), [])),
        };
        for frame in self.text.frames.iter_mut().rev() {
            if let Some(expr) = frame.find(table, name)? {
                frame.uses += 1;
                return Ok(expr);
            }
        }
        match (table, name.to_ascii_lowercase().as_str()) {
            (None, "current_time") => {
                return Err(Error::unsupported("the type TIME WITH TIME ZONE"));
            }
            (None, "localtime") => return self.call("current_localtime", Vec::new()),
            (None, clock @ ("current_date" | "current_timestamp" | "localtimestamp")) => {
                return self.call(clock, Vec::new());
            }
            _ => {}
        }
        let entries = || self.text.frames.iter().flat_map(|frame| &frame.scope.entries);
        let has_table = |table: &str| entries().any(|entry| same(&entry.table, table));
        Err(match table {
            None if has_table(name) => {
                Error::unsupported(format_args!("the whole row {name} as a value"))
            }
            Some(table) if !has_table(table) => {
                unknown("table or alias", table, entries().map(|entry| entry.table.as_str()))
            }
            _ => {
                let aliases = self.text.frames.iter().flat_map(|frame| &frame.aliases);
                let known = entries().map(|it| &it.name).chain(aliases.map(|it| &it.0));
                unknown("column", &path(), known.map(String::as_str))
            }
        })
    }
}
