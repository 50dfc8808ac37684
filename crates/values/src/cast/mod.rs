//! Casts and text forms, as DuckDB has them.

use arrow::array::ArrayRef;

use crate::{Context, Result, Type};

pub fn cast(_array: &ArrayRef, _from: &Type, _to: &Type, _or_null: bool, _context: &Context) -> Result<ArrayRef> {
    todo!()
}

pub fn can_fail(_from: &Type, _to: &Type) -> bool {
    todo!()
}
