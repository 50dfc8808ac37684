//! Turns a text of `pg_stat_statements` into one that the server accepts.
//!
//! Each constant starts in its likeliest form. The server's error then says where a guess was
//! wrong, and the constants nearest to that place are tried in their other forms.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use planwright_base::lexer::tokens;
use planwright_base::problem::Problem;
use planwright_model::constant::Class;
use planwright_model::key_copies;
use planwright_model::pattern::Pattern;
use planwright_model::text::{parameter_index, spliced};
use planwright_postgres_client::{Connection, Error, ServerMessage};

use super::by_type;
use super::nesting::Nesting;
use super::roles::{self, Form, Guess, Role};
use crate::analysis::{self, AnalysisError};
use crate::errors::{Attempt, AttemptError};
use crate::quote;

/// The server may log each error, and each try takes a few round trips.
const MAX_TRIES: usize = 80;
const NEAREST_GROUPS: usize = 6;
/// An expression is not the one in GROUP BY, or in DISTINCT.
const UNEQUAL_COPIES: [&str; 2] = ["42803", "42P10"];
/// Codes of this class are about the text, and of the next about a literal in it.
const ABOUT_THE_TEXT: [&str; 2] = ["42", "22"];
const NOT_ABOUT_CONSTANTS: [&str; 4] = ["42501", "42P01", "42703", "42601"];

/// One `$n` of the captured text.
pub struct Slot {
    /// As in that text, where 0 is `$1`.
    pub number: usize,
    pub guess: Guess,
    pub form: Form,
    /// The bytes of each use, and of the same with its cast.
    uses: Vec<[Range<usize>; 2]>,
}

pub struct Text {
    pub captured: String,
    pub slots: Vec<Slot>,
}

/// The server's error, and the byte of the captured text that it points at.
struct Fault {
    message: Box<ServerMessage>,
    byte: usize,
}

impl Text {
    pub fn repaired(conn: &mut Connection, captured: &str, trusted: &[String]) -> Attempt<Text> {
        let mut text = Text::guessed(captured.to_owned());
        let (mut tries, mut seen, mut has_equal_copies) = (0, HashSet::new(), false);
        let mut described = text.describe(conn, trusted)?;
        loop {
            let fault = match described {
                Ok(types) => return text.with_inferred(conn, &types),
                Err(fault) => fault,
            };
            if UNEQUAL_COPIES.contains(&&*fault.message.code) && !has_equal_copies {
                (text, has_equal_copies) = (Text::guessed(with_equal_copies(captured)), true);
                seen.clear();
                described = text.describe(conn, trusted)?;
                continue;
            }
            seen.insert((fault.message.code.clone(), fault.byte));
            let mut progress = None;
            for (group, choice) in text.changes_near(fault.byte).into_iter().take(MAX_TRIES - tries)
            {
                tries += 1;
                let before = text.choose(group, choice);
                match text.describe(conn, trusted)? {
                    // An error at the same constants shows that this form is wrong too.
                    Err(next)
                        if seen.contains(&(next.message.code.clone(), next.byte))
                            || text.groups_near(next.byte).first() == Some(&group) =>
                    {
                        text.slots.iter_mut().zip(before).for_each(|(it, form)| it.form = form);
                    }
                    next => {
                        progress = Some(next);
                        break;
                    }
                }
            }
            described = progress.ok_or_else(|| text.beyond_repair(&fault))?;
        }
    }

    fn guessed(captured: String) -> Text {
        let pattern = Pattern::of(&captured);
        let (code, mut slots) = (pattern.code(), BTreeMap::<usize, Slot>::new());
        let nesting = Nesting::of(code);
        for constant in pattern.constants.iter().filter(|it| it.class == Class::Parameter) {
            let token = &code.0[constant.core.end - 1];
            let Some(number) = parameter_index(token) else { continue };
            let guess = roles::guess(code, &nesting, constant);
            let mut uses = vec![[token.start..token.end(), code.bytes(&constant.whole)]];
            let earlier = slots.remove(&number);
            uses.extend(earlier.iter().flat_map(|it| it.uses.clone()));
            // If one use may choose rows, it is a parameter in all.
            let guess = match earlier {
                Some(earlier) if earlier.guess.role != Role::Fixed => earlier.guess,
                _ => guess,
            };
            slots.insert(number, Slot { number, form: guess.forms[0].clone(), guess, uses });
        }
        Text { slots: slots.into_values().collect(), captured }
    }

    /// Those that are still parameters, in the order of their new numbers.
    pub fn parameters(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|it| !matches!(it.form, Form::Literal(_)))
    }

    pub fn sql(&self) -> String {
        spliced(&self.captured, self.edits())
    }

    fn edits(&self) -> Vec<(Range<usize>, String)> {
        let (mut edits, mut count) = (Vec::new(), 0);
        for Slot { guess, form, uses, .. } in &self.slots {
            let is_literal = matches!(form, Form::Literal(_));
            count += usize::from(!is_literal);
            let text = match form {
                Form::Literal(text) => text.clone(),
                Form::Parameter(cast) => format!("${count}{cast}"),
                Form::Inferred(_) => format!("${count}"),
            };
            let with_cast = usize::from(is_literal && guess.drops_cast);
            edits.extend(uses.iter().map(|bytes| (bytes[with_cast].clone(), text.clone())));
        }
        edits.sort_by_key(|it| it.0.start);
        edits
    }

    /// The parameters' types, or an error that another form may mend.
    fn describe(
        &self,
        conn: &mut Connection,
        trusted: &[String],
    ) -> Attempt<Result<Vec<String>, Fault>> {
        let sql = self.sql();
        match analysis::parameter_types(conn, &sql, trusted) {
            Err(AnalysisError::Statement(Error::Server(message)))
                if ABOUT_THE_TEXT.iter().any(|it| message.code.starts_with(it))
                    && !NOT_ABOUT_CONSTANTS.contains(&&*message.code) =>
            {
                Ok(Err(Fault { byte: self.byte_of(&message, &sql), message }))
            }
            described => Ok(Ok(described.map_err(|it| AttemptError::in_analysis(it, &sql))?)),
        }
    }

    /// An error names a parameter, or else a character of `sql`.
    fn byte_of(&self, message: &ServerMessage, sql: &str) -> usize {
        let named = tokens(&message.message).find_map(|it| parameter_index(&it));
        if let Some(slot) = named.and_then(|it| self.parameters().nth(it)) {
            return slot.uses[0][0].start;
        }
        let character = message.position.unwrap_or(1).saturating_sub(1);
        let mut byte = sql.char_indices().nth(character).map_or(sql.len(), |it| it.0);
        for (bytes, text) in self.edits() {
            if byte <= bytes.start {
                break;
            }
            byte = (byte + bytes.len()).saturating_sub(text.len()).max(bytes.start);
        }
        byte
    }

    fn groups_near(&self, byte: usize) -> Vec<(usize, usize)> {
        let distance = |slot: &&Slot| slot.uses.iter().map(|it| it[0].start.abs_diff(byte)).min();
        let open = self.slots.iter().filter(|it| it.guess.forms.len() > 1);
        let groups = open.sorted_by_key(distance).map(|it| it.guess.group).unique();
        groups.take(NEAREST_GROUPS).collect()
    }

    /// Each group with the position of another of its forms. The likely forms of all come first.
    fn changes_near(&self, byte: usize) -> Vec<((usize, usize), usize)> {
        let changes = self.groups_near(byte).into_iter().enumerate().flat_map(|(rank, group)| {
            let slot = self.slots.iter().find(|it| it.guess.group == group);
            let forms = slot
                .into_iter()
                .flat_map(|slot| slot.guess.forms.iter().positions(|it| *it != slot.form));
            forms.map(move |choice| (rank + choice, group, choice))
        });
        changes.sorted_by_key(|it| it.0).map(|it| (it.1, it.2)).collect()
    }

    /// Gives the forms that the slots had.
    fn choose(&mut self, group: (usize, usize), choice: usize) -> Vec<Form> {
        let before = self.slots.iter().map(|it| it.form.clone()).collect();
        for slot in self.slots.iter_mut().filter(|it| it.guess.group == group) {
            slot.form = slot.guess.forms.get(choice).unwrap_or(&slot.form).clone();
        }
        before
    }

    fn with_inferred(mut self, conn: &mut Connection, types: &[String]) -> Attempt<Text> {
        let parameters = self.slots.iter_mut().filter(|it| !matches!(it.form, Form::Literal(_)));
        for (slot, type_name) in parameters.zip(types) {
            let Form::Inferred(number) = slot.form else { continue };
            slot.form = Form::Literal(match by_type::value(conn, type_name, number)? {
                Some(value) if by_type::is_number(type_name) || type_name == "boolean" => value,
                value => quote::value(&value),
            });
        }
        Ok(self)
    }

    fn beyond_repair(&self, fault: &Fault) -> AttemptError {
        let distance = |slot: &&Slot| slot.uses[0][0].start.abs_diff(fault.byte);
        let number = self.slots.iter().min_by_key(distance).map_or(0, |it| it.number);
        let why = format!("the server accepts no type for it ({})", fault.message.message);
        let next = "give it its type in the file, as in $1::int, or capture from a log";
        AttemptError::Permanent(Problem::new(super::no_value(number, &why), next).into())
    }
}

/// Gives each copy of a key of GROUP BY or ORDER BY the constants of that key.
fn with_equal_copies(sql: &str) -> String {
    let pattern = Pattern::of(sql);
    let is_parameter = |at: usize| pattern.constants[at].class == Class::Parameter;
    let pairs = key_copies::keys(&pattern).into_iter().flat_map(|it| it.copies).flatten();
    let mut sources = HashMap::new();
    // A literal is what the application sent, so its key goes first.
    for (key, copy) in pairs.filter(|it| is_parameter(it.1)).sorted_by_key(|it| is_parameter(it.0))
    {
        let source = *sources.entry(key).or_insert(key);
        sources.entry(copy).or_insert(source);
    }
    let bytes = |at: usize| pattern.code().bytes(&pattern.constants[at].whole);
    spliced(sql, sources.into_iter().sorted().map(|(copy, key)| (bytes(copy), &sql[bytes(key)])))
}
