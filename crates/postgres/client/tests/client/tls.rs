//! Each `sslmode`, and each thing that can be wrong with a certificate.

use super::certificates::{AUTHORITY, TlsServer};
use super::*;

const VERIFY_CA: &str = "sslmode=verify-ca sslrootcert=@root.crt";
const VERIFY_FULL: &str = "sslmode=verify-full sslrootcert=@root.crt";
const NAMED: &str = "subjectAltName=DNS:db.test";

fn serving(extensions: &str) -> TlsServer {
    let tls = TlsServer::start();
    tls.issue("server", "db.test", "root", extensions);
    tls.serve(&["server"]);
    tls
}

#[test]
fn the_weak_modes_choose_and_fall_back_as_libpq_does() {
    let tls = serving(NAMED);
    assert_eq!(tls.transport("sslmode=disable"), "plain");
    assert_eq!(tls.transport("sslmode=allow"), "plain");
    tls.accepts("sslmode=prefer");
    assert_eq!(tls.transport("sslmode=prefer sslrootcert=@stranger.crt"), "plain");

    write_hba(&tls.server, "hostssl all postgres 127.0.0.1/32 scram-sha-256");
    reconfigure(&tls.server, "");
    tls.rejects("sslmode=disable", "no encryption");
    tls.accepts("sslmode=allow");
    tls.rejects("sslmode=allow user=other", "SSL encryption; and without TLS");
    tls.rejects("sslmode=prefer sslrootcert=@stranger.crt", "does not lead to a root");
    tls.rejects("sslmode=prefer password=wrong", "password authentication failed");

    write_hba(&tls.server, "hostnossl all postgres 127.0.0.1/32 scram-sha-256");
    reconfigure(&tls.server, "");
    assert_eq!(tls.transport("sslmode=prefer"), "plain");
    tls.rejects("sslmode=require", "pg_hba.conf");
}

#[test]
fn the_strong_modes_check_the_chain_and_then_the_name() {
    let tls = serving("subjectAltName=DNS:*.db.test,IP:127.0.0.1");
    tls.accepts("sslmode=require");
    tls.accepts("sslmode=require sslnegotiation=direct channel_binding=require");
    for mode in ["require", "verify-ca", "verify-full"] {
        let mode = format!("sslmode={mode} host=a.db.test");
        tls.accepts(&format!("{mode} sslrootcert=@root.crt"));
        tls.rejects(&format!("{mode} sslrootcert=@stranger.crt"), "does not lead to a root");
        tls.rejects(&format!("{mode} sslrootcert=@absent.crt"), "cannot be used as sslrootcert");
        tls.rejects(&format!("{mode} sslrootcert=@root.key"), "not a PEM file of the right kind");
    }
    tls.rejects("sslrootcert=system", "the system's store");
    tls.accepts(VERIFY_CA);
    tls.accepts(&format!("{VERIFY_FULL} host=127.0.0.1"));
    // The common name would match, but the alternative names override it.
    tls.rejects(VERIFY_FULL, "is for \"*.db.test, 127.0.0.1\", not \"db.test\"");
    tls.rejects(&format!("{VERIFY_FULL} host=''"), "no host name to check");
}

#[test]
fn the_manuals_certificates_work_in_both_tls_versions() {
    let tls = TlsServer::start();
    tls.issue("v1", "db.test", "root", "");
    tls.self_signed("own", "db.test", "-newkey rsa:2048 -sha512");
    for (server, root) in [("v1", "root"), ("own", "own")] {
        tls.serve(&[server]);
        for version in ["TLSv1.2", "TLSv1.3"] {
            let more = format!(
                "sslmode=verify-full sslrootcert=@{root}.crt channel_binding=require \
                 ssl_min_protocol_version={version} ssl_max_protocol_version={version}"
            );
            assert_eq!(tls.transport(&more), version);
            tls.rejects(&format!("{more} host=other.test"), "is for \"db.test\"");
            tls.rejects(&format!("{more} sslrootcert=@stranger.crt"), "does not lead to a root");
        }
    }
}

#[test]
fn only_an_authority_may_stand_between_the_root_and_the_server() {
    let tls = TlsServer::start();
    for (extensions, fault) in [
        (AUTHORITY.to_owned(), None),
        (format!("{AUTHORITY}\nnameConstraints=critical,permitted;DNS:db.test"), None),
        (
            format!("{AUTHORITY}\nnameConstraints=permitted;DNS:other.test"),
            Some("subtree violation"),
        ),
        (format!("{AUTHORITY}\nkeyUsage=digitalSignature"), Some("invalid CA")),
        ("basicConstraints=CA:FALSE".to_owned(), Some("invalid CA")),
        (String::new(), Some("invalid CA")),
    ] {
        tls.issue("middle", "middle", "root", &extensions);
        tls.issue("server", "db.test", "middle", NAMED);
        tls.serve(&["server", "middle"]);
        match fault {
            None => tls.accepts(VERIFY_FULL),
            Some(words) => tls.rejects(VERIFY_FULL, words),
        }
    }

    tls.issue("upper", "upper", "root", &format!("{AUTHORITY},pathlen:0"));
    tls.issue("lower", "lower", "upper", AUTHORITY);
    tls.issue("server", "db.test", "lower", NAMED);
    tls.serve(&["server", "lower", "upper"]);
    tls.rejects(VERIFY_CA, "\"CN=upper\" fails the check: path length");

    tls.sign("server", "upper", "");
    tls.serve(&["server"]);
    tls.rejects(VERIFY_CA, "does not lead to a root");
    tls.rejects("sslmode=verify-ca sslrootcert=@upper.crt", "does not lead to a root");
    std::fs::write(tls.path("bundle"), tls.concatenate(&["stranger", "upper", "root"])).unwrap();
    tls.accepts("sslmode=verify-full sslrootcert=@bundle");

    tls.sign("server", "stranger", "");
    tls.serve(&["server", "stranger"]);
    tls.rejects(VERIFY_CA, "does not lead to a root");
}

#[test]
fn an_expired_or_unsuitable_certificate_is_rejected() {
    let tls = TlsServer::start();
    for (extensions, fault) in [
        ("extendedKeyUsage=clientAuth", "purpose"),
        ("1.2.3.4=critical,ASN1:NULL", "critical extension"),
    ] {
        tls.issue("server", "db.test", "root", extensions);
        tls.serve(&["server"]);
        tls.rejects(VERIFY_CA, fault);
    }
    tls.sign("server", "root", "-days 0");
    tls.serve(&["server"]);
    wait_until("it expires", || open(&tls.db(VERIFY_CA)).is_err());
    tls.rejects(VERIFY_CA, "has expired");
    tls.accepts("sslmode=require");
}

#[test]
fn revocation_lists_are_heeded() {
    let tls = serving(NAMED);
    std::fs::write(tls.path("ca.conf"), "[ca]\ndefault_ca=it\n[it]\ndatabase=index").unwrap();
    std::fs::write(tls.path("index"), "").unwrap();
    let ca = |name: &str, action: &str| {
        tls.openssl(&format!(
            "ca -config ca.conf -md sha256 -cert {name}.crt -keyfile {name}.key {action}"
        ));
    };
    ca("root", "-gencrl -crldays 1 -out empty.crl");
    ca("stranger", "-gencrl -crldays 1 -out foreign.crl");
    ca("root", "-revoke server.crt");
    std::fs::create_dir(tls.path("lists")).unwrap();
    ca("root", "-gencrl -crldays 1 -out lists/revoked.crl");
    tls.openssl("rehash lists");

    tls.accepts(&format!("{VERIFY_CA} sslcrl=@empty.crl"));
    tls.rejects(&format!("{VERIFY_CA} sslcrl=@lists/revoked.crl"), "certificate revoked");
    tls.rejects(&format!("{VERIFY_CA} sslcrldir=@lists"), "certificate revoked");
    tls.rejects(&format!("{VERIFY_CA} sslcrl=@foreign.crl"), "CRL");
    tls.rejects(&format!("{VERIFY_CA} sslcrl=@absent.crl"), "cannot be used as sslcrl");
}

#[test]
fn a_client_certificate_logs_in() {
    let tls = serving(NAMED);
    tls.install("root.crt", &tls.concatenate(&["root"]));
    write_hba(&tls.server, "hostssl all all 127.0.0.1/32 cert");
    reconfigure(&tls.server, "ALTER SYSTEM SET ssl_ca_file = 'root.crt'");
    tls.issue("me", "postgres", "root", "");
    tls.issue("forged", "postgres", "stranger", "");
    tls.openssl("pkey -in me.key -aes256 -passout pass:secret -out locked.key");

    let mine = "sslmode=require password='' sslcert=@me.crt sslkey=@me.key";
    tls.accepts(mine);
    tls.rejects(&format!("{mine} sslcertmode=disable"), "requires a valid client certificate");
    tls.rejects(&format!("{mine} sslcert=@forged.crt sslkey=@forged.key"), "check sslcert");
    tls.rejects(&format!("{mine} sslkey=@forged.key"), "it is not the key of");
    tls.rejects(&format!("{mine} sslkey=@locked.key"), "is encrypted");
    tls.accepts(&format!("{mine} sslkey=@locked.key sslpassword=secret"));
    chmod(tls.path("me.key").as_ref(), 0o644);
    tls.rejects(mine, "chmod 600");
}

#[test]
fn large_values_and_cancels_pass_through_tls() {
    let tls = serving(NAMED);
    let large = [Some("x".repeat(5_000_000))];
    assert!(open(&tls.db(VERIFY_FULL)).unwrap().query("SELECT $1", &large).unwrap() == [large]);
    queries::interrupt_a_statement(&tls.server, &tls.db(VERIFY_FULL));
}
