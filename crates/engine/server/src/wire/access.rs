//! The password and the certificate.

use std::sync::Arc;

use pgwire::api::auth::Password;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramServerAuth, gen_salted_password};
use rustls::ServerConfig;

use crate::Identity;

/// By default only the server's own user may connect, from this machine.
#[derive(Default)]
pub struct Access {
    pub(super) salted: Option<Password>,
    pub(super) tls: Option<Tls>,
    pub(super) allows_unencrypted: bool,
}

pub(super) struct Tls {
    pub config: Arc<ServerConfig>,
    /// Ties a login to the certificate, if its kind of signature allows that.
    pub bound_scram: Option<ScramServerAuth>,
}

impl Access {
    /// Only a salted hash is kept.
    pub fn with_password(self, password: &str) -> Access {
        let salt: [u8; 16] = rand::random();
        let hash = gen_salted_password(password, &salt, SCRAM_ITERATIONS);
        Access { salted: Some(Password::new(Some(salt.to_vec()), hash)), ..self }
    }

    pub fn with_tls(self, identity: Identity) -> Access {
        let mut scram = ScramServerAuth::new();
        let bound_scram = scram.configure_certificate(&identity.chain_pem).is_ok().then_some(scram);
        Access { tls: Some(Tls { config: identity.config, bound_scram }), ..self }
    }

    /// Lets other machines in without TLS.
    pub fn allowing_unencrypted(self) -> Access {
        Access { allows_unencrypted: true, ..self }
    }
}
