//! Checks that a certificate descends from a trusted root.
//!
//! rustls's own check refuses X.509 v1 certificates and servers whose certificate says CA:TRUE.
//! The PostgreSQL manual's recipes make both, and libpq accepts them.

use planwright_plan::problem::Problem;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};
use x509_parser::oid_registry as oid;
use x509_parser::prelude::{
    ASN1Time, CertificateRevocationList, FromDer, ParsedExtension, X509Certificate, X509Version,
};

/// Bounds the work that a server can cause by sending certificates that sign each other.
const MOST_SIGNATURE_CHECKS: u32 = 100;

#[derive(Debug)]
pub struct Trust {
    pub roots: Vec<CertificateDer<'static>>,
    /// Where the roots came from, for messages.
    pub source: String,
    pub revocation_lists: Vec<CertificateRevocationListDer<'static>>,
}

/// What the caller still has to enforce.
pub struct Chain {
    pub constrains_names: bool,
}

struct Search<'a> {
    trust: &'a Trust,
    issuers: &'a [X509Certificate<'a>],
    signature_checks: u32,
    /// Why a chain that did reach a root was no good.
    fault: Option<Problem>,
}

impl Trust {
    pub fn check(
        &self,
        server: &X509Certificate,
        sent: &[CertificateDer],
    ) -> Result<Chain, Problem> {
        let issuers: Vec<X509Certificate> = (self.roots.iter().chain(sent))
            .filter_map(|der| Some(X509Certificate::from_der(der).ok()?.1))
            .collect();
        let mut search =
            Search { trust: self, issuers: &issuers, signature_checks: 0, fault: None };
        search.extend(&[server]).ok_or_else(|| {
            search.fault.unwrap_or_else(|| {
                Problem::new(
                    format!(
                        "the server's certificate, issued by \"{}\", does not lead to a root in {}",
                        server.issuer(),
                        self.source
                    ),
                    "set sslrootcert to a file with the server's root certificate, and any \
                     intermediate one that the server does not send",
                )
            })
        })
    }

    /// As in libpq, an intermediate certificate in the root file is not trusted by itself.
    pub fn self_signed_roots(&self) -> impl Iterator<Item = CertificateDer<'static>> {
        let is_root =
            |der: &[u8]| X509Certificate::from_der(der).is_ok_and(|(_, it)| self.is_root(&it));
        self.roots.iter().filter(move |der| is_root(der)).cloned()
    }

    fn is_root(&self, certificate: &X509Certificate) -> bool {
        certificate.subject().as_raw() == certificate.issuer().as_raw()
            && self.roots.iter().any(|root| **root == *certificate.as_raw())
    }

    /// Each certificate in `path` is signed by the next, and the last is a root.
    fn check_path(&self, path: &[&X509Certificate]) -> Result<Chain, Problem> {
        for (depth, certificate) in path.iter().enumerate() {
            let issuer = path.get(depth + 1);
            check_validity(certificate)
                .and_then(|()| check_extensions(certificate, depth))
                .and_then(|()| check_authority(certificate, depth, issuer.is_none()))
                .and_then(|()| issuer.map_or(Ok(()), |_| check_hash(certificate)))
                .and_then(|()| self.check_revocation(certificate, issuer.unwrap_or(certificate)))
                .map_err(|fault| {
                    Problem::new(
                        format!("the certificate \"{}\" {fault}", certificate.subject()),
                        "ask the server's administrator for current certificates and revocation \
                         lists, and check this machine's clock",
                    )
                })?;
        }
        let constrains = |it: &&X509Certificate| !matches!(it.name_constraints(), Ok(None));
        Ok(Chain { constrains_names: path.iter().skip(1).any(constrains) })
    }

    /// As in libpq, once there is any list, every issuer must have a current one.
    fn check_revocation(
        &self,
        certificate: &X509Certificate,
        issuer: &X509Certificate,
    ) -> Result<(), String> {
        let lists: Vec<CertificateRevocationList> = (self.revocation_lists.iter())
            .filter_map(|der| Some(CertificateRevocationList::from_der(der).ok()?.1))
            .filter(|list| list.issuer().as_raw() == issuer.subject().as_raw())
            .filter(|list| list.verify_signature(issuer.public_key()).is_ok())
            .collect();
        let mut revoked = lists.iter().flat_map(|list| list.iter_revoked_certificates());
        if revoked.any(|entry| *entry.serial() == certificate.serial) {
            return Err("has been revoked".into());
        }
        let now = ASN1Time::now();
        // A critical extension marks a list that covers only some of the issuer's certificates.
        let is_current_and_whole = |list: &CertificateRevocationList| {
            list.last_update() <= now
                && list.next_update().is_none_or(|next| now <= next)
                && !list.extensions().iter().any(|extension| extension.critical)
        };
        if self.revocation_lists.is_empty() || lists.iter().any(is_current_and_whole) {
            return Ok(());
        }
        Err("has no current, complete revocation list from its issuer".into())
    }
}

impl Search<'_> {
    /// Tries every issuer, since a renewed or cross-signed authority has several certificates.
    fn extend(&mut self, path: &[&X509Certificate]) -> Option<Chain> {
        let last = path.last()?;
        if self.trust.is_root(last) {
            return self.trust.check_path(path).map_err(|fault| self.fault = Some(fault)).ok();
        }
        self.issuers.iter().find_map(|issuer| {
            if issuer.subject().as_raw() != last.issuer().as_raw()
                || path.iter().any(|earlier| earlier.as_raw() == issuer.as_raw())
                || self.signature_checks == MOST_SIGNATURE_CHECKS
            {
                return None;
            }
            self.signature_checks += 1;
            last.verify_signature(Some(issuer.public_key())).ok()?;
            self.extend(&[path, &[issuer]].concat())
        })
    }
}

fn check_validity(certificate: &X509Certificate) -> Result<(), String> {
    match certificate.validity() {
        validity if validity.is_valid() => Ok(()),
        validity => {
            Err(format!("is valid only from {} to {}", validity.not_before, validity.not_after))
        }
    }
}

fn check_hash(certificate: &X509Certificate) -> Result<(), String> {
    let sha1 = [oid::OID_PKCS1_SHA1WITHRSA, oid::OID_SHA1_WITH_RSA];
    if sha1.contains(&certificate.signature_algorithm.algorithm) {
        return Err("is signed with SHA-1, which can be forged".into());
    }
    Ok(())
}

fn check_authority(
    certificate: &X509Certificate,
    depth: usize,
    is_root: bool,
) -> Result<(), String> {
    let is_v1_root = is_root && certificate.version() == X509Version::V1;
    if depth == 0 || certificate.is_ca() || is_v1_root {
        return Ok(());
    }
    Err("has signed another, but is not a certificate authority".into())
}

/// `depth` is 0 for the server's own certificate.
fn check_extensions(certificate: &X509Certificate, depth: usize) -> Result<(), String> {
    let forbidding = certificate.extensions().iter().find(|extension| {
        let allows = match extension.parsed_extension() {
            ParsedExtension::BasicConstraints(basic) => {
                let authorities_below = depth.saturating_sub(1);
                basic.path_len_constraint.is_none_or(|most| authorities_below <= most as usize)
            }
            ParsedExtension::KeyUsage(usage) if depth > 0 => usage.key_cert_sign(),
            ParsedExtension::KeyUsage(usage) => {
                usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()
            }
            ParsedExtension::ExtendedKeyUsage(usage) => usage.server_auth,
            ParsedExtension::SubjectAlternativeName(_)
            | ParsedExtension::NameConstraints(_)
            | ParsedExtension::CertificatePolicies(_) => true,
            ParsedExtension::ParseError { .. } if restricts_use(&extension.oid) => false,
            _ => !extension.critical,
        };
        !allows
    });
    match forbidding {
        Some(extension) => {
            Err(format!("has an extension ({}) that rules out this use", extension.oid))
        }
        None => Ok(()),
    }
}

fn restricts_use(extension: &oid::Oid) -> bool {
    [
        oid::OID_X509_EXT_BASIC_CONSTRAINTS,
        oid::OID_X509_EXT_KEY_USAGE,
        oid::OID_X509_EXT_EXTENDED_KEY_USAGE,
    ]
    .contains(extension)
}
