//! B-trees: equality keys first, then an order, then ranges. Each comes in a narrow form, which
//! other statements can share, and in the best form for this one, which is partial or covering.

use itertools::Itertools;

use super::access::{Access, is_among};
use super::candidate::{Candidate, Key, Shape, Waste};
use super::catalog::Direction;
use super::cost;
use super::lookup::Lookup;
use super::methods::pattern_class;
use super::operand::Operand;
use super::order::Order;
use super::term::{Term, Test};

/// A further term joins the narrow form if it leaves at most this share of the cost.
const WORTH_A_KEY: f64 = 0.4;
/// The best form must leave at most this share of the narrow one's cost, or of its rows.
const WORTH_A_SECOND_FORM: f64 = 0.7;
/// A few fetches from the table cost too little to widen an index for.
const MIN_ROWS_TO_COVER: f64 = 100.0;
const USUAL_SHARE: f64 = 0.5;
/// An index that takes no term on must be this much narrower than the rows, to save enough by that.
const MAX_SHARE_OF_ROW: f64 = 0.2;
const MAX_KEYS: usize = 6;
const MAX_INCLUDED: usize = 6;
const MAX_COVERING_BYTES: f64 = 160.0;
/// Each is tried as the first range key.
const MAX_RANGES: usize = 2;

/// The terms that an index takes on, and how.
#[derive(Clone, Default)]
struct Choice<'a> {
    /// In the order of their keys, but for the `order` after the equalities.
    keyed: Vec<&'a Term>,
    in_predicate: Vec<&'a Term>,
    order: Option<&'a Order>,
}

pub fn candidates(access: &Access) -> Vec<Candidate> {
    let mut found = Vec::new();
    for lookup in &access.lookups {
        let ranges = access.terms(lookup).filter(|it| it.is_range() && it.fits_btree());
        let ranges = ranges.filter_map(|it| Some(&it.operand()?.sql)).unique().take(MAX_RANGES);
        let ranges = ranges.map(Some).pad_using(1, |_| None);
        for range in ranges {
            let terms = in_key_order(access.terms(lookup), &lookup.terms, range);
            found.extend(both_forms(
                access,
                lookup,
                &narrow(access, lookup, &terms),
                &best(access, &terms),
            ));
        }
    }
    for order in access.orders.iter().filter(|order| !order.is_by_distance) {
        let terms = in_key_order(access.filters.iter(), &[], None);
        let is_sorted_on =
            |term: &Term| term.is_range() && term.operands[0].sql == order.keys[0].0.sql;
        // A limit is soon reached without the help of a constant that most rows have.
        let is_usual = |term: &Term| {
            order.stops_after.is_some() && term.predicate.is_some() && term.share > USUAL_SHARE
        };
        let is_key =
            |term: &&Term| (term.test == Test::Equal && !is_usual(term)) || is_sorted_on(term);
        let keyed = terms.iter().copied().filter(is_key).collect();
        let narrow = Choice { keyed, in_predicate: Vec::new(), order: Some(order) };
        let best = Choice { order: Some(order), ..best(access, &terms) };
        found.extend(both_forms(access, &access.lookups[0], &narrow, &best));
    }
    found
}

/// The narrowest index for one arm of an OR.
pub fn for_arm(arm: &[Term]) -> Option<Shape> {
    let terms = in_key_order(arm.iter(), &[], None);
    let first = terms.first()?;
    let with_first =
        |it: &&Term| it.operands[0].sql == first.operands[0].sql || first.operands[0].is_label();
    let keyed = terms.iter().copied().take_while(with_first).collect();
    Some(Choice { keyed, ..Choice::default() }.shape())
}

/// Join keys lead, since every join to the table can use them. Then come the most selective.
fn in_key_order<'a>(
    terms: impl Iterator<Item = &'a Term>,
    joined: &[Term],
    first_range: Option<&String>,
) -> Vec<&'a Term> {
    let rank = |term: &Term| match term.test {
        Test::Equal if joined.iter().any(|it| std::ptr::eq(it, term)) => 0,
        Test::Equal => 1,
        Test::Among => 2,
        _ if term.operand().map(|it| &it.sql) == first_range => 3,
        _ => 4,
    };
    let terms = terms.filter(|term| term.fits_btree());
    terms
        .sorted_by(|one, other| rank(one).cmp(&rank(other)).then(one.share.total_cmp(&other.share)))
        .collect()
}

/// A test of a flag or for NULL, which makes a poor key.
fn is_flag(term: &Term) -> bool {
    let is_boolean = term.operand().is_some_and(|it| it.data_type.category == 'B');
    term.predicate.as_ref().is_some_and(|it| is_boolean || it.sql.ends_with(" NULL)"))
}

fn narrow<'a>(access: &'a Access, lookup: &Lookup, terms: &[&'a Term]) -> Choice<'a> {
    let cost = |choice: &Choice| access.cost(lookup, access.rows(lookup, &choice.used()));
    let keys = terms.iter().copied().filter(|term| !is_flag(term));
    // Both bounds of a range are one key.
    let by_key = keys.chunk_by(|term| &term.operands[0].sql);
    let mut choice = Choice::default();
    for (_, terms) in &by_key {
        let mut wider = choice.clone();
        wider.keyed.extend(terms);
        let is_first = choice.keyed.is_empty() && !wider.keyed[0].operands[0].is_label();
        if !choice.keyed.iter().any(|it| it.is_range())
            && (is_first || cost(&wider) < WORTH_A_KEY * cost(&choice))
        {
            choice = wider;
        }
    }
    for flag in access.filters.iter().filter(|term| is_flag(term)) {
        let mut partial = choice.clone();
        partial.in_predicate.push(flag);
        if cost(&partial) < WORTH_A_KEY * cost(&choice) {
            choice = partial;
        }
    }
    choice
}

fn best<'a>(access: &'a Access, terms: &[&'a Term]) -> Choice<'a> {
    let in_predicate = access.filters.iter().filter(|it| it.predicate.is_some()).collect_vec();
    let keyed = terms.iter().copied().filter(|it| !is_among(it, &in_predicate)).take(MAX_KEYS);
    Choice { keyed: keyed.collect(), in_predicate, order: None }
}

fn both_forms(access: &Access, lookup: &Lookup, narrow: &Choice, best: &Choice) -> Vec<Candidate> {
    let is_smaller =
        access.share(&best.in_predicate) < WORTH_A_KEY * access.share(&narrow.in_predicate);
    // Without a limit, only an index that covers can save a sort.
    let covering = || narrow.order.and_then(|_| narrow.candidate(access, lookup, true));
    let narrow = narrow.candidate(access, lookup, false).or_else(covering);
    let to_beat = narrow.as_ref().map_or(f64::INFINITY, |it| match it.shapes[0].exists(access) {
        false if is_smaller => f64::INFINITY,
        _ => WORTH_A_SECOND_FORM * it.cost,
    });
    let best =
        best.candidate(access, lookup, true).or_else(|| best.candidate(access, lookup, false));
    narrow.into_iter().chain(best.filter(|it| it.cost < to_beat)).collect()
}

impl<'a> Choice<'a> {
    fn used(&self) -> Vec<&'a Term> {
        [&self.keyed[..], &self.in_predicate].concat()
    }

    fn shape(&self) -> Shape {
        let keys = |term: &'a Term| {
            let class = term.operand().filter(|it| term.test == Test::Prefix && !it.sorts_by_bytes);
            let class = class.and_then(pattern_class);
            // Only the default class and one direction serve a range, or a comparison of rows.
            let direction = (term.is_range() && class.is_none()).then(Direction::default);
            let operands = term.operands.iter().take_while(|it| it.fits_btree());
            operands.map(move |it| Key { class, direction, ..Key::plain(it) })
        };
        let (equal, others): (Vec<&Term>, Vec<&Term>) =
            self.keyed.iter().partition(|it| it.test == Test::Equal);
        let equal =
            equal.into_iter().flat_map(keys).unique_by(|it| it.operand.sql.clone()).collect_vec();
        let sorted = self.order.map_or(&[][..], |order| &order.keys);
        // A backward scan gives the reverse, and more statements can share an ascending index.
        let is_reversed = sorted.first().is_some_and(|(_, direction)| direction.is_descending);
        let sorted = sorted.iter().map(|(operand, direction)| Key {
            direction: Some(if is_reversed { direction.reversed() } else { *direction }),
            ..Key::plain(operand)
        });
        let equalities = equal.len();
        let all = equal.into_iter().chain(sorted).chain(others.into_iter().flat_map(keys));
        let keys = all
            .unique_by(|it| (it.operand.sql.clone(), it.class))
            .take(MAX_KEYS.max(equalities))
            .collect();
        let predicate = self.in_predicate.iter().filter_map(|it| it.predicate.clone()).collect();
        Shape { equalities, predicate, ..Shape::new("btree", keys) }
    }

    fn candidate(&self, access: &Access, lookup: &Lookup, covers: bool) -> Option<Candidate> {
        let (used, mut shape) = (self.used(), self.shape());
        let is_join = !lookup.terms.is_empty();
        if is_join && !lookup.terms.iter().any(|term| is_among(term, &self.keyed)) {
            return None;
        }
        let found = access.rows(lookup, &used);
        let stops_after = self.order.and_then(|order| order.stops_after);
        let rows =
            stops_after.map_or(found, |rows| found.min(rows * access.share(&used) / access.kept));
        if covers {
            if rows * lookup.times < MIN_ROWS_TO_COVER {
                return None;
            }
            shape.include = self.missing_columns(access, &shape)?;
        } else if self.order.is_some() && stops_after.is_none() && lookup.times <= 1.0 {
            // Fetching every row in an index's order costs more than sorting them.
            return None;
        }
        if shape.keys.is_empty() {
            let key = any_key(access, &shape)?;
            shape.include.retain(|it| it.sql != key.sql);
            shape.keys.push(Key::plain(&key));
        }
        let cost = match covers {
            true => lookup.times * (cost::DESCENT + cost::index_only(rows, shape.entry_bytes())),
            false => access.cost(lookup, rows),
        };
        let waste = match self.order {
            Some(_) if stops_after.is_some() => {
                Waste::SortUnderLimit { unread: 1.0 - rows / found }
            }
            Some(_) => Waste::Sort,
            None if is_join => Waste::Join,
            None if covers
                && (used.is_empty() || access.cost(lookup, rows) > WORTH_A_KEY * access.work) =>
            {
                Waste::HeapFetches
            }
            None => Waste::Filter,
        };
        Some(Candidate { shapes: vec![shape], waste, cost, is_doubtful: lookup.is_doubtful })
    }

    /// What an index-only scan needs besides the keys. It needs an expression's own columns too.
    fn missing_columns(&self, access: &Access, shape: &Shape) -> Option<Vec<Operand>> {
        let tested = access.filters.iter().filter(|it| !is_among(it, &self.in_predicate));
        let needed = access.returned.iter().chain(tested.flat_map(|it| &it.columns)).unique();
        let missing = needed.filter(|sql| !shape.held().any(|it| it.sql == **sql));
        let missing: Vec<Operand> =
            missing.map(|sql| access.source.column(sql, access.catalog)).collect::<Option<_>>()?;
        // Free text may outgrow an entry any day, which is too high a price for saving a fetch.
        let stays_short = |it: &Operand| {
            let is_keyed = shape
                .held()
                .any(|key| key.columns.contains(&it.sql) && it.data_type.category == 'S');
            let is_limited = it.max_bytes.is_some() || access.source.table.holds_in_btree(&it.sql);
            !it.is_wide
                && (is_limited || is_keyed || (it.is_label() && it.data_type.category == 'S'))
        };
        let bytes = shape.entry_bytes() + missing.iter().map(|it| it.width).sum::<f64>();
        let fits = missing.len() <= MAX_INCLUDED && bytes <= MAX_COVERING_BYTES;
        (fits && missing.iter().all(stays_short))
            .then(|| missing.into_iter().sorted_by(|a, b| a.sql.cmp(&b.sql)).collect())
    }
}

/// For an index that is read from end to end.
fn any_key(access: &Access, shape: &Shape) -> Option<Operand> {
    let row_bytes = cost::PAGE_BYTES * access.source.pages / access.source.rows;
    let is_narrow = shape.entry_bytes() <= MAX_SHARE_OF_ROW * row_bytes;
    // Another method does better, and the time goes to the test and not to the pages.
    let searches =
        access.filters.iter().any(|it| matches!(it.test, Test::Search(_)) || !it.arms.is_empty());
    if shape.predicate.is_empty() && (shape.include.is_empty() || !is_narrow || searches) {
        return None;
    }
    let is_joined = |it: &&Operand| {
        access.lookups.iter().flat_map(|it| &it.terms).any(|term| term.columns == it.columns)
    };
    if let Some(included) =
        shape.include.iter().filter(|it| it.fits_btree()).find_or_first(is_joined)
    {
        return Some(included.clone());
    }
    let tested = shape.predicate.iter().flat_map(|it| &it.columns);
    let columns = tested.chain(access.source.table.columns.iter().map(|it| &it.sql));
    let mut columns = columns.filter_map(|sql| access.source.column(sql, access.catalog));
    columns.find(|it| it.fits_btree() && it.data_type.length > 0)
}
