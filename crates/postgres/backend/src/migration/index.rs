//! Builds an index without stopping writes.
//!
//! A concurrent build that fails leaves an invalid index, which `IF NOT EXISTS` would take for done.
//! A `DO` block can tell, but cannot drop it concurrently. So the block only renames it, and the next
//! statement drops whatever has that name.

use planwright_model::backend::BackendError;
use planwright_model::change::{Change, Index};
use serde::Deserialize;

use super::{BRIEF, PATIENT, Step, block};
use crate::Postgres;
use crate::link::NO_JIT;
use crate::quote::literal;

/// Ends the name of an invalid index that is about to be dropped.
const FAILED: &str = "_failed";

/// A partition that needs an index of its own. Each name is SQL.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Partition {
    name: String,
    schema: String,
    index: String,
    parent_index: String,
    is_leaf: bool,
}

impl Postgres {
    /// Parents first. Empty for any change but the index of a partitioned table.
    pub fn partitions(&mut self, change: &Change) -> Result<Vec<Partition>, BackendError> {
        let Some(index) = change.index().filter(|it| it.is_partitioned) else {
            return Ok(Vec::new());
        };
        let sql =
            format!("{}\nSELECT * FROM pending ORDER BY level, name", pending(&change.name, index));
        self.link.select(NO_JIT, &sql, &[])
    }
}

pub(super) fn steps(name: &str, index: &Index, partitions: Option<&[Partition]>) -> Vec<Step> {
    let (table, body) = (index.table.to_string(), index.body());
    if !index.is_partitioned {
        return build(&index.table.schema, name, &table, &body).map(Step::Run).into();
    }
    let on_only = |name: &str, table: &str| {
        format!("CREATE INDEX IF NOT EXISTS {name} ON ONLY {table} {body}")
    };
    // Parents come first, since a partition that is made after them gets its index from the server.
    let mut steps = vec![Step::Run(BRIEF.to_owned()), Step::Run(on_only(name, &table))];
    match partitions {
        None => steps.push(Step::RunEach(for_each_partition(name, index))),
        Some(partitions) => {
            let (leaves, parents): (Vec<_>, Vec<_>) = partitions.iter().partition(|it| it.is_leaf);
            let attach = |it: &Partition| {
                format!(
                    "ALTER INDEX {} ATTACH PARTITION {}.{}",
                    it.parent_index, it.schema, it.index
                )
            };
            let parents =
                parents.into_iter().flat_map(|it| [on_only(&it.index, &it.name), attach(it)]);
            let leaves = leaves.into_iter().flat_map(|it| {
                build(&it.schema, &it.index, &it.name, &body)
                    .into_iter()
                    .chain([BRIEF.to_owned(), attach(it)])
            });
            steps.extend(parents.chain(leaves).map(Step::Run));
        }
    }
    steps.push(Step::Run(block(&format!(
        "IF EXISTS ({}) THEN\n  \
         RAISE 'a partition lacks {name}' USING HINT = 'Export the migration anew, and run it again.';\n\
         END IF;",
        uncovered(&literal(&table), &literal(&format!("{}.{name}", index.table.schema)))
    ))));
    steps
}

fn build(schema: &str, name: &str, table: &str, body: &str) -> [String; 4] {
    let set_aside = format!(
        "IF EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass({}) AND NOT indisvalid) THEN\n  \
         ALTER INDEX {schema}.{name} RENAME TO {name}{FAILED};\nEND IF;",
        literal(&format!("{schema}.{name}"))
    );
    [
        PATIENT.to_owned(),
        block(&set_aside),
        format!("DROP INDEX CONCURRENTLY IF EXISTS {schema}.{name}{FAILED}"),
        format!("CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON {table} {body}"),
    ]
}

pub(super) fn undo(name: &str, index: &Index) -> Vec<String> {
    let schema = &index.table.schema;
    if !index.is_partitioned {
        let drop = |ending| format!("DROP INDEX CONCURRENTLY IF EXISTS {schema}.{name}{ending}");
        return vec![PATIENT.to_owned(), drop(""), drop(FAILED)];
    }
    // Those that a failed run built, and did not attach.
    let strays = format!(
        "DECLARE stray text; BEGIN\n  \
         FOR stray IN SELECT oid::regclass FROM pg_class WHERE relkind IN ('i', 'I') AND NOT relispartition\n      \
         AND relname ~ '^{name}_[0-9a-f]{{8}}({FAILED})?$' LOOP\n    \
         EXECUTE 'DROP INDEX ' || stray;\n  END LOOP;\nEND;"
    );
    // The server cannot drop a partitioned index concurrently.
    vec![BRIEF.to_owned(), format!("DROP INDEX IF EXISTS {schema}.{name}"), block(&strays)]
}

/// A query for the table's partitions that lack a valid part of the index. A foreign table can have
/// none, and keeps the whole index marked as invalid, although the planner uses the other parts.
pub(super) fn uncovered(table: &str, index: &str) -> String {
    format!(
        "SELECT FROM pg_partition_tree({table}) JOIN pg_class ON oid = relid\n  \
         WHERE relkind = 'r' AND oid NOT IN (\n    \
         SELECT indrelid FROM pg_partition_tree({index}) JOIN pg_index ON indexrelid = relid WHERE indisvalid)"
    )
}

/// Defines `pending`, with the fields of [`Partition`]. It leaves out the partitions whose index the
/// server has made by itself.
fn pending(name: &str, index: &Index) -> String {
    let root = literal(&format!("{}.{name}", index.table.schema));
    let table = literal(&index.table.to_string());
    format!(
        "WITH part AS (
  SELECT relid, parentrelid, level, isleaf AS is_leaf, name, quote_ident(nspname) AS schema,
         '{name}' || CASE level WHEN 0 THEN ''
           ELSE '_' || left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 8) END AS index
  FROM pg_partition_tree({table})
  JOIN pg_class c ON c.oid = relid AND relkind <> 'f'
  JOIN pg_namespace n ON n.oid = relnamespace, format('%I.%I', nspname, relname) AS name
), pending AS (
  SELECT part.*, parent.schema || '.' || parent.index AS parent_index
  FROM part JOIN part parent ON parent.relid = part.parentrelid
  WHERE NOT EXISTS (
    SELECT FROM pg_partition_tree(to_regclass({root})) attached
    JOIN pg_index ON indexrelid = attached.relid JOIN pg_class ON oid = indexrelid
    WHERE indrelid = part.relid AND relname <> part.index)
)"
    )
}

fn for_each_partition(name: &str, index: &Index) -> String {
    let [body, brief, patient] = [&index.body(), BRIEF, PATIENT].map(literal);
    format!(
        "{}
SELECT statement FROM pending, LATERAL (VALUES
  (1, is_leaf, {patient}),
  (2, is_leaf AND (SELECT NOT indisvalid FROM pg_index WHERE indexrelid = to_regclass(schema || '.' || index)),
      format('DROP INDEX CONCURRENTLY %s.%s', schema, index)),
  (3, true, format(CASE WHEN is_leaf THEN 'CREATE INDEX CONCURRENTLY IF NOT EXISTS %s ON %s %s'
                        ELSE 'CREATE INDEX IF NOT EXISTS %s ON ONLY %s %s' END, index, name, {body})),
  (4, is_leaf, {brief}),
  (5, true, format('ALTER INDEX %s ATTACH PARTITION %s.%s', parent_index, schema, index))
) AS steps (step, is_needed, statement)
WHERE is_needed ORDER BY is_leaf, level, name, step",
        pending(name, index)
    )
}
