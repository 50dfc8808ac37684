//! The sum of BIGNUMs. Those of up to 256 bits are added without allocating.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, BinaryBuilder};
use num_bigint::BigInt;
use planwright_types::{Result, bignum};

use super::{Fold, State};

/// Two's complement, least first. The fifth limb has room for 2^63 carries.
type Limbs = [u64; 5];

#[derive(Clone)]
pub(crate) struct Total {
    any: bool,
    small: Limbs,
    /// The sum of the values that pass 256 bits.
    large: Option<Box<BigInt>>,
}

impl Total {
    fn add_small(&mut self, limbs: Limbs, negative: bool) {
        let mut carry = negative;
        for (sum, limb) in self.small.iter_mut().zip(limbs) {
            (*sum, carry) = sum.carrying_add(if negative { !limb } else { limb }, carry);
        }
    }

    fn add_large(&mut self, number: &BigInt) {
        **self.large.get_or_insert_default() += number;
    }

    fn encode(&self, out: &mut Vec<u8>) {
        let (negative, mut magnitude) = (self.small[4] >> 63 == 1, Total::EMPTY);
        magnitude.add_small(self.small, negative);
        if let ([a, b, c, d, 0], None) = (magnitude.small, &self.large) {
            return bignum::encode_256(negative, [a, b, c, d], out);
        }
        let mut sum = BigInt::from_signed_bytes_le(self.small.map(u64::to_le_bytes).as_flattened());
        self.large.iter().for_each(|large| sum += &**large);
        bignum::encode(&sum, out);
    }
}

impl State for Total {
    const EMPTY: Total = Total { any: false, small: [0; 5], large: None };

    fn write(&self, out: &mut Vec<u8>) {
        if self.any {
            self.small.write(out);
            self.large.iter().for_each(|large| bignum::encode(large, out));
        }
    }

    fn read(&mut self, bytes: &[u8]) {
        *self = Total::EMPTY;
        if let Some((small, large)) = bytes.split_at_checked(size_of::<Limbs>()) {
            self.any = true;
            self.small.read(small);
            self.large = (!large.is_empty()).then(|| Box::new(bignum::decode(large)));
        }
    }

    fn touch(&self) -> u64 {
        self.small[0] ^ u64::from(self.any) ^ u64::from(self.large.is_some())
    }

    fn heap(&self) -> usize {
        self.large.as_ref().map_or(0, |large| 64 + large.bits() as usize / 4)
    }
}

pub(crate) struct BigSum;

impl Fold for BigSum {
    type State = Total;
    type Input = BinaryArray;

    fn input(&self, arrays: &[ArrayRef], _: Range<usize>) -> Result<BinaryArray> {
        Ok(arrays[0].as_binary().clone())
    }

    #[inline]
    fn add(&self, state: &mut Total, input: &BinaryArray, row: usize) -> Result<()> {
        state.any = true;
        match bignum::decode_256(input.value(row)) {
            Some((negative, [a, b, c, d])) => state.add_small([a, b, c, d, 0], negative),
            None => state.add_large(&bignum::decode(input.value(row))),
        }
        Ok(())
    }

    fn merge(&self, state: &mut Total, later: &Total) -> Result<()> {
        state.any |= later.any;
        state.add_small(later.small, false);
        later.large.iter().for_each(|large| state.add_large(large));
        Ok(())
    }

    fn finish(&self, states: &[Total]) -> Result<ArrayRef> {
        let mut sums = BinaryBuilder::with_capacity(states.len(), 0);
        let mut bytes = Vec::new();
        for state in states {
            bytes.clear();
            state.encode(&mut bytes);
            sums.append_option(state.any.then_some(&bytes));
        }
        Ok(Arc::new(sums.finish()))
    }
}
