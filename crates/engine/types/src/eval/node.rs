//! An expression with its columns found, and what is known of its cost.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, is_null, not};

use super::input::Input;
use super::membership::{self, Set};
use super::{arithmetic, branches, compare, logic};
use crate::cast::cast;
use crate::{ColumnId, Context, Datum, Error, ErrorKind, Expr, Kind, Result, Type, rows};

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub args: Vec<Node>,
    pub ty: Type,
    cost: Cost,
}

#[derive(Debug)]
pub enum Op {
    Column(usize),
    /// The first argument among these literals and the other arguments.
    In(Set),
    Other(Kind),
}

/// What it costs to evaluate a node for rows that do not need it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    /// Less than leaving them out.
    Low,
    High,
    /// One of them could raise an error.
    Prohibitive,
}

impl Node {
    pub fn new(expr: &Expr, layout: &[ColumnId]) -> Result<Node> {
        let mut args: Vec<&Expr> = expr.args.iter().collect();
        let op = match &expr.kind {
            Kind::Column(id) => {
                let missing = || Error::internal(format!("the column {expr} is not in its input"));
                Op::Column(layout.iter().position(|it| it == id).ok_or_else(missing)?)
            }
            Kind::In => Op::In(Set::take_literals(&mut args)?),
            other => Op::Other(other.clone()),
        };
        let args = args.into_iter().map(|arg| Node::new(arg, layout));
        let args = args.collect::<Result<Vec<_>>>()?;
        let varies =
            |arg: &Node| arg.ty.arrow().primitive_width().is_none() && arg.ty != Type::Boolean;
        let own = match &expr.kind {
            _ if expr.can_fail_itself() => Cost::Prohibitive,
            // Even TRY_CAST refuses some texts.
            Kind::Cast { .. } if varies(&args[0]) && expr.ty != Type::Varchar => Cost::Prohibitive,
            Kind::Call(_) | Kind::In | Kind::Case => Cost::High,
            Kind::Cast { .. } if expr.ty == Type::Varchar => Cost::High,
            _ if args.iter().any(varies) => Cost::High,
            _ => Cost::Low,
        };
        let cost = args.iter().map(|arg| arg.cost).fold(own, Cost::max);
        Ok(Node { op, args, ty: expr.ty.clone(), cost })
    }

    pub fn never_fails(&self) -> bool {
        self.cost != Cost::Prohibitive
    }

    /// Whether to evaluate it for the `needed` rows alone, and not for all.
    pub fn narrows(&self, needed: usize, all: usize) -> bool {
        match self.cost {
            Cost::Low => false,
            Cost::High => needed < all / 2,
            Cost::Prohibitive => needed < all,
        }
    }

    pub fn evaluate(&self, input: &Input) -> Result<Datum> {
        let kind = match &self.op {
            Op::Column(index) => return input.column(*index).map(Datum::Array),
            Op::In(set) => return membership::evaluate(set, &self.args, input),
            Op::Other(kind) => kind,
        };
        match kind {
            Kind::Literal { value, .. } => Ok(Datum::Scalar(value.array.clone())),
            Kind::And | Kind::Or => logic::connect(&self.args, *kind == Kind::Or, input),
            Kind::Case => branches::case(&self.args, input),
            Kind::Coalesce => branches::coalesce(&self.args, input),
            Kind::Try => self.args[0].or_null(input).map(Datum::Array),
            _ => {
                let args = self.args.iter().map(|arg| arg.evaluate(input));
                let args = args.collect::<Result<Vec<_>>>()?;
                let volatile = matches!(kind, Kind::Call(function) if function.volatile);
                if volatile || !args.iter().all(Datum::stands_for_all) {
                    return self.apply(kind, &args, input.rows, input.context).map(Datum::Array);
                }
                self.apply(kind, &args, 1, input.context).map(Datum::Scalar)
            }
        }
    }

    fn apply(
        &self,
        kind: &Kind,
        args: &[Datum],
        rows: usize,
        context: &Context,
    ) -> Result<ArrayRef> {
        let converted =
            |or_null| cast(args[0].held(), &self.args[0].ty, &self.ty, or_null, context);
        match kind {
            Kind::Cast { or_null } => converted(*or_null),
            Kind::Pack(_) | Kind::Unpack => converted(false),
            Kind::Compare(op) => Ok(Arc::new(compare::compare(*op, &args[0], &args[1])?)),
            Kind::Arithmetic { op, checked } => {
                let types = self.args.iter().map(|arg| &arg.ty).collect();
                let (op, checked, ty) = (*op, *checked, &self.ty);
                arithmetic::Operation { op, checked, args, types, ty, rows }.evaluate(context)
            }
            Kind::Not => Ok(Arc::new(not(logic::booleans(&args[0])?)?)),
            Kind::IsNull => Ok(Arc::new(is_null(args[0].held())?)),
            Kind::Key => compare::key(args[0].held()),
            Kind::Call(function) => {
                let result = (function.kernel)(args, rows, context)?;
                if result.len() != rows || *result.data_type() != self.ty.arrow() {
                    let name = function.name;
                    return Err(Error::internal(format!(
                        "{name} gave a result of the wrong shape"
                    )));
                }
                Ok(result)
            }
            other => Err(Error::internal(format!("{other:?} has no kernel"))),
        }
    }

    /// Finds the rows that fail by halving.
    fn or_null(&self, input: &Input) -> Result<ArrayRef> {
        match self.evaluate(input) {
            Err(error) if error.kind() == ErrorKind::Value => {}
            other => return other?.into_array(input.rows, input.context),
        }
        if input.rows == 1 {
            return Ok(new_null_array(&self.ty.arrow(), 1));
        }
        let first = BooleanBuffer::collect_bool(input.rows, |row| row < input.rows / 2);
        let (first, second) =
            (self.or_null(&input.subset(&first))?, self.or_null(&input.subset(&!&first))?);
        let bytes = [&first, &second].map(|half| rows::payload(half, 0..half.len()));
        rows::check_size(bytes[0] + bytes[1], input.context.max_bytes)?;
        Ok(concat(&[&first, &second])?)
    }
}
