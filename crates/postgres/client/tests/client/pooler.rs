//! Through PgBouncer in transaction mode.

use std::process::{Child, Stdio};
use std::time::Duration;

use planwright_postgres_client::Error;

use super::*;

struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn statements_and_cancels_pass_through_and_refusals_are_explained() {
    let server = Server::shared();
    let (folder, port) = (server.folder.display(), server.port);
    let (users, config) = (server.folder.join("pooler-users"), server.folder.join("pooler.ini"));
    std::fs::write(&users, "\"postgres\" \"pooled\"\n").unwrap();
    // With no listen_addr, the port only names a socket in this server's own folder.
    let settings = format!(
        "[databases]\npostgres = host={folder} port={port}\n\
         [pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6\npool_mode = transaction\n\
         auth_type = scram-sha-256\nauth_file = {}\n",
        users.display()
    );
    std::fs::write(&config, settings).unwrap();
    chmod(&users, 0o644);
    chmod(&config, 0o644);
    let mut command = planwright_testbed::program("pgbouncer");
    let _pooler = Pooler(command.arg(&config).stderr(Stdio::null()).spawn().unwrap());
    let db = format!("host={folder} port=6 user=postgres password=pooled dbname=postgres");
    wait_until("the pooler listens", || open(&db).is_ok());

    let mut connection = open(&db).unwrap();
    let pid = value(&mut connection, "SELECT pg_backend_pid()");
    assert_ne!(connection.announced_pid().to_string(), pid);
    assert_eq!(connection.describe("SELECT $1::int").unwrap().parameter_types, [23]);
    connection.set_timeout(Some(Duration::from_millis(50)));
    let outcome = connection.query("SELECT pg_sleep(600)", &[]);
    assert!(matches!(&outcome, Err(Error::Server(error)) if error.code == "57014"), "{outcome:?}");
    connection.set_timeout(None);
    assert_eq!(value(&mut connection, "SELECT count(*) FROM pg_prepared_statements"), "0");

    refused(&format!("{db} password=wrong"), "check the user name and the password");
    refused(&format!("{db} dbname=absent"), "check the database name");
}
