//! A bound expression.

use std::rc::Rc;

use planwright_model::semantics::Function;
use sqlparser::ast;

use super::{Id, Op, Select};

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Column(Column),
    Literal(Literal),
    /// 1 is `$1`.
    Parameter(usize),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// `NOT IN` and `NOT EXISTS` on a subquery are this too.
    Not(Box<Expr>),
    Binary(Box<Expr>, Op, Box<Expr>),
    IsNull {
        expr: Box<Expr>,
        negated: bool,
    },
    Between {
        expr: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
    },
    InList {
        expr: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    Cast(Box<Expr>, ast::DataType),
    Case {
        operand: Option<Box<Expr>>,
        arms: Vec<[Expr; 2]>,
        otherwise: Option<Box<Expr>>,
    },
    Row(Vec<Expr>),
    Call(Box<Call>),
    Exists(Box<Select>),
    /// Also `= ANY`. The left side is a [`Expr::Row`] if the subquery has several columns.
    In(Box<Expr>, Box<Select>),
    /// Any other `ANY` or `ALL` on a subquery.
    Quantified {
        expr: Box<Expr>,
        op: Op,
        all: bool,
        select: Box<Select>,
    },
    Scalar(Box<Select>),
    /// `ARRAY(SELECT ...)`
    Array(Box<Select>),
    /// Only in `GROUP BY`.
    Grouping(Grouping, Vec<Vec<Expr>>),
    /// Other syntax, such as `LIKE` or `EXTRACT`: the parser's node with NULLs for operands, and the
    /// operands in the order of [`crate::forms::operands`].
    Form(Box<ast::Expr>, Vec<Expr>),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Column {
    pub relation: Id,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// As written, with its sign.
    Number(String),
    /// It takes its type from where it stands, so it may mean something else when it is moved.
    Text(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Sets,
    Rollup,
    Cube,
}

/// It is never volatile. An aggregate belongs to the select that it is in.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: Vec<String>,
    pub function: Rc<Function>,
    /// None for `count(*)`.
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub order: Vec<Order>,
    pub within_group: Vec<Order>,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<Order>,
    /// Its offsets are literals or parameters.
    pub frame: Option<ast::WindowFrame>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Call {
    /// Its name if it is the server's own, and otherwise `""`.
    pub fn builtin(&self) -> &str {
        self.name.last().filter(|_| self.function.is_builtin).map_or("", String::as_str)
    }

    /// Whether it is an aggregate whose result may depend on the order in which its rows come.
    pub fn depends_on_order(&self) -> bool {
        const UNORDERED: [&str; 16] = [
            "count",
            "sum",
            "avg",
            "min",
            "max",
            "bool_and",
            "bool_or",
            "every",
            "bit_and",
            "bit_or",
            "stddev",
            "stddev_pop",
            "stddev_samp",
            "variance",
            "var_pop",
            "var_samp",
        ];
        let is_sorted = !self.order.is_empty() || !self.within_group.is_empty();
        self.function.is_aggregate && !is_sorted && !UNORDERED.contains(&self.builtin())
    }
}

impl Expr {
    pub fn as_column(&self) -> Option<&Column> {
        if let Expr::Column(column) = self { Some(column) } else { None }
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let Expr::Call(call) = self { Some(call) } else { None }
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Expr::Literal(Literal::Number(text)) = self { text.parse().ok() } else { None }
    }

    /// The sides of an `=`.
    pub fn as_equality(&self) -> Option<[&Expr; 2]> {
        if let Expr::Binary(left, Op::Eq, right) = self { Some([left, right]) } else { None }
    }

    /// The column that it compares with a constant by `=`.
    pub fn fixed_column(&self) -> Option<&Column> {
        let [left, right] = self.as_equality()?;
        let mut sides = [(left, right), (right, left)].into_iter();
        sides.find_map(|(column, value)| column.as_column().filter(|_| value.is_constant()))
    }

    /// The sides and the operator of `=`, `<>`, `<`, `<=`, `>` or `>=`.
    pub fn as_comparison(&self) -> Option<(&Expr, &Op, &Expr)> {
        match self {
            Expr::Binary(
                left,
                op @ (Op::Eq | Op::NotEq | Op::Lt | Op::LtEq | Op::Gt | Op::GtEq),
                right,
            ) => Some((left, op, right)),
            _ => None,
        }
    }

    /// A comparison as it is written, and with its sides swapped.
    pub fn as_comparison_both_ways(&self) -> Option<[(&Expr, Op, &Expr); 2]> {
        let (left, op, right) = self.as_comparison()?;
        let mirrored = match op {
            Op::Lt => Op::Gt,
            Op::LtEq => Op::GtEq,
            Op::Gt => Op::Lt,
            Op::GtEq => Op::LtEq,
            same => same.clone(),
        };
        Some([(left, op.clone(), right), (right, mirrored, left)])
    }

    /// `GROUPING()` counts as one.
    pub fn is_aggregate(&self) -> bool {
        self.as_call().is_some_and(|call| call.function.is_aggregate && call.over.is_none())
    }

    pub fn is_window(&self) -> bool {
        self.as_call().is_some_and(|call| call.over.is_some())
    }

    pub fn returns_set(&self) -> bool {
        self.as_call().is_some_and(|call| call.function.returns_set)
    }

    pub fn has_subquery(&self) -> bool {
        self.any(|it| it.subquery().is_some())
    }

    /// Whether it has one value throughout the statement, without reading a table.
    pub fn is_constant(&self) -> bool {
        !self.any(|it| {
            it.as_column().is_some()
                || it.subquery().is_some()
                || it.is_aggregate()
                || it.is_window()
                || it.returns_set()
        })
    }

    pub fn conjuncts(self) -> Vec<Expr> {
        match self {
            Expr::And(all) => all.into_iter().flat_map(Expr::conjuncts).collect(),
            other => vec![other],
        }
    }

    pub fn disjuncts(self) -> Vec<Expr> {
        match self {
            Expr::Or(any) => any.into_iter().flat_map(Expr::disjuncts).collect(),
            other => vec![other],
        }
    }

    /// The fields of a row, or else the expression itself.
    pub fn fields(&self) -> &[Expr] {
        if let Expr::Row(fields) = self { fields } else { std::slice::from_ref(self) }
    }
}
