//! The relations of a statement, grouped into the join problems that a planner solves.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// An index into [`JoinGraph::relations`].
pub type RelationId = usize;
pub type RelationSet = BTreeSet<RelationId>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relation {
    /// What actions call it: the alias, or `alias#2` for the alias's second appearance.
    pub name: String,
    pub alias: String,
    /// Relations of one query block can be joined in any order. A view, subquery or CTE that the
    /// planner flattens has no block of its own, and is no relation.
    pub block: usize,
    /// The relation that stands for this one's whole block in an enclosing block.
    pub inside: Option<RelationId>,
    /// `None` for a subquery, CTE, function or list of values.
    pub table: Option<Table>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub indexes: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JoinGraph {
    pub relations: Vec<Relation>,
    /// Pairs that a predicate joins, directly or through a chain of equalities.
    pub edges: BTreeSet<(RelationId, RelationId)>,
}

impl JoinGraph {
    pub fn add(
        &mut self,
        alias: &str,
        block: usize,
        inside: Option<RelationId>,
        table: Option<Table>,
    ) -> RelationId {
        let earlier = self.relations.iter().filter(|relation| relation.alias == alias).count();
        let name = (earlier + 1..)
            .map(|n| if n == 1 { alias.to_owned() } else { format!("{alias}#{n}") })
            .find(|name| self.find(name).is_none())
            .unwrap_or_default();
        self.relations.push(Relation { name, alias: alias.to_owned(), block, inside, table });
        self.relations.len() - 1
    }

    pub fn connect(&mut self, a: RelationId, b: RelationId) {
        if a != b && self.relations[a].block == self.relations[b].block {
            self.edges.insert((a.min(b), a.max(b)));
        }
    }

    pub fn find(&self, name: &str) -> Option<RelationId> {
        self.relations.iter().position(|relation| relation.name == name)
    }

    /// The relations with these names; unknown names are left out.
    pub fn set<S: AsRef<str>>(&self, names: &[S]) -> RelationSet {
        names.iter().filter_map(|name| self.find(name.as_ref())).collect()
    }

    pub fn names(&self, set: &RelationSet) -> Vec<String> {
        set.iter().map(|&id| self.relations[id].name.clone()).collect()
    }

    /// Every relation in the same block as `id`, itself included.
    pub fn block_of(&self, id: RelationId) -> RelationSet {
        let block = self.relations[id].block;
        (0..self.relations.len()).filter(|&other| self.relations[other].block == block).collect()
    }

    pub fn largest_block(&self) -> usize {
        (0..self.relations.len()).map(|id| self.block_of(id).len()).max().unwrap_or(0)
    }

    /// The relations outside `set` that a predicate joins to it.
    pub fn neighbours(&self, set: &RelationSet) -> RelationSet {
        let ends = self.edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
        ends.filter(|(from, to)| set.contains(from) && !set.contains(to))
            .map(|(_, to)| to)
            .collect()
    }

    /// Whether joining the two needs no cross product, or one that the statement makes unavoidable.
    pub fn joinable(&self, left: &RelationSet, right: &RelationSet) -> bool {
        let mut reached = left.clone();
        let mut frontier = self.neighbours(left);
        if !frontier.is_disjoint(right) {
            return true;
        }
        while !frontier.is_empty() {
            reached.append(&mut frontier);
            frontier = self.neighbours(&reached);
        }
        reached.is_disjoint(right)
    }

    /// `id`, then each subquery that encloses it.
    pub fn outwards(&self, id: RelationId) -> impl Iterator<Item = RelationId> {
        std::iter::successors(Some(id), |&id| self.relations[id].inside)
    }

    /// The members of `among` that are, or enclose, those of `set`.
    pub fn lift_to(&self, set: &RelationSet, among: &RelationSet) -> RelationSet {
        set.iter().filter_map(|&id| self.outwards(id).find(|it| among.contains(it))).collect()
    }

    /// Restates `set` in the innermost block that holds all of it: a table inside a subquery
    /// becomes that subquery. `None` if there is no such block.
    pub fn lift(&self, set: &RelationSet) -> Option<RelationSet> {
        self.outwards(*set.first()?).find_map(|anchor| {
            let block = self.relations[anchor].block;
            set.iter()
                .map(|&id| self.outwards(id).find(|&id| self.relations[id].block == block))
                .collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::fixtures::shop;

    #[test]
    fn a_table_in_a_subquery_lifts_to_the_subquery() {
        let graph = shop();
        assert_eq!(graph.lift(&graph.set(&["t", "c"])), Some(graph.set(&["s", "c"])));
        assert_eq!(graph.lift(&graph.set(&["t", "i#2"])), Some(graph.set(&["t", "i#2"])));
    }

    #[test]
    fn only_an_avoidable_cross_product_is_not_joinable() {
        let graph = shop();
        assert!(graph.joinable(&graph.set(&["c"]), &graph.set(&["o"])));
        assert!(!graph.joinable(&graph.set(&["c"]), &graph.set(&["i"])));
        assert!(graph.joinable(&graph.set(&["t"]), &graph.set(&["i#2"])));
    }
}
