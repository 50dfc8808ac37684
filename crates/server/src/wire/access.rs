//! The password and the certificate.

use std::fmt::Display;
use std::fs::File;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use datafusion_postgres::pgwire::api::auth::Password;
use datafusion_postgres::pgwire::api::auth::sasl::scram::{
    SCRAM_ITERATIONS, ScramServerAuth, gen_salted_password,
};
use planwright_engine::Error;
use planwright_plan::text::{MOST_PEM_MEBIBYTES, read_bytes};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// By default anyone may connect, without TLS.
#[derive(Default)]
pub struct Access {
    salted: Option<Password>,
    tls: Option<Tls>,
}

pub(super) struct Tls {
    pub config: Arc<ServerConfig>,
    /// Ties a login to the certificate, if its kind of signature allows that.
    pub bound_scram: Option<ScramServerAuth>,
}

impl Access {
    /// Only a salted hash is kept.
    pub fn with_password(self, password: &str) -> Access {
        let salt: [u8; 16] = rand::random();
        let hash = gen_salted_password(password, &salt, SCRAM_ITERATIONS);
        Access { salted: Some(Password::new(Some(salt.to_vec()), hash)), ..self }
    }

    pub fn with_tls(self, certificate: &Path, key: &Path) -> Result<Access, Error> {
        let unusable = |path: &Path, why: &dyn Display| {
            let next = "give a certificate chain and its private key, both as PEM";
            Error::invalid(format!("cannot use {}: {why}", path.display()), next)
        };
        let read = |path| {
            read_bytes(File::open(path), MOST_PEM_MEBIBYTES).map_err(|it| unusable(path, &it.cause))
        };
        let pem = read(certificate)?;
        let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(&pem).map(Result::ok).collect();
        let chain = chain.filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| unusable(certificate, &"it holds no certificate"))?;
        // The parser's own message could quote the key.
        let private = PrivateKeyDer::from_pem_slice(&read(key)?)
            .map_err(|_| unusable(key, &"it holds no unencrypted private key"))?;
        #[allow(deprecated, reason = "only for lacking post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
            .map_err(|error| unusable(key, &error))?;
        let mut scram = ScramServerAuth::new();
        let bound_scram = scram.configure_certificate(&pem).is_ok().then_some(scram);
        Ok(Access { tls: Some(Tls { config: Arc::new(config), bound_scram }), ..self })
    }

    pub(super) fn has_password(&self) -> bool {
        self.salted.is_some()
    }

    pub(super) fn salted_password(&self) -> Option<Password> {
        self.salted.clone()
    }

    pub(super) fn tls(&self) -> Option<&Tls> {
        self.tls.as_ref()
    }
}

pub(super) fn is_loopback(address: &SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}
