//! A single typed value.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int32Array, Int64Array, StringArray,
    UInt32Array, new_null_array,
};
use arrow::compute::take;
use arrow::datatypes::{ArrowPrimitiveType, DataType, Decimal128Type, Float64Type, Int64Type};

use crate::cast::cast;
use crate::rows::Bytes;
use crate::{Context, Result, Type};

#[derive(Debug, Clone)]
pub struct Value {
    pub ty: Type,
    /// One element, of `ty.arrow()`.
    pub array: ArrayRef,
}

impl Value {
    pub fn null(ty: Type) -> Value {
        Value { array: new_null_array(&ty.arrow(), 1), ty }
    }

    pub fn boolean(value: bool) -> Value {
        Value { ty: Type::Boolean, array: Arc::new(BooleanArray::from(vec![value])) }
    }

    pub fn integer(value: i32) -> Value {
        Value { ty: Type::Integer, array: Arc::new(Int32Array::from(vec![value])) }
    }

    pub fn bigint(value: i64) -> Value {
        Value { ty: Type::BigInt, array: Arc::new(Int64Array::from(vec![value])) }
    }

    pub fn double(value: f64) -> Value {
        Value { ty: Type::Double, array: Arc::new(Float64Array::from(vec![value])) }
    }

    pub fn text(value: &str) -> Value {
        Value { ty: Type::Varchar, array: Arc::new(StringArray::from(vec![value])) }
    }

    /// A copy, which does not keep the array alive.
    pub fn at(array: &dyn Array, row: usize, ty: Type) -> Result<Value> {
        Ok(Value { ty, array: take(array, &UInt32Array::from(vec![row as u32]), None)? })
    }

    pub fn is_null(&self) -> bool {
        self.array.is_null(0)
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.array.as_boolean_opt()?.iter().next()?
    }

    pub fn as_text(&self) -> Option<&str> {
        self.array.as_string_opt::<i32>()?.iter().next()?
    }

    /// `None` unless it is an integer that fits.
    pub fn as_i128(&self) -> Option<i128> {
        let whole = self.ty.is_integer() || self.ty == Type::BigNum;
        whole.then(|| self.cast_to::<Decimal128Type>(&Type::HugeInt))?
    }

    /// A number, date or time as a point on a line, for estimates. It may be rounded.
    pub fn as_f64(&self) -> Option<f64> {
        match self.ty {
            Type::Date | Type::Time | Type::Timestamp | Type::TimestampTz => {
                let count = arrow::compute::cast(&self.array, &DataType::Int64).ok()?;
                Some(count.as_primitive::<Int64Type>().iter().next()?? as f64)
            }
            Type::Boolean => self.as_bool().map(f64::from),
            _ => self.ty.is_numeric().then(|| self.cast_to::<Float64Type>(&Type::Double))?,
        }
    }

    fn cast_to<T: ArrowPrimitiveType>(&self, to: &Type) -> Option<T::Native> {
        let array = cast(&self.array, &self.ty, to, true, &Context::PLAIN).ok()?;
        array.as_primitive_opt::<T>()?.iter().next()?
    }
}

/// Identity, not SQL's equality: NULL equals NULL, and -0.0 differs from 0.0.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.ty == other.ty && self.array.to_data() == other.array.to_data()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ty.hash(state);
        if !self.is_null() {
            Bytes::of(&self.array).as_ref().map(|bytes| bytes.get(0)).hash(state);
        }
    }
}

/// As a SQL literal, for plans and messages.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = cast(&self.array, &self.ty, &Type::Varchar, true, &Context::PLAIN);
        let text = text.map(|array| Value { ty: Type::Varchar, array });
        let Some(text) = text.as_ref().ok().and_then(Value::as_text) else {
            return f.write_str("NULL");
        };
        match &self.ty {
            ty if ty.is_numeric() || *ty == Type::Boolean => f.write_str(text),
            Type::Varchar | Type::Packed(_) => write!(f, "'{}'", text.replace('\'', "''")),
            ty => write!(f, "'{}'::{ty}", text.replace('\'', "''")),
        }
    }
}
