//! Rows reduced to their join keys, and joins of them that count without running the statement.
//!
//! Equal rows are kept once, with a weight, so a join of a billion rows may take a few thousand
//! steps. A result with too many distinct rows is reduced to a weighted sample.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use hashbrown::HashMap;
use itertools::Itertools;
use planwright_model::facts::AttachmentKind;

/// A key is a hash of its text.
pub type KeyValue = u32;
pub const NULL: KeyValue = 0;

/// The size of the bitmap that counts distinct keys, which keeps its error near 1%.
const BITS_PER_ROW: usize = 16;
const MIN_BITS: usize = 4096;

/// The same in every run, so that the same data gets the same proposals.
pub fn stable_hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

fn combined(keys: impl IntoIterator<Item = KeyValue>) -> u64 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    keys.into_iter()
        .fold(0, |so_far: u64, key| (so_far.rotate_left(29) ^ u64::from(key)).wrapping_mul(ODD))
}

#[derive(Debug, Default)]
pub struct KeyRows {
    width: usize,
    keys: Vec<KeyValue>,
    weights: Vec<f64>,
    /// The rows that one sampled row stands for; 0 if all were counted.
    pub sample_weight: f64,
}

#[derive(Default)]
pub struct Builder {
    rows: KeyRows,
    places: HashMap<u64, u32>,
}

impl Builder {
    pub fn new(width: usize) -> Builder {
        Builder { rows: KeyRows { width, ..KeyRows::default() }, places: HashMap::new() }
    }

    pub fn add(&mut self, keys: impl Iterator<Item = KeyValue> + Clone, weight: f64) {
        let KeyRows { keys: stored, weights, .. } = &mut self.rows;
        let place = *self.places.entry(combined(keys.clone())).or_insert_with(|| {
            stored.extend(keys);
            weights.push(0.0);
            weights.len() as u32 - 1
        });
        weights[place as usize] += weight;
    }

    pub fn finish(mut self, sample_weight: f64) -> KeyRows {
        self.rows.keys.shrink_to_fit();
        self.rows.weights.shrink_to_fit();
        KeyRows { sample_weight, ..self.rows }
    }
}

impl KeyRows {
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// The share of rows with a value in the column, and about how many distinct values.
    pub fn key_statistics(&self, column: usize) -> (f64, f64) {
        // Linear counting: keys are hashes, so the share of bits that they leave unset gives their number.
        let words = (self.len() * BITS_PER_ROW / 64).max(MIN_BITS / 64);
        let mut bits = vec![0_u64; words.next_power_of_two()];
        let (mask, mut weight) = (64 * bits.len() - 1, 0.0);
        for row in (0..self.len()).filter(|&row| self.key(row, column) != NULL) {
            let bit = self.key(row, column) as usize & mask;
            bits[bit / 64] |= 1 << (bit % 64);
            weight += self.weights[row];
        }
        let (all, unset) = ((mask + 1) as f64, bits.iter().map(|it| it.count_zeros()).sum::<u32>());
        (weight / self.total().max(f64::MIN_POSITIVE), all * (all / f64::from(unset)).ln())
    }

    fn key(&self, row: usize, column: usize) -> KeyValue {
        self.keys[row * self.width + column]
    }

    /// `None` if one is NULL, and so equals nothing.
    fn joined_key(&self, row: usize, columns: &[usize]) -> Option<u64> {
        let keys = columns.iter().map(|&column| self.key(row, column));
        keys.clone().all(|key| key != NULL).then(|| combined(keys))
    }
}

/// Finds rows by some of their columns.
pub struct Index {
    places: HashMap<u64, Range<u32>>,
    rows: Vec<u32>,
    /// The weight before each place, and after the last.
    weight_before: Vec<f64>,
}

impl Index {
    pub fn new(of: &KeyRows, columns: &[usize]) -> Index {
        let keys = (0..of.len()).filter_map(|row| Some((of.joined_key(row, columns)?, row as u32)));
        let mut places: HashMap<u64, Range<u32>> = HashMap::with_capacity(of.len() / 2);
        let (mut rows, mut weight_before, mut weight) = (Vec::new(), vec![0.0], 0.0);
        for (place, (key, row)) in (0..).zip(keys.sorted_unstable()) {
            places.entry(key).or_insert(place..place).end += 1;
            rows.push(row);
            weight += of.weights[row as usize];
            weight_before.push(weight);
        }
        Index { places, rows, weight_before }
    }

    fn weight(&self, places: &Range<u32>) -> f64 {
        self.weight_before[places.end as usize] - self.weight_before[places.start as usize]
    }
}

#[derive(Clone, Copy)]
pub enum Column {
    Left(usize),
    Right(usize),
}

/// A join of up to `whole` pairs of rows is kept whole, and a larger one as `sample` rows.
#[derive(Clone, Copy)]
pub struct RowLimits {
    pub whole: usize,
    pub sample: usize,
}

/// The rows on the right that each row on the left meets.
pub struct Matches<'a> {
    left: &'a KeyRows,
    right: &'a KeyRows,
    index: &'a Index,
    found: Vec<Match>,
    pub total: f64,
    /// Of the total, relative to its square.
    pub variance: f64,
}

struct Match {
    /// On the left.
    row: usize,
    /// Of its partners, in the index.
    places: Range<u32>,
    /// The rows that it gives.
    weight: f64,
}

impl<'a> Matches<'a> {
    pub fn find(
        (left, columns): (&'a KeyRows, &[usize]),
        (right, index): (&'a KeyRows, &'a Index),
        kind: Option<AttachmentKind>,
    ) -> Matches<'a> {
        let (mut found, mut total, mut squares) = (Vec::new(), 0.0, 0.0);
        for (row, &weight) in left.weights.iter().enumerate() {
            let places = left.joined_key(row, columns).and_then(|key| index.places.get(&key));
            let (places, partners) = match (kind, places) {
                (None | Some(AttachmentKind::Semi), None) => continue,
                (Some(AttachmentKind::Anti), Some(_)) => continue,
                (None | Some(AttachmentKind::Outer), Some(at)) => (at.clone(), index.weight(at)),
                _ => (0..0, 1.0),
            };
            total += weight * partners;
            squares += weight * partners * partners;
            found.push(Match { row, places, weight: weight * partners });
        }
        let variance = match left.sample_weight + right.sample_weight {
            0.0 => 0.0,
            _ if total == 0.0 => f64::INFINITY,
            _ => left.sample_weight * squares / (total * total) + right.sample_weight / total,
        };
        Matches { left, right, index, found, total, variance }
    }

    /// The joined rows, with these columns, and the steps that making them took.
    pub fn rows(&self, columns: &[Column], limits: RowLimits) -> (KeyRows, usize) {
        let Matches { left, right, index, found, total, variance } = self;
        let mut built = Builder::new(columns.len());
        let mut add = |row: usize, place: Option<usize>, weight: f64| {
            let key = move |column: &Column| match (*column, place) {
                (Column::Left(column), _) => left.key(row, column),
                (Column::Right(column), Some(place)) => {
                    right.key(index.rows[place] as usize, column)
                }
                (Column::Right(_), None) => NULL,
            };
            built.add(columns.iter().map(key), weight);
        };
        let uses_right = columns.iter().any(|column| matches!(column, Column::Right(_)));
        let partners = |places: &Range<u32>| match uses_right {
            true => places.start as usize..places.end as usize,
            false => 0..0,
        };
        let pairs: usize = found.iter().map(|it| partners(&it.places).len().max(1)).sum();
        let is_sampled = pairs > limits.whole.max(limits.sample);
        let step = if is_sampled { total / limits.sample as f64 } else { 0.0 };
        // Systematic sampling: take the row at every `step` of the running weight.
        let mut next = step / 2.0;
        for Match { row, places, weight } in found {
            let (places, own) = (partners(places), left.weights[*row]);
            let before = &index.weight_before[places.start..=places.end];
            if step > 0.0 {
                while next < *weight {
                    let passed = before[1..].partition_point(|it| (it - before[0]) * own <= next);
                    add(*row, places.clone().nth(passed).or(places.clone().next_back()), step);
                    next += step;
                }
                next -= weight;
            } else if places.is_empty() {
                add(*row, None, *weight);
            } else {
                let weights = before.windows(2).map(|pair| own * (pair[1] - pair[0]));
                places.zip(weights).for_each(|(place, weight)| add(*row, Some(place), weight));
            }
        }
        let sample_weight = if *total > 0.0 { variance * total + step } else { 0.0 };
        (built.finish(sample_weight), if step > 0.0 { limits.sample } else { pairs })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(all: impl IntoIterator<Item = [KeyValue; 2]>) -> KeyRows {
        let mut built = Builder::new(2);
        all.into_iter().for_each(|row| built.add(row.into_iter(), 1.0));
        built.finish(0.0)
    }

    #[test]
    fn each_kind_of_join_counts_its_rows_and_null_equals_nothing() {
        let left = rows([[1, 9], [1, 9], [2, 9], [NULL, 9]]);
        let right = rows([[1, 7], [1, 8], [1, 8], [NULL, 7]]);
        let index = Index::new(&right, &[0]);
        let total = |kind| Matches::find((&left, &[0]), (&right, &index), kind).total;
        use AttachmentKind::{Anti, Outer, Semi};
        assert_eq!([None, Some(Outer), Some(Semi), Some(Anti)].map(total), [6.0, 8.0, 2.0, 2.0]);
    }

    #[test]
    fn a_sampled_join_still_counts_the_next_one_and_knows_that_it_is_a_sample() {
        let skewed = || (1..=6000).map(|n: u32| [1 + n.isqrt() % 50, n]);
        let (a, b, c) = (rows(skewed()), rows(skewed()), rows((1..=1500).map(|n| [n, n])));
        let (by_first, c_index) = (Index::new(&b, &[0]), Index::new(&c, &[0]));
        let first = Matches::find((&a, &[0]), (&b, &by_first), None);
        let count = |most| {
            let (joined, _) =
                first.rows(&[Column::Right(1)], RowLimits { whole: most, sample: most });
            let next = Matches::find((&joined, &[0]), (&c, &c_index), None);
            (next.total, next.variance)
        };
        let ((exact, no_variance), (sampled, variance)) = (count(usize::MAX), count(2000));
        assert!(no_variance == 0.0 && variance > 0.0);
        assert!((sampled / exact - 1.0).abs() < 0.1, "{sampled} for {exact}");
    }
}
