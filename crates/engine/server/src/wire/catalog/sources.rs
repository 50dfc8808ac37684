//! The in-memory tables that the catalog's views read, in the schema `server`.
//!
//! Each reaches the engine as parameters: `SELECT unnest($1) AS _a, unnest($2) AS _b`. So no name
//! from the folder is ever written into SQL, and the text stays short however many there are.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, Int32Array, ListArray, StringArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::Field;
use planwright_base::locked;
use planwright_exec::serving::{self, Relation};
use planwright_types::{Expr, Type, Value};
use postgres_types::{Kind, Type as Pg};

use self::Getter::{Integer, Text};
use crate::wire::error::Result;
use crate::wire::session::Session;
use crate::wire::values::{self, Column};

/// As in PostgreSQL: built-in types are below the first, and users' objects begin at the second.
const MAX_TYPE_OID: u32 = 10_000;
const FIRST_USER_OID: i32 = 16_384;
/// Each list becomes one batch, which must fit the smallest budget.
const CHUNK_ROWS: usize = 2048;

/// Each name keeps its OID while the server runs, since clients carry it between statements.
#[derive(Default)]
pub struct Oids(Mutex<HashMap<String, i32>>);

/// What one statement sees. A table is made when it is first named.
pub struct Sources<'a> {
    session: &'a Session<'a>,
    /// Of the translation.
    pub parameters: Vec<Expr>,
    relations: Option<Rc<[Class]>>,
    queries: HashMap<String, String>,
    /// The OIDs of the broken relations that are shown with one column.
    placeholders: Vec<i32>,
}

pub struct Class {
    pub oid: i32,
    pub relation: Relation,
}

struct Attribute<'a> {
    class: &'a Class,
    number: i32,
    name: &'a str,
    /// `None` if the engine cannot read its type.
    sent: Option<Column>,
}

enum Getter<R> {
    Integer(fn(&R) -> Option<i32>),
    Text(fn(&R) -> Option<&str>),
}

impl<'a> Sources<'a> {
    pub fn new(session: &'a Session<'a>) -> Sources<'a> {
        let (parameters, relations, queries, placeholders) = Default::default();
        Sources { session, parameters, relations, queries, placeholders }
    }

    /// A query for its rows, in brackets.
    pub fn table(&mut self, name: &str) -> Result<Option<String>> {
        if let Some(known) = self.queries.get(name) {
            return Ok(Some(known.clone()));
        }
        let query = match name {
            "relations" => self.relations_table()?,
            "attributes" => self.attributes_table()?,
            "types" => self.types_table(),
            "settings" => self.query(
                &Vec::from_iter(self.session.settings.all()),
                &[("_set_name", Text(|it| Some(it.0))), ("_set_value", Text(|it| Some(it.1)))],
            ),
            "keywords" => {
                self.query(sqlparser::keywords::ALL_KEYWORDS, &[("_word", Text(|it| Some(it)))])
            }
            "session" => {
                self.query(&[self.session.client.id], &[("_pid", Integer(|it| Some(*it)))])
            }
            _ => return Ok(None),
        };
        self.queries.insert(name.to_owned(), query.clone());
        Ok(Some(query))
    }

    fn relations_table(&mut self) -> Result<String> {
        let columns: [(_, Getter<Class>); _] = [
            ("_rel_oid", Integer(|it| Some(it.oid))),
            ("_rel_name", Text(|it| Some(&it.relation.name))),
            ("_rel_kind", Text(|it| Some(if it.relation.is_view { "v" } else { "r" }))),
            (
                "_rel_columns",
                Integer(|it| it.relation.columns.as_ref().ok()?.len().try_into().ok()),
            ),
        ];
        let relations = self.relations()?;
        Ok(self.query(&relations, &columns))
    }

    fn attributes_table(&mut self) -> Result<String> {
        let (relations, mut rows) = (self.relations()?, Vec::new());
        for class in relations.iter() {
            if self.placeholders.contains(&class.oid) {
                rows.push(Attribute { class, number: 1, name: "", sent: None });
            }
            for (number, (name, ty)) in (1..).zip(class.relation.columns.iter().flatten()) {
                let sent = ty.as_ref().map(|ty| Column::new("", ty));
                rows.push(Attribute { class, number, name, sent });
            }
        }
        let columns: [(_, Getter<Attribute>); _] = [
            ("_att_rel_oid", Integer(|it| Some(it.class.oid))),
            ("_att_rel_name", Text(|it| Some(&it.class.relation.name))),
            ("_att_number", Integer(|it| Some(it.number))),
            ("_att_name", Text(|it| Some(it.name))),
            ("_att_type", Integer(|it| it.sent.as_ref()?.ty.oid().try_into().ok())),
            ("_att_typmod", Integer(|it| Some(it.sent.as_ref().map_or(-1, |it| it.modifier)))),
        ];
        Ok(self.query(&rows, &columns))
    }

    fn types_table(&mut self) -> String {
        fn element(ty: &Pg) -> Option<&Pg> {
            match ty.kind() {
                Kind::Array(element) if ty.name().starts_with('_') => Some(element),
                _ => (*ty == Pg::RECORD_ARRAY).then_some(const { &Pg::RECORD }),
            }
        }
        let kind = |ty: &Pg| match ty.kind() {
            Kind::Pseudo => "p",
            Kind::Range(_) if !ty.name().starts_with("any") => "r",
            Kind::Multirange(_) if !ty.name().starts_with("any") => "m",
            Kind::Range(_) | Kind::Multirange(_) => "p",
            _ if *ty == Pg::UNKNOWN => "p",
            _ => "b",
        };
        let types = (0..MAX_TYPE_OID).filter_map(Pg::from_oid).map(|ty| (kind(&ty), ty));
        let columns: [(_, Getter<(&str, Pg)>); _] = [
            ("_typ_oid", Integer(|(_, ty)| ty.oid().try_into().ok())),
            ("_typ_name", Text(|(_, ty)| Some(ty.name()))),
            ("_typ_kind", Text(|(kind, _)| Some(kind))),
            ("_typ_element", Integer(|(_, ty)| element(ty)?.oid().try_into().ok())),
            ("_typ_item_name", Text(|(_, ty)| Some(values::sql_name(element(ty).unwrap_or(ty))))),
        ];
        self.query(&Vec::from_iter(types), &columns)
    }

    fn query<R>(&mut self, rows: &[R], columns: &[(&str, Getter<R>)]) -> String {
        let mut selects = Vec::new();
        for chunk in rows.chunks(CHUNK_ROWS).chain(rows.is_empty().then_some(rows)) {
            let mut items = Vec::new();
            for (name, getter) in columns {
                let (ty, values): (_, ArrayRef) = match getter {
                    Integer(get) => {
                        (Type::Integer, Arc::new(Int32Array::from_iter(chunk.iter().map(get))))
                    }
                    Text(get) => {
                        (Type::Varchar, Arc::new(StringArray::from_iter(chunk.iter().map(get))))
                    }
                };
                items
                    .push(format!("unnest({}) AS {name}", self.parameter(list(ty, values).into())));
            }
            selects.push(format!("SELECT {}", items.join(", ")));
        }
        format!("({})", selects.join(" UNION ALL "))
    }

    /// Gives its `$n`.
    pub fn parameter(&mut self, value: Expr) -> String {
        self.parameters.push(value);
        format!("${}", self.parameters.len())
    }

    fn relations(&mut self) -> Result<Rc<[Class]>> {
        if let Some(known) = &self.relations {
            return Ok(known.clone());
        }
        let relations = serving::relations(&self.session.server.engine)?;
        let mut oids = locked(&self.session.server.oids.0);
        let numbered = |relation: Relation| {
            let next = FIRST_USER_OID + oids.len() as i32;
            Class { oid: *oids.entry(relation.name.clone()).or_insert(next), relation }
        };
        Ok(self.relations.insert(relations.into_iter().map(numbered).collect()).clone())
    }

    pub fn is_in_folder(&self, name: &str) -> Result<bool> {
        Ok(self.session.server.engine.names()?.iter().any(|it| it.eq_ignore_ascii_case(name)))
    }

    pub fn relations_whose_columns_are_read(&self) -> Rc<[Class]> {
        self.relations
            .clone()
            .filter(|_| self.queries.contains_key("attributes"))
            .unwrap_or_default()
    }

    /// For later translations, in place of any earlier placeholders.
    pub fn add_placeholder_columns(&mut self, to: &[&Class]) {
        self.placeholders = to.iter().map(|it| it.oid).collect();
        self.queries.remove("attributes");
    }
}

fn list(item: Type, items: ArrayRef) -> Value {
    let field = Arc::new(Field::new_list_field(item.arrow(), true));
    let array = ListArray::new(field, OffsetBuffer::from_lengths([items.len()]), items, None);
    Value { ty: Type::List(item.into()), array: Arc::new(array) }
}
