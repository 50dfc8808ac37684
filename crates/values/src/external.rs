//! Arrays as callers and files have them, which differ from those inside the engine.

use arrow::array::ArrayRef;
use arrow::datatypes::Field;

use crate::{Context, Result, Type};

/// Valid Arrow. HUGEINT, UHUGEINT and BIGNUM are named, versioned extension types.
pub fn export_field(_name: &str, _ty: &Type, _context: &Context) -> Field {
    todo!()
}

pub fn export(_array: &ArrayRef, _ty: &Type, _context: &Context) -> Result<ArrayRef> {
    todo!()
}

/// The type of a field that was exported or read from Parquet, or why the engine has none.
pub fn import_type(_field: &Field) -> Result<Type> {
    todo!()
}

/// The field's array as `import_type(field).arrow()`.
pub fn import(_array: &ArrayRef, _field: &Field) -> Result<ArrayRef> {
    todo!()
}
