//! The type that holds the values of two segments' columns.

use std::sync::Arc;

use planwright_types::{Result, Type};

use crate::file_error;

/// A column's type so far, and a file that has it.
#[derive(Clone)]
pub struct TypeInFile {
    pub ty: Type,
    pub file: String,
}

impl TypeInFile {
    pub fn merge(self, other: TypeInFile, column: &str) -> Result<TypeInFile> {
        match wider(&self.ty, &other.ty) {
            Some(ty) if ty == self.ty => Ok(self),
            Some(ty) => Ok(TypeInFile { ty, ..other }),
            None => {
                let cause = format!(
                    "the column {column} is {} in {} but {} in {}, and no type holds both exactly",
                    self.ty, self.file, other.ty, other.file
                );
                Err(file_error(cause, "write one of them again with the other's type"))
            }
        }
    }
}

/// `None` if some value would change.
pub fn wider(left: &Type, right: &Type) -> Option<Type> {
    holder(left, right).or_else(|| holder(right, left))
}

fn holder(narrow: &Type, wide: &Type) -> Option<Type> {
    use Type::*;
    let bytes = |ty: &Type| ty.arrow().primitive_width().unwrap_or(0);
    let holds = match (narrow, wide) {
        _ if narrow == wide => true,
        (Null, _) | (Float, Double) | (Date, Timestamp) => true,
        (List(narrow), List(wide)) => return Some(List(Arc::new(holder(narrow, wide)?))),
        (_, Decimal { precision, scale }) => {
            // A boolean is no number here, and a 128-bit integer can have 39 digits.
            let fits = |_: &_| !matches!(narrow, Boolean | HugeInt | UHugeInt);
            let (digits, fraction) = narrow.as_decimal().filter(fits)?;
            let (whole, scale) = ((digits - fraction).max(precision - scale), fraction.max(*scale));
            return (whole + scale <= 38).then_some(Decimal { precision: whole + scale, scale });
        }
        _ if !narrow.is_integer() => false,
        (_, BigNum) => true,
        (_, Float | Double) => bytes(narrow) < bytes(wide),
        _ if narrow.is_unsigned_integer() && wide.is_signed_integer() => {
            let fits = |ty: &Type| bytes(ty) > bytes(narrow) && bytes(ty) >= bytes(wide);
            return [SmallInt, Integer, BigInt, HugeInt].into_iter().find(fits);
        }
        _ => {
            wide.is_integer()
                && narrow.is_signed_integer() == wide.is_signed_integer()
                && bytes(narrow) < bytes(wide)
        }
    };
    holds.then(|| wide.clone())
}
