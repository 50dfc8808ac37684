//! The server's own answers, remembered for as long as they hold.

use std::collections::HashMap;

use planwright_model::backend::BackendError;
use planwright_model::semantics::{Description, Function, Semantics, Table, Type};
use planwright_postgres::Postgres;
use planwright_postgres_client::Connection;
use planwright_rewrite::Rewriter;
use rand::prelude::*;

pub struct Catalog {
    server: Postgres,
    /// Describes in one round trip, once the types are known.
    client: Connection,
    /// By OID and modifier.
    types: HashMap<(u32, i32), Type>,
    functions: HashMap<String, Option<Function>>,
    has_standard_operators: bool,
    tables: HashMap<String, Option<Table>>,
    descriptions: HashMap<String, Option<Description>>,
    /// Decides the tables' claimed sizes and layouts, by which rules choose among alternatives.
    seed: u64,
    /// The server's trees take longer to read than all else together. Without them the rewriter
    /// does not notice that it has misread a statement, so a difference must ask [`Self::declines`].
    pub compares_trees: bool,
}

impl Catalog {
    pub fn new(mut server: Postgres, client: Connection) -> Catalog {
        let has_standard_operators = server.has_standard_operators().unwrap();
        let (types, functions, tables, descriptions, seed, compares_trees) = Default::default();
        Catalog {
            server,
            client,
            types,
            functions,
            has_standard_operators,
            tables,
            descriptions,
            seed,
            compares_trees,
        }
    }

    pub fn forget_schema(&mut self, seed: u64) {
        self.seed = seed;
        self.tables.clear();
        self.descriptions.retain(|sql, _| !sql.contains("FROM"));
    }

    /// With nothing remembered or left out.
    pub fn declines(&mut self, sql: &str) -> bool {
        Rewriter::new(&mut self.server, sql).unwrap().is_err()
    }

    fn ask_description(&mut self, sql: &str) -> Result<Option<Description>, BackendError> {
        let Ok(raw) = self.client.describe(sql) else { return Ok(None) };
        let columns = raw.columns.iter().map(|it| (it.type_oid, it.modifier));
        let keys = Vec::from_iter(columns.chain(raw.parameter_types.iter().map(|&oid| (oid, -1))));
        if !keys.iter().all(|key| self.types.contains_key(key)) {
            let Some(found) = self.server.describe(sql)? else { return Ok(None) };
            let types = found.columns.into_iter().map(|it| it.1).chain(found.parameters);
            self.types.extend(keys.iter().copied().zip(types));
        }
        let mut types = keys.iter().map(|key| self.types[key].clone());
        let columns = raw.columns.into_iter().map(|it| it.name).zip(&mut types).collect();
        Ok(Some(Description { columns, parameters: types.collect() }))
    }
}

impl Semantics for Catalog {
    fn table(&mut self, name: &str) -> Result<Option<Table>, BackendError> {
        if !self.tables.contains_key(name) {
            let mut rng =
                StdRng::seed_from_u64(self.seed + name.bytes().map(u64::from).sum::<u64>());
            let rows = *[0.0, 10.0, 1e3, 1e5, 1e7].choose(&mut rng).unwrap();
            let mut table = self.server.table(name)?.map(|it| Table { rows, ..it });
            for column in table.iter_mut().flat_map(|it| &mut it.columns) {
                column.is_clustered = rng.random_bool(0.9);
                column.is_partition_key = rng.random();
            }
            self.tables.insert(name.to_owned(), table);
        }
        Ok(self.tables[name].clone())
    }

    fn function(&mut self, name: &str) -> Result<Option<Function>, BackendError> {
        if !self.functions.contains_key(name) {
            self.functions.insert(name.to_owned(), self.server.function(name)?);
        }
        Ok(self.functions[name].clone())
    }

    fn describe(&mut self, sql: &str) -> Result<Option<Description>, BackendError> {
        if !self.descriptions.contains_key(sql) {
            let found = self.ask_description(sql)?;
            self.descriptions.insert(sql.to_owned(), found);
        }
        Ok(self.descriptions[sql].clone())
    }

    fn meaning(&mut self, sql: &str) -> Result<Option<String>, BackendError> {
        if self.compares_trees { self.server.meaning(sql) } else { Ok(Some(String::new())) }
    }

    fn has_standard_operators(&mut self) -> Result<bool, BackendError> {
        Ok(self.has_standard_operators)
    }
}
