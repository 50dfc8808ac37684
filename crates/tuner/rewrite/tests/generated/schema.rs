//! Random schemas. Names are fixed, so that templates can use them; types and constraints vary.

use std::fmt::Write;

use itertools::Itertools;
use planwright_model::rewrite::Constraint;
use rand::prelude::*;

/// Made once in a database.
pub const PRELUDE: &str = "
    CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    CREATE COLLATION english (provider = icu, locale = 'en');
    CREATE DOMAIN amount AS numeric;
    CREATE FUNCTION tenant() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
    CREATE FUNCTION nobody() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE FUNCTION inverse(int8) RETURNS int8 STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 12 / $1; END';";

/// Each table, with those that its `k` and `j` may refer to.
const TABLES: [(&str, [Option<usize>; 2]); 4] = [
    ("parent", [Some(0), None]),
    ("sibling", [Some(0), None]),
    ("child", [Some(0), Some(1)]),
    ("grandchild", [Some(2), Some(1)]),
];

pub const COLUMNS: [&str; 12] = ["id", "k", "j", "i", "n", "f", "s", "b", "d", "ts", "tz", "js"];
pub const ID: usize = 0;

const KEY_TYPES: [&str; 7] =
    ["int4", "int8", "int2", "numeric", "numeric", "numeric(6,2)", "float8"];
const TEXT_TYPES: [&str; 6] =
    ["text", "varchar(5)", "char(3)", "bpchar", "text COLLATE anycase", "text COLLATE english"];
const OTHER_KEYS: [&[usize]; 7] = [&[1], &[1], &[1, 2], &[0, 1], &[1, 3], &[6], &[1, 8]];
const INDEXES: [&str; 12] =
    ["k", "k", "j", "i", "d", "ts", "tz", "s", "n", "k, ts", "i, id", "ts DESC, id DESC"];

pub struct Schema {
    pub tables: Vec<Table>,
    view: String,
    /// Of the tables.
    sql: String,
}

pub struct Table {
    pub name: &'static str,
    pub columns: Vec<Column>,
    /// Those that the rows must obey.
    pub keys: Vec<Vec<usize>>,
    /// Whether the table `NAME_heir` inherits from it.
    pub has_heir: bool,
}

pub struct Column {
    pub ty: &'static str,
    pub not_null: bool,
    /// The table whose `id` it must match.
    pub parent: Option<usize>,
}

impl Schema {
    pub fn generate(view: &str, rng: &mut StdRng) -> Schema {
        let mut schema = Schema { tables: Vec::new(), view: view.to_owned(), sql: String::new() };
        // Rules need plain schemas to fire, and odd ones to go wrong.
        let oddness = *[0.0, 0.1, 0.2, 0.5].choose(rng).unwrap();
        for (name, parents) in TABLES {
            schema.add_table(name, oddness, rng);
            for (column, parent) in (1..).zip(parents) {
                if let Some(parent) = parent.filter(|_| rng.random_bool(0.65)) {
                    schema.add_foreign_key(column, parent, oddness, rng);
                }
            }
        }
        schema
    }

    pub fn sql(&self) -> String {
        format!("{}CREATE VIEW viewed AS {};\n", self.sql, self.view)
    }

    /// The same columns. Only the rows obey `constraints`: the server is told of none.
    pub fn with_only(&self, constraints: &[Constraint]) -> Schema {
        let bare = |table: &Table| {
            let columns =
                table.columns.iter().map(|it| Column { not_null: false, parent: None, ..*it });
            Table {
                name: table.name,
                columns: columns.collect(),
                keys: Vec::new(),
                has_heir: false,
            }
        };
        let mut tables = Vec::from_iter(self.tables.iter().map(bare));
        let sql = tables.iter().map(|it| create_table(it.name, &it.columns) + ";\n").collect();
        let table =
            |name: &str| TABLES.iter().position(|it| name == format!("public.{}", it.0)).unwrap();
        let column = |name: &String| COLUMNS.iter().position(|it| it == name).unwrap();
        for constraint in constraints {
            let own = &mut tables[table(constraint.table())];
            match constraint {
                Constraint::NotNull { column: name, .. } => {
                    own.columns[column(name)].not_null = true
                }
                Constraint::Unique { columns, .. } => {
                    own.keys.push(columns.iter().map(column).collect())
                }
                Constraint::ForeignKey { columns, parent, .. } => {
                    own.columns[column(&columns[0])].parent = Some(table(parent));
                    tables[table(parent)].keys.push(vec![ID]);
                }
            }
        }
        Schema { tables, view: self.view.clone(), sql }
    }

    fn add_table(&mut self, name: &'static str, oddness: f64, rng: &mut StdRng) {
        let is_partitioned = rng.random_bool(oddness / 5.0);
        let has_heir = !is_partitioned && rng.random_bool(oddness / 4.0);
        let columns = Vec::from_iter(COLUMNS.map(|name| column(name, oddness, rng)));
        let mut sql = create_table(name, &columns);
        if is_partitioned {
            sql += &format!(
                " PARTITION BY LIST (id); CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES IN (1, 3); \
                 CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT"
            );
        } else if has_heir {
            sql += &format!("; CREATE TABLE {name}_heir () INHERITS ({name})");
        }
        let mut wanted = Vec::new();
        wanted.extend(rng.random_bool(0.9 - oddness / 2.0).then_some(&[ID][..]));
        wanted.extend(OTHER_KEYS.choose(rng).filter(|_| rng.random_bool(0.35)));
        let mut keys = Vec::new();
        for key in wanted.into_iter().filter(|it| !is_partitioned || it.contains(&ID)) {
            let list = key.iter().map(|&at| COLUMNS[at]).join(", ");
            sql += &if !rng.random_bool(oddness / 3.0) {
                keys.push(key.to_vec());
                let is_primary = key == [ID] && columns[ID].not_null;
                let kind = if is_primary { "PRIMARY KEY" } else { "UNIQUE" };
                format!("; ALTER TABLE {name} ADD {kind} ({list})")
            } else if rng.random() {
                format!("; ALTER TABLE {name} ADD UNIQUE ({list}) DEFERRABLE INITIALLY DEFERRED")
            } else {
                format!("; CREATE UNIQUE INDEX ON {name} ({list}) WHERE i = 77")
            };
        }
        for index in INDEXES.iter().filter(|_| rng.random_bool(0.2)) {
            sql += &format!("; CREATE INDEX ON {name} ({index})");
        }
        // Some rules apply only where an index gives each parent's children in order.
        if rng.random_bool(0.6) {
            sql += &format!("; CREATE INDEX ON {name} (k, ts, id)");
        }
        writeln!(self.sql, "{sql};").unwrap();
        self.tables.push(Table { name, columns, keys, has_heir });
    }

    fn add_foreign_key(&mut self, column: usize, parent: usize, oddness: f64, rng: &mut StdRng) {
        let (from, to) = (self.tables.last().unwrap(), &self.tables[parent]);
        let (from_type, to_type) = (from.columns[column].ty, to.columns[ID].ty);
        let is_comparable = from_type == to_type || from_type.starts_with("int");
        if !is_comparable || !to.keys.contains(&vec![ID]) {
            return;
        }
        let is_partitioned = self.sql.contains(&format!("PARTITION OF {}", from.name));
        let loophole = match rng.random_bool(oddness / 2.0) {
            true if rng.random() && !is_partitioned => " NOT VALID",
            true => " DEFERRABLE INITIALLY DEFERRED",
            false => "",
        };
        let (from, name, to) = (from.name, COLUMNS[column], to.name);
        writeln!(
            self.sql,
            "ALTER TABLE {from} ADD FOREIGN KEY ({name}) REFERENCES {to} (id){loophole};"
        )
        .unwrap();
        if loophole.is_empty() {
            self.tables.last_mut().unwrap().columns[column].parent = Some(parent);
        }
    }
}

fn create_table(name: &str, columns: &[Column]) -> String {
    let list = COLUMNS.iter().zip(columns).map(|(name, it)| {
        format!("{name} {}{}", it.ty, if it.not_null { " NOT NULL" } else { "" })
    });
    format!("CREATE TABLE {name} ({})", list.format(", "))
}

fn column(name: &str, oddness: f64, rng: &mut StdRng) -> Column {
    let (types, odds): (&[&str], f64) = match name {
        "id" | "k" | "j" => (&KEY_TYPES, oddness),
        "i" => (&["int4", "int8", "int2"], 0.5),
        "n" => (&["numeric(6,2)", "numeric", "numeric", "amount"], 0.6),
        "f" => (&["float8", "float4"], oddness),
        "s" => (&TEXT_TYPES, oddness * 2.0),
        "b" => (&["bool"], 0.0),
        "d" => (&["date"], 0.0),
        "ts" => (&["timestamp", "timestamp(0)"], oddness),
        "tz" => (&["timestamptz"], 0.0),
        _ => (&["jsonb"], 0.0),
    };
    let ty = if rng.random_bool(odds) { types.choose(rng).unwrap() } else { types[0] };
    let not_null = rng.random_bool(if name == "id" { 0.95 - oddness / 2.0 } else { 0.4 });
    Column { ty, not_null, parent: None }
}
