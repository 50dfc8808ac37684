//! Reaches the storage that the environment names, with the credentials that it holds.
//!
//! A folder cannot name the endpoint, or it could have its reader's credentials sent anywhere.

use std::fmt::Display;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;
use std::{env, io};

use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential};
use object_store::{ClientOptions, RetryConfig, StaticCredentialProvider};
use planwright_base::host;
use planwright_types::{Error, Result};
use tokio::runtime::Runtime;
use url::Url;

use super::listing::{BadListing, CheckingConnector};
use crate::file_error;

const KEY: &str = "AWS_ACCESS_KEY_ID";
const SECRET: &str = "AWS_SECRET_ACCESS_KEY";
const TOKEN: &str = "AWS_SESSION_TOKEN";
const ENDPOINT: [&str; 3] = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
const REGION: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];
const RETRIES: usize = 3;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Scans block, on the threads of a runtime that therefore cannot carry the requests.
static REQUESTS: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(2).thread_name("planwright-s3").enable_all().build()
});

pub fn wait<T: Send + 'static>(request: impl Future<Output = T> + Send + 'static) -> Result<T> {
    let (done, result) = mpsc::channel();
    REQUESTS.as_ref().map_err(Error::internal)?.spawn(async move {
        let _ = done.send(request.await);
    });
    result.recv().map_err(Error::internal)
}

pub fn connect(bucket: &str) -> Result<AmazonS3> {
    let (key, secret) = (variable(&[KEY])?, variable(&[SECRET])?);
    if key.is_some() != secret.is_some() {
        let cause = format!("only one of {KEY} and {SECRET} is set");
        return Err(Error::invalid(cause, "set both, or neither for a public bucket"));
    }
    let is_anonymous = key.is_none();
    // Given no credentials at all, `object_store` would ask the instance's metadata address.
    let credentials = AwsCredential {
        key_id: key.unwrap_or_default(),
        secret_key: secret.unwrap_or_default(),
        token: variable(&[TOKEN])?,
    };
    let retry =
        RetryConfig { max_retries: RETRIES, retry_timeout: REQUEST_TIMEOUT, ..Default::default() };
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_credentials(Arc::new(StaticCredentialProvider::new(credentials)))
        .with_skip_signature(is_anonymous)
        .with_client_options(ClientOptions::new().with_timeout(REQUEST_TIMEOUT))
        .with_http_connector(CheckingConnector)
        .with_retry(retry);
    match variable(&REGION)? {
        Some(region) if is_name(&region) => builder = builder.with_region(region),
        Some(_) => {
            return Err(Error::invalid("AWS_REGION is no region", "give one such as us-east-1"));
        }
        None => {}
    }
    if let Some(endpoint) = variable(&ENDPOINT)? {
        let url = Url::parse(&endpoint).ok().filter(|url| {
            ["http", "https"].contains(&url.scheme()) && !endpoint.contains(['@', '?', '#'])
        });
        let url = url.ok_or_else(|| {
            Error::invalid("AWS_ENDPOINT_URL is no endpoint", "give one such as https://HOST:PORT")
        })?;
        if url.host_str().is_some_and(host::is_local) {
            // Only a proxy of its own turns the environment's off, and this one is for no host.
            builder = builder.with_proxy_url(url.clone()).with_proxy_excludes("*,0.0.0.0/0,::/0");
        }
        builder = builder.with_allow_http(url.scheme() == "http").with_endpoint(url);
    }
    builder.build().map_err(|error| failure(format_args!("s3://{bucket}"), &error))
}

/// Of a bucket or a region, which become part of a URL.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

pub fn failure(url: impl Display, error: &object_store::Error) -> Error {
    let mut root: &(dyn std::error::Error + 'static) = error;
    while let Some(source) = root.source() {
        root = source;
    }
    if root.is::<BadListing>() {
        let next = "try again, and check that the storage and any proxy support ListObjectsV2";
        return file_error(format!("cannot read {url}: {root}"), next);
    }
    // The body of a refusal can quote the request, with its session token.
    let message = root.to_string();
    let code = message.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
    let cause = code.or(message.split(['<', '\n']).next()).unwrap_or_default();
    let cause = cause.trim_end_matches([':', ' ']);
    let next = format!("check the location, {KEY}, {SECRET}, AWS_REGION and AWS_ENDPOINT_URL");
    file_error(format!("cannot read {url}: {cause:.200}"), next)
}

/// The first of them that is set.
fn variable(names: &[&str]) -> Result<Option<String>> {
    let set =
        |name: &&str| Some((name.to_string(), env::var_os(name).filter(|it| !it.is_empty())?));
    let Some((name, value)) = names.iter().find_map(set) else { return Ok(None) };
    let value =
        value.into_string().ok().filter(|it| it.bytes().all(|byte| byte.is_ascii_graphic()));
    let cause = format!("{name} holds white space or a character that is not ASCII");
    value.map(Some).ok_or_else(|| Error::invalid(cause, "correct it"))
}
