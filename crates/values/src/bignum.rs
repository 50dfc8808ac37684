//! BIGNUM as bytes whose order and equality are those of the numbers.

use num_bigint::BigInt;

pub fn encode(_number: &BigInt, _out: &mut Vec<u8>) {
    todo!()
}

pub fn decode(_bytes: &[u8]) -> BigInt {
    todo!()
}

/// Whether it is negative, and its magnitude as eight-byte limbs, least first, if four hold it.
/// This allocates nothing.
pub fn decode_256(_bytes: &[u8]) -> Option<(bool, [u64; 4])> {
    todo!()
}
