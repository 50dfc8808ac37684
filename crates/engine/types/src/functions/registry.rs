//! The table of overloads, and the choice among them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array};
use arrow::compute::{interleave, take};
use itertools::Itertools;

use super::rows::{self, Input, Output, Row, parts};
use crate::{Context, Datum, Error, Expr, Function, Kernel, Kind, Result, Type, Value};
use crate::{build, eval, parameter};

#[derive(Debug, Clone, PartialEq)]
pub enum Param {
    /// The argument is cast to this type.
    Is(Type),
    Any,
    AnyDecimal,
    /// Or a bare NULL.
    AnyList,
    /// Last: any number of further arguments, of any types.
    Rest,
}

/// Above any cast, so that an overload for the argument's own type comes first.
const GENERIC_COST: u32 = 1000;

impl Param {
    fn cost(&self, arg: &Expr) -> Option<u32> {
        match (self, &arg.ty) {
            (Param::Is(ty), _) => build::implicit_cost(arg, ty),
            (Param::AnyDecimal, Type::Decimal { .. }) | (Param::AnyList, Type::List(_)) => Some(0),
            (Param::Any | Param::Rest, _) | (Param::AnyList, Type::Null) => Some(GENERIC_COST),
            (Param::AnyList, Type::Unknown(variable)) => {
                variable.number().is_none().then_some(GENERIC_COST)
            }
            _ => None,
        }
    }
}

type Bind = dyn Fn(Call) -> Result<Expr> + Send + Sync;
type Prepare = dyn Fn(&str) -> Result<Kernel> + Send + Sync;

struct Overload {
    name: &'static str,
    params: Vec<Param>,
    bind: Box<Bind>,
}

impl Overload {
    fn cost(&self, args: &[Expr]) -> Option<u32> {
        let fixed = self.params.strip_suffix(&[Param::Rest]);
        if !fixed.map_or(args.len() == self.params.len(), |fixed| args.len() >= fixed.len()) {
            return None;
        }
        self.params.iter().zip(args).map(|(param, arg)| param.cost(arg)).sum()
    }
}

/// Wherever a function is added, `names` is its name and then its aliases, between spaces.
#[derive(Default)]
pub struct Registry(BTreeMap<&'static str, Vec<Arc<Overload>>>);

impl Registry {
    /// A strict function of one row, whose Rust types give its signature.
    pub fn add<A: Input, R: Output>(
        &mut self,
        names: &'static str,
        each: for<'a> fn(A::Item<'a>, &'a mut Row) -> R::Item<'a>,
    ) {
        self.add_kernel(names, &A::types(), R::ty(), R::CAN_FAIL, rows::kernel::<A, R>(each));
    }

    /// As `add`, for two arguments that may come in either order. Both share one loop.
    pub fn commutative<A: Input, R: Output>(
        &mut self,
        names: &'static str,
        each: for<'a> fn(A::Item<'a>, &'a mut Row) -> R::Item<'a>,
    ) {
        let (mut params, kernel) = (A::types(), rows::kernel::<A, R>(each));
        self.add_kernel(names, &params, R::ty(), R::CAN_FAIL, kernel.clone());
        params.reverse();
        self.add_kernel(names, &params, R::ty(), R::CAN_FAIL, rows::swapped(kernel));
    }

    /// Not generic, so that it is compiled once and not for each signature.
    #[inline(never)]
    fn add_kernel(
        &mut self,
        names: &'static str,
        params: &[Type],
        ty: Type,
        can_fail: bool,
        kernel: Kernel,
    ) {
        self.typed(names, params, move |call| {
            Ok(call.strict(ty.clone(), can_fail, kernel.clone()))
        });
    }

    /// A function that looks at its arguments before it chooses a kernel.
    pub fn typed(
        &mut self,
        names: &'static str,
        params: &[Type],
        bind: impl Fn(Call) -> Result<Expr> + Send + Sync + 'static,
    ) {
        self.insert(names, params.iter().cloned().map(Param::Is).collect(), Box::new(bind));
    }

    pub fn generic(
        &mut self,
        names: &'static str,
        params: &[Param],
        bind: impl Fn(Call) -> Result<Expr> + Send + Sync + 'static,
    ) {
        self.insert(names, params.to_vec(), Box::new(bind));
    }

    fn insert(&mut self, names: &'static str, params: Vec<Param>, bind: Box<Bind>) {
        let name = names.split(' ').next().unwrap_or(names);
        let overload = Arc::new(Overload { name, params, bind });
        names.split(' ').for_each(|name| self.0.entry(name).or_default().push(overload.clone()));
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    pub fn call(&self, name: &str, mut args: Vec<Expr>, context: &Context) -> Result<Expr> {
        let overloads = self.0.get(name).ok_or_else(|| self.unknown(name))?;
        let fitting = overloads.iter().filter_map(|it| Some((it.cost(&args)?, it)));
        let cheapest = fitting.min_set_by_key(|(cost, _)| *cost);
        let [(_, overload)] = cheapest[..] else {
            // An untyped parameter that the overloads do not agree on is a number.
            let is_open = |&at: &usize| {
                matches!(args[at].ty, Type::Unknown(_))
                    && !cheapest.iter().map(|(_, it)| it.params.get(at)).all_equal()
            };
            if let Some(at) = (0..args.len()).find(is_open) {
                args[at] = parameter::as_number(args[at].clone(), &Type::BigInt)?;
                return self.call(name, args, context);
            }
            let count = if cheapest.is_empty() { "no" } else { "more than one" };
            let types = args.iter().map(|arg| &arg.ty).join(", ");
            let cause = format!("{count} form of {name} takes ({types})");
            return Err(Error::invalid(cause, "check the arguments, or cast them"));
        };
        let args = args.into_iter().enumerate().map(|(at, arg)| match overload.params.get(at) {
            Some(Param::Is(ty)) => build::coerce(arg, ty),
            Some(Param::AnyList) => parameter::as_list(arg),
            _ => Ok(arg),
        });
        (overload.bind)(Call { name: overload.name, args: args.try_collect()?, context: *context })
    }

    fn unknown(&self, name: &str) -> Error {
        let likeness = |known: &&str| (strsim::jaro_winkler(name, known) * 1000.0) as u32;
        let nearest = self.names().max_by_key(likeness).unwrap_or_default();
        let next = format!("the nearest known name is {nearest}");
        Error::unsupported(format!("the function {name}")).with_next(next)
    }
}

/// A chosen overload, with its arguments cast.
pub struct Call {
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub context: Context,
}

impl Call {
    /// A strict function of one row.
    pub fn rows<A: Input, R: Output>(
        self,
        each: impl for<'a> Fn(A::Item<'a>, &'a mut Row) -> R::Item<'a> + Send + Sync + 'static,
    ) -> Expr {
        self.strict(R::ty(), R::CAN_FAIL, rows::kernel::<A, R>(each))
    }

    pub fn strict(self, ty: Type, can_fail: bool, kernel: Kernel) -> Expr {
        let function =
            Function { name: self.name, volatile: false, strict: true, can_fail, kernel };
        Expr::new(Kind::Call(function), self.args, ty)
    }

    /// A function that cannot fail, and may give a value for a NULL.
    pub fn lenient(self, ty: Type, kernel: Kernel) -> Expr {
        let function =
            Function { name: self.name, volatile: false, strict: false, can_fail: false, kernel };
        Expr::new(Kind::Call(function), self.args, ty)
    }

    pub fn volatile(self, ty: Type, can_fail: bool, kernel: Kernel) -> Expr {
        let function =
            Function { name: self.name, volatile: true, strict: false, can_fail, kernel };
        Expr::new(Kind::Call(function), self.args, ty)
    }

    /// The arguments, where the signature fixes their number.
    pub fn into_args<const N: usize>(self) -> Result<[Expr; N]> {
        self.args
            .try_into()
            .map_err(|_| Error::internal(format!("{} has a wrong signature", self.name)))
    }

    pub fn cast(mut self, at: usize, ty: &Type) -> Result<Call> {
        let arg = std::mem::replace(&mut self.args[at], Value::null(Type::Null).into());
        self.args[at] = build::cast(arg, ty, false)?;
        Ok(self)
    }

    pub fn cast_all(self, ty: &Type) -> Result<Call> {
        (0..self.args.len()).try_fold(self, |call, at| call.cast(at, ty))
    }

    pub fn constant(&self, at: usize) -> Result<Value> {
        if !self.args[at].is_constant() {
            let cause = format!("argument {} of {} must be a constant", at + 1, self.name);
            return Err(Error::invalid(cause, "write its value in the statement"));
        }
        eval::constant(&self.args[at], &self.context)
    }

    /// Whether the argument is there, and has a value that can be checked.
    pub fn has_value(&self, at: usize) -> bool {
        self.args.get(at).is_some_and(|arg| !arg.is_unbound())
    }

    /// A strict function whose kernel is prepared from a text argument, such as a pattern.
    pub fn prepared(
        self,
        at: usize,
        ty: Type,
        can_fail: bool,
        prepare: impl Fn(&str) -> Result<Kernel> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.prepared_by(at, ty, can_fail, Box::new(prepare))
    }

    fn prepared_by(
        self,
        at: usize,
        ty: Type,
        can_fail: bool,
        prepare: Box<Prepare>,
    ) -> Result<Expr> {
        if !self.args[at].is_constant() {
            let result = ty.clone();
            let kernel: Kernel = Arc::new(move |args, rows, context| {
                by_distinct_text(args, at, rows, context, &result, &prepare)
            });
            return Ok(self.strict(ty, true, kernel));
        }
        match self.constant(at)?.as_text() {
            Some(text) => Ok(self.strict(ty, can_fail, prepare(text)?)),
            None => Ok(Value::null(ty).into()),
        }
    }
}

/// Corrects what a call says of itself, where its constant arguments settle that.
pub fn fails_only_if(can_fail: bool, mut call: Expr) -> Expr {
    if let Kind::Call(function) = &mut call.kind {
        function.can_fail = can_fail;
    }
    call
}

/// Prepares one kernel for each distinct text, and runs it on the rows that have that text.
fn by_distinct_text(
    args: &[Datum],
    at: usize,
    rows: usize,
    context: &Context,
    ty: &Type,
    prepare: &Prepare,
) -> Result<ArrayRef> {
    let (texts, mask) = parts(&args[at]);
    let mut groups = BTreeMap::<&str, Vec<u32>>::new();
    for row in rows::valid_rows(args, rows) {
        groups.entry(texts.as_string::<i32>().value(row & mask)).or_default().push(row as u32);
    }
    let mut results = vec![new_null_array(&ty.arrow(), 1)];
    let mut places = vec![(0, 0); rows];
    let mut bytes = 0;
    for (text, group) in groups {
        group.iter().enumerate().for_each(|(at, row)| places[*row as usize] = (results.len(), at));
        let group = UInt32Array::from(group);
        let own = args.iter().map(|arg| match arg {
            Datum::Array(array) => take(array, &group, None).map(Datum::Array),
            scalar => Ok(scalar.clone()),
        });
        let result = prepare(text)?(&own.collect::<Result<Vec<_>, _>>()?, group.len(), context)?;
        bytes += result.to_data().get_slice_memory_size()?;
        rows::fits(bytes, context)?;
        results.push(result);
    }
    Ok(interleave(&results.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &places)?)
}
