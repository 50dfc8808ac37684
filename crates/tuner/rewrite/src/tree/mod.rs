//! A bound statement. Each column names its relation by id, so that an expression can be moved
//! without changing what it refers to. Stars, ordinals and `USING` are already resolved.

mod build;
mod canonical;
mod expr;
mod walk;

use std::rc::Rc;

use planwright_model::semantics::{Table, Type};
pub use sqlparser::ast::{BinaryOperator as Op, SetOperator};

pub use self::build::unused_name;
pub use self::expr::{Call, Column, Expr, Grouping, Literal, Order, Window};

/// Of a relation or a CTE.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

/// Any query. A bare `UNION` or `VALUES` is a select of all columns of one relation with no alias.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Select {
    pub with: Vec<Cte>,
    pub distinct: Distinct,
    pub outputs: Vec<Output>,
    /// Each is joined to all before it.
    pub from: Vec<Relation>,
    /// The conjuncts of `WHERE`.
    pub filter: Vec<Expr>,
    pub group: Vec<Expr>,
    pub having: Vec<Expr>,
    pub order: Vec<Order>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Distinct {
    #[default]
    No,
    Rows,
    On(Vec<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    pub expr: Expr,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub id: Id,
    pub name: String,
    pub select: Select,
    /// `MATERIALIZED` or `NOT MATERIALIZED`, if either is written.
    pub materialized: Option<bool>,
    /// Whether it is under `WITH RECURSIVE`. No rule is applied inside it.
    pub is_recursive: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Relation {
    pub id: Id,
    /// The printer adds a number if it would clash.
    pub alias: String,
    pub source: Source,
    pub join: Join,
    /// The conjuncts of `ON`. The first relation has none.
    pub on: Vec<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    /// Also that of the first relation.
    Comma,
    /// Without conditions, a `CROSS JOIN`.
    Inner,
    Left,
    Right,
    Full,
}

/// One that refers to the relations before it is printed as `LATERAL`.
#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Table(TableRef),
    Cte(Id),
    Select(Box<Select>),
    /// Its columns are named by the first branch.
    SetOp {
        op: SetOperator,
        all: bool,
        branches: Vec<Select>,
    },
    Values {
        names: Vec<String>,
        rows: Vec<Vec<Expr>>,
    },
    Function {
        call: Expr,
        with_ordinality: bool,
        columns: Vec<(String, Type)>,
    },
}

/// A table or a view.
#[derive(Debug, Clone)]
pub struct TableRef {
    /// The parts of its name, as far as the statement gives them.
    pub written: Vec<String>,
    pub facts: Rc<Table>,
}

impl PartialEq for TableRef {
    fn eq(&self, other: &TableRef) -> bool {
        self.facts.name == other.facts.name
    }
}

impl Join {
    pub fn is_inner(self) -> bool {
        matches!(self, Join::Comma | Join::Inner)
    }
}

impl Relation {
    pub fn column(&self, name: &str) -> Expr {
        Expr::Column(Column { relation: self.id, name: name.to_owned() })
    }

    pub fn table(&self) -> Option<&Table> {
        if let Source::Table(table) = &self.source { Some(&table.facts) } else { None }
    }

    pub fn subquery(&self) -> Option<&Select> {
        if let Source::Select(select) = &self.source { Some(select) } else { None }
    }
}

impl Select {
    pub fn relation(&self, id: Id) -> Option<&Relation> {
        self.from.iter().find(|relation| relation.id == id)
    }

    pub fn output(&self, name: &str) -> Option<&Expr> {
        self.outputs.iter().find(|output| output.name == name).map(|output| &output.expr)
    }

    pub fn names(&self) -> Vec<String> {
        self.outputs.iter().map(|output| output.name.clone()).collect()
    }

    /// Whether it has `GROUP BY`, `HAVING` or an aggregate.
    pub fn is_grouped(&self) -> bool {
        !self.group.is_empty() || !self.having.is_empty() || !self.aggregates().is_empty()
    }

    pub fn has_grouping_sets(&self) -> bool {
        self.group.iter().any(|it| matches!(it, Expr::Grouping(..) | Expr::Row(_)))
    }

    /// Its own, with repeats.
    pub fn aggregates(&self) -> Vec<&Expr> {
        self.exprs().into_iter().flat_map(Expr::nodes).filter(|it| it.is_aggregate()).collect()
    }

    pub fn has_windows(&self) -> bool {
        self.exprs().into_iter().any(|expr| expr.any(Expr::is_window))
    }

    /// Whether it is like `SELECT generate_series(1, 7)`. Such a select has no `FROM`, and no rule may change it.
    pub fn returns_sets(&self) -> bool {
        let outputs = self.outputs.iter().map(|it| &it.expr);
        let keys = if let Distinct::On(keys) = &self.distinct { &keys[..] } else { &[] };
        outputs
            .chain(self.order.iter().map(|it| &it.expr))
            .chain(&self.group)
            .chain(keys)
            .any(|it| it.any(Expr::returns_set))
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some() || self.offset.is_some()
    }

    pub fn has_right_or_full_join(&self) -> bool {
        self.from.iter().any(|it| matches!(it.join, Join::Right | Join::Full))
    }

    /// Whether it gives one row for each row that passes `FROM` and `WHERE`.
    pub fn is_plain(&self) -> bool {
        self.distinct == Distinct::No
            && !self.is_grouped()
            && !self.has_windows()
            && !self.returns_sets()
            && !self.is_limited()
    }

    /// Whether an outer join may fill the relation's columns with NULLs, before `WHERE`.
    pub fn is_null_extended(&self, id: Id) -> bool {
        let mut rest = self.from.iter().skip_while(|relation| relation.id != id);
        rest.next().is_some_and(|it| matches!(it.join, Join::Left | Join::Full))
            || rest.any(|it| matches!(it.join, Join::Right | Join::Full))
    }

    /// The `UNION` or `VALUES` that it merely passes on, apart from `WITH`, `ORDER BY` and `LIMIT`.
    pub fn bare_source(&self) -> Option<&Source> {
        let [relation] = &self.from[..] else { return None };
        let names = match &relation.source {
            Source::SetOp { branches, .. } => branches.first()?.names(),
            Source::Values { names, .. } => names.clone(),
            _ => return None,
        };
        let is_output = |expr: &Expr| self.outputs.iter().any(|it| it.expr == *expr);
        let is_bare = self.outputs == Output::all(relation, &names)
            && self.distinct == Distinct::No
            && self.filter.is_empty()
            && !self.is_grouped()
            && self.order.iter().all(|it| is_output(&it.expr));
        is_bare.then_some(&relation.source)
    }
}
