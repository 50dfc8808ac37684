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
    /// By their names in lower case.
    entries: Mutex<HashMap<String, Entry>>,
}

impl Snapshot {
    pub fn of(folder: &Arc<Folder>) -> Arc<Snapshot> {
        Arc::new(Snapshot { folder: folder.clone(), entries: Mutex::default() })
    }

    pub fn table(&self, info: &Arc<TableInfo>) -> Result<Arc<Table>> {
        let table = locked(&self.entries).values().find_map(|entry| match entry {
            Entry::Table(table) if Arc::ptr_eq(&table.info, info) => Some(table.clone()),
            _ => None,
        });
        table.ok_or_else(|| Error::internal(format!("the table {} was never opened", info.name)))
    }

    /// The tables and views that were read.
    pub fn entries(&self) -> HashMap<String, Entry> {
        locked(&self.entries).clone()
    }
}

impl Catalog for Snapshot {
    fn find(&self, name: &str) -> Result<Option<Relation>> {
        let key = name.to_ascii_lowercase();
        let known = locked(&self.entries).get(&key).cloned();
        let Some(entry) = known.map_or_else(|| self.folder.find(name), |it| Ok(Some(it)))? else {
            return Ok(None);
        };
        locked(&self.entries).insert(key, entry.clone());
        Ok(Some(match entry {
            Entry::Table(table) => Relation::Table(table.info.clone()),
            Entry::View { sql, file } => Relation::View { sql, file },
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
