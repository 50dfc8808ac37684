//! Chooses the types of the new segments, so that they merge with the table and with each other.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planwright_base::typos;
use planwright_types::{Error, Packing, Result, Type};

use super::candidates::{Choice, PointMeaning};
use super::chunk::{Format, ReadSummary};
use super::first_pass::FirstPass;
use super::infer::Form;
use super::input::Input;
use super::notation::Notation;
use super::options::SealOptions;
use super::profile::ColumnProfile;
use super::renames;
use crate::format::HIDDEN;
use crate::merge::TypeInFile;
use crate::{Table, config, invalid};

/// A column of a new segment.
pub struct Target {
    pub name: String,
    pub ty: Type,
    pub packing: Option<Packing>,
    pub notation: Option<Notation>,
    /// For a column that comes from the input's path, its position among the partitions.
    pub partition: Option<usize>,
}

/// A column of one input.
#[derive(PartialEq, Eq)]
pub struct InputColumn {
    /// A position among the known columns.
    column: usize,
    notation: Option<Notation>,
    partition: Option<usize>,
}

pub struct Columns<'a> {
    /// The table's, then the inputs'.
    known: Vec<KnownColumn>,
    /// These two are by name in lower case.
    positions: HashMap<String, usize>,
    pub profiles: HashMap<String, ColumnProfile>,
    packings: Vec<(&'a str, Packing)>,
    options: &'a SealOptions,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct KnownColumn {
    name: String,
    is_in_table: bool,
    /// From the table and from Parquet inputs. An error if the engine cannot read the column.
    typed: Option<Result<TypeInFile>>,
    /// From text inputs.
    form: Option<Form>,
}

impl<'a> Columns<'a> {
    pub fn new(
        table: Option<&Table>,
        packings: Vec<(&'a str, Packing)>,
        options: &'a SealOptions,
    ) -> Columns<'a> {
        let (known, positions, profiles, notes) = Default::default();
        let mut columns = Columns { known, positions, profiles, packings, options, notes };
        for (info, origin) in
            table.iter().flat_map(|table| table.info.columns.iter().zip(&table.columns))
        {
            let position = columns.position(&info.name);
            let known = &mut columns.known[position];
            known.is_in_table = true;
            known.typed = match (&info.ty, &origin.settled) {
                (Ok(ty), settled) => {
                    settled.clone().map(|settled| Ok(TypeInFile { ty: ty.clone(), ..settled }))
                }
                (Err(error), _) => Some(Err(error.clone())),
            };
        }
        let typed = columns.known.iter().filter(|it| it.typed.is_some()).map(|it| &*it.name);
        let packed = columns.packings.iter().map(|it| it.0);
        let settled = typed.chain(packed).chain(options.as_text.iter().map(String::as_str));
        columns.profiles =
            settled.map(|it| (it.to_ascii_lowercase(), ColumnProfile::of_known_type())).collect();
        columns
    }

    pub fn count(&self) -> usize {
        self.known.len()
    }

    /// Adds the column if it is new.
    fn position(&mut self, name: &str) -> usize {
        *self.positions.entry(name.to_ascii_lowercase()).or_insert_with(|| {
            self.known.push(KnownColumn { name: name.to_owned(), ..KnownColumn::default() });
            self.known.len() - 1
        })
    }

    fn get(&self, name: &str) -> Option<&KnownColumn> {
        self.positions.get(&name.to_ascii_lowercase()).map(|&position| &self.known[position])
    }

    fn type_of(&self, name: &str) -> Option<&Type> {
        Some(&self.get(name)?.typed.as_ref()?.as_ref().ok()?.ty)
    }

    fn packing(&self, name: &str) -> Option<Packing> {
        self.packings.iter().find(|(named, _)| named.eq_ignore_ascii_case(name)).map(|it| it.1)
    }

    /// Whether the options, `planwright.toml` or the table say that the column is text.
    fn stays_text(&self, name: &str) -> bool {
        self.options.is_text(name)
            || self.packing(name).is_some()
            || self.type_of(name) == Some(&Type::Varchar)
    }

    /// Takes in a text's types, and returns its columns.
    pub fn add_text(&mut self, input: &Input, first_pass: FirstPass) -> Result<Vec<InputColumn>> {
        let choices = self.choices(&first_pass).map_err(|error| error.at(input.name()))?;
        let ReadSummary { names, notes, first_line, is_optional, .. } = first_pass.read;
        self.notes.extend(notes.into_iter().map(|note| format!("{}: {note}", input.name())));
        let before = self.known.len();
        let own = names.iter().zip(choices).map(|(name, it)| self.take(name, it, None)).collect();
        let place = format!("{}: line {first_line}", input.name());
        self.complete(input, own, &is_optional, before, &place)
    }

    fn choices(&self, first_pass: &FirstPass) -> Result<Vec<Choice>> {
        let FirstPass { read: ReadSummary { names, format, first_line, .. }, columns, .. } =
            first_pass;
        first_pass.totals.require_none(*format)?;
        let point = PointMeaning::of(*format, columns);
        let mut choices = Vec::new();
        for (name, column) in names.iter().zip(columns) {
            choices.push(match self.stays_text(name) {
                true => column.as_written(),
                false => column.choose(name, self.type_of(name), point, self.options)?,
            });
        }
        if *format != Format::Json && looks_like_data(names, &choices) {
            let cause = format!("line {first_line} looks like data, and not like a header");
            return Err(Error::invalid(cause, "begin with a line that names the columns"));
        } else if *format == Format::Json && !self.options.new_columns {
            renames::require_same_keys(names, &first_pass.spans, first_pass.cells.rows)?;
        }
        Ok(choices)
    }

    fn take(&mut self, name: &str, choice: Choice, partition: Option<usize>) -> InputColumn {
        let form = if self.stays_text(name) { Some(Form::Text) } else { choice.form };
        let column = self.position(name);
        let known = &mut self.known[column];
        known.form = known.form.into_iter().chain(form).reduce(Form::and);
        InputColumn { column, notation: choice.notation, partition }
    }

    pub fn add_parquet(&mut self, input: &Input, table: &Table) -> Result<Vec<InputColumn>> {
        let (before, mut own) = (self.known.len(), Vec::new());
        for (info, origin) in table.info.columns.iter().zip(&table.columns) {
            let (name, ty) = (self.options.renamed(&info.name), info.ty.clone()?);
            let column = self.position(name);
            own.push(InputColumn { column, notation: None, partition: None });
            let Some(settled) = origin.settled.clone() else { continue };
            match self.packing(name) {
                None => self.claim(column, settled)?,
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
        self.complete(input, own, &[], before, input.name())
    }

    /// Adds the columns of the input's path, and checks them all against the `before` known ones.
    fn complete(
        &mut self,
        input: &Input,
        mut own: Vec<InputColumn>,
        is_optional: &[bool],
        before: usize,
        place: &str,
    ) -> Result<Vec<InputColumn>> {
        let refuse = |cause: String, next: &str| Err(Error::invalid(cause, next).at(place));
        if own.is_empty() {
            return refuse("it has no columns".into(), "leave it out");
        } else if let Some(twice) = own.iter().map(|it| it.column).duplicates().next() {
            let cause = format!("two columns are named {}", self.known[twice].name);
            return refuse(cause, "check --rename");
        }
        let mut present: HashSet<usize> = own.iter().map(|it| it.column).collect();
        for (index, (key, value)) in input.partitions.iter().enumerate() {
            let name = self.options.renamed(key);
            if present.insert(self.position(name)) {
                let choice = Choice { form: value.as_deref().map(Form::of), notation: None };
                own.push(self.take(name, choice, Some(index)));
            }
        }
        let names = || own.iter().map(|it| self.known[it.column].name.as_str());
        if let Some(name) = names().find(|name| name.starts_with(HIDDEN)) {
            return refuse(format!("the column name {name} is reserved"), "rename the column");
        }
        let mut packed = Vec::new();
        for (name, _) in &self.packings {
            match self.positions.get(&name.to_ascii_lowercase()) {
                Some(column) if present.contains(column) => packed.push(*column),
                Some(&column) if self.known[column].is_in_table => {}
                _ => {
                    let cause = format!("it has no column {name}, which {} names", config::FILE);
                    return refuse(
                        cause,
                        &format!("use one of its columns: {}", names().join(", ")),
                    );
                }
            }
        }
        for column in packed {
            let file = format!("{} (by {})", input.name(), config::FILE);
            self.claim(column, TypeInFile { ty: Type::Varchar, file })?;
        }
        let optional = own.iter().zip(is_optional).filter(|it| *it.1).map(|it| it.0.column);
        self.compare(&present, &optional.collect(), before, place)?;
        Ok(own)
    }

    fn compare(
        &mut self,
        present: &HashSet<usize>,
        optional: &HashSet<usize>,
        before: usize,
        place: &str,
    ) -> Result<()> {
        let name = |column: usize| self.known[column].name.as_str();
        let added = (before..self.known.len()).map(name).collect_vec();
        let missing = (0..before).filter(|it| !present.contains(it)).map(name).collect_vec();
        if !self.options.new_columns {
            let added = (before..self.known.len()).map(|it| (name(it), optional.contains(&it)));
            renames::require_none(added, &missing).map_err(|error| error.at(place))?;
        }
        if before > 0 && !added.is_empty() {
            let names = renames::some_of(&added);
            self.notes.push(format!("{place}: it adds {names}, which is NULL in earlier rows"));
        }
        if !missing.is_empty() {
            let names = renames::some_of(&missing);
            self.notes.push(format!("{place}: it lacks {names}, which is NULL in its rows"));
        }
        Ok(())
    }

    fn claim(&mut self, column: usize, claim: TypeInFile) -> Result<()> {
        let known = &mut self.known[column];
        known.typed = Some(Ok(match known.typed.take() {
            Some(typed) => typed?.merge(claim, &known.name)?,
            None => claim,
        }));
        Ok(())
    }

    /// To be called after the first pass over every input.
    pub fn validate(&mut self) -> Result<()> {
        if let Some(name) = self.options.as_text.iter().find(|name| self.get(name).is_none()) {
            let known = self.known.iter().map(|it| it.name.as_str()).sorted();
            return Err(invalid(typos::unknown("column", name, known).at("--as-text")));
        }
        let profiles = std::mem::take(&mut self.profiles);
        for KnownColumn { name, typed, form, .. } in &self.known {
            if typed.is_none()
                && *form == Some(Form::Text)
                && !self.stays_text(name)
                && let Some(profile) = profiles.get(&name.to_ascii_lowercase())
            {
                profile.require_text(name)?;
                self.notes.extend(profile.note(name));
            }
        }
        Ok(())
    }

    /// To be asked after `validate`. `stored` are the types of a Parquet input's own columns.
    pub fn targets(&self, columns: &[InputColumn], stored: &[Type]) -> Result<Vec<Target>> {
        let target =
            |(index, &InputColumn { column, notation, partition }): (usize, &InputColumn)| {
                let KnownColumn { name, typed, form, .. } = &self.known[column];
                let packing = self.packing(name);
                let ty = match (stored.get(index), typed) {
                    _ if packing.is_some() => Type::Varchar,
                    (Some(ty), _) => ty.clone(),
                    (_, Some(typed)) => typed.clone()?.ty,
                    (_, None) => form.unwrap_or(Form::Text).ty(),
                };
                let notation = notation.filter(|_| ty != Type::Varchar);
                Ok(Target { name: name.clone(), ty, packing, notation, partition })
            };
        columns.iter().enumerate().map(target).collect()
    }
}

fn looks_like_data(names: &[String], choices: &[Choice]) -> bool {
    let typed = || {
        let forms = names.iter().zip(choices).filter_map(|(name, it)| Some((name, it, it.form?)));
        forms.filter(|(.., form)| *form != Form::Text)
    };
    let is_data = |(name, choice, form): (&String, &Choice, Form)| {
        let plain = choice.notation.and_then(|it| it.normalize(name, &[]));
        form.and(Form::of(plain.as_deref().unwrap_or(name))) != Form::Text
    };
    // `t` and `f` are booleans, but are more likely to be names.
    typed().any(|(.., form)| form != Form::Boolean) && typed().all(is_data)
}
