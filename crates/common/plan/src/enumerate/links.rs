//! Which inputs a predicate connects, and the pairs of connected sets that follow from that.
//!
//! The order of the pairs is that of DPccp and DPhyp (Moerkotte and Neumann, 2006 and 2008).

use std::ops::ControlFlow;

use super::Set;

#[derive(Debug, Clone)]
pub struct Links {
    inputs: Set,
    neighbours: Vec<Set>,
}

impl Links {
    /// Each of `links` connects all its members with each other.
    pub fn new(inputs: Set, links: impl IntoIterator<Item = Set>) -> Links {
        let mut neighbours = vec![Set::EMPTY; inputs.iter().last().map_or(0, |last| last + 1)];
        for link in links.into_iter().map(|link| link & inputs) {
            link.iter().for_each(|at| neighbours[at] = neighbours[at] | link);
        }
        Links { inputs, neighbours }
    }

    pub fn inputs(&self) -> Set {
        self.inputs
    }

    pub fn neighbours(&self, set: Set) -> Set {
        set.iter().fold(Set::EMPTY, |found, at| found | self.neighbours[at]) - set
    }

    pub fn is_connected(&self, set: Set) -> bool {
        let mut reached: Set = set.iter().take(1).collect();
        loop {
            match self.neighbours(reached) & set {
                Set::EMPTY => return reached == set,
                more => reached = reached | more,
            }
        }
    }

    /// How many joins a full search weighs, if that is at most `max`.
    pub fn count_pairs(&self, max: usize) -> Option<usize> {
        let mut count = 0;
        let ended = self.for_each_pair(&mut |_, _| {
            count += 1;
            if count > max { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        ended.is_continue().then_some(count)
    }

    /// Each two connected sets that a link joins, once, and after all the pairs that make up either.
    pub(super) fn for_each_pair(
        &self,
        visit: &mut impl FnMut(Set, Set) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let up_to = |at: usize| Set(u128::MAX >> (Set::CAPACITY - 1 - at));
        for lowest in (0..self.neighbours.len()).rev().filter(|&at| self.inputs.has(at)) {
            self.grow(Set::of(lowest), up_to(lowest), &mut |first| {
                let barred = first | up_to(lowest);
                let starts = self.neighbours(first) - barred;
                starts.iter().try_for_each(|start| {
                    let barred = barred | (starts & up_to(start));
                    self.grow(Set::of(start), barred, &mut |second| visit(first, second))
                })
            })?;
        }
        ControlFlow::Continue(())
    }

    /// `seed`, and each connected set that adds to it nothing of `barred`.
    fn grow(
        &self,
        seed: Set,
        barred: Set,
        visit: &mut impl FnMut(Set) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        visit(seed)?;
        self.extend(seed, barred, visit)
    }

    fn extend(
        &self,
        set: Set,
        barred: Set,
        visit: &mut impl FnMut(Set) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let next = self.neighbours(set) - barred;
        next.subsets().try_for_each(|more| visit(set | more))?;
        next.subsets().try_for_each(|more| self.extend(set | more, barred | next, visit))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use planwright_testbed::seeded;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, ..seeded(2000) })]

        #[test]
        fn every_pair_comes_once_and_after_its_parts(
            inputs in 1_u128..256,
            edges in prop::collection::vec((0_usize..8, 0_usize..8), 0..16),
        ) {
            let links = Links::new(Set(inputs), edges.iter().map(|&(a, b)| Set::of(a) | Set::of(b)));
            let (mut pairs, mut used) = (HashSet::new(), HashSet::new());
            let _ = links.for_each_pair(&mut |a, b| {
                assert!(pairs.insert((a.min(b), a.max(b))) && !used.contains(&(a | b)));
                used.extend([a, b]);
                ControlFlow::Continue(())
            });
            let connected = |set: Set| set.subsets().filter(|&part| links.is_connected(part));
            let expected: HashSet<(Set, Set)> = connected(Set(inputs))
                .flat_map(|a| connected(Set(inputs) - a).map(move |b| (a, b)))
                .filter(|&(a, b)| a < b && links.neighbours(a).meets(b))
                .collect();
            prop_assert_eq!(links.count_pairs(usize::MAX), Some(expected.len()));
            prop_assert_eq!(pairs, expected);
        }
    }

    #[test]
    fn counting_stops_at_its_limit() {
        let all = Set(u128::MAX);
        assert_eq!(Links::new(all, [all]).count_pairs(1000), None);
    }
}
