//! Where a model is served, and the key to it. Neither the key nor the URL's secrets are ever shown.

use std::sync::Arc;

use planwright_base::problem::Problem;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, ProxyProtocol};

use super::proxy::proxy_for;

pub(super) const KEY_VARIABLES: [&str; 2] = ["PLANWRIGHT_API_KEY", "OPENAI_API_KEY"];
const PATH: &str = "/chat/completions";

#[derive(Clone)]
pub struct Endpoint {
    pub(super) url: String,
    pub(super) key: Option<String>,
    /// The host and port alone.
    pub(super) shown: String,
    pub(super) agent: Agent,
}

impl Endpoint {
    /// Takes the key from the environment.
    pub fn new(url: &str) -> Result<Endpoint, Problem> {
        let keys = KEY_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        let key = keys.map(|key| key.trim().to_owned()).find(|key| !key.is_empty());
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            let next = format!("check {}", KEY_VARIABLES.join(" and "));
            return Err(Problem::new("the API key has a character that no key has", next));
        }
        let (url, shown) = completions_url(url)?;
        let parsed = url.parse().map_err(|_| malformed())?;
        let proxy = proxy_for(&parsed, |name| std::env::var(name).ok())?;
        let uses_tls = url.starts_with("https")
            || proxy.as_ref().is_some_and(|it| it.protocol() == ProxyProtocol::Https);
        // A redirect would carry the statement to a server that the user did not name.
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent = config.proxy(proxy).tls_config(tls(uses_tls)).build().new_agent();
        Ok(Endpoint { url, key, shown, agent })
    }

    /// Servers quote the key or the URL in their errors.
    pub(super) fn without_secrets(&self, text: &str) -> String {
        let query = self.url.split_once('?').map(|(_, query)| query);
        let secrets = self.key.as_deref().into_iter().chain(query).filter(|it| !it.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

fn malformed() -> Problem {
    Problem::new("--model-url is no HTTP URL", "give one like http://localhost:8080/v1")
}

fn completions_url(url: &str) -> Result<(String, String), Problem> {
    let uri: Uri = url.parse().map_err(|_| malformed())?;
    let scheme = uri.scheme_str().filter(|scheme| ["http", "https"].contains(scheme));
    let (scheme, authority) = scheme.zip(uri.authority()).ok_or_else(malformed)?;
    if authority.as_str().contains('@') {
        let next = format!("put the key in {}", KEY_VARIABLES[0]);
        return Err(Problem::new("--model-url holds a user name or password", next));
    }
    let base = match uri.path().trim_end_matches('/') {
        "" => "/v1",
        path => path.strip_suffix(PATH).unwrap_or(path),
    };
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    Ok((format!("{scheme}://{authority}{base}{PATH}{query}"), authority.to_string()))
}

#[allow(deprecated, reason = "only for lacking post-quantum key exchange")]
fn tls(is_used: bool) -> TlsConfig {
    let found = if is_used { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    let roots: Vec<_> = found.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_a_base_or_the_whole_path_will_do() {
        let whole = "http://localhost:8/v1/chat/completions";
        for url in ["http://localhost:8", "http://localhost:8/v1/", whole] {
            assert_eq!(completions_url(url).unwrap(), (whole.to_owned(), "localhost:8".to_owned()));
        }
        let versioned = completions_url("https://localhost/ai?version=2").unwrap().0;
        assert_eq!(versioned, "https://localhost/ai/chat/completions?version=2");
        for url in ["", "localhost:8", "ftp://localhost", "http://me:hunter2@localhost"] {
            assert!(!completions_url(url).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
