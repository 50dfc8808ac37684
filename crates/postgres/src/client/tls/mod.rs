//! Turns a fresh socket into a TLS connection.

mod chain;
mod files;
mod names;
mod verifier;

use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::sync::Arc;

use planwright_plan::problem::Problem;
use postgres_protocol::message::frontend;
use ring::digest;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, ClientConnection};
use x509_parser::oid_registry as oid;
use x509_parser::signature_algorithm::RsaSsaPssParams;

use super::dial::Deadline;
use super::reply::malformed;
use super::target::{Host, SslMode, TlsSettings};
use super::wire::Wire;
use verifier::Verifier;

const PROTOCOL_NAME: &[u8] = b"postgresql";

/// Kept after the handshake, because a cancel request needs another.
pub struct Tls {
    config: Arc<ClientConfig>,
    server_name: ServerName<'static>,
    pub direct: bool,
}

/// Asks the server whether it will speak TLS.
pub fn is_offered(wire: &mut Wire, deadline: &Deadline) -> io::Result<bool> {
    frontend::ssl_request(&mut wire.output);
    loop {
        deadline.pump(wire)?;
        match wire.take_raw() {
            b"" => {}
            b"S" => return Ok(true),
            b"N" => return Ok(false),
            // Anyone on the path could have written this error, so it is not shown.
            [b'E', ..] => return Err(io::Error::other("the server failed before TLS began")),
            // That includes bytes after the S, which must not pass for encrypted ones.
            _ => return Err(malformed()),
        }
    }
}

impl Tls {
    pub fn new(settings: &TlsSettings, host: &Host, ip: IpAddr) -> Result<Tls, Problem> {
        #[allow(deprecated, reason = "only for lacking post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let name_to_check = (settings.mode == SslMode::VerifyFull).then(|| {
            host.name.clone().ok_or_else(|| {
                let next = "give the name on the certificate in host, next to hostaddr";
                Problem::new("sslmode=verify-full has no host name to check", next)
            })
        });
        let verifier = Verifier {
            trust: files::trust(settings)?,
            host_name: name_to_check.transpose()?,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&settings.versions)
            .map_err(|error| explain(&error))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        // `with_client_auth_cert` would refuse the X.509 v1 certificates that the server accepts.
        let mut config = match files::identity(settings)? {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![PROTOCOL_NAME.to_vec()];
        config.enable_sni = settings.send_name;
        config.resumption = rustls::client::Resumption::disabled();
        let name = host.name.clone().and_then(|name| name.try_into().ok());
        let server_name = name.unwrap_or(ip.into());
        Ok(Tls { config: Arc::new(config), server_name, direct: settings.direct })
    }

    pub fn shake_hands(&self, wire: &mut Wire, deadline: &Deadline) -> io::Result<()> {
        let tls = ClientConnection::new(self.config.clone(), self.server_name.clone());
        wire.start_tls(tls.map_err(io::Error::other)?);
        while wire.tls().is_some_and(|tls| tls.is_handshaking()) {
            deadline.pump(wire)?;
        }
        if self.direct && wire.tls().and_then(|tls| tls.alpn_protocol()) != Some(PROTOCOL_NAME) {
            return Err(io::Error::new(ErrorKind::InvalidData, "the server is not PostgreSQL"));
        }
        Ok(())
    }
}

pub fn explain(error: &rustls::Error) -> Problem {
    if let rustls::Error::InvalidCertificate(CertificateError::Other(other)) = error
        && let Some(problem) = other.0.downcast_ref::<Problem>()
    {
        return problem.clone();
    }
    Problem::new(
        format!("TLS failed: {error}"),
        "read the server's log; check sslcert and sslkey, and that the server offers TLS 1.2 or \
         later with an RSA (2048 bits or more), P-256, P-384 or Ed25519 key",
    )
}

/// The `tls-server-end-point` data of RFC 5929, where it is defined for the server's certificate.
pub fn certificate_hash(wire: &Wire) -> Option<Vec<u8>> {
    let der = wire.tls()?.peer_certificates()?.first()?;
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    let signature = &certificate.signature_algorithm;
    let mut hash = signature.algorithm.clone();
    if hash == oid::OID_PKCS1_RSASSAPSS {
        let parameters = RsaSsaPssParams::try_from(signature.parameters.as_ref()?).ok()?;
        hash = parameters.hash_algorithm_oid().to_owned();
    }
    let (algorithm, _) = [
        (
            &digest::SHA256,
            [oid::OID_PKCS1_MD5WITHRSAENC, oid::OID_PKCS1_SHA1WITHRSA, oid::OID_HASH_SHA1],
        ),
        (
            &digest::SHA256,
            [
                oid::OID_PKCS1_SHA256WITHRSA,
                oid::OID_SIG_ECDSA_WITH_SHA256,
                oid::OID_NIST_HASH_SHA256,
            ],
        ),
        (
            &digest::SHA384,
            [
                oid::OID_PKCS1_SHA384WITHRSA,
                oid::OID_SIG_ECDSA_WITH_SHA384,
                oid::OID_NIST_HASH_SHA384,
            ],
        ),
        (
            &digest::SHA512,
            [
                oid::OID_PKCS1_SHA512WITHRSA,
                oid::OID_SIG_ECDSA_WITH_SHA512,
                oid::OID_NIST_HASH_SHA512,
            ],
        ),
    ]
    .into_iter()
    .find(|(_, names)| names.contains(&hash))?;
    Some(digest::digest(algorithm, der).as_ref().to_vec())
}
