//! A fixed-size summary of a result, built as its rows stream past.

use serde::{Deserialize, Serialize};

/// One row's values in the backend's own encoding. `None` is NULL.
pub type Row<'a> = [Option<&'a [u8]>];

/// How much of the row order a statement's ORDER BY fixes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowOrder {
    /// The sequence of values in these columns. Rows that tie on them may come in any order.
    Columns(Vec<usize>),
    /// The sequence of whole rows.
    Total,
}

impl RowOrder {
    pub fn fixes(&self, column: usize) -> bool {
        match self {
            RowOrder::Columns(columns) => columns.contains(&column),
            RowOrder::Total => true,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Digest {
    pub rows: u64,
    /// The sum of the rows' hashes. A sum ignores order, and unlike XOR it counts duplicates.
    pub multiset: [u128; 2],
    pub sequence: [u8; 32],
}

pub struct Digester {
    order: RowOrder,
    rows: u64,
    multiset: [u128; 2],
    sequence: blake3::Hasher,
    encoded: Vec<u8>,
}

impl Digester {
    pub fn new(order: RowOrder) -> Digester {
        let (rows, multiset, sequence, encoded) = Default::default();
        Digester { order, rows, multiset, sequence, encoded }
    }

    pub fn add(&mut self, row: &Row) {
        self.rows += 1;
        self.encoded.clear();
        for (column, value) in row.iter().enumerate() {
            let start = self.encoded.len();
            encode(*value, &mut self.encoded);
            if self.order.fixes(column) {
                self.sequence.update(&self.encoded[start..]);
            }
        }
        let hash = blake3::hash(&self.encoded);
        for (sum, half) in self.multiset.iter_mut().zip(hash.as_bytes().as_chunks().0) {
            *sum = sum.wrapping_add(u128::from_le_bytes(*half));
        }
    }

    pub fn digest(&self) -> Digest {
        Digest {
            rows: self.rows,
            multiset: self.multiset,
            sequence: self.sequence.finalize().into(),
        }
    }
}

/// Writes the length first, so that NULL, `''` and shifted column boundaries all differ.
pub fn encode(value: Option<&[u8]>, out: &mut Vec<u8>) {
    out.extend(value.map_or(u32::MAX, |bytes| bytes.len() as u32).to_le_bytes());
    out.extend(value.unwrap_or_default());
}

#[cfg(test)]
mod tests {
    use planwright_testbed::seeded;
    use proptest::prelude::*;

    use super::*;

    fn digest(order: &RowOrder, rows: &[[Option<String>; 2]]) -> Digest {
        let mut digester = Digester::new(order.clone());
        for row in rows {
            digester.add(&row.each_ref().map(|value| value.as_deref().map(str::as_bytes)));
        }
        digester.digest()
    }

    fn rows() -> impl Strategy<Value = Vec<[Option<String>; 2]>> {
        prop::collection::vec(prop::array::uniform2(prop::option::of("a{0,1}")), 0..4)
    }

    proptest! {
        #![proptest_config(seeded(2000))]
        #[test]
        fn digests_are_equal_exactly_when_the_results_are(
            (a, b) in prop_oneof![(rows(), rows()), rows().prop_flat_map(|a| (Just(a.clone()), Just(a).prop_shuffle()))]
        ) {
            let same = |order: RowOrder| digest(&order, &a) == digest(&order, &b);
            let sorted = |rows: &Vec<_>| { let mut rows = rows.clone(); rows.sort(); rows };
            let same_rows = sorted(&a) == sorted(&b);
            let same_keys = a.iter().map(|row| &row[0]).eq(b.iter().map(|row| &row[0]));
            prop_assert_eq!(same(RowOrder::Columns(vec![])), same_rows);
            prop_assert_eq!(same(RowOrder::Columns(vec![0])), same_rows && same_keys);
            prop_assert_eq!(same(RowOrder::Total), a == b);
        }
    }
}
