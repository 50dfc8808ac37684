//! Each aggregate as a fold over rows, which groups and window frames both run.

pub(crate) mod bignums;
pub(crate) mod collect;
pub(crate) mod entries;
pub(crate) mod floats;
pub(crate) mod integers;
pub(crate) mod intervals;
pub(crate) mod moments;
pub(crate) mod pick;

use std::ops::Range;

use arrow::array::ArrayRef;
use planwright_types::Result;

pub(crate) trait Fold: Send + Sync + 'static {
    type State: State;
    /// A batch, in the form that `add` reads.
    type Input: Send;
    /// Whether the order of additions shows in the result.
    const ROUNDS: bool = false;

    /// `positions` numbers the batch's rows in the order of their arrival.
    fn input(&self, arrays: &[ArrayRef], positions: Range<usize>) -> Result<Self::Input>;

    /// Rows that the function passes over for their NULLs never get here.
    fn add(&self, state: &mut Self::State, input: &Self::Input, row: usize) -> Result<()>;

    fn merge(&self, state: &mut Self::State, later: &Self::State) -> Result<()>;

    fn finish(&self, states: &[Self::State]) -> Result<ArrayRef>;
}

pub(crate) trait State: Clone + Send + Sync {
    const EMPTY: Self;

    fn write(&self, out: &mut Vec<u8>);

    /// Becomes what `write` wrote.
    fn read(&mut self, bytes: &[u8]);

    /// The bytes that it owns outside itself.
    fn heap(&self) -> usize {
        0
    }

    /// Reads some of it, so that it comes into the cache.
    fn touch(&self) -> u64 {
        self.heap() as u64
    }
}

macro_rules! words {
    ($word:ty) => {
        impl<const N: usize> State for [$word; N] {
            const EMPTY: Self = [0 as $word; N];

            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(self.map(<$word>::to_le_bytes).as_flattened());
            }

            fn read(&mut self, bytes: &[u8]) {
                for (word, bytes) in self.iter_mut().zip(bytes.as_chunks().0) {
                    *word = <$word>::from_le_bytes(*bytes);
                }
            }
        }
    };
}

words!(u64);
words!(i64);
words!(f64);

impl State for Vec<u8> {
    const EMPTY: Self = Vec::new();

    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn read(&mut self, bytes: &[u8]) {
        bytes.clone_into(self);
    }

    fn heap(&self) -> usize {
        self.capacity().next_multiple_of(16)
    }
}
