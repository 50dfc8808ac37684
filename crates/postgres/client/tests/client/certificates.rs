//! A server with TLS, and certificates for it from the `openssl` program.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::*;

pub const AUTHORITY: &str = "basicConstraints=critical,CA:TRUE";
pub const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";

pub struct TlsServer {
    pub server: Server,
    folder: tempfile::TempDir,
}

impl TlsServer {
    /// Starts with two roots, `root` and `stranger`.
    pub fn start() -> TlsServer {
        let tls = TlsServer { server: Server::start(&[]), folder: tempfile::tempdir().unwrap() };
        tls.self_signed("root", "root", NEW_KEY);
        tls.self_signed("stranger", "root", NEW_KEY);
        tls
    }

    pub fn path(&self, file: &str) -> String {
        self.folder.path().join(file).display().to_string()
    }

    pub fn openssl(&self, arguments: &str) {
        let mut command = Command::new("openssl");
        let output =
            command.args(arguments.split_whitespace()).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// The manual's recipe, which gives CA:TRUE and no alternative name.
    pub fn self_signed(&self, name: &str, common_name: &str, key_options: &str) {
        self.openssl(&format!(
            "req -new -x509 -days 2 -nodes -text {key_options} -subj /CN={common_name} \
             -out {name}.crt -keyout {name}.key"
        ));
    }

    /// Without extensions, OpenSSL before 3.2 makes an X.509 v1 certificate.
    pub fn issue(&self, name: &str, common_name: &str, issuer: &str, extensions: &str) {
        self.openssl(&format!(
            "req -new -nodes {NEW_KEY} -subj /CN={common_name} -out {name}.csr -keyout {name}.key"
        ));
        std::fs::write(self.path("extensions"), extensions).unwrap();
        self.sign(name, issuer, if extensions.is_empty() { "" } else { "-extfile extensions" });
    }

    pub fn sign(&self, name: &str, issuer: &str, options: &str) {
        self.openssl(&format!(
            "x509 -req -in {name}.csr -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial \
             -out {name}.crt {options}"
        ));
    }

    pub fn concatenate(&self, names: &[&str]) -> String {
        let read = |name| std::fs::read_to_string(self.path(&format!("{name}.crt"))).unwrap();
        names.iter().map(read).collect()
    }

    /// Has the server present `chain`, its own certificate first.
    pub fn serve(&self, chain: &[&str]) {
        let key = std::fs::read_to_string(self.path(&format!("{}.key", chain[0]))).unwrap();
        self.install("server.crt", &self.concatenate(chain));
        self.install("server.key", &key);
        reconfigure(&self.server, "ALTER SYSTEM SET ssl = on");
    }

    pub fn install(&self, name: &str, text: &str) {
        let data = self.server.folder.join("data");
        let file = data.join(name);
        std::fs::write(&file, text).unwrap();
        std::os::unix::fs::chown(&file, Some(data.metadata().unwrap().uid()), None).unwrap();
        chmod(&file, 0o600);
    }

    /// Connects to the server as `db.test`. In `more`, `@` stands for the certificates' folder.
    pub fn db(&self, more: &str) -> String {
        let more = more.replace('@', &self.path(""));
        tcp(&self.server, &format!("host=db.test hostaddr=127.0.0.1 {more}"))
    }

    /// The TLS version in use, or `plain`.
    #[track_caller]
    pub fn transport(&self, more: &str) -> String {
        let sql = "SELECT coalesce(version, 'plain') FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        value(&mut open(&self.db(more)).unwrap(), sql)
    }

    #[track_caller]
    pub fn accepts(&self, more: &str) {
        assert_eq!(self.transport(more), "TLSv1.3");
    }

    #[track_caller]
    pub fn rejects(&self, more: &str, words: &str) {
        refused(&self.db(more), words);
    }
}
