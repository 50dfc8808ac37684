//! Chooses the fold for a call, and the expressions that feed it.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use planwright_types::{Context, Error, Expr, Result, Type, Value, build};

use crate::folds::Fold;
use crate::folds::bignums::BigSum;
use crate::folds::collect::{Collect, Outcome};
use crate::folds::entries::{Entries, TieBreak};
use crate::folds::floats::{Floats, Operation};
use crate::folds::integers::{Count, Division, Reduce, Reduction, Sum};
use crate::folds::intervals::IntervalAverage;
use crate::folds::moments::Moments;
use crate::folds::pick::Pick;
use crate::groups::Groups;
use crate::quantiles::Quantiles;
use crate::window::{Call, Folded, Source};
use crate::{Accumulator, Aggregate, SortKey};

/// A call made ready to run. Its FILTER and DISTINCT are left to the caller.
#[derive(Clone)]
pub struct Aggregator {
    pub inputs: Vec<Expr>,
    /// Whether its state holds every row, so that aggregating in steps saves nothing.
    pub keeps_rows: bool,
    /// The inputs in which a NULL leaves the row out.
    pub(crate) required: Vec<usize>,
    pub(crate) fold: Arc<dyn AnyFold>,
}

pub(crate) trait AnyFold: Send + Sync {
    fn over_groups(self: Arc<Self>, required: Vec<usize>) -> Box<dyn Accumulator>;
    fn over_frames(self: Arc<Self>, source: Source) -> Box<dyn Call>;
}

impl<F: Fold> AnyFold for F {
    fn over_groups(self: Arc<F>, required: Vec<usize>) -> Box<dyn Accumulator> {
        Box::new(Groups::new(self, required))
    }

    fn over_frames(self: Arc<F>, source: Source) -> Box<dyn Call> {
        Box::new(Folded::new(self, source))
    }
}

impl Aggregator {
    pub fn new(call: &Aggregate, context: &Context) -> Result<Aggregator> {
        let Some(fold) = arithmetic(call) else { return by_entries(call, context) };
        let (inputs, required) = (call.args.clone(), (0..call.args.len()).collect());
        let unordered = Aggregator { inputs, keeps_rows: false, required, fold };
        if call.order.is_empty() {
            return Ok(unordered);
        }
        let mut sorted = Sorted::by(&call.order, TieBreak::Earliest);
        let places = call.args.iter().map(|arg| sorted.require(arg)).collect();
        sorted.collect(&call.args[0], Outcome::Replay(unordered, places))
    }

    pub fn accumulator(&self) -> Box<dyn Accumulator> {
        self.fold.clone().over_groups(self.required.clone())
    }
}

pub(crate) fn literal(call: &Aggregate, at: usize) -> Result<&Value> {
    let missing = || Error::internal(format!("a parameter of {} is not a literal", call.name));
    call.args.get(at).and_then(Expr::as_value).ok_or_else(missing)
}

/// The fold of a function that keeps a few numbers.
fn arithmetic(call: &Aggregate) -> Option<Arc<dyn AnyFold>> {
    let result = call.ty.clone();
    let Some(input) = call.args.first().filter(|_| call.name != "count").map(|arg| &arg.ty) else {
        return Some(Arc::new(Count));
    };
    let is_whole = match input.arrow() {
        DataType::Decimal256(..) | DataType::Interval(_) => false,
        held => held.is_primitive() || held == DataType::Boolean,
    };
    let sum = |division| Arc::new(Sum { division, input: input.clone(), result: call.ty.clone() });
    Some(match (call.name, input) {
        ("sum", Type::BigNum) => Arc::new(BigSum),
        ("avg", Type::Interval) => Arc::new(IntervalAverage),
        ("sum", Type::Double) => Arc::new(Floats(Operation::Sum, result)),
        ("avg", Type::Double) => Arc::new(Floats(Operation::Average, result)),
        ("product", _) => Arc::new(Floats(Operation::Product, result)),
        ("min", Type::Float | Type::Double) => Arc::new(Floats(Operation::Min, result)),
        ("max", Type::Float | Type::Double) => Arc::new(Floats(Operation::Max, result)),
        ("sum" | "count_if", _) => sum(Division::None),
        ("avg", _) => sum(Division::Average),
        ("sum_by_count", _) => sum(Division::SumByCount),
        ("min" | "bool_and", _) if is_whole => Arc::new(Reduce(Reduction::Min, result)),
        ("max" | "bool_or", _) if is_whole => Arc::new(Reduce(Reduction::Max, result)),
        ("bit_and", _) => Arc::new(Reduce(Reduction::And, result)),
        ("bit_or", _) => Arc::new(Reduce(Reduction::Or, result)),
        ("bit_xor", _) => Arc::new(Reduce(Reduction::Xor, result)),
        ("var_pop" | "var_samp" | "stddev_pop" | "stddev_samp" | "sem", _)
        | ("covar_pop" | "covar_samp" | "corr" | "regr_slope" | "regr_intercept" | "regr_r2", _) => {
            Arc::new(Moments(call.name))
        }
        _ => return None,
    })
}

fn by_entries(call: &Aggregate, context: &Context) -> Result<Aggregator> {
    let (name, value) = (call.name, &call.args[0]);
    let descending = name.contains("max") || name == "highest";
    // Inside a list, NULL is the largest item.
    let ranked = |expr: &Expr| SortKey { expr: expr.clone(), descending, nulls_first: descending };
    let by_value = |ties| {
        let alike = build::key(value.clone()) == *value;
        Sorted::by(&[ranked(value)], if alike { TieBreak::Either } else { ties }).requiring(value)
    };
    let by_second = || {
        let keys = [&[ranked(&call.args[1])], call.order.as_slice()].concat();
        let mut sorted = Sorted::by(&keys, TieBreak::Earliest);
        sorted.required.push(0);
        sorted
    };
    let in_order = Sorted::by(&call.order, TieBreak::Earliest);
    match name {
        "min" | "max" => by_value(TieBreak::Latest).pick(value, false),
        "arg_min" | "arg_max" => by_second().requiring(value).pick(value, false),
        "arg_min_null" | "arg_max_null" => by_second().pick(value, false),
        "first" => in_order.pick(value, false),
        "any_value" => in_order.requiring(value).pick(value, false),
        "single_value" => Sorted::by(&[], TieBreak::Either).pick(value, true),
        "last" if call.order.is_empty() => Sorted::by(&[], TieBreak::Latest).pick(value, false),
        // As in DuckDB, the earliest of the rows that sort last.
        "last" => {
            let mut sorted = in_order;
            sorted.order.iter_mut().for_each(|options| *options = !*options);
            sorted.pick(value, false)
        }
        "list" => in_order.collect(value, Outcome::List(usize::MAX)),
        "lowest" | "highest" => {
            let limit = literal(call, 2)?.as_i128().unwrap_or(0) as usize;
            by_second().requiring(value).collect(value, Outcome::List(limit))
        }
        "string_agg" => match literal(call, 1)?.as_text().map(str::to_owned) {
            Some(separator) => {
                let joined = Outcome::Joined { separator, max_bytes: context.max_bytes };
                in_order.requiring(value).collect(value, joined)
            }
            None => {
                Sorted::by(&[], TieBreak::Either).pick(&Value::null(Type::Varchar).into(), false)
            }
        },
        "mode" => {
            let sorted = match call.order.first() {
                Some(key) => Sorted::by(
                    &[SortKey { nulls_first: key.descending, ..key.clone() }],
                    TieBreak::Either,
                ),
                None => Sorted::by(&[ranked(value)], TieBreak::Earliest),
            };
            sorted.requiring(value).collect(value, Outcome::Mode)
        }
        "quantile_cont" | "quantile_disc" => {
            let quantiles = Outcome::Quantiles(Quantiles::new(call, context)?);
            by_value(TieBreak::Either).collect(value, quantiles)
        }
        _ => Err(Error::internal(format!("there is no aggregate {name}"))),
    }
}

/// The inputs of a function that works on entries.
struct Sorted {
    inputs: Vec<Expr>,
    order: Vec<SortOptions>,
    ties: TieBreak,
    required: Vec<usize>,
}

impl Sorted {
    fn by(keys: &[SortKey], ties: TieBreak) -> Sorted {
        let keys = keys.iter().flat_map(SortKey::for_arrow);
        let (order, inputs) = keys.map(|key| (key.options(), key.expr)).unzip();
        Sorted { inputs, order, ties, required: Vec::new() }
    }

    fn require(&mut self, expr: &Expr) -> usize {
        let at = expr.clone().place_in(&mut self.inputs);
        self.required.push(at);
        at
    }

    fn requiring(mut self, expr: &Expr) -> Sorted {
        self.require(expr);
        self
    }

    fn pick(mut self, value: &Expr, single: bool) -> Result<Aggregator> {
        let value = value.clone().place_in(&mut self.inputs);
        let entries = Entries::new(&self.inputs, &self.order, self.ties)?;
        let fold = Arc::new(Pick { entries, value, single });
        Ok(Aggregator { inputs: self.inputs, keeps_rows: false, required: self.required, fold })
    }

    fn collect(mut self, value: &Expr, outcome: Outcome) -> Result<Aggregator> {
        let value = value.clone().place_in(&mut self.inputs);
        let entries = Entries::new(&self.inputs, &self.order, self.ties)?;
        let fold = Arc::new(Collect { entries, value, outcome });
        Ok(Aggregator { inputs: self.inputs, keeps_rows: true, required: self.required, fold })
    }
}
