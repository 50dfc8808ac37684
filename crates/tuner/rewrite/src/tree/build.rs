//! Makes the small pieces of a tree.

use super::{Expr, Literal, Op, Order, Output, Relation, Select};

impl Expr {
    pub const NULL: Expr = Expr::Literal(Literal::Null);
    pub const TRUE: Expr = Expr::Literal(Literal::Bool(true));

    pub fn integer(value: i64) -> Expr {
        Expr::Literal(Literal::Number(value.to_string()))
    }

    pub fn binary(self, op: Op, right: Expr) -> Expr {
        Expr::Binary(Box::new(self), op, Box::new(right))
    }

    pub fn equals(self, right: Expr) -> Expr {
        self.binary(Op::Eq, right)
    }

    pub fn negated(self) -> Expr {
        Expr::Not(Box::new(self))
    }

    /// `TRUE` if there are none.
    pub fn and(all: impl IntoIterator<Item = Expr>) -> Expr {
        let mut all = Vec::from_iter(all.into_iter().flat_map(Expr::conjuncts));
        if all.len() > 1 { Expr::And(all) } else { all.pop().unwrap_or(Expr::TRUE) }
    }

    /// `FALSE` if there are none.
    pub fn or(any: impl IntoIterator<Item = Expr>) -> Expr {
        let mut any = Vec::from_iter(any.into_iter().flat_map(Expr::disjuncts));
        let none = Expr::Literal(Literal::Bool(false));
        if any.len() > 1 { Expr::Or(any) } else { any.pop().unwrap_or(none) }
    }

    /// `EXISTS (SELECT 1 FROM ... WHERE ...)`
    pub fn exists(from: Vec<Relation>, filter: Vec<Expr>) -> Expr {
        let outputs = vec![Output::new(Expr::integer(1), "?column?")];
        Expr::Exists(Box::new(Select { outputs, from, filter, ..Select::default() }))
    }
}

impl Order {
    pub fn ascending(expr: Expr) -> Order {
        Order { expr, descending: false, nulls_first: false }
    }
}

impl Output {
    pub fn new(expr: Expr, name: &str) -> Output {
        Output { expr, name: name.to_owned() }
    }

    /// These columns of the relation, under their own names.
    pub fn all(relation: &Relation, names: &[String]) -> Vec<Output> {
        names.iter().map(|name| Output::new(relation.column(name), name)).collect()
    }
}

impl Select {
    /// Makes the expression an output, if it is none yet, and gives the output's name: `wanted`, or
    /// that with a number.
    pub fn export(&mut self, expr: Expr, wanted: &str) -> String {
        if let Some(known) = self.outputs.iter().find(|output| output.expr == expr) {
            return known.name.clone();
        }
        let name = unused_name(wanted, |name| self.output(name).is_some());
        self.outputs.push(Output::new(expr, &name));
        name
    }
}

/// The server cuts a longer name, so that two could become one.
const MAX_NAME_BYTES: usize = 63;

pub fn unused_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = |n: usize| {
        let suffix = if n > 1 { format!("_{n}") } else { String::new() };
        format!("{}{suffix}", &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
    };
    (1..).map(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
