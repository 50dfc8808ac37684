//! A typed expression over columns. Every cast that SQL implies is written out.

use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::ArrayRef;

use crate::{Context, Datum, Packing, Result, Type, Value};

/// Names a column within one statement. Exactly one operator defines each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnId(pub u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Column {
    pub id: ColumnId,
    pub ty: Type,
}

/// Hands out a statement's column ids.
#[derive(Debug, Clone, Default)]
pub struct ColumnIds(u32);

impl ColumnIds {
    pub fn column(&mut self, ty: Type) -> Column {
        self.0 += 1;
        Column { id: ColumnId(self.0), ty }
    }

    /// Gives `expr` a new column.
    pub fn define(&mut self, expr: Expr) -> (Column, Expr) {
        (self.column(expr.ty.clone()), expr)
    }

    /// New columns of the same types.
    pub fn like(&mut self, columns: &[Column]) -> Vec<Column> {
        columns.iter().map(|column| self.column(column.ty.clone())).collect()
    }
}

impl Column {
    pub fn expr(&self) -> Expr {
        Expr::new(Kind::Column(self.id), Vec::new(), self.ty.clone())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Expr {
    pub kind: Kind,
    pub args: Vec<Expr>,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Column(ColumnId),
    /// A string or integer written in the statement `adapts` to the type that its context needs.
    Literal {
        value: Value,
        adapts: bool,
    },
    /// A constant whose value is not given. A tree with one can be described, but not run.
    Parameter,
    /// To the expression's type.
    Cast {
        or_null: bool,
    },
    /// Of two arguments of one type.
    Compare(CompareOp),
    /// `checked` is false only where the result is proven to fit.
    Arithmetic {
        op: ArithmeticOp,
        checked: bool,
    },
    /// Of any number of arguments. One is not evaluated for rows that those before it decided.
    And,
    Or,
    Not,
    IsNull,
    /// Condition, result, condition, result, ..., else. Only the branch taken can fail.
    Case,
    Coalesce,
    /// The first argument among the others, all of one type.
    In,
    /// NULL where the argument gives a `Value` error.
    Try,
    /// The argument in a form that Arrow hashes, compares and sorts as DuckDB does the original.
    Key,
    Pack(Packing),
    Unpack,
    Call(Function),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CompareOp {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    Distinct,
    NotDistinct,
}

impl CompareOp {
    /// The same test with its sides swapped.
    pub fn commuted(self) -> CompareOp {
        match self {
            CompareOp::Lt => CompareOp::Gt,
            CompareOp::LtEq => CompareOp::GtEq,
            CompareOp::Gt => CompareOp::Lt,
            CompareOp::GtEq => CompareOp::LtEq,
            symmetric => symmetric,
        }
    }

    /// True where this one is false, and NULL where it is NULL.
    pub fn negated(self) -> CompareOp {
        match self {
            CompareOp::Eq => CompareOp::NotEq,
            CompareOp::NotEq => CompareOp::Eq,
            CompareOp::Lt => CompareOp::GtEq,
            CompareOp::LtEq => CompareOp::Gt,
            CompareOp::Gt => CompareOp::LtEq,
            CompareOp::GtEq => CompareOp::Lt,
            CompareOp::Distinct => CompareOp::NotDistinct,
            CompareOp::NotDistinct => CompareOp::Distinct,
        }
    }
}

/// On numbers alone. Dates and intervals go through functions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
    Negate,
}

impl ArithmeticOp {
    pub fn symbol(self) -> &'static str {
        match self {
            ArithmeticOp::Add => "+",
            ArithmeticOp::Subtract | ArithmeticOp::Negate => "-",
            ArithmeticOp::Multiply => "*",
            ArithmeticOp::Divide => "/",
            ArithmeticOp::IntegerDivide => "//",
            ArithmeticOp::Remainder => "%",
        }
    }
}

/// Takes the arguments and the number of rows, and gives that many values.
pub type Kernel = Arc<dyn Fn(&[Datum], usize, &Context) -> Result<ArrayRef> + Send + Sync>;

/// The name, the arguments and the result type decide what the kernel does.
#[derive(Clone)]
pub struct Function {
    pub name: &'static str,
    pub volatile: bool,
    /// Any NULL argument gives NULL.
    pub strict: bool,
    pub can_fail: bool,
    pub kernel: Kernel,
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.name == other.name
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Expr {
        let ty = value.ty.clone();
        Expr::new(Kind::Literal { value, adapts: false }, Vec::new(), ty)
    }
}

impl Expr {
    pub fn new(kind: Kind, args: Vec<Expr>, ty: Type) -> Expr {
        Expr { kind, args, ty }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let Kind::Column(id) = self.kind { Some(id) } else { None }
    }

    pub fn as_value(&self) -> Option<&Value> {
        if let Kind::Literal { value, .. } = &self.kind { Some(value) } else { None }
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|it| pending.extend(it.args.iter().rev())))
    }

    pub fn columns(&self) -> BTreeSet<ColumnId> {
        self.nodes().filter_map(Expr::as_column).collect()
    }

    /// Visits every node, children first.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.args.iter_mut().for_each(|arg| arg.rewrite(change));
        change(self);
    }

    pub fn is_volatile(&self) -> bool {
        self.nodes().any(|node| matches!(&node.kind, Kind::Call(function) if function.volatile))
    }

    pub fn is_constant(&self) -> bool {
        !self.is_volatile() && self.nodes().all(|node| node.as_column().is_none())
    }

    /// Whether it depends on a parameter whose value is not given.
    pub fn is_unbound(&self) -> bool {
        self.nodes().any(|node| node.kind == Kind::Parameter || node.ty.is_unknown())
    }

    /// Whether some row could make it raise an error.
    pub fn can_fail(&self) -> bool {
        self.kind != Kind::Try && (self.can_fail_itself() || self.args.iter().any(Expr::can_fail))
    }

    pub(crate) fn can_fail_itself(&self) -> bool {
        match &self.kind {
            Kind::Cast { or_null } => !or_null && crate::cast::can_fail(&self.args[0].ty, &self.ty),
            Kind::Arithmetic { checked, .. } => *checked,
            Kind::Call(function) => function.can_fail,
            _ => false,
        }
    }

    /// Its position in `list`, where it is added if it is new.
    pub fn place_in(self, list: &mut Vec<Expr>) -> usize {
        list.iter().position(|known| *known == self).unwrap_or_else(|| {
            list.push(self);
            list.len() - 1
        })
    }

    /// The terms of an AND, at any depth.
    pub fn into_conjuncts(self) -> Vec<Expr> {
        match self.kind {
            Kind::And => self.args.into_iter().flat_map(Expr::into_conjuncts).collect(),
            _ => vec![self],
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Column(id) => return write!(f, "#{}", id.0),
            Kind::Literal { value, .. } => return write!(f, "{value}"),
            Kind::Cast { or_null } => write!(f, "{}{}", if *or_null { "Try" } else { "" }, self.ty),
            Kind::Compare(op) => write!(f, "{op:?}"),
            Kind::Arithmetic { op, checked: true } => write!(f, "{op:?}"),
            Kind::Arithmetic { op, checked: false } => write!(f, "Unchecked{op:?}"),
            Kind::Call(function) => f.write_str(function.name),
            other => write!(f, "{other:?}"),
        }?;
        write!(f, "({})", itertools::Itertools::format(self.args.iter(), ", "))
    }
}
