//! Whether a host is this machine, by its name alone. Nothing is looked up.

use core::net::IpAddr;

/// `host` is a name or an IP address, which may be in brackets as in a URL.
pub fn is_local(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>().map(|ip| ip.to_canonical()) {
        // Connecting to 0.0.0.0 reaches this machine too.
        Ok(ip) => ip.is_loopback() || ip.is_unspecified(),
        Err(_) => {
            let top_level = host.trim_end_matches('.').rsplit('.').next();
            top_level.is_some_and(|it| it.eq_ignore_ascii_case("localhost"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_localhost_and_its_addresses_are_local() {
        let local = "localhost LocalHost a.localhost. 127.0.0.2 0.0.0.0 ::1 [::ffff:127.0.0.1]";
        for host in local.split(' ') {
            assert!(is_local(host), "{host}");
        }
        for host in ["localhost.test", "mylocalhost", "127.0.0.1.test", "192.0.2.1", ""] {
            assert!(!is_local(host), "{host}");
        }
    }
}
