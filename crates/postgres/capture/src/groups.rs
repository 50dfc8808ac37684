//! Sums calls by statement, in bounded memory.
//!
//! When the table is full, its lighter half is forgotten. A statement that enters later gets the
//! heaviest forgotten weight as a head start, so that a steady one outlasts a flood of one-offs.

use std::collections::HashMap;

use planwright_model::pattern::Pattern;

use super::statement::Group;
use super::{Call, LeftOut};

pub const MAX_QUERIES: usize = 10_000;
/// What a call weighs besides its time, so that a log without durations ranks by calls.
const CALL_MS: f64 = 1e-6;

pub struct Groups {
    /// By the statement's outline.
    groups: HashMap<Vec<u8>, Ranked>,
    bytes: usize,
    max_groups: usize,
    max_bytes: usize,
    weight: fn(&Group) -> f64,
    pub head_start: f64,
    /// The calls of the groups that were forgotten.
    pub forgotten: u64,
    pub forgotten_ms: f64,
}

struct Ranked {
    group: Group,
    head_start: f64,
}

impl Groups {
    /// They weigh by their total time.
    pub fn of_queries() -> Groups {
        Groups::new(MAX_QUERIES, 64 << 20, |it| it.ms.unwrap_or(0.0) + it.calls as f64 * CALL_MS)
    }

    /// They weigh by their calls, since an index adds to each call.
    pub fn of_writes() -> Groups {
        Groups::new(2_000, 16 << 20, |it| it.calls as f64)
    }

    fn new(max_groups: usize, max_bytes: usize, weight: fn(&Group) -> f64) -> Groups {
        let (groups, bytes, head_start, forgotten, forgotten_ms) = Default::default();
        Groups { groups, bytes, max_groups, max_bytes, weight, head_start, forgotten, forgotten_ms }
    }

    /// `admit` judges a statement that is new, and gives the start of its name.
    pub fn add(
        &mut self,
        sql: &str,
        pattern: &Pattern,
        call: &Call,
        admit: fn(&Pattern) -> Result<String, LeftOut>,
    ) -> Result<(), LeftOut> {
        let outline = pattern.outline(|_| true);
        if let Some(Ranked { group, .. }) = self.groups.get_mut(&outline) {
            self.bytes -= group.bytes();
            group.add(sql, pattern, call);
            self.bytes += group.bytes();
        } else {
            let mut group = Group::new(admit(pattern)?);
            group.add(sql, pattern, call);
            self.bytes += outline.len() + group.bytes();
            self.groups.insert(outline, Ranked { group, head_start: self.head_start });
        }
        if self.groups.len() > self.max_groups || self.bytes > self.max_bytes {
            self.forget_lighter_half();
        }
        Ok(())
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        self.groups.len()
    }

    /// Each with its outline.
    pub fn take_heaviest_first(&mut self) -> impl Iterator<Item = (Vec<u8>, Group)> + use<> {
        let weight = self.weight;
        let sorted = self.take_sorted(|it| weight(&it.group));
        sorted.into_iter().map(|(outline, ranked)| (outline, ranked.group))
    }

    fn take_sorted(&mut self, weight: impl Fn(&Ranked) -> f64) -> Vec<(Vec<u8>, Ranked)> {
        let mut groups: Vec<_> = self.groups.drain().collect();
        groups.sort_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)).then_with(|| a.0.cmp(&b.0)));
        groups
    }

    fn forget_lighter_half(&mut self) {
        let own_weight = self.weight;
        let weight = |ranked: &Ranked| own_weight(&ranked.group) + ranked.head_start;
        self.bytes = 0;
        for (outline, ranked) in self.take_sorted(weight) {
            if self.groups.len() < self.max_groups / 2 && self.bytes < self.max_bytes / 2 {
                self.bytes += outline.len() + ranked.group.bytes();
                self.groups.insert(outline, ranked);
            } else {
                self.head_start = self.head_start.max(weight(&ranked));
                self.forgotten = self.forgotten.saturating_add(ranked.group.calls);
                self.forgotten_ms += ranked.group.ms.unwrap_or(0.0);
            }
        }
    }
}
