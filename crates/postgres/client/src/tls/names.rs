//! Matches a host against the names in a certificate, by libpq's rules. OpenSSL's own differ,
//! in wildcards and in when the common name counts, so libpq does not use them either.

use std::net::IpAddr;

use itertools::Itertools;
use openssl::nid::Nid;
use openssl::x509::X509Ref;
use planwright_base::problem::Problem;

/// The common name counts only if no alternative name is of the host's kind, DNS or IP.
pub fn check(certificate: &X509Ref, host: &str) -> Result<(), Problem> {
    let (mut dns_names, mut ips) = (Vec::new(), Vec::new());
    for name in certificate.subject_alt_names().iter().flatten() {
        dns_names.extend(name.dnsname().map(str::to_owned));
        ips.extend(name.ipaddress().and_then(ip_from));
    }
    let host_ip = host.parse::<IpAddr>().ok();
    let none_of_its_kind = if host_ip.is_some() { ips.is_empty() } else { dns_names.is_empty() };
    if none_of_its_kind {
        let common_name = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
        dns_names.extend(common_name.and_then(|it| it.data().to_string().ok()));
    }
    if host_ip.is_some_and(|ip| ips.contains(&ip)) || dns_names.iter().any(|it| matches(it, host)) {
        return Ok(());
    }
    let names = dns_names.into_iter().chain(ips.iter().map(IpAddr::to_string));
    Err(Problem::new(
        format!(
            "the server's certificate is for \"{}\", not \"{host}\"",
            names.unique().join(", ")
        ),
        "connect by a name on the certificate (hostaddr can give the address), or use verify-ca",
    ))
}

pub fn has_dns_name(certificate: &X509Ref) -> bool {
    certificate.subject_alt_names().iter().flatten().any(|name| name.dnsname().is_some())
}

fn ip_from(octets: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    v4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
}

/// A leading `*` stands for exactly one label.
fn matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_whole_label() {
        assert!(matches("*.Example.com", "db.example.COM"));
        for host in ["example.com", ".example.com", "a.db.example.com", "db.example.com.org"] {
            assert!(!matches("*.example.com", host), "{host}");
        }
        assert!(!matches("d*.example.com", "db.example.com"));
        assert!(!matches("*", "db"));
    }
}
