//! Sound and unsound chains, each shown by a real server to psql and to our client.

use planwright_testbed::program;

use super::certificates::{AUTHORITY, NEW_KEY, TlsServer};
use super::*;

const NAMED: &str = "subjectAltName=DNS:db.test";
const CA: &str = "basicConstraints=critical,CA:TRUE\nkeyUsage=critical,keyCertSign,cRLSign";
const POINT: &str = "URI:http://ca.test/1.crl";
const PAST: [&str; 2] = ["20200101000000Z", "20200102000000Z"];

impl TlsServer {
    /// The server presents `chain`, and the clients trust the file `root`.
    #[track_caller]
    fn both(&self, is_accepted: bool, case: &str, chain: &[&str], root: &str, more: &str) {
        self.serve(chain);
        let db = self
            .db(&format!("sslmode=verify-full sslcertmode=disable sslrootcert=@{root}.crt {more}"));
        let psql = program("psql").args(["-Xw", &db, "-c", ""]).output().unwrap();
        let said = String::from_utf8_lossy(&psql.stderr);
        assert_eq!(psql.status.success(), is_accepted, "psql, {case}: {said}");
        let refusals = ["certificate verify failed", "does not match host name"];
        assert!(is_accepted || refusals.iter().any(|it| said.contains(it)), "psql, {case}: {said}");
        let problem = open(&db).err().map(|error| error.problem.cause);
        assert_eq!(problem.is_none(), is_accepted, "{case}: {problem:?}");
        assert!(
            problem.as_ref().is_none_or(|it| it.contains("certificate")),
            "{case}: {problem:?}"
        );
    }

    /// With these extensions and no others.
    fn root(&self, name: &str, key_options: &str, extensions: &str) {
        std::fs::write(self.path("extensions"), extensions).unwrap();
        self.openssl(&format!(
            "req -new -nodes {key_options} -subj /CN={name} -out {name}.csr -keyout {name}.key"
        ));
        self.openssl(&format!(
            "x509 -req -in {name}.csr -signkey {name}.key -extfile extensions -out {name}.crt"
        ));
    }

    /// Runs `openssl ca` for an issuer that has revoked nothing yet.
    fn as_authority(&self, issuer: &str, actions: &[&str]) {
        let config = format!(
            "[ca]\ndefault_ca=it\n[it]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\n\
             policy=any\n[any]\ncommonName=supplied\n\
             [partial]\nissuingDistributionPoint=critical,@point\n[point]\nfullname={POINT}"
        );
        std::fs::write(self.path("ca.conf"), config).unwrap();
        std::fs::write(self.path("index"), "").unwrap();
        for action in actions {
            self.openssl(&format!(
                "ca -batch -config ca.conf -md sha256 -cert {issuer}.crt -keyfile {issuer}.key {action}"
            ));
        }
    }

    /// Signs the request of the latest `issue` again, for a time that is over.
    fn expire(&self, name: &str, issuer: &str) {
        let [start, end] = PAST;
        let action = format!(
            "-in {name}.csr -out {name}.crt -extfile extensions -startdate {start} -enddate {end}"
        );
        self.as_authority(issuer, &[&action]);
    }
}

#[test]
fn a_servers_own_certificate_is_judged_as_psql_judges_it() {
    let tls = TlsServer::start();
    for (is_accepted, common_name, extensions, more) in [
        (true, "x", NAMED.to_owned(), ""),
        (false, "x", NAMED.to_owned(), "host=o.test"),
        (false, "x", NAMED.to_owned(), "sslrootcert=@stranger.crt"),
        (false, "x", NAMED.to_owned(), "sslrootcert=@leaf.crt"),
        (false, "x", format!("{NAMED}\nextendedKeyUsage=clientAuth"), ""),
        (false, "x", format!("{NAMED}\nnsCertType=client"), ""),
        (false, "x", format!("{NAMED}\n1.2.3.4=critical,ASN1:NULL"), ""),
        (false, "db.test", "subjectAltName=DNS:o.test".to_owned(), ""),
        (true, "x", "subjectAltName=DNS:*.test".to_owned(), ""),
        (true, "x", "subjectAltName=IP:127.0.0.1".to_owned(), "host=127.0.0.1"),
    ] {
        tls.issue("leaf", common_name, "root", &extensions);
        tls.both(is_accepted, &format!("{extensions} {more}"), &["leaf"], "root", more);
    }
    tls.issue("leaf", "x", "root", NAMED);
    tls.expire("leaf", "root");
    tls.both(false, "expired", &["leaf"], "root", "");
}

#[test]
fn an_intermediate_is_judged_as_psql_judges_it() {
    let tls = TlsServer::start();
    let ca = |more: &str| format!("{CA}\n{more}");
    let directory = |name: &str| {
        ca(&format!(
            "nameConstraints=critical,permitted;DNS:test,permitted;dirName:it\n[it]\nCN={name}"
        ))
    };
    let chain = ["leaf", "middle"];
    for (is_accepted, extensions) in [
        (false, "basicConstraints=critical,CA:FALSE".to_owned()),
        (false, "keyUsage=critical,keyCertSign".to_owned()),
        (false, format!("{AUTHORITY}\nkeyUsage=critical,digitalSignature")),
        (false, ca("extendedKeyUsage=clientAuth")),
        (true, ca("nameConstraints=critical,permitted;DNS:test")),
        (false, ca("nameConstraints=critical,permitted;DNS:other")),
        (false, ca("nameConstraints=critical,excluded;DNS:db.test")),
        (true, directory("x")),
        (false, directory("y")),
        (true, ca("policyConstraints=critical,inhibitPolicyMapping:0")),
        (true, ca("inhibitAnyPolicy=critical,0")),
    ] {
        tls.issue("middle", "middle", "root", &extensions);
        tls.issue("leaf", "x", "middle", NAMED);
        tls.both(is_accepted, &extensions, &chain, "root", "");
    }
    tls.both(false, "only the intermediate is trusted", &chain, "middle", "");

    tls.issue("middle", "middle", "root", &ca("nameConstraints=critical,permitted;DNS:other"));
    tls.issue("leaf", "db.test", "middle", "");
    tls.both(false, "the common name is not permitted", &chain, "root", "");
    tls.issue("middle", "middle", "root", &ca("nameConstraints=critical,permitted;DNS:test"));
    for (common_name, extensions) in [("db.test", ""), ("db.other", NAMED)] {
        tls.issue("leaf", common_name, "middle", extensions);
        tls.both(true, "the name that counts is permitted", &chain, "root", "");
    }

    tls.issue("middle", "middle", "root", CA);
    tls.expire("middle", "root");
    tls.issue("leaf", "x", "middle", NAMED);
    tls.both(false, "expired", &chain, "root", "");

    tls.root("short", NEW_KEY, &format!("{AUTHORITY},pathlen:0"));
    tls.issue("middle", "middle", "short", CA);
    tls.issue("leaf", "x", "middle", NAMED);
    tls.both(false, "the path is too long", &chain, "short", "");
}

#[test]
fn a_root_and_its_signature_are_judged_as_psql_judges_them() {
    let tls = TlsServer::start();
    tls.root("bare", NEW_KEY, "keyUsage=critical,keyCertSign");
    tls.issue("leaf", "x", "bare", NAMED);
    tls.both(true, "a root with keyUsage alone", &["leaf"], "bare", "");

    let printable = "[req]\ndistinguished_name=it\nstring_mask=default\n[it]";
    std::fs::write(tls.path("printable.conf"), printable).unwrap();
    tls.openssl(
        "req -config printable.conf -x509 -key root.key -subj /CN=root \
         -addext subjectKeyIdentifier=hash -out twin.crt",
    );
    std::fs::copy(tls.path("root.key"), tls.path("twin.key")).unwrap();
    tls.issue("leaf", "x", "twin", NAMED);
    tls.both(true, "the issuer's name in another string type", &["leaf"], "root", "");

    let identifiers = "subjectKeyIdentifier=hash\nauthorityKeyIdentifier=keyid:always";
    tls.issue("renewed", "root", "root", &format!("{CA}\n{identifiers}"));
    tls.issue("leaf", "x", "renewed", NAMED);
    tls.both(false, "self-issued, but not self-signed", &["leaf"], "renewed", "");

    tls.root("rsa", "-newkey rsa:2048", CA);
    tls.issue("leaf", "x", "rsa", NAMED);
    for salt in ["32", "max"] {
        let padding = format!("-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:{salt}");
        tls.sign("leaf", "rsa", &format!("-extfile extensions -sha384 {padding}"));
        tls.both(true, &padding, &["leaf"], "rsa", "channel_binding=require");
    }

    tls.root("edwards", "-newkey ed25519", CA);
    tls.issue("leaf", "x", "edwards", NAMED);
    tls.both(true, "Ed25519", &["leaf"], "edwards", "channel_binding=disable");
}

#[test]
fn a_revocation_list_is_judged_as_psql_judges_it() {
    let tls = TlsServer::start();
    let list = "-gencrl -crldays 1 -out list.crl";
    let stale = format!("{list} -crl_lastupdate {} -crl_nextupdate {}", PAST[0], PAST[1]);
    let partial = format!("{list} -crlexts partial");
    let pointing = format!("crlDistributionPoints={POINT}");
    tls.root("listed", NEW_KEY, &format!("{CA}\n{pointing}"));
    tls.root("unfit", NEW_KEY, &format!("{AUTHORITY}\nkeyUsage=critical,keyCertSign"));
    for (is_accepted, root, extensions, actions) in [
        (true, "root", "", &[list][..]),
        (false, "root", "", &["-revoke leaf.crt", list]),
        (false, "root", "", &[&stale]),
        (false, "root", "", &[&partial]),
        (true, "listed", &pointing, &[&partial]),
        (false, "unfit", "", &[list]),
    ] {
        tls.issue("leaf", "x", root, &format!("{NAMED}\n{extensions}"));
        tls.as_authority(root, actions);
        tls.both(is_accepted, &format!("{root} {actions:?}"), &["leaf"], root, "sslcrl=@list.crl");
    }

    tls.issue("middle", "middle", "root", CA);
    tls.issue("leaf", "x", "middle", NAMED);
    tls.as_authority("middle", &[list]);
    let read = || std::fs::read_to_string(tls.path("list.crl")).unwrap();
    let own = read();
    for (is_accepted, case, actions, beside) in [
        (true, "each issuer has one", &[list][..], own.as_str()),
        (false, "the intermediate has none", &[list], ""),
        (false, "the intermediate is revoked", &["-revoke middle.crt", list], &own),
    ] {
        tls.as_authority("root", actions);
        std::fs::write(tls.path("all.crl"), read() + beside).unwrap();
        tls.both(is_accepted, case, &["leaf", "middle"], "root", "sslcrl=@all.crl");
    }
}
