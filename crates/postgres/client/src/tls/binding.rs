//! The `tls-server-end-point` data of RFC 5929, which ties a SCRAM login to its TLS channel.

use openssl::asn1::Asn1Object;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::x509::X509Ref;
use x509_parser::signature_algorithm::RsaSsaPssParams;

use crate::wire::Wire;

/// `None` without TLS, and for a signature that names no hash, such as Ed25519.
pub fn certificate_hash(wire: &mut Wire) -> Option<Vec<u8>> {
    let certificate = wire.tls()?.ssl().peer_certificate()?;
    let hash = match certificate.signature_algorithm().object().nid() {
        Nid::RSASSAPSS => hash_of_pss(&certificate)?,
        signature => signature.signature_algorithms()?.digest,
    };
    let hash = if [Nid::MD5, Nid::SHA1].contains(&hash) { Nid::SHA256 } else { hash };
    Some(certificate.digest(MessageDigest::from_nid(hash)?).ok()?.to_vec())
}

/// It is among the signature's parameters, which the `openssl` crate does not give.
fn hash_of_pss(certificate: &X509Ref) -> Option<Nid> {
    let der = certificate.to_der().ok()?;
    let (_, parsed) = x509_parser::parse_x509_certificate(&der).ok()?;
    let parameters = parsed.signature_algorithm.parameters.as_ref()?;
    let hash = RsaSsaPssParams::try_from(parameters).ok()?.hash_algorithm_oid().to_id_string();
    Some(Asn1Object::from_str(&hash).ok()?.nid())
}
