//! The `tls-server-end-point` data of RFC 5929, which ties a SCRAM login to its TLS channel.

use openssl::asn1::Asn1Object;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::x509::X509Ref;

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

/// It is among the signature's parameters, which the `openssl` crate gives only in print. They are
/// printed before any text that the certificate's author chose.
fn hash_of_pss(certificate: &X509Ref) -> Option<Nid> {
    let printed = certificate.to_text().ok()?;
    let printed = String::from_utf8_lossy(&printed);
    let hash = printed.split_once("Hash Algorithm:")?.1.split_whitespace().next()?;
    Some(Asn1Object::from_str(hash).ok()?.nid())
}
