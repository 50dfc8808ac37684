//! Certificates and keys, for `serve` and the workers.

use std::fmt::Display;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use planwright_base::text::{MAX_PEM_MEBIBYTES, read_bytes};
use planwright_exec::{Error, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// A server's certificate chain and its key.
pub struct Identity {
    pub config: Arc<ServerConfig>,
    pub(crate) chain_pem: Vec<u8>,
}

impl Identity {
    pub fn read(certificate: &Path, key: &Path) -> Result<Identity> {
        let chain_pem = read(certificate)?;
        let chain = certificates(certificate, &chain_pem)?;
        // The parser's own message could quote the key.
        let private = PrivateKeyDer::from_pem_slice(&read(key)?)
            .map_err(|_| unusable(key, "it holds no unencrypted private key"))?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
            .map_err(|error| unusable(key, error))?;
        Ok(Identity { config: Arc::new(config), chain_pem })
    }
}

/// Trusts the certificates in the file, or else the system's authorities.
pub fn client(authorities: Option<&Path>) -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    match authorities {
        Some(path) => {
            for certificate in certificates(path, &read(path)?)? {
                roots.add(certificate).map_err(|error| unusable(path, error))?;
            }
        }
        None => {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
    }
    // Before version 1.3, two sessions can be made to export the same channel binding.
    let builder = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .map_err(Error::internal)?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

#[allow(deprecated, reason = "only for lacking post-quantum key exchange")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    read_bytes(File::open(path), MAX_PEM_MEBIBYTES).map_err(|it| unusable(path, it.cause))
}

fn certificates(path: &Path, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(|it| it.ok()).collect();
    all.filter(|all| !all.is_empty()).ok_or_else(|| unusable(path, "it holds no certificate"))
}

fn unusable(path: &Path, why: impl Display) -> Error {
    let next = "give certificates and their private key as PEM";
    Error::invalid(format!("cannot use {}: {why}", path.display()), next)
}
