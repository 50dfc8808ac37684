//! Walks through the ways to join some inputs. The tuner and the engine each bring their own costs.

mod links;
mod set;

use std::collections::HashMap;
use std::ops::ControlFlow;

use itertools::Itertools;

pub use self::links::Links;
pub use self::set::Set;

pub trait Joiner {
    /// What is worth keeping of the ways to join one set of inputs.
    type Plans;
    /// A greedy search first makes the join with the lowest rank.
    type Rank: PartialOrd;

    fn input(&mut self, at: usize) -> Self::Plans;

    /// Puts into `kept` what is worth keeping of joining the two, either way round, if they can be.
    fn join(&mut self, a: &Self::Plans, b: &Self::Plans, kept: &mut Option<Self::Plans>);

    fn rank(&self, joined: &Self::Plans) -> Self::Rank;
}

/// Dynamic programming over connected subgraphs, bushy trees included.
pub fn exhaustive<J: Joiner>(joiner: &mut J, links: &Links) -> Option<J::Plans> {
    let mut best: HashMap<Set, J::Plans> =
        links.inputs().iter().map(|at| (Set::of(at), joiner.input(at))).collect();
    let _ = links.for_each_pair(&mut |a, b| {
        let mut kept = best.remove(&(a | b));
        if let (Some(a), Some(b)) = (best.get(&a), best.get(&b)) {
            joiner.join(a, b, &mut kept);
        }
        best.extend(kept.map(|plans| (a | b, plans)));
        ControlFlow::Continue(())
    });
    best.remove(&links.inputs())
}

/// Keeps making the join that ranks first. With a `start`, each join adds to that input's tree.
pub fn greedy<J: Joiner>(joiner: &mut J, inputs: Set, start: Option<usize>) -> Option<J::Plans> {
    type Part<J> = (Set, <J as Joiner>::Plans);
    let join = |joiner: &mut J, a: &Part<J>, b: &Part<J>| {
        let (set, mut kept) = (a.0 | b.0, None);
        if start.is_none_or(|start| set.has(start)) {
            joiner.join(&a.1, &b.1, &mut kept);
        }
        Some((set, kept?))
    };
    let mut parts = inputs.iter().map(|at| (Set::of(at), joiner.input(at))).collect_vec();
    let pairs = parts.iter().tuple_combinations();
    let mut joins = pairs.filter_map(|(a, b)| join(joiner, a, b)).collect_vec();
    while parts.len() > 1 {
        let ranks = joins.iter().map(|(_, plans)| joiner.rank(plans)).enumerate();
        let (next, _) = ranks.reduce(|min, it| if it.1 < min.1 { it } else { min })?;
        let made = joins.remove(next);
        parts.retain(|(set, _)| !set.meets(made.0));
        joins.retain(|(set, _)| !set.meets(made.0));
        joins.extend(parts.iter().filter_map(|part| join(joiner, &made, part)));
        parts.push(made);
    }
    parts.pop().map(|(_, plans)| plans)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A plan is its set, the sum of its joins' sizes, and its text.
    struct Sizes(fn(Set) -> u32, Links);

    impl Joiner for Sizes {
        type Plans = (Set, u32, String);
        type Rank = u32;

        fn input(&mut self, at: usize) -> Self::Plans {
            (Set::of(at), 0, at.to_string())
        }

        fn join(&mut self, a: &Self::Plans, b: &Self::Plans, kept: &mut Option<Self::Plans>) {
            let cost = a.1 + b.1 + self.0(a.0 | b.0);
            if self.1.neighbours(a.0).meets(b.0) && kept.as_ref().is_none_or(|it| cost < it.1) {
                *kept = Some((a.0 | b.0, cost, format!("({} {})", a.2, b.2)));
            }
        }

        fn rank(&self, joined: &Self::Plans) -> u32 {
            self.0(joined.0)
        }
    }

    #[test]
    fn the_full_search_finds_a_bushy_tree_that_greed_misses() {
        let chain = || Links::new(Set(0b1111), [Set(0b0011), Set(0b0110), Set(0b1100)]);
        let size = |set: Set| match set.0 {
            0b0110 => 1,
            0b0011 | 0b1100 | 0b1111 => 2,
            _ => 100,
        };
        let joiner = &mut Sizes(size, chain());
        assert_eq!(exhaustive(joiner, &chain()).unwrap().2, "((0 1) (2 3))");
        assert_eq!(greedy(joiner, Set(0b1111), None).unwrap().2, "(((1 2) 0) 3)");
        assert_eq!(greedy(joiner, Set(0b1111), Some(3)).unwrap().2, "(((2 3) 1) 0)");
    }
}
