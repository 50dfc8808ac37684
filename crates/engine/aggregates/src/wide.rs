//! Every type that is a whole number underneath, as `i128`, so that one kernel serves them all.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Decimal128Array, Decimal256Array, Int64Array, UInt64Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, i256};
use planwright_types::cast::unscaled;
use planwright_types::{Result, Type};

pub(crate) fn widen(array: &dyn Array) -> Result<ScalarBuffer<i128>> {
    Ok(unscaled(array)?.into_parts().1)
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
