//! The columns that a FROM clause offers, by name.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use planwright_types::{ColumnId, Error, Expr, Result};
use sqlparser::ast::{Ident, ObjectName, ObjectNamePart};

use crate::rewrite::ids::{Renaming, rename_in};

#[derive(Clone, Default)]
pub struct Scope {
    pub entries: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub table: String,
    pub name: String,
    /// An error for a column that the engine cannot read.
    pub value: Result<Expr>,
    pub role: Role,
}

#[derive(Clone)]
pub enum Role {
    Plain,
    /// The one column that USING makes of these. It belongs to no table.
    Key(Vec<Expr>),
    /// Went into a key, so it is seen only through its table's name.
    Merged,
    /// A second name, which `*` passes over.
    Synonym,
}

pub fn same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

impl Scope {
    /// Repeated names are numbered, as `a`, `a_1`.
    pub fn new(table: &str, columns: impl IntoIterator<Item = (String, Result<Expr>)>) -> Scope {
        let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
        let entries = columns.into_iter().map(|(written, value)| {
            let mut name = written.clone();
            while !taken.insert(name.to_ascii_lowercase()) {
                let repeat = repeats.entry(written.to_ascii_lowercase()).or_insert(0);
                *repeat += 1;
                name = format!("{written}_{repeat}");
            }
            Entry { table: table.into(), name, value, role: Role::Plain }
        });
        Scope { entries: entries.collect() }
    }

    /// What `*` stands for.
    pub fn visible(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| matches!(entry.role, Role::Plain | Role::Key(_)))
    }

    pub fn position(&self, table: Option<&str>, name: &str) -> Result<Option<usize>> {
        let mut found: Vec<usize> = (self.entries.iter())
            .positions(|entry| {
                same(&entry.name, name)
                    && match table {
                        Some(table) => same(&entry.table, table),
                        None => !matches!(entry.role, Role::Merged),
                    }
            })
            .collect();
        let is_key = |at: &usize| matches!(self.entries[*at].role, Role::Key(_));
        if found.iter().any(is_key) {
            found.retain(is_key);
        }
        if found.len() > 1 {
            let choices = found.iter().map(|at| format!("{}.{name}", self.entries[*at].table));
            let next = match choices.unique().collect_vec().as_slice() {
                [_] => "give each table an alias of its own, and use it".into(),
                choices => format!("write {}", choices.join(" or ")),
            };
            return Err(Error::invalid(format!("the column {name} is ambiguous"), next));
        }
        Ok(found.pop())
    }

    pub fn find(&self, table: Option<&str>, name: &str) -> Result<Option<&Entry>> {
        Ok(self.position(table, name)?.map(|at| &self.entries[at]))
    }

    pub fn name_of(&self, id: ColumnId) -> Option<&str> {
        let is_it =
            |entry: &&Entry| entry.value.as_ref().is_ok_and(|it| it.as_column() == Some(id));
        self.entries.iter().find(is_it).map(|entry| entry.name.as_str())
    }

    pub fn rename(&mut self, renaming: &Renaming) {
        for entry in &mut self.entries {
            entry.value.iter_mut().for_each(|value| rename_in(value, renaming));
            if let Role::Key(members) = &mut entry.role {
                members.iter_mut().for_each(|member| rename_in(member, renaming));
            }
        }
    }
}

pub fn parts(name: &ObjectName) -> Vec<Ident> {
    name.0.iter().filter_map(ObjectNamePart::as_ident).cloned().collect()
}

/// Whether these qualifiers name the one schema that there is.
pub fn is_main(qualifiers: &[Ident]) -> bool {
    let path = qualifiers.iter().map(|part| part.value.to_ascii_lowercase()).join(".");
    matches!(path.as_str(), "" | "main" | "memory" | "memory.main")
}

/// Suggests the nearest of the names that there are.
pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let short = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    let last = short(name.rsplit('.').next().unwrap_or(name));
    let likeness = |other: &str| strsim::jaro_winkler(&last, &short(other));
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let next = match nearest.filter(|nearest| likeness(nearest) > 0.7 && !same(nearest, &last)) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "check the name; SHOW TABLES and DESCRIBE list those that there are".into(),
    };
    Error::invalid(format!("there is no {kind} named {name}"), next)
}
