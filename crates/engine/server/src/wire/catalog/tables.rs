//! The catalog's tables. Each has only the columns that are true of the folder.
//!
//! The stock ones describe some PostgreSQL server, and make up the rest: no rows in any table,
//! views that are tables, and intervals that are text.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use arrow::datatypes::DataType;
use async_trait::async_trait;
use datafusion::catalog::{MemTable, SchemaProvider, TableProvider};
use datafusion::common::ScalarValue;
use datafusion::datasource::empty::EmptyTable;
use datafusion::error::Result;
use datafusion_postgres::pgwire::api::Type as Pg;
use planwright_base::lexer::code_tokens;
use planwright_exec::serving::Relation;

use super::{DATABASE, INFORMATION_SCHEMA, PG_CATALOG};
use crate::wire::settings::{SCHEMA, Settings};
use crate::wire::values::{self, Column, PgType};

/// A folder has none of what these list.
pub const EMPTY: [&str; 28] = [
    "pg_am",
    "pg_attrdef",
    "pg_auth_members",
    "pg_collation",
    "pg_constraint",
    "pg_default_acl",
    "pg_description",
    "pg_enum",
    "pg_event_trigger",
    "pg_extension",
    "pg_foreign_data_wrapper",
    "pg_foreign_server",
    "pg_foreign_table",
    "pg_index",
    "pg_inherits",
    "pg_matviews",
    "pg_partitioned_table",
    "pg_policy",
    "pg_publication",
    "pg_publication_namespace",
    "pg_publication_rel",
    "pg_replication_slots",
    "pg_sequence",
    "pg_shdescription",
    "pg_statistic_ext",
    "pg_subscription",
    "pg_trigger",
    "pg_user_mapping",
];
/// The one role, which owns everything. This and the next OIDs are PostgreSQL's own.
pub const OWNER: (i32, &str) = (10, "postgres");
pub const UTF8: (i32, &str) = (6, "UTF8");
const SCHEMA_OID: i32 = 2200;
const NAMESPACES: [(i32, &str); 3] =
    [(11, PG_CATALOG), (SCHEMA_OID, SCHEMA), (13_000, INFORMATION_SCHEMA)];
const FIRST_OID: i32 = 16_384;

/// Each name keeps its OID while the server runs, since clients carry it between statements.
#[derive(Default)]
pub struct Oids(HashMap<String, i32>);

/// What one statement sees.
#[derive(Debug)]
pub struct Contents {
    /// With their OIDs.
    pub relations: Vec<(i32, Relation)>,
    pub settings: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Schema {
    pub name: &'static str,
    pub contents: Arc<Contents>,
    pub stock: Arc<dyn SchemaProvider>,
    /// The OID of a relation that has an error, and is to be shown with one column all the same.
    pub probed: Option<i32>,
}

struct Attribute<'a> {
    relation: &'a (i32, Relation),
    number: i32,
    name: &'a str,
    /// `None` if the engine cannot read its type.
    sent: Option<Column>,
}

impl Contents {
    pub fn new(relations: Vec<Relation>, oids: &mut Oids, settings: &Settings) -> Contents {
        let numbered = |relation: Relation| {
            let next = FIRST_OID + oids.0.len() as i32;
            (*oids.0.entry(relation.name.clone()).or_insert(next), relation)
        };
        Contents {
            relations: relations.into_iter().map(numbered).collect(),
            settings: settings.all().map(|(name, value)| (name, value.to_owned())).collect(),
        }
    }

    /// The name is written as in a statement.
    pub fn relation_oid(&self, name: &str) -> Option<i32> {
        let parts = name_parts(name)?;
        let (name, qualifiers) = parts.split_last()?;
        let found = self.relations.iter().find(|it| it.1.name == *name);
        found.filter(|_| qualifiers.is_empty() || qualifiers == [SCHEMA]).map(|it| it.0)
    }

    fn pg_catalog(&self, table: &str, probed: Option<i32>) -> Option<Result<RecordBatch>> {
        let no_texts = || ScalarValue::new_null_list(DataType::Utf8, true, 1);
        Some(match table {
            "pg_namespace" => Columns::of(&NAMESPACES)
                .integers("oid", |it| Some(it.0))
                .texts("nspname", |it| it.1)
                .same(&["nspowner"], OWNER.0)
                .same(&["nspacl"], no_texts())
                .finish(),
            "pg_database" => Columns::of(&[DATABASE])
                .same(&["oid"], 1)
                .texts("datname", |it| it)
                .same(&["datdba"], OWNER.0)
                .same(&["encoding"], UTF8.0)
                .same(&["datlocprovider"], "c")
                .same(&["datistemplate"], false)
                .same(&["datallowconn"], true)
                .same(&["datconnlimit"], -1)
                .same(&["datcollate", "datctype"], "C")
                .same(&["daticulocale", "daticurules"], None::<&str>)
                .same(&["datacl"], no_texts())
                .finish(),
            "pg_class" => Columns::of(&self.relations)
                .integers("oid", |it| Some(it.0))
                .texts("relname", |it| &it.1.name)
                .same(&["relnamespace"], SCHEMA_OID)
                .same(&["relowner"], OWNER.0)
                .texts("relkind", |it| if it.1.is_view { "v" } else { "r" })
                .integers("relnatts", |it| it.1.columns.as_ref().ok()?.len().try_into().ok())
                // As PostgreSQL says that it has not counted them.
                .same(&["reltuples"], -1_f32)
                .same(&["reloftype", "relam", "reltablespace", "reltoastrelid", "relchecks"], 0)
                .same(&["relhasindex", "relhasrules", "relhastriggers", "relhassubclass"], false)
                .same(&["relisshared", "relrowsecurity", "relforcerowsecurity"], false)
                .same(&["relispartition"], false)
                .same(&["relispopulated"], true)
                .same(&["relpersistence"], "p")
                .same(&["relreplident"], "d")
                .same(&["relacl", "reloptions"], no_texts())
                .finish(),
            "pg_attribute" => Columns::of(&self.attributes(probed))
                .integers("attrelid", |it| Some(it.relation.0))
                .texts("attname", |it| it.name)
                .integers("atttypid", |it| it.type_oid().try_into().ok())
                .integers("attlen", |it| Some(it.ty()?.size().into()))
                .integers("attnum", |it| Some(it.number))
                .integers("atttypmod", |it| Some(it.modifier()))
                .integers("attndims", |it| Some(it.ty()?.is_array.into()))
                .same(&["attnotnull", "atthasdef", "atthasmissing", "attisdropped"], false)
                .same(&["attidentity", "attgenerated"], "")
                .same(&["attislocal"], true)
                .same(&["attinhcount", "attcollation"], 0)
                .same(&["attacl", "attoptions"], no_texts())
                .finish(),
            "pg_tables" => Columns::of(&self.names(false))
                .same(&["schemaname"], SCHEMA)
                .texts("tablename", |it| it)
                .same(&["tableowner"], OWNER.1)
                .same(&["tablespace"], None::<&str>)
                .same(&["hasindexes", "hasrules", "hastriggers", "rowsecurity"], false)
                .finish(),
            "pg_views" => Columns::of(&self.names(true))
                .same(&["schemaname"], SCHEMA)
                .texts("viewname", |it| it)
                .same(&["viewowner"], OWNER.1)
                .finish(),
            "pg_settings" => Columns::of(&self.settings)
                .texts("name", |it| it.0)
                .texts("setting", |it| &it.1)
                .finish(),
            _ => return None,
        })
    }

    fn information_schema(&self, table: &str, probed: Option<i32>) -> Option<Result<RecordBatch>> {
        Some(match table {
            "schemata" => Columns::of(&NAMESPACES)
                .same(&["catalog_name"], DATABASE)
                .texts("schema_name", |it| it.1)
                .same(&["schema_owner"], OWNER.1)
                .finish(),
            "tables" => Columns::of(&self.relations)
                .table_name(|it| &it.1.name)
                .texts("table_type", |it| if it.1.is_view { "VIEW" } else { "BASE TABLE" })
                .finish(),
            "views" => Columns::of(&self.names(true)).table_name(|it| it).finish(),
            "columns" => Columns::of(&self.attributes(probed))
                .table_name(|it| &it.relation.1.name)
                .texts("column_name", |it| it.name)
                .integers("ordinal_position", |it| Some(it.number))
                .same(&["column_default"], None::<&str>)
                .same(&["is_nullable"], "YES")
                .texts("data_type", |it| match it.ty() {
                    Some(ty) if ty.is_array => "ARRAY",
                    ty => ty.map_or(Pg::UNKNOWN.name(), PgType::item_name),
                })
                .same(&["character_maximum_length"], None::<i32>)
                .integers("numeric_precision", |it| it.precision_and_scale().0)
                .integers("numeric_scale", |it| it.precision_and_scale().1)
                .integers("numeric_precision_radix", |it| match Pg::from_oid(it.type_oid())? {
                    Pg::NUMERIC => Some(10),
                    _ => it.precision_and_scale().0.map(|_| 2),
                })
                .integers("datetime_precision", |it| match Pg::from_oid(it.type_oid())? {
                    Pg::DATE => Some(0),
                    Pg::TIME | Pg::TIMESTAMP | Pg::TIMESTAMPTZ | Pg::INTERVAL => Some(6),
                    _ => None,
                })
                .same(&["interval_type"], None::<&str>)
                .texts("udt_name", |it| it.ty().map_or(Pg::UNKNOWN.name(), PgType::catalog_name))
                .finish(),
            _ => return None,
        })
    }

    fn names(&self, of_views: bool) -> Vec<&str> {
        let chosen = self.relations.iter().filter(|it| it.1.is_view == of_views);
        chosen.map(|it| it.1.name.as_str()).collect()
    }

    fn attributes(&self, probed: Option<i32>) -> Vec<Attribute<'_>> {
        let mut all = Vec::new();
        for relation in &self.relations {
            if probed == Some(relation.0) {
                all.push(Attribute { relation, number: 1, name: "", sent: None });
            }
            for (number, (name, ty)) in (1..).zip(relation.1.columns.iter().flatten()) {
                let sent = ty.as_ref().map(|ty| Column::new(name, ty));
                all.push(Attribute { relation, number, name, sent });
            }
        }
        all
    }
}

pub fn namespace_oid(name: &str) -> Option<i32> {
    let parts = name_parts(name)?;
    NAMESPACES.iter().find(|it| parts == [it.1]).map(|it| it.0)
}

fn name_parts(name: &str) -> Option<Vec<String>> {
    let tokens: Vec<_> = code_tokens(name).collect();
    let parts = tokens.split(|token| token.text == ".");
    parts.map(|part| if let [word] = part { word.name() } else { None }).collect()
}

impl Attribute<'_> {
    fn ty(&self) -> Option<PgType> {
        self.sent.as_ref().map(|sent| sent.ty)
    }

    fn type_oid(&self) -> u32 {
        self.ty().map_or(Pg::UNKNOWN.oid(), PgType::oid)
    }

    fn modifier(&self) -> i32 {
        self.sent.as_ref().map_or(-1, |sent| sent.modifier)
    }

    /// The precision of integers and floats is in bits.
    fn precision_and_scale(&self) -> (Option<i32>, Option<i32>) {
        match Pg::from_oid(self.type_oid()) {
            Some(Pg::INT2) => (Some(16), Some(0)),
            Some(Pg::INT4) => (Some(32), Some(0)),
            Some(Pg::INT8) => (Some(64), Some(0)),
            Some(Pg::FLOAT4) => (Some(24), None),
            Some(Pg::FLOAT8) => (Some(53), None),
            _ => values::precision_and_scale(self.modifier()).unzip(),
        }
    }
}

#[async_trait]
impl SchemaProvider for Schema {
    /// Nothing lists them: only the stock tables would.
    fn table_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn table_exist(&self, _: &str) -> bool {
        false
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        let rows = match (self.name, name) {
            (INFORMATION_SCHEMA, _) => self.contents.information_schema(name, self.probed),
            // The protocol names types by PostgreSQL's OIDs.
            (_, "pg_type") => return self.stock.table(name).await,
            _ if EMPTY.contains(&name) => {
                let stock = self.stock.table(name).await?;
                return Ok(stock.map(|it| Arc::new(EmptyTable::new(it.schema())) as _));
            }
            _ => self.contents.pg_catalog(name, self.probed),
        };
        let Some(rows) = rows.transpose()? else { return Ok(None) };
        Ok(Some(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?)))
    }
}

/// Builds a table column by column.
struct Columns<'a, R> {
    rows: &'a [R],
    arrays: Vec<(&'static str, Result<ArrayRef>)>,
}

impl<'a, R> Columns<'a, R> {
    fn of(rows: &'a [R]) -> Self {
        Columns { rows, arrays: Vec::new() }
    }

    fn integers(mut self, name: &'static str, of: impl Fn(&'a R) -> Option<i32>) -> Self {
        self.arrays.push((name, Ok(Arc::new(Int32Array::from_iter(self.rows.iter().map(of))))));
        self
    }

    fn texts(mut self, name: &'static str, of: impl Fn(&'a R) -> &'a str) -> Self {
        let texts = StringArray::from_iter_values(self.rows.iter().map(of));
        self.arrays.push((name, Ok(Arc::new(texts))));
        self
    }

    fn same(mut self, names: &[&'static str], value: impl Into<ScalarValue>) -> Self {
        let (value, count) = (value.into(), self.rows.len());
        self.arrays.extend(names.iter().map(|&name| (name, value.to_array_of_size(count))));
        self
    }

    fn table_name(self, of: impl Fn(&'a R) -> &'a str) -> Self {
        let qualified = self.same(&["table_catalog"], DATABASE).same(&["table_schema"], SCHEMA);
        qualified.texts("table_name", of)
    }

    fn finish(self) -> Result<RecordBatch> {
        let nullable = self.arrays.into_iter().map(|(name, array)| Ok((name, array?, true)));
        Ok(RecordBatch::try_from_iter_with_nullable(nullable.collect::<Result<Vec<_>>>()?)?)
    }
}
