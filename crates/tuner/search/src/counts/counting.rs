//! Works out the rows of a join from those of a join of one relation fewer.

use std::rc::Rc;

use hashbrown::HashSet;
use itertools::Itertools;
use planwright_model::facts::AttachmentKind;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use super::keys::{Column, Index, KeyRows, Matches, RowLimits};
use super::{Count, Counts, ESTIMATE_ERROR, MAX_ERROR};

// These bound the time and memory of counting. The values are guesses.

/// The key rows that all of a statement's joins may make between them.
const MAX_JOINED_ROWS: usize = 800_000;
/// Of those, the share that the beam search may use, before any join is asked for.
const BEAM_SHARE: f64 = 0.5;
/// Of the joins of each size, the beam search extends this many.
const BEAM_WIDTH: usize = 16;
/// A second budget, and larger samples, for the joins of the plans that may run.
const MAX_RECOUNTED_ROWS: usize = 600_000;
const RECOUNT: RowLimits = RowLimits { whole: 40_000, sample: 10_000 };
/// What is left of the budget is split by the number of joins, but into no fewer or more parts.
const MIN_SHARES: usize = 10;
const MAX_SHARES: usize = 300;
/// An exact join spares all later ones an error, so it may take this many shares.
const EXACT_SHARES: usize = 2;
/// Among very many joins, the large ones matter little, since good plans avoid them.
const MANY_JOINS_SHRINK: usize = 10;
/// A sample of this many rows has an error of a tenth.
const MIN_SAMPLE: usize = 100;
/// So many lookups cost as much as making one row.
const PROBES_PER_ROW: usize = 4;
/// A wider row counts as several.
const KEYS_PER_ROW: usize = 3;
/// A sample can miss what matters, so a join is counted from up to this many of its parts.
const PARTS_TRIED: usize = 3;

// These are guesses too. Errors are those of a logarithm.

/// A count with a smaller error is as good as an exact one.
const NEGLIGIBLE_ERROR: f64 = 0.1;
/// A recount with a smaller error is always kept, and a smaller change reorders no plans.
const NOTABLE_ERROR: f64 = 0.3;
/// Of the planner's rows for a table without a filter, which are off only as its statistics age.
const TABLE_ERROR: f64 = 0.2;
/// A sample is judged by what it would tell after a later filter that keeps one row in this many.
const LATER_REDUCTION: f64 = 100.0;
/// For a condition of unknown effect. Planners commonly take a third.
const DEFAULT_SELECTIVITY: f64 = 0.3;

#[derive(Clone)]
pub(super) struct JoinKeys {
    pub rows: Rc<KeyRows>,
    /// The equivalence class of each column.
    pub classes: Rc<[usize]>,
    /// What the weights must be multiplied by.
    pub scale: f64,
}

impl JoinKeys {
    pub fn column(&self, class: usize) -> Option<usize> {
        self.classes.iter().position(|it| *it == class)
    }
}

/// Bounds the time and the memory of counting: samples shrink as it is spent.
#[derive(Default)]
pub(super) struct Budget {
    shares: usize,
    spent: usize,
    recounted: HashSet<Set>,
    spent_on_recounts: usize,
}

impl Budget {
    fn limits(&self) -> RowLimits {
        let share = MAX_JOINED_ROWS.saturating_sub(self.spent) / self.shares.max(1);
        let sample = if self.shares < MAX_SHARES { share } else { share / MANY_JOINS_SHRINK };
        RowLimits { whole: EXACT_SHARES * share.max(MIN_SAMPLE), sample: sample.max(MIN_SAMPLE) }
    }
}

impl Counts<'_> {
    /// Beam search over the joins that stay small. Those need no sample, so larger ones are best
    /// counted from them.
    pub(super) fn count_small_joins(&mut self) {
        let query = self.query.clone();
        let blocks = query.blocks();
        let subsets = |block: &Set| 2_usize.saturating_pow(block.len() as u32).min(MAX_SHARES);
        self.budget.shares =
            blocks.iter().map(subsets).sum::<usize>().clamp(MIN_SHARES, MAX_SHARES);
        let is_read = |id: &RelationId| self.read[*id].is_some();
        let read: Set = blocks.iter().flat_map(|block| block.iter()).filter(is_read).collect();
        let mut level = read.iter().map(Set::of).collect_vec();
        let max_spent = (BEAM_SHARE * MAX_JOINED_ROWS as f64) as usize;
        while !level.is_empty() && self.budget.spent < max_spent {
            level.iter().for_each(|&set| _ = self.of(set));
            if level[0].len() > 1 {
                level.sort_by(|a, b| {
                    self.cost_of_building_on(*a).total_cmp(&self.cost_of_building_on(*b))
                });
                level.truncate(BEAM_WIDTH);
            }
            let larger = |set: Set| {
                let next = (query.links.neighbours(set) & read).iter().map(Set::of);
                next.filter(|&it| query.may_join(set, it)).map(|it| set | it).collect_vec()
            };
            level = level.into_iter().flat_map(larger).unique().collect();
        }
    }

    /// Counts a plan's joins, the lowest first, each from its own two sides and with larger samples.
    /// A search among many uncertain counts favours the underestimates, and this corrects them.
    /// True if a count changed much.
    pub fn recount(&mut self, joins: impl IntoIterator<Item = (Set, Set)>) -> bool {
        let mut has_changed = false;
        for (a, b) in joins.into_iter().sorted_by_key(|(a, b)| (*a | *b).len()) {
            let (old, spent) = (self.of(a | b), self.budget.spent);
            let is_due = self.sample_error(a | b) > NEGLIGIBLE_ERROR
                && self.budget.spent_on_recounts < MAX_RECOUNTED_ROWS
                && self.budget.recounted.insert(a | b);
            if !is_due {
                continue;
            }
            let [a_rows, b_rows] = [a, b].map(|side| self.of(side).rows);
            let is_swapped = self.query.attachment(a).is_some()
                || (self.query.attachment(b).is_none()
                    && a.len() == 1
                    && (b.len() > 1 || a_rows > b_rows));
            let (left, right) = if is_swapped { (b, a) } else { (a, b) };
            if let Some(found @ (_, Some(_))) =
                self.counted(left, right, old.log_std_error.max(NOTABLE_ERROR), RECOUNT)
            {
                let found = self.corrected(a | b, found);
                has_changed |= ((found.0.rows + 1.0) / (old.rows + 1.0)).ln().abs() > NOTABLE_ERROR;
                self.found.insert(a | b, found);
                self.statistics.retain(|(set, _), _| *set != a | b);
            }
            self.budget.spent_on_recounts += self.budget.spent - spent;
            self.budget.spent = spent;
        }
        if has_changed {
            let recounted = &self.budget.recounted;
            self.found.retain(|set, (count, _)| count.is_known() || recounted.contains(set));
            self.statistics.retain(|(set, _), _| self.found.contains_key(set));
        }
        has_changed
    }

    fn cost_of_building_on(&self, set: Set) -> f64 {
        (1.0 + self.found[&set].0.rows) * (NEGLIGIBLE_ERROR + self.sample_error(set))
    }

    /// The error of the join's count, plus what its sample would add to a later join's.
    fn sample_error(&self, set: Set) -> f64 {
        let (count, keys) = &self.found[&set];
        let sampled_share =
            keys.as_ref().map_or(1.0, |it| it.rows.sample_weight * it.scale / count.rows.max(1.0));
        count.log_std_error + (LATER_REDUCTION * sampled_share).sqrt()
    }

    pub(super) fn relation(&self, id: RelationId) -> (Count, Option<JoinKeys>) {
        let facts = &self.query.facts.relations[id];
        let Some(rows) = self.read[id].clone() else {
            let is_whole = facts.identity.is_some() && facts.filter_terms == 0;
            let error = if is_whole { TABLE_ERROR } else { ESTIMATE_ERROR };
            return (Count { rows: facts.estimated_rows, log_std_error: error }, None);
        };
        let total = rows.total();
        if total == 0.0 && rows.sample_weight > 0.0 {
            return (Count::guessed(facts.estimated_rows.min(rows.sample_weight)), None);
        }
        let count =
            Count { rows: total, log_std_error: (rows.sample_weight / total.max(1.0)).sqrt() };
        let classes = facts.keys.iter().map(|key| key.class).collect();
        (count, Some(JoinKeys { rows, classes, scale: 1.0 }))
    }

    pub(super) fn join(&mut self, set: Set) -> (Count, Option<JoinKeys>) {
        let parts = self.parts(set);
        let mut best: Option<(Count, Option<JoinKeys>)> = None;
        for &last in parts.iter().take(PARTS_TRIED) {
            let max_error = best.as_ref().map_or(f64::INFINITY, |(count, _)| count.log_std_error);
            if max_error > NEGLIGIBLE_ERROR {
                best = self
                    .counted(set - Set::of(last), Set::of(last), max_error, self.budget.limits())
                    .or(best);
            }
        }
        let guess = self.guessed(set - Set::of(parts[0]), parts[0]);
        match best {
            // A sample that met no partner shows only that there are few.
            Some((count, None)) => (Count { rows: guess.rows.min(count.rows), ..guess }, None),
            Some(counted) => counted,
            None => (guess, None),
        }
    }

    /// The relations that the set can be made by adding, the most promising first.
    fn parts(&mut self, set: Set) -> Vec<RelationId> {
        let query = self.query.clone();
        let rest = |last: RelationId| set - Set::of(last);
        let is_sound = |&last: &RelationId| {
            query.links.is_connected(rest(last))
                && query.may_join(rest(last), Set::of(last))
                && query.attachment(rest(last)).is_none()
        };
        let mut parts = set.iter().filter(is_sound).collect_vec();
        if parts.is_empty() {
            parts = set.iter().collect();
        }
        set.iter().for_each(|id| _ = self.of(Set::of(id)));
        let is_counted = |counts: &Self, last: &RelationId| counts.found.contains_key(&rest(*last));
        let is_exact = |last: &RelationId| self.sample_error(rest(*last)) < NEGLIGIBLE_ERROR;
        if !parts.iter().any(|last| is_counted(self, last) && is_exact(last)) {
            let exact = self.largest_exact_join(set);
            let growth = |&last: &RelationId| {
                let rows = self.found[&Set::of(last)].0.rows;
                (!exact.has(last), rows * self.selectivities.between(rest(last), last))
            };
            // What filters comes first, and what multiplies last.
            let last =
                parts.iter().reduce(|most, it| if growth(it) > growth(most) { it } else { most });
            let is_wanted = !parts.iter().any(|last| is_counted(self, last))
                || (exact.len() > 1 && self.budget.spent < MAX_JOINED_ROWS);
            last.filter(|_| is_wanted).map(|&last| self.of(rest(last)));
        }
        parts.retain(|last| is_counted(self, last));
        parts.sort_by(|&a, &b| self.sample_error(rest(a)).total_cmp(&self.sample_error(rest(b))));
        parts
    }

    /// The largest join within the set that was counted without a sample.
    fn largest_exact_join(&self, set: Set) -> Set {
        let within = self.exact_joins.iter().filter(|&&exact| set.covers(exact) && exact != set);
        within.max_by_key(|exact| exact.len()).copied().unwrap_or_default()
    }

    /// `None` without the keys of both, or if the count has an error of `max_error` or more.
    fn counted(
        &mut self,
        rest: Set,
        more: Set,
        max_error: f64,
        limits: RowLimits,
    ) -> Option<(Count, Option<JoinKeys>)> {
        let query = self.query.clone();
        let ((so_far, Some(left)), (added, Some(right))) =
            (self.found.get(&rest)?.clone(), self.found.get(&more)?.clone())
        else {
            return None;
        };
        let columns = |side: &JoinKeys| -> Option<Vec<usize>> {
            query.shared(rest, more).map(|class| side.column(class)).collect()
        };
        let (probed, indexed) = (columns(&left)?, columns(&right)?);
        let has_condition = query.has_condition(rest, more);
        if has_condition && probed.is_empty() {
            return None;
        }
        let new_index = |by: &[usize]| Rc::new(Index::new(&right.rows, by));
        let index = match more.only() {
            Some(id) => self
                .indexes
                .entry((id, indexed))
                .or_insert_with_key(|(_, by)| new_index(by))
                .clone(),
            None => new_index(&indexed),
        };
        let kind = query.attachment(more);
        let matches = Matches::find((&left.rows, &probed), (&right.rows, &index), kind);
        self.budget.spent += left.rows.len() / PROBES_PER_ROW;
        let (keeps, condition_error) =
            if has_condition { (DEFAULT_SELECTIVITY, ESTIMATE_ERROR) } else { (1.0, 0.0) };
        let scale = left.scale * keeps * if kind.is_none() { right.scale } else { 1.0 };
        let inherited = so_far.log_std_error.max(added.log_std_error);
        let error = matches.variance.sqrt().max(inherited).hypot(condition_error).min(MAX_ERROR);
        if error >= max_error {
            return None;
        }
        if matches.variance.is_infinite() {
            let rows = scale * (1.0 + left.rows.sample_weight) * (1.0 + right.rows.sample_weight);
            return Some((Count { rows, log_std_error: error }, None));
        }
        let classes = left.classes.iter().chain(&*right.classes).copied().unique();
        let classes: Rc<[usize]> = classes.filter(|&it| query.is_open(it, rest | more)).collect();
        let source = |&class: &usize| {
            left.column(class).map(Column::Left).or(right.column(class).map(Column::Right))
        };
        let columns = classes.iter().filter_map(source).collect_vec();
        let cost = 1 + columns.len() / KEYS_PER_ROW;
        let (whole, sample) = (limits.whole / cost, (limits.sample / cost).max(MIN_SAMPLE));
        let (rows, steps) = matches.rows(&columns, RowLimits { whole, sample });
        self.budget.spent += steps * cost;
        if rows.sample_weight == 0.0 && error < NEGLIGIBLE_ERROR {
            self.exact_joins.push(rest | more);
        }
        let count = Count { rows: scale * matches.total, log_std_error: error };
        Some((count, Some(JoinKeys { rows: Rc::new(rows), classes, scale })))
    }

    fn guessed(&mut self, rest: Set, last: RelationId) -> Count {
        let (so_far, added) = (self.of(rest), self.of(Set::of(last)));
        let partners = added.rows * self.selectivities.between(rest, last);
        let growth = match self.query.attachment(Set::of(last)) {
            None => partners,
            Some(AttachmentKind::Outer) => partners.max(1.0),
            Some(AttachmentKind::Semi) => partners.min(1.0),
            Some(AttachmentKind::Anti) => (1.0 - partners).max(DEFAULT_SELECTIVITY),
        };
        let error =
            so_far.log_std_error.hypot(added.log_std_error).hypot(ESTIMATE_ERROR).min(MAX_ERROR);
        // As the planner's, a guess never goes below one row, since later joins multiply it.
        Count { rows: (so_far.rows * growth).max(so_far.rows.min(1.0)), log_std_error: error }
    }
}
