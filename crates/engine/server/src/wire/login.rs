//! From a new socket to a session: TLS, the startup message and the password.

use std::time::{Duration, Instant};

use bytes::BytesMut;
use pgwire::api::auth::Password;
use pgwire::api::auth::sasl::scram::ScramServerAuth;
use pgwire::api::auth::sasl::{SCRAM_SHA_256_METHOD, SCRAM_SHA_256_PLUS_METHOD};
use pgwire::messages::cancel::CancelRequest;
use pgwire::messages::response::{GssEncResponse, SslResponse};
use pgwire::messages::startup::{
    Authentication, BackendKeyData, GssEncRequest, NegotiateProtocolVersion, SecretKey, SslRequest,
    Startup,
};
use pgwire::messages::{DecodeContext, Message, ProtocolVersion};

use super::clients::Client;
use super::connection::Connection;
use super::error::{PgError, Result};
use super::settings::Settings;
use super::{Shared, validate};
use crate::peer::Peer;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);
const EXTENSION: &str = "_pq_.";

struct Login<'a> {
    server: &'a Shared,
    connection: &'a mut Connection,
    began: Instant,
}

/// `None` if the connection only came to cancel a statement.
pub fn admit(
    server: &Shared,
    client: &Client,
    connection: &mut Connection,
) -> Result<Option<Settings>> {
    let mut login = Login { server, connection, began: Instant::now() };
    let Some(mut startup) = login.startup()? else { return Ok(None) };
    let extensions = startup.parameters.keys().filter(|name| name.starts_with(EXTENSION));
    let extensions: Vec<String> = extensions.cloned().collect();
    if startup.protocol_number_minor > 0 || !extensions.is_empty() {
        login
            .connection
            .send(NegotiateProtocolVersion::new(Startup::PROTOCOL_VERSION_3_0, extensions))?;
    }
    startup.parameters.retain(|name, _| !name.starts_with(EXTENSION));

    let access = &server.config.access;
    if !access.allows_unencrypted
        && !login.connection.is_encrypted()
        && !login.connection.is_local()
    {
        let next = match access.tls {
            Some(_) => "connect with sslmode=verify-full",
            None => "start the server with --tls-cert and --tls-key",
        };
        return Err(PgError::fatal("28000", "the server takes only TLS from other machines", next));
    }
    match access.salted.clone() {
        Some(password) => login.authenticate(password)?,
        None if login.connection.peer()? == Peer::SameUser => {}
        None => {
            let cause = "the server has no password, so only the user who started it may connect";
            let next = "connect as that user, or start the server with --password-file";
            return Err(PgError::fatal("28000", cause, next));
        }
    }
    if !server.clients.begin_session(client, server.config.max_connections) {
        return Err(server.too_many());
    }
    let settings = Settings::at_login(server.limits.zone, startup.parameters)?;
    connection.send(Authentication::Ok)?;
    connection.send(BackendKeyData::new(client.id, SecretKey::I32(client.secret)))?;
    Ok(Some(settings))
}

impl Login<'_> {
    fn startup(&mut self) -> Result<Option<Startup>> {
        let context = DecodeContext::new(ProtocolVersion::PROTOCOL3_0);
        loop {
            let mut packet = self.receive(0)?;
            if SslRequest::is_ssl_request_packet(&packet) {
                match self
                    .server
                    .config
                    .access
                    .tls
                    .as_ref()
                    .filter(|_| !self.connection.is_encrypted())
                {
                    None => self.connection.send(SslResponse::Refuse)?,
                    Some(tls) => {
                        self.connection.send(SslResponse::Accept)?;
                        self.flush()?;
                        self.connection.encrypt(&tls.config)?;
                    }
                }
            } else if GssEncRequest::is_gss_enc_request_packet(&packet) {
                self.connection.send(GssEncResponse::Refuse)?;
            } else if CancelRequest::is_cancel_request_packet(&packet) {
                if let Ok(Some(request)) = CancelRequest::decode(&mut packet, &context)
                    && let Some(secret) = request.secret_key.as_i32()
                {
                    self.server.clients.cancel(request.pid, secret);
                }
                return Ok(None);
            } else {
                return Startup::decode(&mut packet, &context).map_err(PgError::protocol);
            }
        }
    }

    fn authenticate(&mut self, password: Password) -> Result<()> {
        let tls = self.server.config.access.tls.as_ref().filter(|_| self.connection.is_encrypted());
        let bound = tls.and_then(|tls| tls.bound_scram.as_ref());
        let methods = bound.map(|_| SCRAM_SHA_256_PLUS_METHOD).into_iter();
        let methods = methods.chain([SCRAM_SHA_256_METHOD]).map(String::from);
        self.connection.send(Authentication::SASL(methods.collect()))?;

        let (opening, unbound) = (self.sasl_message()?, ScramServerAuth::new());
        let refused = || PgError::protocol("the login is not SCRAM-SHA-256 as it was offered");
        let (method, first) = validate::sasl_initial_response(&opening).ok_or_else(refused)?;
        // `y` says that the client saw no offer of channel binding: someone has removed it.
        let scram = match (str::from_utf8(method), first.first(), bound) {
            (Ok(SCRAM_SHA_256_PLUS_METHOD), Some(b'p'), Some(bound)) => bound,
            (Ok(SCRAM_SHA_256_METHOD), Some(b'n'), _)
            | (Ok(SCRAM_SHA_256_METHOD), Some(b'y'), None) => &unbound,
            _ => return Err(refused()),
        };
        let (challenge, waiting) =
            scram.on_client_first_message(first, password).map_err(|_| refused())?;
        self.connection.send(Authentication::SASLContinue(challenge.into()))?;
        let verifier = waiting.on_client_final_message(&self.sasl_message()?).map_err(|_| {
            let next = "give the password that the server was started with";
            PgError::fatal("28P01", "password authentication failed", next)
        })?;
        self.connection.send(Authentication::SASLFinal(verifier.into()))
    }

    fn sasl_message(&mut self) -> Result<BytesMut> {
        let mut packet = self.receive(1)?;
        match packet[0] {
            b'p' => Ok(packet.split_off(5)),
            _ => Err(PgError::fatal("28000", "the server needs a password", "give it")),
        }
    }

    fn receive(&mut self, tag_bytes: usize) -> Result<BytesMut> {
        self.flush()?;
        loop {
            self.check_interrupt()?;
            if let Some(packet) = self.connection.try_receive_packet(tag_bytes)? {
                return Ok(packet);
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        while !self.connection.try_flush()? {
            self.check_interrupt()?;
        }
        Ok(())
    }

    fn check_interrupt(&self) -> Result<()> {
        if self.began.elapsed() > LOGIN_TIMEOUT {
            let cause = format!("the login took more than {} seconds", LOGIN_TIMEOUT.as_secs());
            return Err(PgError::fatal("08006", cause, "connect again"));
        }
        self.server.require_running()
    }
}
