//! Works around the memoize hints of pg_hint_plan before 1.7.2 and 1.8.1.
//!
//! Those releases only count them. With n `Memoize` or `NoMemoize` hints, they turn memoize off in
//! the first n joins that have a method hint, ordered by size and then by aliases. So
//! `NestLoop(a b) NestLoop(a b c) NoMemoize(a b c)` takes it from the join of `a` and `b`. A hint
//! that names exactly those first joins means the same in every release.

use itertools::Itertools;
use planwright_base::problem::Problem;

use super::{Dialect, compile};
use crate::action::{JoinChoice, JoinMethod};
use crate::validate::{ValidAction, require};

const UPGRADE: &str = "upgrade pg_hint_plan to 1.7.2, 1.8.1 or later";

/// `version` is the extension's. One that cannot be read is taken to be old.
pub fn misplaces_memoize(version: &str) -> bool {
    let numbers: Vec<u32> = version.split('.').map_while(|it| it.parse().ok()).collect();
    numbers[..] < [1, 7, 2][..] || matches!(numbers[..], [1, 8] | [1, 8, 0])
}

/// As [`compile`], but also turns memoize off in the earlier joins that leave it open. `Memoize`
/// only permits, and is left out.
pub fn compile_memoize_first(valid: ValidAction, dialect: Dialect) -> Result<String, Problem> {
    let ValidAction { action, graph } = valid;
    let place = |join: &JoinChoice| {
        let alias = |name: &String| graph.find(name).map(|id| &graph.relations[id].alias);
        (join.relations.len(), join.relations.iter().map(alias).sorted().collect_vec())
    };
    let last = action.joins.iter().filter(|it| it.memoize == Some(false)).map(place).max();
    let mut action = action.clone();
    for join in &mut action.joins {
        let has_method = join.allowed().len() < JoinMethod::ALL.len();
        let is_off = has_method && Some(place(join)) <= last;
        let cause = "this pg_hint_plan turns memoize off only in a join whose method is given";
        let next = format!("force nestloop too, or {UPGRADE}");
        require(is_off || join.memoize != Some(false), cause, next)?;
        let cause =
            "this pg_hint_plan cannot turn memoize off in a join and keep it in a smaller one";
        let next = format!("drop one of the two, or {UPGRADE}");
        require(!is_off || join.memoize != Some(true), cause, next)?;
        join.memoize = is_off.then_some(false);
    }
    compile(ValidAction { action: &action, graph }, dialect)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_branch_has_its_own_first_good_release() {
        for version in ["", "1.5.2", "1.7.0", "1.7.1", "1.8.0"] {
            assert!(misplaces_memoize(version), "{version}");
        }
        for version in ["1.7.2", "1.7.10", "1.8.1", "1.9.0"] {
            assert!(!misplaces_memoize(version), "{version}");
        }
    }
}
