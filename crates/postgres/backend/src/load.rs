//! How busy the server is, and whether it shares this machine.

use planwright_postgres_client::{Connection, Error};

use crate::survey::first_value;

/// Without `pg_read_all_stats`, another role's session hides its state, but not its transaction's lock.
pub(crate) fn other_sessions(connection: &mut Connection) -> Result<Option<u32>, Error> {
    let sql = "SELECT pg_catalog.count(*) FROM pg_catalog.pg_stat_activity
               WHERE pid <> pg_catalog.pg_backend_pid() AND CASE
                   WHEN backend_type IS NOT NULL
                   THEN state = 'active' AND backend_type IN ('client backend', 'autovacuum worker')
                   ELSE pid IN (SELECT pid FROM pg_catalog.pg_locks WHERE locktype = 'virtualxid')
               END";
    Ok(first_value(connection, sql)?.parse().ok())
}

/// `address` is `host:port/dbname`, where the host may be a socket's folder.
pub(crate) fn is_local(address: &str) -> bool {
    let host = match address.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => address.split(':').next(),
    };
    let host = host.unwrap_or_default();
    host.starts_with(['/', '@']) || planwright_base::host::is_local(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sockets_and_loopback_are_local() {
        assert!(["/run/postgresql:5432/a", "127.0.0.1:1/a", "[::1]:1/a"].into_iter().all(is_local));
        assert!(!["db.example.com:5432/localhost", "192.0.2.1:1/a"].into_iter().any(is_local));
    }
}
