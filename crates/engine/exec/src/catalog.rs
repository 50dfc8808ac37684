//! The folder as one statement sees it: each table has the files that it had when first named.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use planwright_base::locked;
use planwright_planner::{Catalog, Relation};
use planwright_storage::{Entry, Folder, Table};
use planwright_types::table::TableInfo;
use planwright_types::{Error, Result};

pub struct Snapshot {
    folder: Arc<Folder>,
    tables: Mutex<HashMap<String, Arc<Table>>>,
    views: Mutex<HashMap<String, (String, String)>>,
}

impl Snapshot {
    pub fn of(folder: &Arc<Folder>) -> Arc<Snapshot> {
        Arc::new(Snapshot {
            folder: folder.clone(),
            tables: Mutex::default(),
            views: Mutex::default(),
        })
    }

    pub fn table(&self, info: &Arc<TableInfo>) -> Result<Arc<Table>> {
        let table = self.tables().into_iter().find(|table| Arc::ptr_eq(&table.info, info));
        table.ok_or_else(|| Error::internal(format!("the table {} was never opened", info.name)))
    }

    pub fn tables(&self) -> Vec<Arc<Table>> {
        locked(&self.tables).values().cloned().collect()
    }

    /// The name and text of each view that was read.
    pub fn views(&self) -> Vec<(String, String)> {
        locked(&self.views).iter().map(|(name, (sql, _))| (name.clone(), sql.clone())).collect()
    }
}

impl Catalog for Snapshot {
    fn find(&self, name: &str) -> Result<Option<Relation>> {
        let key = name.to_ascii_lowercase();
        if let Some(table) = locked(&self.tables).get(&key) {
            return Ok(Some(Relation::Table(table.info.clone())));
        }
        if let Some((sql, file)) = locked(&self.views).get(&key).cloned() {
            return Ok(Some(Relation::View { sql, file }));
        }
        Ok(self.folder.find(name)?.map(|entry| match entry {
            Entry::Table(table) => {
                locked(&self.tables).insert(key, table.clone());
                Relation::Table(table.info.clone())
            }
            Entry::View { sql, file } => {
                locked(&self.views).insert(key, (sql.clone(), file.clone()));
                Relation::View { sql, file }
            }
        }))
    }

    fn names(&self) -> Vec<String> {
        self.folder.names().unwrap_or_default()
    }
}

/// A table's or column's name, as SQL must spell it.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
