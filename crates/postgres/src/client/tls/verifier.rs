//! Tells rustls whether to believe the server, to the degree that `sslmode` asks for.

use std::sync::Arc;

use planwright_plan::problem::Problem;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::chain::Trust;
use super::names;

/// With neither `trust` nor `host_name`, the server still has to hold its certificate's key.
/// Channel binding relies on that.
#[derive(Debug)]
pub struct Verifier {
    pub trust: Option<Trust>,
    pub host_name: Option<String>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = parse(server)?;
        let mut trust_common_name = true;
        if let Some(trust) = &self.trust
            && trust.check(&certificate, sent).map_err(rejection)?.constrains_names
        {
            // rustls enforces name constraints, though not on the common name.
            trust_common_name = false;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(trust.self_signed_roots());
            let sent = [sent, &trust.roots].concat();
            rustls::client::verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(server)?,
                &roots,
                &sent,
                now,
                self.algorithms.all,
            )?;
        }
        if let Some(host) = &self.host_name {
            names::check(&certificate, host, trust_common_name).map_err(rejection)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    /// rustls's helper for TLS 1.2 cannot read a v1 certificate.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(server)?;
        let key = &certificate.public_key().subject_public_key.data;
        (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok())
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(server)?;
        let key = certificate.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse<'a>(der: &'a CertificateDer) -> Result<X509Certificate<'a>, Error> {
    Ok(X509Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?.1)
}

fn rejection(problem: Problem) -> Error {
    CertificateError::Other(OtherError(Arc::new(problem))).into()
}
