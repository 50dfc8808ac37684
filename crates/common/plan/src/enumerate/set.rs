//! A set of the inputs of a join.

use std::ops::{BitAnd, BitOr, Sub};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set(pub u128);

impl Set {
    pub const EMPTY: Set = Set(0);
    pub const CAPACITY: usize = 128;

    pub fn of(input: usize) -> Set {
        Set(1 << input)
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, input: usize) -> bool {
        self.meets(Set::of(input))
    }

    pub fn meets(self, other: Set) -> bool {
        self.0 & other.0 != 0
    }

    pub fn covers(self, other: Set) -> bool {
        self & other == other
    }

    /// Its input, if it has exactly one.
    pub fn only(self) -> Option<usize> {
        self.0.is_power_of_two().then(|| self.0.trailing_zeros() as usize)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.checked_sub(1)?));
        rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }

    /// All but the empty one, each after its own subsets.
    pub fn subsets(self) -> impl Iterator<Item = Set> {
        let next = move |part: &u128| Some(part.wrapping_sub(self.0) & self.0);
        std::iter::successors(next(&0), next).take_while(|part| *part != 0).map(Set)
    }
}

impl Sub for Set {
    type Output = Set;

    fn sub(self, other: Set) -> Set {
        Set(self.0 & !other.0)
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set(self.0 | other.0)
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        Set(self.0 & other.0)
    }
}

impl FromIterator<usize> for Set {
    fn from_iter<I: IntoIterator<Item = usize>>(inputs: I) -> Set {
        inputs.into_iter().fold(Set::EMPTY, |set, input| set | Set::of(input))
    }
}
