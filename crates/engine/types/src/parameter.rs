//! Infers the type of a parameter from the places where it is used.
//!
//! An untyped parameter has [`Type::Unknown`], which passes through columns, branches and lists as
//! any type does. Each cast from it is recorded in its variable, so one bind finds what every
//! parameter is wanted as. A tree with such a type is never run.
//!
//! Bare text that looks like a number could be either, and either guess can give a wrong answer. As
//! text, `0.5` would be rounded to match an integer column. As a number, `1.10` would have a text
//! column cast, and match `1.1`. So it is a number, unless some place takes only text.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;

use crate::{Expr, Kind, Result, Type, build};

/// A parameter that has no value yet. One of VARCHAR acts as a quoted literal.
pub fn typed(ty: Type) -> Expr {
    Expr::new(Kind::Parameter, Vec::new(), ty)
}

/// A parameter that has neither a value nor a type.
pub fn untyped() -> Expr {
    typed(TypeVariable::fresh(None))
}

/// A value as typed on a command line.
pub fn bare_text(text: &str) -> Expr {
    match is_plain_number(text).then(|| build::number(text)) {
        Some(Ok(number)) => {
            typed(TypeVariable::fresh(Some(Readings { number, text: build::string(text) })))
        }
        _ => build::string(text),
    }
}

/// One that prints as it was written, so not `007` or `+1`.
fn is_plain_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && text != "-0"
}

/// Once a statement is bound with `parameter`: the same, without an unknown type.
pub fn resolved(parameter: &Expr) -> Expr {
    let Type::Unknown(variable) = &parameter.ty else { return parameter.clone() };
    match &variable.0.readings {
        Some(readings) if variable.inferred().is_some() => readings.text.clone(),
        Some(readings) => readings.number.clone(),
        None => typed(variable.inferred().unwrap_or(Type::Varchar)),
    }
}

/// For a place that takes any kind of number. `default` is for a parameter without a value.
pub fn as_number(expr: Expr, default: &Type) -> Result<Expr> {
    let Type::Unknown(variable) = &expr.ty else { return Ok(expr) };
    let ty = variable.number().map_or(default, |number| &number.ty).clone();
    build::cast(expr, &ty, false)
}

/// For a place that takes any kind of list.
pub fn as_list(expr: Expr) -> Result<Expr> {
    match expr.ty {
        Type::Unknown(_) => build::cast(expr, &Type::list(TypeVariable::fresh(None)), false),
        _ => Ok(expr),
    }
}

/// A type that is yet to be inferred. Clones are the same variable.
#[derive(Debug, Clone)]
pub struct TypeVariable(Arc<Constraints>);

#[derive(Debug, Default)]
struct Constraints {
    readings: Option<Readings>,
    /// A variable among these is newer than this one, so they form no cycle.
    cast_to: Mutex<Vec<Type>>,
    needs_text: AtomicBool,
    /// Many paths may lead to one variable.
    inferred: OnceLock<Option<Type>>,
}

/// The two literals that bare text could stand for.
#[derive(Debug, Clone)]
struct Readings {
    number: Expr,
    text: Expr,
}

impl TypeVariable {
    fn fresh(readings: Option<Readings>) -> Type {
        Type::Unknown(TypeVariable(Arc::new(Constraints { readings, ..Constraints::default() })))
    }

    /// The type in which this one meets another unknown.
    pub(crate) fn common(&self) -> Type {
        TypeVariable::fresh(self.0.readings.clone())
    }

    /// The literal that it is where a number will do.
    pub(crate) fn number(&self) -> Option<&Expr> {
        self.0.readings.as_ref().map(|readings| &readings.number)
    }

    pub(crate) fn refuse_number(&self) {
        self.0.needs_text.store(true, Relaxed);
    }

    /// The one type that its places call for. A parameter that is only ever text has none, since it
    /// stays a quoted literal. Bare text has VARCHAR if it cannot be a number, and otherwise none.
    pub fn inferred(&self) -> Option<Type> {
        let infer = || {
            let cast_to = self.0.cast_to.lock().ok()?;
            if self.0.readings.is_some() {
                let is_text =
                    |ty: &Type| matches!(ty, Type::Unknown(it) if it.inferred().is_some());
                let needs_text = self.0.needs_text.load(Relaxed) || cast_to.iter().any(is_text);
                return needs_text.then_some(Type::Varchar);
            }
            let types = cast_to.iter().filter_map(known).collect_vec();
            match types.iter().all_equal_value() {
                Ok(ty) => Some(ty.clone()),
                Err(None) => None,
                Err(Some(_)) => types.iter().all(Type::is_numeric).then_some(Type::BigNum),
            }
        };
        self.0.inferred.get_or_init(infer).clone()
    }
}

fn known(ty: &Type) -> Option<Type> {
    match ty {
        Type::Unknown(variable) => variable.inferred(),
        Type::List(item) if item.is_unknown() => {
            Some(Type::list(known(item).unwrap_or(Type::Varchar)))
        }
        ty => Some(ty.plain()),
    }
}

/// Notes what a cast of `expr` tells of the unknown types on either side.
pub(crate) fn record_cast(expr: &Expr, mut to: &Type) {
    let mut from = &expr.ty;
    while let (Type::List(from_item), Type::List(to_item)) = (from, to) {
        (from, to) = (from_item, to_item);
    }
    match (from, to) {
        (Type::Unknown(_), Type::Varchar) if expr.kind == Kind::Parameter => {}
        (Type::Unknown(variable), _) if from != to => {
            // A list or a column may hold integers that are too large for the one that they meet.
            let is_widened = expr.kind != Kind::Parameter && to.fits_in(&Type::BigInt);
            let to = if is_widened { &Type::BigInt } else { to };
            variable.0.cast_to.lock().into_iter().for_each(|mut types| types.push(to.clone()));
        }
        (Type::Varchar, Type::Unknown(variable)) if !expr.is_constant() => variable.refuse_number(),
        _ => {}
    }
}

impl PartialEq for TypeVariable {
    fn eq(&self, other: &TypeVariable) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for TypeVariable {}

impl Hash for TypeVariable {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}
