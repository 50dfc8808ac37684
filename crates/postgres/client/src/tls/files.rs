//! Loads root certificates, revocation lists and the user's own certificate.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslContextBuilder, SslFiletype};
use openssl::x509::X509;
use openssl::x509::store::X509Lookup;
use openssl::x509::verify::X509VerifyFlags;
use planwright_base::problem::Problem;
use planwright_base::text::{MAX_PEM_MEBIBYTES, read_bytes};

use super::reasons;
use crate::target::{SslMode, TlsSettings};

/// Gives where the roots came from, or `None` if the server's certificate is not to be checked.
pub fn add_trust(
    context: &mut SslContextBuilder,
    settings: &TlsSettings,
) -> Result<Option<String>, Problem> {
    let source = if settings.system_roots {
        // The OpenSSL that is built in does not know where this system keeps them.
        for der in rustls_native_certs::load_native_certs().certs {
            // One that cannot be read is not trusted.
            let _ = X509::from_der(&der).and_then(|it| context.cert_store_mut().add_cert(it));
        }
        "the system's store".to_owned()
    } else if let Some(file) = named_or_present(settings, &settings.roots, "root.crt") {
        load_pem(&file, "sslrootcert", |file| context.set_ca_file(file))?;
        file.display().to_string()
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
    let store = context.cert_store_mut();
    for (file, keyword) in revocation_lists(settings)? {
        load_pem(&file, keyword, |file| {
            store.add_lookup(X509Lookup::file())?.load_crl_file(file, SslFiletype::PEM)?;
            store.set_flags(X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL)
        })?;
    }
    Ok(Some(source))
}

/// Each file with the keyword that names it.
fn revocation_lists(settings: &TlsSettings) -> Result<Vec<(PathBuf, &'static str)>, Problem> {
    let Some(folder) = &settings.crl_folder else {
        let file = named_or_present(settings, &settings.crl, "root.crl");
        return Ok(file.map(|file| (file, "sslcrl")).into_iter().collect());
    };
    let mut lists: Vec<_> = settings.crl.iter().map(|file| (file.clone(), "sslcrl")).collect();
    for entry in folder.read_dir().map_err(|error| unusable(folder, "sslcrldir", error))? {
        // libpq reads only the links that `openssl rehash` makes: HASH.r0, HASH.r1 and so on.
        let file = entry.map_err(|error| unusable(folder, "sslcrldir", error))?.path();
        let suffix = file.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
        if suffix.is_some_and(|number| number.parse::<u32>().is_ok()) {
            lists.push((file, "sslcrldir"));
        }
    }
    if lists.is_empty() {
        return Err(unusable(folder, "sslcrldir", "`openssl rehash` has found no list in it"));
    }
    Ok(lists)
}

pub fn add_identity(
    context: &mut SslContextBuilder,
    settings: &TlsSettings,
) -> Result<(), Problem> {
    let certificate_file = named_or_present(settings, &settings.certificate, "postgresql.crt");
    let Some(certificate_file) = certificate_file.filter(|_| settings.send_certificate) else {
        return Ok(());
    };
    load_pem(&certificate_file, "sslcert", |file| context.set_certificate_chain_file(file))?;
    let key_file =
        named_or_present(settings, &settings.key, "postgresql.key").ok_or_else(|| {
            let cause = format!("the certificate {} has no key", certificate_file.display());
            Problem::new(cause, "put it in ~/.postgresql/postgresql.key, or set sslkey")
        })?;
    let key = read_key(&key_file, settings.key_password.as_deref().unwrap_or_default())?;
    context.set_private_key(&key).and_then(|()| context.check_private_key()).map_err(|_| {
        let fault = format!("it is not the key of {}", certificate_file.display());
        unusable(&key_file, "sslkey", fault)
    })
}

fn read_key(file: &Path, password: &str) -> Result<PKey<Private>, Problem> {
    let shown = file.display();
    let metadata = file.metadata().map_err(|error| unusable(file, "sslkey", error))?;
    // Root may share a key with a group, for reading.
    if metadata.mode() & if metadata.uid() == 0 { 0o037 } else { 0o077 } != 0 {
        let cause = format!("other users have access to the private key {shown}");
        return Err(Problem::new(cause, format!("run chmod 600 {shown}")));
    }
    let bytes = read(file, "sslkey")?;
    // Without a callback, OpenSSL would ask at the terminal.
    let give_password = |mut buffer: &mut [u8]| Ok(buffer.write(password.as_bytes()).unwrap_or(0));
    let key = PKey::private_key_from_pem_callback(&bytes, give_password);
    key.or_else(|_| PKey::private_key_from_der(&bytes)).map_err(|_| {
        if String::from_utf8_lossy(&bytes).contains("ENCRYPTED") {
            let cause = format!("the private key {shown} is encrypted");
            return Problem::new(cause, "give its password in sslpassword");
        }
        unusable(file, "sslkey", "it holds no private key")
    })
}

fn named_or_present(
    settings: &TlsSettings,
    named: &Option<PathBuf>,
    default: &str,
) -> Option<PathBuf> {
    let default = settings.default_folder.as_ref().map(|folder| folder.join(default));
    named.clone().or(default.filter(|file| file.exists()))
}

fn load_pem(
    file: &Path,
    keyword: &str,
    load: impl FnOnce(&str) -> Result<(), ErrorStack>,
) -> Result<(), Problem> {
    // OpenSSL would read an endless file for ever, and does not say why it cannot open one. A pipe
    // can be read only once.
    if !file.metadata().is_ok_and(|it| it.file_type().is_fifo()) {
        read(file, keyword)?;
    }
    let name = file.to_str().ok_or_else(|| unusable(file, keyword, "its name is not UTF-8"))?;
    load(name).map_err(|errors| {
        let fault = format!("it is not a PEM file of the right kind ({})", reasons(&errors));
        unusable(file, keyword, fault)
    })
}

fn read(file: &Path, keyword: &str) -> Result<Vec<u8>, Problem> {
    read_bytes(File::open(file), MAX_PEM_MEBIBYTES).map_err(|it| unusable(file, keyword, it.cause))
}

fn unusable(file: &Path, keyword: &str, fault: impl Display) -> Problem {
    Problem::new(
        format!("{} cannot be used as {keyword}: {fault}", file.display()),
        format!("mend it, or change {keyword}"),
    )
}
