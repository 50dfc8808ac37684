//! The folder's tables and views, as tables without rows.

use std::sync::{Arc, Mutex};

use arrow::datatypes::{self, Field};
use async_trait::async_trait;
use datafusion::catalog::{SchemaProvider, TableProvider};
use datafusion::datasource::TableType;
use datafusion::datasource::empty::EmptyTable;
use datafusion::error::Result;
use planwright_engine::serving::Relation;
use planwright_values::{Context, Type, external};

use crate::wire::locked;
use crate::wire::values::PgType;

/// In order of name.
#[derive(Debug, Default)]
pub struct Schema(Mutex<Vec<Relation>>);

impl Schema {
    pub fn replace(&self, relations: Vec<Relation>) {
        *locked(&self.0) = relations;
    }

    fn with<T>(&self, name: &str, read: impl FnOnce(&Relation) -> T) -> Option<T> {
        let relations = locked(&self.0);
        let at = relations.binary_search_by(|relation| relation.name.as_str().cmp(name)).ok()?;
        Some(read(&relations[at]))
    }
}

/// With the type that its values are sent as.
fn field((name, ty): &(String, Type)) -> Field {
    let sent = match ty {
        Type::Decimal { .. } => ty.clone(),
        _ if ty.is_numeric() && PgType::of(ty) == PgType::of(&Type::BigNum) => Type::UBigInt,
        _ => PgType::of(ty).in_engine(),
    };
    external::export_field(name, &sent, &Context::PLAIN)
}

#[async_trait]
impl SchemaProvider for Schema {
    fn table_names(&self) -> Vec<String> {
        locked(&self.0).iter().map(|relation| relation.name.clone()).collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        Ok(self.with(name, |relation| {
            let fields: Vec<Field> = relation.columns.iter().map(field).collect();
            Arc::new(EmptyTable::new(datatypes::Schema::new(fields).into())) as _
        }))
    }

    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        Ok(self.with(name, |it| if it.is_view { TableType::View } else { TableType::Base }))
    }

    fn table_exist(&self, name: &str) -> bool {
        self.with(name, |_| ()).is_some()
    }
}
