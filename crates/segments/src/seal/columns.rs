//! Chooses the types of the new segments, so that they merge with the table and with each other.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use planwright_plan::typos;
use planwright_values::{Error, Packing, Result, Type};

use super::chunk::Finished;
use super::infer::Form;
use super::input::{Input, Text};
use super::options::SealOptions;
use super::readings::{Reading, Readings};
use super::spelling::Spelling;
use crate::format::HIDDEN;
use crate::merge::Typed;
use crate::{Table, config, invalid};

/// A column of a new segment.
pub struct Target {
    pub name: String,
    /// As the input spells it.
    pub source: String,
    pub ty: Type,
    pub packing: Option<Packing>,
    pub spelling: Option<Spelling>,
}

/// A column of one input.
pub struct Given {
    name: String,
    spelling: Option<Spelling>,
}

pub struct Columns<'a> {
    /// By name in lower case.
    known: HashMap<String, Known>,
    packings: Vec<(&'a str, Packing)>,
    options: &'a SealOptions,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Known {
    name: String,
    is_in_table: bool,
    /// From the table and from Parquet inputs. An error if the engine cannot read the column.
    typed: Option<Result<Typed>>,
    /// From text inputs.
    form: Option<Form>,
}

impl<'a> Columns<'a> {
    pub fn new(
        table: Option<&Table>,
        packings: Vec<(&'a str, Packing)>,
        options: &'a SealOptions,
    ) -> Columns<'a> {
        let mut columns = Columns { known: HashMap::new(), packings, options, notes: Vec::new() };
        for (info, origin) in
            table.iter().flat_map(|table| table.info.columns.iter().zip(&table.columns))
        {
            let known = columns.entry(&info.name);
            known.is_in_table = true;
            known.typed = match (&info.ty, &origin.settled) {
                (Ok(ty), settled) => {
                    settled.clone().map(|settled| Ok(Typed { ty: ty.clone(), ..settled }))
                }
                (Err(error), _) => Some(Err(error.clone())),
            };
        }
        columns
    }

    fn entry(&mut self, name: &str) -> &mut Known {
        let entry = self.known.entry(name.to_ascii_lowercase());
        entry.or_insert_with(|| Known { name: name.to_owned(), ..Known::default() })
    }

    fn packing(&self, name: &str) -> Option<Packing> {
        self.packings.iter().find(|(named, _)| named.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// Takes in an input's types, and returns its columns.
    pub fn learn(&mut self, input: &Input, cancel: &AtomicBool) -> Result<Vec<Given>> {
        let columns = match input {
            Input::Text(text) => self.learn_text(text, cancel)?,
            Input::Parquet(table) => self.learn_parquet(table)?,
        };
        let names: Vec<&str> = columns.iter().map(|it| it.name.as_str()).collect();
        let refuse = |cause: String, next: &str| Err(Error::invalid(cause, next).at(input.name()));
        if names.is_empty() {
            return refuse("it has no columns".into(), "leave it out");
        } else if let Some(name) = names.iter().find(|name| name.starts_with(HIDDEN)) {
            return refuse(format!("the column name {name} is reserved"), "rename the column");
        }
        for (name, _) in self.packings.clone() {
            let is_given = names.iter().any(|given| given.eq_ignore_ascii_case(name));
            if is_given {
                self.claim(
                    name,
                    Typed {
                        ty: Type::Varchar,
                        file: format!("{} (by {})", input.name(), config::FILE),
                    },
                )?;
            } else if !self.known.get(&name.to_ascii_lowercase()).is_some_and(|it| it.is_in_table) {
                let cause = format!("it has no column {name}, which {} names", config::FILE);
                return refuse(cause, &format!("use one of its columns: {}", names.join(", ")));
            }
        }
        Ok(columns)
    }

    fn claim(&mut self, name: &str, claim: Typed) -> Result<()> {
        let known = self.entry(name);
        known.typed = Some(Ok(match known.typed.take() {
            Some(typed) => typed?.merge(claim, name)?,
            None => claim,
        }));
        Ok(())
    }

    fn learn_text(&mut self, text: &Text, cancel: &AtomicBool) -> Result<Vec<Given>> {
        let (mut columns, mut has_header) = (Vec::new(), false);
        let Finished { names, mut notes } = text.read(self.options, &mut |chunk| {
            columns.resize_with(chunk.columns.len(), Readings::default);
            has_header = chunk.has_header;
            for ((column, texts), &has_strings) in
                columns.iter_mut().zip(&chunk.columns).zip(chunk.has_strings)
            {
                column.take(texts, chunk.lines, has_strings, has_header);
            }
            super::check(cancel)
        })?;
        columns.resize_with(names.len(), Readings::default);
        let mut readings = Vec::new();
        for (name, column) in names.iter().zip(&columns) {
            readings.push(match self.stays_text(name) {
                true => column.as_written(),
                false => column.choose(name, self.options).map_err(|it| it.at(&text.name))?,
            });
        }
        if has_header && looks_like_data(&names, &readings) {
            let cause =
                format!("{}: the first line looks like data, and not like a header", text.name);
            return Err(Error::invalid(cause, "begin with a line that names the columns"));
        }
        let mut given = Vec::new();
        for ((name, reading), column) in names.into_iter().zip(readings).zip(&columns) {
            let stays_text = self.stays_text(&name);
            if reading.form == Some(Form::Text) && !stays_text {
                notes.extend(column.note(&name));
            }
            let known = self.entry(&name);
            let form = if stays_text { Some(Form::Text) } else { reading.form };
            known.form = known.form.into_iter().chain(form).reduce(Form::and);
            given.push(Given { name, spelling: reading.spelling });
        }
        self.notes.extend(notes.into_iter().map(|note| format!("{}: {note}", text.name)));
        Ok(given)
    }

    /// Whether the options, `planwright.toml` or the table say that the column is text.
    fn stays_text(&self, name: &str) -> bool {
        let typed = self.known.get(&name.to_ascii_lowercase()).and_then(|it| it.typed.as_ref());
        self.options.as_text.iter().any(|it| it.eq_ignore_ascii_case(name))
            || self.packing(name).is_some()
            || matches!(typed, Some(Ok(Typed { ty: Type::Varchar, .. })))
    }

    fn learn_parquet(&mut self, table: &Table) -> Result<Vec<Given>> {
        for (info, origin) in table.info.columns.iter().zip(&table.columns) {
            let ty = info.ty.clone()?;
            self.entry(&info.name);
            let Some(settled) = origin.settled.clone() else { continue };
            match self.packing(&info.name) {
                None => self.claim(&info.name, settled)?,
                Some(_) if ty == Type::Varchar => {}
                Some(Packing::Integer) if ty.is_numeric() && !ty.is_float() => {}
                Some(_) => {
                    let cause = format!("{}, column {}: it is {ty}", table.info.name, info.name);
                    return Err(Error::invalid(
                        cause,
                        format!("write it as text, or take it out of {}", config::FILE),
                    ));
                }
            }
        }
        Ok(table
            .info
            .columns
            .iter()
            .map(|it| Given { name: it.name.clone(), spelling: None })
            .collect())
    }

    /// To be asked once every input is learnt.
    pub fn require_named(&self) -> Result<()> {
        let is_unknown = |name: &&String| !self.known.contains_key(&name.to_ascii_lowercase());
        let Some(name) = self.options.as_text.iter().find(is_unknown) else { return Ok(()) };
        let known = self.known.values().map(|it| it.name.as_str()).sorted();
        Err(invalid(typos::unknown("column", name, known).at("--as-text")))
    }

    /// To be asked once every input is learnt.
    pub fn targets(&self, input: &Input, columns: &[Given]) -> Result<Vec<Target>> {
        let target = |(index, Given { name: source, spelling }): (usize, &Given)| {
            let (known, packing) =
                (&self.known[&source.to_ascii_lowercase()], self.packing(source));
            let ty = match (input, &known.typed) {
                _ if packing.is_some() => Type::Varchar,
                (Input::Parquet(table), _) => table.info.columns[index].ty.clone()?,
                (_, Some(typed)) => typed.clone()?.ty,
                (_, None) => known.form.unwrap_or(Form::Text).ty(),
            };
            let spelling = spelling.filter(|_| ty != Type::Varchar);
            Ok(Target { name: known.name.clone(), source: source.clone(), ty, packing, spelling })
        };
        columns.iter().enumerate().map(target).collect()
    }
}

fn looks_like_data(names: &[String], readings: &[Reading]) -> bool {
    let typed = || {
        let forms = names.iter().zip(readings).filter_map(|(name, it)| Some((name, it, it.form?)));
        forms.filter(|(.., form)| *form != Form::Text)
    };
    let is_data = |(name, reading, form): (&String, &Reading, Form)| {
        let plain = reading.spelling.and_then(|it| it.plain(name));
        form.and(Form::of(plain.as_deref().unwrap_or(name))) != Form::Text
    };
    // `t` and `f` are booleans, but are more likely to be names.
    typed().any(|(.., form)| form != Form::Boolean) && typed().all(is_data)
}
