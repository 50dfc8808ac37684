//! Logs in, by whichever allowed method the server asks for.

use std::io;

use bytes::BytesMut;
use planwright_base::problem::Problem;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{
    ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256,
};
use postgres_protocol::message::frontend;

use super::dial::Deadline;
use super::failure::Failure;
use super::reply::{Body, ServerMessage, malformed, tag};
use super::target::{Binding, Host, Target};
use super::tls;
use super::wire::Wire;

const ACCEPTED: i32 = 0;
const CLEARTEXT: i32 = 3;
const MD5: i32 = 5;
const GSSAPI: i32 = 7;
const SSPI: i32 = 9;
const SASL: i32 = 10;
const SASL_CONTINUE: i32 = 11;
const SASL_FINAL: i32 = 12;

enum Stage {
    Unasked,
    InScram(Box<ScramSha256>),
    Answered,
    Accepted,
}

struct Login<'a> {
    target: &'a Target,
    host: &'a Host,
    has_tls: bool,
    certificate_hash: Option<Vec<u8>>,
    stage: Stage,
}

/// Returns the process id and the secret that a cancel request needs.
pub fn log_in(
    wire: &mut Wire,
    target: &Target,
    host: &Host,
    deadline: &Deadline,
) -> Result<(i32, i32), Failure> {
    let certificate_hash = tls::certificate_hash(wire);
    let has_tls = wire.tls().is_some();
    let mut login = Login { target, host, has_tls, certificate_hash, stage: Stage::Unasked };
    let mut key = (0, 0);
    frontend::startup_message(target.startup_parameters(), &mut wire.output)?;
    loop {
        let Some((tag, mut body)) = wire.messages().take()? else {
            deadline.pump(wire)?;
            continue;
        };
        match (tag, &login.stage) {
            (tag::AUTHENTICATION, _) => {
                let answer = login.answer(body)?;
                wire.output.extend_from_slice(&answer);
            }
            (tag::ERROR, _) => return Err(login.rejected(body.server_message()?)),
            (tag::NOTICE | tag::SETTING, _) => {}
            (tag::BACKEND_KEY, Stage::Accepted) => key = (body.int()?, body.int()?),
            (tag::READY, Stage::Accepted) => return Ok(key),
            _ => return Err(malformed().into()),
        }
    }
}

impl Login<'_> {
    fn answer(&mut self, mut request: Body) -> Result<BytesMut, Failure> {
        let mut answer = BytesMut::new();
        match (request.int()?, &mut self.stage) {
            (ACCEPTED, Stage::Unasked) => {
                self.permit("none", false)?;
                self.stage = Stage::Accepted;
            }
            (ACCEPTED, Stage::Answered) => self.stage = Stage::Accepted,
            (CLEARTEXT, Stage::Unasked) => {
                self.permit("password", false)?;
                frontend::password_message(&self.password()?, &mut answer)?;
                self.stage = Stage::Answered;
            }
            (MD5, Stage::Unasked) => {
                self.permit("md5", false)?;
                let user = self.target.user.as_bytes();
                let hash = md5_hash(user, &self.password()?, request.array()?);
                frontend::password_message(hash.as_bytes(), &mut answer)?;
                self.stage = Stage::Answered;
            }
            (SASL, Stage::Unasked) => {
                let (mechanism, binding) = self.choose_scram(request)?;
                self.permit("scram-sha-256", mechanism == SCRAM_SHA_256_PLUS)?;
                let scram = ScramSha256::new(&self.password()?, binding);
                frontend::sasl_initial_response(mechanism, scram.message(), &mut answer)?;
                self.stage = Stage::InScram(Box::new(scram));
            }
            (SASL_CONTINUE, Stage::InScram(scram)) => {
                scram.update(request.0).map_err(scram_failed)?;
                frontend::sasl_response(scram.message(), &mut answer)?;
            }
            (SASL_FINAL, Stage::InScram(scram)) => {
                scram.finish(request.0).map_err(scram_failed)?;
                self.stage = Stage::Answered;
            }
            (GSSAPI | SSPI, Stage::Unasked) => return Err(unsupported("GSSAPI or SSPI")),
            _ => return Err(malformed().into()),
        }
        Ok(answer)
    }

    fn choose_scram(&self, offer: Body) -> Result<(&'static str, ChannelBinding), Failure> {
        let offered = |name: &str| offer.0.split(|&byte| byte == 0).any(|it| it == name.as_bytes());
        let may_bind = self.has_tls && self.target.binding != Binding::Disable;
        match self.certificate_hash.clone().filter(|_| may_bind) {
            Some(hash) if offered(SCRAM_SHA_256_PLUS) => {
                Ok((SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(hash)))
            }
            _ if !offered(SCRAM_SHA_256) => Err(unsupported("OAuth or another SASL")),
            // Saying that we could have bound lets the server notice a stripped offer.
            _ if may_bind && !offered(SCRAM_SHA_256_PLUS) => {
                Ok((SCRAM_SHA_256, ChannelBinding::unrequested()))
            }
            _ => Ok((SCRAM_SHA_256, ChannelBinding::unsupported())),
        }
    }

    /// Comes before any use of the password, so that a forbidden method never sees it.
    fn permit(&self, method: &str, binds_channel: bool) -> Result<(), Failure> {
        if !self.target.auth_methods.contains(&method) {
            return Err(Failure::settings(
                format!("the server's authentication method is {method}; require_auth forbids it"),
                "change the method in the server's pg_hba.conf, or change require_auth",
            ));
        }
        if self.target.binding == Binding::Require && !binds_channel {
            return Err(Failure::settings(
                "channel_binding=require, but this login cannot be bound to a TLS channel",
                "connect over TLS to a server that uses scram-sha-256, or drop channel_binding",
            ));
        }
        Ok(())
    }

    fn password(&self) -> Result<Vec<u8>, Failure> {
        self.target.password_for(self.host).map_err(Failure::NoPassword)
    }

    fn rejected(&self, error: ServerMessage) -> Failure {
        let from_pooler = error.code == "08P01" && error.message.contains("authentication failed");
        if error.code != "28P01" && !from_pooler {
            return Failure::Rejected(Box::new(error));
        }
        let next = match self.target.passfile_in_use() {
            Some(file) => format!("check the user name, and the password in {}", file.display()),
            None => "check the user name and the password".into(),
        };
        Failure::WrongPassword(Problem::new(error.message, next))
    }
}

fn unsupported(method: &str) -> Failure {
    Failure::settings(
        format!("the server asks for {method} authentication, which planwright does not support"),
        "connect as a role that logs in with a password, a certificate or peer authentication",
    )
}

fn scram_failed(error: io::Error) -> Failure {
    Failure::settings(
        format!("SCRAM authentication failed: {error}"),
        "check that this is the right server, and that its scram_iterations is at most 100000",
    )
}
