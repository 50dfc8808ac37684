//! Tells the rewrite rules what has been counted.

use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;
use planwright_rewrite::{KeySize, Sizes};

use super::{Counts, KeyStatistics, set_of};

impl Counts<'_> {
    /// In the first query block that has them all.
    fn find(&self, aliases: &[&str]) -> Option<Set> {
        let relations = &self.query.graph.relations;
        let in_block = |block: usize| {
            let find = |alias: &&str| {
                relations.iter().position(|it| it.block == block && it.alias == *alias)
            };
            set_of(&aliases.iter().map(find).collect::<Option<_>>()?)
        };
        relations.iter().find_map(|it| in_block(it.block))
    }
}

impl Sizes for Counts<'_> {
    fn rows(&mut self, aliases: &[&str]) -> Option<f64> {
        Some(self.of(self.find(aliases)?).rows)
    }

    fn key(&mut self, aliases: &[&str], alias: &str, column: &str) -> Option<KeySize> {
        let set = self.find(aliases)?;
        let id: RelationId =
            set.iter().find(|&id| self.query.graph.relations[id].alias == alias)?;
        let key = self.query.facts.relations[id].keys.iter().find(|key| {
            key.identity.split_once('.').is_some_and(|(_, name)| name.trim_matches('"') == column)
        })?;
        let KeyStatistics { non_null_share, distinct } = self.key_statistics(set, key.class);
        Some(KeySize { non_null_share, distinct })
    }
}
