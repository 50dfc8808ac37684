//! The calls that differ only in their constants.
//!
//! One text cannot stand for them all: lists have other lengths, and values other types. Calls
//! that one text does fit make a variant, and the most frequent variant is written.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::Kind;
use planwright_model::pattern::Pattern;

use super::form::{Form, is_compared};
use super::protocol::ProtocolUse;
use super::samples::{Samples, Values};
use super::template::{Template, Written};
use super::{literal, secrets};
use crate::{Call, LeftOut, Query, hash_of};

const MAX_VARIANTS: usize = 32;
const MAX_BYTES: usize = 2 << 20;
/// Of query ids, databases, roles, and the lengths of one list.
const MAX_LISTED: usize = 64;
const LENGTHS_NOTED: usize = 8;

#[derive(Default)]
pub struct Group {
    pub table: String,
    pub calls: u64,
    pub ms: Option<f64>,
    work: Option<crate::Work>,
    pub query_ids: BTreeMap<i64, u64>,
    databases: BTreeSet<String>,
    /// Each with its time.
    pub roles: BTreeMap<String, f64>,
    protocol: ProtocolUse,
    has_squashed_list: bool,
    places: Vec<Place>,
    variants: Vec<Variant>,
}

/// Where the statement has a constant, or a list of them.
#[derive(Default)]
pub struct Place {
    first: u64,
    pub varies: bool,
    /// Equal for places that had equal values in every call.
    pub history: u64,
    /// The calls with each length, if it is a list.
    lengths: BTreeMap<usize, u64>,
}

/// What one call has in a place.
#[derive(Clone)]
pub struct Slot {
    /// Indexes of the call's constants.
    pub constants: Range<usize>,
    pub form: Form,
    pub is_compared: bool,
    is_list: bool,
}

#[derive(Default)]
struct Variant {
    /// Of its first call.
    sql: String,
    is_normalized: bool,
    slots: Vec<Slot>,
    calls: u64,
    /// From the variant whose room it took.
    inherited: u64,
    slowest_ms: f64,
    /// One text a slot, then one a bound parameter.
    samples: Samples,
}

impl Group {
    pub fn new(table: String) -> Group {
        Group { table, ..Group::default() }
    }

    /// An estimate, from above.
    pub fn bytes(&self) -> usize {
        let lengths: usize = self.places.iter().map(|place| place.lengths.len()).sum();
        let listed = lengths + self.query_ids.len() + self.databases.len() + self.roles.len();
        let variant =
            |it: &Variant| 3 * it.sql.len() + 128 * it.slots.len() + it.samples.bytes + 2048;
        1024 + 256 * (listed + self.places.len()) + self.variants.iter().map(variant).sum::<usize>()
    }

    pub fn add(&mut self, sql: &str, pattern: &Pattern, call: &Call) {
        self.ms = self.ms.into_iter().chain(call.ms).reduce(|a, b| a + b);
        self.work = self.work.into_iter().chain(call.work).reduce(crate::Work::and);
        if let Some(role) = call.sender.user.as_ref().filter(|it| !it.is_empty()) {
            let role = role.chars().take(63).collect();
            if self.roles.len() < MAX_LISTED || self.roles.contains_key(&role) {
                *self.roles.entry(role).or_default() += call.ms.unwrap_or(0.0);
            }
        }
        if call.count == 0 {
            return;
        }
        self.calls = self.calls.saturating_add(call.count);
        call.query_id.into_iter().for_each(|id| count(&mut self.query_ids, id, call.count));
        if let Some(database) = &call.sender.database
            && self.databases.len() < MAX_LISTED
            && !self.databases.contains(database)
        {
            self.databases.insert(database.chars().take(63).collect());
        }
        self.protocol.add(call, pattern);
        self.has_squashed_list |= call.has_squashed_list;
        let (slots, mut values) = slots(sql, pattern);
        self.note_places(&slots, &values, call.count);
        let ms = call.ms.unwrap_or(0.0) / call.count as f64;
        let variant = self.variant_for(sql, slots, call.is_normalized);
        variant.calls = variant.calls.saturating_add(call.count);
        variant.slowest_ms = variant.slowest_ms.max(ms);
        let mut parameters = pattern.code().0.iter().filter(|token| token.kind == Kind::Parameter);
        if parameters
            .all(|it| it.text[1..].parse().is_ok_and(|n| (1..=call.values.len()).contains(&n)))
        {
            values.extend(call.values.iter().cloned());
            variant.samples.add(values, ms);
        }
    }

    fn note_places(&mut self, slots: &[Slot], values: &Values, calls: u64) {
        if self.places.is_empty() {
            let place = |value| Place { first: hash_of(value), ..Place::default() };
            self.places = values.iter().map(place).collect();
        }
        for ((place, slot), value) in self.places.iter_mut().zip(slots).zip(values) {
            let hash = hash_of(value);
            place.varies |= hash != place.first;
            place.history = place.history.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(hash);
            if slot.is_list {
                count(&mut place.lengths, slot.constants.len(), calls);
            }
        }
    }

    fn variant_for(&mut self, sql: &str, slots: Vec<Slot>, is_normalized: bool) -> &mut Variant {
        let fit =
            self.variants.iter().enumerate().find_map(|(at, it)| Some((at, it.widened(&slots)?)));
        if let Some((at, forms)) = fit {
            let variant = &mut self.variants[at];
            variant.slots.iter_mut().zip(forms).for_each(|(slot, form)| slot.form = form);
            return variant;
        }
        let weight = |variant: &Variant| variant.calls.saturating_add(variant.inherited);
        let mut inherited = 0;
        while (self.variants.len() >= MAX_VARIANTS || self.bytes() > MAX_BYTES)
            && self.variants.len() > 1
            && let Some(rarest) = self.variants.iter().position_min_by_key(|it| weight(it))
        {
            inherited = weight(&self.variants.remove(rarest));
        }
        let (sql, at) = (sql.to_owned(), self.variants.len());
        self.variants.push(Variant { sql, is_normalized, slots, inherited, ..Variant::default() });
        &mut self.variants[at]
    }

    pub fn into_query(mut self, name: String) -> Result<Query, LeftOut> {
        let slowest_ms = self.variants.iter().map(|it| it.slowest_ms).fold(0.0, f64::max);
        let variant = std::mem::take(&mut self.variants)
            .into_iter()
            .min_by_key(|it| (it.samples.is_empty(), Reverse(it.calls)))
            .ok_or(LeftOut::Unreadable)?;
        let mut notes = self.notes(&variant, slowest_ms);
        let Variant { sql, is_normalized, slots, samples, .. } = variant;
        let pattern = Pattern::of(&sql);
        let has_values = !samples.is_empty();
        let template =
            Template { sql: &sql, pattern: &pattern, slots: &slots, places: &self.places };
        let Written { sql, sources, notes: advice } = template.write(is_normalized, has_values);
        let samples = samples.choose(|values| {
            let written: Values =
                sources.iter().map(|&at| values.get(at).cloned()).collect::<Option<_>>()?;
            (!written.iter().any(|value| secrets::in_value(value))).then_some(written)
        });
        if secrets::in_query(&sql) || (has_values && samples.is_empty()) {
            return Err(LeftOut::Password);
        }
        let samples = samples.iter().filter(|values| !values.is_empty());
        notes.extend(advice);
        Ok(Query {
            name,
            sql,
            calls: self.calls,
            total_ms: self.ms,
            work: self.work,
            query_ids: most_frequent_first(&self.query_ids).collect(),
            databases: self.databases.into_iter().collect(),
            roles: (self.roles.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1)))
                .map(|it| it.0)
                .collect(),
            sent: self.protocol.of_text(sources.iter().any(|&at| at < slots.len())),
            samples: samples.map(|values| format!("[{}]", values.join(", "))).collect(),
            needs_values: !has_values && !sources.is_empty(),
            notes,
        })
    }

    fn notes(&self, written: &Variant, slowest_ms: f64) -> Vec<String> {
        let mut notes = Vec::new();
        let lists = self.places.iter().zip(&written.slots).filter(|(_, slot)| slot.is_list);
        for (index, (place, slot)) in lists.enumerate() {
            let length = slot.constants.len();
            let mut others = most_frequent_first(&place.lengths).filter(|it| it.0 != length);
            let noted = others
                .by_ref()
                .take(LENGTHS_NOTED)
                .map(|(n, calls)| format!("{n} ({calls} calls)"))
                .join(", ");
            if !noted.is_empty() {
                let (number, more) =
                    (index + 1, if others.next().is_some() { " and more" } else { "" });
                notes.push(format!(
                    "list {number} has length {length} here; other lengths seen: {noted}{more}"
                ));
            }
        }
        if self.has_squashed_list {
            notes.push(
                "pg_stat_statements does not tell the length of a list of two or more, so each \
                 counts as two; give it the length that the application sends"
                    .to_owned(),
            );
        }
        if written.calls < self.calls {
            let slowest =
                if slowest_ms > written.slowest_ms { ", the slowest among them," } else { "" };
            notes.push(format!(
                "this text fits {} of the calls; the others{slowest} differ in a list's length, \
                 or in how a value is written",
                written.calls
            ));
        }
        notes
    }
}

impl Variant {
    /// The forms that fit this variant's calls and one more, if there are any.
    fn widened(&self, slots: &[Slot]) -> Option<Vec<Form>> {
        let pairs = || self.slots.iter().zip(slots);
        if pairs().any(|(ours, theirs)| ours.constants != theirs.constants) {
            return None;
        }
        pairs().map(|(ours, theirs)| ours.form.with(&theirs.form, ours.is_compared)).collect()
    }
}

/// A call's slots, each with its values as JSON, or with its text if that must stay.
fn slots(sql: &str, pattern: &Pattern) -> (Vec<Slot>, Values) {
    let (code, mut lists) = (pattern.code(), pattern.lists.iter().peekable());
    let (mut slots, mut values, mut next) = (Vec::new(), Vec::new(), 0);
    while next < pattern.constants.len() {
        let list = lists.next_if(|list| list.items.start == next);
        let constants = list.map_or(next..next + 1, |list| list.items.clone());
        next = constants.end;
        let items = &pattern.constants[constants.clone()];
        let tokens = items[0].whole.start..items[items.len() - 1].whole.end;
        let is_compared = is_compared(code, &tokens);
        let mut json = String::new();
        let form = items.iter().try_fold(Form::Null, |form, item| {
            let value = literal::json(code, item)?;
            json.extend([if json.is_empty() { "" } else { ", " }, &value]);
            form.with(&Form::of(sql, code, item, &value)?, is_compared || list.is_some())
        });
        let form = form.unwrap_or_else(|| {
            json = tokens.map(|at| code.text(at)).join(" ");
            Form::Verbatim(json.clone())
        });
        slots.push(Slot { constants, form, is_compared, is_list: list.is_some() });
        values.push(json);
    }
    (slots, values)
}

fn count<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, calls: u64) {
    if counts.len() < MAX_LISTED || counts.contains_key(&key) {
        let sum = counts.entry(key).or_default();
        *sum = sum.saturating_add(calls);
    }
}

fn most_frequent_first<K: Copy>(counts: &BTreeMap<K, u64>) -> impl Iterator<Item = (K, u64)> {
    counts.iter().map(|(key, calls)| (*key, *calls)).sorted_by_key(|it| Reverse(it.1))
}
