//! IN with a list. Many literals are hashed, and the rest are compared one by one.

use std::sync::Arc;

use arrow::array::{Array, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::or_kleene;
use hashbrown::HashSet;

use super::compare::{compare_keys, key};
use super::input::Input;
use super::logic::filled;
use super::node::Node;
use crate::rows::Bytes;
use crate::{CompareOp, Datum, Expr, Result, Type};

/// Up to this many comparisons are quicker than a look-up.
const FEW: usize = 4;

/// The keys of literals that are not NULL.
#[derive(Debug, Default)]
pub struct Set(HashSet<Box<[u8]>>);

impl Set {
    /// Takes the literals out of IN's arguments, if they are worth hashing.
    pub fn take_literals(args: &mut Vec<&Expr>) -> Result<Set> {
        let mut set = Set::default();
        if args.len() <= 1 + FEW || matches!(args[0].ty, Type::Boolean | Type::List(_)) {
            return Ok(set);
        }
        let hashable = |arg: &mut &Expr| arg.as_value().is_some_and(|value| !value.is_null());
        for value in args.extract_if(1.., hashable).filter_map(Expr::as_value) {
            set.0.extend(Bytes::of(&key(&value.array)?).map(|bytes| bytes.get(0).into()));
        }
        Ok(set)
    }

    fn contains(&self, keys: &dyn Array) -> BooleanArray {
        let Some(bytes) = Bytes::of(keys).filter(|_| !self.0.is_empty()) else {
            return filled(keys.len(), false).into();
        };
        let found = BooleanBuffer::collect_bool(keys.len(), |row| self.0.contains(bytes.get(row)));
        BooleanArray::new(found, keys.nulls().cloned())
    }
}

pub fn evaluate(set: &Set, args: &[Node], input: &Input) -> Result<Datum> {
    let keys = key(&args[0].evaluate(input)?.into_array(input.rows, input.context)?)?;
    let mut found = set.contains(&keys);
    let keys = Datum::Array(keys);
    for item in &args[1..] {
        let item = item.evaluate(input)?;
        let equal = compare_keys(CompareOp::Eq, &keys, &item.holding(key(item.held())?))?;
        found = or_kleene(&found, &equal)?;
    }
    Ok(Datum::Array(Arc::new(found)))
}
