//! Loads root certificates, revocation lists and the user's own certificate.

use std::fmt::Display;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use planwright_plan::problem::Problem;
use planwright_plan::text::{MOST_PEM_MEBIBYTES, read_bytes};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey};

use super::chain::Trust;
use crate::client::target::{SslMode, TlsSettings};

/// `None` if the server's certificate is not to be checked.
pub fn trust(settings: &TlsSettings) -> Result<Option<Trust>, Problem> {
    let (roots, source) = if settings.system_roots {
        (rustls_native_certs::load_native_certs().certs, "the system's store".to_owned())
    } else if let Some(file) = named_or_present(settings, &settings.roots, "root.crt") {
        (read_pem(&file, "sslrootcert")?, file.display().to_string())
    } else if settings.mode >= SslMode::VerifyCa
        || settings.crl.is_some()
        || settings.crl_folder.is_some()
    {
        return Err(Problem::new(
            "there is no root certificate to check the server's against",
            "put it in ~/.postgresql/root.crt, or set sslrootcert to its file or to system",
        ));
    } else {
        return Ok(None);
    };
    Ok(Some(Trust { roots, source, revocation_lists: revocation_lists(settings)? }))
}

fn revocation_lists(
    settings: &TlsSettings,
) -> Result<Vec<CertificateRevocationListDer<'static>>, Problem> {
    let Some(folder) = &settings.crl_folder else {
        let file = named_or_present(settings, &settings.crl, "root.crl");
        return file.map_or(Ok(Vec::new()), |file| read_pem(&file, "sslcrl"));
    };
    let mut lists =
        settings.crl.as_ref().map_or(Ok(Vec::new()), |file| read_pem(file, "sslcrl"))?;
    for entry in folder.read_dir().map_err(|error| unusable(folder, "sslcrldir", error))? {
        // OpenSSL reads only the links that `openssl rehash` makes: HASH.r0, HASH.r1 and so on.
        let file = entry.map_err(|error| unusable(folder, "sslcrldir", error))?.path();
        let suffix = file.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
        if suffix.is_some_and(|number| number.parse::<u32>().is_ok()) {
            lists.extend(read_pem(&file, "sslcrldir")?);
        }
    }
    if lists.is_empty() {
        return Err(unusable(folder, "sslcrldir", "`openssl rehash` has found no list in it"));
    }
    Ok(lists)
}

pub fn identity(settings: &TlsSettings) -> Result<Option<CertifiedKey>, Problem> {
    let certificate_file = named_or_present(settings, &settings.certificate, "postgresql.crt");
    let Some(certificate_file) = certificate_file.filter(|_| settings.send_certificate) else {
        return Ok(None);
    };
    let chain: Vec<CertificateDer> = read_pem(&certificate_file, "sslcert")?;
    let key_file =
        named_or_present(settings, &settings.key, "postgresql.key").ok_or_else(|| {
            let cause = format!("the certificate {} has no key", certificate_file.display());
            Problem::new(cause, "put it in ~/.postgresql/postgresql.key, or set sslkey")
        })?;
    let key = rustls::crypto::ring::sign::any_supported_type(&read_key(&key_file)?)
        .map_err(|error| unusable(&key_file, "sslkey", error))?;
    if !certifies(&chain[0], key.as_ref()) {
        let fault = format!("it is not the key of {}", certificate_file.display());
        return Err(unusable(&key_file, "sslkey", fault));
    }
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn certifies(certificate: &[u8], key: &dyn SigningKey) -> bool {
    x509_parser::parse_x509_certificate(certificate).is_ok_and(|(_, certificate)| {
        key.public_key().is_none_or(|public| *public == *certificate.public_key().raw)
    })
}

fn read_key(file: &Path) -> Result<PrivateKeyDer<'static>, Problem> {
    let shown = file.display();
    let metadata = file.metadata().map_err(|error| unusable(file, "sslkey", error))?;
    // Root may share a key with a group, for reading.
    if metadata.mode() & if metadata.uid() == 0 { 0o037 } else { 0o077 } != 0 {
        let cause = format!("other users have access to the private key {shown}");
        return Err(Problem::new(cause, format!("run chmod 600 {shown}")));
    }
    let bytes = read(file, "sslkey")?;
    if String::from_utf8_lossy(&bytes).contains("ENCRYPTED") {
        return Err(Problem::new(
            format!("the private key {shown} is encrypted, which planwright does not support"),
            "make a plain copy with `openssl pkey -in KEY -out COPY`, and set sslkey to it",
        ));
    }
    // The parser's own errors may quote the file.
    PrivateKeyDer::from_pem_slice(&bytes)
        .or_else(|_| PrivateKeyDer::try_from(bytes))
        .map_err(|_| unusable(file, "sslkey", "it holds no private key"))
}

fn named_or_present(
    settings: &TlsSettings,
    named: &Option<PathBuf>,
    default: &str,
) -> Option<PathBuf> {
    let default = settings.default_folder.as_ref().map(|folder| folder.join(default));
    named.clone().or(default.filter(|file| file.exists()))
}

/// At least one item.
fn read_pem<T: PemObject>(file: &Path, keyword: &str) -> Result<Vec<T>, Problem> {
    let bytes = read(file, keyword)?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    match T::pem_slice_iter(text).collect::<Result<Vec<T>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(unusable(file, keyword, "it is not a PEM file of the right kind")),
    }
}

fn read(file: &Path, keyword: &str) -> Result<Vec<u8>, Problem> {
    read_bytes(File::open(file), MOST_PEM_MEBIBYTES).map_err(|it| unusable(file, keyword, it.cause))
}

fn unusable(file: &Path, keyword: &str, fault: impl Display) -> Problem {
    Problem::new(
        format!("{} cannot be used as {keyword}: {fault}", file.display()),
        format!("mend it, or change {keyword}"),
    )
}
