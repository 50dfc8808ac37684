//! Finding a server and logging in.

use super::*;

#[test]
fn a_socket_needs_no_password_and_no_tls() {
    let server = Server::shared();
    let mut connection = open(&format!("{}&sslmode=require", socket(server))).unwrap();
    let address = format!("{}:{}/postgres", server.folder.display(), server.port);
    assert_eq!(connection.address(), address);
    assert_eq!(value(&mut connection, "SHOW application_name"), "planwright");
    refused(&format!("{}&require_auth=!none", socket(server)), "method is none");
}

#[test]
fn options_reach_the_server_but_cannot_change_the_encoding() {
    let more = "application_name=mine options='-c work_mem=7MB -c client_encoding=LATIN1'";
    let mut connection = open(&tcp(Server::shared(), more)).unwrap();
    for (name, shown) in
        [("application_name", "mine"), ("work_mem", "7MB"), ("client_encoding", "UTF8")]
    {
        assert_eq!(value(&mut connection, &format!("SHOW {name}")), shown);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let server = Server::shared();
    let wrong = refused(&tcp(server, "password=hunter2"), "password authentication failed");
    assert!(!wrong.needs_password && !wrong.transient && !format!("{wrong:?}").contains("hunter2"));
    refused(&tcp(server, "dbname=absent"), "does not exist; check the database name");
    refused(&tcp(server, "sslmode=require"), "does not offer TLS");
    refused(&tcp(server, "channel_binding=require"), "cannot be bound");
    let empty = tempfile::tempdir().unwrap();
    assert!(refused(&format!("host={}", empty.path().display()), "is running").transient);
}

#[test]
fn the_password_comes_from_a_private_file_or_a_prompt() {
    let server = Server::shared();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pgpass");
    let db = tcp(server, &format!("password='' passfile={}", file.display()));
    assert!(refused(&db, "set PGPASSWORD").needs_password);
    let prompted = Target::parse(&db).unwrap().with_password(server.password.clone());
    assert!(Connection::open(&prompted, Arc::default()).is_ok());

    let Server { port, password, .. } = server;
    std::fs::write(&file, format!("127.0.0.1:{port}:postgres:*:{password}\r\n*:*:*:*:no")).unwrap();
    chmod(&file, 0o644);
    assert!(refused(&db, "chmod 600").needs_password);
    chmod(&file, 0o600);
    assert!(open(&db).is_ok());
    refused(&format!("{db} dbname=template1"), &format!("the password in {}", file.display()));
}

#[test]
fn each_password_method_works_unless_require_auth_forbids_it() {
    let server = Server::start(&[]);
    write_hba(
        &server,
        "host all by_md5 127.0.0.1/32 md5
         host all by_password 127.0.0.1/32 password
         host all by_gss 127.0.0.1/32 gss
         host all all 127.0.0.1/32 scram-sha-256",
    );
    reconfigure(
        &server,
        r#"CREATE USER "by_scram-sha-256" PASSWORD 'p@ /#%é'; CREATE USER by_password PASSWORD 'p@ /#%é';
           CREATE USER crowded PASSWORD 'x' CONNECTION LIMIT 0;
           SET password_encryption = md5; CREATE USER by_md5 PASSWORD 'p@ /#%é'"#,
    );
    for method in ["md5", "password", "scram-sha-256"] {
        let port = server.port;
        let url =
            format!("postgres://by_{method}:p%40%20%2F%23%25%C3%A9@127.0.0.1:{port}/postgres");
        let mut connection = open(&format!("{url}?require_auth={method}")).unwrap();
        assert_eq!(value(&mut connection, "SELECT user"), format!("by_{method}"));
        refused(&format!("{url}?require_auth=!{method}"), "require_auth forbids it");
        refused(&format!("{url}?password=wrong"), "password authentication failed");
    }
    refused(&tcp(&server, "user=by_gss"), "GSSAPI");
    assert!(refused(&tcp(&server, "user=crowded password=x"), "too many connections").transient);
}

#[test]
fn hosts_are_tried_in_turn_until_one_is_of_the_wanted_kind() {
    let (writable, read_only) = (Server::shared(), Server::start(&[]));
    reconfigure(&read_only, "ALTER SYSTEM SET default_transaction_read_only = on");
    let empty = tempfile::tempdir().unwrap();
    let hosts = format!(
        "host={},{},localhost hostaddr=,,127.0.0.1 port=1,{},{}",
        empty.path().display(),
        read_only.folder.display(),
        read_only.port,
        writable.port
    );
    let db = |kind| tcp(writable, &format!("{hosts} target_session_attrs={kind}"));
    for (kind, server) in [
        ("any", &read_only),
        ("read-only", &read_only),
        ("primary", &read_only),
        ("prefer-standby", &read_only),
        ("read-write", writable),
    ] {
        let connection = open(&db(kind)).unwrap();
        assert!(connection.address().ends_with(&format!(":{}/postgres", server.port)), "{kind}");
    }
    refused(&db("standby"), "the server is not a standby");
}
