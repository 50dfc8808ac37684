//! What a run builds on a sandbox, and removes again.

use planwright_postgres_client::Connection;

use crate::error::Result;
use crate::sql;

/// The comment of each index and extension that a run builds, given in the same transaction.
pub const TRIAL: &str = "planwright trial";

/// A partition's index goes with its parent, and an extension before those that it needs.
const DROPS: &str = "
    SELECT statement FROM (
        SELECT 1 AS step, objoid, format('DROP INDEX IF EXISTS %s', objoid::regclass) AS statement
        FROM pg_description JOIN pg_class c ON c.oid = objoid
        WHERE classoid = 'pg_class'::regclass AND description = $1
            AND relkind IN ('i', 'I') AND NOT relispartition
        UNION ALL
        SELECT 2, objoid, format('DROP EXTENSION IF EXISTS %I', extname)
        FROM pg_description JOIN pg_extension e ON e.oid = objoid
        WHERE classoid = 'pg_extension'::regclass AND description = $1
    ) AS trials ORDER BY step, objoid DESC";

pub fn drop_all(sandbox: &mut Connection) -> Result<()> {
    let drops = sql::column(sandbox, DROPS, &[TRIAL])?;
    sql::execute_all(sandbox, &drops).map_err(|error| error.at("cannot put the sandbox back"))
}
