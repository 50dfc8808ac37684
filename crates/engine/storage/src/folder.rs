//! The tables and views of a folder, by name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use planwright_base::{locked, psql};
use planwright_types::{Error, Result};

use crate::config::Config;
use crate::footer::Footers;
use crate::layout::WideDecimals;
use crate::listing::{PARQUET, Root, VIEWS};
use crate::table::Table;

/// `Send` and `Sync`. It remembers the footers that it has read, within `cache_bytes`.
pub struct Folder {
    pub(crate) root: Root,
    pub(crate) config: Config,
    footers: Arc<Footers>,
    /// Each is used again for as long as its files stay the same.
    tables: Mutex<HashMap<String, Arc<Table>>>,
}

#[derive(Clone)]
pub enum Entry {
    Table(Arc<Table>),
    View { sql: String, file: String },
}

impl Folder {
    pub fn open(path: &Path, cache_bytes: usize) -> Result<Folder> {
        let root =
            path.canonicalize().ok().filter(|root| root.is_dir()).map(Root).ok_or_else(|| {
                let next = "name a folder that holds TABLE.parquet or TABLE/**/*.parquet";
                Error::invalid(format!("{} is not a folder", path.display()), next)
            })?;
        let config = Config::read(&root)?;
        Ok(Folder {
            root,
            config,
            footers: Arc::new(Footers::new(cache_bytes, WideDecimals::Refused)),
            tables: Mutex::default(),
        })
    }

    /// The tables and views that it has now.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, path) in self.root.children(&self.root.0)? {
            // A table that cannot be listed is still named, and says why when it is used.
            if !self.root.segments(&name, path, 1).is_ok_and(|files| files.is_empty()) {
                names.push(table_name(&name).to_owned());
            }
        }
        names.extend(self.config.located().map(|(name, _)| name.to_owned()));
        names.extend(self.views().unwrap_or_default().into_iter().map(|view| view.name));
        Ok(names.into_iter().sorted().dedup().collect())
    }

    /// A table has the files that are there now, and keeps to them.
    pub fn find(&self, name: &str) -> Result<Option<Entry>> {
        let mut files = Vec::new();
        let mut spelling: Option<(String, String)> = None;
        // Reversed, so that TABLE.parquet comes before what was sealed beside it.
        for (child, path) in self.root.children(&self.root.0)?.into_iter().rev() {
            let table = table_name(&child);
            if !table.eq_ignore_ascii_case(name) {
                continue;
            }
            let found = self.root.segments(&child, path, usize::MAX)?;
            match &spelling {
                _ if found.is_empty() => continue,
                Some((other, place)) if other != table => {
                    return Err(ambiguous(name, place, &child));
                }
                _ => spelling = Some((table.to_owned(), child)),
            }
            files.extend(found);
        }
        if let Some((table, location)) = self.config.location(name) {
            if let Some((_, place)) = &spelling {
                return Err(ambiguous(name, place, &location.to_string()));
            }
            files = location.segments(table)?;
            spelling = Some((table.to_owned(), location.to_string()));
        }
        let views =
            if spelling.is_some() { self.views().unwrap_or_default() } else { self.views()? };
        let mut views = views.into_iter().filter(|view| view.name.eq_ignore_ascii_case(name));
        let table = match (spelling, views.next(), views.next()) {
            (Some((_, place)), Some(view), _) => return Err(ambiguous(name, &place, &view.file)),
            (None, Some(one), Some(other)) => return Err(ambiguous(name, &one.file, &other.file)),
            (None, Some(View { file, path, .. }), None) => {
                let sql = psql::read(&self.root.read_text(path, &file)?).sql;
                return Ok(Some(Entry::View { sql, file }));
            }
            (None, None, _) => return Ok(None),
            (Some((table, _)), None, _) => table,
        };
        let known = locked(&self.tables).get(&table).cloned();
        if let Some(known) =
            known.filter(|known| known.segments.iter().map(|it| &it.file).eq(&files))
        {
            return Ok(Some(Entry::Table(known)));
        }
        let opened = Arc::new(Table::open(&table, files, true, &self.footers)?);
        locked(&self.tables).insert(table, opened.clone());
        Ok(Some(Entry::Table(opened)))
    }

    fn views(&self) -> Result<Vec<View>> {
        let directory = self.root.0.join(VIEWS);
        if !directory.is_dir() {
            return Ok(Vec::new());
        }
        let children = self.root.children(&self.root.follow(directory, VIEWS)?.0)?;
        let views = children.into_iter().filter_map(|(child, path)| {
            let (name, _) = child.rsplit_once('.').filter(|it| it.1.eq_ignore_ascii_case("sql"))?;
            Some(View { name: name.to_owned(), file: format!("{VIEWS}/{child}"), path })
        });
        Ok(views.collect())
    }
}

struct View {
    name: String,
    file: String,
    path: PathBuf,
}

fn table_name(child: &str) -> &str {
    child.strip_suffix(PARQUET).unwrap_or(child)
}

fn ambiguous(name: &str, one: &str, other: &str) -> Error {
    Error::invalid(format!("the name {name} could mean {one} or {other}"), "rename one of them")
}
