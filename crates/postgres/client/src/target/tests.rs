use super::*;

fn parse_with(db: &str, variables: &[(&str, &str)]) -> Result<Target, Problem> {
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Target::parse_in(db, &Environment { variables, home: None, user: Some("os".into()) })
}

fn parse(db: &str) -> Result<Target, Problem> {
    parse_with(db, &[])
}

fn summary(target: Result<Target, Problem>) -> String {
    let Target { hosts, user, password, dbname, .. } = target.unwrap();
    let hosts: Vec<String> = hosts.iter().map(Host::to_string).collect();
    format!("{}|{user}|{}|{dbname}", hosts.join(","), password.unwrap_or_default())
}

#[test]
fn urls_and_keyword_pairs_are_read() {
    for (db, expected) in [
        ("postgres://db", "db:5432|os||os"),
        ("postgresql://m%40e:p%2F%25+@db:1/my%20app\n", "db:1|m@e|p/%+|my app"),
        ("postgres://me:p@s#s?w: d@db/app", "db:5432|me|p@s#s?w: d|app"),
        ("postgres://[::1]:1,b,[fe80::1%25eth0]/app", "[::1]:1,b:5432,[fe80::1%eth0]:5432|os||app"),
        ("postgres:///app?host=/run/pg&port=1", "/run/pg:1|os||app"),
        ("postgres://%2Frun%2Fpg/app", "/run/pg:5432|os||app"),
        ("postgres://a@db:1?user=me@x&password=p@q&dbname=app", "db:1|me@x|p@q|app"),
        (r"host = a,b port=1 password='it\'s a \\' dbname=my\ app", r"a:1,b:1|os|it's a \|my app"),
        ("host=db hostaddr=10.0.0.1 user='' client_encoding=LATIN1", "10.0.0.1:5432|os||os"),
    ] {
        assert_eq!(summary(parse(db)), expected, "{db}");
    }
}

#[test]
fn the_string_beats_the_service_file_which_beats_the_variables() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pg_service.conf");
    let text = "\u{feff}[prod2]\nhost=no\n[prod]\r\n# note\nhost=filed\nport=2\n[bad]\npassword s3";
    std::fs::write(&file, text).unwrap();
    let variables = [
        ("PGSYSCONFDIR", folder.path().to_str().unwrap()),
        ("PGHOST", "set"),
        ("PGUSER", "me"),
        ("PGPASSWORD", "pw"),
    ];
    assert_eq!(summary(parse_with("", &variables)), "set:5432|me|pw|me");
    assert_eq!(summary(parse_with("my app", &variables)), "set:5432|me|pw|my app");
    assert_eq!(summary(parse_with("service=prod port=3 user=''", &variables)), "filed:3|os|pw|os");
    let named = [("PGSERVICEFILE", file.to_str().unwrap()), ("PGSERVICE", "prod")];
    assert_eq!(summary(parse_with("app", &named)), "filed:2|os||app");
    let given = format!("service=prod servicefile='{}'", file.display());
    assert_eq!(summary(parse_with(&given, &[("PGSERVICEFILE", "/absent")])), "filed:2|os||os");

    let cause = |db| parse_with(db, &variables).unwrap_err().cause;
    assert!(cause("service=bad").ends_with(":8: this line is not a connection setting"));
    assert!(cause("service=pro").contains("not defined"));
}

#[test]
fn the_default_host_is_the_first_folder_with_a_socket() {
    for (present, folder) in [
        (&["/tmp"][..], "/tmp"),
        (&["/tmp", "/var"], "/var/run/postgresql"),
        (&[], "/var/run/postgresql"),
    ] {
        let exists = |path: &Path| present.iter().any(|folder| path.starts_with(folder));
        let hosts = hosts::list(&Settings::default(), exists).unwrap();
        assert_eq!(
            hosts,
            [Host { name: None, endpoint: Endpoint::Folder(folder.into()), port: 5432 }]
        );
        assert_eq!(hosts[0].name_in_passfile(), "localhost");
    }
}

#[test]
fn every_way_to_ask_for_tls_is_heard() {
    let mode = |db, variables| parse_with(db, variables).unwrap().tls.mode;
    assert_eq!(mode("", &[]), SslMode::Prefer);
    assert_eq!(mode("postgres://db?ssl=true", &[]), SslMode::Require);
    assert_eq!(mode("requiressl=1", &[]), SslMode::Require);
    assert_eq!(mode("", &[("PGREQUIRESSL", "1")]), SslMode::Require);
    assert_eq!(mode("", &[("PGREQUIRESSL", "1"), ("PGSSLMODE", "verify-ca")]), SslMode::VerifyCa);
    assert_eq!(mode("sslrootcert=system", &[]), SslMode::VerifyFull);
}

#[test]
fn what_cannot_be_followed_is_refused() {
    for (db, words) in [
        ("sslmod=require", "\"sslmod\" is not"),
        ("postgres://db?pgbouncer=true", "\"pgbouncer\" is not"),
        ("sslmode=verify", "sslmode has a value"),
        ("gssencmode=require", "gssencmode"),
        ("sslcertmode=require", "sslcertmode"),
        ("requirepeer=postgres", "requirepeer"),
        ("replication=database", "replication"),
        ("sslrootcert=system sslmode=require", "proves nothing"),
        ("sslnegotiation=direct", "cannot fall back"),
        ("ssl_max_protocol_version=TLSv1.1", "no usable TLS version"),
        ("require_auth=md5,!none", "require_auth"),
        ("require_auth=!md5,none", "require_auth"),
        ("connect_timeout=5s", "whole number"),
        ("host=a,b,c port=1,2", "differ in length"),
        ("hostaddr=db", "not an IP address"),
        ("port=65536", "port"),
        ("postgres://me:secret/app", "the port is not a number"),
        ("postgres://[::1/app", "IPv6"),
        ("postgres://db/a%00", "NUL"),
    ] {
        let problem = parse(db).unwrap_err();
        assert!(problem.cause.contains(words), "{db}: {problem}");
    }
}

#[test]
fn no_piece_of_a_password_is_shown_however_it_is_written() {
    let templates = [
        "postgres://me:PW@db/app",
        "postgres://me:PW@db:1?sslmode=require",
        "postgres://me:PW@",
        "postgres://db/app?password=PW",
        "postgres://db/app?pasword=PW",
        "postgres://db/app&password=PW",
        "postgres://db/app?user=me?password=PW",
        "postgres:/me:PW@db/app",
        "mysql://me:PW@db/app?a=b",
        "me:PW@db",
        "host=db password=PW user=me",
        "host=db password='PW",
        "host=db password PW",
        "user= password=PW",
        "host=db;password=PW",
        "dbname=postgres://me:PW@db/app",
    ];
    let separators = ["", "@", "/", "#", "%", " ", "?", ":", "&", "'", "\\", "=", ",", "[", "é"];
    for template in templates {
        for (a, b) in itertools::iproduct!(separators, separators) {
            let db = template.replace("PW", &format!("zq{a}zq{b}zq"));
            let shown = format!("{:?}", parse(&db));
            assert!(!shown.contains("zq"), "{db} shows {shown}");
        }
    }
}

#[test]
fn a_service_file_is_read_however_it_is_saved_and_up_to_a_limit() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let with = |path: &str| parse_with("service=prod", &[("PGSERVICEFILE", path)]);
    let clean = "[prod]\nhost=db\nuser=zoë\n";
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    for form in [
        clean.replace('\n', "\r").into_bytes(),
        clean.chars().map(|it| it as u8).collect(),
        utf16(&format!("\u{feff}{clean}")),
    ] {
        std::fs::write(&file, form).unwrap();
        assert_eq!(summary(with(file.path().to_str().unwrap())), "db:5432|zoë||zoë");
    }
    std::fs::write(&file, utf16(clean)).unwrap();
    assert!(with(file.path().to_str().unwrap()).unwrap_err().cause.contains("byte order mark"));
    assert!(with("/dev/zero").unwrap_err().cause.contains("limit of 16 MiB"));
}

proptest::proptest! {
    #![proptest_config(planwright_testbed::seeded(300))]
    #[test]
    fn any_connection_string_is_read_or_refused(
        db in r"(postgres://)?(host=|port=|user=|sslmode=|%2F|::1|[aé1 '\\%@:/?&=,\[\]]){0,14}",
    ) {
        if let Ok(target) = parse(&db) {
            proptest::prop_assert!(!target.hosts.is_empty() && !target.user.is_empty());
        }
    }

    #[test]
    fn a_password_reads_back_from_both_forms(password in r"[aé '\\%@:/?&=#\n]{1,8}") {
        let quoted = password.replace('\\', r"\\").replace('\'', r"\'");
        let encoded: String = password.bytes().map(|byte| format!("%{byte:02X}")).collect();
        for db in [format!("password='{quoted}' host=db"), format!("postgres://os:{encoded}@db")] {
            proptest::prop_assert_eq!(summary(parse(&db)), format!("db:5432|os|{password}|os"));
        }
    }
}
