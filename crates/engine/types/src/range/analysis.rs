//! Carries ranges from an expression's leaves to its root.

use super::{Range, arithmetic, conditions, monotone};
use crate::{ColumnId, Context, Expr, Kind, Type, Value, eval};

pub(super) struct Analysis<'a> {
    pub columns: &'a dyn Fn(ColumnId) -> Range,
    pub context: &'a Context,
}

pub(super) struct Facts {
    /// Of the rows for which there is no error.
    pub range: Range,
    pub may_fail: bool,
}

impl From<Range> for Facts {
    fn from(range: Range) -> Facts {
        Facts { range, may_fail: false }
    }
}

impl Analysis<'_> {
    pub fn of(&self, expr: &Expr) -> Facts {
        let args = expr.args.iter().map(|arg| self.of(arg)).collect();
        self.node(expr, args)
    }

    pub fn drop_checks(&self, expr: &mut Expr) -> Facts {
        let args: Vec<Facts> = expr.args.iter_mut().map(|arg| self.drop_checks(arg)).collect();
        if let Kind::Arithmetic { op, checked: true } = expr.kind {
            let ranges: Vec<Range> = args.iter().map(|arg| arg.range.clone()).collect();
            if arithmetic::exact(op, expr, &ranges).is_some_and(|facts| !facts.may_fail) {
                expr.kind = Kind::Arithmetic { op, checked: false };
            }
        }
        self.node(expr, args)
    }

    fn node(&self, expr: &Expr, args: Vec<Facts>) -> Facts {
        let an_arg_may_fail = args.iter().any(|arg| arg.may_fail);
        let args: Vec<Range> = args.into_iter().map(|arg| arg.range).collect();
        let mut facts: Facts = match (&expr.kind, args.as_slice()) {
            // A table's bounds are those of the text, which say nothing of its packed form.
            (Kind::Column(id), _) if matches!(expr.ty, Type::Packed(_)) => {
                Range { min: None, max: None, ..(self.columns)(*id) }.into()
            }
            (Kind::Column(id), _) => (self.columns)(*id).into(),
            (Kind::Literal { value, .. }, _) => Range::of(value).into(),
            (Kind::Try, [arg]) => {
                return Range { may_be_null: arg.may_be_null || an_arg_may_fail, ..arg.clone() }
                    .into();
            }
            (Kind::Key, [arg]) => arg.clone().into(),
            (Kind::And, terms) => conditions::junction(terms, false).into(),
            (Kind::Or, terms) => conditions::junction(terms, true).into(),
            (Kind::Not, [arg]) => {
                Range::truth(arg.may_be(false), arg.may_be(true), arg.may_be_null).into()
            }
            (Kind::IsNull, [arg]) => {
                Range::truth(arg.may_be_null, arg.may_have_value, false).into()
            }
            (Kind::Compare(op), [left, right]) => {
                conditions::compare(*op, left, right, &expr.args[0].ty).into()
            }
            (Kind::In, [value, list @ ..]) => {
                conditions::among(value, list, &expr.args[0].ty).into()
            }
            (Kind::Case, args) => conditions::case(args).into(),
            (Kind::Coalesce, args) => conditions::coalesce(args).into(),
            _ => self.operation(expr, &args),
        };
        facts.may_fail |= an_arg_may_fail;
        facts
    }

    fn operation(&self, expr: &Expr, args: &[Range]) -> Facts {
        let (strict, can_fail) = match &expr.kind {
            Kind::Call(function) if function.volatile => {
                return Facts { range: Range::ANY, may_fail: function.can_fail };
            }
            Kind::Call(function) => (function.strict, function.can_fail),
            Kind::Arithmetic { checked, .. } => (true, *checked),
            _ => (true, false),
        };
        if strict && args.iter().any(|arg| !arg.may_have_value) {
            return Range::NULL.into();
        }
        let points: Option<Vec<Value>> = expr.args.iter().zip(args).map(point).collect();
        if let Some(points) = points {
            return match evaluate(expr, points, self.context) {
                Some(value) => Range::of(&value).into(),
                None => Facts { range: Range::ANY, may_fail: true },
            };
        }
        let known = match (&expr.kind, args) {
            (Kind::Arithmetic { op, .. }, _) => arithmetic::exact(*op, expr, args),
            (Kind::Cast { or_null }, [arg]) => {
                Some(monotone::cast(expr, *or_null, arg, self.context))
            }
            (Kind::Call(function), _) => conditions::prefix(function.name, &expr.args, args)
                .map(Facts::from)
                .or_else(|| monotone::call(function.name, expr, args, self.context)),
            (Kind::Pack(_) | Kind::Unpack, [arg]) => {
                Some(Range { min: None, max: None, ..*arg }.into())
            }
            _ => None,
        };
        known.unwrap_or(Facts { range: Range::ANY, may_fail: can_fail })
    }
}

/// The only value that an argument can have, as with a literal or a partition's column.
fn point((arg, range): (&Expr, &Range)) -> Option<Value> {
    if let Some(value) = arg.as_value() {
        return Some(value.clone());
    }
    if !range.may_have_value {
        return Some(Value::null(arg.ty.clone()));
    }
    // Equal floats can differ: 0.0 and -0.0.
    let single = !range.may_be_null && !arg.ty.is_float() && range.min == range.max;
    range.min.clone().filter(|_| single)
}

/// The node's value for these arguments, unless that is an error.
pub(super) fn evaluate(node: &Expr, args: Vec<Value>, context: &Context) -> Option<Value> {
    let args = args.into_iter().map(Expr::from).collect();
    eval::constant(&Expr::new(node.kind.clone(), args, node.ty.clone()), context).ok()
}
