//! Chooses the types of the new segments, so that they merge with the table and with each other.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;

use planwright_values::{Error, Packing, Result, Type};

use super::infer::{Form, widen};
use super::input::{Input, Text};
use crate::format::HIDDEN;
use crate::merge::Typed;
use crate::{Table, config};

/// A column of a new segment.
pub struct Target {
    pub name: String,
    /// As the input spells it.
    pub source: String,
    pub ty: Type,
    pub packing: Option<Packing>,
}

pub struct Columns<'a> {
    /// By name in lower case.
    known: HashMap<String, Known>,
    packings: Vec<(&'a str, Packing)>,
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
    pub fn new(table: Option<&Table>, packings: Vec<(&'a str, Packing)>) -> Columns<'a> {
        let mut columns = Columns { known: HashMap::new(), packings };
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

    /// Takes in an input's types, and returns the names of its columns.
    pub fn learn(&mut self, input: &Input, cancel: &AtomicBool) -> Result<Vec<String>> {
        let names = match input {
            Input::Text(text) => self.learn_text(text, cancel)?,
            Input::Parquet(table) => self.learn_parquet(table)?,
        };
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
        Ok(names)
    }

    fn claim(&mut self, name: &str, claim: Typed) -> Result<()> {
        let known = self.entry(name);
        known.typed = Some(Ok(match known.typed.take() {
            Some(typed) => typed?.merge(claim, name)?,
            None => claim,
        }));
        Ok(())
    }

    fn learn_text(&mut self, text: &Text, cancel: &AtomicBool) -> Result<Vec<String>> {
        let (mut forms, mut has_header) = (Vec::new(), false);
        let names = text.read(&mut |chunk| {
            forms.resize(chunk.columns.len(), None);
            has_header = chunk.has_header;
            for ((form, texts), &has_strings) in
                forms.iter_mut().zip(&chunk.columns).zip(chunk.has_strings)
            {
                *form = widen(*form, texts, has_strings);
            }
            super::check(cancel)
        })?;
        forms.resize(names.len(), None);
        let typed = || {
            names
                .iter()
                .zip(&forms)
                .filter_map(|(name, form)| Some((name, form.filter(|it| *it != Form::Text)?)))
        };
        let is_data = |(name, form): (&String, Form)| form.and(Form::of(name)) != Form::Text;
        // `t` and `f` are booleans, but are more likely to be names.
        if has_header && typed().any(|(_, form)| form != Form::Boolean) && typed().all(is_data) {
            let cause =
                format!("{}: the first line looks like data, and not like a header", text.name);
            return Err(Error::invalid(cause, "begin with a line that names the columns"));
        }
        for (name, form) in names.iter().zip(forms) {
            let known = self.entry(name);
            known.form = known.form.into_iter().chain(form).reduce(Form::and);
        }
        Ok(names)
    }

    fn learn_parquet(&mut self, table: &Table) -> Result<Vec<String>> {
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
        Ok(table.info.columns.iter().map(|info| info.name.clone()).collect())
    }

    /// To be asked once every input is learnt.
    pub fn targets(&self, input: &Input, names: &[String]) -> Result<Vec<Target>> {
        let target = |(index, source): (usize, &String)| {
            let (known, packing) =
                (&self.known[&source.to_ascii_lowercase()], self.packing(source));
            let ty = match (input, &known.typed) {
                _ if packing.is_some() => Type::Varchar,
                (Input::Parquet(table), _) => table.info.columns[index].ty.clone()?,
                (_, Some(typed)) => typed.clone()?.ty,
                (_, None) => known.form.unwrap_or(Form::Text).ty(),
            };
            Ok(Target { name: known.name.clone(), source: source.clone(), ty, packing })
        };
        names.iter().enumerate().map(target).collect()
    }
}
