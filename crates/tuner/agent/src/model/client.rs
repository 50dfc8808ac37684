//! Asks an OpenAI-compatible server for the next message, and asks again while that may help.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use planwright_base::cut_to;
use planwright_base::problem::Problem;
use serde_json::{Value, json};

use self::ApiError::{Rollout, Server};
use super::Settings;
use super::endpoint::{Endpoint, KEY_VARIABLES};
use crate::chat::Message;
use crate::tools::Tool;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(20);
const RATE_LIMIT_TRIES: u32 = 9;
const ERROR_TRIES: u32 = 5;
const TIMEOUT_TRIES: u32 = 3;
const MAX_REPLY_BYTES: u64 = 8 << 20;
/// For a server that reports no usage.
const BYTES_PER_TOKEN: usize = 4;

pub(super) struct Client {
    pub settings: Settings,
    interrupt: Arc<AtomicBool>,
    /// OpenAI's newer models refuse the name that all other servers know.
    limit_field: &'static str,
}

pub(super) struct Completion {
    pub message: Value,
    pub was_cut_off: bool,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
}

pub(super) enum ApiError {
    /// Another conversation may fare better.
    Rollout(Problem),
    /// None will.
    Server(Problem),
    OutOfTime,
    Interrupted,
}

/// [`Rollout`] or [`Server`].
type ErrorKind = fn(Problem) -> ApiError;

struct FailedTry {
    error: ApiError,
    max_tries: u32,
    /// What the server asked for.
    pause: Option<Duration>,
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

impl Client {
    pub fn new(settings: Settings, interrupt: Arc<AtomicBool>) -> Client {
        Client { settings, interrupt, limit_field: "max_tokens" }
    }

    pub fn complete(
        &mut self,
        messages: &[Message],
        tools: &[Tool],
        max_tokens: u64,
        deadline: Instant,
    ) -> Result<Completion, ApiError> {
        let tools: Vec<Value> = tools.iter().map(|tool| tool.definition()).collect();
        let mut tries = 0;
        loop {
            let mut request =
                json!({"model": self.settings.name, "messages": messages, "tools": tools});
            request[self.limit_field] = json!(max_tokens);
            if let Some(temperature) = self.settings.temperature {
                request["temperature"] = json!(temperature);
            }
            let request = request.to_string();
            let failed = match self.post(request.clone(), deadline)? {
                Ok(response) if response.status == 200 => match self.read(&response, &request) {
                    Ok(completion) => return Ok(completion),
                    Err(failed) => failed,
                },
                Ok(response) => self.refused(&response),
                Err(error) => self.failed(&error),
            };
            tries += 1;
            let pause = failed.pause.unwrap_or(FIRST_PAUSE * 2_u32.pow(tries - 1));
            if tries >= failed.max_tries || pause > MAX_PAUSE {
                return Err(failed.error);
            }
            let resume = Instant::now() + pause;
            while Instant::now() < resume {
                self.check_deadline(deadline)?;
                std::thread::sleep(POLL);
            }
        }
    }

    fn check_deadline(&self, deadline: Instant) -> Result<(), ApiError> {
        match self.interrupt.load(Ordering::Relaxed) {
            true => Err(ApiError::Interrupted),
            false if Instant::now() >= deadline => Err(ApiError::OutOfTime),
            false => Ok(()),
        }
    }

    /// On a thread of its own, so that Ctrl-C need not wait for the server.
    fn post(
        &self,
        body: String,
        deadline: Instant,
    ) -> Result<Result<Response, ureq::Error>, ApiError> {
        self.check_deadline(deadline)?;
        let (endpoint, timeout) = (self.settings.endpoint.clone(), self.settings.timeout);
        let (done, response) = mpsc::channel();
        let sending = move || drop(done.send(send(&endpoint, &body, timeout)));
        if let Err(error) = std::thread::Builder::new().spawn(sending) {
            return Ok(Err(error.into()));
        }
        loop {
            match response.recv_timeout(POLL) {
                Ok(response) => return Ok(response),
                Err(RecvTimeoutError::Timeout) => self.check_deadline(deadline)?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Err(ureq::Error::ConnectionFailed));
                }
            }
        }
    }

    fn read(&self, response: &Response, request: &str) -> Result<Completion, FailedTry> {
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let choice = &reply["choices"][0];
        if !choice["message"].is_object() {
            let cause = format!("gave no chat completion: {}", self.error_text(response));
            let next = "check that --model-url is its OpenAI-style API";
            return Err(self.failed_try(Rollout, &cause, next, ERROR_TRIES));
        }
        let tokens = |field: &str, text: &str| {
            let stated = reply["usage"][field].as_u64().map(|it| it.min(u64::from(u32::MAX)));
            stated.unwrap_or((text.len() / BYTES_PER_TOKEN) as u64)
        };
        Ok(Completion {
            prompt_tokens: tokens("prompt_tokens", request),
            completion_tokens: tokens("completion_tokens", &choice["message"].to_string()),
            was_cut_off: choice["finish_reason"] == "length",
            message: choice["message"].clone(),
        })
    }

    fn refused(&mut self, response: &Response) -> FailedTry {
        let error_text = self.error_text(response);
        if self.limit_field == "max_tokens" && error_text.contains("max_completion_tokens") {
            self.limit_field = "max_completion_tokens";
            let failed = self.failed_try(Rollout, &error_text, "run the command again", u32::MAX);
            return FailedTry { pause: Some(Duration::ZERO), ..failed };
        }
        let cause = format!("answered {}: {error_text}", response.status);
        let check_key = format!("check {}", KEY_VARIABLES[0]);
        let (kind, next, max_tries): (ErrorKind, _, _) = match response.status {
            401..=403 => (Server, check_key.as_str(), 1),
            300..=399 | 404 | 405 => (Server, "check --model-url and --model", 1),
            429 => (Server, "wait, or raise the quota", RATE_LIMIT_TRIES),
            // A server that is loading its model says this.
            503 => (Server, "wait until it is ready", RATE_LIMIT_TRIES),
            408 | 409 | 500.. => (Rollout, "look in its log", ERROR_TRIES),
            _ => (Rollout, "check its context size, and that it allows tools", 1),
        };
        FailedTry { pause: response.retry_after, ..self.failed_try(kind, &cause, next, max_tries) }
    }

    fn failed(&self, error: &ureq::Error) -> FailedTry {
        match error {
            ureq::Error::Timeout(_) => {
                let cause = format!("took over {} s", self.settings.timeout.as_secs_f64());
                self.failed_try(Rollout, &cause, "raise --model-timeout", TIMEOUT_TRIES)
            }
            ureq::Error::BodyExceedsLimit(_) => {
                self.failed_try(Rollout, "sent over 8 MiB", "lower --reply-tokens", 1)
            }
            _ if error.to_string().contains("invalid peer certificate") => {
                let next = "check the host's name, or name its authority's file in SSL_CERT_FILE";
                self.failed_try(Server, "has a certificate that is not trusted", next, 1)
            }
            _ => {
                let cause = format!("cannot be reached ({error})");
                self.failed_try(Server, &cause, "start it, or check --model-url", ERROR_TRIES)
            }
        }
    }

    fn error_text(&self, response: &Response) -> String {
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let whole = String::from_utf8_lossy(&response.body);
        let places = [&reply["error"]["message"], &reply["error"], &reply["message"]];
        let text = places.into_iter().find_map(Value::as_str).unwrap_or(&whole);
        cut_to(self.settings.endpoint.without_secrets(text).trim(), 300)
    }

    fn failed_try(&self, kind: ErrorKind, what: &str, next: &str, max_tries: u32) -> FailedTry {
        let endpoint = &self.settings.endpoint;
        let what = endpoint.without_secrets(what);
        let cause = format!("the model's server at {} {what}", endpoint.shown);
        FailedTry { error: kind(Problem::new(cause, next)), max_tries, pause: None }
    }
}

fn send(endpoint: &Endpoint, body: &str, timeout: Duration) -> Result<Response, ureq::Error> {
    let mut request = endpoint.agent.post(&endpoint.url).content_type("application/json");
    if let Some(key) = &endpoint.key {
        request = request.header("Authorization", format!("Bearer {key}"));
    }
    let mut response = request.config().timeout_global(Some(timeout)).build().send(body)?;
    let seconds =
        response.headers().get("retry-after").and_then(|it| it.to_str().ok()?.parse().ok());
    Ok(Response {
        status: response.status().as_u16(),
        retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        body: response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec()?,
    })
}
