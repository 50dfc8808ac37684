//! Deals whole topologies out to training, validation and test.

use std::collections::BTreeMap;

use planwright_base::problem::Problem;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    pub const ALL: [Part; 3] = [Part::Train, Part::Validation, Part::Test];

    pub fn name(self) -> &'static str {
        match self {
            Part::Train => "train",
            Part::Validation => "validation",
            Part::Test => "test",
        }
    }
}

/// Of the statements. Training gets the rest.
#[derive(Debug, Clone, Copy)]
pub struct Shares {
    pub validation: f64,
    pub test: f64,
}

/// The part of each statement, given its topology. A part with a share is never empty.
pub fn split(topologies: &[String], shares: Shares, seed: u64) -> Result<Vec<Part>, Problem> {
    if shares.validation + shares.test >= 1.0 {
        return Err(Problem::new(
            "the shares leave nothing for training",
            "keep their sum under 1",
        ));
    }
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    topologies.iter().enumerate().for_each(|(at, it)| members.entry(it).or_default().push(at));
    let mut left: Vec<Vec<usize>> = members.into_values().collect();
    left.shuffle(&mut StdRng::seed_from_u64(seed));
    let mut held_out = vec![(Part::Validation, shares.validation), (Part::Test, shares.test)];
    held_out.retain(|(_, share)| *share > 0.0);
    if left.len() <= held_out.len() {
        let cause =
            format!("{} parts need as many topologies, not {}", held_out.len() + 1, left.len());
        return Err(Problem::new(cause, "add statements that join other tables"));
    }
    let mut parts = vec![Part::Train; topologies.len()];
    while let Some((part, share)) = held_out.pop() {
        let mut missing = share * topologies.len() as f64;
        let smallest = (0..left.len()).min_by_key(|&at| left[at].len());
        let nearer = |left: &[Vec<usize>], missing| {
            left.iter().position(|it| (it.len() as f64) < 2.0 * missing)
        };
        let mut next = nearer(&left, missing).or(smallest);
        while let Some(at) = next.filter(|_| left.len() > held_out.len() + 1) {
            missing -= left[at].len() as f64;
            left.remove(at).into_iter().for_each(|statement| parts[statement] = part);
            next = nearer(&left, missing);
        }
    }
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const SHARES: Shares = Shares { validation: 0.1, test: 0.2 };

    #[test]
    fn no_topology_is_in_two_parts_and_the_shares_are_near() {
        let topologies = (0..400_u32).map(|at| at.isqrt().to_string()).collect_vec();
        for seed in 0..20 {
            let parts = split(&topologies, SHARES, seed).unwrap();
            let homes = topologies.iter().zip(parts.iter().map(|part| part.name())).unique();
            assert!(homes.map(|(topology, _)| topology).all_unique());
            let size = |part| parts.iter().filter(|it| **it == part).count();
            assert!(size(Part::Test).abs_diff(80) < 20 && size(Part::Validation).abs_diff(40) < 20);
        }
    }

    #[test]
    fn each_part_gets_a_topology_if_there_are_enough() {
        let topologies = ["a", "a", "b", "b", "c", "c"].map(str::to_owned);
        let parts = split(&topologies, Shares { validation: 0.01, test: 0.9 }, 0).unwrap();
        assert!(Part::ALL.iter().all(|part| parts.contains(part)));
        assert!(split(&topologies[..4], SHARES, 0).unwrap_err().cause.contains("not 2"));
    }
}
