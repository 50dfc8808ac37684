//! Writes the text that stands for a variant's calls: valid SQL, with `$n` where they differ.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::{Kind, code_tokens, tokens};
use planwright_model::constant::{Class, Code, Constant};
use planwright_model::key_copies::{self, Key};
use planwright_model::pattern::Pattern;

use super::form::{Form, casts, gets_no_type};
use super::group::{Place, Slot};

const MAX_PARAMETERS: usize = u16::MAX as usize;
const PARAMETERS_EXPLAINED: usize = 20;

pub struct Template<'a> {
    pub sql: &'a str,
    pub pattern: &'a Pattern<'a>,
    pub slots: &'a [Slot],
    pub places: &'a [Place],
}

pub struct Written {
    pub sql: String,
    /// Where a sample holds the parameters' values, in order. A list's are all in one text.
    pub sources: Vec<usize>,
    /// What to supply, if no values are known.
    pub notes: Vec<String>,
}

/// Texts to put in place of ranges of bytes.
type Edits = Vec<(Range<usize>, String)>;

impl Template<'_> {
    pub fn write(&self, is_normalized: bool, has_values: bool) -> Written {
        let keys = key_copies::keys(self.pattern);
        let restored = if is_normalized { self.restored_literals(&keys) } else { BTreeMap::new() };
        let mut edits = Edits::new();
        for (&copy, &key) in &restored {
            edits.push((self.bytes(copy), self.sql[self.bytes(key)].to_owned()));
        }
        let mut sources = self.repair_parameters(&restored, &mut edits);
        if has_values {
            self.add_parameters(&keys, &mut sources, &mut edits);
        }
        let sql = without_line_comments(&apply(self.sql, edits));
        let notes = if has_values { Vec::new() } else { what_to_supply(&sql, sources.len()) };
        Written { sql, sources, notes }
    }

    fn bytes(&self, constant: usize) -> Range<usize> {
        self.pattern.code().bytes(&self.pattern.constants[constant].whole)
    }

    /// pg_stat_statements leaves a key's literals alone, but not those of its copy in the select
    /// list. Gives each such parameter the literal that it was.
    fn restored_literals(&self, keys: &[Key]) -> BTreeMap<usize, usize> {
        let is_parameter = |at: usize| self.pattern.constants[at].class == Class::Parameter;
        let mut restored = BTreeMap::new();
        for key in keys.iter().unique_by(|key| &self.sql[self.pattern.code().bytes(&key.tokens)]) {
            let is_open = |&(key, copy): &(usize, usize)| {
                !is_parameter(key) && is_parameter(copy) && !restored.contains_key(&copy)
            };
            let found = key.copies.iter().find(|pairs| pairs.iter().all(is_open));
            restored.extend(found.into_iter().flatten().map(|&(key, copy)| (copy, key)));
        }
        restored
    }

    /// Numbers the text's own parameters without gaps, and mends those that are not valid SQL.
    fn repair_parameters(
        &self,
        restored: &BTreeMap<usize, usize>,
        edits: &mut Edits,
    ) -> Vec<usize> {
        let code = self.pattern.code();
        let number = |it: &Constant| code.text(it.core.end - 1)[1..].parse().unwrap_or(0_u32);
        let parameters: Vec<&Constant> = (self.pattern.constants.iter().enumerate())
            .filter(|(at, it)| it.class == Class::Parameter && !restored.contains_key(at))
            .map(|it| it.1)
            .collect();
        let uses = parameters.iter().map(|it| number(it)).counts();
        let numbers: Vec<u32> = uses.keys().copied().sorted().collect();
        for constant in parameters {
            let Constant { whole, core, .. } = constant;
            let new = numbers.partition_point(|&it| it <= number(constant));
            let (before, mut after) = casts(self.sql, code, constant);
            let sign = if core.len() > 1 { code.text(core.start) } else { "" };
            if after.is_empty() && uses[&number(constant)] == 1 && gets_no_type(code, whole) {
                after = "::text".to_owned();
            }
            edits.push(match field_of_extract(code, whole) {
                Some(call) => (code.bytes(&call), format!("pg_catalog.extract(${new},")),
                None => (code.bytes(whole), format!("{before}{sign}${new}{after}")),
            });
        }
        numbers.iter().map(|&number| self.slots.len() + number.saturating_sub(1) as usize).collect()
    }

    fn add_parameters(&self, keys: &[Key], sources: &mut Vec<usize>, edits: &mut Edits) {
        let (code, representatives) = (self.pattern.code(), self.representatives(keys));
        let mut count = sources.len();
        // Of each slot that has parameters, the number of its first.
        let mut numbers: BTreeMap<usize, usize> = BTreeMap::new();
        for (at, (slot, place)) in self.slots.iter().zip(self.places).enumerate() {
            // A file's line ends are not kept when it is read.
            let has_return =
                slot.constants.clone().any(|it| self.sql[self.bytes(it)].contains('\r'));
            if !(place.varies || has_return) || !matches!(slot.form, Form::Literal { .. }) {
                continue;
            }
            let first = match numbers.get(&representatives[at]) {
                Some(&first) => first,
                None if count + slot.constants.len() > MAX_PARAMETERS => continue,
                None => {
                    sources.push(at);
                    count += slot.constants.len();
                    count - slot.constants.len() + 1
                }
            };
            numbers.insert(at, first);
            for (number, constant) in (first..).zip(slot.constants.clone()) {
                let written = &self.pattern.constants[constant];
                let around = slot.form.around_parameter(code, written, slot.is_compared);
                let (before, after) = around.unwrap_or_default();
                edits.push((self.bytes(constant), format!("{before}${number}{after}")));
            }
        }
    }

    /// For each slot, the first one that must have the same parameters.
    fn representatives(&self, keys: &[Key]) -> Vec<usize> {
        let slot = |constant: usize| self.slots.partition_point(|it| it.constants.end <= constant);
        let agree = |&(key, copy): &(usize, usize)| {
            let (key, copy) = (slot(key), slot(copy));
            self.places[key].history == self.places[copy].history
                && self.slots[key].constants.len() == self.slots[copy].constants.len()
        };
        let mut representatives: Vec<usize> = (0..self.slots.len()).collect();
        for key in keys {
            let pairs = key.copies.iter().filter(|pairs| pairs.iter().all(agree)).flatten();
            for (key, copies) in pairs.map(|&(key, copy)| (slot(key), slot(copy))).into_group_map()
            {
                let first = copies.iter().copied().fold(key, usize::min);
                copies
                    .into_iter()
                    .chain([key])
                    .for_each(|it| representatives[it] = representatives[it].min(first));
            }
        }
        representatives
    }
}

/// The tokens `extract($1 FROM`, if `parameter` is that field.
fn field_of_extract(code: Code, parameter: &Range<usize>) -> Option<Range<usize>> {
    let call = parameter.start.checked_sub(2)?..parameter.end + 1;
    let spells = code.is(call.start, "extract") && code.is(call.start + 1, "(");
    (spells && code.is(parameter.end, "from")).then_some(call)
}

fn apply(sql: &str, mut edits: Edits) -> String {
    let joins_a_word = |c: char| c.is_alphanumeric() || !c.is_ascii() || "_$".contains(c);
    edits.sort_by_key(|edit| edit.0.start);
    let (mut text, mut copied) = (String::with_capacity(sql.len()), 0);
    for (bytes, new) in edits {
        let Some(between) = sql.get(copied..bytes.start) else { continue };
        text.push_str(between);
        let before = if text.ends_with(joins_a_word) { " " } else { "" };
        let after = if sql[bytes.end..].starts_with(joins_a_word) { " " } else { "" };
        text.extend([before, &new, after]);
        copied = bytes.end;
    }
    text + &sql[copied..]
}

/// In a workload, such a comment could name the statement or give it samples.
fn without_line_comments(sql: &str) -> String {
    let (mut text, mut copied) = (String::with_capacity(sql.len()), 0);
    for token in tokens(sql).filter(|it| it.kind == Kind::LineComment || it.text == ";") {
        text.push_str(sql[copied..token.start].trim_end_matches([' ', '\t']));
        copied = token.end();
    }
    (text + &sql[copied..]).trim_ascii().to_owned()
}

fn what_to_supply(sql: &str, parameters: usize) -> Vec<String> {
    if parameters == 0 {
        return Vec::new();
    }
    let mut notes = vec![format!(
        "no values are known. Add a line for each sample, with a JSON array of {parameters}, as \
         in  -- params: [10, \"SE\"]"
    )];
    let all: Vec<_> = code_tokens(sql).collect();
    let (code, mut seen) = (Code(&all), BTreeSet::new());
    let first_uses =
        (0..all.len()).filter(|&at| all[at].kind == Kind::Parameter && seen.insert(all[at].text));
    notes.extend(first_uses.take(PARAMETERS_EXPLAINED).map(|at| {
        let context = sql[code.bytes(&(at.saturating_sub(4)..at + 1))].split_whitespace().join(" ");
        format!("{} is the value in  ... {context}", all[at].text)
    }));
    notes.push("a number in arithmetic or in an ARRAY may need its type, as in $1::int".to_owned());
    notes
}
