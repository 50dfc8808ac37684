//! Turns a fresh socket into a TLS connection. OpenSSL checks the chain, as it does for libpq.

mod binding;
mod channel;
mod files;
mod names;

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use openssl::error::ErrorStack;
use openssl::ssl::{self, Ssl, SslContext, SslMethod, SslVerifyMode};
use openssl::stack::StackRef;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::{X509CheckFlags, X509VerifyParam};
use openssl::x509::{X509, X509NameRef, X509Ref, X509StoreContext, X509StoreContextRef};
use planwright_base::problem::Problem;
use postgres_protocol::message::frontend;

use super::dial::Deadline;
use super::reply::malformed;
use super::target::{Host, SslMode, TlsSettings};
use super::wire::Wire;
pub use binding::certificate_hash;
pub use channel::Channel;

/// With its length in front, as ALPN lists it.
const PROTOCOL: &[u8] = b"\x0apostgresql";
/// OpenSSL's `X509_V_ERR_` codes for a missing issuer, a wrong signature, or an unknown root.
const NO_ROOT: [i32; 6] = [2, 7, 18, 19, 20, 21];

/// Kept after the handshake, because a cancel request needs another.
pub struct Tls {
    context: SslContext,
    /// Where the roots came from, if the chain is checked.
    roots: Option<String>,
    name_to_check: Option<String>,
    name_to_send: Option<String>,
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
    pub fn new(settings: &TlsSettings, host: &Host) -> Result<Tls, Problem> {
        let name_to_check = (settings.mode == SslMode::VerifyFull).then(|| {
            host.name.clone().ok_or_else(|| {
                let next = "give the name on the certificate in host, next to hostaddr";
                Problem::new("sslmode=verify-full has no host name to check", next)
            })
        });
        let configured = || {
            let mut context = SslContext::builder(SslMethod::tls_client())?;
            context.set_min_proto_version(Some(settings.oldest_version))?;
            context.set_max_proto_version(Some(settings.newest_version))?;
            context.set_alpn_protos(PROTOCOL)?;
            Ok::<_, ErrorStack>(context)
        };
        let mut context = configured().map_err(|error| failed(reasons(&error)))?;
        let roots = files::add_trust(&mut context, settings)?;
        files::add_identity(&mut context, settings)?;
        let is_sent = |name: &String| {
            settings.send_name && name.parse::<IpAddr>().is_err() && !name.contains('\0')
        };
        Ok(Tls {
            context: context.build(),
            roots,
            name_to_check: name_to_check.transpose()?,
            name_to_send: host.name.clone().filter(is_sent),
            direct: settings.direct,
        })
    }

    pub fn handshake(&self, wire: &mut Wire, deadline: &Deadline) -> io::Result<()> {
        let fault = Arc::new(OnceLock::new());
        wire.start_tls(self.channel(fault.clone())?);
        loop {
            match wire.tls().map_or(Ok(true), Channel::handshake) {
                Ok(true) => break,
                Ok(false) => deadline.pump(wire)?,
                Err(error) => return Err(fault.get().cloned().map_or(error, io::Error::other)),
            }
        }
        let ssl = wire.tls().ok_or_else(malformed)?.ssl();
        if self.direct && ssl.selected_alpn_protocol() != Some(&PROTOCOL[1..]) {
            return Err(io::Error::new(ErrorKind::InvalidData, "the server is not PostgreSQL"));
        }
        let certificate = ssl.peer_certificate().ok_or_else(malformed)?;
        if let Some((chain, roots)) = ssl.verified_chain().zip(self.roots.as_ref())
            && !names::has_dns_name(&certificate)
            && let Some(problem) = constrain_common_name(&certificate, chain, roots)?
        {
            return Err(io::Error::other(problem));
        }
        match &self.name_to_check {
            Some(host) => names::check(&certificate, host).map_err(io::Error::other),
            None => Ok(()),
        }
    }

    /// `fault` gets what is wrong with the chain. The verdict is OpenSSL's alone.
    fn channel(&self, fault: Arc<OnceLock<Problem>>) -> Result<Channel, ErrorStack> {
        let mut ssl = Ssl::new(&self.context)?;
        if let Some(name) = &self.name_to_send {
            ssl.set_hostname(name)?;
        }
        if let Some(roots) = self.roots.clone() {
            ssl.set_verify_callback(SslVerifyMode::PEER, move |is_sound, chain| {
                if !is_sound {
                    fault.get_or_init(|| chain_problem(chain, &roots));
                }
                is_sound
            });
        }
        Channel::new(ssl)
    }
}

/// libpq falls back on the common name, so an authority's name constraints must hold for it too.
/// From OpenSSL 4 they do only on request, which has to wait until the certificate is known.
fn constrain_common_name(
    leaf: &X509Ref,
    chain: &StackRef<X509>,
    roots: &str,
) -> Result<Option<Problem>, ErrorStack> {
    let (mut store, mut parameters) = (X509StoreBuilder::new()?, X509VerifyParam::new()?);
    parameters.set_hostflags(X509CheckFlags::ALWAYS_CHECK_SUBJECT);
    store.set_param(&parameters)?;
    chain.iter().next_back().map(|root| store.add_cert(root.to_owned())).transpose()?;
    X509StoreContext::new()?.init(&store.build(), leaf, chain, |context| {
        Ok((!context.verify_cert()?).then(|| chain_problem(context, roots)))
    })
}

fn chain_problem(chain: &X509StoreContextRef, roots: &str) -> Problem {
    let (error, certificate) = (chain.error(), chain.current_cert());
    if NO_ROOT.contains(&error.as_raw()) {
        let issuer = certificate.map(|it| shown(it.issuer_name())).unwrap_or_default();
        return Problem::new(
            format!(
                "the server's certificate, issued under \"{issuer}\", does not lead to a root in {roots}"
            ),
            "set sslrootcert to a file with the server's root certificate, and any intermediate \
             one that the server does not send",
        );
    }
    let subject = certificate.map(|it| shown(it.subject_name())).unwrap_or_default();
    Problem::new(
        format!("the certificate \"{subject}\" fails the check: {}", error.error_string()),
        "ask the server's administrator for current certificates and revocation lists, and check \
         this machine's clock",
    )
}

fn shown(name: &X509NameRef) -> String {
    let parts = name.entries().map(|entry| {
        let key = entry.object().nid().short_name().unwrap_or("?");
        format!("{key}={}", entry.data().to_string().unwrap_or_default())
    });
    parts.collect_vec().join(", ")
}

/// The problem in an error of [`Tls::handshake`] or of a later read, if TLS raised it.
pub fn explain(error: &io::Error) -> Option<Problem> {
    let inner = error.get_ref()?;
    if let Some(error) = inner.downcast_ref::<ssl::Error>() {
        return Some(failed(error.ssl_error().map_or_else(|| error.to_string(), reasons)));
    }
    inner.downcast_ref::<Problem>().cloned()
}

/// Without the names of OpenSSL's functions and source files.
fn reasons(errors: &ErrorStack) -> String {
    errors.errors().iter().filter_map(|error| error.reason()).unique().join(": ")
}

fn failed(reason: impl Display) -> Problem {
    Problem::new(
        format!("TLS failed: {reason}"),
        "read the server's log; check sslcert and sslkey, and that the server offers TLS 1.2 or later",
    )
}
