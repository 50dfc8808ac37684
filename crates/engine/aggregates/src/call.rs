//! A call to an aggregate or window function, with its types settled.

use arrow::compute::SortOptions;
use planwright_types::{Expr, Type, Value, build};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    /// Keys that Arrow sorts as DuckDB does this one. Arrow puts a NULL inside a list where it
    /// puts a NULL list, while for DuckDB it is always the largest item.
    pub fn for_arrow(&self) -> impl Iterator<Item = SortKey> + use<> {
        let SortKey { descending, nulls_first, .. } = *self;
        let splits = matches!(self.expr.ty, Type::List(_)) && nulls_first != descending;
        let nulls = splits.then(|| build::is_null(self.expr.clone()));
        let nulls = nulls.map(|expr| SortKey { expr, descending: nulls_first, nulls_first });
        let expr = build::key(self.expr.clone());
        nulls.into_iter().chain([SortKey { expr, descending, nulls_first: nulls_first != splits }])
    }

    pub(crate) fn options(&self) -> SortOptions {
        SortOptions { descending: self.descending, nulls_first: self.nulls_first }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Aggregate {
    /// The function's main name: `count` (with no arguments for `count(*)`), `sum`, `min`, ...
    pub name: &'static str,
    /// A separator, a quantile or a number of rows is a literal, and must stay one.
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub order: Vec<SortKey>,
    pub ty: Type,
}

impl Aggregate {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(&self.filter).chain(self.order.iter().map(|key| &key.expr))
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let order = self.order.iter_mut().map(|key| &mut key.expr);
        self.args.iter_mut().chain(&mut self.filter).chain(order)
    }

    pub fn over_no_rows(&self) -> Value {
        if self.name == "count" { Value::bigint(0) } else { Value::null(self.ty.clone()) }
    }

    /// Whether the result depends on the order in which rows arrive, other than through ties.
    pub fn depends_on_input_order(&self) -> bool {
        let names = ["first", "last", "any_value", "list", "string_agg", "mode"];
        self.order.is_empty() && names.contains(&self.name)
    }

    /// Whether it has a DISTINCT that can change the result.
    pub fn drops_duplicates(&self) -> bool {
        let idempotent = matches!(
            self.name,
            "min" | "max" | "bool_and" | "bool_or" | "bit_and" | "bit_or" | "first" | "any_value"
        );
        self.distinct && !idempotent
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum WindowFunction {
    Aggregate(Aggregate),
    /// `row_number`, `rank`, `lag`, `first_value`, ...
    Positional {
        name: &'static str,
        args: Vec<Expr>,
        ignore_nulls: bool,
        ty: Type,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub frame: Frame,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: Bound,
    pub end: Bound,
    pub exclude: Exclude,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

/// Once settled, an offset of a RANGE frame is the value of the sort key at that edge.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Bound {
    Unbounded,
    CurrentRow,
    Preceding(Expr),
    Following(Expr),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Exclude {
    NoOthers,
    CurrentRow,
    Group,
    Ties,
}

impl Frame {
    /// That of a window which names none.
    pub const DEFAULT: Frame = Frame {
        unit: FrameUnit::Range,
        start: Bound::Unbounded,
        end: Bound::CurrentRow,
        exclude: Exclude::NoOthers,
    };
}

impl WindowFunction {
    pub fn ty(&self) -> &Type {
        match self {
            WindowFunction::Aggregate(aggregate) => &aggregate.ty,
            WindowFunction::Positional { ty, .. } => ty,
        }
    }
}

/// Gives `WindowCall` both `exprs` and `exprs_mut`.
macro_rules! expressions {
    ($name:ident, $iter:ident, $($mutability:tt)?) => {
        pub fn $name(&$($mutability)? self) -> Vec<&$($mutability)? Expr> {
            let WindowCall { function, frame: Frame { start, end, .. } } = self;
            let mut exprs: Vec<_> = match function {
                WindowFunction::Aggregate(aggregate) => aggregate.$name().collect(),
                WindowFunction::Positional { args, .. } => args.$iter().collect(),
            };
            for bound in [start, end] {
                if let Bound::Preceding(offset) | Bound::Following(offset) = bound {
                    exprs.push(offset);
                }
            }
            exprs
        }
    };
}

impl WindowCall {
    expressions!(exprs, iter,);
    expressions!(exprs_mut, iter_mut, mut);
}
