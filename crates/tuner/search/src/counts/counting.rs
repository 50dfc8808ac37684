//! Works out the rows of a join from those of a join of one relation fewer.

use std::rc::Rc;

use hashbrown::HashSet;
use itertools::Itertools;
use planwright_model::facts::AttachmentKind;
use planwright_plan::enumerate::Set;
use planwright_plan::graph::RelationId;

use super::keys::{Column, Index, KeyRows, Matches, Room};
use super::{Count, Counts, GUESS_DOUBT};

/// The key rows that all of a statement's joins may make between them.
const MAX_JOINED_ROWS: usize = 800_000;
/// And again for those of the plans that may run.
const MAX_RECOUNTED_ROWS: usize = 600_000;
const RECOUNT: Room = Room { whole: 40_000, sample: 10_000 };
const MIN_SAMPLE: usize = 100;
/// One join may take at least this part of what is left.
const MAX_SHARES: usize = 300;
/// Looking a row up costs this part of making one.
const PROBES_PER_ROW: usize = 4;
/// A wider row counts as several.
const KEYS_PER_ROW: usize = 3;
/// A sample can miss what matters, so a join is counted from up to this many of its parts.
const PARTS_TRIED: usize = 3;
/// A part with less doubt is as good as any.
const GOOD_ENOUGH: f64 = 0.1;
/// Of the joins of each size, so many are built on before any is asked for.
const BEAM: usize = 16;
/// The share of rows that a condition of unknown effect is taken to keep.
const CONDITION_KEEPS: f64 = 0.3;

#[derive(Clone)]
pub(super) struct Keyed {
    pub rows: Rc<KeyRows>,
    /// Of each column.
    pub classes: Rc<[usize]>,
    /// What the weights must be multiplied by.
    pub scale: f64,
}

impl Keyed {
    pub fn column(&self, class: usize) -> Option<usize> {
        self.classes.iter().position(|it| *it == class)
    }
}

/// Bounds the time and the memory of counting: samples shrink as it is spent.
#[derive(Default)]
pub(super) struct Allowance {
    shares: usize,
    spent: usize,
    recounted: HashSet<Set>,
    spent_on_recounts: usize,
}

impl Allowance {
    /// Among many joins, the large ones matter little, since good plans avoid them.
    fn room(&self) -> Room {
        let share = MAX_JOINED_ROWS.saturating_sub(self.spent) / self.shares.max(1);
        let sample = if self.shares < MAX_SHARES { share } else { share / 10 };
        Room { whole: (2 * share).max(2 * MIN_SAMPLE), sample: sample.max(MIN_SAMPLE) }
    }
}

impl Counts<'_> {
    /// Follows the joins that stay small. Those need no sample, so larger ones are best counted
    /// from them.
    pub(super) fn count_ahead(&mut self) {
        let shape = self.shape.clone();
        let blocks = shape.blocks();
        let joins: usize = blocks.iter().map(|block| 1 << block.len().min(20)).sum();
        self.allowance.shares = joins.clamp(10, MAX_SHARES);
        let is_read = |id: &RelationId| self.read[*id].is_some();
        let read: Set = blocks.iter().flat_map(|block| block.iter()).filter(is_read).collect();
        let mut level = read.iter().map(Set::of).collect_vec();
        while !level.is_empty() && self.allowance.spent < MAX_JOINED_ROWS / 2 {
            level.iter().for_each(|&set| _ = self.of(set));
            if level[0].len() > 1 {
                level.sort_by(|a, b| {
                    self.cost_of_building_on(*a).total_cmp(&self.cost_of_building_on(*b))
                });
                level.truncate(BEAM);
            }
            let larger = |set: Set| {
                let next = (shape.links.neighbours(set) & read).iter().map(Set::of);
                next.filter(|&it| shape.may_join(set, it)).map(|it| set | it).collect_vec()
            };
            level = level.into_iter().flat_map(larger).unique().collect();
        }
    }

    /// Counts a plan's joins, the lowest first, each from its own two sides and with more room.
    /// A search among many doubtful counts picks those that are too low, and this finds them out.
    /// True if a count changed much.
    pub fn recount(&mut self, joins: impl IntoIterator<Item = (Set, Set)>) -> bool {
        let mut has_news = false;
        for (a, b) in joins.into_iter().sorted_by_key(|(a, b)| (*a | *b).len()) {
            let (old, spent) = (self.of(a | b), self.allowance.spent);
            let is_due = self.flaw(a | b) > GOOD_ENOUGH
                && self.allowance.spent_on_recounts < MAX_RECOUNTED_ROWS
                && self.allowance.recounted.insert(a | b);
            if !is_due {
                continue;
            }
            let [a_rows, b_rows] = [a, b].map(|side| self.of(side).rows);
            let is_turned = self.shape.attachment(a).is_some()
                || (self.shape.attachment(b).is_none()
                    && a.len() == 1
                    && (b.len() > 1 || a_rows > b_rows));
            let (left, right) = if is_turned { (b, a) } else { (a, b) };
            if let Some(found @ (_, Some(_))) =
                self.counted(left, right, old.doubt.max(0.3), RECOUNT)
            {
                let found = self.corrected(a | b, found);
                has_news |= ((found.0.rows + 1.0) / (old.rows + 1.0)).ln().abs() > 0.3;
                self.found.insert(a | b, found);
                self.spreads.retain(|(set, _), _| *set != a | b);
            }
            self.allowance.spent_on_recounts += self.allowance.spent - spent;
            self.allowance.spent = spent;
        }
        if has_news {
            let recounted = &self.allowance.recounted;
            self.found.retain(|set, (count, _)| count.is_known() || recounted.contains(set));
            self.spreads.retain(|(set, _), _| self.found.contains_key(set));
        }
        has_news
    }

    fn cost_of_building_on(&self, set: Set) -> f64 {
        (1.0 + self.found[&set].0.rows) * (GOOD_ENOUGH + self.flaw(set))
    }

    /// How far the rows that are kept of a counted join may be from the truth.
    fn flaw(&self, set: Set) -> f64 {
        let (count, keyed) = &self.found[&set];
        let thinned =
            keyed.as_ref().map_or(1.0, |it| it.rows.grain * it.scale / count.rows.max(1.0));
        // A later filter may keep a hundredth of the sample.
        count.doubt + (100.0 * thinned).sqrt()
    }

    pub(super) fn relation(&self, id: RelationId) -> (Count, Option<Keyed>) {
        let facts = &self.shape.facts.relations[id];
        let Some(rows) = self.read[id].clone() else {
            let is_whole = facts.identity.is_some() && facts.filter_terms == 0;
            let doubt = if is_whole { 0.2 } else { GUESS_DOUBT };
            return (Count { rows: facts.estimated_rows, doubt }, None);
        };
        let total = rows.total();
        if total == 0.0 && rows.grain > 0.0 {
            return (Count::guessed(facts.estimated_rows.min(rows.grain)), None);
        }
        let count = Count { rows: total, doubt: (rows.grain / total.max(1.0)).sqrt() };
        let classes = facts.keys.iter().map(|key| key.class).collect();
        (count, Some(Keyed { rows, classes, scale: 1.0 }))
    }

    pub(super) fn join(&mut self, set: Set) -> (Count, Option<Keyed>) {
        let parts = self.parts(set);
        let mut best: Option<(Count, Option<Keyed>)> = None;
        for &last in parts.iter().take(PARTS_TRIED) {
            let bar = best.as_ref().map_or(f64::INFINITY, |(count, _)| count.doubt);
            if bar > GOOD_ENOUGH {
                best = self
                    .counted(set - Set::of(last), Set::of(last), bar, self.allowance.room())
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
        let shape = self.shape.clone();
        let rest = |last: RelationId| set - Set::of(last);
        let is_sound = |&last: &RelationId| {
            shape.links.is_connected(rest(last))
                && shape.may_join(rest(last), Set::of(last))
                && shape.attachment(rest(last)).is_none()
        };
        let mut parts = set.iter().filter(is_sound).collect_vec();
        if parts.is_empty() {
            parts = set.iter().collect();
        }
        set.iter().for_each(|id| _ = self.of(Set::of(id)));
        let is_counted = |counts: &Self, last: &RelationId| counts.found.contains_key(&rest(*last));
        if !parts.iter().any(|last| is_counted(self, last) && self.flaw(rest(*last)) < GOOD_ENOUGH)
        {
            let seed = self.seed_of(set);
            let growth = |&last: &RelationId| {
                let rows = self.found[&Set::of(last)].0.rows;
                (!seed.has(last), rows * self.selectivities.between(rest(last), last))
            };
            // What filters comes first, and what multiplies last.
            let last =
                parts.iter().reduce(|most, it| if growth(it) > growth(most) { it } else { most });
            let is_wanted = !parts.iter().any(|last| is_counted(self, last))
                || (seed.len() > 1 && self.allowance.spent < MAX_JOINED_ROWS);
            last.filter(|_| is_wanted).map(|&last| self.of(rest(last)));
        }
        parts.retain(|last| is_counted(self, last));
        parts.sort_by(|&a, &b| self.flaw(rest(a)).total_cmp(&self.flaw(rest(b))));
        parts
    }

    /// The largest join within the set that was counted without a sample.
    fn seed_of(&self, set: Set) -> Set {
        let within = self.seeds.iter().filter(|&&seed| set.covers(seed) && seed != set);
        within.max_by_key(|seed| seed.len()).copied().unwrap_or_default()
    }

    /// `None` without the keys of both, or if the count has more doubt than `bar`.
    fn counted(
        &mut self,
        rest: Set,
        more: Set,
        bar: f64,
        room: Room,
    ) -> Option<(Count, Option<Keyed>)> {
        let shape = self.shape.clone();
        let ((so_far, Some(left)), (added, Some(right))) =
            (self.found.get(&rest)?.clone(), self.found.get(&more)?.clone())
        else {
            return None;
        };
        let columns = |side: &Keyed| -> Option<Vec<usize>> {
            shape.shared(rest, more).map(|class| side.column(class)).collect()
        };
        let (probed, indexed) = (columns(&left)?, columns(&right)?);
        let has_condition = shape.has_condition(rest, more);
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
        let kind = shape.attachment(more);
        let matches = Matches::find((&left.rows, &probed), (&right.rows, &index), kind);
        self.allowance.spent += left.rows.len() / PROBES_PER_ROW;
        let (keeps, unsure) =
            if has_condition { (CONDITION_KEEPS, GUESS_DOUBT) } else { (1.0, 0.0) };
        let scale = left.scale * keeps * if kind.is_none() { right.scale } else { 1.0 };
        let doubt = matches
            .variance
            .sqrt()
            .max(so_far.doubt)
            .max(added.doubt)
            .hypot(unsure)
            .min(2.0 * GUESS_DOUBT);
        if doubt >= bar {
            return None;
        }
        if matches.variance.is_infinite() {
            let rows = scale * (1.0 + left.rows.grain) * (1.0 + right.rows.grain);
            return Some((Count { rows, doubt }, None));
        }
        let classes = left.classes.iter().chain(&*right.classes).copied().unique();
        let classes: Rc<[usize]> = classes.filter(|&it| shape.is_open(it, rest | more)).collect();
        let source = |&class: &usize| {
            left.column(class).map(Column::Left).or(right.column(class).map(Column::Right))
        };
        let columns = classes.iter().filter_map(source).collect_vec();
        let cost = 1 + columns.len() / KEYS_PER_ROW;
        let (rows, steps) = matches.rows(
            &columns,
            Room { whole: room.whole / cost, sample: (room.sample / cost).max(MIN_SAMPLE) },
        );
        self.allowance.spent += steps * cost;
        if rows.grain == 0.0 && doubt < GOOD_ENOUGH {
            self.seeds.push(rest | more);
        }
        let count = Count { rows: scale * matches.total, doubt };
        Some((count, Some(Keyed { rows: Rc::new(rows), classes, scale })))
    }

    fn guessed(&mut self, rest: Set, last: RelationId) -> Count {
        let (so_far, added) = (self.of(rest), self.of(Set::of(last)));
        let partners = added.rows * self.selectivities.between(rest, last);
        let growth = match self.shape.attachment(Set::of(last)) {
            None => partners,
            Some(AttachmentKind::Outer) => partners.max(1.0),
            Some(AttachmentKind::Semi) => partners.min(1.0),
            Some(AttachmentKind::Anti) => (1.0 - partners).max(CONDITION_KEEPS),
        };
        let doubt = so_far.doubt.hypot(added.doubt).hypot(GUESS_DOUBT).min(2.0 * GUESS_DOUBT);
        // As the planner's, a guess never goes below one row, since later joins multiply it.
        Count { rows: (so_far.rows * growth).max(so_far.rows.min(1.0)), doubt }
    }
}
