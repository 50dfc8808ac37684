//! Every type that is a whole number underneath, as `i128`, so that one kernel serves them all.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Decimal256Array, Int64Array, UInt64Array,
};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, Decimal256Type, Int32Type, Int64Type, UInt64Type,
    i256,
};
use planwright_types::{Result, Type};

/// A UHUGEINT keeps its bits, not its order.
pub(crate) fn widen(array: &dyn Array) -> Result<ScalarBuffer<i128>> {
    fn each<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> ScalarBuffer<i128> {
        array.as_primitive::<T>().values().iter().map(|&value| value.into()).collect()
    }
    Ok(match array.data_type() {
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().values().clone(),
        DataType::Decimal256(..) => {
            let values = array.as_primitive::<Decimal256Type>().values();
            values.iter().map(|value| value.as_i128()).collect()
        }
        DataType::Int32 => each::<Int32Type>(array),
        DataType::UInt64 => each::<UInt64Type>(array),
        _ => each::<Int64Type>(&cast(array, &DataType::Int64)?),
    })
}

/// The values must fit the type.
pub(crate) fn narrow(values: impl Iterator<Item = Option<i128>>, ty: &Type) -> Result<ArrayRef> {
    Ok(match ty.arrow() {
        ty @ DataType::Decimal128(..) => {
            Arc::new(values.collect::<Decimal128Array>().with_data_type(ty))
        }
        ty @ DataType::Decimal256(..) => {
            let values = values.map(|value| Some(i256::from_parts(value? as u128, 0)));
            Arc::new(values.collect::<Decimal256Array>().with_data_type(ty))
        }
        DataType::UInt64 => Arc::new(values.map(|it| Some(it? as u64)).collect::<UInt64Array>()),
        ty => cast(&values.map(|it| Some(it? as i64)).collect::<Int64Array>(), &ty)?,
    })
}
