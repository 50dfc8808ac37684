//! Text in a shorter form. Sealed segments hold these bytes, so they must never change.
//!
//! Every text has exactly one packed form, and gets it back, so packed values are equal exactly
//! when their texts are. An address in lower case is its 20 bytes, and a plainly written integer
//! is a BIGNUM. Any other text is kept as it is, behind a mark.

use arrow::array::{BinaryArray, StringArray};

use crate::{Packing, Result};

pub fn pack(_texts: &StringArray, _packing: Packing) -> BinaryArray {
    todo!()
}

/// An error for bytes that `pack` cannot have made.
pub fn unpack(_packed: &BinaryArray, _packing: Packing) -> Result<StringArray> {
    todo!()
}
